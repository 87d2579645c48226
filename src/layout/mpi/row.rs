//! The terms in which a row of the table says what an MPI function does with its arguments.

/// The position of an argument, from 0.
pub type Argument = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    Use,
}

/// How much of a buffer a call touches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Amount {
    One,
    Count(Argument),
    Partitions {
        partitions: Argument,
        count: Argument,
    },
    /// So many for each peer.
    Each(Argument),
    /// An array of counts, followed by one of displacements.
    Varying(Argument),
    /// The same with displacements in bytes, and an array of datatypes.
    Typed(Argument),
    /// What a reduce-scatter reads: the sum over the group of a count, or of an array of them.
    Total {
        count: Argument,
        varying: bool,
    },
    /// What it writes: this rank's share, or the total if it works in place.
    Share {
        count: Argument,
        varying: bool,
    },
}

/// When a buffer matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum When {
    Always,
    /// The rank is not `MPI_PROC_NULL`.
    Peer(Argument),
    EitherPeer(Argument, Argument),
    /// The same, and the operation is not `MPI_NO_OP`.
    Operand {
        peer: Argument,
        operation: Argument,
    },
    /// The message is not `MPI_MESSAGE_NO_PROC`.
    Message(Argument),
    Root(Argument),
    /// This process is in the group that the root talks to.
    Member(Argument),
    NotFirstRank,
    HasDestinations,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Buffer {
    pub access: Access,
    pub address: Argument,
    pub amount: Amount,
    /// `None` for bytes.
    pub datatype: Option<Argument>,
    pub when: When,
}

/// Which of its requests a call has completed when it returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    None,
    All,
    AllIf {
        flag: Argument,
    },
    One {
        index: Argument,
    },
    /// The count is followed by the array of indices.
    Some {
        count: Argument,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Transfer(&'static [Buffer]),
    /// The communicator is the last of the row's arguments.
    Collective(&'static [Buffer]),
    Neighbourhood(&'static [Buffer]),
    /// For this and the next: the first argument is a request, or if `many`, a count before an array.
    Complete {
        many: bool,
        outcome: Outcome,
    },
    Start {
        many: bool,
    },
    RequestFree,
    RequestStatus,
    WinAllocate {
        shared: bool,
    },
    /// It completes one-sided operations at their origin.
    Flush,
    GetAddress,
    Session {
        opens: bool,
    },
    Init,
    Finalize,
}
