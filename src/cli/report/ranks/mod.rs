//! Compares the ledgers of the ranks of each job. It draws a conclusion only from calls that both sides have recorded, so
//! what is missing can hide a fault but never invent one.

mod catalogue;
mod collectives;
mod disagreements;
mod job;
mod members;
mod messages;
mod open_receives;
mod read;
#[cfg(test)]
mod tests;
mod windows;

use super::merge::plural;
use catalogue::Catalogue;
use job::Job;
use read::Gap;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, IsTerminal, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use typeart_layout::finding::{Finding, Location, Note, Severity};
use typeart_layout::ledger::Process;
use typeart_layout::suppressions::Suppressions;

/// Of so many jobs it is said how they stood. A test suite may end many on purpose.
const TOLD_JOBS: usize = 5;
/// Progress is shown after each so many ledgers.
const PROGRESS_STEP: usize = 100;

#[derive(Default)]
pub struct Comparison {
    pub findings: Vec<(Finding, BTreeSet<u32>)>,
    /// How the jobs stood that were cut short, and what could not be compared.
    pub notes: Vec<Note>,
}

type Files = Vec<(Process, PathBuf)>;

/// Launchers may give two jobs one identity. That shows as a rank that is there twice, or as two launchers on one host.
fn is_one_job(files: &Files) -> bool {
    let hosts: BTreeSet<_> = files.iter().map(|(it, _)| it.host).collect();
    let launchers: BTreeSet<_> = files.iter().map(|(it, _)| it.launcher).collect();
    hosts.len() == launchers.len() && files.windows(2).all(|pair| pair[0].0.rank != pair[1].0.rank)
}

fn group_by<K: Ord>(files: Files, key: impl Fn(&Process) -> K) -> Vec<Files> {
    let mut groups = BTreeMap::<K, Files>::new();
    files.into_iter().for_each(|file| groups.entry(key(&file.0)).or_default().push(file));
    groups.into_values().collect()
}

/// Each has its ranks in rising order.
fn jobs_of(mut files: Files) -> Vec<Files> {
    files.sort_by_key(|(process, _)| process.rank);
    let split =
        |files: Files| if is_one_job(&files) { vec![files] } else { group_by(files, |it| it.launcher) };
    group_by(files, |it| (it.job, it.size)).into_iter().flat_map(split).collect()
}

/// Applies the options that the finding's rank ran with.
fn review(mut finding: Finding, process: &Process) -> Option<Finding> {
    finding.severity = if process.is_strict { Severity::Error } else { finding.severity };
    let file = process.suppressions.as_ref().and_then(|path| File::open(OsStr::from_bytes(path)).ok());
    let suppressions = file.and_then(|file| Suppressions::read(file, "", drop).ok());
    (!suppressions.is_some_and(|it| it.cover(&finding))).then_some(finding)
}

pub fn compare(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Comparison {
    // A ledger may be reached by a link too.
    let paths: BTreeSet<_> =
        paths.into_iter().map(|path| fs::canonicalize(&path).unwrap_or(path.as_ref().into())).collect();
    let (mut gaps, mut files, all) = (BTreeMap::<Gap, u64>::new(), Files::new(), paths.len());
    let mut note_gap = |gap, ranks: usize| *gaps.entry(gap).or_default() += ranks as u64;
    for path in paths {
        read::process(&path).map_or_else(|gap| note_gap(gap, 1), |process| files.push((process, path)));
    }
    let (mut comparison, mut catalogue, mut told_jobs) = (Comparison::default(), Catalogue::default(), 0);
    let (mut done, mut unreadable, shows_progress) =
        (0, all - files.len(), all >= PROGRESS_STEP && io::stderr().is_terminal());
    for files in jobs_of(files) {
        if !is_one_job(&files) {
            note_gap(Gap::Ambiguous, files.len());
            continue;
        }
        let absent = files[0].0.size as usize - files.len();
        note_gap(Gap::Missing, absent.saturating_sub(unreadable));
        unreadable = unreadable.saturating_sub(absent);
        let mut job = Job::default();
        for (process, path) in &files {
            let found =
                read::ledger(path, &mut catalogue).map(|ledger| job.add(process.rank, ledger, &catalogue));
            found.unwrap_or_else(|gap| [gap].into()).into_iter().for_each(|gap| note_gap(gap, 1));
            done += 1;
            if shows_progress && done % PROGRESS_STEP == 0 {
                let _ = write!(io::stderr(), "\rtypeart: comparing ledger {done} of {all}");
            }
        }
        let (findings, notes) = job.finish(&mut catalogue);
        for (finding, ranks) in findings {
            let (process, _) =
                &files[files.partition_point(|(it, _)| Some(it.rank) < finding.rank).min(files.len() - 1)];
            comparison.findings.extend(review(finding, process).map(|finding| (finding, ranks)));
        }
        told_jobs += usize::from(!notes.is_empty());
        comparison.notes.extend(notes.into_iter().filter(|_| told_jobs <= TOLD_JOBS));
    }
    if shows_progress {
        let _ = write!(io::stderr(), "\r\x1b[K");
    }
    let untold = told_jobs
        .checked_sub(TOLD_JOBS)
        .filter(|&it| it != 0)
        .map(|it| format!("{} ended so too", plural(it as u64, "more job")));
    let gaps: Vec<_> = gaps
        .iter()
        .filter(|it| *it.1 != 0)
        .map(|(gap, &ranks)| format!("{} {}", plural(ranks, "rank"), gap.reason()))
        .collect();
    let gaps = (!gaps.is_empty()).then(|| format!("not compared in full: {}", gaps.join("; ")));
    comparison.notes.extend(
        untold.into_iter().chain(gaps).map(|message| Note { location: Location::default(), message }),
    );
    comparison
}
