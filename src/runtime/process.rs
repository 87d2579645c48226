//! The runtime's life in a process: start-up, options, memory of its own, and messages.

use crate::block::Block;
use crate::index::Entry;
use crate::{arch, gpu, heap, interpose, mpi, opencl, report, stack, unit};
use std::cell::RefCell;
use std::fmt::Arguments;
use std::io::{Cursor, Write};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{LazyLock, MutexGuard};
use typeart_layout::finding::Plain;
use typeart_options::{Options, Scope};

pub const PAGE: usize = 4096;
pub const HUGE_PAGE: usize = 2 << 20;

static TRACING: AtomicBool = AtomicBool::new(false);
static MAPPED: AtomicUsize = AtomicUsize::new(0);

pub static OPTIONS: LazyLock<Options> = LazyLock::new(|| {
    let (options, errors) = Options::from_env_lenient(|name| std::env::var_os(name));
    errors.iter().for_each(|error| warn(format_args!("{error}")));
    let names = std::env::vars_os().map(|(name, _)| name);
    typeart_options::misspellings(names, |spec| matches!(spec.scope, Scope::Run | Scope::Everywhere))
        .for_each(|warning| warn(format_args!("{warning}")));
    options
});

/// Runs before the constructors of whatever links the shared runtime. In a static link, and in a cycle of
/// libraries, the first unit calls [`start`].
#[cfg(not(test))]
#[used]
#[unsafe(link_section = ".init_array.00001")]
static CONSTRUCTOR: extern "C" fn() = start;

pub extern "C" fn start() {
    static STARTED: AtomicBool = AtomicBool::new(false);
    if STARTED.swap(true, Relaxed) {
        return;
    }
    let _errno = KeepErrno::new();
    if OPTIONS.log {
        TRACING.store(true, Relaxed);
        heap::watch();
    }
    interpose::start();
    stack::start();
    survive_fork();
    report::start();
}

/// Holds the runtime's locks across `fork`, so that the child finds them free.
fn survive_fork() {
    type Locks = (
        MutexGuard<'static, unit::Units>,
        gpu::Locks,
        mpi::Locks,
        MutexGuard<'static, opencl::State>,
        report::Lock,
    );
    thread_local!(static HELD: RefCell<std::mem::ManuallyDrop<Option<(Locks, SignalsHeld)>>> =
        const { RefCell::new(std::mem::ManuallyDrop::new(None)) });
    extern "C" fn before() {
        let signals = SignalsHeld::new();
        let locks = (unit::lock(), gpu::lock_all(), mpi::lock_all(), opencl::state(), report::lock());
        HELD.with_borrow_mut(|held| **held = Some((locks, signals)));
    }
    fn unlock() -> Option<SignalsHeld> {
        HELD.with_borrow_mut(|held| held.take()).map(|(_locks, signals)| signals)
    }
    extern "C" fn after() {
        unlock();
    }
    extern "C" fn in_child() {
        let _signals = unlock();
        stack::forget_other_threads();
        gpu::forget_parent();
        opencl::forget_parent();
        report::forget_parent();
        mpi::forget_requests();
    }
    // SAFETY: the handlers stay loaded. Those registered later run first, so locks are taken in the order
    // in which they nest.
    unsafe {
        dlmalloc::enable_alloc_after_fork();
        libc::pthread_atfork(Some(before), Some(after), Some(in_child));
    }
}

/// Restores `errno` when dropped.
pub struct KeepErrno(i32);

impl KeepErrno {
    pub fn new() -> Self {
        // SAFETY: glibc returns the calling thread's `errno`.
        Self(unsafe { *libc::__errno_location() })
    }
}

impl Drop for KeepErrno {
    fn drop(&mut self) {
        // SAFETY: as above.
        unsafe { *libc::__errno_location() = self.0 };
    }
}

/// Delays the thread's signals until dropped. A handler that calls `exit` or `fork` would wait for ever for a lock that
/// its own thread holds.
pub struct SignalsHeld(libc::sigset_t);

impl SignalsHeld {
    pub fn new() -> Self {
        // SAFETY: a set is plain numbers, and both are writable.
        unsafe {
            let (mut all, mut before) = std::mem::zeroed();
            libc::sigfillset(&mut all);
            libc::pthread_sigmask(libc::SIG_BLOCK, &all, &mut before);
            Self(before)
        }
    }
}

impl Drop for SignalsHeld {
    fn drop(&mut self) {
        // SAFETY: the set is the thread's earlier mask.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.0, std::ptr::null_mut()) };
    }
}

fn limit(resource: libc::__rlimit_resource_t) -> u64 {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
    // SAFETY: `limit` is writable.
    unsafe { libc::getrlimit(resource, &mut limit) };
    limit.rlim_cur
}

/// How much the runtime may map in all. Under `ulimit -v` or `-d`, the program keeps most of its allowance.
pub fn room() -> usize {
    (limit(libc::RLIMIT_AS).min(limit(libc::RLIMIT_DATA)) / 4) as usize
}

/// Zeroed pages, straight from the kernel, since `mmap` may be interposed.
pub fn map(bytes: usize) -> Option<NonNull<u8>> {
    static EXHAUSTED: AtomicBool = AtomicBool::new(false);
    if EXHAUSTED.load(Relaxed) {
        return None;
    }
    let _errno = KeepErrno::new();
    let (access, flags) =
        (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE);
    let address = match MAPPED.fetch_add(bytes, Relaxed) + bytes <= room() {
        // SAFETY: a new anonymous mapping touches no existing memory.
        true => unsafe { libc::syscall(libc::SYS_mmap, 0usize, bytes, access, flags, -1, 0usize) },
        false => -1,
    };
    if address == -1 {
        EXHAUSTED.store(true, Relaxed);
        out_of_room();
        return None;
    }
    NonNull::new(address as *mut u8)
}

/// Ordinary pages, if the kernel has no huge one to give.
pub fn map_huge_page() -> Option<NonNull<u8>> {
    let _errno = KeepErrno::new();
    let start = map(2 * HUGE_PAGE)?.as_ptr();
    let before = start.align_offset(HUGE_PAGE);
    let page = start.wrapping_add(before);
    // SAFETY: all three ranges lie in the new mapping.
    unsafe {
        unmap(start, before);
        unmap(page.wrapping_add(HUGE_PAGE), HUGE_PAGE - before);
        libc::madvise(page.cast(), HUGE_PAGE, libc::MADV_HUGEPAGE);
    }
    NonNull::new(page)
}

/// # Safety
/// The pages must come from [`map`], and be out of use.
pub unsafe fn unmap(start: *mut u8, bytes: usize) {
    MAPPED.fetch_sub(bytes, Relaxed);
    // SAFETY: the caller's promise.
    unsafe { libc::syscall(libc::SYS_munmap, start, bytes) };
}

/// The upper end of the calling thread's stack, and its likely size.
pub fn stack_bounds() -> (usize, usize) {
    const USUAL: usize = 8 << 20;
    // SAFETY: these calls only read the process's state.
    let (is_first, first_top) = unsafe {
        (
            libc::syscall(libc::SYS_gettid) == i64::from(libc::getpid()),
            libc::getauxval(libc::AT_RANDOM) as usize,
        )
    };
    let (size, pointer) = (limit(libc::RLIMIT_STACK) as usize, arch::thread_pointer());
    // After a fork, the first thread may run on the stack of a thread that was created.
    if is_first && pointer.wrapping_sub(arch::stack_pointer()) > USUAL {
        (first_top, size.min(1 << 36))
    } else {
        (pointer, if size as u64 == libc::RLIM_INFINITY { USUAL } else { size.max(USUAL) })
    }
}

/// The calling thread's stack for signal handlers.
pub fn signal_stack() -> std::ops::Range<usize> {
    let mut stack = libc::stack_t { ss_sp: std::ptr::null_mut(), ss_flags: 0, ss_size: 0 };
    // SAFETY: `stack` is writable, and nothing is changed.
    unsafe { libc::sigaltstack(std::ptr::null(), &mut stack) };
    stack.ss_sp.addr()..stack.ss_sp.addr() + stack.ss_size
}

/// Writes one line to standard error, without a lock or an allocation.
fn say(prefix: &str, message: Arguments) {
    let _errno = KeepErrno::new();
    let mut buffer = [b'\n'; 1024];
    let mut line = Cursor::new(&mut buffer[..1023]);
    // A line that is too long is cut.
    let _ = write!(line, "typeart: {prefix}{}", Plain(message));
    let length = line.position() as usize + 1;
    write_error(&buffer[..length]);
}

pub fn write_error(text: &[u8]) {
    // SAFETY: the slice has that many bytes.
    unsafe { libc::write(libc::STDERR_FILENO, text.as_ptr().cast(), text.len()) };
}

pub fn warn(message: Arguments) {
    say("warning: ", message);
}

#[cold]
pub fn out_of_room() {
    static SAID: AtomicBool = AtomicBool::new(false);
    if !SAID.swap(true, Relaxed) {
        warn(format_args!("out of room: from here on some memory is not tracked"));
    }
}

pub fn is_tracing() -> bool {
    TRACING.load(Relaxed)
}

pub fn trace(message: Arguments) {
    if TRACING.load(Relaxed) {
        say("", message);
    }
}

#[inline]
pub fn trace_block(event: &str, entry: Entry) {
    if TRACING.load(Relaxed) {
        let block = Block::of(entry);
        let (file, line) = (block.origin().file.escape_debug(), block.origin().line);
        say(
            "",
            format_args!(
                "{event} {:#x}: {} x {} from {file}:{line}",
                block.start,
                block.count(),
                block.ty.name()
            ),
        );
    }
}
