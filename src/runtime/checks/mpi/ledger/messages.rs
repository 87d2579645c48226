//! Reads the calls that send, receive, probe and end requests, and hands their messages to `order`.

use super::super::Call;
use super::super::amount::{Data, Use, data_of};
use super::super::completion::Handles;
use super::super::library::{Handle, Library, integer_at, out};
use super::super::usual;
use super::book::{self, Book};
use super::file::Header;
use super::order::{ANY_REQUEST, Message, NEED_STATUS, Pending, Stage, Status};
use smallvec::SmallVec;
use std::ffi::c_int;
use std::sync::atomic::Ordering::Relaxed;
use typeart_layout::ledger::{ANY, Communicator, Id, header};
use typeart_layout::mpi::Symbol::PMPI_Test_cancelled;
use typeart_layout::mpi::{Argument, Buffer, Envelope, Outcome, Request};

/// What lasts from before a call to after it.
#[derive(Default)]
pub struct Kept {
    pub communicator: Option<usize>,
    request: Pending,
    /// Those that MPI fills where the program has asked for none.
    statuses: SmallVec<[[u64; 4]; 1]>,
    /// With threads, a call takes its requests out of the book. MPI may hand out a handle again before the call returns.
    taken: Vec<Option<Pending>>,
}

/// For a call that has succeeded. It asks MPI only if the request `is_cancelling`.
fn status_at(call: &Call, argument: Argument, index: usize, is_cancelling: bool) -> Option<Status> {
    let abi = call.library.abi;
    let status =
        call.pointer(argument).filter(|&it| it != abi.status_ignore)? + (index * abi.status_bytes) as i64;
    let mut flag: c_int = 0;
    // SAFETY: MPI has just filled the status.
    unsafe {
        if is_cancelling {
            call.library.call(PMPI_Test_cancelled, [status, out(&mut flag)])?;
        }
        let [source, tag] = [0, 1].map(|next| integer_at(status, abi.status_source + next, false) as i32);
        Some(Status { source, tag, is_cancelled: flag != 0 })
    }
}

/// An argument, and the address that is to take its place.
pub type Substitute = Option<(Argument, usize)>;

impl Kept {
    fn want_statuses(&mut self, call: &Call, argument: Argument, count: usize) -> Substitute {
        (call.argument(argument) as i64 == call.library.abi.status_ignore)
            .then(|| self.own_statuses(argument, count))
    }

    fn own_statuses(&mut self, argument: Argument, count: usize) -> (Argument, usize) {
        self.statuses.resize(count, [0; 4]);
        (argument, self.statuses.as_mut_ptr() as usize)
    }

    #[inline(always)]
    pub fn is_settled(&self) -> bool {
        self.request.receive.is_none() && self.request.persistent.is_none()
    }
}

#[inline(always)]
fn data(call: &Call, buffer: &Buffer) -> Option<Data> {
    let it = Use { call, buffer };
    data_of(it.datatype(0)?, 0, it.count_for(0))
}

/// The peer, the tag and the data of a send or a receive.
type Side = (i64, i64, Option<Data>);

#[inline(always)]
fn side(call: &Call, envelope: Option<Envelope>, buffer: Option<&Buffer>) -> Option<Side> {
    let Envelope { peer, tag } = envelope?;
    if call.integer(peer) == call.library.abi.proc_null {
        return None;
    }
    Some((call.integer(peer), call.integer(tag), data(call, buffer?)))
}

impl Book {
    #[inline(always)]
    fn begin(
        &mut self,
        (peer, tag, data): &Side,
        communicator: usize,
        call: Id,
        is_send: bool,
        request: Option<Request>,
    ) -> Option<Pending> {
        let ((signature, length), peer) = (self.contents(data, is_send)?, self.peer(communicator, *peer));
        let tag = if *tag < 0 { ANY } else { *tag as i32 };
        let message = Message { communicator, is_send, peer, tag, call, signature, length };
        Some(match request {
            Some(Request::Persistent) => Pending { persistent: Some(message), ..Pending::default() },
            request => self.start(message, request.is_none()),
        })
    }

    /// For a request that a call has taken out of the book. Another thread may have cancelled it since, and has then taken
    /// it for a send.
    fn with_late_cancel(&mut self, handle: Handle, taken: Pending) -> Pending {
        let is_cancelled =
            self.requests.get(&handle).is_some_and(|it| it.is_cancelling && it.receive.is_none());
        let Some(receive) = taken.receive.filter(|_| is_cancelled) else { return taken };
        self.take(handle);
        self.cancel_send(-1);
        self.change(receive, |it| it.is_doubtful = true);
        Pending { is_cancelling: true, ..taken }
    }
}

#[inline(always)]
pub fn before_transfer(
    call: &Call,
    id: Id,
    send: Option<Envelope>,
    receive: Option<Envelope>,
    kept: &mut Kept,
) -> Substitute {
    let (function, handle) = (call.row.function, call.communicator_handle());
    let (sent, received) =
        (side(call, send, function.buffers().first()), side(call, receive, function.buffers().last()));
    book::write(|book| {
        let communicator = *kept.communicator.insert(book.communicator(handle)?);
        if let Some(side) = &sent {
            kept.request = book.begin(side, communicator, id, true, function.request)?;
        }
        if let Some(side) = &received {
            kept.request = book.begin(side, communicator, id, false, function.request)?;
        }
        Some(())
    });
    let needs_status = function.request.is_none() && kept.request.has_wildcard;
    needs_status.then(|| kept.want_statuses(call, function.arguments, 1))?
}

#[inline(always)]
pub fn before_usual(message: &usual::Message, id: Id, library: Library, kept: &mut Kept) -> Substitute {
    let (side, request) =
        ((message.peer, message.tag, message.data()), message.has_request.then_some(Request::Active));
    book::write(|book| {
        let communicator = *kept.communicator.insert(book.communicator(message.communicator)?);
        book.begin(&side, communicator, id, message.is_send, request).map(|it| kept.request = it)
    });
    let is_ignored = message.result as i64 == library.abi.status_ignore;
    (kept.request.has_wildcard && request.is_none() && is_ignored).then(|| kept.own_statuses(usual::LAST, 1))
}

#[inline(always)]
pub fn after_transfer(call: &Call, succeeded: bool, kept: &Kept) -> Option<()> {
    let (function, request) = (call.row.function, kept.request);
    if kept.is_settled() {
        return None;
    }
    // MPICH 4.0 leaves the status of an `MPI_Isendrecv` empty.
    let has_no_status = function.request.is_some() && function.arguments > 6 && request.has_wildcard;
    if !succeeded || has_no_status {
        return book::write(|book| book.settle(request, None));
    }
    match function.request {
        Some(_) => call.handles().next().map(|handle| book::set(|book| book.keep(handle, request))),
        None => {
            let status = status_at(call, function.arguments, 0, false);
            book::write(|book| book.settle(request, status))
        }
    }
}

pub fn start(call: &Call) -> Option<()> {
    ANY_REQUEST.load(Relaxed).then_some(())?;
    book::write(|book| {
        for handle in call.handles() {
            let Some(Pending { persistent: Some(message), receive: None, .. }) =
                book.requests.get(&handle).copied()
            else {
                continue;
            };
            let started = book.start(message, false);
            if started.receive.is_some() {
                book.keep(handle, Pending { persistent: Some(message), ..started });
            }
        }
        Some(())
    })
}

/// Comes after a call on requests that has failed. Any of them may or may not have been matched.
#[cold]
pub fn fail(call: &Call, handles: &Handles, kept: &mut Kept, flags: u32) {
    book::amend(|book| {
        let known: Vec<_> =
            handles.iter().copied().chain(call.handles()).filter_map(|handle| book.take(handle)).collect();
        for request in known.into_iter().chain(kept.taken.drain(..).flatten()) {
            request.receive.inspect(|it| book.flag(it.0, flags));
            // Its later starts would go unseen.
            request.persistent.inspect(|it| book.flag(it.communicator, Communicator::VOID));
        }
        Some(())
    });
}

pub fn cancel(call: &Call) -> Option<()> {
    let handle = call.handles().next()?;
    book::write(|book| {
        let request = book.take(handle).unwrap_or_default();
        let is_idle = request.receive.is_none() && request.persistent.is_some_and(|it| !it.is_send);
        match request.receive {
            Some(receive) => _ = book.change(receive, |it| it.is_doubtful = true),
            None if !request.is_cancelling && !is_idle => book.cancel_send(1),
            None => {}
        }
        book.keep(handle, Pending { is_cancelling: !is_idle, ..request });
        Some(())
    })
}

pub fn free(call: &Call) -> Option<()> {
    let handle = call.handles().next().filter(|_| ANY_REQUEST.load(Relaxed))?;
    book::write(|book| book.take(handle).and_then(|request| book.settle(request, None)))
}

#[inline(always)]
pub fn before_end(
    call: &Call,
    outcome: Outcome,
    handles: &Handles,
    is_threaded: bool,
    kept: &mut Kept,
) -> Substitute {
    let mut needs_status = NEED_STATUS.load(Relaxed) != 0;
    if is_threaded && ANY_REQUEST.load(Relaxed) {
        kept.taken = book::write(|book| Some(handles.iter().map(|&handle| book.take(handle)).collect()))?;
        needs_status = kept.taken.iter().flatten().any(|it| it.receive.is_some() || it.needs_status());
    }
    let count = if let Outcome::One { .. } = outcome { 1 } else { handles.len() };
    needs_status.then(|| kept.want_statuses(call, call.row.function.arguments, count))?
}

#[inline(always)]
pub fn after_end(
    call: &Call,
    outcome: Outcome,
    handles: &Handles,
    is_threaded: bool,
    kept: &mut Kept,
) -> Option<()> {
    let has_work =
        if is_threaded { kept.taken.iter().any(Option::is_some) } else { ANY_REQUEST.load(Relaxed) };
    if has_work { end_requests(call, outcome, handles, is_threaded, kept) } else { None }
}

#[inline(never)]
fn end_requests(
    call: &Call,
    outcome: Outcome,
    handles: &Handles,
    is_threaded: bool,
    kept: &mut Kept,
) -> Option<()> {
    let mut completed = call.completed(outcome, true, handles.len()).peekable();
    (is_threaded || completed.peek().is_some()).then_some(())?;
    // Whether one was cancelled is a question for MPI, which must not be asked under the lock.
    let mut cancelling = Vec::new();
    let end = |book: &mut Book, handle, request: Pending, status| {
        book.settle(request, status);
        if request.persistent.is_some() {
            book.keep(handle, Pending { persistent: request.persistent, ..Pending::default() });
        }
    };
    let statuses = call.row.function.arguments;
    book::write(|book| {
        for (nth, index) in completed {
            match if is_threaded {
                kept.taken[index].take().map(|it| book.with_late_cancel(handles[index], it))
            } else {
                book.take(handles[index])
            } {
                Some(request) if request.is_cancelling => cancelling.push((nth, handles[index], request)),
                Some(request) => end(
                    book,
                    handles[index],
                    request,
                    request.has_wildcard.then(|| status_at(call, statuses, nth, false)).flatten(),
                ),
                None => {}
            }
        }
        handles.iter().zip(&kept.taken).filter_map(|(&handle, &it)| Some((handle, it?))).for_each(
            |(handle, it)| {
                let it = book.with_late_cancel(handle, it);
                book.keep(handle, it)
            },
        );
        Some(())
    });
    for (nth, handle, request) in cancelling {
        let status = status_at(call, statuses, nth, true);
        book::set(|book| end(book, handle, request, status));
    }
    Some(())
}

/// A matched probe has the arguments source, tag and communicator first.
pub fn before_probe(call: &Call, kept: &mut Kept) -> Substitute {
    (call.integer(0) < 0 || call.integer(1) < 0)
        .then(|| kept.want_statuses(call, call.row.function.arguments, 1))?
}

/// The message is taken now, and its receive follows later.
pub fn after_probe(call: &Call, id: Id, flag: Option<Argument>) -> Option<()> {
    let (last, source, tag) = (call.row.function.arguments - 1, call.integer(0), call.integer(1));
    if source == call.library.abi.proc_null || flag.is_some_and(|flag| call.result(flag, 0) == Some(0)) {
        return None;
    }
    let status = (source < 0 || tag < 0).then(|| status_at(call, last + 1, 0, false)).flatten();
    let (source, tag) = status.map_or((source, tag as i32), |it| (it.source.into(), it.tag));
    let (handle, message) =
        (call.handle(2, typeart_layout::mpi::Symbol::PMPI_Comm_f2c), call.handle_behind(last)?);
    book::write(|book| {
        let communicator = book.communicator(handle)?;
        let peer = book.peer(communicator, source);
        let receive = book.post(
            Message { communicator, is_send: false, peer, tag, call: id, signature: 0, length: u64::MAX },
            false,
        )?;
        book.probed.insert(message, receive).map(drop)
    })
}

pub fn before_matched_receive(call: &Call, id: Id) -> Option<()> {
    let (message, data) = (call.handle_behind(3)?, data(call, call.row.function.buffers().first()?));
    book::write(|book| {
        let (receive, (signature, length)) = (book.probed.remove(&message)?, book.contents(&data, false)?);
        book.change(receive, |it| {
            (it.message, it.stage) = (Message { call: id, signature, length, ..it.message }, Stage::Settled)
        })
    })
}

pub fn note_hint(call: &Call) {
    // SAFETY: the key and the value are strings, which MPI is about to read.
    let text =
        |argument| call.pointer(argument).map(|text| unsafe { std::ffi::CStr::from_ptr(text as *const _) });
    if text(1) == Some(c"mpi_assert_allow_overtaking") && text(2) != Some(c"false") {
        Header::get().inspect(|header| header.flag(header::UNORDERED));
    }
}
