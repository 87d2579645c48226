//! The names that the Clang plugin looks for, and those in which it talks to the pass.
//!
//! The plugin is C++, so the build compiles it with the [`header`] that this module writes. There each
//! constant is `typeart::names::NAME`.

use std::fmt::Write;

/// The file that the plugin includes.
pub const HEADER: &str = "typeart_names.h";

macro_rules! names {
    (
        words { $($(#[$word_doc:meta])* $word:ident = $text:literal;)* }
        lists { $($(#[$list_doc:meta])* $list:ident = [$($item:literal),* $(,)?];)* }
    ) => {
        $($(#[$word_doc])* pub const $word: &str = $text;)*
        $($(#[$list_doc])* pub const $list: &[&str] = &[$($item),*];)*
        const WORDS: &[(&str, &str)] = &[$((stringify!($word), $word)),*];
        const LISTS: &[(&str, &[&str])] = &[$((stringify!($list), $list)),*];
    };
}

names! {
    words {
        /// A marker's symbol is `typeart.KIND.FACTS.UNIQUE`. The pass's `Fact` says what each kind means.
        MARKER_PREFIX = "typeart.";
        MARKER_CONVERT = "convert";
        MARKER_HELD = "held";
        MARKER_SIZE = "size";
        MARKER_OUT = "out";
        MARKER_PLACE = "place";
        MARKER_COUNT = "count";
        MARKER_END = "end";
        MARKER_TEMPORARY = "temporary";
        MARKER_ARGUMENT = "argument";
        MARKER_LEND = "lend";
        MARKER_VIEW = "view";
        MARKER_BASES = "bases";
        MARKER_DYNAMIC = "dynamic";
        MARKER_CAPTURES = "captures";
        MARKER_DIRECTORY = "directory";
        MARKER_UNIT = "unit";

        /// One of these may follow a witness's name. Its pointer is written as `p + i` or `&p[i]`;
        WITNESS_OFFSET = "offset";
        /// or it is cast from another type, and keeps its new one;
        WITNESS_CAST = "cast";
        /// or it leads to an object that has pointers and is not trivially copyable.
        WITNESS_OWNING = "owning";

        /// What nvcc's translation calls with a `__host__ __device__` lambda and its captures, to wrap them.
        NVCC_LAMBDA_MAKER = "__nv_hdl_create_wrapper";
        /// What it constructs from a tag and the captures of a `__device__` lambda, whose body it leaves out.
        NVCC_DEVICE_LAMBDA = "__nv_dl_wrapper_t";

        /// What the macro `TYPEART_ID_OF` calls.
        ID_OF = "__typeart_id_of";
        /// The functions of `typeart_device.h` that the pass replaces inside kernels.
        KERNEL_FIND = "__typeart_kernel_find";
        KERNEL_CHECK = "__typeart_kernel_check";
        KERNEL_ID = "__typeart_kernel_id";

        /// In any letter case.
        FREE_SUFFIX = "free";

        MPI_PREFIX = "MPI_";
        MPI_WAIT = "MPI_Wait";
        MPI_DATATYPE = "MPI_Datatype";
        /// A CUDA or HIP function allocates if it has one of [`GPU_PREFIXES`] and this, in any case.
        GPU_ALLOCATOR_PART = "alloc";
        /// `__builtin_alloca_with_align` has one of [`ALLOCATING_BUILTIN_PARTS`], but needs a constant argument.
        CONSTANT_BUILTIN_PART = "with_align";
        /// `std::align`, with which the C++ library places its own data in blocks that keep their type.
        STD_ALIGN = "align";
        /// What libstdc++'s `make_shared<T[]>` constructs behind the array, in the same block.
        STD_SHARED_ARRAY_TRAILER = "_Sp_counted_array";
    }
    lists {
        /// A builtin of Clang may allocate if its name has one of these in it.
        ALLOCATING_BUILTIN_PARTS = ["alloc", "memalign", "new", "dup"];
        /// The builtins that return their first argument, as in `double* a = memset(malloc(n), 0, n)`.
        PASS_THROUGH_BUILTINS = [
            "memset", "memcpy", "memmove",
            "__builtin_memset", "__builtin_memcpy", "__builtin_memmove", "__builtin_assume_aligned",
        ];
        STD_NAMESPACES = ["std", "__gnu_cxx"];
        /// The C library's headers whose functions take a `void*`. None of those passes it on to a check.
        C_LIBRARY_HEADERS = [
            "dlfcn.h", "malloc.h", "mman.h", "pthread.h", "search.h", "socket.h", "stdio.h", "stdlib.h",
            "string.h", "strings.h", "unistd.h",
        ];
        GPU_PREFIXES = ["cuda", "cuMem", "hip"];
        /// Their first argument is the width in bytes of a block from `cudaMalloc3D`.
        GPU_EXTENT_MAKERS = ["make_cudaExtent", "make_hipExtent"];
        /// The methods that tell an array's shape without touching its elements.
        MEASURING_METHODS = ["empty", "extent", "extent_int", "is_allocated", "rank", "size", "span", "stride"];
        /// The C++ library's class templates that are raw storage for their first argument.
        STD_STORAGE_CLASSES = ["__aligned_buffer", "__aligned_membuf"];
    }
}

/// The text of [`HEADER`].
pub fn header() -> String {
    let mut text =
        String::from("#pragma once\n#include \"llvm/ADT/StringRef.h\"\nnamespace typeart::names {\n");
    for (name, word) in WORDS {
        _ = writeln!(text, "inline constexpr llvm::StringRef {name} = {word:?};");
    }
    for (name, list) in LISTS {
        let items: Vec<_> = list.iter().map(|item| format!("{item:?}")).collect();
        _ = writeln!(text, "inline constexpr llvm::StringRef {name}[] = {{{}}};", items.join(", "));
    }
    text + "}\n"
}
