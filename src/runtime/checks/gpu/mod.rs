//! Tracks CUDA's and HIP's memory, and checks launches and copies. `typeart_layout::gpu` lists the
//! functions. Nothing here reads the memory of a block that lives.

mod driver;
mod foreign;
mod free;
mod kernel;
mod launch;
mod log;
mod pointers;
mod request;
mod transfer;
mod twin;
mod vendor;

pub use foreign::{record_piece, record_view};
pub use kernel::{register, unregister};
pub use launch::note_start;
pub use log::waited;
pub use twin::route;

use super::call::{self, Checks};
use crate::index::Entry;
use crate::memory::device;
use crate::model::{Origin, SiteId};
use crate::sys::{KeepErrno, OPTIONS};
use kernel::kernels;
use std::ffi::CStr;
use typeart_layout::Space;
use typeart_layout::abi::frame::SCRATCH;
use typeart_layout::gpu::{Action, BLOCK_SITE, Extent, Function};
use vendor::Queries;

/// A child of `fork` has none of its parent's kernels running.
pub fn forget_parent() {
    log::arenas().clear();
}

pub struct Gpu;

/// Whether the vendor's current device cannot use this address in the host's ordinary memory. `symbols` is its table.
pub fn cannot_reach(vendor: typeart_layout::gpu::Vendor, symbols: &[usize], address: usize) -> bool {
    Queries::new(vendor, symbols).cannot_reach(address)
}

type Call<'a> = call::Call<'a, Gpu>;

/// `cudaPitchedPtr`, and `hipPitchedPtr`.
#[derive(Clone, Copy)]
#[repr(C)]
struct PitchedPointer {
    address: usize,
    pitch: usize,
    width: usize,
    /// The rows in a slice.
    height: usize,
}

impl Checks for Gpu {
    type Row = Function;
    type Library<'a> = Queries<'a>;

    fn row(origin: &'static Origin, _arguments: usize, _flags: u64) -> Option<Function> {
        Function::named(origin.name)
    }

    fn library<'a>(row: &Function, symbols: &'a [usize]) -> Option<Queries<'a>> {
        Some(Queries::new(row.vendor, symbols))
    }

    fn enter(call: &Call) {
        let _errno = KeepErrno::new();
        match call.row.action {
            Action::Free | Action::FreeHost => free::enter(call),
            Action::Unpin => device::unpin(call.argument(0)),
            Action::Reset => {
                kernels().aliases.clear();
                device::reset(call.site);
            }
            Action::Unload => kernels().aliases.retain(|_, alias| alias.module != call.argument(0)),
            _ if !OPTIONS.check => {}
            Action::Wait | Action::SetAttribute => {}
            Action::Configure => launch::configure(call.site),
            Action::TakeConfiguration => launch::take_configuration(),
            Action::Announce => launch::announce(call.site),
            Action::Launch | Action::LaunchConfigured | Action::LaunchFunctor => launch::check(call),
            Action::LaunchFunction(_) | Action::LaunchFunctionConfigured => launch::check(call),
            Action::KernelNode(_) | Action::AnyNode => launch::check(call),
            _ => transfer::check(call),
        }
    }

    fn leave(call: &Call, result: usize, caller: usize) {
        let (_errno, status) = (KeepErrno::new(), result as i32);
        vendor::note_status(status);
        match call.row.action {
            _ if status != 0 => {}
            Action::Allocate(space, extent) => {
                let site = SiteId::passed(call.scratch[BLOCK_SITE - SCRATCH].get() as u32);
                allocated(call, site, space, extent, caller);
            }
            Action::Pin => device::pin(call.argument(0), call.argument(1)),
            Action::Alias | Action::LookUp => _ = aliased(call),
            _ => {}
        }
    }
}

fn aliased(call: &Call) -> Option<()> {
    // SAFETY: the call has written a handle, and has read the name as a C string.
    let (handle, name) = unsafe {
        (call.behind(0)?, (call.argument(2) != 0).then(|| CStr::from_ptr(call.argument(2) as *const _)))
    };
    let (mut kernels, source) = (kernels(), call.argument(1));
    let alias = name.map_or_else(|| kernels.get(source), |name| kernels.named(source, name.to_bytes()));
    kernels.set_alias(handle, alias);
    Some(())
}

fn allocated(call: &Call, site: SiteId, space: Space, extent: Extent, caller: usize) -> Option<()> {
    // SAFETY: `Extent` says what the arguments are, and the call has filled them.
    let (start, pitch, rows) = unsafe {
        match extent {
            Extent::Bytes => (call.behind(0)?, call.argument(1), 1),
            Extent::Rows => (call.behind(0)?, call.behind(1)?, call.argument(3)),
            Extent::Slices => {
                let (block, [_, height, depth]): (PitchedPointer, [usize; 3]) =
                    (call.behind(0)?, call.behind(1)?);
                (block.address, block.pitch, height.checked_mul(depth)?)
            }
        }
    };
    let size = pitch.checked_mul(rows).filter(|&size| size != 0 && start != 0)?;
    // Rows start at multiples of the pitch, which need not be those of the element.
    let is_regular = rows == 1 || pitch.is_multiple_of(site.site().ty.actual().size.max(1));
    let site = if is_regular { site } else { site.as_bytes() };
    device::record(Entry { start, size, site }, space, call.library.numbering(), caller)
}
