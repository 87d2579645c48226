//! The LLVM pass plugin. Its layers, of which each imports only those below it:
//!
//! | Layer | Job |
//! |---|---|
//! | `pipeline` | runs the stages in order, and recovers from a panic in any of them |
//! | `device` | describes kernels, and tracks memory inside those that ask for types |
//! | `calls` | puts a check around each call that a row of an API's table names |
//! | `memory` | records heap blocks, locals and globals |
//! | `source` | what the source says: markers, types and names; and the tags and sites that carry it on |
//! | `llvm` | all `unsafe` code, and all that depends on a version of LLVM |
//!
//! `frontend/` is the Clang plugin, which is C++ and no part of this crate.
#![deny(unsafe_code)]

mod calls;
mod device;
#[allow(unsafe_code)]
mod llvm;
mod memory;
mod pipeline;
mod source;
mod witness;

llvm::export_passes!(pipeline::before_optimiser, pipeline::after_optimiser);
