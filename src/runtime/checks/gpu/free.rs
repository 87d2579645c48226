//! The checks of frees, and of pointers to blocks that have been freed.

use super::Call;
use super::vendor::{self, Queries};
use crate::memory::device::{self, Released, is_current, space_of};
use crate::memory::{Block, find_allocation};
use crate::report;
use crate::sys::OPTIONS;
use crate::sys::mapping::read_if_mapped;
use typeart_layout::Space;
use typeart_layout::finding::{Kind, Severity};
use typeart_layout::gpu::{Action, Vendor};

/// For an address that no record has: the vendor's block that was freed there. The host's allocators may have the
/// address by now, so it must either be unreadable, or be `for_device` when that could not reach the host's memory.
pub fn dangling(vendor: Queries, address: usize, for_device: bool) -> Option<Released> {
    let released = device::released_at(address)?;
    let is_gone = match read_if_mapped(address & !7) {
        None => released.numbering.is_some() || !vendor.knows(address),
        Some(_) => for_device && vendor.cannot_reach(address),
    };
    is_gone.then_some(released)
}

/// What the memory is, if the call cannot free that. HIP's functions take each other's blocks.
fn misfit(call: &Call, block: &Block) -> Option<&'static str> {
    let (address, is_cuda) = (call.argument(0), call.row.vendor == Vendor::Cuda);
    let is_registered = || space_of(address, Some(block)) != Some(Space::Host);
    let memory = match (block.space(), call.row.action) {
        // A program's own `operator new` may have had its block from the vendor.
        (Space::Host, _) if is_registered() || !call.library.knows(address) => "the host's own memory",
        (Space::Pinned, Action::Free) if is_cuda => "pinned memory of the host",
        (Space::Global, Action::FreeHost) if is_cuda => "device memory",
        (Space::Managed, Action::FreeHost) if is_cuda => "managed memory",
        _ => return None,
    };
    is_current(block).then_some(memory)
}

pub(super) fn enter(call: &Call) {
    let (address, origin) = (call.argument(0), call.origin());
    let checks = OPTIONS.check && address != 0 && !vendor::lacks_device();
    let Some(block) = find_allocation(address).map(Block::of) else {
        if let Some(released) = checks.then(|| dangling(call.library, address, true)).flatten() {
            report::use_after_free(origin, released.into(), || format!("{} frees a buffer", origin.name));
        }
        return;
    };
    match misfit(call, &block) {
        None => device::free(address, call.site),
        Some(memory) if checks => {
            let subject = report::Subject::from(origin).with(Some(block));
            report::emit(Kind::AddressSpace, Severity::Error, subject, || {
                let wanted = if call.row.action == Action::Free { "device memory" } else { "pinned memory" };
                let message = format!("{} frees {wanted}, but the buffer is {memory}", origin.name);
                (message, vec![report::allocation(&block)])
            });
        }
        Some(_) => {}
    }
}
