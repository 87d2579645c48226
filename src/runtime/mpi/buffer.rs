//! Works out which memory a call touches through one of its buffers, and has it checked.

use super::Call;
use super::communicator::{Communicator, Peers};
use super::datatype::{self, Datatype};
use super::library::{Handle, MESSAGE_NO_PROC, NO_OP, integer_at};
use crate::block::Block;
use crate::matcher::{self, Cohesion, Fault, Layout, Part, Rules, Run, Verdict};
use crate::process::OPTIONS;
use crate::report;
use typeart_layout::mpi::Symbol::{PMPI_Comm_f2c, PMPI_Message_f2c, PMPI_Op_f2c, PMPI_Type_f2c};
use typeart_layout::mpi::{Access, Action, Amount, Argument, Buffer, When};

static BYTE: Layout = Layout::bytes(1);

/// One buffer of one call. Its methods return `None` where MPI will not touch it, or will refuse the call.
struct Use<'a> {
    call: &'a Call<'a>,
    buffer: &'a Buffer,
}

/// Returns the block that the buffer lies in.
#[inline]
pub fn check(call: &Call, buffer: &Buffer) -> Option<Block> {
    let it = Use { call, buffer };
    if call.buffer(buffer.address) == call.library.abi.in_place || !it.matters()? {
        return None;
    }
    it.check()
}

impl Use<'_> {
    fn communicator(&self) -> Option<Communicator<'_>> {
        Communicator::new(
            self.call.library,
            self.call.handle(self.call.function.arguments - 1, PMPI_Comm_f2c),
        )
    }

    fn is_neighbourhood(&self) -> bool {
        matches!(self.call.function.action, Action::Neighbourhood(_))
    }

    fn peers(&self) -> Option<Peers> {
        match self.is_neighbourhood() {
            true => self.communicator()?.neighbours(self.buffer.access == Access::Read),
            false => self.communicator()?.peers(),
        }
    }

    #[inline]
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
            When::Root(root) => self.communicator()?.is_root(call.integer(root))?,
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
            .map_or(0, |array| unsafe { integer_at(array, slot, wide || self.call.function.large) })
    }

    #[inline]
    fn check(&self) -> Option<Block> {
        let call = self.call;
        let count = match self.buffer.amount {
            Amount::One => 1,
            Amount::Count(count) => call.integer(count),
            Amount::Partitions { partitions, count } => {
                call.integer(partitions).max(0).saturating_mul(call.integer(count))
            }
            Amount::Each(count) => {
                let count = call.integer(count);
                return self.slots(|slot| (count.saturating_mul(slot as i64), count));
            }
            Amount::Varying(counts) => {
                return self.slots(|slot| {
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
        let Some(argument) = self.buffer.datatype else {
            return self
                .judge(Some(Run { offset: 0, count, stride: 1, item: &BYTE }), || format!("{count} bytes"));
        };
        let datatype = self.datatype(call.handle(argument, PMPI_Type_f2c))?;
        self.judge(datatype.run(0, count), || format!("{count} x {}", datatype.name))
    }

    #[inline]
    fn datatype(&self, handle: Handle) -> Option<std::borrow::Cow<'static, Datatype>> {
        datatype::find(self.call.library, handle).or_else(|| {
            report::count(&Verdict::default());
            None
        })
    }

    /// A buffer with a slot for each peer, given by its displacement and its count in elements.
    #[inline(never)]
    fn slots(&self, slot: impl Fn(usize) -> (i64, i64)) -> Option<Block> {
        let peers = self.peers()?;
        // Slots that follow one another are joined, which usually leaves one.
        let (mut earlier, mut last, mut total) = (Vec::new(), None::<(i64, i64)>, 0i64);
        if let (Amount::Each(_), []) = (self.buffer.amount, &peers.absent[..]) {
            total = slot(peers.slots).0;
            last = Some((0, total)).filter(|_| total > 0);
        } else {
            for (start, count) in peers.present().map(slot).filter(|&(_, count)| count > 0) {
                total = total.saturating_add(count);
                match &mut last {
                    Some((first, length)) if first.saturating_add(*length) == start => {
                        *length = length.saturating_add(count)
                    }
                    _ => earlier.extend(last.replace((start, count))),
                }
            }
        }
        let (start, count) = last?;
        let datatype = self.datatype(self.call.handle(self.buffer.datatype?, PMPI_Type_f2c))?;
        let describe = || format!("{total} x {} for {}", datatype.name, self.group(&peers));
        if earlier.is_empty() {
            return self.judge(datatype.run(start.saturating_mul(datatype.extent), count), describe);
        }
        let parts = earlier
            .into_iter()
            .chain(last)
            .map(|(at, count)| datatype.part(at.checked_mul(datatype.extent)?, count));
        let layout = parts.collect::<Option<Vec<_>>>().and_then(|parts| Layout::of(parts, Cohesion::Rigid));
        self.judge(layout.as_ref().map(|layout| Run::once(0, layout)), describe)
    }

    /// The same with a datatype for each slot, and displacements in bytes.
    #[inline(never)]
    fn typed_slots(&self, counts: Argument) -> Option<Block> {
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
        self.report(verdict, || format!("data for {}", self.group(&peers)))
    }

    fn group(&self, peers: &Peers) -> String {
        let (count, noun) =
            (peers.present().count(), if self.is_neighbourhood() { "neighbour" } else { "rank" });
        format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
    }

    /// `run` is `None` for a datatype that cannot be checked.
    #[inline(always)]
    fn verdict(&self, run: Option<Run>) -> Option<Verdict> {
        let Some(run) = run else { return Some(Verdict::default()) };
        if run.is_empty() {
            return None;
        }
        let rules = Rules { strict: OPTIONS.strict, puns: false };
        Some(matcher::check(self.call.buffer(self.buffer.address) as usize, run, rules))
    }

    #[inline(always)]
    fn judge(&self, run: Option<Run>, amount: impl FnOnce() -> String) -> Option<Block> {
        self.report(self.verdict(run)?, amount)
    }

    #[inline(always)]
    fn report(&self, verdict: Verdict, amount: impl FnOnce() -> String) -> Option<Block> {
        report::count(&verdict);
        report::fault(self.call.origin, &verdict, || {
            let verb = match self.buffer.access {
                Access::Read => "reads",
                Access::Write => "writes",
                Access::Use => "uses",
            };
            self.call.learn_rank();
            format!("{} {verb} {}", self.call.origin.name, amount())
        });
        verdict.block
    }
}
