//! The index's own source under loom, which tries every interleaving and every reordering that Rust's memory model
//! allows. Mapped pages cannot hold loom's atomics, so a small table stands in for the real one.

#![expect(clippy::modulo_one, reason = "a leaf here has one slot")]

#[path = "../index/entry.rs"]
#[expect(dead_code, reason = "the models use a part of the index")]
mod entry;
#[path = "../index/map.rs"]
#[expect(dead_code, reason = "the models use a part of the index")]
mod index;
#[path = "../index/shortcut.rs"]
mod real_shortcut;
#[path = "../index/small.rs"]
#[expect(dead_code, reason = "the models use a part of the index")]
mod small;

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

/// They lead to the leaves that the table leads to, and have a model of their own.
mod shortcut {
    pub struct Shortcuts<L, const BYTES: usize>(std::marker::PhantomData<fn(L)>);

    impl<L, const BYTES: usize> Shortcuts<L, BYTES> {
        pub const fn new() -> Self {
            Self(std::marker::PhantomData)
        }

        pub fn add(&self, _: usize, _: &L) {}

        pub fn leaf(&self, _: usize) -> Option<&'static L> {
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
    pub const WINDOW: usize = 32;

    /// Loom's atomics have no constant constructor. A model touches each of them before it starts a thread.
    #[derive(Default)]
    pub struct Lazy<A>(OnceLock<A>);
    pub type AtomicU8 = Lazy<loom::sync::atomic::AtomicU8>;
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
    macro_rules! store_by_swap {
        ($($atomic:ident $number:ident),*) => {$(
            impl $atomic {
                pub fn store(&self, value: $number, order: Ordering) {
                    self.swap(value, order);
                }
            }
        )*};
    }
    store_by_swap!(AtomicU8 u8, AtomicU32 u32, AtomicU64 u64);

    /// # Safety
    /// None is needed here.
    pub unsafe trait Zeroed {}

    #[derive(Default)]
    pub struct Leaf<T, E> {
        pub slots: [T; LEVEL],
        pub extra: E,
    }

    pub struct Table<T: 'static, E: 'static>(Mutex<BTreeMap<usize, &'static Leaf<T, E>>>);

    type Found<E> = (&'static Leaf<AtomicU8, E>, usize, u8);

    impl<E: Default> Table<AtomicU8, E> {
        pub const fn new() -> Self {
            Self(Mutex::new(BTreeMap::new()))
        }

        pub fn leaf(&self, index: usize) -> Option<&'static Leaf<AtomicU8, E>> {
            self.0.lock().unwrap().get(&index).copied()
        }

        pub fn leaf_or_map(&self, index: usize) -> Option<&'static Leaf<AtomicU8, E>> {
            Some(self.0.lock().unwrap().entry(index).or_insert_with(|| Box::leak(Box::default())))
        }

        pub fn scan_down<R>(
            &self,
            first: usize,
            last: usize,
            mut visit: impl FnMut(&'static Leaf<AtomicU8, E>, usize, &AtomicU8) -> Option<R>,
        ) -> Option<R> {
            (first..=last)
                .rev()
                .find_map(|index| self.leaf(index).and_then(|leaf| visit(leaf, index, &leaf.slots[0])))
        }

        pub fn last_in_leaf(&self, last: usize, unwanted: u8) -> Option<Option<Found<E>>> {
            Some(self.last_in_window(last, unwanted))
        }

        pub fn last_in_window(&self, last: usize, unwanted: u8) -> Option<Found<E>> {
            let counts = |&(_, index, byte): &Found<E>| byte != 0 && (index != last || byte & unwanted == 0);
            let nonzero =
                |leaf, index, byte: &AtomicU8| Some((leaf, index, byte.load(Acquire))).filter(counts);
            self.scan_down(last + 1 - WINDOW, last, nonzero)
        }
    }
}

use entry::Entry;
use index::Index;
use std::sync::Arc;

fn block(offset: usize, size: usize, site: u32) -> Entry {
    Entry { start: 0x10_0000 + offset, size, site: site_id::SiteId(site) }
}

/// Runs `writer` beside `reader`, on an index that holds `live` and has slots for `others`.
fn model(live: Vec<Entry>, others: Vec<Entry>, writer: fn(&Index), reader: fn(&Index)) {
    loom::model(move || {
        let index = Arc::new(Index::new());
        index.small.expect_spacing(true);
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

/// An index whose first block has a shared word, in a leaf with no room for another. An earlier one has left its own.
fn crowded() -> Arc<Index> {
    let index = Arc::new(Index::new());
    for site in [1, 2, 3, 1] {
        index.insert(block(0, 64, site));
    }
    index
}

#[test]
fn a_block_on_the_way_to_its_own_word_leaves_the_next_block_alone() {
    for next in [None, Some(2), Some(3), Some(5)].map(|site| site.map(|site| block(0, 64, site))) {
        loom::model(move || {
            let index = crowded();
            let shared = index.clone();
            let thread = loom::thread::spawn(move || {
                shared.remove(block(0, 0, 0).start);
                next.inspect(|&next| shared.insert(next));
            });
            index.change_site(block(0, 64, 1), site_id::SiteId(4));
            thread.join().unwrap();
            assert_eq!(index.find(block(8, 0, 0).start), next);
        });
    }
}

#[test]
fn of_two_threads_that_give_a_block_its_own_word_one_succeeds() {
    loom::model(|| {
        let index = crowded();
        let shared = index.clone();
        let thread = loom::thread::spawn(move || shared.change_site(block(0, 64, 1), site_id::SiteId(4)));
        let is_ours = index.change_site(block(0, 64, 1), site_id::SiteId(5));
        assert_ne!(thread.join().unwrap(), is_ours);
        assert_eq!(index.find(block(8, 0, 0).start), Some(block(0, 64, if is_ours { 5 } else { 4 })));
    });
}

#[test]
fn a_shortcut_leads_to_its_own_leaf_or_nowhere() {
    loom::model(|| {
        // The two compete for one place.
        const STARTS: [usize; 2] = [0x1000, 0x2000];
        let shortcuts = Arc::new(real_shortcut::Shortcuts::<usize, 32>::new());
        assert!(shortcuts.leaf(STARTS[0]).is_none());
        let shared = shortcuts.clone();
        let thread = loom::thread::spawn(move || {
            for start in STARTS {
                assert!(shared.leaf(start).is_none_or(|&found| found == start));
            }
        });
        STARTS.iter().for_each(|start| shortcuts.add(*start, start));
        thread.join().unwrap();
        assert!(shortcuts.leaf(STARTS[0]).is_some());
    });
}

#[test]
fn two_threads_may_each_be_the_first_in_a_tier() {
    loom::model(|| {
        let index = Arc::new(Index::new());
        index.insert(block(40_968, 8, 3));
        let [ours, theirs] = [block(0, 600, 1), block(1024, 20_000, 2)];
        let shared = index.clone();
        let thread = loom::thread::spawn(move || shared.insert(theirs));
        index.insert(ours);
        thread.join().unwrap();
        assert_eq!([index.remove(ours.start), index.remove(theirs.start)], [Some(ours), Some(theirs)]);
    });
}
