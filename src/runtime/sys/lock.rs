//! The runtime's locks, which a signal handler cannot hang on.
//!
//! A handler may call `free`, `fork` or `exit` while its own thread holds a lock, and blocking signals would cost each
//! check two system calls. So a lock's word names its holder, and the locks have a fixed order. A thread waits only for a
//! lock that comes after all that it holds, which rules out a cycle. Ordinary code keeps to that order; a handler that
//! cannot is refused the lock, and works on an empty stand-in for the data.

use super::{KeepErrno, arch};
use std::cell::UnsafeCell;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::{Duration, Instant};

/// The order in which locks are taken. All locks of one level are held and released together.
#[derive(Clone, Copy)]
pub enum Level {
    Units,
    GpuKernels,
    DeviceBlocks,
    GpuLogs,
    Datatypes,
    Requests,
    Ledger,
    OpenCl,
    OpenClStorage,
    Kept,
    Symbols,
    Reports,
    Loader,
    Allocator,
}

/// 0, or the holder's thread pointer with flags in its low bits.
#[repr(align(64))]
struct Word(AtomicUsize);

const HAS_WAITERS: usize = 1;
const HELD_FOR_FORK: usize = 2;
const FLAGS: usize = HAS_WAITERS | HELD_FOR_FORK;
/// The holder was another thread of the process that forked this one, so the data may be half changed for good.
const ORPHANED: usize = !FLAGS;
const SPINS: usize = 100;
const NAP: libc::timespec = libc::timespec { tv_sec: 0, tv_nsec: 1_000_000 };

static WORDS: [Word; Level::Allocator as usize + 1] = [const { Word(AtomicUsize::new(0)) }; _];

impl Word {
    fn is_mine(&self) -> bool {
        self.0.load(Relaxed) & !FLAGS == arch::thread_pointer()
    }

    /// `later` has the words of the levels after this one.
    #[inline(always)]
    fn acquire(&self, later: &[Word], flags: usize) -> bool {
        let holder = arch::thread_pointer() | flags;
        self.0.compare_exchange(0, holder, Acquire, Relaxed).is_ok() || self.wait(later, holder)
    }

    #[cold]
    fn wait(&self, later: &[Word], mut holder: usize) -> bool {
        if self.is_mine() || later.iter().any(Word::is_mine) {
            return false;
        }
        let mut spins = 0..SPINS;
        loop {
            match self.0.load(Relaxed) {
                ORPHANED => return false,
                0 if self.0.compare_exchange(0, holder, Acquire, Relaxed).is_ok() => return true,
                0 => {}
                _ if spins.next().is_some() => std::hint::spin_loop(),
                seen if self.0.compare_exchange(seen, seen | HAS_WAITERS, Relaxed, Relaxed).is_ok() => {
                    self.futex(libc::FUTEX_WAIT, (seen | HAS_WAITERS) as u32);
                    // A release wakes one thread, and others may still sleep.
                    holder |= HAS_WAITERS;
                }
                _ => {}
            }
        }
    }

    /// A swap would cost as much as taking the lock. So a thread that starts to wait between the load and the store is not
    /// woken, and no thread sleeps longer than [`NAP`].
    #[inline(always)]
    fn release(&self) {
        let held = self.0.load(Relaxed);
        self.0.store(0, Release);
        if held & HAS_WAITERS != 0 {
            self.futex(libc::FUTEX_WAKE, 1);
        }
    }

    /// The kernel looks at the low half of the word.
    #[cold]
    fn futex(&self, operation: libc::c_int, value: u32) {
        let _errno = KeepErrno::new();
        // SAFETY: the kernel only reads the word and the time.
        unsafe {
            libc::syscall(
                libc::SYS_futex,
                self.0.as_ptr(),
                operation | libc::FUTEX_PRIVATE_FLAG,
                value,
                std::ptr::from_ref(&NAP),
            )
        };
    }
}

enum Place {
    Level(Level),
    Outermost(Box<Word>),
}

pub struct Lock<T> {
    place: Place,
    data: UnsafeCell<T>,
}

// SAFETY: only the holder of the word reaches the data.
unsafe impl<T: Send> Sync for Lock<T> {}

pub struct Guard<'a, T> {
    data: NonNull<T>,
    /// `None` for a stand-in, which the guard owns.
    word: Option<&'a Word>,
}

impl<T> Lock<T> {
    pub const fn new(level: Level, data: T) -> Self {
        Self { place: Place::Level(level), data: UnsafeCell::new(data) }
    }

    /// A lock for one object, whose holder may call a library. It comes before all levels, and `fork` does not wait for it.
    pub fn outermost(data: T) -> Self {
        Self { place: Place::Outermost(Box::new(Word(AtomicUsize::new(0)))), data: UnsafeCell::new(data) }
    }

    /// Waits for the lock. `None` where that might never end.
    #[inline(always)]
    pub fn lock_if_safe(&self) -> Option<Guard<'_, T>> {
        let (word, later) = match &self.place {
            &Place::Level(level) => (&WORDS[level as usize], &WORDS[level as usize + 1..]),
            Place::Outermost(word) => (&**word, &WORDS[..]),
        };
        word.acquire(later, 0).then(|| Guard { data: NonNull::from(&self.data).cast(), word: Some(word) })
    }

    /// The same, with a stand-in in place of `None`.
    #[inline]
    pub fn lock(&self) -> Guard<'_, T>
    where
        T: Default,
    {
        self.lock_if_safe()
            .unwrap_or_else(|| Guard { data: Box::leak(Box::<T>::default()).into(), word: None })
    }
}

impl<T> Guard<'_, T> {
    pub fn is_stand_in(&self) -> bool {
        self.word.is_none()
    }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: the guard holds the word, or owns the data.
        unsafe { self.data.as_ref() }
    }
}

impl<T> DerefMut for Guard<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: as above.
        unsafe { self.data.as_mut() }
    }
}

impl<T> Drop for Guard<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        match self.word {
            Some(word) => word.release(),
            // SAFETY: a stand-in is a leaked box.
            None => drop(unsafe { Box::from_raw(self.data.as_ptr()) }),
        }
    }
}

/// How many threads are inside [`with_loader_lock`].
static IN_LOADER: AtomicUsize = AtomicUsize::new(0);

/// For work that takes the lock on the loader's list of objects, which the child of a `fork` would find held for ever. No lock
/// of ours is held meanwhile, since the program may call the runtime while it has the loader's.
pub fn with_loader_lock<T>(work: impl FnOnce() -> T) -> T {
    static GATE: Lock<()> = Lock::new(Level::Loader, ());
    let gate = GATE.lock_if_safe();
    IN_LOADER.fetch_add(1, Relaxed);
    drop(gate);
    let result = work();
    // The child of a signal handler's `fork` has started to count anew.
    let _ = IN_LOADER.fetch_update(Release, Relaxed, |count| count.checked_sub(1));
    result
}

/// The wait has an end, since the loader's lock may be with the forking thread, or with one that stands at the gate.
fn let_loader_empty() {
    const LONGEST: Duration = Duration::from_secs(2);
    let (_errno, start) = (KeepErrno::new(), Instant::now());
    while IN_LOADER.load(Acquire) != 0 && start.elapsed() < LONGEST {
        std::thread::sleep(Duration::from_micros(50));
    }
}

/// Takes each level that it safely can, so that the child finds its data whole.
pub extern "C" fn before_fork() {
    for (level, word) in WORDS.iter().enumerate() {
        if word.acquire(&WORDS[level + 1..], HELD_FOR_FORK) && level == Level::Loader as usize {
            let_loader_empty();
        }
    }
}

/// What the code under a signal handler holds stays held, since that code goes on in both processes.
pub extern "C" fn after_fork() {
    WORDS
        .iter()
        .filter(|word| word.is_mine() && word.0.load(Relaxed) & HELD_FOR_FORK != 0)
        .for_each(Word::release);
}

pub fn after_fork_in_child() {
    after_fork();
    IN_LOADER.store(0, Relaxed);
    let is_orphaned = |word: &&Word| word.0.load(Relaxed) != 0 && !word.is_mine();
    WORDS.iter().filter(is_orphaned).for_each(|word| word.0.store(ORPHANED, Relaxed));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn threads_take_turns() {
        let counter = Lock::outermost(0);
        std::thread::scope(|scope| {
            (0..4).for_each(|_| _ = scope.spawn(|| (0..50_000).for_each(|_| *counter.lock() += 1)));
        });
        assert_eq!(*counter.lock(), 200_000);
    }

    #[test]
    fn the_holder_gets_a_stand_in() {
        let list = Lock::new(Level::OpenClStorage, vec![1]);
        let interrupted = list.lock();
        list.lock().push(2);
        assert!(list.lock().is_stand_in() && list.lock().is_empty());
        drop(interrupted);
        assert_eq!(*list.lock(), [1]);
    }

    #[test]
    fn nobody_waits_against_the_order() {
        let (early, late) = (Lock::new(Level::GpuKernels, ()), Lock::new(Level::GpuLogs, ()));
        let (held, barrier) = (late.lock(), std::sync::Barrier::new(2));
        std::thread::scope(|scope| {
            scope.spawn(|| {
                let _early = early.lock();
                barrier.wait();
                assert!(!late.lock().is_stand_in());
            });
            barrier.wait();
            assert!(early.lock_if_safe().is_none());
            drop(held);
        });
    }
}
