//! Puts sends and receives in the order in which MPI matches them.
//!
//! A send gets its position in its stream at once. A receive does so when it and all earlier ones that might take a message
//! of that stream are settled: their source and tag are known, and they can no longer be cancelled. Until then it is *open*,
//! and waits in its communicator's [`Queue`].

use super::super::amount::{Data, run_of};
use super::super::library::Handle;
use super::book::{Book, Key};
use crate::sys::arch::thread_pointer;
use std::collections::{HashSet, VecDeque};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use typeart_layout::ledger::{ANY, Class, Communicator, Id, OpenReceive, Vacant, header};

/// With more open receives than this, a communicator's later ones are left out.
const MAX_OPEN: usize = 1 << 17;

/// These let most waits go by without the lock: whether any request is known, and how many need their status read.
pub static ANY_REQUEST: AtomicBool = AtomicBool::new(false);
pub static NEED_STATUS: AtomicUsize = AtomicUsize::new(0);

#[derive(Clone, Copy)]
pub struct Message {
    pub communicator: usize,
    pub is_send: bool,
    pub peer: i32,
    pub tag: i32,
    pub call: Id,
    /// 0 if it is empty or unknown.
    pub signature: Id,
    pub length: u64,
}

impl Message {
    fn has_wildcard(&self) -> bool {
        self.peer == ANY || self.tag == ANY
    }
}

/// What is known of a request.
#[derive(Clone, Copy, Default)]
pub struct Pending {
    pub persistent: Option<Message>,
    /// The communicator and the serial number of its open receive.
    pub receive: Option<(usize, u64)>,
    pub has_wildcard: bool,
    pub is_cancelling: bool,
}

impl Pending {
    pub fn needs_status(&self) -> bool {
        self.has_wildcard || self.is_cancelling
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    Open,
    Settled,
    Cancelled,
}

#[derive(Clone, Copy)]
pub struct Open {
    pub message: Message,
    serial: u64,
    slot: Id,
    thread: usize,
    pub stage: Stage,
    pub is_doubtful: bool,
}

#[derive(Default)]
pub struct Queue {
    open: VecDeque<Open>,
    serial: u64,
    /// Its length after the last sweep.
    swept: usize,
    thread: usize,
    is_shared: bool,
}

impl Open {
    fn record(&self, communicator: Id) -> OpenReceive {
        let Message { peer, tag, call, signature, length, .. } = self.message;
        let is_doubtful = u64::from(self.is_doubtful || self.stage == Stage::Cancelled);
        OpenReceive {
            communicator,
            peer,
            tag,
            call,
            signature,
            length,
            serial: self.serial,
            is_doubtful,
            ..Default::default()
        }
    }
}

impl Book {
    /// A peer as the records number it.
    #[inline(always)]
    pub fn peer(&self, communicator: usize, rank: i64) -> i32 {
        let Communicator { rank: own, first_group, .. } = self.communicators[communicator].record;
        if rank < 0 {
            ANY
        } else {
            (rank as i32).wrapping_add(if own < first_group { first_group as i32 } else { 0 })
        }
    }

    #[inline(always)]
    fn count(&mut self, message: Message, thread: usize) -> Option<()> {
        let Message { communicator, is_send, peer, tag, call, signature, length } = message;
        let (communicator, flags) =
            (self.communicators[communicator].id, if is_send { Class::SEND } else { Class::RECEIVE });
        self.count_message(
            Key { communicator, flags, call, peer, tag, signatures: [signature, 0] },
            length,
            thread,
        )
    }

    /// Returns the open receive, if one is left. One that `is_final` cannot be cancelled.
    #[inline(always)]
    pub fn post(&mut self, message: Message, is_final: bool) -> Option<(usize, u64)> {
        let (it, thread) = (&mut self.communicators[message.communicator], thread_pointer());
        let (queue, is_settled) = (&mut it.receives, is_final && !message.has_wildcard());
        if it.record.flags & Communicator::STOPPED != 0 {
            return None;
        }
        queue.is_shared |=
            self.is_threaded && ![0, thread].contains(&std::mem::replace(&mut queue.thread, thread));
        if is_settled && queue.open.is_empty() {
            self.count(message, thread);
            return None;
        }
        if queue.open.len() == MAX_OPEN {
            self.flag(message.communicator, Communicator::STOPPED);
            return None;
        }
        queue.serial += 1;
        let stage = if is_settled { Stage::Settled } else { Stage::Open };
        let open =
            Open { message, serial: queue.serial, slot: 0, thread, stage, is_doubtful: queue.is_shared };
        let slot = match self.vacant.pop() {
            Some(slot) => {
                self.file.put(slot, open.record(it.id));
                slot
            }
            None => self.file.add(open.record(it.id))?,
        };
        queue.open.push_back(Open { slot, ..open });
        if queue.open.len() > 2 * queue.swept + 64 {
            self.sweep(message.communicator);
        }
        (!is_settled).then_some((message.communicator, open.serial))
    }

    #[inline(always)]
    fn close(&mut self, open: Open) {
        if open.stage == Stage::Settled {
            self.count(open.message, open.thread);
        }
        self.file.put(open.slot, Vacant::default());
        self.vacant.push(open.slot);
    }

    /// Closes the settled receives that no earlier one stands in the way of. A program may keep one open for its whole run.
    #[cold]
    fn sweep(&mut self, communicator: usize) {
        let mut open = std::mem::take(&mut self.communicators[communicator].receives.open);
        let mut in_the_way = HashSet::with_hasher(foldhash::fast::FixedState::default());
        open.retain(|&it| {
            let Message { peer, tag, .. } = it.message;
            let is_behind = || {
                [(peer, tag), (ANY, tag), (peer, ANY), (ANY, ANY)].iter().any(|it| in_the_way.contains(it))
            };
            let stays = it.stage == Stage::Open || (it.stage == Stage::Settled && is_behind());
            if stays {
                _ = in_the_way.insert((peer, tag))
            } else {
                self.close(it)
            }
            stays
        });
        let queue = &mut self.communicators[communicator].receives;
        (queue.swept, queue.open) = (open.len(), open);
    }

    #[inline(always)]
    pub fn change(
        &mut self,
        (communicator, serial): (usize, u64),
        change: impl FnOnce(&mut Open),
    ) -> Option<()> {
        let it = &mut self.communicators[communicator];
        let queue = &mut it.receives.open;
        let index = if queue.front()?.serial == serial {
            0
        } else {
            queue.binary_search_by_key(&serial, |it| it.serial).ok()?
        };
        change(&mut queue[index]);
        if index != 0 || queue[0].stage == Stage::Open {
            self.file.put(queue[index].slot, queue[index].record(it.id));
        }
        while let Some(&first) =
            self.communicators[communicator].receives.open.front().filter(|it| it.stage != Stage::Open)
        {
            self.communicators[communicator].receives.open.pop_front();
            self.close(first);
        }
        Some(())
    }

    /// `status` is `None` where the receive's cannot be read.
    #[inline(always)]
    pub fn settle(&mut self, request: Pending, status: Option<Status>) -> Option<()> {
        let Some(receive @ (communicator, _)) = request.receive else {
            if request.is_cancelling && status.is_some_and(|it| !it.is_cancelled) {
                self.cancel_send(-1);
            }
            return None;
        };
        match status {
            _ if !request.needs_status() => self.change(receive, |it| it.stage = Stage::Settled),
            Some(Status { is_cancelled: true, .. }) => self.change(receive, |it| it.stage = Stage::Cancelled),
            Some(_) if !request.has_wildcard => self.change(receive, |it| it.stage = Stage::Settled),
            Some(Status { source: source @ 0.., tag: tag @ 0.., .. }) => {
                let peer = self.peer(communicator, source.into());
                self.change(receive, |it| {
                    (it.message.peer, it.message.tag, it.stage) = (peer, tag, Stage::Settled)
                })
            }
            _ => {
                self.flag(communicator, Communicator::STOPPED);
                None
            }
        }
    }

    /// The book does not know which send a request is. So all are in doubt until it turns out not to be cancelled.
    #[cold]
    pub fn cancel_send(&mut self, change: i32) {
        self.cancelled_sends = self.cancelled_sends.saturating_add_signed(change);
        let flag = if self.cancelled_sends == 0 { 0 } else { header::CANCELLING };
        self.file.header.change(header::FLAGS, |flags| flags & !header::CANCELLING | flag);
    }

    #[inline(always)]
    pub fn keep(&mut self, handle: Handle, request: Pending) {
        if request.needs_status() {
            NEED_STATUS.fetch_add(1, Relaxed);
        }
        ANY_REQUEST.store(true, Relaxed);
        // An earlier request with this handle has ended out of sight.
        if let Some(Pending { receive: Some((communicator, _)), .. }) = self.requests.insert(handle, request)
        {
            self.flag(communicator, Communicator::STOPPED);
        }
    }

    #[inline(always)]
    pub fn take(&mut self, handle: Handle) -> Option<Pending> {
        let request = self.requests.remove(&handle)?;
        if request.needs_status() {
            NEED_STATUS.fetch_sub(1, Relaxed);
        }
        ANY_REQUEST.store(!self.requests.is_empty(), Relaxed);
        Some(request)
    }

    #[inline(always)]
    pub fn start(&mut self, message: Message, is_final: bool) -> Pending {
        if message.is_send {
            self.count(message, thread_pointer());
            return Pending::default();
        }
        let receive = self.post(message, is_final);
        Pending { receive, has_wildcard: receive.is_some() && message.has_wildcard(), ..Pending::default() }
    }

    /// A datatype that is unknown fits anything.
    #[inline(always)]
    pub fn contents(&mut self, data: &Option<Data>, is_send: bool) -> Option<(Id, u64)> {
        Some(match data.as_ref().map(run_of) {
            Some(run) if run.is_empty() => (0, 0),
            Some(run) => (self.signature(run.item)?, run.size() as u64),
            None => (0, if is_send { 0 } else { u64::MAX }),
        })
    }
}

#[derive(Clone, Copy)]
pub struct Status {
    pub source: i32,
    pub tag: i32,
    pub is_cancelled: bool,
}
