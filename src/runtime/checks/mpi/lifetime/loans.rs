//! The buffers that MPI has been lent and has not given back.
//!
//! Each is a [`Loan`]. It is in a list for the [`Key`] that will end it, in one for its heap block, and in an index of
//! addresses. So no step depends on how many other loans there are. An MPI may give one handle to all requests that are
//! complete at once, and then the first wait for that handle ends them all.

use super::super::amount::{Data, run_of};
use super::super::library::Handle;
use super::super::sight;
use super::home::{Home, sample};
use super::index::{Index, Span};
use crate::index::Table;
use crate::matcher::{self, Run};
use crate::memory::heap;
use crate::memory::stack::{Life, notes};
use crate::report::Trace;
use crate::sys::lock::{Level, Lock};
use foldhash::fast::FixedState;
use std::collections::HashMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};
use typeart_layout::finding::Severity;

/// Further ones are not followed. A program may never complete its requests.
const MAX_LOANS: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Key {
    Request(Handle),
    /// The address of a local that only checked calls can reach. Nothing else can complete its request.
    Private(usize),
    /// The next synchronisation of this window.
    Epoch(Handle),
    /// A window's own memory has the address 0.
    Window(Handle, usize),
}

impl std::hash::Hash for Key {
    #[inline(always)]
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        state.write_u64(match *self {
            Self::Request(handle) | Self::Epoch(handle) => handle.0 as u64,
            Self::Private(address) => address as u64,
            Self::Window(handle, address) => (handle.0 as u64).rotate_left(32) ^ address as u64,
        });
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Term {
    Request,
    /// It is active from each start to the next completion.
    Persistent,
    /// A one-sided request, which any flush may end too. This is the number of [`FLUSHES`] before it.
    RequestOrFlush(usize),
    Epoch,
    Window,
}

impl Term {
    /// That of a buffer's death. Programs often free a window's memory after its last use, just before the window itself.
    pub fn severity(self) -> Severity {
        if self == Self::Window { Severity::Warning } else { Severity::Error }
    }
}

/// A position in [`Loans::loans`], from 1. 0 ends a list.
type Link = u32;

pub struct Loan {
    pub trace: &'static Trace,
    pub term: Term,
    /// At its address.
    pub data: Data,
    pub span: Span,
    pub home: Home,
    pub is_written: bool,
    /// No other pending operation may write its memory.
    pub is_exclusive: bool,
    pub is_sampled: bool,
    pub is_private: bool,
}

struct Entry {
    loan: Loan,
    is_active: bool,
    sample: u64,
    next_of_key: Link,
    next_of_block: Link,
    previous_of_block: Link,
}

/// Each has the call that has lent the buffer. One that breaks a rule of MPI and does no evident harm is a warning.
pub enum Problem {
    OutOfScope(&'static Trace, Term, Life, Severity),
    /// With the buffer's address, here and below.
    Changed(&'static Trace, Term, usize),
    /// The first is the new call, and the second the pending one.
    Overlap([(&'static Trace, bool); 2], usize, Severity),
    StartsFreed(&'static Trace, usize),
    /// A window is synchronised after its memory has died.
    DeadWindow(&'static Trace),
}

pub struct Loans {
    loans: Vec<Option<Entry>>,
    vacant: Vec<Link>,
    by_key: HashMap<Key, Link, FixedState>,
    /// The active, exclusive ones that are read, and those that are written.
    by_address: [Index; 2],
    /// They are reported once the lock is released.
    problems: Vec<Problem>,
}

/// Its holder calls neither `free` nor MPI.
static LOANS: Lock<Loans> = Lock::new(
    Level::Requests,
    Loans {
        loans: Vec::new(),
        vacant: Vec::new(),
        by_key: HashMap::with_hasher(FixedState::with_seed(0)),
        by_address: [Index::new(), Index::new()],
        problems: Vec::new(),
    },
);

// These are written under the lock, and let most calls and frees go by without it.
static ANY_KNOWN: AtomicBool = AtomicBool::new(false);
static ANY_EXCLUSIVE: [AtomicBool; 2] = [const { AtomicBool::new(false) }; _];
/// The first loan of the blocks that start in each granule.
static BY_BLOCK: Table<AtomicU32> = Table::new();
const GRANULE: usize = 16;

/// Counts the calls that may release the buffers of one-sided requests.
pub static FLUSHES: AtomicUsize = AtomicUsize::new(0);

/// Whether this thread is in a call such as `MPI_Test`, where a callback may free a buffer before the call says that it is
/// complete. Another thread cannot know that any sooner.
fn is_polling() -> bool {
    notes().is_some_and(|notes| notes.announced.polling.get() != 0)
}

#[inline(always)]
pub fn count_polling(change: i32) {
    notes().inspect(|notes| notes.announced.polling.update(|depth| depth.saturating_add_signed(change)));
}

#[inline(always)]
pub fn any_known() -> bool {
    ANY_KNOWN.load(Relaxed)
}

/// Whether any loan could stand in the way of a buffer.
#[inline(always)]
pub fn any_against(is_written: bool) -> bool {
    ANY_EXCLUSIVE[1].load(Relaxed) || (is_written && ANY_EXCLUSIVE[0].load(Relaxed))
}

pub fn any_in_block(start: usize) -> bool {
    BY_BLOCK.get(start / GRANULE).is_some_and(|first| first.load(Relaxed) != 0)
}

#[inline(always)]
pub fn update(change: impl FnOnce(&mut Loans)) -> Option<Vec<Problem>> {
    let Some(mut all) = LOANS.lock_if_safe() else {
        sight::lose();
        return None;
    };
    change(&mut all);
    ANY_KNOWN.store(!all.by_key.is_empty(), Relaxed);
    ANY_EXCLUSIVE.iter().zip(&all.by_address).for_each(|(any, index)| any.store(!index.is_empty(), Relaxed));
    (!all.problems.is_empty()).then(|| std::mem::take(&mut all.problems))
}

impl Entry {
    #[inline(always)]
    fn is_certainly_pending(&self) -> bool {
        let is_flushed =
            matches!(self.loan.term, Term::RequestOrFlush(flushes) if flushes != FLUSHES.load(Relaxed));
        self.is_active && !is_flushed && (self.loan.is_private || sight::is_whole())
    }

    /// What has happened to a buffer that is about to be given back.
    #[inline(always)]
    fn problem(&self) -> Option<Problem> {
        let Loan { trace, term, home, span, .. } = self.loan;
        // SAFETY: the memory could be read, and each caller sees to it that it still can.
        let has_changed = || unsafe { sample(run_of(&self.loan.data), span) } != self.sample;
        match home {
            _ if !self.is_certainly_pending() => None,
            Home::Local(life) if life.has_ended()? => {
                // As in `for (...) { int one = 1; MPI_Accumulate(&one, ...); }`
                let is_intact =
                    term == Term::Epoch && self.loan.is_sampled && life.is_in_reach() && !has_changed();
                let severity = if is_intact { Severity::Warning } else { term.severity() };
                Some(Problem::OutOfScope(trace, term, life, severity))
            }
            _ if self.loan.is_sampled && home.lives(span.0) && has_changed() => {
                Some(Problem::Changed(trace, term, span.0 as usize))
            }
            _ => None,
        }
    }
}

impl Loans {
    #[inline(always)]
    fn at(&mut self, link: Link) -> Option<&mut Entry> {
        self.loans.get_mut((link as usize).wrapping_sub(1))?.as_mut()
    }

    /// Notes a pending buffer that shares a byte with this one, if either is written.
    #[inline(always)]
    pub fn check_apart(
        &mut self,
        trace: impl FnOnce() -> &'static Trace,
        run: Run,
        span: Span,
        is_written: bool,
    ) {
        let loans = &self.loans;
        let loan = |link: Link| loans[link as usize - 1].as_ref();
        // One whose memory has died is reported for that, and its address may have another owner.
        let overlaps = |link| {
            loan(link).is_some_and(|it| {
                it.is_certainly_pending()
                    && !it.loan.home.may_have_died()
                    && matcher::overlap(run, run_of(&it.loan.data))
            })
        };
        let found = self.by_address[usize::from(!is_written)..]
            .iter_mut()
            .find_map(|index| index.find(span, overlaps));
        if let Some(Entry { loan: other, .. }) = found.filter(|_| !is_polling()).and_then(|it| self.at(it)) {
            // The receive explains a change.
            other.is_sampled = false;
            // Tests and benchmarks put many messages into one buffer, and never read it.
            let severity = if other.span == span { Severity::Warning } else { Severity::Error };
            let sides = [(trace(), is_written), (other.trace, other.is_written)];
            // BLACS does so too, and its user cannot change that.
            if severity == Severity::Error || sides.iter().any(|(trace, _)| !trace.site.file.is_empty()) {
                let problem = Problem::Overlap(sides, span.0.max(other.span.0) as usize, severity);
                self.problems.push(problem);
            }
        }
    }

    /// Comes with each synchronisation of a window.
    #[inline(always)]
    pub fn check_window(&mut self, window: Handle) {
        let link = self.by_key.get(&Key::Window(window, 0)).copied().unwrap_or(0);
        if let Some(it) = self.at(link).filter(|it| it.loan.home.has_died() && it.is_certainly_pending()) {
            let problem = Problem::DeadWindow(it.loan.trace);
            self.problems.push(problem);
        }
    }

    #[inline(always)]
    fn activate(&mut self, link: Link) {
        let Some(entry) = self.at(link).filter(|it| !it.is_active) else { return };
        entry.is_active = true;
        if entry.loan.is_sampled {
            // SAFETY: the memory could be read, and the callers see to it that it is still the same.
            entry.sample = unsafe { sample(run_of(&entry.loan.data), entry.loan.span) };
        }
        if let Loan { is_exclusive: true, is_written, span, .. } = entry.loan {
            self.by_address[usize::from(is_written)].insert(span, link);
        }
    }

    #[inline(always)]
    fn deactivate(&mut self, link: Link, is_judged: bool) {
        let Some(entry) = self.at(link).filter(|it| it.is_active) else { return };
        let problem = if is_judged { entry.problem() } else { None };
        entry.is_active = false;
        if let Loan { is_exclusive: true, is_written, span, .. } = entry.loan {
            self.by_address[usize::from(is_written)].remove(span, link);
        }
        if let Some(problem) = problem {
            self.problems.push(problem);
        }
    }

    #[inline(always)]
    pub fn add(&mut self, key: Key, loan: Loan) {
        let link = match self.vacant.pop() {
            Some(link) => link,
            None if self.loans.len() == MAX_LOANS => return,
            None => {
                self.loans.push(None);
                self.loans.len() as Link
            }
        };
        let mut next_of_block = 0;
        if let Home::Heap(block) = loan.home {
            if let Some(first) = BY_BLOCK.get_or_map(block / GRANULE) {
                next_of_block = first.load(Relaxed);
                first.store(link, Relaxed);
            }
            heap::watch(block);
        }
        if let Some(next) = self.at(next_of_block) {
            next.previous_of_block = link;
        }
        let (next_of_key, is_persistent) =
            (self.by_key.insert(key, link).unwrap_or(0), loan.term == Term::Persistent);
        self.loans[link as usize - 1] = Some(Entry {
            loan,
            is_active: false,
            sample: 0,
            next_of_key,
            next_of_block,
            previous_of_block: 0,
        });
        if !is_persistent {
            self.activate(link);
        }
    }

    /// Takes a loan out of its block's list.
    #[inline(always)]
    fn detach(&mut self, link: Link) {
        let Some(it) = self.at(link) else { return };
        let (Home::Heap(block), previous, next) = (it.loan.home, it.previous_of_block, it.next_of_block)
        else {
            return;
        };
        it.loan.home = Home::Freed;
        match self.at(previous) {
            Some(previous) => previous.next_of_block = next,
            None => _ = BY_BLOCK.get(block / GRANULE).inspect(|first| first.store(next, Relaxed)),
        }
        if let Some(next) = self.at(next) {
            next.previous_of_block = previous;
        }
        heap::unwatch(block);
    }

    /// The buffers of a key are the program's again. Unless it `is_freed`, a persistent request stays known.
    #[inline(always)]
    pub fn end(&mut self, key: Key, is_freed: bool, is_judged: bool) {
        let Some(first) = self.by_key.remove(&key) else { return };
        let stays = !is_freed && self.at(first).is_some_and(|it| it.loan.term == Term::Persistent);
        let mut link = first;
        while let Some(next) = self.at(link).map(|it| it.next_of_key) {
            self.deactivate(link, is_judged);
            if !stays {
                self.detach(link);
                self.loans[link as usize - 1] = None;
                self.vacant.push(link);
            }
            link = next;
        }
        if stays {
            self.by_key.insert(key, first);
        }
    }

    /// `is_judged` says for each key whether its loans end now, or `None` if they stay.
    pub fn end_each(&mut self, is_judged: impl Fn(Key) -> Option<bool>) {
        let keys: Vec<_> = self.by_key.keys().filter_map(|&key| Some((key, is_judged(key)?))).collect();
        keys.into_iter().for_each(|(key, is_judged)| self.end(key, true, is_judged));
    }

    /// Programs often never wait for a request that they have cancelled. From here on, only a free counts against it.
    pub fn cancel(&mut self, key: Key) {
        let mut link = self.by_key.get(&key).copied().unwrap_or(0);
        while let Some(&mut Entry { is_active, next_of_key, .. }) = self.at(link) {
            self.deactivate(link, true);
            if let Some(Entry { loan, is_active: stays_active, .. }) = self.at(link) {
                (loan.is_exclusive, loan.is_sampled, *stays_active) = (false, false, is_active);
                loan.home = if let Home::Local(_) = loan.home { Home::Unknown } else { loan.home };
            }
            link = next_of_key;
        }
    }

    pub fn start(&mut self, key: Key) {
        let mut link = self.by_key.get(&key).copied().unwrap_or(0);
        while let Some(entry) = self.at(link).filter(|it| it.loan.term == Term::Persistent && !it.is_active) {
            let Entry {
                loan: Loan { trace, home, span, is_written, is_exclusive, .. },
                next_of_key: next,
                ..
            } = *entry;
            entry.loan.is_sampled &= home.lives(span.0);
            let data = entry.loan.data.clone();
            if let Home::Freed = home {
                self.problems.push(Problem::StartsFreed(trace, span.0 as usize));
            } else if is_exclusive {
                self.check_apart(|| trace, run_of(&data), span, is_written);
            }
            self.activate(link);
            link = next;
        }
    }

    /// Returns the loans of the block that are certainly pending, oldest first.
    pub fn free(&mut self, start: usize) -> Vec<(&'static Trace, Term)> {
        let (mut pending, mut link) =
            (Vec::new(), BY_BLOCK.get(start / GRANULE).map_or(0, |it| it.load(Relaxed)));
        while let Some(it) = self.at(link) {
            let next = it.next_of_block;
            if matches!(it.loan.home, Home::Heap(block) if block == start) {
                let is_certain = it.is_certainly_pending() && !is_polling();
                pending.extend(is_certain.then_some((it.loan.trace, it.loan.term)));
                self.detach(link);
            }
            link = next;
        }
        pending.reverse();
        pending
    }
}
