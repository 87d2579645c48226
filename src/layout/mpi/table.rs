//! The MPI functions: each with its name, how many arguments come before any status, info and request, and
//! what it does. Positions are those of the C binding in the MPI 5.0 standard.

use super::row::Access::{Read, Use, Write};
use super::row::Action::{self, *};
use super::row::Amount::{self, *};
use super::row::When::{self, *};
use super::row::{Access, Argument, Buffer, Outcome};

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

#[rustfmt::skip]
pub const ROWS: &[(&str, usize, Action)] = &[
    ("Send", 6, SEND),
    ("Bsend", 6, SEND),
    ("Rsend", 6, SEND),
    ("Ssend", 6, SEND),
    ("Recv", 6, RECEIVE),
    ("Mrecv", 4, Transfer(&[triple(Write, 0, Message(3))])),
    ("Sendrecv", 11, Transfer(&[triple(Read, 0, Peer(3)), triple(Write, 5, Peer(8))])),
    ("Sendrecv_replace", 8, Transfer(&[triple(Use, 0, EitherPeer(3, 5))])),
    ("Psend", 7, Transfer(&partitioned(Read))),
    ("Precv", 7, Transfer(&partitioned(Write))),
    ("Buffer_attach", 2, Transfer(&[bytes(Use, 0)])),
    ("Comm_attach_buffer", 3, Transfer(&[bytes(Use, 1)])),
    ("Session_attach_buffer", 3, Transfer(&[bytes(Use, 1)])),

    ("Barrier", 1, Collective(&[])),
    ("Bcast", 5, Collective(&[triple(Use, 0, Peer(3))])),
    ("Gather", 8, Collective(&[triple(Read, 0, Member(6)), each(Write, 3, Root(6))])),
    ("Gatherv", 9, Collective(&[triple(Read, 0, Member(7)), varying(Write, 3, Root(7))])),
    ("Scatter", 8, Collective(&[each(Read, 0, Root(6)), triple(Write, 3, Member(6))])),
    ("Scatterv", 9, Collective(&[varying(Read, 0, Root(7)), triple(Write, 4, Member(7))])),
    ("Allgather", 7, Collective(&[triple(Read, 0, Always), each(Write, 3, Always)])),
    ("Allgatherv", 8, Collective(&[triple(Read, 0, Always), varying(Write, 3, Always)])),
    ("Alltoall", 7, Collective(ALLTOALL)),
    ("Alltoallv", 9, Collective(ALLTOALLV)),
    ("Alltoallw", 9, Collective(ALLTOALLW)),
    ("Reduce", 7, Collective(&reduction(Member(5), Root(5)))),
    ("Allreduce", 6, Collective(&reduction(Always, Always))),
    ("Scan", 6, Collective(&reduction(Always, Always))),
    ("Exscan", 6, Collective(&reduction(Always, NotFirstRank))),
    ("Reduce_scatter", 6, Collective(&reduce_scatter(true))),
    ("Reduce_scatter_block", 6, Collective(&reduce_scatter(false))),
    ("Reduce_local", 5, Transfer(&reduction(Always, Always))),

    ("Neighbor_allgather", 7, Neighbourhood(&[triple(Read, 0, HasDestinations), each(Write, 3, Always)])),
    ("Neighbor_allgatherv", 8, Neighbourhood(&[triple(Read, 0, HasDestinations), varying(Write, 3, Always)])),
    ("Neighbor_alltoall", 7, Neighbourhood(ALLTOALL)),
    ("Neighbor_alltoallv", 9, Neighbourhood(ALLTOALLV)),
    ("Neighbor_alltoallw", 9, Neighbourhood(ALLTOALLW)),

    ("Put", 8, SEND),
    ("Get", 8, RECEIVE),
    ("Accumulate", 9, SEND),
    ("Get_accumulate", 12, Transfer(&[triple(Read, 0, Operand { peer: 6, operation: 10 }), triple(Write, 3, Peer(6))])),
    ("Fetch_and_op", 7, Transfer(&[typed(Read, 0, One, 2, Operand { peer: 3, operation: 5 }), typed(Write, 1, One, 2, Peer(3))])),
    ("Compare_and_swap", 7, Transfer(&[typed(Read, 0, One, 3, Peer(4)), typed(Read, 1, One, 3, Peer(4)), typed(Write, 2, One, 3, Peer(4))])),
    ("Win_create", 6, Transfer(&[bytes(Use, 0)])),
    ("Win_attach", 3, Transfer(&[bytes(Use, 1)])),
    ("Win_allocate", 6, WinAllocate { shared: false }),
    ("Win_allocate_shared", 6, WinAllocate { shared: true }),
    ("Win_flush", 2, Flush),
    ("Win_flush_all", 1, Flush),
    ("Win_flush_local", 2, Flush),
    ("Win_flush_local_all", 1, Flush),
    ("Win_unlock", 2, Flush),
    ("Win_unlock_all", 1, Flush),
    ("Win_fence", 2, Flush),
    ("Win_complete", 1, Flush),

    ("File_read", 4, READ_FILE),
    ("File_read_all", 4, READ_FILE),
    ("File_read_all_begin", 4, READ_FILE),
    ("File_read_shared", 4, READ_FILE),
    ("File_read_ordered", 4, READ_FILE),
    ("File_read_ordered_begin", 4, READ_FILE),
    ("File_read_at", 5, READ_FILE_AT),
    ("File_read_at_all", 5, READ_FILE_AT),
    ("File_read_at_all_begin", 5, READ_FILE_AT),
    ("File_write", 4, WRITE_FILE),
    ("File_write_all", 4, WRITE_FILE),
    ("File_write_all_begin", 4, WRITE_FILE),
    ("File_write_shared", 4, WRITE_FILE),
    ("File_write_ordered", 4, WRITE_FILE),
    ("File_write_ordered_begin", 4, WRITE_FILE),
    ("File_write_at", 5, WRITE_FILE_AT),
    ("File_write_at_all", 5, WRITE_FILE_AT),
    ("File_write_at_all_begin", 5, WRITE_FILE_AT),

    ("Pack", 7, Transfer(&[triple(Read, 0, Always), bytes(Write, 3)])),
    ("Pack_external", 7, Transfer(&[triple(Read, 1, Always), bytes(Write, 4)])),
    ("Unpack", 7, Transfer(&[bytes(Read, 0), triple(Write, 3, Always)])),
    ("Unpack_external", 7, Transfer(&[bytes(Read, 1), triple(Write, 4, Always)])),

    // These have no buffer, but their requests take the place of earlier ones.
    ("Comm_idup", 2, Transfer(&[])),
    ("Comm_idup_with_info", 3, Transfer(&[])),
    ("Grequest_start", 4, Transfer(&[])),
    ("Buffer_iflush", 0, Transfer(&[])),
    ("Comm_iflush_buffer", 1, Transfer(&[])),
    ("Session_iflush_buffer", 1, Transfer(&[])),

    ("Wait", 1, Complete { many: false, outcome: Outcome::All }),
    ("Waitall", 2, Complete { many: true, outcome: Outcome::All }),
    ("Waitany", 3, Complete { many: true, outcome: Outcome::One { index: 2 } }),
    ("Waitsome", 4, Complete { many: true, outcome: Outcome::Some { count: 2 } }),
    ("Test", 2, Complete { many: false, outcome: Outcome::AllIf { flag: 1 } }),
    ("Testall", 3, Complete { many: true, outcome: Outcome::AllIf { flag: 2 } }),
    ("Testany", 4, Complete { many: true, outcome: Outcome::One { index: 2 } }),
    ("Testsome", 4, Complete { many: true, outcome: Outcome::Some { count: 2 } }),
    ("Cancel", 1, Complete { many: false, outcome: Outcome::None }),
    ("Start", 1, Start { many: false }),
    ("Startall", 2, Start { many: true }),
    ("Request_free", 1, RequestFree),
    ("Request_get_status", 2, RequestStatus),
    // These leave a request in its variable, but its buffers are the program's again.
    ("Request_get_status_all", 3, Complete { many: true, outcome: Outcome::AllIf { flag: 2 } }),
    ("Request_get_status_any", 4, Complete { many: true, outcome: Outcome::One { index: 2 } }),
    ("Request_get_status_some", 4, Complete { many: true, outcome: Outcome::Some { count: 2 } }),

    ("Get_address", 2, GetAddress),
    ("Address", 2, GetAddress),
    ("Init", 2, Init),
    ("Init_thread", 4, Init),
    ("Finalize", 0, Finalize),
    ("Session_init", 3, Session { opens: true }),
    ("Session_finalize", 1, Session { opens: false }),
];
