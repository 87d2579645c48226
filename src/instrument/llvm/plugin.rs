//! The entry points that LLVM calls.

use super::shim;
use std::ffi::{c_char, c_void};

#[repr(C)]
struct PluginInfo {
    api_version: u32,
    name: *const c_char,
    version: *const c_char,
    register: unsafe extern "C" fn(*mut c_void),
    before_code_generation: *const c_void,
}

#[unsafe(export_name = "llvmGetPassPluginInfo")]
extern "C" fn plugin_info() -> PluginInfo {
    PluginInfo {
        api_version: 2,
        name: c"typeart".as_ptr(),
        version: concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast(),
        register: shim::typeart_register_passes,
        before_code_generation: std::ptr::null(),
    }
}

/// Defines the two functions that shim.cpp runs as passes. It is a macro so that this layer need not import
/// the pipeline.
macro_rules! export_passes {
    ($before_optimiser:path, $after_optimiser:path) => {
        #[allow(unsafe_code)]
        #[unsafe(no_mangle)]
        extern "C" fn typeart_pipeline_starts(module: $crate::llvm::Module) {
            $before_optimiser(module);
        }

        #[allow(unsafe_code)]
        #[unsafe(no_mangle)]
        extern "C" fn typeart_optimiser_ends(module: $crate::llvm::Module) {
            $after_optimiser(module);
        }
    };
}
pub(crate) use export_passes;
