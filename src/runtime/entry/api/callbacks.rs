//! Ranges that the program registers by hand: `CallbackInterface.h` and `typeart.h`.

use super::types::Ids;
use super::{Status, status};
use crate::index::Entry;
use crate::memory::{heap, ranges};
use crate::model::{Origin, Site, Type};
use crate::sys::arch::export_with_caller;
use std::ffi::c_void;
use std::sync::OnceLock;
use typeart_layout::Purpose;

static HEAP: Origin = Origin::nowhere(Purpose::Heap);
static STACK: Origin = Origin::nowhere(Purpose::Stack);
static GLOBAL: Origin = Origin::nowhere(Purpose::Global);

fn register(
    origin: &'static Origin,
    start: usize,
    id: i32,
    count: usize,
    caller: usize,
) -> Result<(), Status> {
    let ty: &Type = Ids::Current.type_of(id).ok_or(Status::InvalidId)?;
    let size = count.checked_mul(ty.size).filter(|&size| start != 0 && start.checked_add(size).is_some());
    let site = Site { caller, ..Site::new(origin, ty) }.intern();
    ranges::insert(Entry { start, size: size.ok_or(Status::Error)?, site: site.ok_or(Status::Error)? });
    Ok(())
}

/// The locals that this thread registered by hand, innermost last.
struct Scopes(Vec<usize>);

impl Scopes {
    fn leave(&mut self, count: usize) {
        for start in self.0.drain(self.0.len().saturating_sub(count)..) {
            ranges::remove(start);
        }
    }
}

/// Runs `work` on the calling thread's scopes, unless the process has no key left for them. A `thread_local!` with a
/// destructor would take 72 bytes of static TLS.
fn with_scopes(work: impl FnOnce(&mut Scopes)) {
    static KEY: OnceLock<Option<libc::pthread_key_t>> = OnceLock::new();
    unsafe extern "C" fn thread_exits(scopes: *mut c_void) {
        // SAFETY: the key's values are boxes, and this one has been taken from it.
        unsafe { Box::from_raw(scopes.cast::<Scopes>()) }.leave(usize::MAX);
    }
    let create = || {
        let mut key = 0;
        // SAFETY: `key` is writable, and the destructor stays loaded.
        (unsafe { libc::pthread_key_create(&mut key, Some(thread_exits)) } == 0).then_some(key)
    };
    let Some(key) = *KEY.get_or_init(create) else { return };
    // SAFETY: the key exists, and only this thread reaches its value.
    unsafe {
        if libc::pthread_getspecific(key).is_null() {
            libc::pthread_setspecific(key, Box::into_raw(Box::new(Scopes(Vec::new()))).cast());
        }
        libc::pthread_getspecific(key).cast::<Scopes>().as_mut().map(work);
    }
}

export_with_caller!("typeart_register_range", (start: usize, id: i32, count: usize) -> Status => on_heap);
export_with_caller!("__typeart_alloc", (start: usize, id: i32, count: usize) -> Status => on_heap);
export_with_caller!("__typeart_alloc_omp", (start: usize, id: i32, count: usize) -> Status => on_heap);
pub(super) extern "C" fn on_heap(start: usize, id: i32, count: usize, caller: usize) -> Status {
    status(|| register(&HEAP, start, id, count, caller))
}

export_with_caller!("__typeart_alloc_global", (start: usize, id: i32, count: usize) => global);
extern "C" fn global(start: usize, id: i32, count: usize, caller: usize) {
    // The callbacks have no way to report bad arguments; the range then stays unknown.
    let _ = register(&GLOBAL, start, id, count, caller);
}

export_with_caller!("__typeart_alloc_stack", (start: usize, id: i32, count: usize) => on_stack);
export_with_caller!("__typeart_alloc_stack_omp", (start: usize, id: i32, count: usize) => on_stack);
extern "C" fn on_stack(start: usize, id: i32, count: usize, caller: usize) {
    with_scopes(|scopes| {
        scopes.0.push(start);
        let _ = register(&STACK, start, id, count, caller);
    });
}

#[unsafe(no_mangle)]
extern "C" fn __typeart_leave_scope(count: i32) {
    with_scopes(|scopes| scopes.leave(count.try_into().unwrap_or(0)));
}

#[unsafe(no_mangle)]
extern "C" fn __typeart_leave_scope_omp(count: i32) {
    __typeart_leave_scope(count);
}

#[unsafe(no_mangle)]
extern "C" fn typeart_release_range(start: usize) -> Status {
    ranges::remove(start).map_or(Status::UnknownAddress, |_| Status::Ok)
}

#[unsafe(no_mangle)]
extern "C" fn __typeart_free(start: usize) {
    if ranges::remove(start).is_none() {
        heap::forget_foreign(start);
    }
}

#[unsafe(no_mangle)]
extern "C" fn __typeart_free_omp(start: usize) {
    __typeart_free(start);
}

/// `TYPEART_ID_OF` in code that the pass has not seen.
#[unsafe(no_mangle)]
extern "C" fn __typeart_id_of(_size: usize) -> i32 {
    Type::bytes().id
}
