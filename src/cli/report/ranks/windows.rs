//! Holds the target's side of each one-sided call against that rank's window.

use super::catalogue::Catalogue;
use super::disagreements::{Disagreements, Key, Ranks, Words};
use super::read::Ledger;
use std::collections::{HashMap, HashSet};
use typeart_layout::finding::{Kind, Severity};
use typeart_layout::ledger::{Access, Memory, Window};
use typeart_layout::signature::{Class, Scalars, Signature};

#[derive(Default)]
pub struct Windows {
    /// By the identity and the rank in the window. Each has its rank in `MPI_COMM_WORLD`, and its memory as JSON.
    windows: HashMap<(u64, u32), (Window, u32, Option<String>)>,
    /// The identities that several windows have.
    ambiguous: HashSet<u64>,
    /// With the window's identity, and the origin's rank in `MPI_COMM_WORLD`.
    accesses: Vec<(Access, u64, u32)>,
}

/// A scalar of the call that the window's elements have none of. Characters may stand for bytes on either side.
fn stranger<'a>(call: &'a Signature, element: &Signature) -> Option<&'a Scalars> {
    let is_raw = |it: &Scalars| matches!(it.class, Class::Byte | Class::Char | Class::UnsignedChar);
    let lacks =
        |it: &&Scalars| !is_raw(it) && !element.0.iter().any(|held| held.kind() == it.kind() || is_raw(held));
    call.0.iter().find(lacks)
}

impl Windows {
    pub fn add(&mut self, rank: u32, ledger: &Ledger) {
        let identity =
            |access: &Access| ledger.windows.get(&access.window).map(|(window, _)| window.identity);
        self.accesses
            .extend(ledger.accesses.iter().filter_map(|access| Some((*access, identity(access)?, rank))));
        for (it, memory) in ledger.windows.values() {
            if self.windows.insert((it.identity, it.rank), (*it, rank, memory.clone())).is_some() {
                self.ambiguous.insert(it.identity);
            }
        }
    }

    pub fn compare(&self, catalogue: &Catalogue, found: &mut Disagreements) {
        for (access, identity, origin) in self.accesses.iter().filter(|it| !self.ambiguous.contains(&it.1)) {
            let Some((window, target, memory)) = self.windows.get(&(*identity, access.target)) else {
                continue;
            };
            let memory: Option<Memory> = memory.as_ref().and_then(|json| serde_json::from_str(json).ok());
            let [low, high] = [access.lowest, access.highest]
                .map(|[at, bytes]| i128::from(at) * i128::from(window.unit) + i128::from(bytes));
            let element = memory.as_ref().and_then(|it| it.element.as_ref());
            let wrong = catalogue
                .signature(access.signature)
                .zip(element)
                .and_then(|(call, held)| Some((stranger(call, held)?, held)));
            let (kind, problem) = match wrong {
                Some((scalar, held)) => {
                    let held = if let [only] = &held.0[..] { &only.name } else { "none" };
                    (
                        Kind::TypeMismatch,
                        format!("uses {} in the window of rank {target}, but that holds {held}", scalar.name),
                    )
                }
                None if low < 0 => (
                    Kind::BufferOverflow,
                    format!("reaches {} bytes before the window of rank {target}", -low),
                ),
                None if high > window.length.into() => (
                    Kind::BufferOverflow,
                    format!(
                        "needs {high} bytes of the window of rank {target}, but that has only {}",
                        window.length
                    ),
                ),
                None => continue,
            };
            let key = Key { kind, severity: Severity::Error, calls: [access.call, window.call] };
            found.add(key, 0, &Ranks::one(*origin), || Words {
                message: format!("{} on rank {origin} {problem}", catalogue.function(access.call)),
                other: format!(
                    "rank {target} makes the window here, with {} bytes in units of {}",
                    window.length, window.unit
                ),
                more: memory.map(|it| it.allocation),
            });
        }
    }
}
