//! Everything that is `unsafe` or tied to LLVM's interfaces. What differs between its versions is in version.h, so only
//! C functions that every supported version has are called from here.
//!
//! The handles here are copies of LLVM's pointers, and are valid while their module is, unless the thing has
//! been erased. The optimiser erases values, so no `Value` is kept from one stage of the pipeline to the
//! next. Debug nodes belong to the context, and stay valid even after they are stripped from the module.

/// Calls into LLVM.
macro_rules! llvm {
    ($call:expr) => {
        // SAFETY: the handles are valid (see above), and each method passes only those of the class that
        // the function needs, which its name or its documentation says.
        unsafe { $call }
    };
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

mod annotation;
mod builder;
mod busy;
mod copy;
mod debug;
mod facts;
pub mod fault;
mod handle;
mod long_blocks;
mod mention;
mod module;
mod repair;
mod runtime;
mod shim;
mod tail;
mod templates;
mod value;

pub use builder::Builder;
pub use busy::Busy;
pub use debug::{Emission, Variable};
pub use facts::{Facts, dwarf};
pub use handle::{Block, Module, Node, Type, Value};
pub use llvm_sys::{LLVMIntPredicate as Predicate, LLVMLinkage as Linkage, LLVMOpcode as Opcode};
pub use templates::forget_names;
