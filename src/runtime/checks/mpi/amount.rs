//! Works out which memory a call touches through one of its buffers.

use super::Call;
use super::abi::{MESSAGE_NO_PROC, NO_OP};
use super::communicator::{Communicator, Peers};
use super::datatype::{self, Datatype};
use super::library::integer_at;
use crate::matcher::{Cohesion, Layout, Part, Repeat, Run};
use std::borrow::Cow;
use std::sync::{Arc, LazyLock};
use typeart_layout::mpi::Symbol::{PMPI_Message_f2c, PMPI_Op_f2c, PMPI_Type_f2c};
use typeart_layout::mpi::{Access, Action, Amount, Argument, Buffer, When};

static BYTES: LazyLock<Datatype> =
    LazyLock::new(|| Datatype { layout: Some(Layout::bytes(1).into()), extent: 1, name: "" });

/// A run that keeps its layout alive. That of a predefined datatype needs no count of references.
pub type Data = Repeat<Cow<'static, Arc<Layout>>>;

#[inline(always)]
pub fn run_of(data: &Data) -> Run<'_> {
    Run { offset: data.offset, count: data.count, stride: data.stride, item: &data.item }
}

/// `None` for a datatype that cannot be checked.
#[inline(always)]
pub fn data_of(datatype: Cow<'static, Datatype>, offset: i64, count: i64) -> Option<Data> {
    let stride = datatype.extent;
    let item = match datatype {
        Cow::Borrowed(it) => Cow::Borrowed(it.layout.as_ref()?),
        Cow::Owned(it) => Cow::Owned(it.layout?),
    };
    Some(Data { offset, count, stride, item })
}

pub fn bytes_at(offset: i64, count: i64) -> Option<Data> {
    data_of(Cow::Borrowed(&BYTES), offset, count)
}

/// One buffer of one call. Its methods return `None` where MPI will not touch it, or will refuse the call.
#[derive(Clone, Copy)]
pub struct Use<'a, 'frame> {
    pub call: &'a Call<'frame>,
    pub buffer: &'a Buffer,
}

#[derive(Clone, Copy)]
pub enum Extent {
    /// So many elements in a row, perhaps for a group.
    Row(i64, Option<Peers>),
    /// A slot for each peer.
    Slots(Peers),
}

impl<'a, 'frame> Use<'a, 'frame> {
    #[inline(always)]
    pub fn new(call: &'a Call<'frame>, buffer: &'a Buffer) -> Option<Self> {
        let it = Self { call, buffer };
        let (address, abi) = (it.address() as i64, call.library.abi);
        (address != abi.in_place && address != abi.buffer_automatic && it.matters()?).then_some(it)
    }

    #[inline(always)]
    pub fn address(self) -> usize {
        self.call.buffer(self.buffer.address) as usize
    }

    #[inline(always)]
    pub fn communicator(self) -> Option<Communicator<'frame>> {
        Communicator::new(self.call.library, self.call.communicator_handle())
    }

    pub fn is_neighbourhood(self) -> bool {
        matches!(self.call.row.function.action, Action::Neighbourhood(_))
    }

    /// `None` also for a root's buffer on another process.
    #[inline(always)]
    pub fn peers(self) -> Option<Peers> {
        let communicator = self.communicator()?;
        match self.buffer.when {
            When::Root(root) => communicator.peers_of_root(self.call.integer(root)),
            _ if self.is_neighbourhood() => communicator.neighbours(self.buffer.access == Access::Read),
            _ => communicator.peers(),
        }
    }

    #[inline(always)]
    fn matters(self) -> Option<bool> {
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
    pub fn element(self, array: Argument, slot: usize, wide: bool) -> i64 {
        // SAFETY: MPI is about to read the same element.
        self.call
            .pointer(array)
            .map_or(0, |array| unsafe { integer_at(array, slot, wide || self.call.row.function.large) })
    }

    /// The count of a row may be negative.
    #[inline(always)]
    pub fn extent(self) -> Option<Extent> {
        let call = self.call;
        let count = match self.buffer.amount {
            Amount::One => 1,
            Amount::Count(count) => call.count(count),
            Amount::Size(size) => call.size(size),
            Amount::Partitions { partitions, count } => {
                let count = if call.is_fortran() { call.integer(count) } else { call.size(count) };
                call.integer(partitions).max(0).saturating_mul(count)
            }
            Amount::Each(count) => {
                let (count, peers) = (call.count(count), self.peers()?);
                return Some(match peers.absent {
                    _ if count < 0 => Extent::Row(count, None),
                    0 => Extent::Row(count.saturating_mul(peers.slots as i64), Some(peers)),
                    _ => Extent::Slots(peers),
                });
            }
            Amount::Varying(_) | Amount::Typed(_) => return self.peers().map(Extent::Slots),
            Amount::Share { count, varying } if call.buffer(0) != call.library.abi.in_place => {
                match varying {
                    true => self.element(count, self.communicator()?.rank()?.try_into().ok()?, false),
                    false => call.count(count),
                }
            }
            Amount::Total { count, varying } | Amount::Share { count, varying } => {
                let ranks = self.communicator()?.size()?;
                match varying {
                    true => (0..ranks as usize)
                        .map(|rank| self.element(count, rank, false))
                        .fold(0, i64::saturating_add),
                    false => Some(call.count(count))
                        .map(|it| if it < 0 { it } else { it.saturating_mul(ranks) })?,
                }
            }
        };
        Some(Extent::Row(count, None))
    }

    /// How many elements go to one peer, or come from it.
    #[inline(always)]
    pub fn count_for(self, slot: usize) -> i64 {
        match self.buffer.amount {
            Amount::Count(count) | Amount::Each(count) => self.call.count(count),
            Amount::Varying(counts) | Amount::Typed(counts) => self.element(counts, slot, false),
            _ => 1,
        }
    }

    /// In elements, or for [`Amount::Typed`] in bytes.
    pub fn displacement(self, slot: usize) -> i64 {
        match self.buffer.amount {
            Amount::Varying(counts) => self.element(counts + 1, slot, false),
            Amount::Typed(counts) => self.element(counts + 1, slot, self.is_neighbourhood()),
            _ => self.count_for(slot).saturating_mul(slot as i64),
        }
    }

    /// The slot counts only for [`Amount::Typed`].
    #[inline(always)]
    pub fn datatype(self, slot: usize) -> Option<Cow<'static, Datatype>> {
        let Some(argument) = self.buffer.datatype else { return Some(Cow::Borrowed(&BYTES)) };
        let handle = match self.buffer.amount {
            // SAFETY: MPI is about to read the same element.
            Amount::Typed(_) => unsafe {
                self.call.handle_at(self.call.pointer(argument)?, slot, PMPI_Type_f2c)
            },
            _ => self.call.handle(argument, PMPI_Type_f2c),
        };
        datatype::of(self.call.library, handle)
    }

    /// The slots that have data. `None` if one of them cannot be checked.
    pub fn parts(self, peers: Peers) -> Option<Vec<Part>> {
        let filled = peers.present().filter(|&slot| self.count_for(slot) > 0);
        if let Amount::Typed(_) = self.buffer.amount {
            return filled
                .map(|slot| self.datatype(slot)?.part(self.displacement(slot), self.count_for(slot)))
                .collect();
        }
        // Slots that follow one another are joined, which usually leaves one.
        let mut rows: Vec<(i64, i64)> = Vec::new();
        for (start, count) in filled.map(|slot| (self.displacement(slot), self.count_for(slot))) {
            match rows.last_mut() {
                Some((first, length)) if first.saturating_add(*length) == start => {
                    *length = length.saturating_add(count)
                }
                _ => rows.push((start, count)),
            }
        }
        let datatype = if rows.is_empty() { return Some(Vec::new()) } else { self.datatype(0)? };
        rows.into_iter()
            .map(|(start, count)| datatype.part(start.checked_mul(datatype.extent)?, count))
            .collect()
    }

    /// Its offset counts from the buffer's address. It is empty if there is no data, and `None` if that cannot be checked.
    #[inline(always)]
    pub fn data(self, extent: Extent) -> Option<Data> {
        match extent {
            Extent::Row(..=0, _) => bytes_at(0, 0),
            Extent::Row(count, _) => data_of(self.datatype(0)?, 0, count),
            Extent::Slots(peers) => self.data_of_slots(peers),
        }
    }

    #[inline(never)]
    fn data_of_slots(self, peers: Peers) -> Option<Data> {
        let (mut parts, is_typed) = (self.parts(peers)?, matches!(self.buffer.amount, Amount::Typed(_)));
        if let Some(Part { offset, count, stride, item }) =
            (parts.len() == 1 && !is_typed).then(|| parts.pop()).flatten()
        {
            return Some(Data { offset, count, stride, item: Cow::Owned(item) });
        }
        let layout = Layout::of(parts, if is_typed { Cohesion::Loose } else { Cohesion::Rows })?;
        Some(Data::once(0, Cow::Owned(layout.into())))
    }

    /// The data at its address, if there is any.
    #[inline(always)]
    pub fn placed(self) -> Option<Data> {
        let data = self.data(self.extent()?)?;
        let offset = data.offset.checked_add(self.address() as i64)?;
        (!run_of(&data).is_empty()).then_some(Data { offset, ..data })
    }

    /// As in `MPI_Gather writes 8 x MPI_INT for 2 ranks`.
    pub fn action(self, extent: Extent) -> String {
        let (count, peers) = match extent {
            Extent::Row(count, peers) => (count, peers),
            Extent::Slots(peers) => (
                peers.present().map(|slot| self.count_for(slot).max(0)).fold(0, i64::saturating_add),
                Some(peers),
            ),
        };
        let amount = match (self.buffer.amount, self.buffer.datatype) {
            (Amount::Typed(_), _) => "data".into(),
            (_, None) => format!("{count} bytes"),
            _ => format!("{count} x {}", self.datatype(0).map_or("?", |it| it.name)),
        };
        let group = peers.map(|peers| {
            let (count, noun) =
                (peers.present().count(), if self.is_neighbourhood() { "neighbour" } else { "rank" });
            format!(" for {count} {noun}{}", if count == 1 { "" } else { "s" })
        });
        let verb = match self.buffer.access {
            Access::Read => "reads",
            Access::Write => "writes",
            Access::Use => "uses",
        };
        format!("{} {verb} {amount}{}", self.call.name(), group.unwrap_or_default())
    }
}
