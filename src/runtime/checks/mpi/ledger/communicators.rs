//! Gives each communicator an identity that is the same on all its ranks, without a message.
//!
//! Most are known by their parent, the position of the call that made them, and their first rank's place in that parent.
//! The others are known by their members, and by how many were made of those before.

use super::super::Call;
use super::super::abi::{COMM_NULL, COMM_SELF, COMM_WORLD};
use super::super::communicator::Communicator;
use super::super::library::{Handle, Library, out};
use super::book::{self, Book};
use super::order::Queue;
use std::ffi::{CStr, c_int};
use std::sync::atomic::{AtomicI32, AtomicI64, Ordering::Relaxed};
use typeart_layout::ledger::{self, Id, hash, mix};
use typeart_layout::mpi::Makers;
use typeart_layout::mpi::Symbol::{self, *};

/// How many sessions are open, and the one that is if there has been no other beside it.
pub static SESSIONS: AtomicI32 = AtomicI32::new(0);
pub static ONLY_SESSION: AtomicI64 = AtomicI64::new(0);

pub struct Group<'a> {
    library: Library<'a>,
    handle: Handle,
}

impl<'a> Group<'a> {
    /// # Safety
    /// The function must take these arguments, and then the place for a group.
    unsafe fn from<const N: usize>(
        library: Library<'a>,
        function: Symbol,
        mut arguments: [i64; N],
    ) -> Option<Self> {
        let mut handle = 0i64;
        arguments[N - 1] = out(&mut handle);
        // SAFETY: the caller's promise. An `int` handle is the low half of the word.
        unsafe { library.call(function, arguments) }.map(|()| Self { library, handle: Handle(handle) })
    }

    fn of(library: Library<'a>, communicator: Handle, is_remote: bool) -> Option<Self> {
        // SAFETY: both take a communicator, which MPI has just made or used.
        unsafe {
            Self::from(
                library,
                if is_remote { PMPI_Comm_remote_group } else { PMPI_Comm_group },
                [communicator.0, 0],
            )
        }
    }

    /// All processes of the job. `None` if a group may come from another session than that would.
    pub fn world(library: Library<'a>) -> Option<Self> {
        match (library.has_world(), SESSIONS.load(Relaxed), ONLY_SESSION.load(Relaxed)) {
            (true, 0, _) => Self::of(library, library.constant(COMM_WORLD), false),
            (false, 1, session) if session != 0 => {
                // SAFETY: these are the function's arguments, and every session has this set.
                unsafe {
                    Self::from(
                        library,
                        PMPI_Group_from_session_pset,
                        [session, c"mpi://WORLD".as_ptr() as i64, 0],
                    )
                }
            }
            _ => None,
        }
    }

    /// `question` is `PMPI_Group_rank` or `PMPI_Group_size`.
    pub fn ask(&self, question: Symbol) -> Option<u32> {
        let mut answer: c_int = 0;
        // SAFETY: both take a group and the place for an `int`.
        unsafe { self.library.call(question, [self.handle.0, out(&mut answer)]) }.and(answer.try_into().ok())
    }

    /// The ranks in another group of its first members, or of all.
    fn ranks_in(&self, other: &Self, most: u32) -> Option<Vec<c_int>> {
        let own: Vec<c_int> = (0..self.ask(PMPI_Group_size)?.min(most) as c_int).collect();
        let mut ranks = vec![-1; own.len()];
        let arguments =
            [self.handle.0, own.len() as i64, own.as_ptr() as i64, other.handle.0, ranks.as_mut_ptr() as i64];
        // SAFETY: these are the function's arguments.
        unsafe { self.library.call(PMPI_Group_translate_ranks, arguments) }?;
        (!ranks.is_empty() && ranks.iter().all(|&rank| rank >= 0)).then_some(ranks)
    }
}

impl Drop for Group<'_> {
    fn drop(&mut self) {
        // SAFETY: MPI gave out this reference.
        unsafe { self.library.call(PMPI_Group_free, [out(&mut self.handle.0)]) };
    }
}

impl Book {
    fn add_communicator(&mut self, handle: Handle, record: ledger::Communicator) -> Option<()> {
        let id = self.file.add(record)?;
        self.latest = None;
        self.by_handle.insert(handle, self.communicators.len());
        self.communicators.push(book::Communicator { id, record, position: 0, receives: Queue::default() });
        Some(())
    }
}

pub fn add_predefined(library: Library) -> Option<()> {
    let world = Communicator::world(library)?;
    let (rank, size) = (world.rank()? as u32, world.size()? as u32);
    let record = |identity, rank, size| ledger::Communicator { identity, rank, size, ..Default::default() };
    book::write(|book| {
        book.add_communicator(library.constant(COMM_WORLD), record(1, rank, size))?;
        book.add_communicator(library.constant(COMM_SELF), record(mix(2, rank.into()), 0, 1))
    })
}

fn digest(ranks: &[c_int]) -> u64 {
    ranks.iter().fold(0, |digest, &rank| mix(digest, rank as u64))
}

/// What tells a new communicator from others of the same call, and whether its local group is its first.
fn members(
    call: &Call,
    makers: Makers,
    new: Handle,
    is_inter: bool,
    parent: Option<ledger::Communicator>,
) -> Option<(u64, bool)> {
    let (library, old) = (call.library, call.handle(0, PMPI_Comm_f2c));
    let ranks = |is_remote, frame: &Group, most| Group::of(library, new, is_remote)?.ranks_in(frame, most);
    let in_parent =
        |is_remote, most| Some(digest(&ranks(is_remote, &Group::of(library, old, is_remote)?, most)?));
    match (makers, parent) {
        (Makers::Parent, Some(parent)) if is_inter => {
            let (is_first, local, remote) =
                (parent.rank < parent.first_group, in_parent(false, 1)?, in_parent(true, 1)?);
            Some((if is_first { mix(local, remote) } else { mix(remote, local) }, is_first))
        }
        // An intercommunicator is merged into just one.
        (Makers::Parent, Some(parent)) => {
            Some((if parent.first_group == 0 { in_parent(false, 1)? } else { 0 }, true))
        }
        (Makers::Members { tag }, Some(parent)) => {
            Some((mix(mix(parent.identity, call.integer(tag) as u64), in_parent(false, u32::MAX)?), true))
        }
        (Makers::Parent | Makers::Members { .. }, None) => None,
        (Makers::Named { .. } | Makers::TwoParents, _) => {
            let name = match makers {
                Makers::Named { text } => {
                    // SAFETY: MPI has just read the string.
                    hash(unsafe { CStr::from_ptr(call.pointer(text)? as *const _) }.to_bytes())
                }
                // Threads that join the same groups at once differ in their tags.
                _ => call.integer(4) as u64,
            };
            let Some(world) = Group::world(library) else { return (!is_inter).then_some((name, true)) };
            let local = ranks(false, &world, u32::MAX)?;
            let remote = if is_inter { ranks(true, &world, u32::MAX)? } else { vec![c_int::MAX] };
            let (first, second) = (digest((&local).min(&remote)), digest((&local).max(&remote)));
            Some((mix(name, mix(first, second)), local < remote))
        }
    }
}

/// `made_at` has the parent, and the call's position there.
pub fn after_making(call: &Call, id: Id, makers: Makers, made_at: Option<(usize, u64)>) -> Option<()> {
    let new = call
        .handle_behind(call.row.function.arguments - 1)
        .filter(|&it| call.library.is_valid(it, COMM_NULL))?;
    let parent = book::write(|book| {
        let parent =
            made_at.map(|it| it.0).or_else(|| book.by_handle.get(&call.handle(0, PMPI_Comm_f2c)).copied());
        parent.map(|it| book.communicators[it].record)
    });
    let birth = |parent: ledger::Communicator| Some(mix(parent.identity, made_at?.1));
    // A duplicate that is still being made must not be asked, and its variable may yet hold an old handle.
    if call.row.function.request.is_some() {
        let record = ledger::Communicator { identity: birth(parent?)?, call: id, flags: 0, ..parent? };
        return book::write(|book| {
            (!book.by_handle.contains_key(&new)).then(|| book.add_communicator(new, record))?
        });
    }
    book::write(|book| book.by_handle.get(&new).copied().map(|old| book.forget((new, old))));
    let communicator = Communicator::new(call.library, new)?;
    let (rank, size, is_inter) =
        (communicator.rank()? as u32, communicator.size()? as u32, communicator.is_inter()?);
    let remote = if is_inter { communicator.peers()?.slots as u32 } else { 0 };
    let (members, is_first) = members(call, makers, new, is_inter, parent)?;
    let (rank, first_group) = if !is_inter {
        (rank, 0)
    } else if is_first {
        (rank, size)
    } else {
        (remote + rank, remote)
    };
    book::write(|book| {
        let birth = match makers {
            Makers::Parent => birth(parent?)?,
            _ => *book.orphans.entry(members).and_modify(|count| *count += 1).or_default(),
        };
        let (identity, size) = (mix(mix(birth, members), (size + remote).into()), size + remote);
        book.add_communicator(
            new,
            ledger::Communicator { identity, rank, size, first_group, call: id, ..Default::default() },
        )
    })
}
