//! Finds heap blocks that are freed while a request on them is pending.
//!
//! A request is known by the variable that received it, since both MPIs give all requests that complete at
//! once the same handle. Code that is not instrumented may complete it, so a free is reported only on proof:
//!
//! - At once, if the pass saw that only instrumented MPI calls can reach the variable.
//! - Otherwise if the variable still holds the handle at the free, and the program later waits for, tests or
//!   cancels that handle in that variable.
//! - Or if the variable still holds it or is gone, and the program later does so with a copy. Then nothing
//!   that may have been a copy must have been completed before, and a shared handle must come with all others
//!   that are outstanding.
//!
//! Programs move their requests about, and MPI reuses handles. So a handle proves nothing once MPI has given
//! it out anew, nor a shared one once another of those has been completed.

use super::library::{Handle, integer_at};
use crate::index::Table;
use crate::memory::{Block, heap};
use crate::model::{Origin, SiteId};
use crate::report;
use foldhash::fast::FixedState;
use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicUsize};
use std::sync::{Mutex, MutexGuard};
use typeart_layout::finding::{Kind, Severity};
use typeart_layout::mpi;

#[derive(Clone, Copy)]
pub struct Request {
    pub handle: Handle,
    /// Whether other requests may have the same handle. Where that is not known, the handle proves nothing.
    pub shared: Option<bool>,
    pub wide: bool,
    pub origin: &'static Origin,
    /// The starts of its heap blocks, or 0.
    pub blocks: [usize; 2],
    pub private: bool,
    pub kind: mpi::Request,
    pub active: bool,
}

/// The free of a block that a request may still have needed.
#[derive(Clone, Copy)]
struct Suspect {
    request: Request,
    started: Time,
    block: Block,
    freed_at: Option<SiteId>,
}

/// Counts the events that [`Requests`] hears of.
type Time = u64;

const ISSUE_SLOTS: usize = 1 << 10;

/// The maps are keyed by the address of the variable.
pub struct Requests {
    /// Each with the time at which it was made or started.
    requests: HashMap<usize, (Request, Time), FixedState>,
    suspects: BTreeMap<usize, Suspect>,
    /// The latest suspect whose handle may turn up in another variable.
    copied: Option<Suspect>,
    now: Time,
    /// The last completion in a variable that had not received a request, so perhaps of a copy.
    stray_completion: Time,
    /// The last completion of what may have been a shared handle, in a variable that is not private.
    shared_completion: Time,
    flush: Time,
    /// When MPI last gave out each handle. One may take another's slot.
    issues: [(Handle, Time); ISSUE_SLOTS],
}

static REQUESTS: Mutex<Requests> = Mutex::new(Requests {
    requests: HashMap::with_hasher(FixedState::with_seed(0)),
    suspects: BTreeMap::new(),
    copied: None,
    now: 0,
    stray_completion: 0,
    shared_completion: 0,
    flush: 0,
    issues: [(Handle(0), 0); _],
});

/// How many shared handles have been given out, and not gone to `MPI_Wait` or `MPI_Waitall`.
static OUTSTANDING: AtomicUsize = AtomicUsize::new(0);

// These are written under the lock, and let most calls and frees go by without it.
static KNOWN: AtomicUsize = AtomicUsize::new(0);
static SUSPECTS: AtomicUsize = AtomicUsize::new(0);
/// How many requests use the blocks that start in each granule.
static USERS: Table<AtomicU32> = Table::new();
const GRANULE: usize = 16;

/// How many calls are completing requests right now. A tool's `MPI_Wait` may free a buffer before it returns.
static COMPLETING: AtomicUsize = AtomicUsize::new(0);

/// Its holder calls neither `free` nor MPI.
#[inline(always)]
pub fn lock() -> MutexGuard<'static, Requests> {
    REQUESTS.lock().unwrap()
}

pub fn observe_frees() {
    static OBSERVER: heap::Observer = heap::Observer::new(freeing);
    OBSERVER.register();
}

/// Counts the request as one more or one less user of its blocks. The caller holds the lock.
#[inline(always)]
fn count_users(request: &Request, change: i32) {
    for &block in request.blocks.iter().filter(|&&block| block != 0) {
        let Some(users) = USERS.get_or_map(block / GRANULE) else { continue };
        let (before, after) = (users.load(Relaxed), users.load(Relaxed).wrapping_add_signed(change));
        users.store(after, Relaxed);
        match (before, after) {
            (0, _) => heap::watch(block),
            (_, 0) => heap::unwatch(block),
            _ => {}
        }
    }
}

#[inline(always)]
fn update(change: impl FnOnce(&mut Requests)) {
    let requests = &mut *lock();
    requests.now += 1;
    change(requests);
    let suspects = requests.suspects.len() + usize::from(requests.copied.is_some());
    KNOWN.store(requests.requests.len() + suspects, Relaxed);
    SUSPECTS.store(suspects, Relaxed);
}

#[inline(always)]
fn update_known(change: impl FnOnce(&mut Requests)) {
    if KNOWN.load(Relaxed) != 0 {
        update(change);
    }
}

fn issue_slot(handle: Handle) -> usize {
    FixedState::with_seed(0).hash_one(handle.0) as usize % ISSUE_SLOTS
}

impl Requests {
    #[inline]
    fn clear_suspect(&mut self, variable: usize) {
        if !self.suspects.is_empty() {
            self.suspects.remove(&variable);
        }
    }

    /// The request in this variable is no longer pending. Unless it is `freed`, a persistent one stays.
    #[inline(always)]
    fn complete(&mut self, variable: usize, private: bool, freed: bool) {
        self.clear_suspect(variable);
        match self.requests.entry(variable) {
            Entry::Occupied(mut entry) if entry.get().0.kind == mpi::Request::Persistent && !freed => {
                entry.get_mut().0.active = false
            }
            Entry::Occupied(entry) => {
                count_users(&entry.get().0, -1);
                entry.remove();
            }
            Entry::Vacant(_) if private => {}
            Entry::Vacant(_) => (self.stray_completion, self.copied) = (self.now, None),
        }
    }

    /// Whether MPI has given out the suspect's own handle again. `None` if that is forgotten.
    fn is_reissued(&self, suspect: &Suspect) -> Option<bool> {
        let (handle, time) = self.issues[issue_slot(suspect.request.handle)];
        match suspect.request.is_shared() {
            true => Some(false),
            false => (handle == suspect.request.handle).then_some(time > suspect.started),
        }
    }
}

/// Threads may lose an update, which at worst weakens one of several conditions for a report.
#[inline]
pub fn count_shared(change: isize) {
    if change != 0 {
        OUTSTANDING.store(OUTSTANDING.load(Relaxed).saturating_add_signed(change), Relaxed);
    }
}

/// A new request takes the place of whatever its variable held.
#[inline(always)]
pub fn create(variable: usize, request: Request) {
    count_shared(request.is_shared().into());
    let has_blocks = request.blocks != [0; 2];
    if KNOWN.load(Relaxed) == 0 && !has_blocks {
        return;
    }
    update(
        #[inline(always)]
        |all| {
            all.issues[issue_slot(request.handle)] = (request.handle, all.now);
            all.clear_suspect(variable);
            match all.requests.entry(variable) {
                Entry::Occupied(mut entry) => {
                    if entry.get().0.blocks != request.blocks {
                        count_users(&entry.get().0, -1);
                        count_users(&request, 1);
                    }
                    match has_blocks {
                        true => *entry.get_mut() = (request, all.now),
                        false => _ = entry.remove(),
                    }
                }
                Entry::Vacant(entry) if has_blocks => {
                    count_users(&request, 1);
                    entry.insert((request, all.now));
                }
                Entry::Vacant(_) => {}
            }
        },
    );
}

pub fn free(variable: usize, private: bool) {
    update_known(|all| {
        if !private {
            all.shared_completion = all.now;
        }
        all.complete(variable, private, true);
    });
}

/// One-sided requests may have released their buffers.
pub fn flush() {
    update_known(|all| all.flush = all.now);
}

/// MPI touches no buffer once it is finalised, nor any in the child of a `fork`.
pub fn forget_all() {
    update_known(|all| {
        all.suspects.clear();
        all.copied = None;
        all.requests.drain().for_each(|(_, (request, _))| count_users(&request, -1));
    });
}

impl Request {
    fn is_shared(&self) -> bool {
        self.shared == Some(true)
    }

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
            let Some((request, started)) = all.requests.get_mut(&variable) else { continue };
            if request.kind != mpi::Request::Persistent {
                request.active = false;
                continue;
            }
            // SAFETY: the caller's promise.
            (request.active, *started) = (unsafe { request.is_in(variable) }, all.now);
        }
    });
}

/// Comes before a call that may complete the `handles` in these variables, of which so many are `shared`.
/// If it returns true, [`end_completion`] must follow.
///
/// # Safety
/// The variables must be readable.
#[inline(always)]
pub unsafe fn begin_completion(
    variables: Range<usize>,
    handles: impl Iterator<Item = Handle>,
    shared: usize,
) -> bool {
    if KNOWN.load(Relaxed) == 0 {
        return false;
    }
    COMPLETING.fetch_add(1, Relaxed);
    if SUSPECTS.load(Relaxed) != 0 {
        // SAFETY: the caller's promise.
        unsafe { convict(variables, &handles.collect::<Vec<_>>(), shared) };
    }
    true
}

/// # Safety
/// The variables must be readable.
#[cold]
unsafe fn convict(variables: Range<usize>, handles: &[Handle], shared: usize) {
    let mut proven = Vec::new();
    update(|all| {
        while let Some((&variable, &suspect)) = all.suspects.range(variables.clone()).next() {
            all.suspects.remove(&variable);
            all.copied.take_if(|copied| copied.started == suspect.started);
            // SAFETY: the caller's promise.
            if unsafe { suspect.request.is_in(variable) } && all.is_reissued(&suspect) != Some(true) {
                proven.push(suspect);
            }
        }
        if let Some(suspect) = all.copied.take_if(|copied| handles.contains(&copied.request.handle))
            && all.is_reissued(&suspect) == Some(false)
            && (!suspect.request.is_shared() || shared >= OUTSTANDING.load(Relaxed))
        {
            all.suspects.retain(|_, other| other.started != suspect.started);
            proven.push(suspect);
        }
    });
    proven.iter().for_each(Suspect::report);
}

#[inline(always)]
pub fn end_completion(mut completed: impl Iterator<Item = usize>, private: bool, any_shared: bool) {
    if let Some(first) = completed.next() {
        update(|all| {
            if any_shared && !private {
                all.shared_completion = all.now;
            }
            all.complete(first, private, false);
            completed.for_each(|variable| all.complete(variable, private, false));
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
    let start = block.allocation_start();
    if USERS.get(start / GRANULE).is_none_or(|users| users.load(Relaxed) == 0) {
        return;
    }
    let mut proven = Vec::new();
    update(|all| {
        for (variable, (request, started)) in all.requests.extract_if(|_, it| it.0.blocks.contains(&start)) {
            count_users(&request, -1);
            let suspect = Suspect { request, started, block: *block, freed_at };
            if !request.active || (request.kind == mpi::Request::OneSided && all.flush > started) {
                continue;
            }
            if request.private && COMPLETING.load(Relaxed) == 0 {
                proven.push(suspect);
                continue;
            }
            let copy_may_be_complete = all.stray_completion > started;
            // A persistent request keeps its handle when it is completed.
            if request.shared.is_none()
                || (request.is_shared() && all.shared_completion > started)
                || (request.kind == mpi::Request::Persistent && copy_may_be_complete)
            {
                continue;
            }
            let is_live = Block::find(variable)
                .is_some_and(|it| it.start + it.size - variable >= 4 << u8::from(request.wide));
            // SAFETY: the variable lies in a live block.
            let is_held = is_live && unsafe { request.is_in(variable) };
            if is_held {
                all.suspects.insert(variable, suspect);
            }
            if (is_held || !is_live) && !copy_may_be_complete && COMPLETING.load(Relaxed) == 0 {
                all.copied = Some(suspect);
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
