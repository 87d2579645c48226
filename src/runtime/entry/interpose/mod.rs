//! Sees the frees and jumps of code that is not instrumented.
//!
//! | Process | How |
//! |---|---|
//! | the runtime comes before libc | it exports `free` and the others, and passes calls on |
//! | another library comes first | that library's symbols and their users are redirected here |
//! | a sanitizer is the allocator | its free hook |
//! | static link | `--wrap` |

mod release;

use crate::memory::thread;
use crate::memory::{heap, stack};
use crate::sys::allocator::{HIDES_FREES, IS_GLIBC, IS_SANITIZER};
use crate::sys::elf::{self, is_in_program};
use crate::sys::{KeepErrno, arch, log};
use std::ffi::{CStr, c_int};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicPtr, AtomicUsize};

pub use release::{release, resize};

/// Every interposed function takes up to three words, and ignores those it lacks.
type Function = unsafe extern "C" fn(usize, usize, usize) -> usize;

#[inline(always)]
unsafe fn freeing(next: Function, block: usize, b: usize, c: usize) -> usize {
    /// Apart, so that the usual case saves no registers.
    #[inline(never)]
    unsafe extern "C" fn any(block: usize, b: usize, c: usize, next: Function) -> usize {
        heap::forget_foreign(block);
        // SAFETY: as below.
        unsafe { next(block, b, c) }
    }
    // SAFETY: here and in the next three, the caller's arguments go to the function that it meant to call.
    unsafe { if heap::forget_small(block) { next(block, b, c) } else { any(block, b, c, next) } }
}

#[inline(always)]
unsafe fn resizing(next: Function, block: usize, size: usize, c: usize) -> usize {
    // SAFETY: as above.
    let resize = || unsafe { next(block, size, c) };
    if block == 0 { resize() } else { heap::resize_foreign(block, size, resize) }
}

unsafe fn unmapping(next: Function, start: usize, size: usize, c: usize) -> usize {
    heap::unmap(start, size);
    // SAFETY: as above.
    unsafe { next(start, size, c) }
}

unsafe fn jumping(next: Function, buffer: usize, value: usize, c: usize) -> usize {
    // SAFETY: as above; `longjmp` requires a filled buffer.
    unsafe {
        stack::unwind(arch::jump_target(buffer as *const usize));
        next(buffer, value, c)
    }
}

/// The definition that follows the runtime's in lookup order.
struct Next {
    name: &'static CStr,
    address: AtomicPtr<()>,
}

impl Next {
    /// Until the definition is known, this is a function that looks it up and calls it.
    #[inline(always)]
    fn get(&self) -> Function {
        // SAFETY: the address is that of a C function.
        unsafe { std::mem::transmute::<*mut (), Function>(self.address.load(Relaxed)) }
    }

    #[cold]
    fn look_up(&self) -> Function {
        unsafe extern "C" fn leak(_: usize, _: usize, _: usize) -> usize {
            0
        }
        // `dlsym` frees its last error message, which leads back here.
        const LOOKING: usize = usize::MAX;
        let releasing = &thread().releasing;
        if releasing.get() == LOOKING && self.name == c"free" {
            return leak;
        }
        let _errno = KeepErrno::new();
        let outer = releasing.replace(LOOKING);
        // SAFETY: the name is a C string.
        let next = unsafe { libc::dlsym(libc::RTLD_NEXT, self.name.as_ptr()) }.addr();
        releasing.set(outer);
        let address = if next == 0 { elf::first_address(self.name) } else { next };
        self.address.store(address as *mut (), Relaxed);
        self.get()
    }
}

const fn c_name(name: &'static str) -> &'static CStr {
    let Ok(name) = CStr::from_bytes_with_nul(name.as_bytes()) else { panic!("a name lacks its terminator") };
    name
}

/// A function to redirect when another library defines it first.
struct Redirect {
    name: &'static CStr,
    hook: Function,
    original: &'static AtomicUsize,
}

macro_rules! redirect {
    ($name:expr, $action:ident) => {{
        static ORIGINAL: AtomicUsize = AtomicUsize::new(0);
        unsafe extern "C" fn hook(a: usize, b: usize, c: usize) -> usize {
            // SAFETY: the original is stored before anything is redirected here.
            unsafe { $action(std::mem::transmute::<usize, Function>(ORIGINAL.load(Relaxed)), a, b, c) }
        }
        Redirect { name: c_name(concat!($name, "\0")), hook, original: &ORIGINAL }
    }};
}

/// Defines all three ways in for each of `abi::WRAPPED`. The shared library exports `__typeart_export_NAME`
/// as `NAME`.
macro_rules! interposed {
    ($($name:literal $action:ident,)*) => {
        static LIBC: &[Redirect] = &[$(redirect!($name, $action),)*];
        static NEXT: &[&Next] = &[$({
            static NEXT: Next = Next { name: c_name(concat!($name, "\0")), address: AtomicPtr::new(first as *mut ()) };

            unsafe extern "C" fn first(a: usize, b: usize, c: usize) -> usize {
                // SAFETY: the caller meant to call the next definition.
                unsafe { NEXT.look_up()(a, b, c) }
            }

            #[unsafe(export_name = concat!("__typeart_export_", $name))]
            unsafe extern "C" fn export(a: usize, b: usize, c: usize) -> usize {
                // SAFETY: the caller meant to call the next definition.
                unsafe { $action(NEXT.get(), a, b, c) }
            }

            #[cfg(not(test))]
            #[unsafe(export_name = concat!("__wrap_", $name))]
            unsafe extern "C" fn wrap(a: usize, b: usize, c: usize) -> usize {
                unsafe extern "C" {
                    #[link_name = concat!("__real_", $name)]
                    fn real(a: usize, b: usize, c: usize) -> usize;
                }
                // SAFETY: the caller meant to call the real function.
                unsafe { $action(real, a, b, c) }
            }
            &NEXT
        },)*];
    };
}

interposed! {
    "free" freeing,
    "realloc" resizing,
    "munmap" unmapping,
    "longjmp" jumping,
    "_longjmp" jumping,
    "siglongjmp" jumping,
    "__longjmp_chk" jumping,
}

/// The C++ library's `operator delete` calls `free`. That of an allocator such as jemalloc does not.
macro_rules! deletes {
    ($($suffix:literal),*) => {
        &[$(redirect!(concat!("_ZdlPv", $suffix), freeing), redirect!(concat!("_ZdaPv", $suffix), freeing),)*]
    };
}
static DELETES: &[Redirect] = deletes!(
    "",
    "m",
    "RKSt9nothrow_t",
    "St11align_val_t",
    "mSt11align_val_t",
    "St11align_val_tRKSt9nothrow_t"
);

/// Allocators with pools of their own, whose frees never reach `free`.
static POOLS: &[Redirect] = &[redirect!("omp_free", freeing)];

fn install_sanitizer_hook() -> bool {
    type Install = unsafe extern "C" fn(extern "C" fn(usize, usize), extern "C" fn(usize)) -> c_int;
    extern "C" fn allocated(_: usize, _: usize) {}
    extern "C" fn freed(block: usize) {
        heap::forget_foreign(block);
    }
    // UBSan has the hooks too, but leaves the allocator alone.
    let install = elf::first_address(c"__sanitizer_install_malloc_and_free_hooks");
    if install == 0 || elf::first_address(c"__interceptor_free") == 0 {
        return false;
    }
    // SAFETY: this is the function's signature in sanitizer/allocator_interface.h.
    if unsafe { std::mem::transmute::<usize, Install>(install)(allocated, freed) } == 0 {
        HIDES_FREES.note();
    }
    true
}

/// A library that is opened with `RTLD_DEEPBIND` looks in the C library before it looks in the runtime. Its `munmap` is
/// left alone, since UCX and others patch the code at that symbol.
fn redirect_deep_bindings(libc: &elf::Object) {
    static DEEP: &[Redirect] = &[redirect!("free", freeing), redirect!("realloc", resizing)];
    for redirect in DEEP {
        if let Some(symbol) = libc.definition(redirect.name) {
            redirect.original.store(libc.address_of(symbol), Relaxed);
            libc.move_symbol(symbol, redirect.hook as usize);
        }
    }
}

pub fn start() {
    let objects = elf::Object::all();
    let Some(libc) = objects.iter().position(|object| object.definition(c"__libc_start_main").is_some())
    else {
        return log::trace(format_args!("static link: frees are seen through --wrap"));
    };
    // `dlsym` is not safe in the signal handlers that call `siglongjmp`.
    for next in NEXT {
        next.look_up();
    }
    if install_sanitizer_hook() {
        IS_SANITIZER.note();
        return log::trace(format_args!("frees are seen through the sanitizer's hook"));
    }
    let runtime = |object: &elf::Object| object.holds(start as fn() as usize);
    let standard_library = |object: &elf::Object| object.definition(c"_ZSt17__throw_bad_allocv").is_some();
    let wanted = LIBC
        .iter()
        .chain(POOLS)
        .map(|redirect| (redirect, false))
        .chain(DELETES.iter().map(|redirect| (redirect, true)));
    let mut moves = Vec::new();
    for (redirect, is_delete) in wanted {
        let first =
            objects[..=libc].iter().find_map(|object| Some((object, object.definition(redirect.name)?)));
        let Some((object, symbol)) = first.filter(|(object, _)| !runtime(object)) else { continue };
        if is_delete && standard_library(object) {
            continue;
        }
        let (original, hook) = (object.address_of(symbol), redirect.hook as usize);
        redirect.original.store(original, Relaxed);
        log::trace(format_args!("redirecting {:?}", redirect.name));
        // The program calls its own definition directly.
        if !object.move_symbol(symbol, hook) || (is_in_program(original) && redirect.name == c"free") {
            HIDES_FREES.note();
        }
        moves.push((redirect.name, original, hook));
    }
    if !moves.is_empty() && !objects.iter().fold(true, |all, object| object.rebind(&moves) & all) {
        HIDES_FREES.note();
    }
    if moves.iter().all(|(name, ..)| *name != c"free") {
        redirect_deep_bindings(&objects[libc]);
    }
    let gnu_library = objects[..libc].iter().find(|object| object.name() == Some(c"libstdc++.so.6"));
    let is_only_allocator = moves.iter().all(|(name, ..)| POOLS.iter().any(|pool| pool.name == *name));
    let has_gnu_malloc =
        objects.iter().position(|object| object.definition(c"malloc").is_some()) == Some(libc);
    if is_only_allocator && has_gnu_malloc {
        // Its smallest chunk has 32 bytes.
        heap::expect_spacing(true);
        IS_GLIBC.note();
    }
    // Valgrind would report a block from `new` that reaches `free` by another way.
    let is_in_valgrind = objects.iter().any(|object| object.definition(c"_vgnU_freeres").is_some());
    if let Some(library) = gnu_library.filter(|_| is_only_allocator && !is_in_valgrind) {
        let symbols = DELETES.iter().filter_map(|delete| library.definition(delete.name));
        release::take_for_free(symbols.map(|symbol| library.address_of(symbol)));
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_driver_wraps_what_the_runtime_interposes() {
        let names: Vec<_> = super::LIBC.iter().map(|redirect| redirect.name.to_str().unwrap()).collect();
        assert_eq!(names, typeart_layout::abi::WRAPPED);
    }
}
