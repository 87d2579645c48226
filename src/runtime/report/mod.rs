//! Tells the user what the checks of any API find: once for each site on standard error, with its count in
//! the report file, and in the exit status.

mod explain;
mod file;
mod job;
mod stats;

pub use explain::{allocation, fault, fault_in};
pub use job::wait_for_other_ranks;
pub use stats::count;

use crate::model::Origin;
use crate::sys::lock::{Guard, Level, Lock};
use crate::sys::{KeepErrno, OPTIONS, SignalsHeld, log};
use file::Files;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::IsTerminal;
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use typeart_layout::finding::{self, Finding, Kind, Location, Note, Severity};
use typeart_layout::suppressions::Suppressions;

unsafe extern "C" {
    static stdout: *mut libc::FILE;
}

const NO_RANK: u32 = u32::MAX;
static RANK: AtomicU32 = AtomicU32::new(NO_RANK);

/// A header's code has a site in every unit that includes it, so sites are told apart by their position.
type Key = (u32, u32, Kind, Severity, [&'static str; 2]);

pub struct Reports {
    /// `None` for a suppressed site. A finding's count is what the file does not have yet.
    seen: BTreeMap<Key, Option<Finding>>,
    suppressions: Suppressions,
    files: Files,
}

const NO_REPORTS: Reports =
    Reports { seen: BTreeMap::new(), suppressions: Suppressions::NONE, files: Files::NONE };
static REPORTS: Lock<Reports> = Lock::new(Level::Reports, NO_REPORTS);
static HAS_FAILED: AtomicBool = AtomicBool::new(false);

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
    *lock().reports = Reports { seen: BTreeMap::new(), suppressions, files };
}

/// Whether an error was printed, and not left to `typeart run`.
pub fn has_failed() -> bool {
    HAS_FAILED.load(Relaxed)
}

/// A child of `fork` answers only for what it does itself.
pub fn forget_parent() {
    lock().reports.seen.clear();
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
    let reports = &mut *lock().reports;
    reports
        .seen
        .values_mut()
        .flatten()
        .filter(|it| it.count != 0)
        .for_each(|it| _ = reports.files.append(it));
    if OPTIONS.stats {
        stats::print(reports);
    }
}

impl Reports {
    /// How many sites were reported with this severity, or suppressed.
    fn sites(&self, severity: Option<Severity>) -> usize {
        self.seen.values().filter(|finding| finding.as_ref().map(|it| it.severity) == severity).count()
    }
}

fn location(origin: &Origin) -> Location {
    let &Origin { file, directory, line, column, function, .. } = origin;
    Location { file: file.into(), line, column, function: function.into(), directory: directory.into() }
}

pub fn note(origin: &Origin, message: String) -> Note {
    Note { location: location(origin), message }
}

/// `describe` gives the message and the notes. It is called only the first time, and not under a lock.
/// The option `strict` makes a warning an error.
#[cold]
pub fn emit(
    kind: Kind,
    severity: Severity,
    at: &'static Origin,
    describe: impl FnOnce() -> (String, Vec<Note>),
) {
    let _errno = KeepErrno::new();
    let severity = if OPTIONS.strict { Severity::Error } else { severity };
    let key = (at.line, at.column, kind, severity, [at.file, at.directory]);
    let repeats = |reports: &mut Reports| {
        reports.seen.get_mut(&key).map(|seen| seen.iter_mut().for_each(|it| it.count += 1)).is_some()
    };
    if repeats(&mut lock().reports) {
        return;
    }
    let (message, notes) = describe();
    let mut finding = Finding {
        version: finding::VERSION,
        kind: kind.name().into(),
        severity,
        location: location(at),
        message,
        notes,
        stack: Vec::new(),
        origin: None,
        rank: rank(),
        count: 1,
    };
    let mut locked = lock();
    let reports = &mut *locked.reports;
    if repeats(reports) {
        return;
    }
    if reports.suppressions.cover(&finding) {
        reports.seen.insert(key, None);
        return;
    }
    if !reports.files.append(&mut finding) {
        let colour = finding::wants_colour(std::io::stderr().is_terminal(), |name| std::env::var_os(name));
        let remark = finding.rank.map(|rank| format!("rank {rank}"));
        // One write, so that the lines of several ranks do not mix.
        log::write_error(
            (finding.headline(colour) + &finding.note_lines(remark.as_deref(), colour)).as_bytes(),
        );
        HAS_FAILED.fetch_or(severity == Severity::Error, Relaxed);
    }
    reports.seen.insert(key, Some(finding));
    drop(locked);
    if severity == Severity::Error && OPTIONS.halt_on_error {
        flush();
        // SAFETY: glibc's stream is always valid. Exit handlers are left out, since one may wait for other
        // ranks, and so are other streams, since a thread may be blocked on one.
        unsafe {
            libc::fflush(stdout);
            libc::_exit(OPTIONS.exit_code.into());
        }
    }
}
