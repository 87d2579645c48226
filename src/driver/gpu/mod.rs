//! What a Clang command with CUDA or HIP code needs beyond the plugins: a toolkit, and a way from its device
//! compiles to its host compiles.

pub mod cuda;
pub mod jobs;
pub mod rocm;

use super::clang::CommandLine;
use super::plan::Job;
use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::path::Path;
use typeart_layout::abi::DEVICE_FILE;
use typeart_layout::gpu::Vendor;

/// The flags that lead Clang to the vendor's toolkit, unless the user has named one.
pub fn toolkit_flags(vendor: Vendor, line: &CommandLine, job: &mut Job) -> Vec<OsString> {
    match vendor {
        Vendor::Cuda => {
            let named = line.value_of("--cuda-path=").map(Into::into);
            let Some(toolkit) = named.clone().or_else(cuda::toolkit) else { return Vec::new() };
            job.variables.extend(cuda::search_path(&toolkit));
            named.is_none().then(|| cuda::flag(&toolkit)).into_iter().collect()
        }
        Vendor::Hip => rocm::Rocm::find(line).map(|rocm| rocm.flags(line, job)).unwrap_or_default(),
    }
}

/// The file in which device compiles leave their descriptions. It has no name on any disk, and lasts while
/// this process, or the compiler that takes it over, is alive.
pub struct Handover {
    _open: File,
    pub variable: (String, OsString),
}

impl Handover {
    fn new() -> io::Result<Self> {
        let file = File::from(rustix::fs::memfd_create("kernels", rustix::fs::MemfdFlags::empty())?);
        // `self` would mean another process to a compiler that a cache's server starts.
        let path = Path::new("/proc/self").canonicalize()?.join(format!("fd/{}", file.as_raw_fd()));
        Ok(Self { _open: file, variable: (DEVICE_FILE.into(), path.into()) })
    }

    /// Without the file, a build goes on and loses only the descriptions.
    pub fn or_warn() -> Option<Self> {
        let warn = |error: &_| super::say("warning", format_args!("kernels go undescribed: /proc: {error}"));
        Self::new().inspect_err(warn).ok()
    }
}
