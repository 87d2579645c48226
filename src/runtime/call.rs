//! A call of an API, as instrumented code hands it over. `typeart_layout::abi::frame` gives its form.

use crate::site::SiteId;
use std::cell::Cell;
use std::slice;
use typeart_layout::abi::frame;
use typeart_layout::call::Api;

pub struct Frame<'a> {
    /// The address of each of the API's symbols, or null.
    pub library: &'a [usize],
    pub site: SiteId,
    pub arguments: &'a [usize],
}

impl Frame<'_> {
    /// # Safety
    /// The frame must be one that instrumented code has filled.
    #[inline(always)]
    pub unsafe fn read(words: *const usize) -> Self {
        // SAFETY: a frame has these words, and the table starts with its length.
        unsafe {
            let (table, count) = (*words.add(frame::LIBRARY) as *const usize, *words.add(frame::SHAPE) as u8);
            Self {
                library: slice::from_raw_parts(table.add(1), *table),
                site: SiteId::passed(*words.add(frame::SITE) as u32),
                arguments: slice::from_raw_parts(words.add(frame::ARGUMENTS), count.into()),
            }
        }
    }
}

/// For a call that the runtime has made itself: a function that only hands this thread the result.
pub fn returning(result: usize) -> usize {
    thread_local!(static RESULT: Cell<usize> = const { Cell::new(0) });
    extern "C" fn done() -> usize {
        RESULT.get()
    }
    RESULT.set(result);
    done as *const () as usize
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __typeart_call_enter(words: *mut usize) {
    // SAFETY: only the pass emits calls of this function.
    unsafe {
        match Api::of_shape(*words.add(frame::SHAPE) as u64) {
            Some(Api::Mpi) => crate::mpi::__typeart_mpi_enter(words.cast()),
            Some(Api::Gpu) => crate::gpu::__typeart_gpu_enter(words),
            Some(Api::OpenCl) => crate::opencl::__typeart_opencl_enter(words),
            None => {}
        }
    }
}

crate::arch::export_with_caller!(__typeart_call_leave(words: *mut usize, result: usize), "rdx" => leave);
extern "C" fn leave(words: *mut usize, result: usize, caller: usize) {
    // SAFETY: only the pass emits calls of this function.
    unsafe {
        match Api::of_shape(*words.add(frame::SHAPE) as u64) {
            Some(Api::Mpi) => crate::mpi::__typeart_mpi_leave(words.cast(), result as i32),
            Some(Api::Gpu) => crate::gpu::leave(words, result as i32, caller),
            Some(Api::OpenCl) => crate::opencl::__typeart_opencl_leave(words, result),
            None => {}
        }
    }
}
