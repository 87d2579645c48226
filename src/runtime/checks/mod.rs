//! The checks around the calls of MPI, CUDA, HIP, OpenCL and declared libraries. `call` reads a call of any of them, and
//! each API's module says what its rows mean. All ask the matcher about memory, and tell `report` what they find.

pub mod call;
pub mod gpu;
mod libraries;
pub mod mpi;
pub mod opencl;
mod symbols;
mod twin;

use call::{Call, Checks};
use typeart_layout::call::Api;

/// Calls a generic function for the checks of an API.
macro_rules! dispatch {
    ($api:expr, $function:ident($($argument:expr),*)) => {
        match $api {
            Api::Mpi => $function::<mpi::Mpi>($($argument),*),
            Api::Gpu => $function::<gpu::Gpu>($($argument),*),
            Api::Declared => $function::<libraries::Declared>($($argument),*),
            Api::OpenCl => $function::<opencl::OpenCl>($($argument),*),
        }
    };
}

/// # Safety
/// Here and below: `frame` must be the address of one that instrumented code has filled.
#[inline(always)]
pub unsafe fn enter(api: Api, frame: usize) {
    #[inline(never)]
    unsafe fn enter<C: Checks>(frame: usize) {
        // SAFETY: the caller's promise.
        unsafe { Call::<C>::read(frame) }.inspect(C::enter);
    }
    // SAFETY: the caller's promise.
    unsafe { dispatch!(api, enter(frame)) }
}

#[inline(always)]
pub unsafe fn leave(api: Api, frame: usize, result: usize, caller: usize) {
    #[inline(never)]
    unsafe fn leave<C: Checks>(frame: usize, result: usize, caller: usize) {
        // SAFETY: the caller's promise.
        unsafe { Call::<C>::read(frame) }.inspect(|call| C::leave(call, result, caller));
    }
    // SAFETY: the caller's promise.
    unsafe { dispatch!(api, leave(frame, result, caller)) }
}

pub fn start() {
    opencl::start();
    mpi::start();
}

/// A child of `fork` answers only for what it does itself.
pub fn forget_parent() {
    gpu::forget_parent();
    mpi::forget_parent();
    opencl::forget_parent();
}
