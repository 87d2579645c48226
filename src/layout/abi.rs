//! What instrumented code, the driver and the runtime agree on beyond the records. Objects outlive
//! releases, so nothing here changes its meaning; `entry` lists the entry points.

/// The functions that a static link routes through the runtime, each with `--wrap`.
pub const WRAPPED: &[&str] = &[
    "free",
    "realloc",
    "munmap",
    "mmap",
    "mmap64",
    "mremap",
    "longjmp",
    "_longjmp",
    "siglongjmp",
    "__longjmp_chk",
];
/// More of them, which a link may lack. Each shares its archive's member with the function that allocates.
pub const WRAPPED_IF_LINKED: &[&str] =
    &["malloc_usable_size", "__libc_free", "__libc_realloc", "omp_free", "omp_realloc"];

/// The variable that names the file in which a command's device compiles leave records for its host compiles.
pub const DEVICE_FILE: &str = "__TYPEART_DEVICE_FILE";

/// Tells the pass in Flang which debug information the user asked for: `none`, `lines`, `directives` or `full`.
pub const DEBUG_INFO: &str = "__TYPEART_DEBUG_INFO";
/// Set for the pass if Fortran's local variables must start as zeros.
pub const ZERO_LOCALS: &str = "__TYPEART_ZERO_LOCALS";

/// A shadow-stack entry is two words: the local's address, and `size << STACK_SIZE_SHIFT | site`.
pub const STACK_SIZE_SHIFT: u32 = 24;
/// Set in the second word of a frame's first entry. If that is no local, it has size and site 0, and the
/// address of the function's return address.
pub const OPENS_FRAME: u64 = 1 << 23;
/// The most entries that a function reserves on entry, its mark included.
pub const MAX_FRAME_ENTRIES: usize = 4096;
/// How many locals `entry::FRAME_OPEN` and `entry::FRAME_EXTEND` take.
pub const LOCALS_PER_CALL: usize = 4;

/// Where a shadow stack has the 32-bit id of the `Purpose::Owner` site whose call is under way and may free, or 0.
pub const FREEING_CALL_OFFSET: u64 = 48;

/// Of a unit's constructor: before any of the user's, but after a sanitizer's.
pub const UNIT_PRIORITY: i32 = 2;
/// The header of a unit that the MLIR stage has instrumented. The pass leaves such a module's memory alone.
pub const MLIR_UNIT: &str = "__typeart_mlir_unit";

/// Where `__typeart_thread` counts the heap blocks that its thread has recorded.
pub const CLOCK_OFFSET: u64 = 8;
/// A claim's [`Evidence`] lies this far up in the argument that has its site.
pub const EVIDENCE_SHIFT: u32 = 24;
/// How many of a wrapper's integer arguments the runtime is shown.
pub const CLAIM_SIZES: usize = 3;

/// What the pass knows about the sizes that it passes with a claim.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Evidence {
    /// None of them has a `sizeof` in it.
    None = 0,
    /// The first is a bare `sizeof`, which another may multiply.
    Element = 1,
    /// The first is a multiple of a `sizeof`, or the size of a `new`.
    Total = 2,
    /// There are no sizes: the type runs from the pointer to the end of the block.
    Rest = 3,
    /// As `Total`, but the call may resize a block, and either of the first two may be the new size.
    Resize = 4,
    /// As `Total`, but the size was passed to an earlier call, which may have nothing to do with the pointer.
    Held = 5,
}

impl Evidence {
    #[inline]
    pub fn from_code(code: u32) -> Self {
        [Self::None, Self::Element, Self::Total, Self::Rest, Self::Resize, Self::Held]
            .get(code as usize)
            .copied()
            .unwrap_or(Self::None)
    }
}

/// The 64-bit words in which instrumented code hands a call of an API to the runtime.
pub mod frame {
    /// The address of the unit's table: a length, then the address of each of the API's `SYMBOLS` or null.
    pub const LIBRARY: usize = 0;
    pub const SITE: usize = 1;
    /// The number of arguments in the low byte, the `call::Api` in the third, and flags in the others.
    pub const SHAPE: usize = 2;
    pub const API_SHIFT: u32 = 16;
    /// Words that the runtime keeps from `enter` to `leave`.
    pub const SCRATCH: usize = 3;
    pub const SCRATCH_WORDS: usize = 2;
    /// Integers are sign-extended.
    pub const ARGUMENTS: usize = SCRATCH + SCRATCH_WORDS;

    /// The request goes to a local that only instrumented MPI calls can see.
    pub const PRIVATE_REQUEST: u64 = 1 << 8;
    /// The call is one of MPI's Fortran binding: each word is the address of an argument.
    pub const FORTRAN: u64 = 1 << 9;
    /// Each scratch word comes in with the variable that a buffer's address is computed from, or with 0.
    pub const ANCHORED: u64 = 1 << 10;
    /// One word for each buffer of the function's row follows the arguments: a site of `Purpose::Argument`, or 0.
    pub const WITNESSED: u64 = 1 << 11;
    /// Two words for each buffer follow those: the begin and the end of the `std::vector` that the call takes it from, or 0.
    pub const IN_VECTORS: u64 = 1 << 12;
    /// The runtime has made the frame from a call's registers, so the upper half of an `int` may hold anything.
    pub const RELAYED: u64 = 1 << 15;
    /// Such a call comes from a binding, and was checked as the program made it.
    pub const CONVERTED: u64 = 1 << 14;
    /// A Fortran call is one of `mpi_f08`. In place of its status, `leave` gets the address of that, or null.
    pub const F08: u64 = 1 << 24;
    /// Such a call passes each buffer as an array descriptor.
    pub const DESCRIBED: u64 = 1 << 25;
}

macro_rules! symbols {
    ($($name:ident)*) => {
        /// What the runtime needs of the API's library, which it does not link. New ones go at the end.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[allow(non_camel_case_types)]
        pub enum Symbol { $($name,)* }

        impl From<Symbol> for usize {
            #[inline(always)]
            fn from(symbol: Symbol) -> Self {
                symbol as Self
            }
        }

        /// Those in lower case are variables, and the others are functions.
        pub const SYMBOLS: &[&str] = &[$(stringify!($name),)*];
    };
}
pub(crate) use symbols;
