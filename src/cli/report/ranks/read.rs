//! Reads one ledger. It is used whole or not at all, since a record that is missing would shift the positions of others.

use super::catalogue::{CallId, Catalogue, SignatureId};
use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::Read;
use std::path::Path;
use typeart_layout::ledger::{
    self, Access, Blob, BlobStart, Class, Communicator, Event, Id, MAX_BYTES, OpenReceive, Process, Record,
    SLOT_BYTES, Slot, Vacant, Window, header, kind_of, unseal,
};

/// Why some of a job is not compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gap {
    Missing,
    Damaged,
    Newer,
    Unseen,
    Full,
    Ambiguous,
    Alike,
    Strays,
    Failed,
    Stopped,
}

impl Gap {
    /// Follows a number of ranks.
    pub fn reason(self) -> &'static str {
        match self {
            Self::Missing => "without a ledger, as from a plain build",
            Self::Damaged => "with a damaged or cut ledger",
            Self::Newer => "with a ledger of a newer typeart",
            Self::Unseen => "with calls that went unseen, or a cancelled send",
            Self::Full => "with a ledger that ran out of room",
            Self::Ambiguous => "whose jobs cannot be told apart",
            Self::Alike => "with communicators that cannot be told apart",
            Self::Strays => "with calls on communicators that were made out of sight",
            Self::Failed => "with a call that failed",
            Self::Stopped => "with receives whose order is unknown",
        }
    }
}

/// A class with the ids of the catalogue, and its events in the order of their positions.
pub struct Tally {
    pub class: Class,
    pub events: Vec<Event>,
}

/// Its calls and signatures have the ids of the catalogue.
#[derive(Default)]
pub struct Ledger {
    pub flags: u32,
    pub strays: u32,
    /// The process was killed while it recorded a call, so that one may be missing.
    pub was_busy: bool,
    pub last_call: CallId,
    pub is_inside: bool,
    pub communicators: BTreeMap<Id, Communicator>,
    pub tallies: Vec<Tally>,
    pub open_receives: Vec<OpenReceive>,
    /// Each with its `Memory` as JSON.
    pub windows: BTreeMap<Id, (Window, Option<String>)>,
    pub accesses: Vec<Access>,
}

fn slots(path: &Path, most_bytes: usize) -> Result<Vec<Slot>, Gap> {
    let mut file = File::open(path).map_err(|_| Gap::Damaged)?;
    let bytes = file.metadata().map_err(|_| Gap::Damaged)?.len().min(most_bytes as u64) as usize;
    let mut slots = vec![Slot::default(); bytes / SLOT_BYTES];
    file.read_exact(bytemuck::cast_slice_mut(&mut slots)).map_err(|_| Gap::Damaged)?;
    match slots.first().map(|it| (it[header::MAGIC], it[header::VERSION])) {
        Some((ledger::MAGIC, ledger::VERSION)) => Ok(slots),
        Some((ledger::MAGIC, 2..)) => Err(Gap::Newer),
        _ => Err(Gap::Damaged),
    }
}

/// Reads only the start of the file.
pub fn process(path: &Path) -> Result<Process, Gap> {
    match Blob::read(&slots(path, 8 << 10)?[1..]) {
        Some((Blob::Process(process), _)) if process.rank < process.size => Ok(process),
        _ => Err(Gap::Damaged),
    }
}

pub fn ledger(path: &Path, catalogue: &mut Catalogue) -> Result<Ledger, Gap> {
    let mut slots = slots(path, MAX_BYTES)?;
    finish_store(&mut slots);
    let ledger = parse(&slots, catalogue).ok_or(Gap::Damaged)?;
    if ledger.flags & (header::UNSEEN | header::CANCELLING) == 0 { Ok(ledger) } else { Err(Gap::Unseen) }
}

/// The process may have been killed while it overwrote a slot.
fn finish_store(slots: &mut [Slot]) -> Option<()> {
    let [id, used] = [header::BUSY, header::USED].map(|word| unseal(slots[0][word]).unwrap_or(0) as usize);
    let copy = *slots.get(used).filter(|_| (2..used).contains(&id))?;
    kind_of(&slots[id]).is_none().then(|| slots[id] = copy)
}

#[derive(Default)]
struct Blobs {
    objects: BTreeMap<Id, u32>,
    calls: HashMap<Id, CallId>,
    signatures: HashMap<Id, SignatureId>,
    memories: HashMap<Id, String>,
}

fn parse(slots: &[Slot], catalogue: &mut Catalogue) -> Option<Ledger> {
    let word = |word: usize| unseal(slots[0][word]);
    let slots = slots.get(..word(header::USED)? as usize)?;
    let (mut blobs, mut records, mut id) = (Blobs::default(), Vec::with_capacity(slots.len()), 1);
    while let Some(slot) = slots.get(id) {
        let kind = kind_of(slot)?;
        if kind != BlobStart::KIND {
            records.push((id as Id, kind));
            id += 1;
            continue;
        }
        let ((blob, length), own) = (Blob::read(&slots[id..])?, id as Id);
        match blob {
            Blob::Process(_) => {}
            Blob::Object(object) => _ = blobs.objects.insert(own, catalogue.add_object(object)),
            Blob::Call(json) => _ = blobs.calls.insert(own, catalogue.add_call(&json, &blobs.objects)?),
            Blob::Signature(it) => _ = blobs.signatures.insert(own, catalogue.add_signature(it)?),
            Blob::Memory(json) => _ = blobs.memories.insert(own, json),
        }
        id += length;
    }
    let call = |id: Id| blobs.calls.get(&id).copied().unwrap_or(0);
    let signature = |id: Id| blobs.signatures.get(&id).copied().unwrap_or(0);
    let last_call = word(header::CALL)?;
    let mut ledger = Ledger {
        flags: word(header::FLAGS)?,
        strays: word(header::STRAYS)?,
        was_busy: word(header::BUSY)? != 0,
        last_call: call(last_call & !header::INSIDE),
        is_inside: last_call & header::INSIDE != 0,
        ..Ledger::default()
    };
    let (mut tally_of, mut events) = (vec![usize::MAX; slots.len()], Vec::new());
    for (id, kind) in records {
        let slot = &slots[id as usize];
        match kind {
            Event::KIND => events.push(Event::of_slot(slot)),
            Class::KIND => {
                let class = Class::of_slot(slot);
                let class =
                    Class { call: call(class.call), signatures: class.signatures.map(signature), ..class };
                tally_of[id as usize] = ledger.tallies.len();
                ledger.tallies.push(Tally { class, events: Vec::new() });
            }
            Communicator::KIND => {
                let it = Some(Communicator::of_slot(slot)).filter(|it| it.rank < it.size)?;
                ledger.communicators.insert(id, Communicator { call: call(it.call), ..it });
            }
            OpenReceive::KIND => {
                let it = OpenReceive::of_slot(slot);
                ledger.open_receives.push(OpenReceive {
                    call: call(it.call),
                    signature: signature(it.signature),
                    ..it
                });
            }
            Window::KIND => {
                let it = Window::of_slot(slot);
                ledger.windows.insert(
                    id,
                    (Window { call: call(it.call), ..it }, blobs.memories.get(&it.memory).cloned()),
                );
            }
            Access::KIND => {
                let it = Access::of_slot(slot);
                ledger.accesses.push(Access {
                    call: call(it.call),
                    signature: signature(it.signature),
                    ..it
                });
            }
            Vacant::KIND => {}
            _ => return None,
        }
    }
    for event in events {
        ledger.tallies.get_mut(*tally_of.get(event.class as usize)?)?.events.push(event);
    }
    ledger.tallies.retain(|tally| tally.class.calls != 0);
    ledger.tallies.iter_mut().for_each(|tally| tally.events.sort_by_key(|event| event.position));
    ledger.open_receives.sort_by_key(|it| it.serial);
    Some(ledger)
}
