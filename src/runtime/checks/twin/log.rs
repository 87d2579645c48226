//! The reports of a kernel's failed assertions. The matcher judges each again, and has the last word.

use super::{Launch, declared};
use crate::matcher::{self, Fault, Layout, Rules, Run};
use crate::memory::Block;
use crate::model::{SiteId, Type};
use crate::report;
use crate::sys::OPTIONS;
use typeart_layout::track::*;
use typeart_layout::{Shape, Space};

impl Launch {
    /// The range that an entry of the log is about, as a block at 0.
    fn block(&self, size: usize, info: u64) -> Option<Block> {
        let space = *Space::ALL.get((info >> INFO_SPACE) as usize % 16)?;
        let block = match self.module.sites.get(site_in(info)) {
            Some(site) => declared(*site, size, space),
            None => *self.blocks.get(site_in(info) - self.module.sites.len())?,
        };
        let ty = if info & IS_LOOSE == 0 { block.ty } else { Type::bytes() };
        Some(Block { start: 0, size, ty, shape: Shape::Array, ..block })
    }

    fn explain(&self, assertion: SiteId, entry: &[u64], thread: impl Fn(&[u64]) -> String) -> Option<()> {
        let [offset, size, count] =
            [LOG_OFFSET, LOG_SIZE, LOG_COUNT].map(|at| entry[at as usize].min(1 << 56) as i64);
        let (block, wanted) = (self.block(size as usize, entry[LOG_INFO as usize])?, assertion.site().ty);
        let wanted = if wanted.size == 0 { Type::bytes() } else { wanted };
        let run = Run { offset, count, stride: wanted.size as i64, item: &Layout::of_type(wanted)? };
        let verdict = Some(run)
            .filter(|run| !run.is_empty())
            .map(|run| matcher::in_block(block, run, Rules::default()));
        let verdict = verdict.filter(|verdict| !matches!(verdict.fault, Some(Fault::Sign(_))))?;
        report::fault_in("the memory", report::Subject::past(assertion.site().origin), &verdict, || {
            let (thread, count) = (thread(&entry[LOG_THREAD as usize..]), entry[LOG_COUNT as usize] as i64);
            (format!("{thread} of kernel '{}' expects {count} x {}", self.kernel, wanted.name()), Vec::new())
        });
        Some(())
    }

    /// `words` is the front of the launch block once the kernel has ended. `thread` names the six coordinates.
    pub fn report(&self, words: &[u64], thread: impl Fn(&[u64]) -> String) {
        let entries = words[LAUNCH_LOG as usize..].chunks_exact(LOG_WORDS as usize);
        // A crash may have stopped the thread that was writing an entry.
        let is_written = |entry: &[u64]| [0, LOG_SIZE, LOG_INFO].iter().all(|&at| entry[at as usize] != 0);
        for (entry, &site) in entries
            .zip(&self.module.tracking.assertions)
            .filter(|(entry, _)| OPTIONS.check && is_written(entry))
        {
            self.module.sites.get(site).and_then(|&site| self.explain(site, entry, &thread));
        }
    }
}
