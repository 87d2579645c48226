//! Memory that may not be mapped.

/// The word at an address that may not be readable.
pub fn read_if_mapped(address: usize) -> Option<usize> {
    let _errno = super::KeepErrno::new();
    // SAFETY: the kernel reads the signal set before it rejects the first argument, and changes nothing. If that read
    // has not faulted, ours does not either.
    unsafe {
        libc::syscall(libc::SYS_rt_sigprocmask, -1, address, 0usize, size_of::<usize>());
        (*libc::__errno_location() == libc::EINVAL).then(|| (address as *const usize).read_volatile())
    }
}
