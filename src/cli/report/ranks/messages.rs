//! Holds each receive against its send.
//!
//! The nth receive of a stream gets its nth message. Where both have events, those are compared. For the rest of a long run,
//! and where threads have left the order unknown, the classes still show whether any pairing at all could be right.

use super::catalogue::{CallId, Catalogue, SignatureId};
use super::disagreements::{Disagreements, Key, Ranks, Words};
use super::read::Tally;
use std::collections::{BTreeMap, HashMap, VecDeque};
use typeart_layout::ledger::{Class, OTHER_TAGS};
use typeart_layout::signature::Class::Byte;

/// One send, or one receive.
#[derive(Clone, Copy)]
pub struct Side {
    pub call: CallId,
    pub signature: SignatureId,
    pub length: u64,
}

impl Side {
    fn of(class: &Class, length: u64) -> Self {
        Self { call: class.call, signature: class.signatures[0], length }
    }
}

/// What one rank has sent to another on one communicator, or received from it.
pub struct Half {
    /// In `MPI_COMM_WORLD`.
    pub rank: u32,
    pub is_ordered: bool,
    /// The rank has finished, no call is missing, and no receive is open.
    pub is_complete: bool,
    pub tallies: Vec<Tally>,
}

/// The communicator's identity, the sender and the receiver.
pub type Route = (u64, u32, u32);

/// The messages of a stream that no receive with a position gets.
pub struct Surplus {
    /// In the communicator, and in `MPI_COMM_WORLD`.
    pub sender: (u32, u32),
    pub tag: i32,
    pub count: u64,
    /// The first of them, as far as each is known.
    pub known: VecDeque<Side>,
    pub latest_call: CallId,
    /// False where order or tags are unknown, so that the count is all but a guess.
    pub is_exact: bool,
}

pub struct Judge<'a> {
    pub catalogue: &'a Catalogue,
    pub found: &'a mut Disagreements,
    pub communicator: u64,
    /// The sender and the receiver, in `MPI_COMM_WORLD`.
    pub ranks: [u32; 2],
    pub tag: i32,
}

impl Judge<'_> {
    /// `Some(true)` if they differ in nothing but signs.
    fn fault(&self, send: Side, receive: Side) -> Option<(bool, String)> {
        let signatures =
            self.catalogue.signature(send.signature).zip(self.catalogue.signature(receive.signature));
        let signatures = signatures.filter(|_| send.signature != receive.signature);
        let difference = signatures
            .and_then(|(sent, expected)| expected.difference(sent, send.length.min(receive.length)));
        match difference {
            Some(it) if !it.is_sign || send.length <= receive.length => Some((it.is_sign, it.remark())),
            _ => (send.length > receive.length).then(|| (false, ", which is longer".into())),
        }
    }

    pub fn is_error(&self, send: Side, receive: Side) -> bool {
        self.fault(send, receive).is_some_and(|(is_sign, _)| !is_sign)
    }

    /// Says whether it has found an error.
    pub fn pair(&mut self, send: Side, receive: Side) -> bool {
        let Some((is_sign, remark)) = self.fault(send, receive) else { return false };
        let (catalogue, [sender, receiver], key) =
            (self.catalogue, self.ranks, Key::mismatch([receive.call, send.call], is_sign));
        let tag = if self.tag == OTHER_TAGS { String::new() } else { format!(" and tag {}", self.tag) };
        self.found.add(key, self.communicator, &Ranks::one(receiver), || {
            let [sent, expected] = [send, receive].map(|it| catalogue.describe(it.signature, it.length));
            Words {
                message: format!(
                    "{} on rank {receiver} expects {expected}, but rank {sender} sends {sent}{remark}",
                    catalogue.function(receive.call)
                ),
                other: format!("rank {sender} sends it here, with {}{tag}", catalogue.function(send.call)),
                more: None,
            }
        });
        !is_sign
    }

    fn events(&mut self, sends: &[&Tally], receives: &[&Tally]) -> bool {
        let (sends, mut has_error) = (by_position(sends), false);
        let mut sends = sends.into_iter().peekable();
        for (position, receive) in by_position(receives) {
            while sends.next_if(|it| it.0 < position).is_some() {}
            has_error |=
                sends.next_if(|it| it.0 == position).is_some_and(|(_, send)| self.pair(send, receive));
        }
        has_error
    }

    /// All of `sends` have been matched if `are_matched[0]`, and all of `receives` if `are_matched[1]`.
    fn classes(&mut self, sends: &[&Tally], receives: &[&Tally], are_matched: [bool; 2], is_ordered: bool) {
        let longest = |it: &&Tally| Side::of(&it.class, it.class.more);
        // Any message of a class has at least its first scalar.
        let start = |it: &&Tally| Side::of(&it.class, it.class.more.min(1));
        let mut pairs = Vec::new();
        for send in sends.iter().filter(|_| are_matched[0]) {
            let twin = |it: &&&Tally| {
                is_ordered && (it.class.calls, it.class.sum) == (send.class.calls, send.class.sum)
            };
            let fits_none = || receives.iter().all(|it| self.is_error(longest(send), longest(it)));
            pairs.extend(
                receives
                    .iter()
                    .find(twin)
                    .or_else(|| receives.first().filter(|_| fits_none()))
                    .map(|it| (send, it)),
            );
        }
        for receive in receives.iter().filter(|_| are_matched[1]) {
            let fits_none = sends.iter().all(|it| self.is_error(start(it), longest(receive)));
            pairs.extend(sends.first().filter(|_| fits_none).map(|send| (send, receive)));
        }
        let has_error = pairs
            .into_iter()
            .fold(false, |any, (send, receive)| self.pair(longest(send), longest(receive)) | any);
        if !has_error && are_matched == [true; 2] {
            self.balance(sends, receives, is_ordered);
        }
    }

    /// The messages that start with one kind of scalar must be just those whose receives do.
    fn balance(&mut self, sends: &[&Tally], receives: &[&Tally], is_ordered: bool) -> Option<()> {
        let kind = |it: &Tally| {
            self.catalogue
                .signature(it.class.signatures[0])?
                .0
                .first()
                .filter(|it| it.class != Byte)
                .map(|it| it.kind())
        };
        let mut excess = BTreeMap::<Option<u32>, (i64, u64)>::new();
        for (tally, sign) in sends.iter().map(|it| (it, 1i64)).chain(receives.iter().map(|it| (it, -1))) {
            let (calls, sum) = excess.entry(kind(tally)).or_default();
            *calls = calls.wrapping_add(sign.wrapping_mul(tally.class.calls as i64));
            *sum = sum.wrapping_add(if is_ordered { (sign as u64).wrapping_mul(tally.class.sum) } else { 0 });
        }
        // Empty messages and bytes fit any kind, so they must have met one another.
        excess.get(&None).is_none_or(|&it| is_ordered && it == (0, 0)).then_some(())?;
        // The rarest call of a kind that is out of balance is the likeliest to be the wrong one.
        let rarest = |tallies: &[&Tally], sign: i64, other: Option<u32>| {
            let is_off = |kind: u32| {
                excess[&Some(kind)] != (0, 0)
                    && excess[&Some(kind)].0.signum() != -sign
                    && Some(kind) != other
            };
            let off =
                tallies.iter().filter_map(|&it| Some((it.class, kind(it).filter(|&kind| is_off(kind))?)));
            off.min_by_key(|(class, _)| class.calls)
        };
        let (send, sent) = rarest(sends, 1, None)?;
        let (receive, _) = rarest(receives, -1, Some(sent))?;
        self.pair(Side::of(&send, send.more), Side::of(&receive, receive.more));
        Some(())
    }
}

fn by_position(tallies: &[&Tally]) -> Vec<(u64, Side)> {
    let events = tallies
        .iter()
        .flat_map(|it| it.events.iter().map(|event| (event.position, Side::of(&it.class, event.length))));
    let mut events: Vec<_> = events.collect();
    events.sort_by_key(|event| event.0);
    events
}

fn total(tallies: &[&Tally]) -> u64 {
    tallies.iter().map(|it| it.class.calls).fold(0, u64::saturating_add)
}

#[derive(Default)]
pub struct Messages {
    /// A half waits here until the other has been read.
    waiting: HashMap<Route, [Option<Half>; 2]>,
    /// By the communicator and the receiver.
    pub surplus: BTreeMap<(u64, u32), Vec<Surplus>>,
}

impl Messages {
    pub fn add(
        &mut self,
        route: Route,
        half: Half,
        is_receiver: bool,
        catalogue: &Catalogue,
        found: &mut Disagreements,
    ) {
        let mut halves = self.waiting.remove(&route).unwrap_or_default();
        halves[usize::from(is_receiver)] = Some(half);
        match halves {
            [Some(sent), Some(received)] => self.compare(route, &sent, &received, catalogue, found),
            halves => _ = self.waiting.insert(route, halves),
        }
    }

    /// The senders that are left have had no receive at all.
    pub fn finish(&mut self, catalogue: &Catalogue, found: &mut Disagreements) {
        for (route, [sent, _]) in std::mem::take(&mut self.waiting) {
            let nothing = Half { rank: 0, is_ordered: true, is_complete: false, tallies: Vec::new() };
            sent.inspect(|sent| self.compare(route, sent, &nothing, catalogue, found));
        }
        self.surplus.values_mut().for_each(|all| all.sort_by_key(|it| (it.sender, it.tag)));
    }

    fn compare(
        &mut self,
        route: Route,
        sent: &Half,
        received: &Half,
        catalogue: &Catalogue,
        found: &mut Disagreements,
    ) {
        let mut streams = BTreeMap::<i32, [Vec<&Tally>; 2]>::new();
        for (side, half) in [sent, received].into_iter().enumerate() {
            half.tallies
                .iter()
                .for_each(|tally| streams.entry(tally.class.tag).or_default()[side].push(tally));
        }
        // One side may still have told a tag apart that the other has not.
        if let Some(mut others) = streams.remove(&OTHER_TAGS) {
            streams.retain(|_, sides| {
                let is_one_sided = sides.iter().any(Vec::is_empty);
                others
                    .iter_mut()
                    .zip(sides)
                    .filter(|_| is_one_sided)
                    .for_each(|(others, side)| others.append(side));
                !is_one_sided
            });
            streams.insert(OTHER_TAGS, others);
        }
        for (tag, [sends, receives]) in streams {
            let mut judge =
                Judge { catalogue, found, communicator: route.0, ranks: [sent.rank, received.rank], tag };
            let has_order = |it: &&Tally| it.class.flags & Class::UNORDERED == 0;
            let is_ordered = tag != OTHER_TAGS
                && sent.is_ordered
                && received.is_ordered
                && sends.iter().chain(&receives).all(has_order);
            let (sent_count, received_count) = (total(&sends), total(&receives));
            let are_matched = match is_ordered {
                true => [sent_count <= received_count, received_count <= sent_count],
                false => [sent.is_complete && received.is_complete && sent_count == received_count; 2],
            };
            if !(is_ordered && judge.events(&sends, &receives)) {
                judge.classes(&sends, &receives, are_matched, is_ordered);
            }
            if let Some(count @ 1..) = sent_count.checked_sub(received_count) {
                let events = by_position(&sends);
                let later = events.iter().skip_while(|it| it.0 < received_count).zip(received_count..);
                let known =
                    later.take_while(|(it, position)| it.0 == *position).map(|(it, _)| it.1).collect();
                let (sender, latest_call) = ((route.1, sent.rank), events.last().map_or(0, |it| it.1.call));
                let surplus = Surplus { sender, tag, count, known, latest_call, is_exact: is_ordered };
                self.surplus.entry((route.0, route.2)).or_default().push(surplus);
            }
        }
    }
}
