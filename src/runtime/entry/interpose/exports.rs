//! The functions that the runtime defines itself: under their own names in the shared library, and for `--wrap` in a
//! static link.

use super::actions::*;
use super::redirect::{Redirect, c_name, redirect};
use crate::memory::thread;
use crate::sys::{KeepErrno, elf};
use std::ffi::CStr;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

pub const MAPPING: [&CStr; 4] = [c"mmap", c"mmap64", c"mremap", c"munmap"];

/// The definition that follows the runtime's in lookup order.
pub struct Next {
    name: &'static CStr,
    address: AtomicPtr<()>,
}

impl Next {
    /// Until the definition is known, this is a function that looks it up and calls it.
    #[inline(always)]
    pub fn get(&self) -> usize {
        self.address.load(Relaxed).addr()
    }

    /// For a call that comes before the runtime has started.
    #[cold]
    fn look_up_early(&self) -> usize {
        // An allocator maps memory while it starts, and `dlsym` may allocate.
        MAPPING
            .contains(&self.name)
            .then(|| elf::next_address(self.name))
            .flatten()
            .unwrap_or_else(|| self.look_up())
    }

    #[cold]
    pub fn look_up(&self) -> usize {
        unsafe extern "C" fn leak() {}
        // `dlsym` frees its last error message, which leads back here.
        const LOOKING: usize = usize::MAX;
        let releasing = &thread().releasing;
        if releasing.get() == LOOKING && self.name == c"free" {
            return leak as *const () as usize;
        }
        let _errno = KeepErrno::new();
        let outer = releasing.replace(LOOKING);
        // SAFETY: the name is a C string.
        let next = unsafe { libc::dlsym(libc::RTLD_NEXT, self.name.as_ptr()) }.addr();
        releasing.set(outer);
        let address = if next == 0 { elf::first_address(self.name) } else { next };
        self.address.store(address as *mut (), Relaxed);
        address
    }
}

/// Defines `__wrap_NAME`. A weak reference stands for a function that a link may lack.
macro_rules! wrapped {
    ($name:literal $action:expr $(, $optional:ident)?) => {
        #[cfg(not(test))]
        const _: () = {
            #[unsafe(export_name = concat!("__wrap_", $name))]
            unsafe extern "C" fn wrap(a: usize, b: usize, c: usize, d: usize, e: usize, f: usize) -> usize {
                // For `__real_NAME`, lld pulls `NAME` out of an archive, unless that has a weak reference too.
                $(let $optional = crate::sys::arch::weak_address!($name); std::hint::black_box($optional);)?
                match crate::sys::arch::weak_address!(concat!("__real_", $name)) {
                    0 => 0,
                    // SAFETY: the caller meant to call the real function.
                    real => unsafe { $action(real, [a, b, c, d, e, f]) },
                }
            }
        };
    };
}

/// Defines all three ways in for each of `abi::WRAPPED`. The shared library exports `__typeart_export_NAME` as `NAME`.
macro_rules! exported {
    ($($name:literal $action:ident,)*) => {
        pub static EXPORTS: &[Redirect] = &[$(redirect!($name, $action),)*];
        pub static NEXT: &[&Next] = &[$({
            static NEXT: Next = Next { name: c_name(concat!($name, "\0")), address: AtomicPtr::new(first as *mut ()) };

            unsafe extern "C" fn first(a: usize, b: usize, c: usize, d: usize, e: usize, f: usize) -> usize {
                // SAFETY: the caller meant to call the next definition.
                unsafe { std::mem::transmute::<usize, Function>(NEXT.look_up_early())(a, b, c, d, e, f) }
            }

            #[unsafe(export_name = concat!("__typeart_export_", $name))]
            unsafe extern "C" fn export(a: usize, b: usize, c: usize, d: usize, e: usize, f: usize) -> usize {
                // SAFETY: the caller meant to call the next definition.
                unsafe { $action(NEXT.get(), [a, b, c, d, e, f]) }
            }

            wrapped!($name $action);
            &NEXT
        },)*];
    };
}

exported! {
    "free" freeing,
    "realloc" resizing,
    "munmap" unmapping,
    "mmap" mapping,
    "mmap64" mapping,
    "mremap" remapping,
    "longjmp" jumping,
    "_longjmp" jumping,
    "siglongjmp" jumping,
    "__longjmp_chk" jumping,
}

// `abi::WRAPPED_IF_LINKED`
wrapped!("malloc_usable_size" measuring, optional);
wrapped!("__libc_free" freeing, optional);
wrapped!("__libc_realloc" resizing, optional);
wrapped!("omp_free" freeing, optional);
wrapped!("omp_realloc" taking::<0>, optional);

#[cfg(test)]
mod tests {
    #[test]
    fn the_driver_wraps_what_the_runtime_exports() {
        let names: Vec<_> = super::EXPORTS.iter().map(|redirect| redirect.name.to_str().unwrap()).collect();
        assert_eq!(names, typeart_layout::abi::WRAPPED);
    }
}
