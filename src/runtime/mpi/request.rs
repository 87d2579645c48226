//! Finds heap blocks that are freed while a request on them is pending.
//!
//! A request is known by the variable that received it, since both MPIs give all requests that complete at
//! once the same handle. Code that is not instrumented may complete it, so a free is reported only on proof:
//!
//! - At once, if the pass saw that only instrumented MPI calls can reach the variable.
//! - Otherwise if the variable still holds the handle at the free, and the program later waits for, tests or
//!   cancels that handle in that variable.

use super::library::{Handle, integer_at};
use crate::block::Block;
use crate::site::{Origin, SiteId};
use crate::{heap, report};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicUsize};
use std::sync::{Mutex, MutexGuard, PoisonError};
use typeart_layout::finding::Kind;

#[derive(Clone, Copy)]
pub struct Request {
    pub handle: Handle,
    pub wide: bool,
    pub origin: &'static Origin,
    /// The starts of its heap blocks, or 0.
    pub blocks: [usize; 2],
    pub private: bool,
    pub persistent: bool,
    pub active: bool,
}

/// The free of a block that a request may still have needed.
#[derive(Clone, Copy)]
struct Suspect {
    request: Request,
    block: Block,
    freed_at: Option<SiteId>,
}

/// Keyed by the address of the variable.
pub struct Requests {
    requests: BTreeMap<usize, Request>,
    /// Pairs of a block and a variable.
    users: BTreeSet<(usize, usize)>,
    suspects: BTreeMap<usize, Suspect>,
}

static REQUESTS: Mutex<Requests> =
    Mutex::new(Requests { requests: BTreeMap::new(), users: BTreeSet::new(), suspects: BTreeMap::new() });

// These are written under the lock, and let most calls and frees go by without it.
static KNOWN: AtomicUsize = AtomicUsize::new(0);
static SUSPECTS: AtomicUsize = AtomicUsize::new(0);
static USERS_BY_HASH: [AtomicU32; 1 << 12] = [const { AtomicU32::new(0) }; _];

/// How many calls are completing requests right now. A tool's `MPI_Wait` may free a buffer before it returns.
static COMPLETING: AtomicUsize = AtomicUsize::new(0);

/// Its holder calls neither `free` nor MPI.
pub fn lock() -> MutexGuard<'static, Requests> {
    REQUESTS.lock().unwrap_or_else(PoisonError::into_inner)
}

#[inline]
fn users_like(block: usize) -> &'static AtomicU32 {
    &USERS_BY_HASH[block.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (usize::BITS - USERS_BY_HASH.len().ilog2())]
}

fn update(change: impl FnOnce(&mut Requests)) {
    let requests = &mut *lock();
    change(requests);
    KNOWN.store(requests.requests.len() + requests.suspects.len(), Relaxed);
    SUSPECTS.store(requests.suspects.len(), Relaxed);
}

fn update_known(change: impl FnOnce(&mut Requests)) {
    if KNOWN.load(Relaxed) != 0 {
        update(change);
    }
}

impl Requests {
    fn remove(&mut self, variable: usize) -> Option<Request> {
        self.suspects.remove(&variable);
        let request = self.requests.remove(&variable)?;
        for block in request.blocks.into_iter().filter(|&block| self.users.remove(&(block, variable))) {
            users_like(block).store(users_like(block).load(Relaxed) - 1, Relaxed);
        }
        Some(request)
    }

    fn complete(&mut self, variable: usize) {
        match self.requests.get_mut(&variable) {
            Some(request) if request.persistent => request.active = false,
            _ => _ = self.remove(variable),
        }
    }
}

/// A new request takes the place of whatever its variable held.
pub fn create(variable: usize, request: Request) {
    if request.blocks == [0; 2] {
        return forget(variable);
    }
    heap::observe_frees(freeing);
    update(|all| {
        all.remove(variable);
        all.requests.insert(variable, request);
        for block in
            request.blocks.into_iter().filter(|&block| block != 0 && all.users.insert((block, variable)))
        {
            users_like(block).store(users_like(block).load(Relaxed) + 1, Relaxed);
        }
    });
}

pub fn forget(variable: usize) {
    update_known(|all| _ = all.remove(variable));
}

/// Once MPI is finalised, it touches no buffer.
pub fn forget_all() {
    update_known(|all| {
        all.suspects.clear();
        while let Some(&variable) = all.requests.keys().next() {
            all.remove(variable);
        }
    });
}

impl Request {
    /// # Safety
    /// The variable must be readable.
    unsafe fn is_in(&self, variable: usize) -> bool {
        // SAFETY: the caller's promise.
        Handle(unsafe { integer_at(variable as i64, 0, self.wide) }) == self.handle
    }
}

/// # Safety
/// The variables must be readable.
pub unsafe fn start(variables: Range<usize>) {
    update_known(|all| {
        for (&variable, request) in all.requests.range_mut(variables) {
            // SAFETY: the caller's promise.
            request.active = request.persistent && unsafe { request.is_in(variable) };
        }
    });
}

/// Comes before a call that may complete requests. If it returns true, [`end_completion`] must follow.
///
/// # Safety
/// The variables must be readable.
pub unsafe fn begin_completion(variables: Range<usize>) -> bool {
    if KNOWN.load(Relaxed) == 0 {
        return false;
    }
    COMPLETING.fetch_add(1, Relaxed);
    if SUSPECTS.load(Relaxed) != 0 {
        let mut suspects = Vec::new();
        update(|all| {
            suspects.extend(all.suspects.range(variables).map(|(&variable, &suspect)| (variable, suspect)));
            suspects.iter().for_each(|(variable, _)| _ = all.suspects.remove(variable));
        });
        // SAFETY: the caller's promise.
        suspects
            .iter()
            .filter(|(variable, it)| unsafe { it.request.is_in(*variable) })
            .for_each(|it| it.1.report());
    }
    true
}

pub fn end_completion(completed: impl Iterator<Item = usize>) {
    let mut completed = completed.peekable();
    if completed.peek().is_some() {
        update(|all| completed.for_each(|variable| all.complete(variable)));
    }
    COMPLETING.fetch_sub(1, Relaxed);
}

/// `MPI_Request_get_status` has found a request complete, and names no variable.
pub fn found_complete(handle: Handle) {
    update_known(|all| {
        all.requests.values_mut().filter(|request| request.handle == handle).for_each(|it| it.active = false);
    });
}

fn freeing(block: &Block, freed_at: Option<SiteId>) {
    if users_like(block.start).load(Relaxed) == 0 {
        return;
    }
    let mut proven = Vec::new();
    update(|all| {
        while let Some(&(_, variable)) = all.users.range((block.start, 0)..=(block.start, usize::MAX)).next()
        {
            let Some(request) = all.remove(variable) else { break };
            let suspect = Suspect { request, block: *block, freed_at };
            let is_live = || {
                Block::find(variable)
                    .is_some_and(|it| it.start + it.size - variable >= 4 << u8::from(request.wide))
            };
            if request.active && request.private && COMPLETING.load(Relaxed) == 0 {
                proven.push(suspect);
            // SAFETY: the variable lies in a live block.
            } else if request.active && is_live() && unsafe { request.is_in(variable) } {
                all.suspects.insert(variable, suspect);
            }
        }
    });
    proven.iter().for_each(Suspect::report);
}

impl Suspect {
    fn report(&self) {
        let call = self.request.origin;
        let free = self.freed_at.map(|site| site.site().origin).filter(|origin| !origin.file.is_empty());
        // A container's free is at one place in the C++ library for the whole program.
        let own_free = free.filter(|origin| !origin.file.contains("/include/c++/"));
        report::emit(Kind::BufferInUse, own_free.unwrap_or(call), || {
            let other = match own_free {
                Some(_) => Some(report::note(call, format!("{} was called here", call.name))),
                None => free.map(|free| report::note(free, "it is freed here".into())),
            };
            let message = format!("the buffer of {} is freed while its request is pending", call.name);
            (message, other.into_iter().chain([report::allocation(&self.block)]).collect())
        });
    }
}
