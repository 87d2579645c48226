//! How much the checks could see, so that a user can tell a clean run from a blind one.

use super::{Reports, rank};
use crate::index::Table;
use crate::memory::Block;
use crate::model::{Origin, SiteId, units};
use crate::sys::{OPTIONS, log};
use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use typeart_layout::Purpose;
use typeart_layout::finding::{Plain, Severity};

const LISTED_SITES: usize = 10;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Sight {
    /// Its allocation gave it a type.
    Typed,
    /// Only the pointer did.
    TypedByPointer,
    Bytes,
    /// Its type counts only under `strict`.
    Weak,
    Unknown,
}

/// For each [`Sight`], those off the heap and those on it.
static BUFFERS: [[AtomicU64; 2]; 5] = [const { [const { AtomicU64::new(0) }; _] }; _];
/// By the site that a buffer without a type came from.
static UNTYPED: Tally = Tally::new();
/// By the call that was passed an unknown buffer.
static UNKNOWN: Tally = Tally::new();
/// The number of buffers when they were last printed.
static PRINTED: AtomicU64 = AtomicU64::new(u64::MAX);

static UNSEEN_CALLS: OnceLock<&str> = OnceLock::new();

/// The MPI calls of plain code are not checked, for this reason.
pub fn miss_plain_calls(reason: &'static str) {
    UNSEEN_CALLS.get_or_init(|| reason);
}

/// A count for each site.
struct Tally {
    counts: Table<AtomicU32>,
    last: AtomicU32,
}

impl Tally {
    const fn new() -> Self {
        Self { counts: Table::new(), last: AtomicU32::new(0) }
    }

    fn add(&self, site: SiteId) {
        self.counts.get_or_map(site.get() as usize).inspect(|count| _ = count.fetch_add(1, Relaxed));
        self.last.fetch_max(site.get(), Relaxed);
    }

    fn counted(&self) -> impl Iterator<Item = (SiteId, &AtomicU32)> {
        let counts = (1..=self.last.load(Relaxed))
            .filter_map(|id| Some((SiteId::passed(id), self.counts.get(id as usize)?)));
        counts.filter(|(_, count)| count.load(Relaxed) != 0)
    }

    /// The lines of the source with the highest counts.
    fn most(&self) -> Vec<(u64, String)> {
        let mut lines = BTreeMap::<_, u64>::new();
        for (site, count) in self.counted() {
            let Origin { file, line, directory, purpose, name, .. } = site.site().origin;
            let function = if file.is_empty() && *purpose == Purpose::Call { *name } else { "" };
            *lines.entry((*file, *line, *directory, function)).or_default() += u64::from(count.load(Relaxed));
        }
        let place = |file: &str, line, function: &str| match file {
            "" if !function.is_empty() => format!("{function} in plain code"),
            "" => "an unknown place".into(),
            _ => format!("{}:{line}", Plain(file)),
        };
        let mut most: Vec<_> = lines
            .into_iter()
            .map(|((file, line, _, function), count)| (count, place(file, line, function)))
            .collect();
        most.sort_by_key(|&(count, _)| std::cmp::Reverse(count));
        most.truncate(LISTED_SITES);
        most
    }
}

/// Counts one buffer of a call. `is_by_pointer` says that the pointer's type was held against the call.
#[inline]
pub fn count(call: SiteId, memory: Option<Block>, is_by_pointer: bool) {
    if !OPTIONS.stats {
        return;
    }
    let sight = match memory {
        _ if is_by_pointer => Sight::TypedByPointer,
        Some(block) if block.ty.is_bytes() || block.ty.is_raw_storage() => Sight::Bytes,
        Some(block) if block.site.is_weak() && !OPTIONS.strict => Sight::Weak,
        Some(_) => Sight::Typed,
        None => Sight::Unknown,
    };
    let is_on_heap = memory.is_some_and(|block| block.is_on_heap());
    BUFFERS[sight as usize][usize::from(is_on_heap)].fetch_add(1, Relaxed);
    match (sight, memory) {
        (Sight::Unknown, _) => UNKNOWN.add(call),
        (Sight::Bytes | Sight::Weak, Some(block)) => {
            UNTYPED.add(block.site.site().owner.unwrap_or(block.site))
        }
        _ => {}
    }
}

pub fn reset() {
    BUFFERS.iter().flatten().for_each(|count| count.store(0, Relaxed));
    UNTYPED.counted().chain(UNKNOWN.counted()).for_each(|(_, count)| count.store(0, Relaxed));
    PRINTED.store(0, Relaxed);
}

/// The names in the option `allocator` that no loaded unit calls. It takes a lock below that of the reports.
pub fn unused_allocators() -> Vec<&'static str> {
    units::lock().allocators.iter().filter(|(_, is_used)| !**is_used).map(|(name, _)| *name).collect()
}

pub fn print(reports: &Reports, unused_allocators: &[&str]) {
    let counts = BUFFERS.each_ref().map(|counts| counts.each_ref().map(|count| count.load(Relaxed)));
    let all = counts.iter().flatten().sum();
    if PRINTED.swap(all, Relaxed) == all {
        return;
    }
    let [typed, by_pointer, bytes, weak, unknown] = counts.map(|[off, on]| off + on);
    let [typed_heap, by_pointer_heap, bytes_heap, weak_heap, _] = counts.map(|[_, on]| on);
    let (typed, typed_heap) = (typed + by_pointer, typed_heap + by_pointer_heap);
    let (bytes, bytes_heap) = (bytes + weak, bytes_heap + weak_heap);
    let [errors, warnings, suppressed] =
        [Some(Severity::Error), Some(Severity::Warning), None].map(|severity| reports.seen.number(severity));
    let prefix = rank().map_or("typeart:".into(), |rank| format!("typeart: rank {rank}:"));
    let mut text = String::new();
    let mut say = |line: String| _ = writeln!(text, "{prefix} {line}");
    say(format!("{} buffers checked, {unknown} unknown", typed + bytes));
    say(format!(
        "checked: {typed} typed, {bytes} bytes; of these on the heap: {typed_heap} typed, {bytes_heap} bytes"
    ));
    say(format!("sites reported: {errors} errors, {warnings} warnings, {suppressed} suppressed"));
    if let Some(reason) = UNSEEN_CALLS.get() {
        say(format!("MPI calls from plain code and through pointers may have gone unseen: {reason}"));
    }
    if by_pointer != 0 {
        say(format!("{by_pointer} of the typed buffers had only their pointer's type"));
    }
    if weak != 0 {
        say(format!("{weak} of the bytes buffers had a type that counts only with strict"));
    }
    for (count, place) in UNTYPED.most() {
        say(format!("{count} of the bytes buffers came from {place}"));
    }
    for (count, place) in UNKNOWN.most() {
        say(format!("{count} of the unknown buffers were used at {place}"));
    }
    for rule in reports.suppressions.rules() {
        match (OPTIONS.collect.as_deref().filter(|folder| folder.is_dir()), rule.has_matched()) {
            // `typeart run` lists the lines that no process of the job has left a mark for.
            (Some(folder), true) => _ = std::fs::File::create(folder.join(rule.mark())),
            (None, false) => say(rule.unmatched()),
            _ => {}
        }
    }
    log::write_error(text.as_bytes());
    for name in unused_allocators {
        log::warn(format_args!(
            "the option allocator names '{}', which this program never calls",
            Plain(name)
        ));
    }
}
