//! Memory and files that a process can do without.

use std::fs::File;
use std::ops::Deref;
use std::os::fd::AsRawFd;

fn limit(resource: libc::__rlimit_resource_t) -> u64 {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
    // SAFETY: `limit` is writable.
    unsafe { libc::getrlimit(resource, &mut limit) };
    limit.rlim_cur
}

/// How much may be mapped at once. Under `ulimit -v` or `-d`, the program keeps most of its allowance.
fn room() -> usize {
    (limit(libc::RLIMIT_AS).min(limit(libc::RLIMIT_DATA)) / 4) as usize
}

pub struct Mapping {
    start: usize,
    bytes: usize,
}

impl Mapping {
    /// Straight from the kernel, since `mmap` may be interposed.
    fn new(bytes: usize, access: libc::c_int, flags: libc::c_int, file: libc::c_int) -> Option<Self> {
        if bytes > room() {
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
