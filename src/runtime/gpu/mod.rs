//! Tracks CUDA's and HIP's memory, and checks launches and copies. `typeart_layout::gpu` lists the
//! functions. Nothing here reads the memory that a call is about.

mod launch;
mod log;
mod memory;
mod transfer;
mod twin;
mod vendor;

pub use memory::{free, is_current, record, space_of};

use crate::arch::export_with_caller;
use crate::call::Frame;
use crate::process::{KeepErrno, OPTIONS};
use crate::site::{Origin, SiteId};
use std::sync::MutexGuard;
use typeart_layout::gpu::{Action, Argument, BLOCK_SITE, Function};
use vendor::Queries;

pub struct Locks {
    _held: (
        MutexGuard<'static, launch::Kernels>,
        MutexGuard<'static, memory::Allocations>,
        MutexGuard<'static, log::Arenas>,
    ),
}

/// The holder of one takes no other lock, and does not call the vendor.
pub fn lock_all() -> Locks {
    Locks { _held: (launch::kernels(), memory::allocations(), log::arenas()) }
}

/// A child of `fork` has none of its parent's kernels running.
pub fn forget_parent() {
    log::arenas().clear();
}

struct Call<'a> {
    action: Action,
    vendor: Queries<'a>,
    site: SiteId,
    arguments: &'a [usize],
}

impl Call<'_> {
    /// # Safety
    /// The frame must be one that instrumented code has filled.
    unsafe fn read(words: *const usize) -> Option<Self> {
        // SAFETY: as the caller promises.
        let Frame { library, site, arguments } = unsafe { Frame::read(words) };
        let Function { vendor, action } = Function::named(site.site().origin.name)?;
        Some(Self { action, vendor: Queries { vendor, table: library }, site, arguments })
    }

    fn origin(&self) -> &'static Origin {
        self.site.site().origin
    }

    fn argument(&self, index: Argument) -> usize {
        self.arguments.get(index).copied().unwrap_or(0)
    }

    /// What an argument points to.
    ///
    /// # Safety
    /// The function must take the address of a `T` there, which any bytes must be valid for.
    unsafe fn behind<T>(&self, index: Argument) -> Option<T> {
        // SAFETY: as the caller promises.
        unsafe { self.element(index, 0) }
    }

    /// # Safety
    /// The same, for an array that reaches the position.
    unsafe fn element<T>(&self, index: Argument, position: usize) -> Option<T> {
        let array = self.argument(index) as *const T;
        // SAFETY: the vendor reads or writes the same memory.
        (!array.is_null()).then(|| unsafe { array.add(position).read_unaligned() })
    }
}

/// `cudaPitchedPtr`, and HIP's twin.
#[derive(Clone, Copy)]
#[repr(C)]
struct PitchedPointer {
    address: usize,
    pitch: usize,
    width: usize,
    /// The rows in a slice.
    height: usize,
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn __typeart_gpu_enter(words: *const usize) {
    let _errno = KeepErrno::new();
    // SAFETY: only the pass emits calls of this function.
    let Some(call) = (unsafe { Call::read(words) }) else { return };
    match call.action {
        Action::Free => memory::free(call.argument(0), call.site),
        Action::Unpin => memory::unpin(call.argument(0)),
        Action::Reset => memory::reset(call.site),
        _ if !OPTIONS.check => {}
        Action::Wait | Action::SetAttribute => {}
        Action::Configure => launch::configure(call.site),
        Action::TakeConfiguration => launch::take_configuration(),
        Action::Announce => launch::announce(call.site),
        Action::Launch | Action::LaunchConfigured => launch::check(&call),
        _ => transfer::check(&call),
    }
}

export_with_caller!(__typeart_gpu_leave(words: *const usize, status: i32), "rdx" => leave);
pub extern "C" fn leave(words: *const usize, status: i32, caller: usize) {
    let _errno = KeepErrno::new();
    // SAFETY: only the pass emits calls of this function.
    let Some(call) = (unsafe { Call::read(words) }) else { return };
    vendor::note_status(status);
    match call.action {
        _ if status != 0 => {}
        Action::Allocate(space, extent) => {
            // SAFETY: the frame of an allocating call has this word.
            let site = SiteId::passed(unsafe { *words.add(BLOCK_SITE) } as u32);
            memory::allocated(&call, site, space, extent, caller);
        }
        Action::Pin => memory::pin(call.argument(0), call.argument(1)),
        _ => {}
    }
}
