//! The index's own source under loom, which tries every interleaving and every reordering that Rust's memory model
//! allows. Mapped pages cannot hold loom's atomics, so a small table stands in for the real one.

#[path = "../index/map.rs"]
#[expect(dead_code, reason = "the models use a part of the index")]
mod index;
#[path = "../index/shortcut.rs"]
#[expect(dead_code, reason = "the model looks up single words")]
mod real_shortcut;

mod sys {
    pub fn unusual() {}
}

mod site_id {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct SiteId(pub u32);

    impl SiteId {
        pub const BITS: u32 = 22;

        pub fn from_low_bits(word: u64) -> Option<Self> {
            Some(Self((word % (1 << Self::BITS)) as u32)).filter(|id| id.0 != 0)
        }

        pub fn get(self) -> u32 {
            self.0
        }
    }
}

/// They lead to the words that the table leads to, and have a model of their own.
mod shortcut {
    use crate::table::{AtomicU32, Table};

    pub struct Shortcuts<const BYTES: usize>;

    impl<const BYTES: usize> Shortcuts<BYTES> {
        pub const fn new() -> Self {
            Self
        }

        pub fn add(&self, _: usize, _: &Table<AtomicU32>) {}

        pub fn word(&self, _: usize) -> Option<&'static AtomicU32> {
            None
        }

        pub fn words(&self, _: usize, _: usize) -> Option<&'static [AtomicU32]> {
            None
        }
    }
}

mod table {
    use std::collections::BTreeMap;
    use std::sync::atomic::Ordering::{self, Acquire};
    use std::sync::{Mutex, OnceLock};

    pub const INDEX_BITS: u32 = 47;
    pub const LEVEL: usize = 1;

    /// Loom's atomics have no constant constructor. A model touches each of them before it starts a thread.
    #[derive(Default)]
    pub struct Lazy<A>(OnceLock<A>);
    pub type AtomicU32 = Lazy<loom::sync::atomic::AtomicU32>;
    pub type AtomicU64 = Lazy<loom::sync::atomic::AtomicU64>;
    pub type AtomicUsize = Lazy<loom::sync::atomic::AtomicUsize>;
    pub type AtomicPtr<T> = Lazy<loom::sync::atomic::AtomicPtr<T>>;

    impl<A> Lazy<A> {
        pub const fn new(_zero: impl Copy) -> Self {
            Self(OnceLock::new())
        }
    }

    impl<A: Default> std::ops::Deref for Lazy<A> {
        type Target = A;

        fn deref(&self) -> &A {
            self.0.get_or_init(A::default)
        }
    }

    // Loom lets a store fall between the read and the write of another thread's compare-and-swap, which Rust's memory model
    // forbids. It orders swaps as it should.
    impl AtomicU32 {
        pub fn store(&self, value: u32, order: Ordering) {
            self.swap(value, order);
        }
    }

    impl AtomicU64 {
        pub fn store(&self, value: u64, order: Ordering) {
            self.swap(value, order);
        }
    }

    /// # Safety
    /// None is needed here.
    pub unsafe trait Zeroed: Default + 'static {}
    // SAFETY: as above.
    unsafe impl Zeroed for AtomicU32 {}

    pub fn fetch_ahead(_: &AtomicU32) {}

    pub struct Table<T: 'static>(Mutex<BTreeMap<usize, &'static T>>);

    impl<T: Zeroed> Table<T> {
        pub const fn new() -> Self {
            Self(Mutex::new(BTreeMap::new()))
        }

        pub fn get(&self, index: usize) -> Option<&'static T> {
            self.0.lock().unwrap().get(&index).copied()
        }

        pub fn leaf(&self, index: usize) -> Option<&'static [T; LEVEL]> {
            self.get(index).map(std::array::from_ref)
        }

        pub fn get_or_map(&self, index: usize) -> Option<&'static T> {
            Some(self.0.lock().unwrap().entry(index).or_insert_with(|| Box::leak(Box::default())))
        }

        pub fn scan_down<R>(
            &self,
            first: usize,
            last: usize,
            mut visit: impl FnMut(usize, &T) -> Option<R>,
        ) -> Option<R> {
            (first..=last).rev().find_map(|index| visit(index, self.get(index)?))
        }
    }

    impl Table<AtomicU32> {
        pub const WINDOW: usize = 32;

        pub fn grow(&self, index: usize) {
            self.get_or_map(index);
        }

        pub fn last_in_leaf(&self, last: usize, unwanted: u32) -> Option<Option<(usize, u32)>> {
            Some(self.last_in_window(last, unwanted))
        }

        pub fn last_in_window(&self, last: usize, unwanted: u32) -> Option<(usize, u32)> {
            let counts = |&(index, word): &(usize, u32)| word != 0 && (index != last || word & unwanted == 0);
            let nonzero = |index, word: &AtomicU32| Some((index, word.load(Acquire))).filter(counts);
            self.scan_down(last + 1 - Self::WINDOW, last, nonzero)
        }
    }
}

use index::{Entry, Index};
use std::sync::Arc;

fn block(offset: usize, size: usize, site: u32) -> Entry {
    Entry { start: 0x10_0000 + offset, size, site: site_id::SiteId(site) }
}

/// Runs `writer` beside `reader`, on an index that holds `live` and has slots for `others`.
fn model(live: Vec<Entry>, others: Vec<Entry>, writer: fn(&Index), reader: fn(&Index)) {
    loom::model(move || {
        let index = Arc::new(Index::new());
        index.expect_spacing(true);
        for &entry in &others {
            index.insert(entry);
            index.remove(entry.start);
        }
        assert_eq!(index.find(block(0, 0, 0).start), None);
        live.iter().for_each(|&entry| index.insert(entry));
        let shared = index.clone();
        let thread = loom::thread::spawn(move || writer(&shared));
        reader(&index);
        thread.join().unwrap();
    });
}

#[test]
fn a_new_block_is_seen_whole_or_not_at_all() {
    model(
        vec![],
        vec![block(0, 4000, 1), block(0, 16, 1)],
        |index| index.insert(block(8, 600, 2)),
        |index| assert!([None, Some(block(8, 600, 2))].contains(&index.find(block(20, 0, 0).start))),
    );
}

#[test]
fn a_neighbour_that_comes_and_goes_never_hides_a_block() {
    // The first's start with the second's size would reach into the live block, which is in a later tier.
    model(
        vec![block(1024, 20_000, 3), block(504, 512, 1)],
        vec![block(0, 16, 1)],
        |index| {
            for (old, new) in
                [(block(504, 512, 1), block(0, 1024, 2)), (block(0, 1024, 2), block(504, 512, 1))]
            {
                assert_eq!(index.remove(old.start), Some(old));
                index.insert(new);
            }
        },
        |index| assert_eq!(index.find(block(1100, 0, 0).start), Some(block(1024, 20_000, 3))),
    );
}

#[test]
fn a_neighbour_with_the_same_word_never_hides_the_end_of_a_block() {
    model(
        vec![block(0, 40, 1)],
        vec![block(48, 8, 2)],
        |index| {
            index.insert(block(48, 8, 2));
            assert_eq!(index.remove(block(32, 0, 0).start), None);
            assert_eq!(index.remove(block(48, 0, 0).start), Some(block(48, 8, 2)));
        },
        |index| assert_eq!(index.find(block(36, 0, 0).start), Some(block(0, 40, 1))),
    );
}

#[test]
fn a_block_that_gets_another_type_is_never_missing() {
    model(
        vec![block(0, 64, 1), block(64, 4000, 1)],
        vec![],
        |index| {
            index.replace(block(0, 64, 1), block(0, 64, 2));
            index.replace(block(64, 4000, 1), block(64, 4000, 2));
        },
        |index| {
            for (offset, size) in [(0, 64), (64, 4000)] {
                let found = index.find(block(offset + 40, 0, 0).start).unwrap();
                assert!([block(offset, size, 1), block(offset, size, 2)].contains(&found));
            }
        },
    );
}

#[test]
fn a_change_of_site_never_brings_back_a_freed_block() {
    for entry in [block(0, 64, 1), block(64, 4000, 1)] {
        loom::model(move || {
            let index = Arc::new(Index::new());
            index.insert(block(8192, 16, 1));
            index.insert(entry);
            let shared = index.clone();
            let thread = loom::thread::spawn(move || shared.remove(entry.start));
            index.change_site(entry, site_id::SiteId(2));
            assert!(thread.join().unwrap().is_some());
            assert_eq!(index.find(entry.start), None);
        });
    }
}

#[test]
fn a_shortcut_leads_to_its_own_leaf_or_nowhere() {
    loom::model(|| {
        // The two compete for one place.
        const STARTS: [usize; 2] = [0x1000, 0x2000];
        let (shortcuts, table) = (Arc::new(real_shortcut::Shortcuts::<32>::new()), table::Table::new());
        let words = STARTS.map(|start| table.get_or_map(start / 32).unwrap());
        assert!(shortcuts.word(STARTS[0]).is_none());
        let shared = shortcuts.clone();
        let thread = loom::thread::spawn(move || {
            for (start, word) in STARTS.into_iter().zip(words) {
                assert!(shared.word(start).is_none_or(|found| std::ptr::eq(found, word)));
            }
        });
        STARTS.into_iter().for_each(|start| shortcuts.add(start, &table));
        thread.join().unwrap();
        assert!(shortcuts.word(STARTS[0]).is_some());
    });
}

#[test]
fn two_threads_may_each_be_the_first_in_a_tier() {
    loom::model(|| {
        let index = Arc::new(Index::new());
        index.insert(block(40_024, 8, 3));
        let [ours, theirs] = [block(0, 600, 1), block(1024, 20_000, 2)];
        let shared = index.clone();
        let thread = loom::thread::spawn(move || shared.insert(theirs));
        index.insert(ours);
        thread.join().unwrap();
        assert_eq!([index.remove(ours.start), index.remove(theirs.start)], [Some(ours), Some(theirs)]);
    });
}
