//! What the writer keeps in memory beside its file, and how it counts a call.

use super::super::library::Handle;
use super::super::sight;
use super::file::{File, Header};
use super::order::{Pending, Queue};
use super::windows::Windows;
use crate::matcher::Layout;
use crate::report::{self, Trace};
use crate::sys::KeepErrno;
use crate::sys::elf::{self, Object};
use crate::sys::lock::{Level, Lock};
use foldhash::fast::FixedState;
use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use typeart_layout::finding::RawCall;
use typeart_layout::ledger::{self, Blob, Class, Event, Id, OTHER_TAGS, Slot, header};

/// So many of the first events stay, besides the first of each class.
const FIRST_EVENTS: u64 = 1 << 13;
const LAST_EVENTS: usize = 1 << 12;
/// Later tags are not told apart. A program may use a new one in each step.
const MAX_STREAMS: usize = 1 << 14;

const RECENT_CLASSES: usize = 128;

pub type Map<K, V> = std::collections::HashMap<K, V, FixedState>;

pub struct Communicator {
    pub id: Id,
    pub record: ledger::Communicator,
    /// How many collectives it has had.
    pub position: u64,
    pub receives: Queue,
}

/// The fields of a [`Class`] that never change.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Key {
    pub communicator: Id,
    pub flags: u32,
    pub call: Id,
    pub peer: i32,
    pub tag: i32,
    pub signatures: [Id; 2],
}

impl std::hash::Hash for Key {
    #[inline(always)]
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        let pair = |high: u32, low: u32| u64::from(high) << 32 | u64::from(low);
        let places = pair(self.communicator << 8 ^ self.flags, self.call << 12 ^ self.signatures[0]);
        state.write_u128(u128::from(places) << 64 | u128::from(pair(self.peer as u32, self.tag as u32)));
    }
}

struct Stream {
    position: u64,
    thread: usize,
}

pub struct Book {
    pub file: File,
    /// Whether several threads may be in MPI at once.
    pub is_threaded: bool,
    blobs: BTreeMap<Vec<Slot>, Id>,
    /// By their address, and how many objects had been loaded: another may later come to lie there.
    objects: BTreeMap<(usize, u64), Id>,
    /// A communicator is known by its position here, which outlasts its handle.
    pub communicators: Vec<Communicator>,
    pub by_handle: Map<Handle, usize>,
    /// The entry that was last used, while `by_handle` has it.
    pub latest: Option<(Handle, usize)>,
    /// How often communicators were made that have no one parent, by what is known of them.
    pub orphans: Map<u64, u64>,
    /// With the position of its stream.
    classes: Map<Key, (Id, usize)>,
    /// Some of them, which so need no search.
    recent: Box<[Option<(Key, Id, usize)>; RECENT_CLASSES]>,
    streams: Vec<Stream>,
    stream_of: Map<(Id, u32, i32, i32), usize>,
    events: u64,
    last_events: Vec<Id>,
    pub requests: Map<Handle, Pending>,
    /// What matched probes have taken: the communicator, and the receive's serial number.
    pub probed: Map<Handle, (usize, u64)>,
    pub vacant: Vec<Id>,
    pub cancelled_sends: u32,
    pub windows: Windows,
}

/// Its holder calls neither MPI nor the loader.
static BOOK: Lock<Option<Book>> = Lock::new(Level::Ledger, None);

pub fn open(file: File) {
    *BOOK.lock() = Some(Book {
        file,
        is_threaded: false,
        blobs: BTreeMap::new(),
        objects: BTreeMap::new(),
        communicators: Vec::new(),
        by_handle: Map::default(),
        latest: None,
        orphans: Map::default(),
        classes: Map::default(),
        recent: Box::new([None; _]),
        streams: Vec::new(),
        stream_of: Map::default(),
        events: 0,
        last_events: Vec::new(),
        requests: Map::default(),
        probed: Map::default(),
        vacant: Vec::new(),
        cancelled_sends: 0,
        windows: Windows::default(),
    });
}

/// For a change that a full ledger needs too.
#[inline(always)]
pub fn amend<T>(change: impl FnOnce(&mut Book) -> Option<T>) -> Option<T> {
    let Some(mut book) = BOOK.lock_if_safe() else {
        sight::lose();
        return None;
    };
    let book = book.as_mut()?;
    book.file.header.set(header::BUSY, 1);
    let result = change(book);
    book.file.header.set(header::BUSY, 0);
    result
}

/// The same for one that cannot fail.
#[inline(always)]
pub fn set(change: impl FnOnce(&mut Book)) {
    amend(|book| {
        change(book);
        Some(())
    });
}

#[inline(always)]
pub fn write<T>(change: impl FnOnce(&mut Book) -> Option<T>) -> Option<T> {
    amend(
        #[inline(always)]
        |book| if book.file.is_full { None } else { change(book) },
    )
}

/// The id of a call with its stack, or 0.
#[inline(always)]
pub fn id_of(trace: &Trace) -> Id {
    #[cold]
    fn add(trace: &Trace) -> Option<Id> {
        let _errno = KeepErrno::new();
        Header::get().filter(|it| it.word(header::FLAGS) & header::FULL == 0)?;
        let place = |address: usize| {
            let object = Object::holding(address)?;
            let key = (object.base(), elf::loads());
            let id = write(|book| book.objects.get(&key).copied()).or_else(|| {
                let blob = Blob::Object(report::file_of(report::key_of(&object), address));
                write(|book| book.blob(&blob).inspect(|&id| _ = book.objects.insert(key, id)))
            });
            Some((id?, address.wrapping_sub(object.base()) as u64))
        };
        let place = |&address: &usize| place(address).unwrap_or_default();
        let placed = |RawCall { at, ways }: &RawCall<usize>| RawCall {
            at: place(at),
            ways: ways.iter().map(|way| way.iter().map(place).collect()).collect(),
        };
        let (function, site) = (trace.site.name.into(), report::location(trace.site));
        let call = ledger::Call { function, site, stack: trace.calls.iter().map(placed).collect() };
        let blob = Blob::Call(serde_json::to_string(&call).ok()?);
        write(|book| book.blob(&blob)).inspect(|&id| trace.in_ledger.store(id, Relaxed))
    }
    match trace.in_ledger.load(Relaxed) {
        0 => add(trace).unwrap_or(0),
        id => id,
    }
}

impl Book {
    #[cold]
    pub fn blob(&mut self, blob: &Blob) -> Option<Id> {
        let slots = blob.to_slots();
        if let Some(&id) = self.blobs.get(&slots) {
            return Some(id);
        }
        self.file.append(&slots).inspect(|&id| _ = self.blobs.insert(slots, id))
    }

    #[inline(always)]
    pub fn signature(&mut self, layout: &Layout) -> Option<Id> {
        let sequence = layout.sequence();
        match sequence.in_ledger.load(Relaxed) {
            0 => self
                .blob(&Blob::Signature(sequence.signature.clone()))
                .inspect(|&id| sequence.in_ledger.store(id, Relaxed)),
            id => Some(id),
        }
    }

    /// The position of a communicator. A call on one that was made out of sight is only counted.
    #[inline(always)]
    pub fn communicator(&mut self, handle: Handle) -> Option<usize> {
        if self.latest.is_none_or(|latest| latest.0 != handle) {
            self.look_up(handle);
        }
        self.latest.map(|latest| latest.1)
    }

    #[inline(never)]
    fn look_up(&mut self, handle: Handle) {
        self.latest = self.by_handle.get(&handle).map(|&found| (handle, found));
        if self.latest.is_none() {
            self.file.header.change(header::STRAYS, |count| count.saturating_add(1));
        }
    }

    /// Another thread may have been given the handle by now.
    pub fn forget(&mut self, (handle, communicator): (Handle, usize)) {
        self.latest = None;
        if self.by_handle.get(&handle) == Some(&communicator) {
            self.by_handle.remove(&handle);
        }
    }

    pub fn forget_all(&mut self) {
        self.latest = None;
        self.by_handle.clear();
    }

    #[cold]
    pub fn flag(&mut self, communicator: usize, flags: u32) {
        let it = &mut self.communicators[communicator];
        it.record.flags |= flags;
        self.file.put(it.id, it.record);
    }

    /// Returns the class, its stream, and whether the call needs an event that stays.
    #[inline(always)]
    fn class(&mut self, key: Key) -> Option<(Id, usize, bool)> {
        // A later call must not take the position of one that has found no room.
        (!self.file.is_full).then_some(())?;
        let slot = (key.call as usize).wrapping_add((7 * key.peer as u32 as usize) ^ key.tag as usize)
            % RECENT_CLASSES;
        match self.recent[slot] {
            Some((known, id, stream)) if known == key => Some((id, stream, false)),
            _ => self.find_class(key).inspect(|&(id, stream, _)| self.recent[slot] = Some((key, id, stream))),
        }
    }

    #[inline(never)]
    fn find_class(&mut self, key: Key) -> Option<(Id, usize, bool)> {
        match self.classes.get(&key) {
            Some(&(id, stream)) => Some((id, stream, false)),
            None => self.new_class(key),
        }
    }

    #[cold]
    fn new_class(&mut self, key: Key) -> Option<(Id, usize, bool)> {
        let Key { communicator, flags, call, peer, tag, signatures } = key;
        let (class, mut stream) =
            (Class { communicator, flags, call, peer, tag, signatures, ..Default::default() }, 0);
        if class.form() <= Class::RECEIVE {
            let name = (communicator, flags, peer, tag);
            if self.streams.len() >= MAX_STREAMS && tag != OTHER_TAGS && !self.stream_of.contains_key(&name) {
                return self.find_class(Key { tag: OTHER_TAGS, ..key });
            }
            stream = *self.stream_of.entry(name).or_insert_with(|| {
                self.streams.push(Stream { position: 0, thread: 0 });
                self.streams.len() - 1
            });
        }
        let id = self.file.add(class)?;
        self.classes.insert(key, (id, stream));
        Some((id, stream, true))
    }

    #[inline(always)]
    fn event(&mut self, event: Event, stays: bool) -> Option<()> {
        self.events += 1;
        if stays || self.events <= FIRST_EVENTS {
            return self.file.add(event).map(drop);
        }
        match self.last_events.len() {
            LAST_EVENTS => self.file.put(self.last_events[self.events as usize % LAST_EVENTS], event),
            _ => self.last_events.push(self.file.add(event)?),
        }
        Some(())
    }

    /// Gives a message the next position in its stream. `thread` is the one that has sent it, or posted its receive.
    #[inline(always)]
    pub fn count_message(&mut self, key: Key, length: u64, thread: usize) -> Option<()> {
        let (class, stream, is_new) = self.class(key)?;
        let Stream { position, thread: earlier } = self.streams[stream];
        self.streams[stream] = Stream { position: position + 1, thread };
        let is_shared = self.is_threaded && earlier != 0 && earlier != thread;
        self.file.change(class, |it: &mut Class| {
            it.flags |= if is_shared { Class::UNORDERED } else { 0 };
            (it.calls, it.sum, it.more) =
                (it.calls + 1, it.sum.wrapping_add(ledger::mix(position, 0)), it.more.max(length));
        });
        self.event(Event { class, position, length, ..Default::default() }, is_new)
    }

    /// `terms` are what the call adds to the two sums of its class.
    #[inline(always)]
    pub fn count_collective(&mut self, key: Key, event: Event, terms: [u64; 2]) -> Option<()> {
        let (class, _, is_new) = self.class(key)?;
        self.file.change(class, |it: &mut Class| {
            (it.calls, it.sum, it.more) =
                (it.calls + 1, it.sum.wrapping_add(terms[0]), it.more.wrapping_add(terms[1]));
        });
        self.event(Event { class, ..event }, is_new)
    }
}
