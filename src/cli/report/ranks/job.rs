//! Compares the ledgers of one job. They are read one at a time, in the order of their ranks, and only what still waits for
//! another rank is kept.

use super::catalogue::{CallId, Catalogue};
use super::collectives::Collectives;
use super::disagreements::{Disagreements, Ranks};
use super::members::{Groups, Member};
use super::messages::{Half, Messages};
use super::open_receives;
use super::read::{Gap, Ledger, Tally};
use super::windows::Windows;
use std::collections::{BTreeMap, BTreeSet};
use typeart_layout::finding::{Finding, Location, Note};
use typeart_layout::ledger::{Class, Communicator, Id, OpenReceive, header};

/// How many groups of ranks, and of messages, are listed after a job that was cut short.
const LISTED: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    Inside(CallId),
    After(CallId),
    Done,
}

#[derive(Default)]
pub struct Job {
    groups: Groups,
    messages: Messages,
    collectives: BTreeMap<u64, Collectives>,
    /// By the communicator and the rank there.
    open_receives: BTreeMap<(u64, u32), Vec<OpenReceive>>,
    windows: Windows,
    standings: BTreeMap<Standing, Ranks>,
    found: Disagreements,
}

impl Job {
    /// Returns what cannot be compared of this rank.
    pub fn add(&mut self, rank: u32, mut ledger: Ledger, catalogue: &Catalogue) -> BTreeSet<Gap> {
        let flags = ledger.flags;
        let (is_whole, is_ordered) =
            (flags & header::FULL == 0 && !ledger.was_busy, flags & header::UNORDERED == 0);
        let has = |flag| ledger.communicators.values().any(|it| it.flags & flag != 0);
        let mut gaps = vec![
            (flags & header::FULL != 0, Gap::Full),
            (ledger.strays != 0, Gap::Strays),
            (has(Communicator::VOID), Gap::Failed),
            (has(Communicator::STOPPED), Gap::Stopped),
        ];
        let standing = match ledger.is_inside {
            _ if flags & header::ENDED != 0 => Standing::Done,
            true => Standing::Inside(ledger.last_call),
            false => Standing::After(ledger.last_call),
        };
        self.standings.entry(standing).or_default().push(rank);
        self.windows.add(rank, &ledger);

        // By the communicator, and for messages by the direction and the peer.
        let mut tallies = BTreeMap::<Id, BTreeMap<Option<(bool, u32)>, Vec<Tally>>>::new();
        for tally in ledger.tallies.drain(..) {
            let (form, Class { communicator, peer, .. }) = (tally.class.form(), tally.class);
            let route = (form <= Class::RECEIVE).then_some((form == Class::RECEIVE, peer as u32));
            tallies.entry(communicator).or_default().entry(route).or_default().push(tally);
        }
        let mut open = BTreeMap::<Id, Vec<OpenReceive>>::new();
        ledger.open_receives.iter().for_each(|it| open.entry(it.communicator).or_default().push(*it));
        let finalize = (flags & header::FINALIZING != 0 && is_whole).then_some(ledger.last_call);
        for (id, it) in ledger.communicators.iter().filter(|(_, it)| it.flags & Communicator::VOID == 0) {
            let (group, has_all_receives) = (
                self.groups.entry(it.identity).or_default(),
                is_whole && it.flags & Communicator::STOPPED == 0,
            );
            (group.size, group.is_inter) = (it.size, it.first_group != 0);
            group.is_ambiguous |= group
                .members
                .insert(it.rank, Member { rank, is_whole, has_all_receives, finalize })
                .is_some();
            gaps.push((group.is_ambiguous, Gap::Alike));
            let (mut tallies, open) = (tallies.remove(id).unwrap_or_default(), open.remove(id));
            if let Some(collectives) = tallies.remove(&None) {
                self.collectives.entry(it.identity).or_default().add((it.rank, rank), &collectives);
            }
            for ((is_receiver, peer), tallies) in
                tallies.into_iter().filter_map(|(route, tallies)| Some((route?, tallies)))
            {
                let route =
                    if is_receiver { (it.identity, peer, it.rank) } else { (it.identity, it.rank, peer) };
                let is_complete =
                    finalize.is_some() && (!is_receiver || (has_all_receives && open.is_none()));
                self.messages.add(
                    route,
                    Half { rank, is_ordered, is_complete, tallies },
                    is_receiver,
                    catalogue,
                    &mut self.found,
                );
            }
            // A full ledger has not seen what became of them.
            let doubt = |it: OpenReceive| OpenReceive {
                is_doubtful: it.is_doubtful | u64::from(!is_whole || !is_ordered),
                ..it
            };
            self.open_receives
                .extend(open.map(|open| ((it.identity, it.rank), open.into_iter().map(doubt).collect())));
        }
        gaps.into_iter().filter_map(|(is_there, gap)| is_there.then_some(gap)).collect()
    }

    /// Returns the findings with their ranks, and for a job that was cut short, notes on how it stood.
    pub fn finish(mut self, catalogue: &mut Catalogue) -> (Vec<(Finding, BTreeSet<u32>)>, Vec<Note>) {
        self.messages.finish(catalogue, &mut self.found);
        for (route @ (identity, own), receives) in &self.open_receives {
            let (group, Some(surplus)) = (&self.groups[identity], self.messages.surplus.get_mut(route))
            else {
                continue;
            };
            open_receives::simulate(
                (*identity, group),
                group.members[own].rank,
                receives,
                surplus,
                catalogue,
                &mut self.found,
            );
        }
        self.collectives.iter().for_each(|(&identity, it)| {
            it.compare(identity, &self.groups[&identity], catalogue, &mut self.found)
        });
        self.windows.compare(catalogue, &mut self.found);
        let is_cut_short = self.standings.keys().any(|&it| it != Standing::Done);
        let notes = if is_cut_short {
            [self.standing_notes(catalogue), self.unreceived_notes(catalogue)].concat()
        } else {
            Vec::new()
        };
        let is_ambiguous = |identity| self.groups.get(&identity).is_some_and(|it| it.is_ambiguous);
        (self.found.into_findings(catalogue, is_ambiguous), notes)
    }

    fn standing_notes(&self, catalogue: &mut Catalogue) -> Vec<Note> {
        let remark = |message| vec![Note { location: Location::default(), message }];
        let mut standings: Vec<_> = self.standings.iter().collect();
        // The few that stand apart say most.
        standings.sort_by_key(|(_, ranks)| (ranks.count, ranks.first()));
        let mut notes = remark("a job has ended before MPI_Finalize".into());
        for &(&standing, ranks) in standings.iter().take(LISTED) {
            notes.extend(match standing {
                Standing::Done => remark(format!("{ranks} had finished")),
                Standing::After(0) => remark(format!("{ranks} had not yet communicated")),
                Standing::After(call) => catalogue
                    .callers(call)
                    .notes(format!("{ranks} had last returned from {}", catalogue.function(call))),
                Standing::Inside(call) => {
                    catalogue.callers(call).notes(format!("{ranks} stood in {}", catalogue.function(call)))
                }
            });
        }
        let others: u32 = standings.iter().skip(LISTED).map(|(_, ranks)| ranks.count).sum();
        notes.extend(
            (others != 0)
                .then(|| remark(format!("{others} more ranks stood elsewhere")))
                .into_iter()
                .flatten(),
        );
        notes
    }

    fn unreceived_notes(&self, catalogue: &mut Catalogue) -> Vec<Note> {
        // By the call that has sent them: how many there are, and the sender, the receiver and the tag of the first.
        let mut unreceived = BTreeMap::<CallId, (u64, u32, u32, i32)>::new();
        for ((identity, own), surplus) in &self.messages.surplus {
            let Some(receiver) = self.groups[identity].members.get(own).filter(|it| it.has_all_receives)
            else {
                continue;
            };
            for it in surplus.iter().filter(|it| it.is_exact && it.count != 0) {
                let call = it.known.front().map_or(it.latest_call, |first| first.call);
                unreceived.entry(call).or_insert((0, it.sender.1, receiver.rank, it.tag)).0 += it.count;
            }
        }
        let note = |(call, (count, sender, receiver, tag)): (CallId, (u64, u32, u32, i32))| {
            let more = if count == 1 { String::new() } else { format!(", nor {} more", count - 1) };
            let name = catalogue.function(call).to_owned();
            catalogue.callers(call).notes(format!(
                "rank {receiver} never received this {name} of rank {sender} with tag {tag}{more}"
            ))
        };
        unreceived.into_iter().take(LISTED).flat_map(note).collect()
    }
}
