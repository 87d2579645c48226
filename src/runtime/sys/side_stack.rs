//! Runs the readers of other people's files on a stack of their own. The program's thread may have only a few
//! kilobytes left, and must outlive a reader that panics.

use super::{PAGE, SignalsHeld, arch};
use std::arch::naked_asm;
use std::sync::Once;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use typeart_stacks::Mapping;

/// The readers recurse once for each level of nesting in their input. Only the pages that they touch take memory.
const BYTES: usize = 16 << 20;

/// The thread that is on a side stack, and where it has left its own.
static THREAD: AtomicUsize = AtomicUsize::new(0);
static OWN_STACK: AtomicUsize = AtomicUsize::new(0);
/// A thread cannot escape from a second panic, and the first may have left data half changed.
static HAS_PANICKED: AtomicBool = AtomicBool::new(false);

type Job<'a> = &'a mut dyn FnMut();

#[unsafe(naked)]
unsafe extern "C" fn enter(job: *mut Job, call: extern "C" fn(*mut Job), top: usize) {
    naked_asm!(
        "push rbp", "push rbx", "push r12", "push r13", "push r14", "push r15",
        "mov [rip + {own}], rsp",
        "mov rsp, rdx",
        "call rsi",
        "jmp {leave}",
        own = sym OWN_STACK,
        leave = sym leave,
    )
}

/// Returns from [`enter`], whatever is on the side stack.
#[unsafe(naked)]
unsafe extern "C" fn leave() -> ! {
    naked_asm!(
        "mov rsp, [rip + {own}]",
        "pop r15", "pop r14", "pop r13", "pop r12", "pop rbx", "pop rbp",
        "ret",
        own = sym OWN_STACK,
    )
}

fn escape_from_panics() {
    let usual = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if THREAD.load(Relaxed) == arch::thread_pointer() {
            HAS_PANICKED.store(true, Relaxed);
            // SAFETY: this thread is inside `enter`, and nothing refers to what it leaves behind.
            unsafe { leave() }
        }
        usual(panic);
    }));
}

/// `None` if there is no room for the stack, or if this or an earlier job has panicked.
///
/// # Safety
/// Only one thread may be here at a time, and the job must hold no lock while it could panic.
pub unsafe fn run<T>(job: impl FnOnce() -> T) -> Option<T> {
    extern "C" fn call(job: *mut Job) {
        // SAFETY: this is the closure below.
        unsafe { (*job)() }
    }
    static HOOKED: Once = Once::new();
    if HAS_PANICKED.load(Relaxed) {
        return None;
    }
    let _signals = SignalsHeld::new();
    HOOKED.call_once(escape_from_panics);
    let stack = Mapping::zeroed(BYTES)?;
    let range = stack.as_ptr_range();
    let (mut job, mut result) = (Some(job), None);
    THREAD.store(arch::thread_pointer(), Relaxed);
    // SAFETY: the stack is ours and aligned, and its lowest page becomes its guard.
    unsafe {
        libc::syscall(libc::SYS_mprotect, range.start, PAGE, libc::PROT_NONE);
        let mut job: Job = &mut || result = job.take().map(|job| job());
        enter(&raw mut job, call, range.end.expose_provenance());
    }
    THREAD.store(0, Relaxed);
    result
}

#[cfg(test)]
mod tests {
    use std::hint::black_box;

    #[test]
    fn a_job_has_room_and_may_panic() {
        fn deep(levels: usize) -> usize {
            if levels == 0 { 0 } else { black_box([1; 1024])[0] + deep(levels - 1) }
        }
        // The escape leaves the panic hook locked, and the test runner takes that at its end. So this runs in a child.
        const PASSED: i32 = 42;
        if std::env::var_os("IS_CHILD").is_none() {
            let mut child = std::process::Command::new(std::env::current_exe().unwrap());
            let output = child.arg("a_job_has_room_and_may_panic").env("IS_CHILD", "1").output().unwrap();
            return assert_eq!(output.status.code(), Some(PASSED), "{output:?}");
        }
        // SAFETY: no other test runs a job.
        let jobs =
            || unsafe { [super::run(|| deep(200)), super::run(|| panic!("damaged")), super::run(|| 1)] };
        let thread = std::thread::Builder::new().stack_size(64 << 10).spawn(jobs).unwrap();
        assert_eq!(thread.join().unwrap(), [Some(200), None, None]);
        std::process::exit(PASSED);
    }
}
