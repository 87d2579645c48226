//! Each thread's shadow stack of the locals whose address escapes.
//!
//! A function reserves its entries on entry, one for each local. The first opens the frame and tells its position: it
//! is a local that lives as long as the call, or else a mark without a site. The function fills an entry while the local
//! is in scope, clears it afterwards, and restores the top when it returns or unwinds. For `longjmp`, and exceptions that
//! pass through C, the runtime pops and clears the frames.
//!
//! The invariant is that an entry with an address is a live local. Coroutines may leave the top out of order, which can
//! only lose entries. One that is abandoned breaks the invariant, so an entry away from its thread's own stack counts
//! only for code that runs on the same stack as that entry.
//!
//! Shadow stacks are reused but never unmapped, so other threads may read them at any time.

use super::thread::{Notes, thread};
use crate::index::Entry;
use crate::model::SiteId;
use crate::sys::allocator::IS_SANITIZER;
use crate::sys::{KeepErrno, PAGE, log, pages};
use crate::sys::{arch, signal_stack};
use std::ffi::c_void;
use std::ptr::{self, null_mut};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicUsize};
use typeart_layout::abi::{MAX_FRAME_ENTRIES, OPENS_FRAME, STACK_SIZE_SHIFT};

const FIRST_THREAD_BYTES: usize = 64 << 20;
const OTHER_THREAD_BYTES: usize = 4 << 20;
/// How far above the stack pointer an address may be to count as on the same stack.
const REACH: usize = 64 << 20;

#[repr(C, align(16))]
pub struct Local {
    address: AtomicUsize,
    size_and_site: AtomicUsize,
}

impl Local {
    fn read(&self) -> Option<Entry> {
        let start = self.address.load(Acquire);
        let word = self.size_and_site.load(Acquire);
        let entry =
            Entry { start, size: word >> STACK_SIZE_SHIFT, site: SiteId::from_low_bits(word as u64)? };
        (start != 0 && self.address.load(Relaxed) == start).then_some(entry)
    }

    /// Of an empty entry. `id` is as instrumented code has it.
    #[inline(always)]
    pub fn fill(&self, address: usize, id: u32, opens_frame: bool) {
        let flags = if opens_frame { OPENS_FRAME } else { 0 };
        let size = SiteId::from_low_bits(id.into()).map_or(0, |site| site.site().origin.bytes);
        self.size_and_site.store(size << STACK_SIZE_SHIFT | flags as usize | id as usize, Release);
        self.address.store(address, Release);
    }

    #[inline(always)]
    pub fn refill(&self, address: usize, id: u32) {
        self.address.store(0, Release);
        self.fill(address, id, false);
    }

    fn frame(&self) -> Option<usize> {
        let address = self.address.load(Relaxed);
        (address != 0 && self.size_and_site.load(Relaxed) as u64 & OPENS_FRAME != 0).then_some(address)
    }
}

/// The entries follow it in memory, and the owner's [`Notes`] lie at their limit. Instrumented code uses the first two fields.
#[repr(C, align(16))]
pub struct Stack {
    top: AtomicPtr<Local>,
    limit: AtomicPtr<Local>,
    /// The owner's thread pointer, or 0.
    owner: AtomicUsize,
    /// About where the owner's real stack lies.
    low: AtomicUsize,
    high: AtomicUsize,
    next: AtomicPtr<Stack>,
    /// See [`freeing_call`]. Instrumented code writes it.
    freeing_call: AtomicU32,
}

const _: () =
    assert!(std::mem::offset_of!(Stack, freeing_call) as u64 == typeart_layout::abi::FREEING_CALL_OFFSET);

/// The user's call into a container that this thread is in, if that may free. Threads without a stack share one.
#[inline(always)]
pub fn freeing_call() -> Option<SiteId> {
    SiteId::from_low_bits(own().freeing_call.load(Relaxed).into()).filter(|_| !ptr::eq(own(), &DETACHED))
}

/// The same as instrumented code has written it, for a thread that has [`notes`].
#[inline(always)]
pub fn freeing_call_word() -> u32 {
    own().freeing_call.load(Relaxed)
}

/// A thread's stack until it needs one. It has no room, so instrumented code asks for some.
pub static DETACHED: Stack = Stack::empty();
/// Takes the writes of frames for which there is no room. Nothing reads it.
static SINK: (Stack, [Local; MAX_FRAME_ENTRIES]) = (
    Stack::empty(),
    [const { Local { address: AtomicUsize::new(0), size_and_site: AtomicUsize::new(0) } }; _],
);
static STACKS: AtomicPtr<Stack> = AtomicPtr::new(null_mut());
static EXIT_KEY: OnceLock<libc::pthread_key_t> = OnceLock::new();

fn stacks() -> impl Iterator<Item = &'static Stack> {
    // SAFETY: stacks are never unmapped, and complete before they are linked.
    let follow = |link: &AtomicPtr<Stack>| unsafe { link.load(Acquire).as_ref() };
    std::iter::successors(follow(&STACKS), move |stack| follow(&stack.next))
}

#[inline(always)]
fn own() -> &'static Stack {
    // SAFETY: the pointer is to `DETACHED` or to one of `stacks`.
    unsafe { &*thread().stack.get() }
}

impl Stack {
    const fn empty() -> Self {
        let (null, zero) = (null_mut(), 0);
        Self {
            top: AtomicPtr::new(null),
            limit: AtomicPtr::new(null),
            owner: AtomicUsize::new(zero),
            low: AtomicUsize::new(zero),
            high: AtomicUsize::new(zero),
            next: AtomicPtr::new(null_mut()),
            freeing_call: AtomicU32::new(0),
        }
    }

    fn locals(&self) -> &[Local] {
        let top = self.top.load(Acquire);
        let bottom = ptr::from_ref(self).addr() + size_of::<Self>();
        let Some(bytes) = top.addr().checked_sub(bottom) else { return &[] };
        // SAFETY: a top that is not null lies between the bottom and the limit of this stack's mapping.
        unsafe { std::slice::from_raw_parts(top.with_addr(bottom), bytes / size_of::<Local>()) }
    }

    #[inline(always)]
    fn has_entry(&self, local: *const Local) -> bool {
        (ptr::from_ref(self).addr()..self.limit.load(Relaxed).addr()).contains(&local.addr())
    }

    fn spans(&self, address: usize) -> bool {
        (self.low.load(Relaxed)..self.high.load(Relaxed)).contains(&address)
    }

    fn find(&self, address: usize) -> Option<Entry> {
        let may_hold = |local: &&Local| local.address.load(Relaxed) <= address;
        self.locals().iter().rev().filter(may_hold).filter_map(Local::read).find(|entry| entry.holds(address))
    }

    fn push(&self, address: usize, size_and_site: usize) {
        let top = self.top.load(Relaxed);
        if top < self.limit.load(Relaxed) {
            self.top.store(top.wrapping_add(1), Release);
            // SAFETY: the entry is below the limit.
            let local = unsafe { &*top };
            local.size_and_site.store(size_and_site, Release);
            local.address.store(address, Release);
        }
    }

    /// Adds a local to the innermost frame.
    pub fn push_local(&self, start: usize, size: usize, site: u32) {
        if size != 0 {
            self.push(start, size << STACK_SIZE_SHIFT | site as usize);
        }
    }

    /// Pops what was pushed from `first` on and lies below `bound` on the real stack.
    pub fn pop_below(&self, first: *const Local, bound: usize) {
        if !self.limit.load(Relaxed).is_null() {
            let stays = |local: &Local| ptr::from_ref(local) < first || local.address.load(Relaxed) >= bound;
            self.truncate(self.locals().iter().rposition(stays).map_or(0, |index| index + 1));
        }
    }

    /// Keeps the first `count` entries.
    fn truncate(&self, count: usize) {
        let dead = self.locals().get(count..).unwrap_or_default();
        dead.iter().for_each(|local| local.address.store(0, Release));
        if let Some(first) = dead.first() {
            self.top.store(ptr::from_ref(first).cast_mut(), Release);
        }
    }

    fn release(&self) {
        self.truncate(0);
        self.high.store(0, Relaxed);
        self.owner.store(0, Release);
    }

    fn create(bytes: usize, owner: usize) -> Option<&'static Self> {
        let memory = pages::map(bytes)?.as_ptr();
        // SAFETY: the mapping is zeroed, which is an empty `Stack`, and it stays for ever.
        let stack = unsafe { &*memory.cast::<Self>() };
        stack.top.store(memory.wrapping_add(size_of::<Self>()).cast(), Relaxed);
        stack.limit.store(memory.wrapping_add(bytes - size_of::<Notes>()).cast(), Relaxed);
        stack.owner.store(owner, Relaxed);
        let _ = STACKS.fetch_update(Release, Relaxed, |first| {
            stack.next.store(first, Relaxed);
            Some(memory.cast())
        });
        Some(stack)
    }
}

/// Gives the calling thread a shadow stack. The bounds of its real stack are estimated, since
/// `pthread_getattr_np` allocates and this may be a signal handler.
#[cold]
fn attach() -> &'static Stack {
    let _errno = KeepErrno::new();
    let owner = arch::thread_pointer();
    let (high, size) = pages::stack_bounds();
    let (usual, share) = if high == owner { (OTHER_THREAD_BYTES, 256) } else { (FIRST_THREAD_BYTES, 16) };
    let bytes = usual.min(pages::room() / share + size_of::<Notes>() + PAGE).next_multiple_of(PAGE);
    let unowned = stacks().find(|stack| stack.owner.compare_exchange(0, owner, Acquire, Relaxed).is_ok());
    // Without memory for one, the thread keeps an empty stack, and its frames go to the sink.
    let Some(stack) = unowned.or_else(|| Stack::create(bytes, owner)) else {
        static FULL: Stack = Stack::empty();
        thread().stack.set(&FULL);
        return &FULL;
    };
    // SAFETY: the mapping has room for notes at its limit, and this thread now owns it.
    unsafe { stack.limit.load(Relaxed).cast::<Notes>().write_bytes(0, 1) };
    stack.low.store(high.saturating_sub(size), Relaxed);
    stack.high.store(high, Relaxed);
    thread().stack.set(stack);
    if let Some(&key) = EXIT_KEY.get() {
        // SAFETY: the key was created, and its destructor expects a stack.
        unsafe { libc::pthread_setspecific(key, ptr::from_ref(stack).cast()) };
    }
    stack
}

pub fn start() {
    extern "C" fn thread_exits(_: *mut c_void) {
        let stack = own();
        thread().stack.set(&DETACHED);
        stack.release();
    }
    let mut key = 0;
    // SAFETY: `key` is writable, and the destructor stays loaded.
    if unsafe { libc::pthread_key_create(&mut key, Some(thread_exits)) } == 0 {
        EXIT_KEY.get_or_init(|| key);
    }
    if ptr::eq(own(), &DETACHED) {
        attach();
    }
}

/// In the child of a `fork`, only the calling thread is left.
pub fn forget_other_threads() {
    stacks().filter(|&stack| !ptr::eq(stack, own())).for_each(Stack::release);
}

#[inline(always)]
pub fn is_near(address: usize) -> bool {
    address.wrapping_sub(arch::stack_pointer()) < REACH
}

pub fn find_own(address: usize) -> Option<Entry> {
    own().find(address)
}

/// A local's entry, by which any thread can tell later whether the local still lives.
#[derive(Clone, Copy)]
pub struct Life {
    local: &'static Local,
    pub entry: Entry,
}

/// Set once a thread has left its stack for another, which may lose the entries of live locals.
pub static HAS_SWITCHED: AtomicBool = AtomicBool::new(false);

impl Life {
    /// For a local of this thread. `None` if a coroutine has a frame below it, whose return would pop its entry.
    pub fn of(start: usize) -> Option<Self> {
        const DEEPEST: usize = 1 << 10;
        let (stack, locals) = (own(), own().locals());
        let index = locals
            .iter()
            .rposition(|local| local.address.load(Relaxed) == start && local.read().is_some())?;
        let is_at_home = |local: &Local| {
            let address = local.address.load(Relaxed);
            address == 0 || stack.spans(address)
        };
        let life = Self { local: &locals[index], entry: locals[index].read()? };
        (index < DEEPEST && locals[..=index].iter().all(is_at_home)).then_some(life)
    }

    /// Whether its place is in the part of this thread's stack that is in use, so that it can still be read.
    pub fn is_in_reach(&self) -> bool {
        let here = 0u8;
        own().spans(self.entry.start) && (&raw const here).addr() < self.entry.start
    }

    /// `None` if that cannot be told.
    pub fn has_ended(&self) -> Option<bool> {
        let origin = |entry: Entry| (entry.start, ptr::from_ref(entry.site.site().origin));
        (!HAS_SWITCHED.load(Relaxed)).then(|| self.local.read().map(origin) != Some(origin(self.entry)))
    }
}

/// Gives a local another site for the rest of its life. False if it is not this thread's.
pub fn retype_own(entry: Entry, site: SiteId) -> bool {
    let is_it =
        |local: &&Local| local.read().is_some_and(|it| (it.start, it.site) == (entry.start, entry.site));
    let local = own().locals().iter().rfind(is_it);
    local
        .inspect(|local| _ = local.size_and_site.fetch_xor((entry.site.get() ^ site.get()) as usize, Release))
        .is_some()
}

pub fn find(address: usize) -> Option<Entry> {
    let moved_frames = IS_SANITIZER.holds();
    let trusted =
        |stack: &&Stack| moved_frames || stack.spans(address) || (ptr::eq(*stack, own()) && is_near(address));
    stacks().filter(trusted).find_map(|stack| stack.find(address))
}

/// The nearest thread pointer above `address`, of the threads that have a shadow stack.
pub fn thread_pointer_above(address: usize) -> Option<usize> {
    stacks().map(|stack| stack.owner.load(Relaxed)).filter(|&owner| owner > address).min()
}

fn own_attached() -> &'static Stack {
    if ptr::eq(own(), &DETACHED) { attach() } else { own() }
}

/// The calling thread's notes, if it has ever needed any.
#[inline(always)]
pub fn notes() -> Option<&'static Notes> {
    // SAFETY: a limit is null or leads to the owner's notes. `Notes` is not `Sync`, so they stay with this thread.
    unsafe { own().limit.load(Relaxed).cast::<Notes>().as_ref() }
}

/// The same, for a thread that needs them now. `None` only if there is no memory for them.
#[inline(always)]
pub fn attached_notes() -> Option<&'static Notes> {
    notes().or_else(|| {
        own_attached();
        notes()
    })
}

/// A stack with room for `count` entries, and the first of them.
#[inline]
pub fn room(count: usize) -> (&'static Stack, *const Local) {
    let stack = own_attached();
    let first = stack.top.load(Relaxed);
    if first.wrapping_add(count) <= stack.limit.load(Relaxed) {
        return (stack, first);
    }
    log::out_of_room();
    (&SINK.0, SINK.1.as_ptr())
}

/// Raises the top by `count` entries, which are empty, and returns the first.
#[inline(always)]
pub fn reserve(count: usize) -> *const Local {
    let (stack, first) = room(count);
    stack.top.store(first.wrapping_add(count).cast_mut(), Release);
    first
}

/// Undoes a [`reserve`].
#[inline(always)]
pub fn close_frame(entries: &[Local]) {
    entries.iter().rev().for_each(|local| local.address.store(0, Release));
    // A coroutine may have gone on in another thread.
    let owner = std::iter::once(own()).chain(stacks()).find(|stack| stack.has_entry(entries.as_ptr()));
    owner.inspect(|stack| stack.top.store(entries.as_ptr().cast_mut(), Release));
}

/// Returns the height to [`close`] with. A `position` other than 0 is the caller's stack pointer, and opens a frame.
pub fn open(position: usize) -> usize {
    let stack = own_attached();
    let height = stack.locals().len();
    if position != 0 {
        stack.push(position, OPENS_FRAME as usize);
    }
    height
}

pub fn add(start: usize, size: usize, site: u32) {
    own().push_local(start, size, site);
}

pub fn close(height: usize) {
    own().truncate(height);
}

/// Pops the frames that are gone once the stack pointer is `pointer` again.
pub fn unwind(pointer: usize) {
    super::lent::end(0);
    let stack = own();
    // A signal handler's stack may lie above the frame that is jumped to, even in the same stack.
    let handlers = if arch::stack_pointer() > pointer { signal_stack() } else { 0..0 };
    let is_beside = |frame: usize| stack.spans(frame) || (!stack.spans(pointer) && frame - pointer < REACH);
    let survives = |frame: usize| frame >= pointer && is_beside(frame) && !handlers.contains(&frame);
    let frames =
        stack.locals().iter().enumerate().rev().filter_map(|(index, local)| Some((index, local.frame()?)));
    if let Some((outermost, _)) = frames.take_while(|&(_, frame)| !survives(frame)).last() {
        stack.truncate(outermost);
    }
}

/// Pops the innermost frame.
pub fn pop_frame() {
    if let Some(innermost) = own().locals().iter().rposition(|local| local.frame().is_some()) {
        own().truncate(innermost);
    }
}
