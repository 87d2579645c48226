//! Ranges that the program registers by hand: `CallbackInterface.h` and `typeart.h`.

use super::types::Ids;
use super::{Status, status};
use crate::index::Entry;
use crate::memory::{heap, ranges};
use crate::model::{Origin, Site, Type};
use crate::sys::arch::export_with_caller;
use std::cell::RefCell;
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

impl Drop for Scopes {
    fn drop(&mut self) {
        self.leave(usize::MAX);
    }
}

thread_local!(static SCOPES: RefCell<Scopes> = const { RefCell::new(Scopes(Vec::new())) });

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
    if SCOPES.try_with(|scopes| scopes.borrow_mut().0.push(start)).is_ok() {
        let _ = register(&STACK, start, id, count, caller);
    }
}

#[unsafe(no_mangle)]
extern "C" fn __typeart_leave_scope(count: i32) {
    // Once the thread's list is destroyed there is nothing to leave.
    let _ = SCOPES.try_with(|scopes| scopes.borrow_mut().leave(count.try_into().unwrap_or(0)));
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
