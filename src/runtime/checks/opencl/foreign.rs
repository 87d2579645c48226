//! Sees the calls by which uninstrumented code would make the records wrong: it may write to a buffer, replace a twin's
//! argument, hold commands back, or free shared memory. OpenCL cannot be asked about any of these, so the process's calls
//! are redirected here.

use super::buffer::Buffer;
use super::library::Handle;
use super::{order, svm, twin};
use crate::sys::KeepErrno;
use crate::sys::elf::{self, Object};
use std::cell::Cell;
use std::ffi::{CStr, c_int, c_void};
use std::mem::{MaybeUninit, transmute};
use std::sync::Once;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Release};

type W = usize;
/// As many as any function has. The caller pops the stack, so it may have passed fewer.
type Arguments = [W; 14];
type Function = extern "C" fn(W, W, W, W, W, W, W, W, W, W, W, W, W, W) -> W;

thread_local! {
    /// The function that instrumented code is calling. The checks follow that call themselves.
    pub static CHECKED: Cell<&'static str> = const { Cell::new("") };
}

struct Hook {
    name: &'static CStr,
    function: Function,
    original: &'static AtomicUsize,
}

/// When a call is noted.
enum Note {
    Before(fn(&Arguments)),
    /// If it has returned the status 0.
    After(fn(&Arguments)),
    /// With the handle that it has returned, unless that is null.
    Made(fn(Handle)),
}

fn pass_on(name: &CStr, original: &AtomicUsize, arguments: Arguments, note: Note) -> W {
    let is_checked = CHECKED.replace("").as_bytes() == name.to_bytes();
    let take = |note: &dyn Fn()| {
        let _errno = KeepErrno::new();
        if !is_checked {
            note();
        }
    };
    if let Note::Before(note) = note {
        take(&|| note(&arguments));
    }
    let [a, b, c, d, e, f, g, h, i, j, k, l, m, n] = arguments;
    // SAFETY: the caller's arguments go to the function that it meant to call.
    let result =
        unsafe { transmute::<W, Function>(original.load(Acquire)) }(a, b, c, d, e, f, g, h, i, j, k, l, m, n);
    match note {
        Note::After(note) if result as i32 == 0 => take(&|| note(&arguments)),
        Note::Made(note) if result != 0 => take(&|| note(result)),
        _ => {}
    }
    result
}

macro_rules! hooks {
    ($($name:literal $note:expr,)*) => {
        &[$({
            static ORIGINAL: AtomicUsize = AtomicUsize::new(0);
            extern "C" fn function(
                a: W, b: W, c: W, d: W, e: W, f: W, g: W, h: W, i: W, j: W, k: W, l: W, m: W, n: W,
            ) -> W {
                pass_on($name, &ORIGINAL, [a, b, c, d, e, f, g, h, i, j, k, l, m, n], $note)
            }
            Hook { name: $name, function, original: &ORIGINAL }
        },)*]
    };
}

fn writes<const BUFFER: usize>(arguments: &Arguments) {
    Buffer::find(arguments[BUFFER]).inspect(|buffer| buffer.overwrite(0, buffer.size, None, buffer.site));
}

fn maps(arguments: &Arguments) {
    const FOR_WRITING: usize = 2 | 4;
    if arguments[3] & FOR_WRITING != 0 {
        writes::<1>(arguments);
    }
}

/// Something that has no record may write to the buffer from now on.
fn shares(buffer: Handle) {
    Buffer::find(buffer).inspect(Buffer::give_up);
}

fn sets_value(&[kernel, index, size, value, ..]: &Arguments) {
    twin::note_value(kernel, index as u32 as usize, size, value);
    if size == size_of::<Handle>() && value != 0 && !twin::is_twin(kernel) {
        // SAFETY: OpenCL has just read the same bytes.
        shares(unsafe { (value as *const Handle).read_unaligned() });
    }
}

fn frees_many(&[_, count, pointers, ..]: &Arguments) {
    // SAFETY: OpenCL is about to read the same array, unless it is null.
    let pointer = |index| unsafe { (pointers as *const W).add(index).read_unaligned() };
    (0..count as u32 as usize).filter(|_| pointers != 0).map(pointer).for_each(svm::freed);
}

fn asks_for_extension<const NAME: usize>(arguments: &Arguments) {
    // SAFETY: the argument is a C string unless it is null.
    let name = (arguments[NAME] != 0).then(|| unsafe { CStr::from_ptr(arguments[NAME] as *const _) });
    if name.is_some_and(|name| name.to_bytes().starts_with(b"clSetKernelArg")) {
        twin::HAS_OTHER_SETTERS.store(true, Release);
    }
}

static HOOKS: &[Hook] = hooks! {
    c"clSetKernelArg" Note::After(sets_value),
    c"clSetKernelArgSVMPointer" Note::After(|it| twin::note_pointer(it[0], it[1] as u32 as usize, it[2])),
    c"clGetExtensionFunctionAddress" Note::Before(asks_for_extension::<0>),
    c"clGetExtensionFunctionAddressForPlatform" Note::Before(asks_for_extension::<1>),
    c"clEnqueueWriteBuffer" Note::Before(writes::<1>),
    c"clEnqueueWriteBufferRect" Note::Before(writes::<1>),
    c"clEnqueueFillBuffer" Note::Before(writes::<1>),
    c"clEnqueueCopyBuffer" Note::Before(writes::<2>),
    c"clEnqueueCopyBufferRect" Note::Before(writes::<2>),
    c"clEnqueueCopyImageToBuffer" Note::Before(writes::<2>),
    c"clEnqueueMapBuffer" Note::Before(maps),
    c"clCreateSubBuffer" Note::Before(|it| shares(it[0])),
    c"clCreateUserEvent" Note::Made(order::event_created),
    c"clSetUserEventStatus" Note::After(|it| order::event_set(it[0])),
    c"clSVMFree" Note::Before(|it| svm::freed(it[1])),
    c"clEnqueueSVMFree" Note::Before(frees_many),
};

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

fn redirect() {
    let mut moves = Vec::new();
    with_objects(|objects| {
        for Hook { name, function, original } in HOOKS {
            if let Some((object, symbol)) = objects.iter().find_map(|it| Some((it, it.definition(name)?))) {
                original.store(object.address_of(symbol), Release);
                moves.push((*name, object.address_of(symbol), *function as usize));
                object.move_symbols([(symbol, *function as usize)]);
            }
        }
    });
    moves.sort_by_key(|&(_, original, _)| original);
    // SAFETY: the function fills the struct. It also waits for a `dlopen` on another thread, whose object must
    // not be rebound while it is being relocated. A later one finds the hooks by itself.
    unsafe { libc::dladdr(redirect as *const c_void, MaybeUninit::uninit().as_mut_ptr()) };
    with_objects(|objects| objects.iter().for_each(|object| _ = object.rebind(&moves)));
}

pub fn watch() {
    static WATCHED: Once = Once::new();
    WATCHED.call_once(redirect);
}

/// If OpenCL is loaded already, no code gets the address of one of its functions before that is redirected.
pub fn start() {
    if elf::first_address(HOOKS[0].name) != 0 {
        watch();
    }
}
