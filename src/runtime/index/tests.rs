//! The index against simple models.

use super::{Entry, Index, SiteId};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use std::sync::Mutex;

/// Gaps and sizes of every magnitude, so that blocks meet across tiers and across leaves.
fn magnitude() -> impl Strategy<Value = usize> {
    prop_oneof![4 => 0..600usize, 2 => (0..40usize).prop_map(|n| n * 16), 1 => (9..36u32, 0..3usize)
        .prop_map(|(bits, beside)| (1 << bits) + beside - 1)]
}

/// An index, and how far apart it needs the starts of blocks.
fn index(is_spaced: bool) -> (Box<Index>, usize) {
    let index = Box::new(Index::new());
    if is_spaced {
        index.small.expect_spacing(true);
    }
    (index, if is_spaced { 32 } else { 1 })
}

proptest! {
    #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn agrees_with_a_list(
        steps in prop::collection::vec((magnitude(), magnitude(), any::<[bool; 2]>()), 1..60),
        is_spaced: bool,
    ) {
        let (index, spacing) = index(is_spaced);
        let mut next = (1usize << 23) - 700;
        let mut blocks = Vec::new();
        for (number, &(gap, size, [keep, is_aligned])) in steps.iter().enumerate() {
            let site = SiteId::from_low_bits(number as u64 + 1).unwrap();
            let entry = Entry { start: (next + gap).next_multiple_of(if is_aligned { 16 } else { 1 }), size, site };
            next = entry.start + size.max(spacing);
            index.insert(entry);
            blocks.push((entry, keep));
        }
        for &(entry, _) in blocks.iter().filter(|(_, keep)| !keep) {
            prop_assert_eq!(index.remove(entry.start), Some(entry));
        }
        for (entry, _) in &blocks {
            for address in [entry.start - 1, entry.start, entry.start + entry.size / 2, entry.end() - 1, entry.end()] {
                let expected = blocks.iter().find(|(other, keep)| *keep && other.holds(address));
                prop_assert_eq!(index.find(address), expected.map(|(entry, _)| *entry));
            }
        }
    }
}

#[test]
fn removing_a_range_spares_its_neighbours() {
    let index = Box::new(Index::new());
    for (start, size) in [(0x1000, 16), (0x1010, 7), (0x1017, 600), (0x2000, 16)] {
        index.insert(Entry { start, size, site: SiteId::UNTYPED });
    }
    let mut removed = Vec::new();
    index.remove_within(0x1010, 0x2000, |entry| removed.push(entry.start));
    assert_eq!(removed, [0x1010, 0x1017]);
    assert!(index.find(0x1000).is_some() && index.find(0x2000).is_some());
    assert_eq!(index.find(0x1100), None);
}

#[test]
fn a_block_that_is_gone_gets_no_other_site() {
    let (index, other) = (Box::new(Index::new()), SiteId::from_low_bits(7).unwrap());
    for size in [16, 100_000] {
        let entry = Entry { start: 0x1000, size, site: SiteId::UNTYPED };
        index.insert(entry);
        index.remove(entry.start);
        assert!(!index.change_site(entry, other));
        assert_eq!(index.find(entry.start), None);
    }
}

#[test]
fn blocks_keep_their_entries_on_the_way_from_shared_words_to_their_own() {
    let (index, _) = index(true);
    let site = |number| SiteId::from_low_bits(number).unwrap();
    let mut blocks = [0x1000, 0x1070, 0x10e0].map(|start| Entry { start, size: 80, site: site(2) });
    blocks.iter().for_each(|&block| index.insert(block));
    for step in 0..12 {
        let block = &mut blocks[step % 3];
        let old = std::mem::replace(block, Entry { site: site(2 + step as u64 / 2), ..*block });
        assert!(index.change_site(old, block.site));
        assert_eq!(blocks.map(|block| index.find(block.end() - 1)), blocks.map(Some));
    }
}

#[test]
fn spacing_that_is_promised_too_late_loses_no_block() {
    let (index, _) = index(false);
    let entry = Entry { start: 0x1010, size: 8, site: SiteId::UNTYPED };
    index.insert(entry);
    index.small.expect_spacing(true);
    assert_eq!(index.find(0x1010), Some(entry));
}

#[test]
fn addresses_and_sizes_beyond_the_table_are_unknown() {
    let index = Box::new(Index::new());
    index.insert(Entry { start: usize::MAX - 15, size: 8, site: SiteId::UNTYPED });
    index.insert(Entry { start: 0x1000, size: usize::MAX, site: SiteId::UNTYPED });
    assert_eq!(index.find(usize::MAX - 15), None);
    assert_eq!(index.find(0x1000), None);
}

/// Threads share a set of places, packed so that blocks of all kinds share granules, cache lines and leaves.
/// Whoever holds a place's lock may allocate it, free what another thread put there, or ask about it.
fn agrees_with_a_model_under_many_threads(is_spaced: bool) {
    let (index, spacing) = index(is_spaced);
    let mut random = fastrand::Rng::with_seed(1);
    let mut next = (1 << 23) - 3000;
    let places: Vec<_> = (0..400)
        .map(|_| {
            let bits = [3, 5, 7, 9, 9, 11, 16, 21][random.usize(..8)];
            let (start, room) = (next, random.usize(1..1 << bits));
            next = (start + room.max(spacing)).next_multiple_of([1, 8, 16, 16][random.usize(..4)]);
            (start, room, Mutex::new(None::<Entry>))
        })
        .collect();
    std::thread::scope(|scope| {
        for seed in 0..8 {
            let (index, places) = (&index, &places);
            scope.spawn(move || {
                let mut random = fastrand::Rng::with_seed(seed);
                for _ in 0..30_000 {
                    let (start, room, model) = &places[random.usize(..places.len())];
                    let mut model = model.lock().unwrap();
                    let site = SiteId::from_low_bits(random.u64(1..1 << SiteId::BITS)).unwrap();
                    let fresh = Entry { start: *start, size: random.usize(..=*room), site };
                    match (*model, random.u8(..3)) {
                        (None, 0) => index.insert(*model.insert(fresh)),
                        (Some(old), 0) => index.replace(old, *model.insert(fresh)),
                        (Some(old), 2) => {
                            assert!(index.change_site(old, site));
                            *model = Some(Entry { site, ..old });
                        }
                        (_, 1) if *room < 4096 && random.u8(..8) == 0 => {
                            index.remove_within(*start, start + room, |gone| {
                                assert_eq!(Some(gone), model.take())
                            });
                            assert_eq!(*model, None);
                        }
                        (_, 1) if random.bool() && index.discard_small(*start) => *model = None,
                        (_, 1) => assert_eq!(index.remove(*start), model.take()),
                        _ => {}
                    }
                    let address = start + random.usize(..*room);
                    let expected = model.filter(|entry| entry.holds(address));
                    assert_eq!(index.find(address), expected);
                    assert!([None, expected].contains(&index.small.find_without_call(address)));
                }
            });
        }
    });
}

#[test]
fn packed_blocks_agree_with_a_model_under_many_threads() {
    agrees_with_a_model_under_many_threads(false);
}

#[test]
fn spaced_blocks_agree_with_a_model_under_many_threads() {
    agrees_with_a_model_under_many_threads(true);
}

#[test]
fn taking_marks_finds_all_in_the_range_and_spares_the_rest() {
    let mut random = fastrand::Rng::with_seed(1);
    let (marks, mut model) = (Box::new(super::Marks::new()), std::collections::BTreeSet::new());
    let mut offset = || {
        let bits = random.u32(4..36);
        random.usize(..1 << bits)
    };
    for _ in 0..2000 {
        let (address, start) = ((1 << 40) + offset(), (1 << 40) + offset());
        marks.mark(address).unwrap();
        model.insert(address);
        let end = start + offset();
        marks.take(start, end, |from, to| {
            assert!(start <= from && to <= end && to - from <= 512);
            model.retain(|address| !(from..to).contains(address));
        });
        assert_eq!(model.range(start..end).next(), None);
        let mut edges = 0;
        marks.take(start, end, |_, _| edges += 1);
        assert!(edges <= 2);
    }
}
