//! From the addresses of a call stack to its functions and lines. The runtime does this for a finding of its own, and
//! `typeart report` for one that it has made from ledgers.

mod fold;
mod image;
mod mapping;
mod names;
mod symbols;

pub use fold::Callers;
pub use image::path_of;
pub use mapping::Mapping;
pub use symbols::{Frame, Module};
