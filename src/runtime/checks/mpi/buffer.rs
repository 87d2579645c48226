//! Holds one buffer of a call against the memory that it lies in.

use super::amount::{Extent, Use, run_of};
use super::library::Handle;
use super::{arrays, datatype};
use crate::index::Entry;
use crate::matcher::routine::Routine;
use crate::matcher::witness::{self, Pointer};
use crate::matcher::{self, Cohesion, Fault, Layout, Part, Rules, Run, Verdict};
use crate::memory::{self, Block, heap};
use crate::model::SiteId;
use crate::report;
use crate::sys::OPTIONS;
use typeart_layout::finding::{Kind, Severity};
use typeart_layout::mpi::Symbol::PMPI_Type_f2c;
use typeart_layout::mpi::{Amount, Role};

/// What the source shows of a buffer.
#[derive(Clone, Copy)]
pub struct Source {
    /// The variable that the address was computed from, or 0.
    pub anchor: usize,
    pub witness: Option<SiteId>,
    /// The begin and the end of the `std::vector` that it was taken from, or zeros. For a Fortran section, 0 and its end.
    pub vector: [usize; 2],
}

pub struct Check<'a, 'frame> {
    pub it: Use<'a, 'frame>,
    pub source: Source,
    /// That of its address.
    pub record: Option<Entry>,
}

/// From the first byte that a call touches through a buffer to just after its last.
type Span = (i64, i64);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Touches(Span),
    /// It has no data, or cannot be checked.
    Untouched,
    /// It has had an error, so no other check should use it.
    Faulty,
}

impl Source {
    /// For a row of a predefined datatype, if another like it has been found correct and this one is too.
    #[inline(always)]
    pub fn routine(&self, address: usize, record: Entry, count: i64, datatype: Handle) -> Option<Span> {
        let routine = Routine::new(record, witness::site_of(address, self.witness), datatype.0);
        let end = routine.end_of(record, address, count)?;
        let is_shown_whole = (self.anchor == 0 || self.anchor == record.start)
            && (self.vector[1] == 0 || end <= self.vector[1]);
        is_shown_whole.then_some((address as i64, end as i64))
    }
}

impl Check<'_, '_> {
    #[inline(always)]
    pub fn run(&self) -> Outcome {
        let Use { call, buffer } = self.it;
        if let (Amount::Count(count), Some(datatype), Some(record)) =
            (buffer.amount, buffer.datatype, self.record)
            && let datatype = call.handle(datatype, PMPI_Type_f2c)
            && let Some(span) = self.source.routine(self.it.address(), record, call.count(count), datatype)
        {
            return Outcome::Touches(span);
        }
        self.run_any()
    }

    #[inline(never)]
    fn run_any(&self) -> Outcome {
        let Use { call, buffer } = self.it;
        if !matches!(buffer.amount, Amount::Count(_)) && !arrays::of_buffer_fit(self.it, Rules::chosen()) {
            return Outcome::Faulty;
        }
        let Some(extent) = self.it.extent() else { return Outcome::Untouched };
        if let (Extent::Row(count @ 1.., _), Some(argument)) = (extent, buffer.datatype)
            && let handle = call.handle(argument, PMPI_Type_f2c)
            && let Some(run) = datatype::known_predefined(handle).and_then(|it| it.run(0, count))
            && self.is_known_match(run)
        {
            self.record.and_then(|record| {
                Routine::note(self.it.address(), record, self.source.witness, handle.0, run)
            });
            return Outcome::Touches(self.span(run));
        }
        self.run_fully(extent)
    }

    #[inline(always)]
    fn span(&self, run: Run) -> Span {
        Run { offset: run.offset.saturating_add(self.it.address() as i64), ..run }.span()
    }

    /// Whether there is nothing to report, if that takes no more than questions that have been answered before.
    #[inline(always)]
    fn is_known_match(&self, run: Run) -> bool {
        let (address, rules) = (self.it.address(), Rules::chosen());
        let block = (!run.is_empty() && !OPTIONS.stats)
            .then(|| matcher::known_match(address, self.record, run, rules));
        block.flatten().is_some_and(|block| {
            (self.source.anchor == 0 || self.source.anchor == block.start)
                && Pointer::passed(address, self.source.witness)
                    .is_none_or(|it| it.accepts(&block, run, rules))
                && self.beyond_size(run, &block).is_none()
                && self.beyond_section(run).is_none()
                && Pointer::to_owning_object(address, self.source.witness, run).is_none()
        })
    }

    #[inline(never)]
    fn run_fully(&self, extent: Extent) -> Outcome {
        if !arrays::has_sound_counts(self.it, extent) {
            return Outcome::Faulty;
        }
        let Some(data) = self.it.data(extent) else {
            report::count(self.it.call.site, None, false);
            return Outcome::Untouched;
        };
        let Some(run) = Some(run_of(&data)).filter(|run| !run.is_empty()) else { return Outcome::Untouched };
        if let Role::MakesWindow { .. } = self.it.call.row.function.role {
            self.weaken_if_contradicted();
        }
        let is_sound =
            self.is_known_match(run) || self.report(self.shifted(self.verdict(run), extent), run, extent);
        if is_sound { Outcome::Touches(self.span(run)) } else { Outcome::Faulty }
    }

    /// Other ranks' calls are held against a window's type, and their pointers are out of sight.
    fn weaken_if_contradicted(&self) {
        let address = self.it.address();
        if Pointer::passed(address, self.source.witness)
            .is_some_and(|it| it.judges(Block::find(address), Rules::chosen()))
        {
            memory::weaken(address);
        }
    }

    /// A `w` collective's displacements count bytes. A mismatch that comes only from those is told apart.
    fn shifted(&self, verdict: Verdict, extent: Extent) -> Verdict {
        let (Some(Fault::Mismatch(clash)), Amount::Typed(_), Extent::Slots(peers)) =
            (verdict.fault, self.it.buffer.amount, extent)
        else {
            return verdict;
        };
        let align = |part: Part| Part {
            offset: part.offset - part.offset.checked_rem(part.stride).unwrap_or(0),
            ..part
        };
        let aligned =
            self.it.parts(peers).and_then(|parts| Layout::of(parts.into_iter().map(align), Cohesion::Loose));
        let fits = aligned.is_some_and(|layout| self.verdict(Run::once(0, &layout)).fault.is_none());
        if fits { Verdict { fault: Some(Fault::Shift(clash)), ..verdict } } else { verdict }
    }

    #[inline(never)]
    fn verdict(&self, run: Run) -> Verdict {
        let (address, rules) = (self.it.address(), Rules::chosen());
        let strayed =
            (self.source.anchor != 0).then(|| matcher::strayed(self.source.anchor, address, run)).flatten();
        let by_allocation = |rules| matcher::check(address, run, rules);
        strayed.unwrap_or_else(|| match Pointer::passed(address, self.source.witness) {
            Some(pointer) => pointer.weigh(run, rules, by_allocation),
            None => {
                by_allocation(Rules { only_bounds: !rules.strict && self.may_be_carved_unseen(), ..rules })
            }
        })
    }

    /// Plain code may keep another type in part of a work array, as with `(int*)(work + n)`, and no cast of its is seen.
    fn may_be_carved_unseen(&self) -> bool {
        let is_inside = |block: Block| block.start != self.it.address() && !block.ty.is_record();
        self.it.call.is_of_plain_code() && Block::find(self.it.address()).is_some_and(is_inside)
    }

    /// The size of the vector, if the run ends between that and its capacity.
    #[inline(always)]
    fn beyond_size(&self, run: Run, block: &Block) -> Option<usize> {
        let [begin, end] = self.source.vector;
        let is_its_block = begin == block.start && (begin..=begin + block.size).contains(&end);
        (is_its_block && self.span(run).1 > end as i64).then(|| (end - begin) / block.ty.size)
    }

    /// The bytes that the section has and that the run needs, if that leaves it. A datatype with gaps may well be meant
    /// to stride on from the section's start.
    #[inline(always)]
    fn beyond_section(&self, run: Run) -> Option<(i64, i64)> {
        let ([0, end @ (1..)], start) = (self.source.vector, self.it.address() as i64) else { return None };
        let needed = self.span(run).1 - start;
        (run.is_dense() && start + needed > end as i64).then_some((end as i64 - start, needed))
    }

    /// Only `stats` asks.
    fn is_judged_by_pointer(&self, memory: Option<Block>) -> bool {
        let judges = |pointer: Pointer| pointer.judges(memory, Rules::chosen());
        OPTIONS.stats && Pointer::passed(self.it.address(), self.source.witness).is_some_and(judges)
    }

    /// False after an error.
    #[inline(never)]
    fn report(&self, verdict: Verdict, run: Run, extent: Extent) -> bool {
        let (call, address) = (self.it.call, self.it.address());
        let is_by_pointer = verdict.block.is_some_and(|block| block.stands_for_pointer());
        let memory = if is_by_pointer { Block::around(address) } else { verdict.block };
        report::count(call.site, memory, is_by_pointer || self.is_judged_by_pointer(memory));
        let (subject, action) =
            (report::Subject::from(call.origin()).with(memory), || self.it.action(extent));
        if let Some(freed) = memory.is_none().then(|| heap::freed_at(self.span(run).0 as usize)).flatten() {
            report::use_after_free(subject, freed, action);
            return false;
        }
        report::fault_in("the buffer", subject, &verdict, || {
            (action(), memory.iter().filter(|_| is_by_pointer).map(report::allocation).collect())
        });
        if verdict.is_error() {
            return false;
        }
        let warn = |kind, problem: &dyn Fn() -> String| {
            report::emit(kind, Severity::Warning, subject, || {
                (format!("{}, but {}", action(), problem()), memory.iter().map(report::allocation).collect())
            })
        };
        if let Some((block, size)) = memory.and_then(|block| Some((block, self.beyond_size(run, &block)?))) {
            warn(Kind::BufferOverflow, &|| {
                format!("the vector's size is {size}, and only its capacity is {}", block.count())
            });
        }
        if let Some((held, needed)) = self.beyond_section(run) {
            warn(Kind::BufferOverflow, &|| {
                format!("the section has only {held} of the {needed} bytes needed")
            });
        }
        if let Some(site) = Pointer::to_owning_object(address, self.source.witness, run) {
            let name = site.site().ty.actual().name();
            warn(Kind::TypeMismatch, &|| {
                format!("those are the bytes of a {name}, which is not trivially copyable")
            });
        }
        true
    }
}
