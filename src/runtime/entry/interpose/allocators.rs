//! The functions that free, resize or measure a block, beyond those that the runtime exports.

use super::actions::*;
use super::redirect::{Redirect, c_name, redirect};

/// Functions that one library defines together. It is known by the first.
pub type Family = &'static [Redirect];

macro_rules! family {
    ($prefix:literal: $($action:expr => $($name:literal)*;)*) => {
        &[$($(redirect!(concat!($prefix, $name), $action),)*)*]
    };
}

/// The C++ library's `operator delete` calls `free`. That of an allocator such as jemalloc does not.
macro_rules! deletes {
    ($($suffix:literal),*) => {
        &[$(redirect!(concat!("_ZdlPv", $suffix), freeing), redirect!(concat!("_ZdaPv", $suffix), freeing),)*]
    };
}
pub static DELETES: &[Redirect] = deletes!(
    "",
    "m",
    "RKSt9nothrow_t",
    "St11align_val_t",
    "mSt11align_val_t",
    "St11align_val_tRKSt9nothrow_t"
);

/// Any replacement of `malloc` may define these.
pub static COMMON: &[Redirect] = family! { "":
    freeing => "cfree" "__libc_free" "__libc_cfree" "free_sized" "free_aligned_sized";
    resizing => "__libc_realloc";
    measuring => "malloc_usable_size";
};

/// What a library that is opened with `RTLD_DEEPBIND` finds in the C library, ahead of the runtime's exports.
pub static DEEP: &[Redirect] = family! { "":
    freeing => "free";
    resizing => "realloc";
};

pub static OPENMP: Family = family! { "":
    freeing => "omp_free" "GOMP_free" "kmp_free";
    taking::<0> => "omp_realloc";
};

macro_rules! jemalloc {
    ($prefix:literal $(, $free:literal, $realloc:literal, $size:literal)?) => {
        family! { $prefix:
            freeing => "dallocx" "sdallocx" $($free)?;
            taking::<0> => "rallocx" $($realloc)?;
            measuring => "sallocx" "xallocx" $($size)?;
        }
    };
}

static TCMALLOC: Family = family! { "":
    freeing => "tc_free" "tc_free_sized" "tc_cfree"
        "tc_delete" "tc_delete_sized" "tc_delete_nothrow"
        "tc_delete_aligned" "tc_delete_sized_aligned" "tc_delete_aligned_nothrow"
        "tc_deletearray" "tc_deletearray_sized" "tc_deletearray_nothrow"
        "tc_deletearray_aligned" "tc_deletearray_sized_aligned" "tc_deletearray_aligned_nothrow";
    resizing => "tc_realloc";
    measuring => "tc_malloc_size" "malloc_size" "MallocExtension_GetAllocatedSize";
};

/// `reallocarr` gets the address of the pointer.
unsafe fn taking_through(next: usize, arguments: Arguments) -> usize {
    // SAFETY: the function reads the same pointer, unless its address is null.
    unsafe {
        crate::memory::heap::forget_foreign((arguments[0] as *const usize).as_ref().copied().unwrap_or(0));
        pass_on(next, arguments)
    }
}

static MIMALLOC: Family = family! { "":
    freeing => "mi_free" "mi_cfree" "mi_free_size" "mi_free_aligned" "mi_free_size_aligned" "vfree";
    resizing => "mi_realloc";
    taking::<0> => "mi_reallocn" "mi_reallocf" "mi_reallocarray" "mi_rezalloc" "mi_recalloc" "mi_expand" "mi__expand"
        "mi_realloc_aligned" "mi_realloc_aligned_at" "mi_rezalloc_aligned" "mi_rezalloc_aligned_at"
        "mi_recalloc_aligned" "mi_recalloc_aligned_at" "mi_aligned_recalloc" "mi_aligned_offset_recalloc"
        "mi_new_realloc" "mi_new_reallocn" "reallocf" "reallocarray";
    taking::<1> => "mi_heap_realloc" "mi_heap_reallocn" "mi_heap_reallocf" "mi_heap_rezalloc" "mi_heap_recalloc"
        "mi_heap_realloc_aligned" "mi_heap_realloc_aligned_at" "mi_heap_rezalloc_aligned"
        "mi_heap_rezalloc_aligned_at" "mi_heap_recalloc_aligned" "mi_heap_recalloc_aligned_at";
    taking_through => "mi_reallocarr" "reallocarr";
    taking_any => "mi_heap_destroy";
    measuring => "mi_usable_size" "mi_malloc_size" "mi_malloc_usable_size" "malloc_size";
};

unsafe fn freeing_on_device(next: usize, arguments: Arguments) -> usize {
    crate::memory::device::forget_foreign(arguments[0]);
    // SAFETY: these are the caller's arguments.
    unsafe { pass_on(next, arguments) }
}

/// Its pools give a new block the buffer id of the old one, so that id does not show a free by plain code.
pub static HIP: Family = family! { "":
    freeing_on_device => "hipFreeAsync" "hipFree";
};

pub static FAMILIES: &[Family] = &[
    OPENMP,
    HIP,
    jemalloc!(""),
    jemalloc!("je_", "free", "realloc", "malloc_usable_size"),
    TCMALLOC,
    MIMALLOC,
];
