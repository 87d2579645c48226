//! What instrumented code calls. `typeart_layout::entry` has the signatures and says what each means. A function that is
//! `unsafe` here reads memory that the compiler has passed.

use super::export;
use super::interpose::{release, resize};
use super::value::TwoWords;
use crate::checks::gpu::{
    note_start as gpu_start, record_piece, record_view, route as gpu_route, waited as gpu_waited,
};
use crate::checks::opencl::route as opencl_route;
use crate::checks::{self, call};
use crate::index::Entry;
use crate::matcher::witness;
use crate::memory::fortran::{
    note_type as fortran_type, record as fortran_record, release as fortran_release, shape as fortran_shape,
};
use crate::memory::heap::{
    self, Held, Request, adopt, clock, own_block, place, record, record_mapping, retag, set_bounds,
    tail_enter, tail_leave, trim, trim_to_count, unmap,
};
use crate::memory::lent::end as lent;
use crate::memory::memref::{forget as forget_memref, record as record_memref};
use crate::memory::ranges::{forget_pooled, record_pooled};
use crate::memory::stack::{
    self, add as stack_add, close as stack_close, open as stack_open, unwind as stack_unwind,
};
use crate::memory::{device, leave_stack as stack_switch};
use crate::model::SiteId;
use std::ffi::CStr;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};
use typeart_layout::Space;
use typeart_layout::abi::LOCALS_PER_CALL;
use typeart_layout::call::Api;

typeart_layout::run_time_entry_points!(export);

fn type_of_site(site: u32) -> u32 {
    SiteId::passed(site).site().ty.actual().id as u32
}

unsafe fn record_string(text: usize, site: u32, caller: usize) {
    if text != 0 {
        // SAFETY: this is the result of `strdup` or `strndup`.
        record(text, unsafe { CStr::from_ptr(text as *const _) }.count_bytes() + 1, site, caller);
    }
}

#[inline(always)]
unsafe fn allocate(size: usize, site: u32, malloc: usize, caller: usize) -> usize {
    // SAFETY: this is the function that the code calls as `malloc`.
    let start = unsafe { std::mem::transmute::<usize, extern "C" fn(usize) -> usize>(malloc) }(size);
    record(start, size, site, caller);
    start
}

fn forget(start: usize, site: u32) {
    heap::forget(start, SiteId::from_low_bits(site.into()));
}

/// Instrumented code keeps a held record as its size and site, which is 0 if there was none.
fn held(start: usize, size: usize, site: usize) -> Held {
    Held(SiteId::from_low_bits(site as u64).map(|site| Entry { start, size, site }))
}

fn hold(start: usize, site: u32) -> TwoWords {
    let Held(entry) = Held::take(start, SiteId::from_low_bits(site.into()));
    entry.map_or(TwoWords(0, 0), |entry| TwoWords(entry.size, entry.site.get() as usize))
}

fn restore(result: usize, size: usize, start: usize, held_size: usize, held_site: usize) {
    held(start, held_size, held_site).restore_if_failed(result, size);
}

fn record_resized(start: usize, size: usize, site: u32, held_site: usize, caller: usize) {
    held(0, 0, held_site).record_result(start, size, site, caller);
}

#[inline(always)]
unsafe fn claim(address: usize, site: u32, request: usize, caller: usize) {
    // SAFETY: the pass has filled it.
    heap::claim(address, site, unsafe { &*(request as *const Request) }, caller);
}

#[inline(always)]
unsafe fn claim_or_mute(address: usize, site: u32, request: usize, muted: usize, caller: usize) {
    // SAFETY: as above, and the flag is a variable of the unit.
    let (request, muted) =
        unsafe { (&*(request as *const Request), AtomicUsize::from_ptr(muted as *mut usize)) };
    heap::claim_or_mute(address, site, request, muted, caller);
}

#[inline(always)]
fn claim_sized(address: usize, site: u32, since: usize, a: usize, b: usize, c: usize, caller: usize) {
    heap::claim_unless_tired(address, site, &Request { since, sizes: [a, b, c] }, caller);
}

unsafe fn claim_through(slot: usize, site: u32, request: usize, caller: usize) {
    // SAFETY: as above, and the program has passed the slot as the address of a pointer.
    unsafe { heap::claim_through(slot, site, &*(request as *const Request), caller) };
}

/// # Safety
/// The address must be that of an element of a unit's array of ids.
#[inline(always)]
unsafe fn id_at<'a>(address: usize) -> &'a AtomicU32 {
    // SAFETY: the caller's promise.
    unsafe { AtomicU32::from_ptr(address as *mut u32) }
}

#[inline(always)]
unsafe fn view(address: usize, id: usize) {
    // SAFETY: here and below, the pass has passed the place of an id.
    witness::view(address, unsafe { id_at(id) });
}

#[inline(always)]
unsafe fn lend(address: usize, id: usize) {
    // SAFETY: as above.
    witness::lend(address, unsafe { id_at(id) });
}

#[inline(always)]
unsafe fn fill_entries(first: usize, ids: usize, locals: [usize; LOCALS_PER_CALL], opens_frame: bool) {
    for (index, address) in locals.into_iter().take_while(|&address| address != 0).enumerate() {
        // SAFETY: as above for each address, and the function has reserved an entry for each.
        unsafe {
            let id = if ids == 0 { 0 } else { id_at(ids + index * size_of::<u32>()).load(Relaxed) };
            (*(first as *const stack::Local).add(index)).fill(address, id, opens_frame && index == 0);
        }
    }
}

#[inline(always)]
unsafe fn frame_open(count: u32, ids: usize, a: usize, b: usize, c: usize, d: usize) -> usize {
    let first = stack::reserve(count as usize) as usize;
    // SAFETY: as above.
    unsafe { fill_entries(first, ids, [a, b, c, d], true) };
    first
}

#[inline(always)]
unsafe fn frame_extend(entry: usize, ids: usize, a: usize, b: usize, c: usize, d: usize) {
    // SAFETY: as above.
    unsafe { fill_entries(entry, ids, [a, b, c, d], false) }
}

#[inline(always)]
unsafe fn frame_fill(entry: usize, id: usize, address: usize) {
    // SAFETY: as above, and the entry is one that the function has reserved.
    unsafe { (*(entry as *const stack::Local)).refill(address, id_at(id).load(Relaxed)) }
}

#[inline(always)]
unsafe fn frame_close(first: usize, count: u32) {
    // SAFETY: these are the entries of `frame_open`.
    stack::close_frame(unsafe { std::slice::from_raw_parts(first as *const stack::Local, count as usize) });
}

fn stack_room(count: usize) -> TwoWords {
    let (stack, first) = stack::room(count);
    TwoWords(std::ptr::from_ref(stack) as usize, first as usize)
}

unsafe fn stack_push(stack: usize, start: usize, size: usize, site: u32) {
    // SAFETY: here and below, the stack is the thread's own or one from `stack_room`.
    unsafe { &*(stack as *const stack::Stack) }.push_local(start, size, site);
}

unsafe fn stack_pop(stack: usize, first: usize, bound: usize) {
    // SAFETY: as above.
    unsafe { &*(stack as *const stack::Stack) }.pop_below(first as *const _, bound);
}

fn personality(_version: u32, actions: u32) -> u32 {
    const CLEANUP_PHASE: u32 = 2;
    const CONTINUE_UNWIND: u32 = 8;
    if actions & CLEANUP_PHASE != 0 {
        stack::pop_frame();
    }
    CONTINUE_UNWIND
}

fn record_device(start: usize, size: usize, site: u32, space: u32, caller: usize) {
    if let Some(&space) = Space::ALL.get(space as usize).filter(|_| start != 0 && size != 0) {
        device::record(Entry { start, size, site: SiteId::passed(site) }, space, None, caller);
    }
}

fn forget_device(start: usize, site: u32) {
    device::free(start, SiteId::passed(site));
}

fn gpu_claim(since: usize, size: usize, site: u32, caller: usize) {
    device::claim_latest(since, size, SiteId::passed(site), caller);
}

#[inline(always)]
unsafe fn call_enter(frame: usize) {
    // SAFETY: here and below, instrumented code has filled the frame.
    unsafe { call::api_of(frame).inspect(|&api| checks::enter(api, frame)) };
}

#[inline(always)]
unsafe fn call_leave(frame: usize, result: usize, caller: usize) {
    // SAFETY: as above.
    unsafe { call::api_of(frame).inspect(|&api| checks::leave(api, frame, result, caller)) };
}

/// The pair of entry points that the first release has for one API.
macro_rules! pair_for {
    ($api:ident: $enter:ident, $leave:ident($result:ty $(, $caller:ident)?)) => {
        unsafe fn $enter(frame: usize) {
            // SAFETY: as above.
            unsafe { checks::enter(Api::$api, frame) }
        }

        unsafe fn $leave(frame: usize, result: $result $(, $caller: usize)?) {
            // SAFETY: as above.
            unsafe { checks::leave(Api::$api, frame, result as usize, [$($caller,)? 0][0]) }
        }
    };
}
pair_for!(Mpi: mpi_enter, mpi_leave(u32));
pair_for!(Gpu: gpu_enter, gpu_leave(u32, caller));
pair_for!(OpenCl: opencl_enter, opencl_leave(usize));
