//! The call stage for MPI: hands the arguments of each known call to the runtime, with the call's site.
//! `typeart_layout::mpi` has the table of functions and the form of a frame.

use crate::calls::frame::{self as call, Frames};
use crate::llvm::{Builder, Module, Opcode, Value};
use crate::source::marker::Markers;
use crate::source::unit::Unit;
use std::collections::{HashMap, HashSet};
use typeart_layout::Purpose;
use typeart_layout::mpi::{Buffer, Function, SYMBOLS, frame};

struct Call {
    instruction: Value,
    callee: Callee,
    flags: u64,
    /// For each buffer, the variable that its address is computed from.
    anchors: Vec<Option<Value>>,
}

/// Found before other stages add uses of the program's variables, and instrumented after them.
#[derive(Default)]
pub struct Calls(Vec<Call>);

struct Callee {
    function: Function,
    /// As C spells it.
    name: String,
    /// Without Fortran's status, and the lengths of character arguments that follow it.
    arguments: usize,
    is_fortran: bool,
}

impl Callee {
    /// `None` also for a namesake with another signature.
    fn of(call: Value) -> Option<Self> {
        let symbol = call.callee()?.name();
        let (name, arguments, is_fortran) = match symbol.strip_prefix("mpi_") {
            Some(rest) => {
                let (initial, rest) =
                    rest.strip_suffix('_')?.trim_end_matches("_cptr").split_at_checked(1)?;
                let addresses = call.arguments().take_while(|argument| argument.ty().is_pointer()).count();
                (format!("MPI_{}{rest}", initial.to_ascii_uppercase()), addresses.checked_sub(1)?, true)
            }
            None if call::takes_words(call) && call.ty().integer_bits() == Some(32) => {
                (symbol.into(), call.arguments().count(), false)
            }
            None => return None,
        };
        let function = Function::named(&name).filter(|function| function.takes(arguments, is_fortran))?;
        Some(Self { function, name, arguments, is_fortran })
    }
}

fn requests_of(call: Value) -> Option<usize> {
    let callee = Callee::of(call).filter(|_| !call.must_be_tail_call())?;
    callee.function.requests(callee.arguments)
}

/// Whether the program only stores constants to this local, compares it, and passes it to MPI as requests.
/// Then it cannot copy a request out of it, and every call that completes one is instrumented.
fn is_private(local: Value, markers: &Markers) -> bool {
    let (mut seen, mut pending) = (HashSet::new(), vec![local]);
    while let Some(pointer) = pending.pop() {
        for user in pointer.users().filter(|&user| seen.insert(user)) {
            let is_harmless = match user.opcode() {
                _ if user.is(Opcode::LLVMGetElementPtr) || markers.of(user).is_some() => {
                    pending.push(user);
                    true
                }
                Some(Opcode::LLVMStore) => user.operand(0).is_constant(),
                Some(Opcode::LLVMLoad) => user.users().all(|it| it.is(Opcode::LLVMICmp)),
                // Clang copies an initialiser list from a constant of this name.
                _ if user.calls("llvm.memcpy.") => user.operand(1).name().starts_with("__const."),
                _ if user.calls("llvm.lifetime.") || user.calls("llvm.memset.") => true,
                _ => requests_of(user).is_some_and(|index| user.operand(index) == pointer),
            };
            if !is_harmless {
                return false;
            }
        }
    }
    true
}

/// The runtime takes a Fortran handle to have 4 bytes, so with wider ones it would miss completions.
fn holds_handles(local: Value) -> bool {
    let (module, ty) = (local.function().module(), local.allocated_type());
    ty == module.int(32) || ty == module.int(32).array(module.size_of(ty) as usize / 4)
}

fn base_of(mut pointer: Value, markers: &Markers) -> Value {
    while pointer.is(Opcode::LLVMGetElementPtr) || markers.of(pointer).is_some() {
        pointer = pointer.operand(0);
    }
    pointer
}

/// The variable that `pointer` is an element or a member of, wherever its indices lead.
fn anchor_of(pointer: Value, markers: &Markers) -> Option<Value> {
    let mut base = base_of(pointer, markers);
    while base.is_constant() && !base.is_global() {
        base = base.operands().next()?;
    }
    // A declared symbol may be a mere label, such as the start of a section.
    let is_variable = base.is_alloca() || (base.is_global_variable() && !base.is_declaration());
    (is_variable && base != pointer).then_some(base)
}

impl Calls {
    pub fn find(module: Module, markers: &Markers, is_fortran: bool) -> Self {
        let mut private = HashMap::new();
        let calls =
            call::of_prefix(module, if is_fortran { "mpi_" } else { "MPI_" }).filter_map(|instruction| {
                let callee = Callee::of(instruction)?;
                let local =
                    requests_of(instruction).map(|index| base_of(instruction.operand(index), markers));
                let is_private = local
                    .filter(|&local| local.is_alloca() && (!is_fortran || holds_handles(local)))
                    .is_some_and(|local| *private.entry(local).or_insert_with(|| is_private(local, markers)));
                let flags = if is_private { frame::PRIVATE_REQUEST } else { 0 };
                let flags = flags | if callee.is_fortran { frame::FORTRAN } else { 0 };
                let can_leave = !callee.function.needs_leave() || !instruction.must_be_tail_call();
                // Fortran's variables may overlay one another.
                let buffers = if is_fortran { &[] } else { callee.function.buffers() };
                let anchor = |buffer: &Buffer| anchor_of(instruction.operand(buffer.address), markers);
                let anchors: Vec<_> = buffers.iter().take(frame::SCRATCH_WORDS).map(anchor).collect();
                let flags = flags | if anchors.iter().any(Option::is_some) { frame::ANCHORED } else { 0 };
                can_leave.then_some(Call { instruction, callee, flags, anchors })
            });
        Self(calls.collect())
    }

    pub fn instrument(&self, unit: &mut Unit) {
        let Some(mut frames) = Frames::new("mpi", SYMBOLS, self.0.iter().map(|call| call.instruction)) else {
            return;
        };
        for &Call { instruction: call, ref callee, flags, ref anchors } in &self.0 {
            let site = unit.site(Purpose::Call, call.location(), &callee.name);
            let words = frames.fill_first(callee.arguments, call, &site, flags, unit);
            let before = Builder::before(call);
            for (index, anchor) in anchors.iter().enumerate().filter(|_| flags & frame::ANCHORED != 0) {
                let word = before.offset(words, 8 * (frame::SCRATCH + index) as u64);
                before.store(anchor.unwrap_or(before.module.word(0)), word);
            }
            before.call_void("__typeart_mpi_enter", &[words]);
            if callee.function.needs_leave() {
                let after = Builder::after(call);
                let status = match callee.is_fortran {
                    true => after.load(after.module.int(32), call.operand(callee.arguments)),
                    false => call,
                };
                after.call_void("__typeart_mpi_leave", &[words, status]);
            }
        }
    }
}
