//! The calls that latency depends on: a send or a receive of a predefined datatype through the C binding, and its wait.
//!
//! Interpreting a row costs more than checking such a call. So its arguments are read here by their fixed positions, and
//! go to the same checks as any other call's. Whatever is not usual about a call sends it the general way.

use super::amount::Data;
use super::datatype::{self, Datatype};
use super::library::{Handle, Library};
use super::{Call, buffer};
use crate::index::Entry;
use crate::matcher::{Layout, Run};
use crate::memory;
use std::borrow::Cow;
use typeart_layout::mpi::{Function, Request, frame};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// The arguments are the buffer, the count, the datatype, the peer, the tag and the communicator. A request or a
    /// receive's status follows.
    Message {
        is_send: bool,
        has_request: bool,
    },
    /// The arguments are a request and a status.
    Wait,
    Other,
}

/// The position of the request or the status.
pub const LAST: usize = 6;

impl Form {
    pub fn of(function: Function) -> Self {
        let message = |is_send| Self::Message { is_send, has_request: function.request.is_some() };
        match function.name {
            _ if function.large || function.request.is_some_and(|it| it != Request::Active) => Self::Other,
            "Send" | "Bsend" | "Rsend" | "Ssend" => message(true),
            "Recv" => message(false),
            "Wait" => Self::Wait,
            _ => Self::Other,
        }
    }
}

/// One that moves data.
#[derive(Clone, Copy)]
pub struct Message {
    pub is_send: bool,
    pub has_request: bool,
    pub address: usize,
    pub count: i64,
    pub datatype: &'static Datatype,
    pub peer: i64,
    pub tag: i64,
    pub communicator: Handle,
    /// The address of its request or its status.
    pub result: usize,
}

#[inline(always)]
fn handle(library: Library, word: usize) -> Handle {
    Handle(if library.abi.handle_bytes == 8 { word as i64 } else { (word as i32).into() })
}

impl Message {
    #[inline(always)]
    pub fn of(form: Form, library: Library, arguments: &[usize; LAST + 1]) -> Option<Self> {
        let Form::Message { is_send, has_request } = form else { return None };
        let &[address, count, datatype, peer, tag, communicator, result] = arguments;
        let [count, peer, tag] = [count, peer, tag].map(|word| i64::from(word as i32));
        let (datatype, communicator) =
            (datatype::known_predefined(handle(library, datatype))?, handle(library, communicator));
        let has_data = count > 0 && peer != library.abi.proc_null && datatype.layout.as_ref()?.size != 0;
        // `MPI_IN_PLACE` and the like are no addresses of memory.
        (has_data && address as i64 >= crate::sys::PAGE as i64).then_some(Self {
            is_send,
            has_request,
            address,
            count,
            datatype,
            peer,
            tag,
            communicator,
            result,
        })
    }

    /// A predefined datatype starts at its address, and its count is an `int`.
    #[inline(always)]
    pub fn span(&self, layout: &Layout) -> (i64, i64) {
        let (start, (_, high)) = (self.address as i64, Run::once(0, layout).span());
        (start, start.wrapping_add((self.count - 1) * self.datatype.extent + high))
    }

    /// At its address.
    #[inline(always)]
    pub fn data(&self) -> Option<Data> {
        let (offset, item) = (self.address as i64, Cow::Borrowed(self.datatype.layout.as_ref()?));
        Some(Data { offset, count: self.count, stride: self.datatype.extent, item })
    }
}

/// Whether there are so many bytes at the address.
#[inline(always)]
pub fn has_room(address: usize, bytes: usize) -> bool {
    memory::find_record(address).is_some_and(|it| bytes <= it.end() - address)
}

/// Says whether an instrumented call is known to be correct, and for a message gives the record of its buffer.
#[inline(always)]
pub fn check(call: &Call) -> Option<Option<Entry>> {
    let abi = call.library.abi;
    let fits_status =
        |address: usize| address as i64 == abi.status_ignore || has_room(address, abi.status_bytes);
    match (call.row.form, call.arguments) {
        (Form::Message { is_send, has_request }, &[address, count, datatype, ..]) => {
            // SAFETY: the row has one buffer.
            let (witness, vector) = unsafe { (call.witness(0), call.vector(0, 1)) };
            let anchor = if call.flags & frame::ANCHORED == 0 { 0 } else { call.scratch[0].get() };
            let source = buffer::Source { anchor, witness, vector };
            let record = memory::find_record(address)?;
            source.routine(address, record, (count as i32).into(), handle(call.library, datatype))?;
            let result = call.argument(LAST);
            (if has_request { has_room(result, abi.handle_bytes) } else { is_send || fits_status(result) })
                .then_some(Some(record))
        }
        (Form::Wait, &[request, status]) => {
            (has_room(request, abi.handle_bytes) && fits_status(status)).then_some(None)
        }
        _ => None,
    }
}
