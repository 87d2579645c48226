//! What the source says about a module, and the means by which that reaches the runtime.
//!
//! - A *marker* is a call that the Clang plugin has put around an expression, to state a fact about it.
//! - A *descriptor* is a type's layout as the runtime reads it. It is made from debug information.
//! - A *site* is a place in the source that allocates, frees or passes memory, with the type that it names.
//! - A *tag* ties a site or a variable to a pointer while the optimiser runs.
//! - A *unit* is the sites and descriptors of one module, which a constructor registers with the runtime.

pub mod declared;
pub mod describe;
mod files;
pub mod lvalue;
pub mod marker;
pub mod naming;
mod spelling;
pub mod stats;
pub mod tag;
pub mod unit;
