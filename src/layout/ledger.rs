//! A ledger: what one rank has sent, received and entered, in a mapped file that outlives a kill. The runtime writes it,
//! and `typeart report` compares those of a job.
//!
//! The file is an array of 64-byte slots, and a slot's position is its id. Slot 0 is the header. Each other one is a
//! record with a checksum, or a part of the [`Blob`] before it. The id 0 stands for "unknown".
//!
//! Calls that must match are in *streams*, and have a position there: the collectives of a communicator, and the messages
//! of a communicator, peer, direction and tag. Each call is counted in a [`Class`]. The first and the last calls also have
//! an [`Event`], so a long run takes no more room than a short one.

use crate::finding::{Location, Note, RawCall};
use crate::signature::{Scalars, Signature};
use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

pub const EXTENSION: &str = "ledger";
pub const MAGIC: u64 = u64::from_le_bytes(*b"TyLedger");
pub const VERSION: u64 = 1;
pub const MAX_BYTES: usize = 32 << 20;

pub type Id = u32;
pub type Slot = [u64; 8];
pub const SLOT_BYTES: usize = size_of::<Slot>();

/// The words of the header. Those after the version are [`seal`]ed, and change by one store.
pub mod header {
    pub const MAGIC: usize = 0;
    pub const VERSION: usize = 1;
    /// How many slots are filled.
    pub const USED: usize = 2;
    /// The `ENDED`, `FULL` and further bits below.
    pub const FLAGS: usize = 3;
    /// The `Blob::Call` that was entered last, with [`INSIDE`] until it returns.
    pub const CALL: usize = 4;
    /// Not 0 while records are changing. Above 1, it is the id of the slot that was last overwritten. While that one is only
    /// half written, the slot after the filled ones has its new contents.
    pub const BUSY: usize = 5;
    /// How many calls went to communicators and windows that the ledger does not have.
    pub const STRAYS: usize = 6;

    pub const INSIDE: u32 = 1 << 31;

    /// The process is done with MPI.
    pub const ENDED: u32 = 1;
    /// It has called `MPI_Finalize`, so it starts nothing more.
    pub const FINALIZING: u32 = 1 << 1;
    /// There was no room for some record.
    pub const FULL: u32 = 1 << 2;
    /// Some call may have gone unseen.
    pub const UNSEEN: u32 = 1 << 3;
    /// Its messages may overtake one another.
    pub const UNORDERED: u32 = 1 << 4;
    /// It may have cancelled a send.
    pub const CANCELLING: u32 = 1 << 5;
}

#[inline(always)]
pub fn seal(value: u32) -> u64 {
    u64::from(!value) << 32 | u64::from(value)
}

pub fn unseal(word: u64) -> Option<u32> {
    (seal(word as u32) == word).then_some(word as u32)
}

/// The hash that is part of the format.
#[inline(always)]
pub fn mix(a: u64, b: u64) -> u64 {
    let product = u128::from(a ^ 0x243f_6a88_85a3_08d3) * u128::from(b ^ 0x9e37_79b9_7f4a_7c15);
    product as u64 ^ (product >> 64) as u64
}

pub fn hash(bytes: &[u8]) -> u64 {
    xxhash_rust::xxh3::xxh3_64(bytes)
}

#[inline(always)]
fn checksum(words: &[u64; 7]) -> u64 {
    let [a, b, c, d, e, f, g] = *words;
    mix(a, b) ^ mix(c, d).rotate_left(16) ^ mix(e, f).rotate_left(32) ^ mix(g, 0).rotate_left(48)
}

/// A record has 56 bytes, and starts with its kind.
pub trait Record: Pod {
    const KIND: u32;

    #[inline(always)]
    fn to_slot(self) -> Slot {
        let mut words: [u64; 7] = bytemuck::cast(self);
        words[0] = words[0] >> 32 << 32 | u64::from(Self::KIND);
        let [a, b, c, d, e, f, g] = words;
        [a, b, c, d, e, f, g, checksum(&words)]
    }

    #[inline(always)]
    fn of_slot(&[a, b, c, d, e, f, g, _]: &Slot) -> Self {
        bytemuck::cast([a, b, c, d, e, f, g])
    }
}

/// `None` if the slot is damaged.
pub fn kind_of(slot: &Slot) -> Option<u32> {
    let (&sum, words) = slot.split_last()?;
    (checksum(words.try_into().ok()?) == sum).then_some(slot[0] as u32)
}

macro_rules! records {
    ($($(#[$doc:meta])* $name:ident = $kind:literal { $($(#[$field_doc:meta])* $field:ident: $ty:ty,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
        #[repr(C)]
        pub struct $name {
            pub kind: u32,
            $($(#[$field_doc])* pub $field: $ty,)*
        }

        const _: () = assert!(size_of::<$name>() == SLOT_BYTES - size_of::<u64>());

        impl Record for $name {
            const KIND: u32 = $kind;
        }
    )*};
}

records! {
    Vacant = 1 {
        spare: [u32; 13],
    }

    /// Comes before the bytes of a [`Blob`].
    BlobStart = 2 {
        length: u32,
        hash: u64,
        spare: [u64; 5],
    }

    /// Ranks of an intercommunicator count through both groups, here and in all records.
    Communicator = 3 {
        /// The `VOID` and further bits of this type.
        flags: u32,
        /// The same on all its ranks.
        identity: u64,
        rank: u32,
        size: u32,
        /// The size of an intercommunicator's first group, or 0.
        first_group: u32,
        /// The call that made it. 0 for `MPI_COMM_WORLD` and `MPI_COMM_SELF`.
        call: Id,
        spare: [u64; 3],
    }

    /// The calls of one stream that have the same stack and signatures.
    Class = 4 {
        communicator: Id,
        /// One of `SEND`, `RECEIVE`, `EQUAL` and `PAIRWISE`, and perhaps further bits of this type.
        flags: u32,
        call: Id,
        /// For a collective: the root, or `NONE`.
        peer: i32,
        /// For a collective: the position of its reduction in [`REDUCTIONS`], or `NONE`.
        tag: i32,
        /// That of what it sends, and for `PAIRWISE` then that of what it receives.
        signatures: [Id; 2],
        calls: u64,
        /// Of a hash of each call's position, and for a collective of all that must be equal but its type.
        sum: u64,
        /// For messages: the greatest length. For `EQUAL`: the same sum with the weights of types. For `PAIRWISE`: the
        /// sum of [`Balance::lengths`], each times a hash of its position.
        more: u64,
    }

    Event = 5 {
        class: Id,
        position: u64,
        /// In bytes. For `PAIRWISE`, all that it sends and receives.
        length: u64,
        /// For `EQUAL`, `lengths` has a hash of the counts of a reduce-scatter.
        balance: Balance,
    }

    /// A receive that has no position yet, since it or one before it may still be cancelled or has a wildcard.
    OpenReceive = 6 {
        communicator: Id,
        /// Each is `ANY` until it is known.
        peer: i32,
        tag: i32,
        call: Id,
        signature: Id,
        length: u64,
        /// In the order of posting.
        serial: u64,
        /// 1 if it may never match: it is being cancelled, or other threads receive too.
        is_doubtful: u64,
        spare: u64,
    }

    Window = 7 {
        call: Id,
        identity: u64,
        length: u64,
        unit: u64,
        /// In the window's communicator.
        rank: u32,
        /// A `Blob::Memory`.
        memory: Id,
        spare: [u64; 2],
    }

    /// The one-sided calls with one stack, target and signature.
    Access = 8 {
        window: Id,
        target: u32,
        call: Id,
        signature: Id,
        spare: u32,
        /// Of the call that reaches lowest: its displacement, and the bytes from there to the start of its data.
        lowest: [i64; 2],
        /// Of the one that reaches highest: the same to the end of its data.
        highest: [i64; 2],
    }
}

pub const NONE: i32 = -1;
pub const ANY: i32 = -2;
/// Stands for all tags that came after a ledger had many. Positions mean nothing in their classes.
pub const OTHER_TAGS: i32 = -3;

impl Communicator {
    /// A call has failed, so the positions of later ones are in doubt.
    pub const VOID: u32 = 1;
    /// Later receives are missing.
    pub const STOPPED: u32 = 1 << 1;
}

impl Class {
    pub const SEND: u32 = 0;
    pub const RECEIVE: u32 = 1;
    /// A collective that has one amount on all ranks.
    pub const EQUAL: u32 = 2;
    /// One that has an amount for each pair of ranks.
    pub const PAIRWISE: u32 = 3;
    /// Several threads have used its stream, so positions mean nothing.
    pub const UNORDERED: u32 = 1 << 2;
    /// For `PAIRWISE`: some of its data has no type.
    pub const UNTYPED: u32 = 1 << 3;
    /// Not even the length of its data is known.
    pub const UNMEASURED: u32 = 1 << 4;

    pub fn form(&self) -> u32 {
        self.flags % Self::UNORDERED
    }
}

pub const REDUCTIONS: [&str; 13] = [
    "MPI_MAX",
    "MPI_MIN",
    "MPI_SUM",
    "MPI_PROD",
    "MPI_LAND",
    "MPI_BAND",
    "MPI_LOR",
    "MPI_BOR",
    "MPI_LXOR",
    "MPI_BXOR",
    "MPI_MINLOC",
    "MPI_MAXLOC",
    "an operation of the program's",
];

/// Sums over the pairs of ranks in one collective. The sender of a pair adds its terms and the receiver subtracts them, so
/// over all ranks each sum is 0 if they agree. If one pair disagrees, the sums tell which.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Balance {
    pub bytes: u64,
    /// Each times the number of its pair.
    pub numbered: u64,
    /// Each times a hash of that.
    pub lengths: u64,
    /// The same with [`weight`]s in place of bytes.
    pub types: u64,
}

impl Balance {
    /// What the sender of a pair adds.
    #[inline]
    pub fn of(from: u32, to: u32, size: u32, bytes: u64, weight: u64) -> Self {
        let number = u64::from(from) * u64::from(size) + u64::from(to);
        let factor = mix(number, 1) | 1;
        let (numbered, lengths) = (number.wrapping_mul(bytes), factor.wrapping_mul(bytes));
        Self { bytes, numbered, lengths, types: factor.wrapping_mul(weight) }
    }

    #[inline]
    pub fn add(&mut self, other: Self) {
        let (sums, terms): (&mut [u64; 4], [u64; 4]) = (bytemuck::cast_mut(self), bytemuck::cast(other));
        sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum = sum.wrapping_add(term));
    }

    /// If the lengths of just one pair differ: its sender, its receiver, and how many bytes more are sent than expected.
    pub fn only_pair(&self, size: u32) -> Option<(u32, u32, i64)> {
        let number = u64::try_from((self.numbered as i64).checked_div(self.bytes as i64)?).ok()?;
        let (from, to) =
            (u32::try_from(number.checked_div(size.into())?).ok()?, (number % u64::from(size)) as u32);
        let fits = from < size && Self::of(from, to, size, self.bytes, 0).lengths == self.lengths;
        fits.then_some((from, to, self.bytes as i64))
    }
}

/// A number that adds up over the parts of some data, and depends on how many scalars of each kind it has. This is that of
/// one period.
pub fn weight(signature: &Signature) -> u64 {
    let of = |it: &Scalars| (mix(it.kind().into(), 2) | 1).wrapping_mul(it.count);
    signature.0.iter().map(of).fold(0, u64::wrapping_add)
}

/// The name of a function, as it is for all forms that match one another.
pub fn operation(name: &str) -> &str {
    name.trim_end_matches("_c").trim_end_matches("_with_info")
}

/// The first record of a ledger.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Process {
    /// A hash of what the launcher tells all ranks of a job.
    pub job: u64,
    /// Hashes of the host, and of the launcher's process there.
    pub host: u64,
    pub launcher: u64,
    pub rank: u32,
    pub size: u32,
    pub is_strict: bool,
    /// The absolute path in the option of this name.
    pub suppressions: Option<Vec<u8>>,
}

/// A program or a library, and how to know its build again.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Object {
    pub path: Vec<u8>,
    /// Offsets in the file, each with a length and the hash of the bytes there.
    pub identity: Vec<(u64, u64, u64)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Call {
    pub function: String,
    /// Empty if plain code made the call.
    pub site: Location,
    /// An address is an [`Object`] and a place in that.
    pub stack: Vec<RawCall<(Id, u64)>>,
}

/// What a window's memory firmly holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Memory {
    /// The scalars of one element. `None` if it may hold anything.
    pub element: Option<Signature>,
    pub allocation: Note,
}

/// New variants go at the end, since a variant's position is its encoding.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Blob {
    Process(Process),
    Object(Object),
    /// These two have locations, whose JSON form leaves fields out. So they are JSON inside.
    Call(String),
    Memory(String),
    Signature(Signature),
}

impl Blob {
    pub fn to_slots(&self) -> Vec<Slot> {
        let bytes = crate::wire::payload(self);
        let mut slots = vec![Slot::default(); 1 + bytes.len().div_ceil(SLOT_BYTES)];
        slots[0] =
            BlobStart { length: bytes.len() as u32, hash: hash(&bytes), ..Default::default() }.to_slot();
        bytemuck::cast_slice_mut(&mut slots[1..])[..bytes.len()].copy_from_slice(&bytes);
        slots
    }

    /// The blob that starts with the first slot, and how many slots it takes.
    pub fn read(slots: &[Slot]) -> Option<(Self, usize)> {
        let (start, rest) =
            slots.split_first().filter(|(start, _)| kind_of(start) == Some(BlobStart::KIND))?;
        let start = BlobStart::of_slot(start);
        let bytes =
            bytemuck::cast_slice(rest).get(..start.length as usize).filter(|it| hash(it) == start.hash)?;
        Some((postcard::from_bytes(bytes).ok()?, 1 + bytes.len().div_ceil(SLOT_BYTES)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_bit_of_a_record_can_change_unseen() {
        let slot = Event { class: 3, position: 7, ..Default::default() }.to_slot();
        assert_eq!((kind_of(&slot), kind_of(&[0; 8])), (Some(Event::KIND), None));
        for bit in 0..8 * SLOT_BYTES {
            let mut damaged = slot;
            damaged[bit / 64] ^= 1 << (bit % 64);
            assert_eq!(kind_of(&damaged), None, "{bit}");
        }
    }

    #[test]
    fn a_balance_names_the_one_pair_that_disagrees() {
        let mut sum = Balance::default();
        for (from, to, sent, expected) in [(0, 1, 8u64, 8u64), (9_998, 17, 40, 48), (1, 0, 4, 4)] {
            sum.add(Balance::of(from, to, 10_000, sent, 0));
            sum.add(Balance::of(from, to, 10_000, expected.wrapping_neg(), 0));
        }
        assert_eq!(sum.only_pair(10_000), Some((9_998, 17, -8)));
        sum.add(Balance::of(2, 3, 10_000, 4, 0));
        assert_eq!(sum.only_pair(10_000), None);
    }
}
