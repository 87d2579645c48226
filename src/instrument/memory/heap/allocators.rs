//! The functions that allocate and free. A new allocator is a row of [`OTHERS`].

use crate::llvm::Value;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    /// Returns a block.
    Allocate,
    /// Returns 0, and a block through this argument.
    AllocateThrough(usize),
    /// Returns a string, which tells its own size.
    Duplicate,
    /// Returns a block in place of its first argument.
    Resize,
    Map,
    /// Moves the mapping of its first two arguments.
    Remap,
    /// Frees its first argument.
    Free,
    Unmap,
}

#[derive(Clone, Copy)]
pub struct Row {
    pub action: Action,
    /// The arguments whose product is the size in bytes.
    pub size: &'static [usize],
    /// Whether LLVM knows the function, and may remove, merge or create calls of it.
    known_to_llvm: bool,
}

use Action::*;

const KNOWN_TO_LLVM: &[(&str, Action, &[usize])] = &[
    ("malloc", Allocate, &[0]),
    ("calloc", Allocate, &[0, 1]),
    ("aligned_alloc", Allocate, &[1]),
    ("memalign", Allocate, &[1]),
    ("valloc", Allocate, &[0]),
    ("strdup", Duplicate, &[]),
    ("strndup", Duplicate, &[]),
    ("__strdup", Duplicate, &[]),
    ("__strndup", Duplicate, &[]),
    ("realloc", Resize, &[1]),
    ("reallocarray", Resize, &[1, 2]),
    ("free", Free, &[]),
];

/// Each row has a name, what the function does, and the arguments whose product is the size.
const OTHERS: &[(&str, Action, &[usize])] = &[
    ("posix_memalign", AllocateThrough(0), &[2]),
    ("free_sized", Free, &[]),
    ("free_aligned_sized", Free, &[]),
    ("mmap", Map, &[1]),
    ("mmap64", Map, &[1]),
    ("mremap", Remap, &[2]),
    ("munmap", Unmap, &[1]),
    ("_mm_malloc", Allocate, &[0]),
    ("_ZL10_mm_mallocmm", Allocate, &[0]),
    ("omp_alloc", Allocate, &[0]),
    ("omp_calloc", Allocate, &[0, 1]),
    ("omp_aligned_alloc", Allocate, &[1]),
    ("omp_aligned_calloc", Allocate, &[1, 2]),
    ("omp_realloc", Resize, &[1]),
    ("omp_free", Free, &[]),
    ("MPI_Alloc_mem", AllocateThrough(2), &[0]),
    ("MPI_Free_mem", Free, &[]),
    // `clSVMFree` is a checked call, so it has no row here.
    ("clSVMAlloc", Allocate, &[2]),
];

/// Besides `free`, the functions by which a replacement of `malloc` may take back their first argument.
const OWN_FREES: &[&str] = &[
    "cfree",
    "free_sized",
    "free_aligned_sized",
    "dallocx",
    "sdallocx",
    "rallocx",
    "tc_free",
    "tc_free_sized",
    "mi_free",
];
/// Those that return how many bytes of it the program may use.
const OWN_MEASURES: &[&str] =
    &["malloc_usable_size", "malloc_size", "sallocx", "xallocx", "tc_malloc_size", "mi_usable_size"];

/// What may follow the first parameter in the symbol of a replaceable `operator new` or `operator delete`.
const OPERATOR_FORMS: &[&str] = &["", "RKSt9nothrow_t", "St11align_val_t", "St11align_val_tRKSt9nothrow_t"];

impl Row {
    pub fn named(name: &str) -> Option<Self> {
        let operator = |prefixes: &[&str]| {
            prefixes.iter().filter_map(|p| name.strip_prefix(p)).any(|form| OPERATOR_FORMS.contains(&form))
        };
        if operator(&["_Znwm", "_Znam"]) {
            return Some(Self { action: Allocate, size: &[0], known_to_llvm: true });
        }
        if operator(&["_ZdlPv", "_ZdaPv", "_ZdlPvm", "_ZdaPvm"]) {
            return Some(Self { action: Free, size: &[], known_to_llvm: true });
        }
        [(KNOWN_TO_LLVM, true), (OTHERS, false)].into_iter().find_map(|(table, known_to_llvm)| {
            table.iter().find(|row| row.0 == name).map(|&(_, action, size)| Self {
                action,
                size,
                known_to_llvm,
            })
        })
    }

    /// A program may have a function of its own with one of these names, so the call must look right too.
    pub fn of(call: Value) -> Option<Self> {
        let callee = call.callee()?;
        let row = Self::named(&callee.name())?;
        let arguments: Vec<_> = call.arguments().collect();
        let is_pointer = |index: usize| arguments.get(index).is_some_and(|value| value.ty().is_pointer());
        let is_integer =
            |index: &usize| arguments.get(*index).is_some_and(|value| value.ty().integer_bits().is_some());
        let fits = match row.action {
            Allocate | Duplicate | Map => call.ty().is_pointer(),
            AllocateThrough(slot) => is_pointer(slot) && call.ty().integer_bits().is_some(),
            Resize => call.ty().is_pointer() && is_pointer(0),
            Remap => call.ty().is_pointer() && is_pointer(0) && is_integer(&1),
            Free | Unmap => is_pointer(0),
        };
        let is_programs_own = callee.is_local() && !callee.name().contains("_mm_malloc");
        let can_follow = matches!(row.action, Free | Unmap) || !call.must_be_tail_call();
        (fits && row.size.iter().all(is_integer) && !is_programs_own && can_follow).then_some(row)
    }

    /// The row that a program replaces by defining this function, such as its own `malloc` or `__wrap_free`.
    /// Only for a row that allocates or frees, and not both.
    pub fn defined_by(function: Value) -> Option<Self> {
        let name = function.name();
        let name = name.strip_prefix("__wrap_").unwrap_or(&name);
        let row = Self::named(if OWN_FREES.contains(&name) { "free" } else { name })?;
        let parameter = |index: usize| function.parameters().nth(index).map(Value::ty);
        let fits = match row.action {
            Allocate => {
                row.size.iter().all(|&index| parameter(index).is_some_and(|ty| ty.integer_bits().is_some()))
            }
            Free => parameter(0)?.is_pointer(),
            _ => false,
        };
        (fits && row.known_to_llvm && !function.is_local()).then_some(row)
    }

    /// Whether the call is instrumented after the optimiser, which may remove it. Any other is instrumented
    /// before, since the optimiser either keeps it or inlines it, after which it could not be found.
    pub fn is_late(&self, call: Value) -> bool {
        self.known_to_llvm && call.callee().is_some_and(Value::is_declaration)
    }
}

/// The parameter whose usable size this definition returns.
pub fn measured_by(function: Value) -> Option<Value> {
    let is_measure = OWN_MEASURES.contains(&&*function.name()) && !function.is_local();
    function.parameters().next().filter(|block| is_measure && block.ty().is_pointer())
}

/// The allocator that an indirect call has the signature of, with its size arguments.
pub fn called_through_pointer(call: Value) -> Option<(&'static str, &'static [usize])> {
    let is_indirect =
        call.callee().is_none() && !call.called_value().is_constant() && !call.is_inline_assembly();
    if !is_indirect || !call.ty().is_pointer() || call.argument_has(0, "dereferenceable") {
        return None;
    }
    let kinds: Vec<_> = call
        .arguments()
        .map(|value| (value.ty().is_pointer(), value.ty().integer_bits() == Some(64)))
        .collect();
    let name = match kinds[..] {
        [(_, true)] => "malloc",
        [(_, true), (_, true)] => "calloc",
        [(true, _), (_, true)] => "realloc",
        _ => return None,
    };
    Some((name, Row::named(name)?.size))
}
