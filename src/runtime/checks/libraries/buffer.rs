//! Goes through the buffers of one call.

use super::evaluate::Evaluator;
use super::judge::{Source, Use};
use super::prepared::Ready;
use crate::index::Entry;
use crate::matcher::routine::Routine;
use crate::matcher::witness;
use crate::memory::{Block, find_record, heap, ranges};
use crate::report;
use crate::sys::KeepErrno;
use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use typeart_layout::Builtin;
use typeart_layout::api::{Keeping, Seen};
use typeart_layout::finding::{Kind, Severity};
use typeart_layout::ledger::mix;

#[inline(always)]
fn all_seen(evaluator: &Evaluator) -> u128 {
    let [low, high] = evaluator.call.scratch;
    (high.get() as u128) << u64::BITS | low.get() as u128
}

/// The code of what the pass has seen of an argument.
#[inline(always)]
fn seen(evaluator: &Evaluator, position: usize) -> u8 {
    let bits = if position < Seen::ARGUMENTS { all_seen(evaluator) >> (Seen::BITS * position) } else { 0 };
    bits as u8 & ((1 << Seen::BITS) - 1)
}

/// A call gets one error at most, since one wrong argument often makes several buffers wrong.
#[inline(always)]
pub fn check_all(evaluator: &Evaluator) {
    let prepared = evaluator.call.library;
    if all_seen(evaluator) & prepared.mask != prepared.expected && check_scalars(evaluator).is_break() {
        return;
    }
    let mut is_used = false;
    for ready in &prepared.arrays {
        if is_routine(evaluator, ready).is_none() && check_fully(evaluator, ready, &mut is_used).is_break() {
            return;
        }
    }
}

/// A procedure that passes its own arguments on has eight numbers to look up for `dgemm`. So a call is remembered by the
/// hash of its site and of where its numbers lie. Another type at the same places could only hide a fault.
#[inline(never)]
fn check_scalars(evaluator: &Evaluator) -> ControlFlow<()> {
    static SOUND: [AtomicU64; 1 << 8] = [const { AtomicU64::new(0) }; _];
    let (call, prepared) = (evaluator.call, evaluator.call.library);
    let addresses =
        prepared.scalars.iter().filter_map(|it| it.buffer.parameter()).map(|it| call.argument(it) as u64);
    let hash = addresses.fold(mix(call.site.get().into(), all_seen(evaluator) as u64), mix) | 1;
    let slot = &SOUND[(hash >> (u64::BITS - SOUND.len().ilog2())) as usize];
    if slot.load(Relaxed) == hash {
        return Continue(());
    }
    check_widths(evaluator)?;
    let (mut is_used, mut is_settled) = (false, true);
    for ready in prepared.scalars.iter().filter(|it| is_routine_scalar(evaluator, it).is_none()) {
        let mut regardless = true;
        check_fully(evaluator, ready, if ready.steers { &mut regardless } else { &mut is_used })?;
        is_settled &= ready.buffer.parameter().and_then(|it| find_record(call.argument(it))).is_none();
    }
    if is_settled {
        slot.store(hash, Relaxed);
    }
    Continue(())
}

/// Of the integers that are passed by value.
fn check_widths(evaluator: &Evaluator) -> ControlFlow<()> {
    let (call, prepared) = (evaluator.call, evaluator.call.library);
    let is_other = |position: &usize| ![0, prepared.integer_code()].contains(&seen(evaluator, *position));
    let Some(position) = prepared.integers_by_value.iter().copied().find(is_other) else {
        return Continue(());
    };
    let bits = 8 * Seen::TYPES.get(usize::from(seen(evaluator, position))).map_or(0, |it| it.size());
    // A wider one arrives whole while it is small.
    let severity = if bits == 64 { Severity::Warning } else { Severity::Error };
    report::emit(Kind::TypeMismatch, severity, call.origin(), || {
        let (function, name, widths) =
            (call.origin().name, &prepared.declaration.parameters[position].0, Use::widths(prepared));
        (format!("{function} is passed '{name}' with {bits} bits, but {widths}"), Vec::new())
    });
    Break(())
}

#[inline(always)]
fn source(evaluator: &Evaluator, ready: &Ready) -> Source {
    let (call, count) = (evaluator.call, evaluator.call.library.arrays.len());
    // SAFETY: the function has so many arrays.
    let (witness, vector) =
        ready.position.map_or((None, [0; 2]), |at| unsafe { (call.witness(at), call.vector(at, count)) });
    Source { witness, vector, variable: None }
}

/// A function's arrays are mostly alike in size, which saves searching among the blocks of all other sizes. A record that
/// lies inside the one found so could only hide a fault, and a pool's are never overlooked.
#[inline(always)]
fn record_of(address: usize, ready: &Ready) -> Option<Entry> {
    #[inline(never)]
    fn search(address: usize, ready: &Ready) -> Option<Entry> {
        let record = find_record(address)?;
        let tier = record.tier().filter(|_| Block::of(record).is_on_heap()).unwrap_or(usize::MAX);
        if ready.tier.load(Relaxed) != tier {
            ready.tier.store(tier, Relaxed);
        }
        Some(record)
    }
    match heap::find_in_tier(address, ready.tier.load(Relaxed)) {
        Some(record) if !ranges::are_in_use() => Some(record),
        _ => search(address, ready),
    }
}

/// Whether the buffer is correct, if that is known from one like it.
#[inline(always)]
fn is_routine(evaluator: &Evaluator, ready: &Ready) -> Option<()> {
    let ((parameter, key), (_, elements)) = (ready.routine?, ready.elements.first()?);
    let (address, Source { witness, vector, .. }) =
        (evaluator.call.argument(parameter), source(evaluator, ready));
    let record = record_of(address, ready)?;
    let count = evaluator.shape(&ready.buffer.extent)?.span()?.checked_mul(elements.pieces)?;
    let end = Routine::new(record, witness::site_of(address, witness), key).end_of(record, address, count)?;
    (vector[1] == 0 || end <= vector[1]).then_some(())
}

/// The same for one number, which has no witness.
#[inline(always)]
fn is_routine_scalar(evaluator: &Evaluator, ready: &Ready) -> Option<()> {
    let ((parameter, key), (_, elements)) = (ready.routine?, ready.elements.first()?);
    if ready.code != 0 && seen(evaluator, parameter) == ready.code {
        return Some(());
    }
    let address = evaluator.call.argument(parameter);
    let record = find_record(address)?;
    Routine::new(record, None, key).end_of(record, address, elements.pieces).map(drop)
}

/// `is_used` is set once the call's own conditions have been found not to hold.
#[inline(never)]
fn check_fully(evaluator: &Evaluator, ready: &Ready, is_used: &mut bool) -> ControlFlow<()> {
    let (_errno, declaration) = (KeepErrno::new(), evaluator.call.library.declaration);
    if !std::mem::replace(is_used, true) && declaration.unless.iter().any(|it| evaluator.may_hold(it)) {
        return Break(());
    }
    if let Some(Keeping::Keeps { is_deferred, .. }) = &declaration.keeping
        && ready.buffer.is_kept
        && evaluator.may_hold(is_deferred)
    {
        return Continue(());
    }
    for turn in
        ready.buffer.repeat.as_ref().map_or(Some(0..1), |count| evaluator.turns(count)).unwrap_or(0..0)
    {
        evaluator.variables[0].set(turn);
        check_one(evaluator, ready).unwrap_or(Continue(()))?;
    }
    Continue(())
}

/// `None` if there is nothing to check.
fn check_one(evaluator: &Evaluator, ready: &Ready) -> Option<ControlFlow<()>> {
    let buffer = ready.buffer;
    if evaluator.may_hold(&buffer.unused) {
        return None;
    }
    let address =
        Some(evaluator.number(&buffer.address)? as usize).filter(|&it| it != 0 || !buffer.is_optional)?;
    let shape = evaluator.shape(&buffer.extent).filter(|it| it.span().is_some_and(|span| span > 0))?;
    let elements = evaluator.elements(ready)?;
    let code = buffer.parameter().map_or(0, |position| seen(evaluator, position));
    let variable = Seen::TYPES.get(usize::from(code)).copied().filter(|&it| it != Builtin::Unknown);
    let source = Source { variable, ..source(evaluator, ready) };
    let it = Use {
        evaluator,
        ready,
        address,
        shape: &shape,
        elements: &elements,
        source,
        keeper: evaluator.keeper.take(),
    };
    let Some(problem) = it.problem() else {
        if let Some(((_, key), record)) =
            ready.routine.zip(find_record(address)).filter(|_| it.is_exemplary())
        {
            Routine::note(address, record, source.witness, key, elements.row(1));
        }
        return None;
    };
    if !ready.steers && is_refused(evaluator) {
        return Some(Break(()));
    }
    Some(if it.report(problem) { Break(()) } else { Continue(()) })
}

/// An extent that is undefined, such as a matrix with too small a leading dimension, is such a refusal too.
fn is_refused(evaluator: &Evaluator) -> bool {
    let declaration = evaluator.call.library.declaration;
    let mut buffers = declaration.buffers.iter().filter(|it| it.extent.is_plain() && it.repeat.is_none());
    declaration.refusals.iter().any(|it| evaluator.may_hold(it))
        || buffers.any(|it| !evaluator.may_hold(&it.unused) && evaluator.shape(&it.extent).is_none())
}
