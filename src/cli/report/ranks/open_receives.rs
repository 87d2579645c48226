//! Matches the receives that were still open when a job ended, as MPI would have. This finds the message that made MPI abort,
//! and leaves the messages that were never received.

use super::catalogue::Catalogue;
use super::disagreements::Disagreements;
use super::members::Group;
use super::messages::{Judge, Side, Surplus};
use typeart_layout::ledger::{ANY, OTHER_TAGS, OpenReceive};

/// `receives` are one rank's, in the order of posting, and `surplus` is what was sent to it.
pub fn simulate(
    (communicator, group): (u64, &Group),
    receiver: u32,
    receives: &[OpenReceive],
    surplus: &mut [Surplus],
    catalogue: &Catalogue,
    found: &mut Disagreements,
) {
    let is_whole = group.is_whole();
    for receive in receives {
        let fits = |it: &&mut Surplus| {
            it.count != 0
                && [ANY, it.sender.0 as i32].contains(&receive.peer)
                && (receive.tag == ANY || [receive.tag, OTHER_TAGS].contains(&it.tag))
        };
        let mut candidates: Vec<_> = surplus.iter_mut().filter(fits).collect();
        let own = Side { call: receive.call, signature: receive.signature, length: receive.length };
        let is_certain = receive.is_doubtful == 0
            && (receive.peer != ANY || is_whole)
            && candidates.iter().all(|it| it.is_exact);
        let mut judge = Judge { catalogue, found, communicator, ranks: [0, receiver], tag: 0 };
        let is_wrong = |it: &&mut Surplus| it.known.front().is_some_and(|&send| judge.is_error(send, own));
        // Whichever of several it has taken, that was wrong.
        let is_judged = is_certain && (candidates.len() == 1 || candidates.iter().all(is_wrong));
        if let Some((first, &send)) =
            candidates.first().filter(|_| is_judged).and_then(|it| Some((it, it.known.front()?)))
        {
            (judge.ranks[0], judge.tag) = (first.sender.1, first.tag);
            judge.pair(send, own);
        }
        match &mut candidates[..] {
            [only] if is_certain => (only.count, _) = (only.count - 1, only.known.pop_front()),
            several => several.iter_mut().for_each(|it| it.is_exact = false),
        }
    }
}
