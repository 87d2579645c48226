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
    /// The same as an `MPI_Aint`.
    Size(Argument),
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
    /// It tells whether the request that it is passed is complete, in a way that the runtime does not read.
    RequestQuery,
    Cancel,
    WinAllocate {
        shared: bool,
    },
    /// It completes one-sided operations at their origin. The window is the last of the row's arguments.
    Flush,
    WinDetach,
    WinFree,
    /// It has only arrays to check, or only a [`Role`].
    Other,
    GetAddress,
    Session {
        opens: bool,
    },
    Init,
    Finalize,
}

/// What an array holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    Int,
    /// An `int`, or in a large-count form an `MPI_Count`. It must not be negative.
    Count,
    /// The same, but of either sign.
    Displacement,
    Address,
    Datatype,
    Request,
    Status,
}

/// An argument that MPI reads or writes elements of, and that is no buffer of data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Array {
    pub address: Argument,
    pub element: Element,
    /// `None` for one element.
    pub length: Option<Argument>,
}

/// The positions of a message's rank and tag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Envelope {
    pub peer: Argument,
    pub tag: Argument,
}

/// Between which ranks a collective moves data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    None,
    FromRoot(Argument),
    ToRoot(Argument),
    All,
}

/// The other side of a one-sided call. The displacement follows the rank, and the window is the row's last argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    pub rank: Argument,
    /// `None` for one element.
    pub count: Option<Argument>,
    pub datatype: Argument,
}

/// Which processes take part in making a communicator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Makers {
    /// All of the communicator in the first argument.
    Parent,
    /// Those of the new one, which come from that communicator. The tag tells calls apart.
    Members { tag: Argument },
    /// Those of the new one, told apart by a string.
    Named { text: Argument },
    /// Those of the communicator in the first argument, and those of the remote group.
    TwoParents,
}

/// What a call has to do with other ranks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    None,
    /// It sends the first buffer, or receives the last, or both. The communicator is the row's last argument, and a
    /// status may follow.
    Messages {
        send: Option<Envelope>,
        receive: Option<Envelope>,
    },
    /// It takes a message for a later receive, if the flag says so. The message and a status come last.
    Probe {
        flag: Option<Argument>,
    },
    /// It receives such a message.
    MatchedReceive,
    /// It waits for other ranks, and moves no data.
    Waits,
    /// It ends the requests that it completes. Their statuses follow the row's arguments.
    Ends,
    /// Its send and receive buffers are the first and the last.
    Collective {
        flow: Flow,
        reduction: Option<Argument>,
    },
    Target(Target),
    /// The new communicator is the row's last argument.
    MakesCommunicator(Makers),
    FreesCommunicator,
    /// The new window is the row's last argument. With no `size` it is dynamic, and otherwise its unit follows that.
    MakesWindow {
        communicator: Argument,
        size: Option<Argument>,
    },
    /// It adds memory to the window in its first argument.
    Attaches,
    SetsHint,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Row {
    /// Without `MPI_`.
    pub name: &'static str,
    /// How many arguments come before any status, info and request.
    pub arguments: usize,
    pub action: Action,
    pub role: Role,
    /// Those that no buffer's [`Amount`] implies.
    pub arrays: &'static [Array],
    /// The counts that no buffer has.
    pub counts: &'static [Argument],
}
