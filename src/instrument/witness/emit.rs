//! Turns views and loans into code, after the optimiser. The runtime clears the id of a site that tells it nothing,
//! so in the end most cost a load and a branch.

use super::{BEGIN_LOAN, END_LOAN, NOTE, Witnesses, tail};
use crate::llvm::{Builder, Module, Opcode, Predicate, Value};
use crate::memory::escape::Escapes;
use crate::source::unit::Unit;
use std::collections::{HashMap, HashSet};
use typeart_layout::entry::{self, EntryPoint};
use typeart_layout::{Purpose, Shape, Site};

/// After a call of one of these, control may have left functions without returning from them.
const LANDINGS: &[&str] = &["__cxa_begin_catch", "setjmp", "_setjmp", "__sigsetjmp"];

fn number(note: &str) -> Option<usize> {
    note.parse().ok()
}

/// A builder for code that runs ahead of `point` if the id is not 0.
fn if_heard(id: Value, point: Value) -> Builder {
    Builder::unlikely(Builder::before(point).compare(Predicate::LLVMIntNE, id, id.ty().zero()), point)
}

/// Calls `VIEW` or `LEND` ahead of `point`. Returns the id on which that depends.
fn announce(
    entry: EntryPoint,
    point: Value,
    pointer: Value,
    id: Option<Value>,
    site: &Site,
    unit: &mut Unit,
) -> Value {
    let id = id.unwrap_or_else(|| unit.id(&Builder::before(point), site));
    if entry.symbol == entry::LEND.symbol || !unit.types.is_raw_storage(site.ty) {
        let builder = if_heard(id, point);
        builder.call_runtime(entry, &[pointer, unit.id_address(&builder, site)]);
    }
    id
}

/// The optimiser folds a constant offset into the addresses that are computed from it.
fn without_constant_offset(mut pointer: Value) -> Value {
    while pointer.is(Opcode::LLVMGetElementPtr) && pointer.operands().skip(1).all(Value::is_constant) {
        pointer = pointer.operand(0);
    }
    pointer
}

impl Witnesses {
    pub fn emit(&self, module: Module, unit: &mut Unit) {
        if !self.0.is_empty() {
            module.definitions().into_iter().for_each(|function| self.emit_in(function, unit));
        }
        let landings = LANDINGS.iter().filter_map(|name| module.function(name)).flat_map(Value::direct_calls);
        for call in
            landings.filter(|call| call.function().name() != "__clang_call_terminate").collect::<Vec<_>>()
        {
            Builder::after(call).call_runtime(entry::LENT, &[module.pointer().zero()]);
        }
    }

    fn emit_in(&self, function: Value, unit: &mut Unit) {
        let calls: Vec<_> = function.instructions().filter(|it| it.is_call()).collect();
        let witness_of = |call: Value| number(&call.note(NOTE)?);
        let tail_calls: HashMap<_, _> =
            calls.iter().filter_map(|&call| Some((call, tail::after_tail_call(call)?))).collect();
        let too_late: HashSet<_> = tail_calls.values().flatten().copied().collect();
        // A loan that could not be ended becomes a view.
        let endless: HashSet<_> =
            too_late.iter().filter(|it| it.calls(END_LOAN)).filter_map(|&end| witness_of(end)).collect();

        // This is settled first, since the code for one view lets its pointer escape.
        let (escapes, mut known) = (Escapes::new(&Default::default(), unit.types.is_fortran), HashMap::new());
        let mut goes_further = |pointer| {
            let pointer = without_constant_offset(pointer);
            pointer.is_constant() || *known.entry(pointer).or_insert_with(|| escapes.escapes(pointer))
        };
        let views = calls.iter().filter(|call| !too_late.contains(call));
        let views: HashMap<_, _> = views
            .filter_map(|&call| {
                let is_cast = self.0[witness_of(call)?].shape == Shape::Presumed;
                Some((call, call.mentioned(is_cast).filter(|&it| goes_further(it))?))
            })
            .collect();

        for call in calls {
            let Some(witness) = witness_of(call) else {
                self.emit_loans(call, tail_calls.contains_key(&call), unit);
                continue;
            };
            let mut tell = |entry, pointer, id| {
                announce(entry, call, pointer, id, &self.0[witness].site(Purpose::View, unit), unit);
            };
            if let Some(&pointer) = views.get(&call) {
                tell(entry::VIEW, pointer, None);
            } else if call.calls(BEGIN_LOAN) {
                let entry = if endless.contains(&witness) { entry::VIEW } else { entry::LEND };
                tell(entry, call.operand(0), Some(call.operand(1)));
            } else if call.calls(END_LOAN) && !endless.contains(&witness) {
                if_heard(call.operand(1), call).call_runtime(entry::LENT, &[call.operand(0)]);
            }
            call.erase();
        }
    }

    /// For the arguments that have a note.
    fn emit_loans(&self, call: Value, is_tail_call: bool, unit: &mut Unit) {
        for (index, pointer) in call.arguments().enumerate().collect::<Vec<_>>() {
            let Some(witness) = call.take_argument_note(index, NOTE).as_deref().and_then(number) else {
                continue;
            };
            let entry = if is_tail_call { entry::VIEW } else { entry::LEND };
            let id = announce(entry, call, pointer, None, &self.0[witness].site(Purpose::View, unit), unit);
            if !is_tail_call {
                if_heard(id, Builder::point_after(call)).call_runtime(entry::LENT, &[pointer]);
            }
        }
    }
}
