//! Records each window's size and type, and how far one-sided calls reach into those of other ranks. A dynamic window
//! has no size, so it is left out.

use super::super::amount::{data_of, run_of};
use super::super::library::Handle;
use super::super::{Call, datatype};
use super::book::{self, Book, Map};
use crate::matcher::Layout;
use crate::memory::Block;
use crate::report;
use crate::sys::OPTIONS;
use typeart_layout::Shape;
use typeart_layout::ledger::{self, Access, Blob, Id, Memory, mix};
use typeart_layout::mpi::Symbol::{PMPI_Type_f2c, PMPI_Win_f2c};
use typeart_layout::mpi::{Action, Argument, Target};

#[derive(Clone, Copy)]
struct Window {
    id: Id,
    start: usize,
    length: u64,
    unit: i64,
    is_described: bool,
}

#[derive(Default)]
pub struct Windows {
    by_handle: Map<Handle, Window>,
    /// By the window, the target, the call and the signature.
    accesses: Map<[u32; 4], Id>,
}

fn memory(Window { start, length, .. }: Window) -> Option<Blob> {
    let block = Block::find(start).filter(|_| length != 0)?;
    let is_firm =
        (OPTIONS.strict || !block.site.is_weak()) && !block.ty.is_bytes() && !block.ty.is_raw_storage();
    let is_array = block.shape == Shape::Array || (block.shape == Shape::Presumed && !block.ty.is_record());
    let fills = start.saturating_add(length as usize) <= block.start + block.size;
    let layout = (is_firm && is_array && fills).then(|| Layout::of_type(block.ty)).flatten();
    let element = layout.map(|it| it.sequence().signature.clone());
    serde_json::to_string(&Memory { element, allocation: report::allocation(&block) }).ok().map(Blob::Memory)
}

/// A block may get its type, or lose it, after the window is made. So this is done again at the first synchronisation, and
/// when the window `is_freed`.
pub fn describe(handle: Handle, is_freed: bool) -> Option<()> {
    let window = book::write(|book| match is_freed {
        true => book.windows.by_handle.remove(&handle),
        false => {
            let window = book.windows.by_handle.get_mut(&handle)?;
            (!std::mem::replace(&mut window.is_described, true)).then_some(*window)
        }
    })?;
    let memory = memory(window);
    book::write(|book| book.set_memory(window.id, memory))
}

impl Book {
    fn set_memory(&mut self, window: Id, memory: Option<Blob>) -> Option<()> {
        let memory = memory.map_or(Some(0), |it| self.blob(&it))?;
        self.file.change(window, |it: &mut ledger::Window| it.memory = memory);
        Some(())
    }
}

/// `made_at` has the communicator, and the call's position there.
pub fn after_making(
    call: &Call,
    id: Id,
    size: Option<Argument>,
    made_at: Option<(usize, u64)>,
) -> Option<()> {
    let handle = call.handle_behind(call.row.function.arguments - 1)?;
    book::write(|book| book.windows.by_handle.remove(&handle));
    let ((communicator, position), size) = (made_at?, size?);
    let start = match call.row.function.action {
        // SAFETY: MPI has just written the address there.
        Action::WinAllocate { .. } => unsafe { call.behind::<usize>(4) }?,
        _ => call.argument(0),
    };
    let mut window = Window {
        id: 0,
        start,
        length: call.size(size) as u64,
        unit: call.count(size + 1),
        is_described: false,
    };
    let memory = memory(window);
    book::write(|book| {
        let ledger::Communicator { identity, rank, .. } = book.communicators[communicator].record;
        let (identity, length, unit) = (mix(identity, position), window.length, window.unit as u64);
        window.id =
            book.file.add(ledger::Window { call: id, identity, length, unit, rank, ..Default::default() })?;
        book.windows.by_handle.insert(handle, window);
        book.set_memory(window.id, memory)
    })
}

pub fn before_access(call: &Call, id: Id, Target { rank, count, datatype }: Target) -> Option<()> {
    let (target, displacement) = (u32::try_from(call.integer(rank)).ok()?, call.size(rank + 1));
    let datatype = datatype::of(call.library, call.handle(datatype, PMPI_Type_f2c))?;
    let data = data_of(datatype, 0, count.map_or(1, |count| call.count(count)))?;
    let run = Some(run_of(&data)).filter(|run| !run.is_empty())?;
    let (lowest, highest) = ([displacement, run.span().0], [displacement, run.span().1]);
    let handle = call.handle(call.row.function.arguments - 1, PMPI_Win_f2c);
    book::write(|book| {
        let (Window { id: window, unit, length, .. }, signature) =
            (*book.windows.by_handle.get(&handle)?, book.signature(run.item)?);
        let key = [window, target, id, signature];
        let Some(&known) = book.windows.accesses.get(&key) else {
            let new = book.file.add(Access {
                window,
                target,
                call: id,
                signature,
                lowest,
                highest,
                ..Default::default()
            })?;
            return book.windows.accesses.insert(key, new).map(drop);
        };
        // The target's unit is most likely this rank's, or a scalar if this one has no memory. If it is not, what is kept is
        // still one of the calls.
        let unit = if length == 0 { run.scalar_at(0, 1).1 } else { unit };
        let byte =
            |&[displacement, offset]: &[i64; 2]| displacement.saturating_mul(unit).saturating_add(offset);
        book.file.change(known, |it: &mut Access| {
            it.lowest = std::cmp::min_by_key(it.lowest, lowest, byte);
            it.highest = std::cmp::max_by_key(it.highest, highest, byte);
        });
        Some(())
    })
}
