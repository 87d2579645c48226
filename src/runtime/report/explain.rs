//! Puts the matcher's faults into words.

use super::{Subject, emit, fortran, note};
use crate::matcher::{Clash, Class, Fault, Held, Scalar, Verdict};
use crate::memory::Block;
use crate::memory::device::is_current;
use crate::memory::heap::Freed;
use std::ops::Range;
use typeart_layout::finding::{Kind, Note, Severity};
use typeart_layout::{Purpose, Shape, Space};

fn is_fortran(block: &Block) -> bool {
    !block.origin().fortran.is_empty()
}

/// The block's type as the source spells it.
fn spelled(block: &Block) -> String {
    if is_fortran(block) {
        return fortran::element_name(block);
    }
    let is_for_block = |&(id, _): &(i32, _)| id == block.site.site().ty.id && !block.ty.is_bytes();
    block.origin().spelling.filter(is_for_block).map_or(block.ty.name(), |(_, spelling)| spelling).into()
}

/// Says what a block is and where it comes from.
pub fn allocation(block: &Block) -> Note {
    let origin = block.told_origin();
    if block.stands_for_pointer() {
        let name = if origin.name.is_empty() { "the pointer".into() } else { format!("'{}'", origin.name) };
        return note(origin, format!("{name} is passed here as a pointer to {}", spelled(block)));
    }
    if is_fortran(block) && origin.purpose != Purpose::Call {
        return note(origin, fortran::allocation(block, origin));
    }
    let name = if block.name().is_empty() { "the buffer".into() } else { format!("'{}'", block.name()) };
    let contents = match block.shape {
        _ if block.ty.is_bytes() && block.size == 1 => "1 byte".into(),
        _ if block.ty.is_bytes() => format!("{} bytes", block.size),
        Shape::Flexible => format!("a {} of {} bytes", spelled(block), block.size),
        _ => format!("{} x {}", block.count(), spelled(block)),
    };
    if origin.purpose == Purpose::Call {
        return note(origin, format!("the buffer is {contents} since this call of {}", origin.name));
    }
    let space = block.site.site().space;
    if space != Space::Host && matches!(origin.purpose, Purpose::Stack | Purpose::Global) {
        return note(origin, format!("{name} is {contents} in {} memory", space.name()));
    }
    let place = match origin.purpose {
        _ if origin.file.is_empty() => "from an unknown place",
        Purpose::Stack => "declared here on the stack",
        Purpose::Global => "defined here as a global",
        Purpose::ThreadLocal => "defined here as a thread-local",
        _ if block.space() == Space::Global => "allocated here on the device",
        _ if block.space() == Space::Managed => "allocated here as managed memory",
        _ if block.space() == Space::Pinned => "allocated here as pinned memory",
        _ => "allocated here on the heap",
    };
    note(origin, format!("{name} is {contents}, {place}"))
}

fn difference(memory: &str, block: &Block, clash: Clash, action: &str) -> String {
    let mut held = Held::at(block, clash.offset);
    let innermost = fortran::held(block, clash.offset);
    let ty = match () {
        () if held.member.is_empty() && held.ty == block.ty.name() => spelled(block),
        () if is_fortran(block) && held.ty == innermost.name() => fortran::type_name(innermost),
        () => held.ty.into(),
    };
    if is_fortran(block) {
        held.member = fortran::component(block, clash.offset);
    }
    let mut text = match held.inside {
        0 => format!("{memory} holds {ty}"),
        _ => format!("that cuts through one {ty}"),
    };
    let wanted = clash.wanted.name;
    if held.inside == 0
        && !action.contains(&format!(" x {wanted}"))
        && !action.ends_with(&format!(" to {wanted}"))
    {
        text += &format!(" where {wanted} is expected");
    }
    if block.ty.is_record() {
        let member =
            if held.member.is_empty() { String::new() } else { format!("member '{}' ", held.member) };
        text += &format!(": {member}at offset {} of {}", held.offset, spelled(block));
    }
    text
}

fn involves_logical(verdict: &Verdict, clash: Clash) -> bool {
    let held = verdict.block.and_then(|block| Scalar::of(fortran::held(&block, clash.offset)));
    held.into_iter().chain([clash.wanted]).any(|scalar| scalar.class == Class::Logical)
}

fn excess(memory: &str, block: &Block, low: i64, high: i64) -> String {
    let Range { start, end } = block.reach();
    match low {
        _ if low < start => format!("that reaches {} bytes before the start of {memory}", start - low),
        _ if low > end => format!("that starts {} bytes past the end of {memory}", low - end),
        _ => format!("{memory} has only {} of the {} bytes needed", end - low, high - low),
    }
}

/// Reports the verdict's fault, if it has one. `action` says what the call does, as in
/// `MPI_Send reads 8 x MPI_INT`.
#[inline]
pub fn fault(at: impl Into<Subject>, verdict: &Verdict, action: impl FnOnce() -> String) {
    fault_in("the buffer", at, verdict, || (action(), Vec::new()));
}

/// The same with other words for the memory, and with more notes.
#[inline]
pub fn fault_in(
    memory: &str,
    at: impl Into<Subject>,
    verdict: &Verdict,
    action: impl FnOnce() -> (String, Vec<Note>),
) {
    let Some(fault) = verdict.fault.filter(|_| verdict.block.as_ref().is_none_or(is_current)) else {
        return;
    };
    let (kind, severity) = match fault {
        Fault::Mismatch(_) => (Kind::TypeMismatch, Severity::Error),
        Fault::Shift(_) => (Kind::TypeMismatch, Severity::Warning),
        Fault::Sign(_) if verdict.block.is_some_and(|block| block.site.site().signless) => return,
        // C has no logical, and keeps one in an integer.
        Fault::Sign(clash)
            if clash.wanted.class == Class::Logical && !verdict.block.as_ref().is_some_and(is_fortran) =>
        {
            return;
        }
        Fault::Sign(clash) if involves_logical(verdict, clash) => (Kind::TypeMismatch, Severity::Warning),
        Fault::Sign(_) => (Kind::Signedness, Severity::Warning),
        Fault::Overflow { .. } | Fault::Absolute | Fault::Null => (Kind::BufferOverflow, Severity::Error),
    };
    emit(kind, severity, at.into().with(verdict.block), || {
        let (action, notes) = action();
        let problem = match (fault, &verdict.block) {
            (Fault::Mismatch(clash) | Fault::Shift(clash) | Fault::Sign(clash), Some(block)) => {
                difference(memory, block, clash, &action)
            }
            (Fault::Absolute, _) => {
                format!("a displacement was left as an absolute address, so that leaves {memory}")
            }
            (Fault::Overflow { low, high }, Some(block)) => excess(memory, block, low, high),
            _ => format!("{memory} is a null pointer"),
        };
        (format!("{action}, but {problem}"), verdict.block.iter().map(allocation).chain(notes).collect())
    });
}

/// `action` says what the call does with the freed memory.
pub fn use_after_free(at: impl Into<Subject>, freed: Freed, action: impl FnOnce() -> String) {
    let (block, free) = (freed.entry.map(Block::of), freed.site.site().origin);
    let subject = at.into().with(block);
    emit(
        Kind::UseAfterFree,
        Severity::Error,
        Subject { buffer: subject.buffer.or(Some(free)), ..subject },
        || {
            let notes =
                [note(free, "it was freed here".into())].into_iter().chain(block.iter().map(allocation));
            (format!("{}, but the buffer has been freed", action()), notes.collect())
        },
    );
}
