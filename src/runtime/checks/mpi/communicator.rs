//! Who takes part in a collective. Nothing is cached, since MPI answers in a few nanoseconds.

use super::abi::{COMM_NULL, COMM_WORLD};
use super::library::{Handle, Library, out};
use std::ffi::c_int;
use typeart_layout::mpi::Symbol::{self, *};

/// It has an address even if it is empty, as MPI may insist.
pub type Ranks = smallvec::SmallVec<[c_int; 32]>;

#[derive(Clone, Copy)]
pub struct Communicator<'a> {
    library: Library<'a>,
    handle: Handle,
}

/// The processes that a buffer has a slot for.
#[derive(Clone, Copy)]
pub struct Peers {
    pub slots: usize,
    /// A bit for each slot of `MPI_PROC_NULL`, as at the edges of a Cartesian grid. MPI leaves them alone.
    pub absent: u64,
}

impl Peers {
    #[inline]
    fn all(count: i64) -> Option<Self> {
        Some(Self { slots: count.try_into().ok()?, absent: 0 })
    }

    /// One slot for each of these ranks.
    fn of(ranks: &[c_int], library: Library) -> Option<Self> {
        let mut nulls = (0..).zip(ranks).filter(|&(_, &rank)| i64::from(rank) == library.abi.proc_null);
        let absent = nulls.try_fold(0, |absent, (slot, _)| Some(absent | 1u64.checked_shl(slot)?))?;
        Some(Self { slots: ranks.len(), absent })
    }

    pub fn present(self) -> impl Iterator<Item = usize> {
        (0..self.slots).filter(move |&slot| slot >= u64::BITS as usize || self.absent >> slot & 1 == 0)
    }
}

impl<'a> Communicator<'a> {
    /// `None` if asking about it would raise an error.
    #[inline(always)]
    pub fn new(library: Library<'a>, handle: Handle) -> Option<Self> {
        (library.is_valid(handle, COMM_NULL) && library.is_usable()).then_some(Self { library, handle })
    }

    pub fn world(library: Library<'a>) -> Option<Self> {
        (library.knows_constants() && library.has_world())
            .then(|| Self::new(library, library.constant(COMM_WORLD)))?
    }

    #[inline(always)]
    fn ask(self, function: Symbol) -> Option<c_int> {
        let mut answer = 0;
        // SAFETY: each function that is passed takes a communicator and the place for an `int`.
        unsafe { self.library.call(function, [self.handle.0, out(&mut answer)]) }.map(|()| answer)
    }

    #[inline(always)]
    pub fn rank(self) -> Option<i64> {
        self.ask(PMPI_Comm_rank).map(i64::from)
    }

    #[inline(always)]
    pub fn size(self) -> Option<i64> {
        self.ask(PMPI_Comm_size).map(i64::from)
    }

    #[inline(always)]
    pub fn is_inter(self) -> Option<bool> {
        self.ask(PMPI_Comm_test_inter).map(|flag| flag != 0)
    }

    /// The peers of the root, if this process is that.
    #[inline(always)]
    pub fn peers_of_root(self, root: i64) -> Option<Peers> {
        if root == self.library.abi.root {
            return self.peers();
        }
        if root != self.rank()? || self.is_inter()? {
            return None;
        }
        Peers::all(self.size()?)
    }

    #[inline(always)]
    pub fn peers(self) -> Option<Peers> {
        Peers::all(self.ask(if self.is_inter()? { PMPI_Comm_remote_size } else { PMPI_Comm_size })?.into())
    }

    pub fn neighbours(self, destinations: bool) -> Option<Peers> {
        Peers::of(&self.neighbour_ranks(destinations)?, self.library)
    }

    #[inline(never)]
    pub fn neighbour_ranks(self, destinations: bool) -> Option<Ranks> {
        let (Self { library, handle: Handle(handle) }, abi) = (self, self.library.abi);
        let [mut first, mut second, mut weighted]: [c_int; 3] = [0; 3];
        // SAFETY: each function is called with its arguments, on a communicator that has its topology.
        unsafe {
            match self.ask(PMPI_Topo_test)? {
                topology if topology == abi.cartesian => {
                    let mut ranks =
                        Ranks::from_elem(0, 2 * usize::try_from(self.ask(PMPI_Cartdim_get)?).ok()?);
                    for (dimension, [below, above]) in (0..).zip(ranks.as_chunks_mut().0) {
                        library.call(PMPI_Cart_shift, [handle, dimension, 1, out(below), out(above)])?;
                    }
                    Some(ranks)
                }
                topology if topology == abi.graph => {
                    let own = self.rank()?;
                    library.call(PMPI_Graph_neighbors_count, [handle, own, out(&mut first)])?;
                    let mut ranks = Ranks::from_elem(0, first.try_into().ok()?);
                    // A unit's table lacks this function, and its checks need only the number.
                    library
                        .call(PMPI_Graph_neighbors, [handle, own, first.into(), ranks.as_mut_ptr() as i64]);
                    Some(ranks)
                }
                topology if topology == abi.distributed_graph => {
                    let arguments = [handle, out(&mut first), out(&mut second), out(&mut weighted)];
                    library.call(PMPI_Dist_graph_neighbors_count, arguments)?;
                    let (ins, outs) = (usize::try_from(first).ok()?, usize::try_from(second).ok()?);
                    // The ranks and then their weights.
                    let mut lists = Ranks::from_elem(0, 2 * (ins + outs));
                    let start = lists.as_mut_ptr();
                    let [from, to, from_weights, to_weights] =
                        [0, ins, ins + outs, 2 * ins + outs].map(|index| start.add(index) as i64);
                    let arguments = [handle, first.into(), from, from_weights, second.into(), to, to_weights];
                    library.call(PMPI_Dist_graph_neighbors, arguments)?;
                    Some(lists[if destinations { ins..ins + outs } else { 0..ins }].into())
                }
                _ => None,
            }
        }
    }
}
