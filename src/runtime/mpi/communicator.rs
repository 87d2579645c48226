//! Who takes part in a collective. Nothing is cached, since MPI answers in a few nanoseconds.

use super::library::{COMM_NULL, COMM_WORLD, Handle, Library, out};
use std::ffi::c_int;
use typeart_layout::mpi::Symbol::{self, *};

#[derive(Clone, Copy)]
pub struct Communicator<'a> {
    library: Library<'a>,
    handle: Handle,
}

/// The processes that a buffer has a slot for.
#[derive(Clone, Copy)]
pub struct Peers {
    pub slots: usize,
    /// A bit for each slot of `MPI_PROC_NULL`, at the edges of a Cartesian grid. MPI leaves them alone.
    pub absent: u64,
}

impl Peers {
    #[inline]
    fn all(count: i64) -> Option<Self> {
        Some(Self { slots: count.try_into().ok()?, absent: 0 })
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
        library.has_world().then(|| Self::new(library, library.constant(COMM_WORLD)))?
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
    fn is_inter(self) -> Option<bool> {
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

    #[inline(never)]
    pub fn neighbours(self, destinations: bool) -> Option<Peers> {
        const DISTRIBUTED_GRAPH: c_int = 3;
        let (Self { library, handle: Handle(handle) }, abi) = (self, self.library.abi);
        let [mut first, mut second, mut weighted]: [c_int; 3] = [0; 3];
        // SAFETY: each function is called with its arguments, on a communicator that has its topology.
        unsafe {
            match self.ask(PMPI_Topo_test)? {
                topology if topology == abi.cartesian => {
                    let mut peers = Peers::all(2 * i64::from(self.ask(PMPI_Cartdim_get)?))?;
                    for slot in (0..peers.slots).step_by(2) {
                        library.call(
                            PMPI_Cart_shift,
                            [handle, slot as i64 / 2, 1, out(&mut first), out(&mut second)],
                        )?;
                        for (slot, rank) in [(slot, first), (slot + 1, second)] {
                            if i64::from(rank) == abi.proc_null {
                                peers.absent |= 1u64.checked_shl(slot as u32)?;
                            }
                        }
                    }
                    Some(peers)
                }
                topology if topology == abi.graph => {
                    library.call(PMPI_Graph_neighbors_count, [handle, self.rank()?, out(&mut first)])?;
                    Peers::all(first.into())
                }
                DISTRIBUTED_GRAPH => {
                    let arguments = [handle, out(&mut first), out(&mut second), out(&mut weighted)];
                    library.call(PMPI_Dist_graph_neighbors_count, arguments)?;
                    Peers::all(if destinations { second } else { first }.into())
                }
                _ => None,
            }
        }
    }
}
