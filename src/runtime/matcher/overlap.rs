//! Whether two runs share a byte. Their extents may overlap where their elements do not, as those of two columns do.
//!
//! The search splits the wider of the two, and follows only the pieces that reach the other. Two runs with one stride are
//! compared by the difference of their indices, so columns and faces take a few steps whatever their length. A search that
//! takes too long ends with no.

use super::layout::Run;
use std::hash::BuildHasher;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const STEPS: u32 = 1 << 18;
const MAX_DEPTH: u32 = 64;

/// Hashes of pairs that are apart. A collision could only hide a fault.
static APART: [AtomicU64; 1 << 10] = [const { AtomicU64::new(0) }; _];

/// Whether it has no gap, in whichever order its scalars come.
fn is_solid(run: Run) -> bool {
    run.is_dense() || (run.count == 1 && run.item.is_scalar())
}

fn forwards(mut run: Run) -> Run {
    while let (1, [only]) = (run.count, &run.item.parts[..]) {
        run = only.run(run.offset);
    }
    match run.stride {
        0 => Run { count: 1, ..run },
        ..0 => Run { offset: run.offset + (run.count - 1) * run.stride, stride: -run.stride, ..run },
        _ => run,
    }
}

fn search(a: Run, b: Run, depth: u32, steps: &mut u32) -> Option<()> {
    *steps = steps.checked_sub(1)?;
    let ((a_low, a_high), (b_low, b_high)) = (a.span(), b.span());
    if a_high <= b_low || b_high <= a_low || depth == MAX_DEPTH {
        return None;
    }
    let (a, b) = (forwards(a), forwards(b));
    let splits_a = match (is_solid(a), is_solid(b)) {
        (true, true) => return Some(()),
        (false, false) if a.count > 1 && b.count > 1 && a.stride == b.stride => {
            let all = Run { offset: b.offset - (a.count - 1) * a.stride, count: a.count + b.count - 1, ..b };
            return search(Run { count: 1, ..a }, all, depth + 1, steps);
        }
        (false, false) => a_high - a_low >= b_high - b_low,
        (_, b_is_solid) => b_is_solid,
    };
    let (wide, other, (low, high)) = if splits_a { (a, b, (b_low, b_high)) } else { (b, a, (a_low, a_high)) };
    let mut follow =
        |piece| if *steps == 0 { Some(None) } else { search(piece, other, depth + 1, steps).map(Some) };
    if wide.count == 1 {
        return wide.item.parts.iter().find_map(|part| follow(part.run(wide.offset)))?;
    }
    let first = ((low - wide.offset - wide.item.high).div_euclid(wide.stride) + 1).max(0);
    let last = (high - 1 - wide.offset - wide.item.low).div_euclid(wide.stride).min(wide.count - 1);
    (first..=last).find_map(|index| follow(Run::once(wide.offset + index * wide.stride, wide.item)))?
}

/// The runs must not be empty, and their offsets count from one address.
#[inline(always)]
pub fn overlap(a: Run, b: Run) -> bool {
    let ((a_low, a_high), (b_low, b_high)) = (a.span(), b.span());
    a_low < b_high && b_low < a_high && by_elements(a, b)
}

#[inline(never)]
fn by_elements(a: Run, b: Run) -> bool {
    let is_in_reach = |run: Run| run.span().0 > -(1 << 56) && run.span().1 < 1 << 56;
    let shape = |run: Run| (run.item.identity, run.count, run.stride);
    let key = foldhash::fast::FixedState::with_seed(0).hash_one((
        shape(a),
        shape(b),
        a.offset.wrapping_sub(b.offset),
    ));
    let known = &APART[(key >> 32) as usize % APART.len()];
    let overlaps = known.load(Relaxed) != key
        && is_in_reach(a)
        && is_in_reach(b)
        && search(a, b, 0, &mut { STEPS }).is_some();
    if !overlaps {
        known.store(key, Relaxed);
    }
    overlaps
}

#[cfg(test)]
mod tests {
    use super::super::layout::{Cohesion, Layout, Part};
    use super::*;
    use fastrand::Rng;
    use std::collections::BTreeSet;

    fn part(random: &mut Rng, depth: u32) -> Part {
        let item = match depth {
            0 => Layout::bytes(random.i64(1..4)),
            _ => Layout::of(
                (0..random.u8(1..3)).map(|_| part(random, depth - 1)).collect::<Vec<_>>(),
                Cohesion::Rigid,
            )
            .unwrap(),
        };
        let stride = [-16, 0, 3, 16, 16, 64][random.usize(..6)];
        Part { offset: random.i64(-40..40), count: random.i64(1..4), stride, item: item.into() }
    }

    fn bytes(run: Run) -> BTreeSet<i64> {
        let item = |offset: i64| match run.item.is_scalar() {
            true => (offset..offset + run.item.size).collect(),
            false => run.item.parts.iter().flat_map(|part| bytes(part.run(offset))).collect::<Vec<_>>(),
        };
        (0..run.count).flat_map(|index| item(run.offset + index * run.stride)).collect()
    }

    #[test]
    fn it_is_the_comparison_of_each_byte() {
        let (mut random, mut outcomes) = (Rng::with_seed(1), [0; 2]);
        for round in 0..3000 {
            let (a, b) = (part(&mut random, round % 3), part(&mut random, round / 3 % 3));
            let expected = !bytes(a.run(0)).is_disjoint(&bytes(b.run(0)));
            assert_eq!(overlap(a.run(0), b.run(0)), expected, "{a:?} {b:?}");
            outcomes[usize::from(expected)] += 1;
        }
        assert!(outcomes.iter().all(|&count| count > 300), "{outcomes:?}");
    }

    #[test]
    fn long_columns_take_a_few_steps() {
        let double = Layout::bytes(8);
        let column = |offset| Run { offset, count: 1 << 30, stride: 4096, item: &double };
        assert_eq!(search(column(0), column(8), 0, &mut 10), None);
        assert!(search(column(0), column(4096 << 29), 0, &mut 10).is_some());
    }
}
