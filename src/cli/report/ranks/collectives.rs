//! Compares the nth collective of a communicator across its ranks.
//!
//! A *round* gathers the events of one position. Where a long run has none left, the sums of the classes still show whether
//! the ranks have agreed throughout.

use super::catalogue::{CallId, Catalogue, SignatureId};
use super::disagreements::{Disagreements, Key, Ranks, Words};
use super::members::Group;
use super::read::Tally;
use std::collections::BTreeMap;
use typeart_layout::ledger::{Balance, Class, NONE, REDUCTIONS};

/// What a rank has entered.
#[derive(Clone, Copy, PartialEq, Eq, Default)]
struct Entry {
    call: CallId,
    flags: u32,
    root: i32,
    reduction: i32,
    signatures: [SignatureId; 2],
    /// These two are 0 for `PAIRWISE`.
    length: u64,
    counts: u64,
}

impl Entry {
    fn has(&self, flags: u32) -> bool {
        self.flags & flags != 0
    }

    fn is_pairwise(&self) -> bool {
        self.flags % Class::UNORDERED == Class::PAIRWISE
    }
}

type Party = (Entry, Ranks);

#[derive(Default)]
struct Round {
    parties: Vec<Party>,
    balance: Balance,
}

/// The sums over all of a rank's classes.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Totals {
    calls: u64,
    terms: u64,
    /// The terms of the calls with bytes, which fit any type, and the types of the others.
    untyped: u64,
    types: u64,
}

/// Those of one communicator.
#[derive(Default)]
pub struct Collectives {
    rounds: BTreeMap<u64, Round>,
    /// With the classes of the first rank that has these totals.
    totals: BTreeMap<Totals, (Ranks, Vec<Class>)>,
    /// By the rank in the communicator.
    calls: BTreeMap<u32, u64>,
    balance: u64,
    flags: u32,
}

struct Judge<'a> {
    catalogue: &'a Catalogue,
    found: &'a mut Disagreements,
    communicator: u64,
    group: &'a Group,
    has_error: bool,
}

impl Collectives {
    /// `ranks` are the rank in the communicator, and that in `MPI_COMM_WORLD`.
    pub fn add(&mut self, (own, rank): (u32, u32), tallies: &[Tally]) {
        let mut totals = Totals::default();
        for Tally { class, events } in tallies {
            let &Class { call, flags, peer: root, tag: reduction, signatures, .. } = class;
            let entry = Entry { call, flags, root, reduction, signatures, length: 0, counts: 0 };
            let (more, term) = match entry.is_pairwise() {
                true => (&mut self.balance, class.more),
                false if entry.has(Class::UNTYPED) => (&mut totals.untyped, class.sum),
                false => (&mut totals.types, class.more),
            };
            *more = more.wrapping_add(term);
            (totals.calls, totals.terms) =
                (totals.calls.wrapping_add(class.calls), totals.terms.wrapping_add(class.sum));
            self.flags |= flags;
            for event in events {
                let round = self.rounds.entry(event.position).or_default();
                let entry = match entry.is_pairwise() {
                    true => entry,
                    false => Entry { length: event.length, counts: event.balance.lengths, ..entry },
                };
                round.balance.add(event.balance);
                match round.parties.iter_mut().find(|party| party.0 == entry) {
                    Some((_, ranks)) => ranks.push(rank),
                    None => round.parties.push((entry, Ranks::one(rank))),
                }
            }
        }
        self.calls.insert(own, totals.calls);
        let classes = || (Ranks::default(), tallies.iter().map(|tally| tally.class).collect());
        self.totals.entry(totals).or_insert_with(classes).0.push(rank);
    }

    pub fn compare(
        &self,
        communicator: u64,
        group: &Group,
        catalogue: &Catalogue,
        found: &mut Disagreements,
    ) {
        let mut judge = Judge { catalogue, found, communicator, group, has_error: false };
        // After another operation, no later position means the same on both sides.
        if !self.rounds.values().all(|round| judge.round(round)) {
            return;
        }
        self.find_missing(&mut judge);
        // Some ranks of an intercommunicator do not know the root.
        if !judge.has_error && !group.is_inter && self.flags & Class::UNMEASURED == 0 {
            self.compare_totals(&mut judge);
        }
    }

    /// A rank that has called `MPI_Finalize` will enter no further collective.
    fn find_missing(&self, judge: &mut Judge) -> Option<()> {
        let calls = |own: &u32| self.calls.get(own).copied().unwrap_or(0);
        let done =
            judge.group.members.iter().filter_map(|(own, it)| Some((calls(own), it.finalize?, it.rank)));
        let (fewest, finalize, _) = done.clone().min()?;
        let (_, round) = self.rounds.range(fewest..).next()?;
        let mut ranks = Ranks::default();
        done.filter(|it| it.0 == fewest).for_each(|it| ranks.join(&Ranks::one(it.2)));
        let (party, catalogue) = (round.parties.iter().max_by_key(|party| party.1.count)?, judge.catalogue);
        judge.report(party, &(Entry { call: finalize, ..Entry::default() }, ranks.clone()), false, || {
            format!("is never called by {ranks}, which went on to {}", catalogue.function(finalize))
        });
        Some(())
    }

    fn compare_totals(&self, judge: &mut Judge) -> Option<()> {
        let (many, (many_ranks, many_classes)) =
            self.totals.iter().max_by_key(|(_, (ranks, _))| ranks.count)?;
        let party =
            |class: &Class, ranks: &Ranks| (Entry { call: class.call, ..Entry::default() }, ranks.clone());
        let only_in = |own: &[Class], other: &[Class]| {
            let terms = |it: &Class| (it.sum, if it.form() == Class::EQUAL { it.more } else { 0 });
            own.iter()
                .filter(|&it| !other.iter().any(|other| terms(other) == terms(it)))
                .min_by_key(|it| it.calls)
                .copied()
        };
        for (totals, (ranks, classes)) in self.totals.iter().filter(|(totals, _)| totals.calls == many.calls)
        {
            let what = match totals.terms != many.terms {
                true => "operation, root, reduction or count",
                false if totals.types != many.types && totals.untyped == many.untyped => "type",
                false => continue,
            };
            let (few, many) = (
                party(&only_in(classes, many_classes)?, ranks),
                party(&only_in(many_classes, classes)?, many_ranks),
            );
            judge.report(&few, &many, false, || {
                format!("or a call near it has at some time had another {what} than on {many_ranks}")
            });
        }
        if self.balance != 0 && self.totals.len() == 1 && many_ranks.count == judge.group.size {
            let rarest =
                many_classes.iter().filter(|it| it.form() == Class::PAIRWISE).min_by_key(|it| it.calls)?;
            let all = party(rarest, many_ranks);
            judge.report(&all, &all, false, || {
                "or a call like it has at some time sent other counts than were expected".into()
            });
        }
        Some(())
    }
}

/// Joins the parties that have the same key. The largest comes first.
fn split<K: PartialEq>(parties: &[Party], key: impl Fn(&Entry) -> Option<K>) -> Vec<Party> {
    let mut joined: Vec<(K, Party)> = Vec::new();
    for (key, party) in parties.iter().filter_map(|party| Some((key(&party.0)?, party))) {
        match joined.iter_mut().find(|it| it.0 == key) {
            Some((_, (_, ranks))) => ranks.join(&party.1),
            None => joined.push((key, party.clone())),
        }
    }
    joined.sort_by_key(|(_, (_, ranks))| (std::cmp::Reverse(ranks.count), ranks.first()));
    joined.into_iter().map(|it| it.1).collect()
}

impl Judge<'_> {
    fn report(
        &mut self,
        (few, ranks): &Party,
        (many, others): &Party,
        is_sign: bool,
        what: impl FnOnce() -> String,
    ) {
        let catalogue = self.catalogue;
        self.has_error |= !is_sign;
        self.found.add(Key::mismatch([few.call, many.call], is_sign), self.communicator, ranks, || Words {
            message: format!("{} on {ranks} {}", catalogue.function(few.call), what()),
            other: format!("{} is called here by {others}", catalogue.function(many.call)),
            more: None,
        });
    }

    /// Says whether all that have a key have the same.
    fn agree<K: PartialEq>(
        &mut self,
        parties: &[Party],
        key: impl Fn(&Entry) -> Option<K>,
        what: impl Fn(&Entry, &Party) -> String,
    ) -> bool {
        let parties = split(parties, key);
        parties
            .iter()
            .skip(1)
            .for_each(|few| self.report(few, &parties[0], false, || what(&few.0, &parties[0])));
        parties.len() < 2
    }

    /// False if the operations differ.
    fn round(&mut self, Round { parties, balance }: &Round) -> bool {
        let catalogue = self.catalogue;
        if parties.len() > 1 {
            let operation = |_: &Entry, (many, ranks): &Party| {
                format!("meets {} on {ranks}", catalogue.function(many.call))
            };
            if !self.agree(parties, |it| Some(catalogue.operation(it.call)), operation) {
                return false;
            }
            if !self.arguments(parties) {
                return true;
            }
            self.signatures(parties);
        }
        let is_whole = parties.iter().map(|party| party.1.count).sum::<u32>() == self.group.size;
        if is_whole && parties.iter().all(|it| it.0.is_pairwise() && !it.0.has(Class::UNMEASURED)) {
            if *balance == Balance::default() {
                parties.iter().for_each(|receiver| _ = self.order_and_sign(receiver, parties));
            } else {
                self.pairs(parties, balance);
            }
        }
        true
    }

    /// Says whether they agree.
    fn arguments(&mut self, parties: &[Party]) -> bool {
        let (catalogue, is_measured) = (self.catalogue, |it: &Entry| !it.has(Class::UNMEASURED));
        let reduction = |it: &Entry| REDUCTIONS.get(it.reduction as usize).copied().unwrap_or("?");
        let amount = |it: &Entry| catalogue.describe(it.signatures[0], it.length);
        self.agree(
            parties,
            |it| Some(it.root).filter(|&root| root != NONE),
            |few, (many, ranks)| format!("has the root {}, but {} on {ranks}", few.root, many.root),
        ) && self.agree(
            parties,
            |it| is_measured(it).then_some(it.reduction),
            |few, (many, ranks)| {
                format!("reduces with {}, but with {} on {ranks}", reduction(few), reduction(many))
            },
        ) && self.agree(
            parties,
            |it| is_measured(it).then_some(it.length),
            |few, (many, ranks)| format!("has {}, but {} on {ranks}", amount(few), amount(many)),
        ) && self.agree(
            parties,
            |it| is_measured(it).then_some(it.counts),
            |_, (_, ranks)| format!("has other counts than on {ranks}"),
        )
    }

    fn signatures(&mut self, parties: &[Party]) -> Option<()> {
        let catalogue = self.catalogue;
        let mut parties =
            split(parties, |it| Some(it.signatures[0]).filter(|&id| id != 0 && !it.is_pairwise()));
        // Bytes agree with anything, so they must not be the measure.
        parties.sort_by_key(|party| party.0.has(Class::UNTYPED));
        let (many, rest) = parties.split_first()?;
        for few in rest {
            let [own, other] = [few, many].map(|party| catalogue.signature(party.0.signatures[0]));
            if let Some((own, other)) = own.zip(other)
                && let Some(difference) = own.difference(other, few.0.length)
            {
                let [own, other] = [own, other].map(|it| it.describe(few.0.length));
                self.report(few, many, difference.is_sign, || {
                    format!("has {own}, but {other} on {}{}", many.1, difference.remark())
                });
            }
        }
        Some(())
    }

    /// The sums know neither the order of scalars nor their signs. Those are wrong if a receiver fits none of the senders.
    fn order_and_sign(&mut self, receiver: &Party, parties: &[Party]) -> Option<()> {
        let catalogue = self.catalogue;
        let expected = catalogue.signature(receiver.0.signatures[1])?;
        let differences =
            parties.iter().filter_map(|it| Some((it, catalogue.signature(it.0.signatures[0])?)));
        let differences =
            differences.map(|(sender, sent)| Some((sender, expected.difference(sent, sent.period())?)));
        let (sender, difference) =
            differences.collect::<Option<Vec<_>>>()?.into_iter().max_by_key(|it| it.1.is_sign)?;
        let [expected, sent] = difference.scalars;
        self.report(receiver, sender, difference.is_sign, || {
            format!("expects {}, but gets {} from {}", expected.name, sent.name, sender.1)
        });
        Some(())
    }

    /// For a collective with an amount for each pair of ranks, whose sums are not 0.
    fn pairs(&mut self, parties: &[Party], balance: &Balance) -> Option<()> {
        let (catalogue, group) = (self.catalogue, self.group);
        let party_of = |own: u32| {
            let rank = group.members.get(&own)?.rank;
            let party = parties
                .iter()
                .find(|party| party.1.listed().any(|it| it == rank))
                .or(parties.iter().max_by_key(|it| it.1.count))?;
            Some((party.0, Ranks::one(rank)))
        };
        if let Some((from, to, excess)) = balance.only_pair(group.size) {
            let (sender, word) = (party_of(from)?, if excess > 0 { "fewer" } else { "more" });
            self.report(&party_of(to)?, &sender, false, || {
                format!("expects {} bytes {word} than {} sends", excess.unsigned_abs(), sender.1)
            });
        } else if balance.lengths != 0 {
            self.report(parties.first()?, parties.last()?, false, || {
                "expects other counts than are sent, between several pairs of ranks".into()
            });
        } else if !parties.iter().any(|party| party.0.has(Class::UNTYPED)) {
            let signature = |party: &Party, side: usize| catalogue.signature(party.0.signatures[side]);
            let differ = |(receiver, sender): (&Party, &Party)| {
                let (expected, sent) = signature(receiver, 1).zip(signature(sender, 0))?;
                let [expected, sent] = expected.difference(sent, u64::MAX).filter(|it| !it.is_sign)?.scalars;
                Some((
                    receiver.clone(),
                    sender.clone(),
                    format!("expects {}, but gets {} from {}", expected.name, sent.name, sender.1),
                ))
            };
            let named = parties.iter().flat_map(|a| parties.iter().map(move |b| (a, b))).find_map(differ);
            let (receiver, sender, what) = named.unwrap_or((
                parties.first()?.clone(),
                parties.last()?.clone(),
                "expects other types than are sent".into(),
            ));
            self.report(&receiver, &sender, false, || what);
        }
        Some(())
    }
}
