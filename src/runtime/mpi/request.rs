//! Finds heap blocks that are freed while a request on them is pending.
//!
//! A request is known by the variable that received it, since both MPIs give all requests that complete at
//! once the same handle. Code that is not instrumented may complete it, so a free is reported only on proof:
//!
//! - At once, if the pass saw that only instrumented MPI calls can reach the variable.
//! - Otherwise if the variable still holds the handle at the free, and the program later waits for, tests or
//!   cancels that handle in that variable. A shared handle proves nothing once another request has been
//!   completed, since the program may have moved its requests about.

use super::library::{Handle, integer_at};
use crate::block::Block;
use crate::site::{Origin, SiteId};
use crate::table::Table;
use crate::{heap, report};
use foldhash::fast::FixedState;
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicUsize};
use std::sync::{Mutex, MutexGuard, PoisonError};
use typeart_layout::finding::{Kind, Severity};

#[derive(Clone, Copy)]
pub struct Request {
    pub handle: Handle,
    /// Other requests may have the same handle.
    pub shared: bool,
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
    /// Each with the value that `completions` had when it was made.
    requests: HashMap<usize, (Request, u64), FixedState>,
    /// Counts the calls that completed requests in variables that are not private.
    completions: u64,
    suspects: BTreeMap<usize, Suspect>,
}

static REQUESTS: Mutex<Requests> = Mutex::new(Requests {
    requests: HashMap::with_hasher(FixedState::with_seed(0)),
    completions: 0,
    suspects: BTreeMap::new(),
});

// These are written under the lock, and let most calls and frees go by without it.
static KNOWN: AtomicUsize = AtomicUsize::new(0);
static SUSPECTS: AtomicUsize = AtomicUsize::new(0);
/// How many requests use the blocks that start in each granule.
static USERS: Table<AtomicU32> = Table::new();
const GRANULE: usize = 16;

/// How many calls are completing requests right now. A tool's `MPI_Wait` may free a buffer before it returns.
static COMPLETING: AtomicUsize = AtomicUsize::new(0);

/// Its holder calls neither `free` nor MPI.
pub fn lock() -> MutexGuard<'static, Requests> {
    REQUESTS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn count_users(request: &Request, change: i32) {
    let blocks = request.blocks.iter().filter(|&&block| block != 0);
    for users in blocks.filter_map(|block| USERS.get_or_map(block / GRANULE)) {
        users.store(users.load(Relaxed).wrapping_add_signed(change), Relaxed);
    }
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
    #[inline]
    fn clear_suspect(&mut self, variable: usize) {
        if !self.suspects.is_empty() {
            self.suspects.remove(&variable);
        }
    }

    fn remove(&mut self, variable: usize) {
        self.clear_suspect(variable);
        self.requests.remove(&variable).inspect(|(request, _)| count_users(request, -1));
    }

    fn complete(&mut self, variable: usize) {
        match self.requests.get_mut(&variable) {
            Some((request, _)) if request.persistent => request.active = false,
            _ => self.remove(variable),
        }
    }
}

/// A new request takes the place of whatever its variable held.
pub fn create(variable: usize, request: Request) {
    if request.blocks == [0; 2] {
        return update_known(|all| all.remove(variable));
    }
    heap::observe_frees(freeing);
    update(|all| {
        all.clear_suspect(variable);
        count_users(&request, 1);
        let replaced = all.requests.insert(variable, (request, all.completions));
        replaced.inspect(|(replaced, _)| count_users(replaced, -1));
    });
}

pub fn free(variable: usize, private: bool) {
    update_known(|all| {
        all.completions += u64::from(!private);
        all.remove(variable);
    });
}

/// MPI touches no buffer once it is finalised, nor any in the child of a `fork`.
pub fn forget_all() {
    update_known(|all| {
        all.suspects.clear();
        all.requests.drain().for_each(|(_, (request, _))| count_users(&request, -1));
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
pub unsafe fn start(variables: impl Iterator<Item = usize>) {
    update_known(|all| {
        for variable in variables {
            let Some((request, _)) = all.requests.get_mut(&variable) else { continue };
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

pub fn end_completion(completed: impl Iterator<Item = usize>, private: bool) {
    let mut completed = completed.peekable();
    if completed.peek().is_some() {
        update(|all| {
            all.completions += u64::from(!private);
            completed.for_each(|variable| all.complete(variable));
        });
    }
    COMPLETING.fetch_sub(1, Relaxed);
}

/// `MPI_Request_get_status` has found a request complete, and names no variable.
pub fn found_complete(handle: Handle) {
    update_known(|all| {
        all.requests.values_mut().filter(|it| it.0.handle == handle).for_each(|it| it.0.active = false);
    });
}

fn freeing(block: &Block, freed_at: Option<SiteId>) {
    if USERS.get(block.start / GRANULE).is_none_or(|users| users.load(Relaxed) == 0) {
        return;
    }
    let mut proven = Vec::new();
    update(|all| {
        for (variable, (request, made)) in all.requests.extract_if(|_, it| it.0.blocks.contains(&block.start))
        {
            count_users(&request, -1);
            let suspect = Suspect { request, block: *block, freed_at };
            let is_live = || {
                Block::find(variable)
                    .is_some_and(|it| it.start + it.size - variable >= 4 << u8::from(request.wide))
            };
            let may_have_moved = request.shared && made != all.completions;
            if request.active && request.private && COMPLETING.load(Relaxed) == 0 {
                proven.push(suspect);
            // SAFETY: the variable lies in a live block.
            } else if request.active && !may_have_moved && is_live() && unsafe { request.is_in(variable) } {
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
        report::emit(Kind::BufferInUse, Severity::Error, own_free.unwrap_or(call), || {
            let other = match own_free {
                Some(_) => Some(report::note(call, format!("{} was called here", call.name))),
                None => free.map(|free| report::note(free, "it is freed here".into())),
            };
            let message = format!("the buffer of {} is freed while its request is pending", call.name);
            (message, other.into_iter().chain([report::allocation(&self.block)]).collect())
        });
    }
}
