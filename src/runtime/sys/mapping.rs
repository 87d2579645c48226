//! Memory and files that the runtime can do without. Unlike with `pages`, a failure here has no further effect.

use std::fs::File;
use std::ops::Deref;
use std::os::fd::AsRawFd;

pub struct Mapping {
    start: usize,
    bytes: usize,
}

impl Mapping {
    /// Straight from the kernel, since `mmap` may be interposed.
    fn new(bytes: usize, access: libc::c_int, flags: libc::c_int, file: libc::c_int) -> Option<Self> {
        if bytes > super::pages::room() {
            return None;
        }
        // SAFETY: a new mapping touches no existing memory.
        let start = unsafe { libc::syscall(libc::SYS_mmap, 0usize, bytes, access, flags, file, 0usize) };
        (start != -1).then(|| Self { start: start as usize, bytes })
    }

    pub fn zeroed(bytes: usize) -> Option<Self> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        Self::new(bytes, libc::PROT_READ | libc::PROT_WRITE, flags, -1)
    }

    /// Zeroed memory that `fill` has written to with success.
    pub fn filled(bytes: usize, fill: impl FnOnce(&mut [u8]) -> bool) -> Option<Self> {
        let mapping = Self::zeroed(bytes)?;
        // SAFETY: the mapping is new and writable.
        fill(unsafe { std::slice::from_raw_parts_mut(mapping.start as *mut u8, bytes) }).then_some(mapping)
    }

    /// To read it faults once the file has been cut short.
    pub fn of_file(file: &File, bytes: usize) -> Option<Self> {
        Self::new(bytes, libc::PROT_READ, libc::MAP_PRIVATE, file.as_raw_fd())
    }
}

impl Deref for Mapping {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: the bytes are mapped until the drop.
        unsafe { std::slice::from_raw_parts(self.start as *const u8, self.bytes) }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: nothing borrows from it any longer.
        unsafe { libc::syscall(libc::SYS_munmap, self.start, self.bytes) };
    }
}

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
