//! The findings that this process has had. Two are one if their kind, severity, stack and buffer's origin agree, as they
//! read in the source: the instances of a template, and the copies of an unrolled loop, make no difference.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use typeart_layout::finding::{Finding, Identity, Position, Severity};

/// How many findings of one kind and severity a call gets. One more stands for all the rest. Fewer are printed, but a
/// baseline must tell each caller of a wrapper from the others.
const REPORTS_PER_CALL: usize = 2000;

/// How often a finding has happened since it was last written. Repeats add to it without a lock.
pub type Count = &'static AtomicU64;

struct Reported {
    finding: Finding,
    identity: Identity,
    /// Its stack goes on beyond what was walked.
    is_cut: bool,
    count: Count,
}

#[derive(Default)]
pub struct Seen {
    by_call: BTreeMap<(Position, String, Severity), Vec<Reported>>,
    suppressed: std::collections::BTreeSet<Identity>,
}

pub enum Entry<'a> {
    Known(Count),
    /// With the number of those that its call has had before.
    New(&'a mut Finding, Count, usize),
}

impl Reported {
    /// A deep recursion hides its outer callers, some or all.
    fn is_like(&self, other: &Finding, is_cut: bool) -> bool {
        let (own, others) = (&self.finding.stack, &other.stack);
        self.finding.origin == other.origin
            && ((is_cut && own.starts_with(others)) || (self.is_cut && others.starts_with(own)))
    }
}

impl Seen {
    pub const NONE: Self = Self { by_call: BTreeMap::new(), suppressed: std::collections::BTreeSet::new() };

    /// It takes none of its call's reports.
    pub fn suppress(&mut self, finding: &Finding) {
        self.suppressed.insert(finding.identity());
    }

    pub fn enter(&mut self, mut finding: Finding, mut is_cut: bool) -> Entry<'_> {
        let (call, identity) = (finding.call().clone(), finding.identity());
        let reported =
            self.by_call.entry((call.position(), finding.kind.clone(), finding.severity)).or_default();
        let known = reported.iter().find(|it| it.identity == identity || it.is_like(&finding, is_cut));
        if let Some(known) = known.or(reported.get(REPORTS_PER_CALL)) {
            return Entry::Known(known.count);
        }
        if reported.len() == REPORTS_PER_CALL {
            (finding, is_cut) = (finding.standing_for_rest(REPORTS_PER_CALL), false);
        }
        let index = reported.len();
        reported.push(Reported { finding, identity, is_cut, count: Box::leak(Box::default()) });
        let Reported { finding, count, .. } = &mut reported[index];
        Entry::New(finding, count, index)
    }

    /// Those that have happened again since this was last asked, each with the number of its repeats.
    pub fn repeated(&mut self) -> impl Iterator<Item = &mut Finding> {
        self.by_call.values_mut().flatten().filter_map(|it| {
            it.finding.count = it.count.swap(0, Relaxed);
            (it.finding.count != 0).then_some(&mut it.finding)
        })
    }

    /// How many were reported with this severity, or suppressed.
    pub fn number(&self, severity: Option<Severity>) -> usize {
        let Some(severity) = severity else { return self.suppressed.len() };
        self.by_call.iter().filter(|(key, _)| key.2 == severity).map(|(_, reported)| reported.len()).sum()
    }
}
