//! Where memory lies.

use super::{Out, Status, put, status};
use crate::memory::Block;
use crate::memory::device;

#[unsafe(no_mangle)]
extern "C" fn typeart_get_space(address: usize, out: Out<u32>) -> Status {
    let space = device::space_of(address, Block::find(address).as_ref());
    status(|| put(out, space.ok_or(Status::UnknownAddress)? as u32))
}
