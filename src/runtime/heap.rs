//! Records blocks as they are allocated, and forgets them before they are freed: once the allocator has a
//! block back, its slot in the index may belong to another thread.

use crate::arch::{RECENT_BLOCKS, export_with_caller, thread};
use crate::block::Block;
use crate::index::{Entry, Index};
use crate::site::SiteId;
use crate::{arena, process, ranges};
use std::ffi::{CStr, c_char};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use typeart_layout::Shape;

pub static BLOCKS: Index = Index::new();

/// For each of the first sites: whether its caller is noted and nothing is traced, so that only the index needs
/// to hear of its blocks.
static ROUTINE: [AtomicBool; 1 << 20] = [const { AtomicBool::new(false) }; _];
/// Whether anything beyond the index needs to hear of blocks that go.
static WATCHED: AtomicBool = AtomicBool::new(false);
static OBSERVER: OnceLock<fn(&Block, Option<SiteId>)> = OnceLock::new();

pub fn watch() {
    if !WATCHED.load(Relaxed) {
        WATCHED.store(true, Relaxed);
    }
}

#[inline(always)]
pub fn is_watched() -> bool {
    WATCHED.load(Relaxed)
}

/// From now on, calls `observer` before each block is freed or reallocated, with the site of that call if
/// it is instrumented. It runs inside `free`.
pub fn observe_frees(observer: fn(&Block, Option<SiteId>)) {
    OBSERVER.get_or_init(|| observer);
    watch();
}

/// Whether this thread recorded the block at `start` after its clock read `since`.
pub fn recorded_since(start: usize, since: u64) -> bool {
    let thread = thread();
    let times = (since..thread.clock.get()).rev().take(RECENT_BLOCKS);
    times.into_iter().any(|time| thread.recent[time as usize % RECENT_BLOCKS].get() == start)
}

#[inline(always)]
pub fn note_recent(start: usize) {
    let thread = thread();
    let time = thread.clock.get();
    thread.recent[time as usize % RECENT_BLOCKS].set(start);
    thread.clock.set(time + 1);
}

/// Whether the block at `start` is the last that this thread recorded, and that after its clock read `since`.
#[inline(always)]
pub fn is_latest(start: usize, since: u64) -> bool {
    let (thread, now) = (thread(), thread().clock.get());
    now > since && thread.recent[(now - 1) as usize % RECENT_BLOCKS].get() == start
}

#[inline(always)]
pub fn routine_site(id: u32) -> Option<SiteId> {
    ROUTINE.get(id as usize)?.load(Relaxed).then(|| SiteId::from_low_bits(id.into()))?
}

#[inline]
pub fn note_caller(site: SiteId, caller: usize) {
    if routine_site(site.get()).is_none() {
        site.note_caller(caller);
        ROUTINE.get(site.get() as usize).inspect(|routine| routine.store(!process::is_tracing(), Relaxed));
    }
}

/// The pass reads the clock inline. This is for code that it has not finished, and for other front ends.
#[unsafe(no_mangle)]
extern "C" fn __typeart_clock() -> u64 {
    thread().clock.get()
}

export_with_caller!(__typeart_record(start: usize, size: usize, site: u32), "rcx" => record);
#[inline(always)]
pub extern "C" fn record(start: usize, size: usize, id: u32, caller: usize) {
    match routine_site(id) {
        Some(site) if start != 0 && BLOCKS.insert_small(Entry { start, size, site }) => note_recent(start),
        _ => record_any(start, size, id, caller),
    }
}

#[inline(never)]
extern "C" fn record_any(start: usize, size: usize, site: u32, caller: usize) {
    if start == 0 {
        return;
    }
    let site = SiteId::passed(site);
    note_caller(site, caller);
    process::trace_block("record", Entry { start, size, site });
    note_recent(start);
    BLOCKS.insert(Entry { start, size, site });
}

export_with_caller!(__typeart_record_string(text: *const c_char, site: u32), "rdx" => record_string);
extern "C" fn record_string(text: *const c_char, site: u32, caller: usize) {
    if !text.is_null() {
        // SAFETY: the pass passes the result of `strdup` or `strndup`.
        record(text.addr(), unsafe { CStr::from_ptr(text) }.count_bytes() + 1, site, caller);
    }
}

export_with_caller!(__typeart_record_mapping(start: usize, size: usize, site: u32), "rcx" => record_mapping);
extern "C" fn record_mapping(start: usize, size: usize, site: u32, caller: usize) {
    if start != libc::MAP_FAILED.addr() {
        __typeart_unmap(start, size);
        record(start, size, site, caller);
    }
}

// The optimiser merged allocations of several sites, and control has now reached this one's.
export_with_caller!(__typeart_retag(start: usize, site: u32), "rdx" => retag);
extern "C" fn retag(start: usize, site: u32, caller: usize) {
    let site = SiteId::passed(site);
    if let Some(entry) = BLOCKS.find(start).filter(|entry| entry.start == start) {
        site.note_caller(caller);
        BLOCKS.insert(Entry { site, ..entry });
    }
}

#[inline(always)]
fn forget(start: usize, site: u32) -> Option<Entry> {
    match start {
        0 => None,
        _ if is_watched() => forget_watched(start, site),
        _ => BLOCKS.remove(start),
    }
}

/// The usual case of forgetting a block, which makes no call. False if this is not it.
#[inline(always)]
pub fn forget_small(start: usize) -> bool {
    !is_watched() && BLOCKS.discard_small(start)
}

#[cold]
fn forget_watched(start: usize, site: u32) -> Option<Entry> {
    let entry = BLOCKS.remove(start);
    let range = ranges::remove(start);
    arena::release(start, site);
    if let Some(entry) = entry.or(range) {
        gone(entry, site);
    }
    entry
}

pub fn gone(entry: Entry, site: u32) {
    process::trace_block("forget", entry);
    if entry.site.site().carved {
        ranges::clear(entry.start, entry.end());
    }
    if let Some(observer) = OBSERVER.get() {
        observer(&Block::of(entry), SiteId::from_low_bits(site.into()));
    }
}

/// For a free that is seen without its site.
#[inline(always)]
pub fn forget_foreign(start: usize) {
    if start != thread().releasing.get() {
        forget(start, 0);
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn __typeart_forget(start: usize, site: u32) {
    forget(start, site);
}

/// The record of a block during its `realloc`. Site 0 means that there was none.
#[repr(C)]
struct Held {
    size: usize,
    site: usize,
}

#[unsafe(no_mangle)]
extern "C" fn __typeart_hold(start: usize, site: u32) -> Held {
    hold(start, site)
}

#[inline(always)]
fn hold(start: usize, site: u32) -> Held {
    let entry = forget(start, site);
    Held {
        size: entry.map_or(0, |entry| entry.size),
        site: entry.map_or(0, |entry| entry.site.get() as usize),
    }
}

/// Follows `__typeart_hold` and the call. A failed call leaves the old block as it was; size 0 frees it.
#[unsafe(no_mangle)]
extern "C" fn __typeart_restore(
    result: usize,
    size: usize,
    start: usize,
    held_size: usize,
    held_site: usize,
) {
    if let Some(site) = SiteId::from_low_bits(held_site as u64).filter(|_| result == 0 && size != 0) {
        BLOCKS.insert(Entry { start, size: held_size, site });
    }
}

// A reallocation whose site names no type keeps the type along with the contents.
export_with_caller!(__typeart_record_resized(start: usize, size: usize, site: u32, held_site: usize), "r8" => resized);
#[inline(always)]
extern "C" fn resized(start: usize, size: usize, site: u32, held_site: usize, caller: usize) {
    if held_site == 0 || held_site == site as usize {
        return record(start, size, site, caller);
    }
    let (held, new) = (SiteId::passed(held_site as u32), SiteId::passed(site));
    let old = held.site();
    let fills = old.shape == Shape::Flexible || size.is_multiple_of(old.ty.size.max(1));
    let inherited = (new.site().ty.id == 0 && old.ty.id != 0 && old.header == 0 && !old.trimmed && fills)
        .then(|| new.with_type_of(held))
        .flatten();
    record(start, size, inherited.unwrap_or(new).get(), caller);
}

/// The three steps above in one.
#[inline(always)]
pub fn resize(start: usize, size: usize, site: u32, caller: usize, resize: impl FnOnce() -> usize) -> usize {
    let held = hold(start, site);
    let result = resize();
    __typeart_restore(result, size, start, held.size, held.site);
    resized(result, size, site, held.site, caller);
    result
}

/// For a `realloc` that is seen without its site. What the new block holds is not known.
pub fn resize_foreign(start: usize, size: usize, resize: impl FnOnce() -> usize) -> usize {
    let held = hold(start, 0);
    let result = resize();
    __typeart_restore(result, size, start, held.size, held.site);
    result
}

/// Forgets the pages of a range. What a mapping has before them keeps its type; what follows is bytes.
#[unsafe(no_mangle)]
pub extern "C" fn __typeart_unmap(start: usize, size: usize) {
    if size == 0 || !start.is_multiple_of(process::PAGE) {
        return;
    }
    arena::release(start, 0);
    let end = start.saturating_add(size.checked_next_multiple_of(process::PAGE).unwrap_or(size));
    let last = BLOCKS.find(end).filter(|entry| entry.start < end);
    if let Some(first) = BLOCKS.find(start).filter(|entry| entry.start < start) {
        BLOCKS.replace(first, Entry { size: start - first.start, ..first });
    }
    BLOCKS.remove_within(start, end, |entry| {
        gone(Entry { size: entry.size.min(end - entry.start), ..entry }, 0)
    });
    ranges::clear(start, end);
    if let Some(last) = last {
        let site = last.site.as_bytes().variant(|site| site.header = 0).unwrap_or(SiteId::UNTYPED);
        BLOCKS.insert(Entry { start: end, size: last.end() - end, site });
    }
}
