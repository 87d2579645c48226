//! Generated ledgers: more ranks than a test can start, and every kind of damage.

use super::*;
use std::time::Instant;
use typeart_layout::ledger::{
    self, Blob, Call, Class, Communicator, Event, NONE, Record, Slot, header, mix, seal,
};
use typeart_layout::signature::{self, Scalars, Signature};

/// A rank that in each step sends to the next, receives from the one before, and enters a reduction.
fn ledger(rank: u32, size: u32, steps: u64, receives_floats: bool) -> Vec<u8> {
    let mut slots = vec![Slot::default()];
    let mut add = |more: &[Slot]| {
        slots.extend(more);
        (slots.len() - more.len()) as u32
    };
    add(&Blob::Process(Process { rank, size, ..Process::default() }).to_slots());
    let [int, float] = [(signature::Class::Signed, "MPI_INT"), (signature::Class::Float, "MPI_FLOAT")].map(
        |(class, name)| {
            add(&Blob::Signature(Signature(vec![Scalars { class, size: 4, name: name.into(), count: 1 }]))
                .to_slots())
        },
    );
    let communicator = add(&[Communicator { identity: 1, rank, size, ..Default::default() }.to_slot()]);
    let calls = [
        ("MPI_Send", Class::SEND, ((rank + 1) % size) as i32, int),
        (
            "MPI_Recv",
            Class::RECEIVE,
            ((rank + size - 1) % size) as i32,
            if receives_floats { float } else { int },
        ),
        ("MPI_Allreduce", Class::EQUAL, NONE, int),
    ];
    for (line, (function, flags, peer, signature)) in (1..).zip(calls) {
        let site = Location { file: "ring.c".into(), line, ..Location::default() };
        let call = add(&Blob::Call(
            serde_json::to_string(&Call { function: function.into(), site, stack: Vec::new() }).unwrap(),
        )
        .to_slots());
        let sum = (0..steps).map(|position| mix(position, 0)).fold(0, u64::wrapping_add);
        let class = Class {
            communicator,
            flags,
            call,
            peer,
            signatures: [signature, 0],
            calls: steps,
            sum,
            more: 8,
            ..Default::default()
        };
        let class = add(&[class.to_slot()]);
        (0..steps).for_each(|position| {
            _ = add(&[Event { class, position, length: 8, ..Default::default() }.to_slot()])
        });
    }
    slots[0] = [
        ledger::MAGIC,
        ledger::VERSION,
        seal(slots.len() as u32),
        seal(header::ENDED),
        seal(0),
        seal(0),
        seal(0),
        seal(0),
    ];
    bytemuck::cast_slice(&slots).to_vec()
}

fn compare_all(ledgers: impl Iterator<Item = Vec<u8>>) -> (Vec<String>, Vec<String>) {
    let folder = tempfile::tempdir().unwrap();
    let path = |number: usize| folder.path().join(format!("{number}.ledger"));
    let count = ledgers.enumerate().map(|(number, bytes)| fs::write(path(number), bytes).unwrap()).count();
    let start = Instant::now();
    let Comparison { findings, notes } = compare((0..count).map(path));
    println!("{count} ledgers took {:?}", start.elapsed());
    (findings.into_iter().map(|it| it.0.message).collect(), notes.into_iter().map(|it| it.message).collect())
}

/// `STEPS=1000 cargo test --release --lib ten_thousand -- --nocapture` gives the figure in docs/ranks.md.
#[test]
fn one_of_ten_thousand_ranks_is_found() {
    let steps = std::env::var("STEPS").map_or(10, |it| it.parse().unwrap());
    let (findings, notes) = compare_all((0..10_000).map(|rank| ledger(rank, 10_000, steps, rank == 7_321)));
    assert_eq!(findings, ["MPI_Recv on rank 7321 expects 2 x MPI_FLOAT, but rank 7320 sends 2 x MPI_INT"]);
    assert_eq!(notes, [""; 0]);
}

#[test]
fn damage_gives_one_line_and_no_finding() {
    let (mut random, whole, mut noticed) = (fastrand::Rng::with_seed(1), ledger(1, 2, 5, false), 0);
    for round in 0..400 {
        let (mut damaged, at) = (whole.clone(), random.usize(..whole.len()));
        match round % 4 {
            0 => damaged.truncate(at),
            1 => damaged[at..].fill(0),
            _ => damaged[at] ^= 1 << random.u8(..8),
        }
        let (findings, notes) = compare_all([ledger(0, 2, 5, false), damaged].into_iter());
        assert!(findings.is_empty() && notes.len() <= 1, "{round}: {findings:?} {notes:?}");
        noticed += notes.iter().filter(|it| it.starts_with("not compared in full: 1 rank with a")).count();
    }
    // The rest has hit padding.
    assert!(noticed > 350, "{noticed}");
}

#[test]
fn jobs_that_look_alike_are_not_mixed() {
    let (findings, notes) =
        compare_all([ledger(0, 2, 1, false), ledger(1, 2, 1, true), ledger(1, 2, 1, false)].into_iter());
    assert_eq!(
        (findings.len(), &*notes[0]),
        (0, "not compared in full: 3 ranks whose jobs cannot be told apart")
    );
}

#[test]
fn a_rank_that_is_killed_while_it_writes_is_still_compared() {
    let mut killed = ledger(1, 2, 5, true);
    killed[8 * header::BUSY..][..8].copy_from_slice(&seal(1).to_le_bytes());
    let (findings, _) = compare_all([ledger(0, 2, 5, false), killed].into_iter());
    assert_eq!(findings, ["MPI_Recv on rank 1 expects 2 x MPI_FLOAT, but rank 0 sends 2 x MPI_INT"]);
}

/// As the first release of each version wrote them. These files never change.
#[test]
fn ledgers_of_every_version_are_still_compared() {
    let stored =
        [[include_bytes!("stored/1.0.ledger").to_vec(), include_bytes!("stored/1.1.ledger").to_vec()]];
    assert_eq!(stored.len() as u64, ledger::VERSION);
    for job in stored {
        let (findings, notes) = compare_all(job.into_iter());
        assert_eq!(findings, ["MPI_Recv on rank 1 expects 2 x MPI_FLOAT, but rank 0 sends 2 x MPI_INT"]);
        assert_eq!(notes, [""; 0]);
    }
}
