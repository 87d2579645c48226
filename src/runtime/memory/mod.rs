//! What the program's memory holds: one module for each kind of memory, and `block` to ask them all.

mod block;
pub mod device;
pub mod fortran;
pub mod globals;
pub mod heap;
pub mod lent;
pub mod memref;
pub mod ranges;
pub mod resolve;
pub mod stack;
pub mod thread;
pub mod viewed;

pub use block::{Block, find_allocation, find_record, leave_stack, weaken};
pub use thread::{Launch, thread};
