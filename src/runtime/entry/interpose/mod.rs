//! Sees the frees and jumps of code that is not instrumented.
//!
//! | Process | How |
//! |---|---|
//! | the runtime comes before libc | it exports `free` and the others, and passes calls on |
//! | another library comes first, or has more ways to free | its symbols and their users are redirected here |
//! | a sanitizer is the allocator | its free hook |
//! | static link | `--wrap` |
//!
//! Where none of these reaches, `sys::allocator` says so, and the blocks at stake are not recorded.

mod actions;
mod allocators;
mod exports;
mod loader;
pub mod own_delete;
mod redirect;
mod release;

use crate::memory::heap;
use crate::sys::allocator::{IS_GLIBC, IS_SANITIZER, Releases};
use crate::sys::arch::weak_address;
use crate::sys::elf::{self, Object};
use crate::sys::log;
use allocators::{COMMON, DEEP, DELETES, FAMILIES, Family, HIP, OPENMP};
use exports::{EXPORTS, MAPPING, NEXT};
use redirect::Moves;
use std::ffi::{CStr, c_int};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub use release::{release, resize};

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
        heap::give_up(Releases::Other);
    }
    true
}

fn first_with<'a>(objects: &'a [Object], name: &CStr) -> Option<&'a Object> {
    objects.iter().find(|object| object.definition(name).is_some())
}

fn redirect_family(moves: &mut Moves, objects: &[Object], family: Family) {
    if let Some(library) = first_with(objects, family[0].name) {
        family.iter().for_each(|redirect| moves.add(library, redirect));
    }
}

fn note_glibc() {
    // Its smallest chunk has 32 bytes.
    heap::expect_spacing(true);
    IS_GLIBC.note();
}

fn start_static() {
    log::trace(format_args!("static link: frees are seen through --wrap"));
    // Their `operator delete` and their own ways to free are not wrapped.
    if [weak_address!("dallocx", hidden), weak_address!("tc_free", hidden), weak_address!("mi_free", hidden)]
        != [0; 3]
    {
        heap::give_up(Releases::Free);
    } else if weak_address!("__malloc_usable_size", hidden) != 0 {
        note_glibc();
    }
    own_delete::judge(weak_address!("_ZdlPv", hidden));
    own_delete::judge(weak_address!("_ZdaPv", hidden));
}

/// `objects` are those up to the C library, which is the last.
fn redirect_allocator(moves: &mut Moves, objects: &[Object]) {
    let [program, .., libc] = objects else { return };
    let is_runtime = |object: &Object| object.holds(start as fn() as usize);
    let is_standard_library = |object: &Object| object.definition(c"_ZSt17__throw_bad_allocv").is_some();
    // The program calls its own definitions directly, so moving their symbols redirects only the libraries.
    if program.definition(c"free").is_some() {
        heap::give_up(Releases::Free);
    }
    let own_deletes = DELETES.iter().filter_map(|delete| program.definition(delete.name));
    own_deletes.for_each(|symbol| own_delete::judge(program.address_of(symbol)));
    for redirect in EXPORTS.iter().chain(COMMON) {
        match first_with(objects, redirect.name).filter(|it| !is_runtime(it)) {
            // UCX and Open MPI patch the code at these symbols, and must get at the C library's own.
            Some(first) if std::ptr::eq(first, libc) && MAPPING.contains(&redirect.name) => {
                heap::give_up(Releases::Unmap)
            }
            Some(first) => moves.add(first, redirect),
            None => {}
        }
    }
    for delete in DELETES {
        first_with(objects, delete.name)
            .filter(|it| !is_standard_library(it))
            .inspect(|it| moves.add(it, delete));
    }
    if !moves.has(c"free") {
        // What is bound to the C library already has a reason to be.
        DEEP.iter().for_each(|redirect| Moves::default().add(libc, redirect));
    }
    let has_other_delete = DELETES.iter().any(|delete| moves.has(delete.name));
    let is_replaced = has_other_delete || moves.has(c"free");
    if !has_other_delete && first_with(objects, c"malloc").is_some_and(|first| std::ptr::eq(first, libc)) {
        note_glibc();
    }
    // Valgrind would report a block from `new` that reaches `free` by another way.
    let is_in_valgrind = first_with(objects, c"_vgnU_freeres").is_some();
    let gnu_library = objects.iter().find(|object| object.name() == Some(c"libstdc++.so.6"));
    if let Some(library) = gnu_library.filter(|_| !is_replaced && !is_in_valgrind) {
        let symbols = DELETES.iter().filter_map(|delete| library.definition(delete.name));
        release::take_for_free(symbols.map(|symbol| library.address_of(symbol)));
    }
}

/// [`elf::loads`] at the last search for functions to redirect.
static LOADS: AtomicU64 = AtomicU64::new(0);

pub fn start() {
    LOADS.store(elf::loads(), Relaxed);
    let objects = Object::all();
    let Some(libc) = objects.iter().position(|object| object.definition(c"__libc_start_main").is_some())
    else {
        return start_static();
    };
    // `dlsym` is not safe in the signal handlers that call `siglongjmp`.
    for next in NEXT {
        next.look_up();
    }
    let mut moves = Moves::default();
    if install_sanitizer_hook() {
        IS_SANITIZER.note();
        log::trace(format_args!("frees are seen through the sanitizer's hook"));
    } else {
        redirect_allocator(&mut moves, &objects[..=libc]);
    }
    FAMILIES.iter().for_each(|family| redirect_family(&mut moves, &objects, family));
    redirect_family(&mut moves, &objects, loader::LOADER);
    moves.rebind(&objects);
}

/// An instrumented library may bring OpenMP's or HIP's runtime into a process that had none.
pub fn notice_libraries() {
    let loads = elf::loads();
    if LOADS.swap(loads, Relaxed) != loads {
        let (objects, mut moves) = (Object::all(), Moves::default());
        [OPENMP, HIP].into_iter().for_each(|family| redirect_family(&mut moves, &objects, family));
        moves.rebind(&objects);
    }
}
