//! What a command with CUDA or HIP code needs beyond the plugins: the vendor's toolkit.

pub mod cuda;
pub mod listing;
pub mod rocm;

use crate::driver::command_line::CommandLine;
use crate::driver::job::Job;
use std::ffi::OsString;
use typeart_layout::gpu::Vendor;

/// The flags that lead Clang to the vendor's toolkit, unless the user has named one. May extend the job's
/// PATH.
pub fn toolkit_flags(vendor: Vendor, line: &CommandLine, job: &mut Job, clang: u32) -> Vec<OsString> {
    match vendor {
        Vendor::Cuda => {
            let named = line.value_of("--cuda-path=").map(Into::into);
            let Some(toolkit) = named.clone().or_else(cuda::toolkit) else { return Vec::new() };
            job.variables.extend(cuda::search_path(&toolkit));
            named.is_none().then(|| cuda::flag(&toolkit)).into_iter().collect()
        }
        Vendor::Hip => rocm::Rocm::find(line).map(|rocm| rocm.flags(line, job, clang)).unwrap_or_default(),
    }
}
