//! The calling thread's signals.

/// Delays the thread's signals until dropped. It takes two system calls, so it is only for slow paths.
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

/// The calling thread's stack for signal handlers.
pub fn signal_stack() -> std::ops::Range<usize> {
    let mut stack = libc::stack_t { ss_sp: std::ptr::null_mut(), ss_flags: 0, ss_size: 0 };
    // SAFETY: `stack` is writable, and nothing is changed.
    unsafe { libc::sigaltstack(std::ptr::null(), &mut stack) };
    stack.ss_sp.addr()..stack.ss_sp.addr() + stack.ss_size
}
