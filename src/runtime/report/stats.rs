//! How much the checks could see, so that a user can tell a clean run from a blind one.

use super::{Reports, rank};
use crate::index::Table;
use crate::matcher::Verdict;
use crate::model::SiteId;
use crate::report;
use crate::sys::{OPTIONS, log};
use std::fmt::Write;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};
use typeart_layout::finding::{Plain, Severity};

const LISTED_SITES: usize = 10;

#[derive(Clone, Copy)]
enum Sight {
    Typed,
    TypedHeap,
    Bytes,
    BytesHeap,
    Unknown,
}

static BUFFERS: [AtomicU64; 5] = [const { AtomicU64::new(0) }; _];
/// How many buffers came from each site whose blocks have no type.
static UNTYPED: Table<AtomicU32> = Table::new();
static LAST_UNTYPED: AtomicU32 = AtomicU32::new(0);
/// The number of buffers when they were last printed.
static PRINTED: AtomicU64 = AtomicU64::new(u64::MAX);

/// Counts one buffer of a call.
#[inline]
pub fn count(verdict: &Verdict) {
    if !OPTIONS.stats {
        return;
    }
    let sight = match verdict.block.map(|block| (!block.ty.is_bytes(), block.is_on_heap())) {
        Some((true, false)) => Sight::Typed,
        Some((true, true)) => Sight::TypedHeap,
        Some((false, false)) => Sight::Bytes,
        Some((false, true)) => Sight::BytesHeap,
        None => Sight::Unknown,
    };
    BUFFERS[sight as usize].fetch_add(1, Relaxed);
    if let Some(site) = verdict.block.filter(|block| block.ty.is_bytes()).map(|block| block.site.get()) {
        UNTYPED.get_or_map(site as usize).inspect(|count| _ = count.fetch_add(1, Relaxed));
        LAST_UNTYPED.fetch_max(site, Relaxed);
    }
}

fn untyped_sites() -> impl Iterator<Item = (u32, &'static AtomicU32)> {
    let counted = |id: u32| Some((id, UNTYPED.get(id as usize).filter(|count| count.load(Relaxed) != 0)?));
    (1..=LAST_UNTYPED.load(Relaxed)).filter_map(counted)
}

pub fn reset() {
    BUFFERS.iter().for_each(|count| count.store(0, Relaxed));
    untyped_sites().for_each(|(_, count)| count.store(0, Relaxed));
    PRINTED.store(0, Relaxed);
}

pub fn print(reports: &Reports) {
    let counts = BUFFERS.each_ref().map(|count| count.load(Relaxed));
    let ([typed, typed_heap, bytes, bytes_heap, unknown], all) = (counts, counts.iter().sum());
    if PRINTED.swap(all, Relaxed) == all {
        return;
    }
    let prefix = rank().map_or("typeart:".into(), |rank| format!("typeart: rank {rank}:"));
    let (typed, bytes) = (typed + typed_heap, bytes + bytes_heap);
    let [errors, warnings, suppressed] =
        [Some(Severity::Error), Some(Severity::Warning), None].map(|severity| reports.seen.number(severity));
    let mut text = format!(
        "{prefix} {} buffers checked, {unknown} unknown\n\
         {prefix} checked: {typed} typed, {bytes} bytes; of these on the heap: {typed_heap} typed, {bytes_heap} bytes\n\
         {prefix} sites reported: {errors} errors, {warnings} warnings, {suppressed} suppressed\n",
        typed + bytes
    );
    let mut sites: Vec<_> = untyped_sites().map(|(id, count)| (count.load(Relaxed), id)).collect();
    sites.sort_unstable_by(|a, b| b.cmp(a));
    for &(count, id) in sites.iter().take(LISTED_SITES) {
        let from = report::location(SiteId::passed(id).site().origin);
        let _ = writeln!(
            text,
            "{prefix} {count} of the bytes buffers came from {}:{}",
            Plain(&from.file),
            from.line
        );
    }
    log::write_error(text.as_bytes());
}
