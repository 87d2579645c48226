//! The ranks of each communicator whose ledgers can be used.

use super::catalogue::CallId;
use std::collections::{BTreeMap, HashMap};

#[derive(Clone, Copy)]
pub struct Member {
    /// In `MPI_COMM_WORLD`.
    pub rank: u32,
    /// Its ledger has every call that it has made.
    pub is_whole: bool,
    /// Every receive of it on this communicator is there too.
    pub has_all_receives: bool,
    /// Its last call, if it will start no other.
    pub finalize: Option<CallId>,
}

#[derive(Default)]
pub struct Group {
    pub size: u32,
    pub is_inter: bool,
    /// By their ranks in the communicator.
    pub members: BTreeMap<u32, Member>,
    /// Two communicators have turned out to share the identity.
    pub is_ambiguous: bool,
}

impl Group {
    pub fn is_whole(&self) -> bool {
        self.members.len() == self.size as usize && self.members.values().all(|it| it.is_whole)
    }
}

/// By the communicator's identity.
pub type Groups = HashMap<u64, Group>;
