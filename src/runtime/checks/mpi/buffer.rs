//! Works out which memory a call touches through one of its buffers, and has it checked.

use super::Call;
use super::abi::{MESSAGE_NO_PROC, NO_OP};
use super::communicator::{Communicator, Peers};
use super::datatype::{self, Datatype};
use super::library::{Handle, integer_at};
use crate::matcher::witness::Pointer;
use crate::matcher::{self, Cohesion, Fault, Layout, Part, Rules, Run, Verdict};
use crate::memory::Block;
use crate::model::SiteId;
use crate::report;
use crate::sys::OPTIONS;
use std::borrow::Cow;
use std::num::NonZeroUsize;
use typeart_layout::mpi::Symbol::{PMPI_Comm_f2c, PMPI_Message_f2c, PMPI_Op_f2c, PMPI_Type_f2c};
use typeart_layout::mpi::{Access, Action, Amount, Argument, Buffer, When};

static BYTE: Layout = Layout::bytes(1);

/// One buffer of one call. Its methods return `None` where MPI will not touch it, or will refuse the call.
struct Use<'a, 'frame> {
    call: &'a Call<'frame>,
    buffer: &'a Buffer,
    /// The variable that the address was computed from, or 0.
    anchor: usize,
    witness: Option<SiteId>,
}

/// The start of a block on the heap. Whole blocks are too slow to hand up through the calls here.
type HeapBlock = NonZeroUsize;

#[inline(always)]
fn on_heap(block: Block) -> Option<HeapBlock> {
    block.is_on_heap().then(|| NonZeroUsize::new(block.allocation_start()))?
}

/// Returns the block that the buffer lies in.
#[inline]
pub fn check(call: &Call, buffer: &Buffer, anchor: usize, witness: Option<SiteId>) -> Option<HeapBlock> {
    let it = Use { call, buffer, anchor, witness };
    let (address, abi) = (call.buffer(buffer.address), call.library.abi);
    if address == abi.in_place || address == abi.buffer_automatic || !it.matters()? {
        return None;
    }
    it.check()
}

impl Use<'_, '_> {
    #[inline(always)]
    fn communicator(&self) -> Option<Communicator<'_>> {
        Communicator::new(
            self.call.library,
            self.call.handle(self.call.row.function.arguments - 1, PMPI_Comm_f2c),
        )
    }

    fn is_neighbourhood(&self) -> bool {
        matches!(self.call.row.function.action, Action::Neighbourhood(_))
    }

    /// `None` also for a root's buffer on another process.
    #[inline(always)]
    fn peers(&self) -> Option<Peers> {
        let communicator = self.communicator()?;
        match self.buffer.when {
            When::Root(root) => communicator.peers_of_root(self.call.integer(root)),
            _ if self.is_neighbourhood() => communicator.neighbours(self.buffer.access == Access::Read),
            _ => communicator.peers(),
        }
    }

    #[inline(always)]
    fn matters(&self) -> Option<bool> {
        let (call, library) = (self.call, self.call.library);
        let is_peer = |rank| call.integer(rank) != library.abi.proc_null;
        Some(match self.buffer.when {
            When::Always => true,
            When::Peer(rank) => is_peer(rank),
            When::EitherPeer(destination, source) => is_peer(destination) || is_peer(source),
            When::Operand { peer, operation } => {
                is_peer(peer) && call.handle(operation, PMPI_Op_f2c) != library.constant(NO_OP)
            }
            When::Message(message) => {
                // SAFETY: the program passes the address of a message.
                (unsafe { call.handle_at(call.pointer(message)?, 0, PMPI_Message_f2c) })
                    != library.constant(MESSAGE_NO_PROC)
            }
            // A buffer with slots asks for its peers in any case.
            When::Root(_) => !matches!(self.buffer.amount, Amount::Count(_)) || self.peers().is_some(),
            // The root's own group in an intercommunicator passes `MPI_ROOT` or `MPI_PROC_NULL`.
            When::Member(root) => call.integer(root) >= 0,
            When::NotFirstRank => self.communicator()?.rank()? != 0,
            When::HasDestinations => self.peers()?.present().next().is_some(),
        })
    }

    /// An element of an array that has one for each peer. A null array gives 0, and an error from MPI.
    fn element(&self, array: Argument, slot: usize, wide: bool) -> i64 {
        // SAFETY: MPI is about to read the same element.
        self.call
            .pointer(array)
            .map_or(0, |array| unsafe { integer_at(array, slot, wide || self.call.row.function.large) })
    }

    #[inline]
    fn check(&self) -> Option<HeapBlock> {
        let call = self.call;
        let mut group = None;
        let count = match self.buffer.amount {
            Amount::One => 1,
            Amount::Count(count) => call.integer(count),
            Amount::Partitions { partitions, count } => {
                call.integer(partitions).max(0).saturating_mul(call.integer(count))
            }
            Amount::Each(count) => {
                let (count, peers) = (call.integer(count), self.peers()?);
                if peers.absent != 0 {
                    return self.slots(peers, |slot| (count.saturating_mul(slot as i64), count));
                }
                group = Some(peers);
                count.saturating_mul(peers.slots as i64)
            }
            Amount::Varying(counts) => {
                return self.slots(self.peers()?, |slot| {
                    (self.element(counts + 1, slot, false), self.element(counts, slot, false))
                });
            }
            Amount::Typed(counts) => return self.typed_slots(counts),
            Amount::Share { count, varying } if call.buffer(0) != call.library.abi.in_place => {
                match varying {
                    true => self.element(count, self.communicator()?.rank()?.try_into().ok()?, false),
                    false => call.integer(count),
                }
            }
            Amount::Total { count, varying } | Amount::Share { count, varying } => {
                let ranks = self.communicator()?.size()?;
                match varying {
                    true => (0..ranks as usize)
                        .map(|rank| self.element(count, rank, false))
                        .fold(0, i64::saturating_add),
                    false => call.integer(count).saturating_mul(ranks),
                }
            }
        };
        if count <= 0 {
            return None;
        }
        let predefined = |argument| datatype::known_predefined(call.handle(argument, PMPI_Type_f2c));
        let run = self.buffer.datatype.and_then(predefined).and_then(|datatype| datatype.run(0, count));
        match self.known_match(run) {
            Some(block) => block,
            None => self.check_fully(count, group),
        }
    }

    #[inline(never)]
    fn check_fully(&self, count: i64, group: Option<Peers>) -> Option<HeapBlock> {
        let Some(argument) = self.buffer.datatype else {
            return self
                .judge(Some(Run { offset: 0, count, stride: 1, item: &BYTE }), || format!("{count} bytes"));
        };
        let datatype = self.datatype(self.call.handle(argument, PMPI_Type_f2c))?;
        self.judge(datatype.run(0, count), || self.amount(count, &datatype, group))
    }

    #[inline(always)]
    fn datatype(&self, handle: Handle) -> Option<Cow<'static, Datatype>> {
        if let Some(predefined) = datatype::known_predefined(handle) {
            return Some(Cow::Borrowed(predefined));
        }
        let Some(datatype) = datatype::find(self.call.library, handle) else {
            report::count(self.call.site, None, false);
            return None;
        };
        Some(Cow::Owned(datatype))
    }

    fn amount(&self, count: i64, datatype: &Datatype, group: Option<Peers>) -> String {
        let group = group.map(|peers| format!(" for {}", self.group(peers))).unwrap_or_default();
        format!("{count} x {}{group}", datatype.name)
    }

    /// A buffer with a slot for each peer, given by its displacement and its count in elements.
    #[inline(never)]
    fn slots(&self, peers: Peers, slot: impl Fn(usize) -> (i64, i64)) -> Option<HeapBlock> {
        // Slots that follow one another are joined, which usually leaves one.
        let (mut earlier, mut last, mut total) = (Vec::new(), None::<(i64, i64)>, 0i64);
        for (start, count) in peers.present().map(slot).filter(|&(_, count)| count > 0) {
            total = total.saturating_add(count);
            match &mut last {
                Some((first, length)) if first.saturating_add(*length) == start => {
                    *length = length.saturating_add(count)
                }
                _ => earlier.extend(last.replace((start, count))),
            }
        }
        let (start, count) = last?;
        let datatype = self.datatype(self.call.handle(self.buffer.datatype?, PMPI_Type_f2c))?;
        let describe = || self.amount(total, &datatype, Some(peers));
        if earlier.is_empty() {
            return self.judge(datatype.run(start.saturating_mul(datatype.extent), count), describe);
        }
        let parts = earlier
            .into_iter()
            .chain(last)
            .map(|(at, count)| datatype.part(at.checked_mul(datatype.extent)?, count));
        let layout = parts.collect::<Option<Vec<_>>>().and_then(|parts| Layout::of(parts, Cohesion::Rows));
        self.judge(layout.as_ref().map(|layout| Run::once(0, layout)), describe)
    }

    /// The same with a datatype for each slot, and displacements in bytes.
    #[inline(never)]
    fn typed_slots(&self, counts: Argument) -> Option<HeapBlock> {
        let (peers, datatypes) = (self.peers()?, self.call.pointer(self.buffer.datatype?)?);
        let mut parts = Vec::new();
        for slot in peers.present() {
            let count = self.element(counts, slot, false);
            if count > 0 {
                // SAFETY: MPI is about to read the same element.
                let datatype =
                    self.datatype(unsafe { self.call.handle_at(datatypes, slot, PMPI_Type_f2c) })?;
                parts.push(datatype.part(self.element(counts + 1, slot, self.is_neighbourhood()), count));
            }
        }
        let parts: Option<Vec<Part>> = parts.into_iter().collect();
        let verdict_at = |offset: fn(&Part) -> i64| {
            let moved = |part: &Part| Part { offset: offset(part), ..part.clone() };
            let layout =
                parts.as_ref().and_then(|parts| Layout::of(parts.iter().map(moved), Cohesion::Loose));
            self.verdict(layout.as_ref().map(|layout| Run::once(0, layout)))
        };
        let mut verdict = verdict_at(|part| part.offset)?;
        let aligned = |part: &Part| part.offset - part.offset.checked_rem(part.stride).unwrap_or(0);
        if let Some(Fault::Mismatch(clash)) = verdict.fault
            && verdict_at(aligned)?.fault.is_none()
        {
            verdict.fault = Some(Fault::Shift(clash));
        }
        self.report(verdict, || format!("data for {}", self.group(peers)))
    }

    fn group(&self, peers: Peers) -> String {
        let (count, noun) =
            (peers.present().count(), if self.is_neighbourhood() { "neighbour" } else { "rank" });
        format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
    }

    /// `run` is `None` for a datatype that cannot be checked.
    #[inline(never)]
    fn verdict(&self, run: Option<Run>) -> Option<Verdict> {
        let Some(run) = run else { return Some(Verdict::default()) };
        if run.is_empty() {
            return None;
        }
        let (address, rules) = (self.address(), Rules::chosen());
        let strayed = (self.anchor != 0).then(|| matcher::strayed(self.anchor, address, run)).flatten();
        let by_allocation = |rules| matcher::check(address, run, rules);
        Some(strayed.unwrap_or_else(|| match Pointer::passed(address, self.witness) {
            Some(pointer) => pointer.weigh(run, rules, by_allocation),
            None => by_allocation(rules),
        }))
    }

    #[inline(always)]
    fn address(&self) -> usize {
        self.call.buffer(self.buffer.address) as usize
    }

    /// What [`Self::judge`] returns, if that takes no more than questions that have been answered before.
    #[inline(always)]
    fn known_match(&self, run: Option<Run>) -> Option<Option<HeapBlock>> {
        let (run, rules) = (run.filter(|run| !run.is_empty() && !OPTIONS.stats)?, Rules::chosen());
        let block = matcher::known_match(self.address(), run, rules)?;
        let is_anchored = self.anchor == 0 || self.anchor == block.start;
        let is_accepted =
            || Pointer::passed(self.address(), self.witness).is_none_or(|it| it.accepts(&block, run, rules));
        (is_anchored && is_accepted()).then(|| self.call.row.function.request.and_then(|_| on_heap(block)))
    }

    #[inline(always)]
    fn judge(&self, run: Option<Run>, amount: impl FnOnce() -> String) -> Option<HeapBlock> {
        match self.known_match(run) {
            Some(block) => block,
            None => self.report(self.verdict(run)?, amount),
        }
    }

    /// Only `stats` asks.
    fn is_judged_by_pointer(&self, memory: Option<Block>) -> bool {
        let judges = |pointer: Pointer| pointer.judges(memory, Rules::chosen());
        OPTIONS.stats && Pointer::passed(self.address(), self.witness).is_some_and(judges)
    }

    #[inline(never)]
    fn report(&self, verdict: Verdict, amount: impl FnOnce() -> String) -> Option<HeapBlock> {
        let is_by_pointer = verdict.block.is_some_and(|block| block.stands_for_pointer());
        let memory = if is_by_pointer { Block::around(self.address()) } else { verdict.block };
        report::count(self.call.site, memory, is_by_pointer || self.is_judged_by_pointer(memory));
        let subject = report::Subject::from(self.call.origin()).with(memory);
        report::fault_in("the buffer", subject, &verdict, || {
            let verb = match self.buffer.access {
                Access::Read => "reads",
                Access::Write => "writes",
                Access::Use => "uses",
            };
            self.call.learn_rank();
            let notes = memory.iter().filter(|_| is_by_pointer).map(report::allocation).collect();
            (format!("{} {verb} {}", self.call.origin().name, amount()), notes)
        });
        on_heap(memory?)
    }
}
