//! Types and sites as the pass writes them into objects, and as the runtime and `typeart inspect` read
//! them back. This crate does no I/O and knows neither LLVM nor the runtime.

pub mod abi;
pub mod api;
mod builtin;
pub mod call;
pub mod device;
pub mod entry;
pub mod finding;
pub mod frontend;
pub mod gpu;
pub mod ledger;
pub mod llvm;
pub mod mpi;
pub mod opencl;
pub mod paths;
mod record;
pub mod signature;
mod site;
mod space;
pub mod spirv;
pub mod suppressions;
pub mod target;
pub mod track;
mod types;
mod wire;

pub use builtin::Builtin;
pub use record::{DecodeError, FORMAT_VERSION, Record, SECTION, records};
pub use site::{CONTAINER_NAMESPACES, Purpose, Shape, Site, SiteKey, Text, Unit, is_in_container};
pub use space::Space;
pub use types::{Bits, Kind, MAX_NESTING, Member, Role, Type, TypeHash, TypeRef};

#[cfg(test)]
mod tests;
