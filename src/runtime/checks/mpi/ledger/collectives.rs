//! Records the collectives, among them the calls that make communicators and windows.

use super::super::Call;
use super::super::abi::REDUCTIONS;
use super::super::amount::{Data, Extent, Use, data_of, run_of};
use super::super::communicator::Communicator;
use super::super::datatype::Datatype;
use super::super::library::Handle;
use super::book::{self, Book, Key};
use std::borrow::Cow;
use typeart_layout::ledger::{self, Balance, Class, Event, Id, NONE, mix};
use typeart_layout::mpi::Symbol::PMPI_Op_f2c;
use typeart_layout::mpi::{Action, Amount, Argument, Flow, When};

/// What one call has in common with those of other ranks.
struct Terms {
    flags: u32,
    /// As the call gives it.
    root: Option<i64>,
    reduction: i32,
    /// For `PAIRWISE`: one element of what it sends, and of what it receives.
    data: [Option<Data>; 2],
    event: Event,
    weight: u64,
}

impl Terms {
    const NO_DATA: Self = Self {
        flags: Class::EQUAL,
        root: None,
        reduction: NONE,
        data: [None, None],
        event: Event {
            kind: 0,
            class: 0,
            position: 0,
            length: 0,
            balance: Balance { bytes: 0, numbered: 0, lengths: 0, types: 0 },
        },
        weight: 0,
    };

    /// Returns the bytes and the weight of so many elements.
    #[inline(always)]
    fn measure(&mut self, datatype: Option<&Datatype>, count: i64) -> (u64, u64) {
        match datatype.and_then(|it| it.layout.as_ref()) {
            _ if count == 0 => {}
            Some(layout) if count > 0 => {
                let sequence = layout.sequence();
                self.flags |= if sequence.has_bytes && layout.size != 0 { Class::UNTYPED } else { 0 };
                return (
                    count.saturating_mul(layout.size) as u64,
                    sequence.weight.wrapping_mul(count as u64),
                );
            }
            _ => self.flags |= Class::UNMEASURED,
        }
        (0, 0)
    }
}

/// The amount that is the same on all ranks. Where a rank has two buffers, the second is never `MPI_IN_PLACE`.
#[inline(always)]
fn equal(call: &Call, terms: &mut Terms) -> Option<()> {
    let buffers = call.row.function.buffers();
    let it = buffers.iter().rev().find_map(|buffer| {
        Use::new(call, buffer).filter(|it| !matches!(it.buffer.when, When::Root(_)) || it.peers().is_some())
    });
    // The first rank of an exclusive scan in place has neither.
    let it =
        it.or(buffers.last().filter(|it| it.when == When::NotFirstRank).map(|buffer| Use { call, buffer }))?;
    let count = match it.buffer.amount {
        Amount::Share { count, varying } => {
            let communicator = it.communicator()?;
            if varying && !communicator.is_inter()? {
                let counts =
                    (0..communicator.size()? as usize).map(|rank| it.element(count, rank, false) as u64);
                terms.event.balance.lengths = counts.fold(0, mix);
            }
            let Extent::Row(total, _) = (Use { call, buffer: &buffers[0] }).extent()? else { return None };
            total
        }
        _ => it.count_for(0),
    };
    let datatype = (count != 0).then(|| it.datatype(0)).flatten();
    (terms.event.length, terms.weight) = terms.measure(datatype.as_deref(), count);
    terms.data[0] = datatype.and_then(|it| data_of(it, 0, 1)).filter(|_| terms.event.length != 0);
    Some(())
}

/// Adds what goes to each peer, and subtracts what comes from each.
#[inline(never)]
fn pairwise(call: &Call, flow: Flow, own: ledger::Communicator, terms: &mut Terms) -> Option<()> {
    let [sent, received] = call.row.function.buffers() else { return None };
    let (communicator, is_neighbourhood) = (
        Communicator::new(call.library, call.communicator_handle())?,
        matches!(call.row.function.action, Action::Neighbourhood(_)),
    );
    let first_peer = if own.rank < own.first_group { own.first_group } else { 0 };
    let is_in_place = call.buffer(sent.address) == call.library.abi.in_place && flow == Flow::All;
    for (side, buffer) in [if is_in_place { received } else { sent }, received].into_iter().enumerate() {
        let Some(it) = Use::new(call, buffer) else { continue };
        let peers = match buffer.when {
            When::Member(root) => [call.integer(root) as i32].as_slice().into(),
            _ if is_neighbourhood => communicator.neighbour_ranks(side == 0)?,
            _ => (0..it.peers().map_or(0, |peers| peers.slots as i32)).collect(),
        };
        // In place, a gather sends its own slot to all.
        let sends_own_slot = is_in_place && side == 0 && matches!(sent.amount, Amount::Count(_));
        let (is_typed, mut datatype) = (matches!(buffer.amount, Amount::Typed(_)), None::<Cow<Datatype>>);
        for (slot, peer) in peers.into_iter().enumerate().filter(|&(_, peer)| peer >= 0) {
            let (peer, count) = (
                peer as u32 + first_peer,
                it.count_for(if sends_own_slot { own.rank as usize } else { slot }),
            );
            if count == 0 || (peer == own.rank && !is_neighbourhood) {
                continue;
            }
            if is_typed || datatype.is_none() {
                datatype = it.datatype(slot);
            }
            let (bytes, weight) = terms.measure(datatype.as_deref(), count);
            terms.event.length = terms.event.length.saturating_add(bytes);
            terms.event.balance.add(match side {
                0 => Balance::of(own.rank, peer, own.size, bytes, weight),
                _ => Balance::of(peer, own.rank, own.size, bytes.wrapping_neg(), weight.wrapping_neg()),
            });
        }
        terms.data[side] = datatype.filter(|_| !is_typed).and_then(|it| data_of(it, 0, 1));
    }
    Some(())
}

impl Book {
    /// Returns the call's position.
    #[inline(always)]
    fn enter(&mut self, call: &Call, id: Id, communicator: usize, terms: &Terms) -> Option<u64> {
        let it = &self.communicators[communicator];
        let (position, own, communicator_id) = (it.position, it.record.rank, it.id);
        let peer = match terms.root {
            Some(root) if root == call.library.abi.root => own as i32,
            Some(root @ 0..) => self.peer(communicator, root),
            _ => NONE,
        };
        let mut signatures = [0; 2];
        for (signature, data) in signatures.iter_mut().zip(&terms.data) {
            *signature = data.as_ref().map_or(Some(0), |data| self.signature(run_of(data).item))?;
        }
        let key = Key {
            communicator: communicator_id,
            flags: terms.flags,
            call: id,
            peer,
            tag: terms.reduction,
            signatures,
        };
        let (Event { length, balance, .. }, factor) = (terms.event, mix(position, 1) | 1);
        let common =
            mix(call.row.operation ^ position, (peer as u64) << 32 | u64::from(terms.reduction as u32));
        let sums = match terms.flags % Class::UNORDERED {
            Class::EQUAL => [mix(common, length ^ balance.lengths), factor.wrapping_mul(terms.weight)],
            _ => [common, factor.wrapping_mul(balance.lengths)],
        };
        self.count_collective(key, Event { position, ..terms.event }, sums)?;
        self.communicators[communicator].position += 1;
        Some(position)
    }
}

/// For one that moves no data. Returns its communicator and its position.
pub fn before_plain(call: &Call, id: Id, handle: Handle) -> Option<(usize, u64)> {
    book::write(|book| {
        let communicator = book.communicator(handle)?;
        Some((communicator, book.enter(call, id, communicator, &Terms::NO_DATA)?))
    })
}

/// Returns its communicator.
#[inline(always)]
pub fn before(call: &Call, id: Id, flow: Flow, reduction: Option<Argument>) -> Option<usize> {
    let (function, handle, mut terms) = (call.row.function, call.communicator_handle(), Terms::NO_DATA);
    if let Flow::FromRoot(root) | Flow::ToRoot(root) = flow {
        terms.root = Some(call.integer(root));
    }
    if let Some(operation) = reduction.map(|it| call.handle(it, PMPI_Op_f2c)) {
        terms.reduction =
            REDUCTIONS.iter().take_while(|&&it| call.library.constant(it) != operation).count() as i32;
    }
    // The two groups of an intercommunicator may send amounts of their own.
    let is_pairwise = matches!(function.action, Action::Neighbourhood(_))
        || function.buffers().iter().any(|it| match it.amount {
            Amount::Varying(_) | Amount::Typed(_) => true,
            Amount::Each(_) => {
                flow == Flow::All
                    && Communicator::new(call.library, handle).and_then(Communicator::is_inter) == Some(true)
            }
            _ => false,
        });
    let is_measured = if is_pairwise {
        let own = book::write(|book| book.communicator(handle).map(|it| book.communicators[it].record))?;
        terms.flags = Class::PAIRWISE;
        pairwise(call, flow, own, &mut terms).is_some()
    } else {
        flow == Flow::None || equal(call, &mut terms).is_some()
    };
    terms.flags |= if is_measured { 0 } else { Class::UNMEASURED };
    book::write(|book| {
        let communicator = book.communicator(handle)?;
        book.enter(call, id, communicator, &terms).and(Some(communicator))
    })
}
