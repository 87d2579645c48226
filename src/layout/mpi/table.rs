//! The MPI functions, a row for each. Positions are those of the C binding in the MPI 5.0 standard.

use super::row::Access::{Read, Use, Write};
use super::row::Action::{self, *};
use super::row::Amount::{self, *};
use super::row::When::{self, *};
use super::row::{
    Access, Argument, Array, Buffer, Element, Envelope, Flow, Makers, Outcome, Role, Row, Target,
};

const fn row(name: &'static str, arguments: usize, action: Action) -> Row {
    Row { name, arguments, action, role: Role::None, arrays: &[], counts: &[] }
}

impl Row {
    const fn role(self, role: Role) -> Self {
        Self { role, ..self }
    }

    const fn arrays(self, arrays: &'static [Array]) -> Self {
        Self { arrays, ..self }
    }

    const fn counts(self, counts: &'static [Argument]) -> Self {
        Self { counts, ..self }
    }

    const fn moves(self, flow: Flow) -> Self {
        self.role(Role::Collective { flow, reduction: None })
    }

    const fn reduces(self, flow: Flow) -> Self {
        self.role(Role::Collective { flow, reduction: Some(4) })
    }

    const fn targets(self, rank: Argument, count: Option<Argument>, datatype: Argument) -> Self {
        self.role(Role::Target(Target { rank, count, datatype }))
    }
}

const fn array(address: Argument, element: Element, length: Argument) -> Array {
    Array { address, element, length: Some(length) }
}

const fn one(address: Argument, element: Element) -> Array {
    Array { address, element, length: None }
}

const fn envelope(peer: Argument) -> Option<Envelope> {
    Some(Envelope { peer, tag: peer + 1 })
}

const fn send(name: &'static str) -> Row {
    row(name, 6, SEND).role(Role::Messages { send: envelope(3), receive: None })
}

const fn child(name: &'static str, arguments: usize) -> Row {
    row(name, arguments, Other).role(Role::MakesCommunicator(Makers::Parent))
}

const fn ends(name: &'static str, arguments: usize, many: bool, outcome: Outcome) -> Row {
    row(name, arguments, Complete { many, outcome }).role(Role::Ends)
}

const fn window(communicator: Argument, size: Argument) -> Role {
    Role::MakesWindow { communicator, size: Some(size) }
}

const fn typed(access: Access, address: Argument, amount: Amount, datatype: Argument, when: When) -> Buffer {
    Buffer { access, address, amount, datatype: Some(datatype), when }
}

/// The usual three arguments in a row: address, count and datatype.
const fn triple(access: Access, address: Argument, when: When) -> Buffer {
    typed(access, address, Count(address + 1), address + 2, when)
}

const fn each(access: Access, address: Argument, when: When) -> Buffer {
    typed(access, address, Each(address + 1), address + 2, when)
}

const fn varying(access: Access, address: Argument, when: When) -> Buffer {
    typed(access, address, Varying(address + 1), address + 3, when)
}

const fn bytes(access: Access, address: Argument) -> Buffer {
    Buffer { access, address, amount: Count(address + 1), datatype: None, when: Always }
}

const fn sized(access: Access, address: Argument) -> Buffer {
    Buffer { amount: Size(address + 1), ..bytes(access, address) }
}

const fn reduction(source: When, result: When) -> [Buffer; 2] {
    [typed(Read, 0, Count(2), 3, source), typed(Write, 1, Count(2), 3, result)]
}

const fn reduce_scatter(varying: bool) -> [Buffer; 2] {
    [
        typed(Read, 0, Total { count: 2, varying }, 3, Always),
        typed(Write, 1, Share { count: 2, varying }, 3, Always),
    ]
}

const fn partitioned(access: Access) -> [Buffer; 1] {
    [typed(access, 0, Partitions { partitions: 1, count: 2 }, 3, Peer(4))]
}

const SEND: Action = Transfer(&[triple(Read, 0, Peer(3))]);
const RECEIVE: Action = Transfer(&[triple(Write, 0, Peer(3))]);
const READ_FILE: Action = Transfer(&[triple(Write, 1, Always)]);
const READ_FILE_AT: Action = Transfer(&[triple(Write, 2, Always)]);
const WRITE_FILE: Action = Transfer(&[triple(Read, 1, Always)]);
const WRITE_FILE_AT: Action = Transfer(&[triple(Read, 2, Always)]);
const ALLTOALL: &[Buffer] = &[each(Read, 0, Always), each(Write, 3, Always)];
const ALLTOALLV: &[Buffer] = &[varying(Read, 0, Always), varying(Write, 4, Always)];
const ALLTOALLW: &[Buffer] = &[typed(Read, 0, Typed(1), 3, Always), typed(Write, 4, Typed(5), 7, Always)];

const REQUESTS: Array = array(1, Element::Request, 0);
const INDEXED: &[Array] = &[array(1, Element::Count, 0), array(2, Element::Displacement, 0)];
const HINDEXED: &[Array] = &[array(1, Element::Count, 0), array(2, Element::Address, 0)];
const STRUCT: &[Array] =
    &[array(1, Element::Count, 0), array(2, Element::Address, 0), array(3, Element::Datatype, 0)];
const SOME: &[Array] =
    &[REQUESTS, one(2, Element::Int), array(3, Element::Int, 0), array(4, Element::Status, 0)];

#[rustfmt::skip]
pub static ROWS: &[Row] = &[
    send("Send"),
    send("Bsend"),
    send("Rsend"),
    send("Ssend"),
    row("Recv", 6, RECEIVE).role(Role::Messages { send: None, receive: envelope(3) }),
    row("Mrecv", 4, Transfer(&[triple(Write, 0, Message(3))])).role(Role::MatchedReceive),
    row("Sendrecv", 11, Transfer(&[triple(Read, 0, Peer(3)), triple(Write, 5, Peer(8))]))
        .role(Role::Messages { send: envelope(3), receive: envelope(8) }),
    row("Sendrecv_replace", 8, Transfer(&[triple(Use, 0, EitherPeer(3, 5))]))
        .role(Role::Messages { send: envelope(3), receive: envelope(5) }),
    row("Abort", 2, Other).role(Role::Waits),
    row("Probe", 3, Other).role(Role::Waits),
    row("Mprobe", 4, Other).role(Role::Probe { flag: None }),
    row("Improbe", 5, Other).role(Role::Probe { flag: Some(3) }),
    row("Psend", 7, Transfer(&partitioned(Read))),
    row("Precv", 7, Transfer(&partitioned(Write))),
    row("Buffer_attach", 2, Transfer(&[bytes(Use, 0)])),
    row("Comm_attach_buffer", 3, Transfer(&[bytes(Use, 1)])),
    row("Session_attach_buffer", 3, Transfer(&[bytes(Use, 1)])),

    row("Barrier", 1, Collective(&[])).moves(Flow::None),
    row("Bcast", 5, Collective(&[triple(Use, 0, Peer(3))])).moves(Flow::FromRoot(3)),
    row("Gather", 8, Collective(&[triple(Read, 0, Member(6)), each(Write, 3, Root(6))])).moves(Flow::ToRoot(6)),
    row("Gatherv", 9, Collective(&[triple(Read, 0, Member(7)), varying(Write, 3, Root(7))])).moves(Flow::ToRoot(7)),
    row("Scatter", 8, Collective(&[each(Read, 0, Root(6)), triple(Write, 3, Member(6))])).moves(Flow::FromRoot(6)),
    row("Scatterv", 9, Collective(&[varying(Read, 0, Root(7)), triple(Write, 4, Member(7))])).moves(Flow::FromRoot(7)),
    row("Allgather", 7, Collective(&[triple(Read, 0, Always), each(Write, 3, Always)])).moves(Flow::All),
    row("Allgatherv", 8, Collective(&[triple(Read, 0, Always), varying(Write, 3, Always)])).moves(Flow::All),
    row("Alltoall", 7, Collective(ALLTOALL)).moves(Flow::All),
    row("Alltoallv", 9, Collective(ALLTOALLV)).moves(Flow::All),
    row("Alltoallw", 9, Collective(ALLTOALLW)).moves(Flow::All),
    row("Reduce", 7, Collective(&reduction(Member(5), Root(5)))).reduces(Flow::ToRoot(5)),
    row("Allreduce", 6, Collective(&reduction(Always, Always))).reduces(Flow::All),
    row("Scan", 6, Collective(&reduction(Always, Always))).reduces(Flow::All),
    row("Exscan", 6, Collective(&reduction(Always, NotFirstRank))).reduces(Flow::All),
    row("Reduce_scatter", 6, Collective(&reduce_scatter(true))).reduces(Flow::All),
    row("Reduce_scatter_block", 6, Collective(&reduce_scatter(false))).reduces(Flow::All),
    row("Reduce_local", 5, Transfer(&reduction(Always, Always))),

    row("Neighbor_allgather", 7, Neighbourhood(&[triple(Read, 0, HasDestinations), each(Write, 3, Always)])).moves(Flow::All),
    row("Neighbor_allgatherv", 8, Neighbourhood(&[triple(Read, 0, HasDestinations), varying(Write, 3, Always)])).moves(Flow::All),
    row("Neighbor_alltoall", 7, Neighbourhood(ALLTOALL)).moves(Flow::All),
    row("Neighbor_alltoallv", 9, Neighbourhood(ALLTOALLV)).moves(Flow::All),
    row("Neighbor_alltoallw", 9, Neighbourhood(ALLTOALLW)).moves(Flow::All),

    row("Put", 8, SEND).targets(3, Some(5), 6).counts(&[5]),
    row("Get", 8, RECEIVE).targets(3, Some(5), 6).counts(&[5]),
    row("Accumulate", 9, SEND).targets(3, Some(5), 6).counts(&[5]),
    row("Get_accumulate", 12, Transfer(&[triple(Read, 0, Operand { peer: 6, operation: 10 }), triple(Write, 3, Peer(6))]))
        .targets(6, Some(8), 9).counts(&[8]),
    row("Fetch_and_op", 7, Transfer(&[typed(Read, 0, One, 2, Operand { peer: 3, operation: 5 }), typed(Write, 1, One, 2, Peer(3))]))
        .targets(3, None, 2),
    row("Compare_and_swap", 7, Transfer(&[typed(Read, 0, One, 3, Peer(4)), typed(Read, 1, One, 3, Peer(4)), typed(Write, 2, One, 3, Peer(4))]))
        .targets(4, None, 3),
    row("Win_create", 6, Transfer(&[sized(Use, 0)])).role(window(4, 1)),
    row("Win_create_dynamic", 3, Other).role(Role::MakesWindow { communicator: 1, size: None }),
    row("Win_attach", 3, Transfer(&[sized(Use, 1)])).role(Role::Attaches),
    row("Win_detach", 2, WinDetach),
    row("Win_allocate", 6, WinAllocate { shared: false }).role(window(3, 0)),
    row("Win_allocate_shared", 6, WinAllocate { shared: true }).role(window(3, 0)),
    row("Win_free", 1, WinFree).role(Role::Waits),
    row("Win_lock", 4, Other).role(Role::Waits),
    row("Win_lock_all", 2, Other).role(Role::Waits),
    row("Win_start", 3, Other).role(Role::Waits),
    row("Win_wait", 1, Other).role(Role::Waits),
    row("Win_flush", 2, Flush),
    row("Win_flush_all", 1, Flush),
    row("Win_flush_local", 2, Flush),
    row("Win_flush_local_all", 1, Flush),
    row("Win_unlock", 2, Flush).role(Role::Waits),
    row("Win_unlock_all", 1, Flush),
    row("Win_fence", 2, Flush).role(Role::Waits),
    row("Win_complete", 1, Flush).role(Role::Waits),

    row("File_read", 4, READ_FILE),
    row("File_read_all", 4, READ_FILE).role(Role::Waits),
    row("File_read_all_begin", 4, READ_FILE),
    row("File_read_shared", 4, READ_FILE),
    row("File_read_ordered", 4, READ_FILE).role(Role::Waits),
    row("File_read_ordered_begin", 4, READ_FILE),
    row("File_read_at", 5, READ_FILE_AT),
    row("File_read_at_all", 5, READ_FILE_AT).role(Role::Waits),
    row("File_read_at_all_begin", 5, READ_FILE_AT),
    row("File_write", 4, WRITE_FILE),
    row("File_write_all", 4, WRITE_FILE).role(Role::Waits),
    row("File_write_all_begin", 4, WRITE_FILE),
    row("File_write_shared", 4, WRITE_FILE),
    row("File_write_ordered", 4, WRITE_FILE).role(Role::Waits),
    row("File_write_ordered_begin", 4, WRITE_FILE),
    row("File_write_at", 5, WRITE_FILE_AT),
    row("File_write_at_all", 5, WRITE_FILE_AT).role(Role::Waits),
    row("File_write_at_all_begin", 5, WRITE_FILE_AT),
    row("File_open", 5, Other).role(Role::Waits),
    row("File_close", 1, Other).role(Role::Waits),

    row("Pack", 7, Transfer(&[triple(Read, 0, Always), bytes(Write, 3)])),
    row("Pack_external", 7, Transfer(&[triple(Read, 1, Always), sized(Write, 4)])),
    row("Unpack", 7, Transfer(&[bytes(Read, 0), triple(Write, 3, Always)])),
    row("Unpack_external", 7, Transfer(&[sized(Read, 1), triple(Write, 4, Always)])),

    row("Type_contiguous", 3, Other).counts(&[0]),
    row("Type_vector", 5, Other).counts(&[0, 1]),
    row("Type_create_hvector", 5, Other).counts(&[0, 1]),
    row("Type_indexed", 5, Other).counts(&[0]).arrays(INDEXED),
    row("Type_create_hindexed", 5, Other).counts(&[0]).arrays(HINDEXED),
    row("Type_create_indexed_block", 5, Other).counts(&[0, 1]).arrays(&[array(2, Element::Displacement, 0)]),
    row("Type_create_hindexed_block", 5, Other).counts(&[0, 1]).arrays(&[array(2, Element::Address, 0)]),
    row("Type_create_struct", 5, Other).counts(&[0]).arrays(STRUCT),
    row("Type_create_subarray", 7, Other)
        .arrays(&[array(1, Element::Count, 0), array(2, Element::Count, 0), array(3, Element::Displacement, 0)]),
    row("Type_create_darray", 10, Other)
        .arrays(&[array(3, Element::Count, 2), array(4, Element::Int, 2), array(5, Element::Int, 2), array(6, Element::Int, 2)]),

    child("Comm_dup", 2),
    child("Comm_dup_with_info", 3),
    child("Comm_create", 3),
    child("Comm_split", 4),
    child("Comm_split_type", 5),
    child("Cart_create", 6).arrays(&[array(2, Element::Int, 1), array(3, Element::Int, 1)]),
    child("Cart_sub", 3),
    child("Graph_create", 6).arrays(&[array(2, Element::Int, 1)]),
    child("Dist_graph_create", 9).arrays(&[array(2, Element::Int, 1), array(3, Element::Int, 1)]),
    child("Dist_graph_create_adjacent", 10).arrays(&[array(2, Element::Int, 1), array(5, Element::Int, 4)]),
    child("Intercomm_merge", 3),
    row("Comm_create_group", 4, Other).role(Role::MakesCommunicator(Makers::Members { tag: 2 })),
    row("Comm_create_from_group", 5, Other).role(Role::MakesCommunicator(Makers::Named { text: 1 })),
    row("Intercomm_create", 6, Other).role(Role::MakesCommunicator(Makers::TwoParents)),
    row("Intercomm_create_from_groups", 8, Other).role(Role::MakesCommunicator(Makers::Named { text: 4 })),
    row("Comm_free", 1, Other).role(Role::FreesCommunicator),
    row("Comm_disconnect", 1, Other).role(Role::FreesCommunicator),
    row("Info_set", 3, Other).role(Role::SetsHint),

    // These have no buffer, but their requests take the place of earlier ones.
    row("Comm_idup", 2, Transfer(&[])).role(Role::MakesCommunicator(Makers::Parent)),
    row("Comm_idup_with_info", 3, Transfer(&[])).role(Role::MakesCommunicator(Makers::Parent)),
    row("Grequest_start", 4, Transfer(&[])),
    row("Buffer_iflush", 0, Transfer(&[])),
    row("Comm_iflush_buffer", 1, Transfer(&[])),
    row("Session_iflush_buffer", 1, Transfer(&[])),

    ends("Wait", 1, false, Outcome::All).arrays(&[one(1, Element::Status)]),
    ends("Waitall", 2, true, Outcome::All).arrays(&[REQUESTS, array(2, Element::Status, 0)]),
    ends("Waitany", 3, true, Outcome::One { index: 2 }).arrays(&[REQUESTS, one(2, Element::Int), one(3, Element::Status)]),
    ends("Waitsome", 4, true, Outcome::Some { count: 2 }).arrays(SOME),
    ends("Test", 2, false, Outcome::AllIf { flag: 1 }).arrays(&[one(1, Element::Int), one(2, Element::Status)]),
    ends("Testall", 3, true, Outcome::AllIf { flag: 2 }).arrays(&[REQUESTS, one(2, Element::Int), array(3, Element::Status, 0)]),
    ends("Testany", 4, true, Outcome::One { index: 2 }).arrays(&[REQUESTS, one(2, Element::Int), one(4, Element::Status)]),
    ends("Testsome", 4, true, Outcome::Some { count: 2 }).arrays(SOME),
    row("Cancel", 1, Cancel),
    row("Start", 1, Start { many: false }),
    row("Startall", 2, Start { many: true }).arrays(&[REQUESTS]),
    row("Request_free", 1, RequestFree),
    row("Request_get_status", 2, RequestStatus),
    row("Request_is_complete", 1, RequestQuery),
    // These leave a request in its variable, but its buffers are the program's again.
    row("Request_get_status_all", 3, Complete { many: true, outcome: Outcome::AllIf { flag: 2 } }).arrays(&[REQUESTS]),
    row("Request_get_status_any", 4, Complete { many: true, outcome: Outcome::One { index: 2 } }).arrays(&[REQUESTS]),
    row("Request_get_status_some", 4, Complete { many: true, outcome: Outcome::Some { count: 2 } }).arrays(&[REQUESTS]),

    row("Get_address", 2, GetAddress),
    row("Address", 2, GetAddress),
    row("Init", 2, Init),
    row("Init_thread", 4, Init),
    row("Finalize", 0, Finalize),
    row("Session_init", 3, Session { opens: true }),
    row("Session_finalize", 1, Session { opens: false }),
];
