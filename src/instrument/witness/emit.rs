//! Turns views and loans into code, after the optimiser. The runtime clears the id of a site that tells it nothing,
//! so in the end most cost a load and a branch. In a busy place the runtime makes that test.

use super::{BEGIN_LOAN, END_LOAN, NOTE, Witnesses, tail};
use crate::llvm::{Builder, Busy, Module, Opcode, Predicate, Value};
use crate::memory::escape::Escapes;
use crate::memory::stack::Private;
use crate::source::unit::Unit;
use foldhash::{HashMap, HashSet};
use typeart_layout::entry::{self, EntryPoint};
use typeart_layout::{Purpose, Shape, Site, TypeRef};

/// After a call of one of these, control may have left functions without returning from them.
const LANDINGS: &[&str] = &["__cxa_begin_catch", "setjmp", "_setjmp", "__sigsetjmp"];

pub fn number(note: &str) -> Option<usize> {
    note.parse().ok()
}

/// A builder for code that runs ahead of `point`, unless there is an id to test and that is 0.
fn if_heard(id: Option<Value>, point: Value) -> Builder {
    let Some(id) = id else { return Builder::before(point) };
    Builder::unlikely(Builder::before(point).compare(Predicate::LLVMIntNE, id, id.ty().zero()), point)
}

/// Calls `VIEW` or `LEND` ahead of `point`.
fn announce(
    entry: EntryPoint,
    point: Value,
    pointer: Value,
    id: Option<Value>,
    site: &Site,
    unit: &mut Unit,
) {
    if entry == entry::LEND || !unit.types.is_raw_storage(site.ty) {
        let builder = if_heard(id, point);
        builder.call_runtime(entry, &[pointer, unit.id_address(&builder, site)]);
    }
}

/// The optimiser folds a constant offset into the addresses that are computed from it.
fn without_constant_offset(mut pointer: Value) -> Value {
    while pointer.is(Opcode::LLVMGetElementPtr) && pointer.operands().skip(1).all(Value::is_constant) {
        pointer = pointer.operand(0);
    }
    pointer
}

/// The pointers, and those that they are computed from.
fn with_sources(mut pending: Vec<Value>) -> HashSet<Value> {
    use Opcode::*;
    let mut all = HashSet::default();
    while let Some(pointer) = pending.pop() {
        if all.insert(pointer)
            && matches!(pointer.opcode(), Some(LLVMGetElementPtr | LLVMPHI | LLVMSelect | LLVMFreeze))
        {
            pending.extend(pointer.operands());
        }
    }
    all
}

impl Witnesses {
    pub fn emit(&self, module: Module, private: &Private, unit: &mut Unit) {
        if !self.0.is_empty() {
            module.definitions().into_iter().for_each(|function| self.emit_in(function, private, unit));
        }
        let landings = LANDINGS.iter().filter_map(|name| module.function(name)).flat_map(Value::direct_calls);
        for call in
            landings.filter(|call| call.function().name() != "__clang_call_terminate").collect::<Vec<_>>()
        {
            Builder::after(call).call_runtime(entry::LENT, &[module.pointer().zero()]);
        }
    }

    fn emit_in(&self, function: Value, private: &Private, unit: &mut Unit) {
        let calls: Vec<_> = function.instructions().filter(|it| it.is_call()).collect();
        let witness_of = |call: Value| number(&call.note(NOTE)?);
        let tail_calls: HashMap<_, _> =
            calls.iter().filter_map(|&call| Some((call, tail::after_tail_call(call)?))).collect();
        let too_late: HashSet<_> = tail_calls.values().flatten().copied().collect();
        // A loan that could not be ended becomes a view.
        let endless: HashSet<_> =
            too_late.iter().filter(|it| it.calls(END_LOAN)).filter_map(|&end| witness_of(end)).collect();

        // This is settled first, since the code for one view lets its pointer escape.
        let (escapes, mut known) =
            (Escapes::new(&Default::default(), unit.types.is_fortran), HashMap::default());
        let mut goes_further = |pointer| {
            let pointer = without_constant_offset(pointer);
            pointer.is_constant() || *known.entry(pointer).or_insert_with(|| escapes.escapes(pointer))
        };
        let views = calls.iter().filter(|call| !too_late.contains(call));
        let views: HashMap<_, _> = views
            .filter_map(|&call| {
                let is_cast = self.0[witness_of(call)?].shape == Shape::Presumed;
                Some((call, call.mentioned(NOTE, is_cast).filter(|&it| goes_further(it))?))
            })
            .collect();

        // A view or a loan of another type makes a local's own type weak evidence.
        let lent = calls.iter().filter(|call| call.calls(BEGIN_LOAN)).map(|call| call.operand(0));
        let shown = with_sources(views.values().copied().chain(lent).collect());
        let declared = |pointer| private.get(&pointer).copied().filter(|_| !shown.contains(&pointer));

        let is_witness = |call: &Value| witness_of(*call).is_some() || call.has_argument_note(NOTE);
        let calls: Vec<_> = calls.into_iter().filter(is_witness).collect();
        let busy = Busy::among(calls.iter().copied());

        // Splitting a block moves all that follows, so the last split comes first.
        for call in calls.into_iter().rev() {
            let tests_inline = !busy.contains(&call);
            let Some(witness) = witness_of(call) else {
                self.emit_loans(call, tail_calls.contains_key(&call), tests_inline, declared, unit);
                continue;
            };
            let is_endless = endless.contains(&witness);
            let id = (!call.calls("llvm.") && tests_inline).then(|| call.operand(1));
            if let Some(&pointer) = views.get(&call) {
                let site = self.0[witness].site(Purpose::View, unit);
                let id = tests_inline.then(|| unit.id(&Builder::before(call), &site));
                announce(entry::VIEW, call, pointer, id, &site, unit);
            } else if call.calls(BEGIN_LOAN) {
                let entry = if is_endless { entry::VIEW } else { entry::LEND };
                announce(entry, call, call.operand(0), id, &self.0[witness].site(Purpose::View, unit), unit);
            } else if call.calls(END_LOAN) && !is_endless {
                if_heard(id, call).call_runtime(entry::LENT, &[call.operand(0)]);
            }
            call.erase();
        }
    }

    /// For the arguments that have a note. One test before the call, and one after it, serve them all. `declared` gives
    /// the type of a variable that needs no loan.
    fn emit_loans(
        &self,
        call: Value,
        is_tail_call: bool,
        tests_inline: bool,
        declared: impl Fn(Value) -> Option<TypeRef>,
        unit: &mut Unit,
    ) {
        let mut loans = Vec::new();
        for (index, pointer) in call.arguments().enumerate() {
            let Some(witness) = call.take_argument_note(index, NOTE).as_deref().and_then(number) else {
                continue;
            };
            let (witness, ty) = (&self.0[witness], self.0[witness].ty(unit));
            // In `double v[3]; share(v);` the pointer says just what the local's entry does.
            let is_known = witness.shape == Shape::Array && declared(pointer) == Some(ty);
            let is_needed = if unit.types.is_raw_storage(ty) { !is_tail_call } else { !is_known };
            loans.extend(is_needed.then(|| (pointer, witness.site(Purpose::View, unit))));
        }
        if loans.is_empty() {
            return;
        }
        let ids =
            loans.iter().filter(|_| tests_inline).map(|(_, site)| unit.id(&Builder::before(call), site));
        let any = ids.reduce(|a, b| Builder::before(call).or(a, b));
        // The runtime passes over a site whose id is 0.
        let (before, entry) = (if_heard(any, call), if is_tail_call { entry::VIEW } else { entry::LEND });
        for (pointer, site) in &loans {
            before.call_runtime(entry, &[*pointer, unit.id_address(&before, site)]);
        }
        if !is_tail_call {
            let after = if_heard(any, Builder::point_after(call));
            loans.iter().for_each(|(pointer, _)| _ = after.call_runtime(entry::LENT, &[*pointer]));
        }
    }
}
