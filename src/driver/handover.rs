//! The file through which device compiles pass the descriptions of their kernels to the host's compile.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::path::Path;
use typeart_layout::abi::DEVICE_FILE;

/// The compiler may be a script, which is free to redirect the descriptors below this one.
const BEYOND_SCRIPTS: i32 = 10;

/// The file is in memory, so nothing is left behind. It lasts as long as this value, or after an `exec` as
/// long as the compiler.
pub struct Handover {
    file: File,
    /// Tells the pass where the file is.
    pub variable: (String, OsString),
}

impl Handover {
    pub fn new() -> io::Result<Self> {
        let first = rustix::fs::memfd_create("kernels", rustix::fs::MemfdFlags::CLOEXEC)?;
        let file = File::from(rustix::io::fcntl_dupfd_cloexec(first, BEYOND_SCRIPTS)?);
        rustix::io::fcntl_setfd(&file, rustix::io::FdFlags::empty())?;
        // The path has our process id: to a compiler that sccache's server starts, `self` is another process.
        let path = Path::new("/proc/self").canonicalize()?.join(format!("fd/{}", file.as_raw_fd()));
        Ok(Self { file, variable: (DEVICE_FILE.into(), path.into()) })
    }

    /// Drops the descriptions, before the same sources are compiled again.
    pub fn clear(&self) -> io::Result<()> {
        self.file.set_len(0)
    }
}
