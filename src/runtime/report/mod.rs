//! Tells the user what the checks of any API find: each finding once on standard error, with its count in the report
//! file, and in the exit status.
//!
//! A finding may come again in every turn of a loop. So it is first looked for by a hash of raw addresses, which takes no
//! lock and no system call. Only a new hash leads to names and lines, by which `seen` tells findings apart.

mod explain;
mod file;
mod fortran;
mod job;
pub mod left_out;
mod memo;
mod seen;
mod stack;
mod stats;

pub use explain::{allocation, fault, fault_in, use_after_free};
pub use file::ledger_paths;
pub use job::{identity as job_identity, wait_for_other_ranks};
pub use memo::Memo;
pub use stack::{Trace, file_of, key_of};
pub use stats::{count, miss_plain_calls};

use crate::memory::Block;
use crate::model::Origin;
use crate::sys::arch::Registers;
use crate::sys::lock::{Guard, Level, Lock};
use crate::sys::{KeepErrno, OPTIONS, SignalsHeld, log};
use file::Files;
use seen::{Count, Entry, Seen};
use std::fs::File;
use std::io::IsTerminal;
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use typeart_layout::Purpose;
use typeart_layout::finding::{self, Finding, Kind, Location, Note, PRINTED_PER_CALL, Severity};
use typeart_layout::suppressions::Suppressions;

unsafe extern "C" {
    static stdout: *mut libc::FILE;
}

const NO_RANK: u32 = u32::MAX;
static RANK: AtomicU32 = AtomicU32::new(NO_RANK);

/// What a finding is about. A site alone stands for a call that this thread is making now, with no buffer.
#[derive(Clone, Copy)]
pub struct Subject {
    at: &'static Origin,
    buffer: Option<&'static Origin>,
    stack: Stack,
}

#[derive(Clone, Copy)]
enum Stack {
    UnderWay,
    Kept(&'static Trace),
    Unknown,
}

impl From<&'static Trace> for Subject {
    fn from(trace: &'static Trace) -> Self {
        Self { stack: Stack::Kept(trace), ..trace.site.into() }
    }
}

impl From<&'static Origin> for Subject {
    fn from(at: &'static Origin) -> Self {
        Self { at, buffer: None, stack: Stack::UnderWay }
    }
}

impl Subject {
    /// For a site that ran earlier, or on a device. The thread's stack says nothing about it.
    pub fn past(at: &'static Origin) -> Self {
        Self { stack: Stack::Unknown, ..at.into() }
    }

    /// Names the buffer, unless one is named already.
    pub fn with(self, block: Option<Block>) -> Self {
        Self { buffer: self.buffer.or(block.map(|block| block.told_origin())), ..self }
    }
}

pub struct Reports {
    seen: Seen,
    suppressions: Suppressions,
    files: Files,
}

const NO_REPORTS: Reports =
    Reports { seen: Seen::NONE, suppressions: Suppressions::NONE, files: Files::NONE };
static REPORTS: Lock<Reports> = Lock::new(Level::Reports, NO_REPORTS);
static HAS_FAILED: AtomicBool = AtomicBool::new(false);
static HAS_HINTED: AtomicBool = AtomicBool::new(false);
/// By the hash of a finding's addresses. `None` if it is suppressed.
static REPEATS: Memo<Option<Count>> = Memo::new();

impl Default for Reports {
    fn default() -> Self {
        NO_REPORTS
    }
}

/// Its holder calls neither `free` nor the program.
struct Locked {
    reports: Guard<'static, Reports>,
    _signals: SignalsHeld,
}

fn lock() -> Locked {
    let _signals = SignalsHeld::new();
    Locked { reports: REPORTS.lock(), _signals }
}

/// What cannot be read is named in a warning, and suppresses nothing.
fn read_suppressions(path: &Path) -> Suppressions {
    let warn = |problem| log::warn(format_args!("{problem}"));
    File::open(path).and_then(|file| Suppressions::read(file, &format!("{path:?}"), warn)).unwrap_or_else(
        |error| {
            warn(format!("cannot read the suppressions file {path:?}: {error}"));
            Suppressions::NONE
        },
    )
}

pub fn start() {
    if !OPTIONS.check {
        return;
    }
    let suppressions = OPTIONS.suppressions.as_deref().map_or(Suppressions::NONE, read_suppressions);
    let files = Files::create();
    *lock().reports = Reports { seen: Seen::NONE, suppressions, files };
}

/// Whether an error was printed, and not left to `typeart run`.
pub fn has_failed() -> bool {
    HAS_FAILED.load(Relaxed)
}

/// A child of `fork` answers only for what it does itself.
pub fn forget_parent() {
    lock().reports.seen = Seen::NONE;
    REPEATS.clear();
    HAS_FAILED.store(false, Relaxed);
    stats::reset();
}

pub fn set_rank(rank: u32) {
    RANK.store(rank, Relaxed);
}

#[inline]
pub fn rank() -> Option<u32> {
    Some(RANK.load(Relaxed)).filter(|&rank| rank != NO_RANK)
}

/// Writes the counts so far. A launcher may kill this process as soon as another one has ended.
pub fn flush() {
    let _errno = KeepErrno::new();
    let unused_allocators = if OPTIONS.stats { stats::unused_allocators() } else { Vec::new() };
    let reports = &mut *lock().reports;
    reports.seen.repeated().for_each(|finding| _ = reports.files.append(finding));
    if OPTIONS.stats {
        stats::print(reports, &unused_allocators);
    }
}

impl Reports {
    /// Returns where its repeats are counted, and whether it is new. `None` if it is suppressed.
    fn take(&mut self, finding: Finding, is_cut: bool) -> Option<(Count, bool)> {
        if self.suppressions.cover(&finding) {
            self.seen.suppress(&finding);
            return None;
        }
        match self.seen.enter(finding, is_cut) {
            Entry::Known(count) => {
                count.fetch_add(1, Relaxed);
                Some((count, false))
            }
            Entry::New(finding, count, earlier) => {
                match (self.files.append(finding), earlier) {
                    (false, ..PRINTED_PER_CALL) => print(finding),
                    (false, PRINTED_PER_CALL) => print(&finding.standing_for_rest(PRINTED_PER_CALL)),
                    _ => {}
                }
                Some((count, true))
            }
        }
    }
}

fn print(finding: &Finding) {
    let colour = finding::wants_colour(std::io::stderr().is_terminal(), |name| std::env::var_os(name));
    let remark = finding.rank.map(|rank| format!("rank {rank}"));
    let mut text = finding.headline(colour) + &finding.note_lines(remark.as_deref(), colour);
    if finding.lacks_debug_information() && !HAS_HINTED.swap(true, Relaxed) {
        text += &finding::line(&Location::default(), None, finding::DEBUG_HINT, colour);
    }
    // One write, so that the lines of several ranks do not mix.
    log::write_error(text.as_bytes());
    HAS_FAILED.fetch_or(finding.severity == Severity::Error, Relaxed);
}

pub fn location(origin: &Origin) -> Location {
    let &Origin { file, directory, line, column, function, .. } = origin;
    Location { file: file.into(), line, column, function: function.into(), directory: directory.into() }
}

pub fn note(origin: &Origin, message: String) -> Note {
    Note { location: location(origin), message }
}

/// `describe` gives the message and the notes. It is not called for a repeat, and not under a lock.
/// The option `strict` makes a warning an error.
#[cold]
#[inline(never)]
pub fn emit(
    kind: Kind,
    severity: Severity,
    subject: impl Into<Subject>,
    describe: impl FnOnce() -> (String, Vec<Note>),
) {
    let (subject, here) = (subject.into(), Registers::here());
    let severity = if OPTIONS.strict { Severity::Error } else { severity };
    if let Some(count) = REPEATS.get(hash(kind, severity, subject, here)) {
        count.inspect(|count| _ = count.fetch_add(1, Relaxed));
        return;
    }
    // A handler that interrupted the allocator here could not wait for the reports, and so would miss their files.
    let (_errno, _signals) = (KeepErrno::new(), SignalsHeld::new());
    emit_new(kind, severity, subject, here, describe());
}

#[inline(never)]
fn hash(kind: Kind, severity: Severity, subject: Subject, here: Registers) -> u64 {
    let stack = match subject.stack {
        Stack::UnderWay => stack::hash(here),
        Stack::Kept(trace) => std::ptr::from_ref(trace).addr() as u64,
        Stack::Unknown => 0,
    };
    let [at, buffer] =
        [Some(subject.at), subject.buffer].map(|it| it.map_or(0, |it| std::ptr::from_ref(it).addr() as u64));
    [at, buffer, kind as u64, severity as u64].into_iter().fold(stack, memo::mix)
}

#[inline(never)]
fn emit_new(
    kind: Kind,
    severity: Severity,
    subject: Subject,
    here: Registers,
    (message, notes): (String, Vec<Note>),
) {
    let mut finding = Finding {
        version: finding::VERSION,
        kind: kind.name().into(),
        severity,
        location: location(subject.at),
        message,
        notes,
        stack: Vec::new(),
        origin: subject.buffer.filter(|origin| !origin.file.is_empty()).map(location),
        rank: rank(),
        count: 1,
    };
    let found = match subject.stack {
        Stack::UnderWay => Some(stack::callers(finding.location.clone(), here)),
        Stack::Kept(trace) => Some((trace.callers(), trace.is_cut)),
        Stack::Unknown => None,
    };
    if let Some((callers, _)) = &found {
        let deed = match subject.at {
            Origin { purpose: Purpose::Free, .. } => "frees it".into(),
            Origin { name: "", .. } => "makes the call".into(),
            Origin { name, .. } => format!("calls {name}"),
        };
        callers.add_to(&mut finding, &deed);
    }
    let is_cut = found.is_some_and(|(_, is_cut)| is_cut);
    let mut locked = lock();
    let taken = locked.reports.take(finding, is_cut);
    if !locked.reports.is_stand_in() {
        REPEATS.insert(hash(kind, severity, subject, here), taken.map(|(count, _)| count));
    }
    drop(locked);
    if taken.is_some_and(|(_, is_new)| is_new) && severity == Severity::Error && OPTIONS.halt_on_error {
        flush();
        // SAFETY: glibc's stream is always valid. Exit handlers are left out, since one may wait for other
        // ranks, and so are other streams, since a thread may be blocked on one.
        unsafe {
            libc::fflush(stdout);
            libc::_exit(OPTIONS.exit_code.into());
        }
    }
}
