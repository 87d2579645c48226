//! Sees the arguments that uninstrumented code gives to twins, which would otherwise be told of the memory that
//! those have replaced. OpenCL cannot be asked for a kernel's arguments, so once there is a twin, the process's
//! calls of the two setters are redirected here.

use super::twin;
use crate::sys::KeepErrno;
use crate::sys::arch::invoke;
use crate::sys::elf::Object;
use std::ffi::{CStr, c_int, c_void};
use std::mem::MaybeUninit;
use std::sync::Once;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Release};

static SET_VALUE: AtomicUsize = AtomicUsize::new(0);
static SET_POINTER: AtomicUsize = AtomicUsize::new(0);

fn pass_on(original: &AtomicUsize, arguments: &[usize], note: impl FnOnce()) -> i32 {
    // SAFETY: the caller's arguments go to the function that it meant to call.
    let status = unsafe { invoke(original.load(Acquire), arguments) } as i32;
    if status == 0 {
        let _errno = KeepErrno::new();
        note();
    }
    status
}

extern "C" fn set_value(kernel: usize, index: u32, size: usize, value: usize) -> i32 {
    pass_on(&SET_VALUE, &[kernel, index as usize, size, value], || {
        twin::note_value(kernel, index as usize, size, value)
    })
}

extern "C" fn set_pointer(kernel: usize, index: u32, pointer: usize) -> i32 {
    pass_on(&SET_POINTER, &[kernel, index as usize, pointer], || {
        twin::note_pointer(kernel, index as usize, pointer)
    })
}

/// No object is unloaded while the loader lists them.
fn with_objects<F: FnOnce(Vec<Object>)>(work: F) {
    unsafe extern "C" fn first<F: FnOnce(Vec<Object>)>(
        _: *mut libc::dl_phdr_info,
        _: usize,
        work: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader passes the closure below.
        unsafe { (*work.cast::<Option<F>>()).take() }.into_iter().for_each(|work| work(Object::all()));
        1
    }
    let mut work = Some(work);
    // SAFETY: the closure outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(first::<F>), (&raw mut work).cast()) };
}

fn redirect(name: &CStr, original: &AtomicUsize, hook: usize) {
    with_objects(|objects| {
        if let Some((object, symbol)) = objects.iter().find_map(|it| Some((it, it.definition(name)?))) {
            original.store(object.address_of(symbol), Release);
            object.move_symbol(symbol, hook);
        }
    });
    // SAFETY: the function fills the struct. It also waits for a `dlopen` on another thread, whose object must
    // not be rebound while it is being relocated. A later one finds the hook by itself.
    unsafe { libc::dladdr(hook as *const c_void, MaybeUninit::uninit().as_mut_ptr()) };
    let from = original.load(Acquire);
    if from != 0 {
        with_objects(|objects| objects.iter().for_each(|object| _ = object.rebind(&[(name, from, hook)])));
    }
}

pub fn watch_arguments() {
    static WATCHED: Once = Once::new();
    WATCHED.call_once(|| {
        redirect(c"clSetKernelArg", &SET_VALUE, set_value as *const () as usize);
        redirect(c"clSetKernelArgSVMPointer", &SET_POINTER, set_pointer as *const () as usize);
    });
}
