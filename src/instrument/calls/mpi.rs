//! What is particular to MPI. `typeart_layout::mpi` has the rows.
//!
//! - Fortran calls `mpi_send_` or another `FortranName`, with the address of each argument and of a status.
//! - A request is *private* if it stays in a local that only checked calls see. The runtime then knows that it
//!   will see the request completed.
//! - A buffer's *anchor* is the variable that its address is computed from. `&a[n]` may lie in the next variable,
//!   and only the anchor shows that it has left `a`.

use super::plan::{Check, Library, Operand, Planner, calls_with_prefix, takes_words};
use crate::llvm::{Opcode, Value};
use crate::memory::fortran;
use crate::source::marker::Markers;
use crate::source::unit::Unit;
use crate::witness::Witness;
use foldhash::{HashMap, HashSet};
use typeart_layout::Purpose;
use typeart_layout::abi::frame;
use typeart_layout::call::Api;
use typeart_layout::mpi::{Binding, Buffer, FortranName, Function, UNIT_SYMBOLS};

const LIBRARY: Library = Library { api: Api::Mpi, name: "mpi", prefix: "", symbols: UNIT_SYMBOLS };

struct Callee {
    function: Function,
    /// As C spells it.
    name: String,
    /// Without Fortran's status, and what follows it.
    arguments: usize,
    /// `None` for C.
    binding: Option<Binding>,
}

impl Callee {
    /// `None` also for a function that has the name of a row and another signature.
    fn of(call: Value) -> Option<Self> {
        let symbol = call.callee()?.name();
        let (name, arguments, binding) = match fortran::mpi_procedure(call) {
            Some(FortranName { function, binding }) => {
                // The lengths of strings follow the addresses.
                let addresses = call.arguments().take_while(|argument| argument.ty().is_pointer());
                let last = addresses.enumerate().last()?;
                // The driver's module `mpi` lets some calls have one argument too many, which is null if they do not.
                let is_absent = binding == Binding::Integers && last.1 == last.1.ty().zero();
                (function, last.0.checked_sub(is_absent.into())?, Some(binding))
            }
            None if takes_words(call) && call.ty().integer_bits() == Some(32) => {
                (symbol.into(), call.arguments().count(), None)
            }
            None => return None,
        };
        let function =
            Function::named(&name).filter(|function| function.takes(arguments, binding.is_some()))?;
        Some(Self { function, name, arguments, binding })
    }
}

/// Which argument of the call points to its requests.
fn requests_of(call: Value) -> Option<usize> {
    let callee = Callee::of(call).filter(|_| !call.must_be_tail_call())?;
    callee.function.requests(callee.arguments)
}

/// Whether the program only stores constants to this local, compares it, and passes it to MPI as requests.
/// Then it cannot copy a request out of it, and every call that completes one is instrumented.
fn is_private(local: Value, markers: &Markers) -> bool {
    let (mut seen, mut pending) = (HashSet::default(), vec![local]);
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

/// The scratch words with the anchors of a call's buffers. Empty if none has one.
fn anchor_words(call: Value, function: Function, markers: &Markers) -> Vec<(usize, Operand)> {
    let anchor = |buffer: &Buffer| anchor_of(call.operand(buffer.address), markers);
    let anchors: Vec<_> = function.buffers().iter().take(frame::SCRATCH_WORDS).map(anchor).collect();
    if anchors.iter().all(Option::is_none) {
        return Vec::new();
    }
    let none = call.function().module().word(0);
    (frame::SCRATCH..).zip(anchors.into_iter().map(|anchor| Operand::Value(anchor.unwrap_or(none)))).collect()
}

/// The `std::vector` that a pointer is taken from, as in `v.data()` or `&v[i]`. Both libraries keep its begin and its end in
/// its first two words, unless its allocator has a state, which the runtime then notices.
pub(super) fn vector_of(pointer: Value, markers: &Markers) -> Option<Value> {
    const CLASSES: [&str; 4] = ["_ZNSt6vectorI", "_ZNKSt6vectorI", "_ZNSt3__16vectorI", "_ZNKSt3__16vectorI"];
    const METHODS: [&str; 4] = ["4data", "5front", "2at", "ix"];
    let access = base_of(pointer, markers);
    let symbol = access.callee()?.name();
    // libc++ tags its functions, as in `4dataB8ne220100Ev`.
    let method =
        symbol.strip_suffix("Ev").or(symbol.strip_suffix("Em"))?.rsplit('E').next()?.split('B').next()?;
    (CLASSES.iter().any(|class| symbol.starts_with(class)) && METHODS.contains(&method))
        .then(|| access.operand(0))
}

/// The words after a call's arguments, and the flags that announce them. Both lists have an entry for each buffer.
pub(super) fn source_words(
    call: Value,
    found: Vec<Option<&Witness>>,
    vectors: Vec<Option<[Operand; 2]>>,
    unit: &mut Unit,
) -> (Vec<Operand>, u64) {
    let none = || Operand::Value(call.function().module().word(0));
    let has_vector = vectors.iter().any(Option::is_some);
    if !has_vector && found.iter().all(Option::is_none) {
        return (Vec::new(), 0);
    }
    let sites = found
        .into_iter()
        .map(|it| it.map_or_else(none, |it| Operand::Site(it.site(Purpose::Argument, unit))));
    let ends = |vector: Option<_>| vector.unwrap_or([none(), none()]);
    let words = sites.chain(vectors.into_iter().filter(|_| has_vector).flat_map(ends)).collect();
    (words, frame::WITNESSED | if has_vector { frame::IN_VECTORS } else { 0 })
}

pub fn plan(Planner { module, markers, witnesses, unit, plan, .. }: &mut Planner) {
    let (is_fortran, mut private) = (fortran::is_fortran(*module), HashMap::default());
    let mut sources = fortran::section::Sources::default();
    for call in calls_with_prefix(*module, if is_fortran { "mpi_" } else { "MPI_" }) {
        let can_leave = |callee: &Callee| !callee.function.needs_leave() || !call.must_be_tail_call();
        let Some(Callee { function, name, arguments, binding }) = Callee::of(call).filter(can_leave) else {
            continue;
        };
        let has_private_request = requests_of(call)
            .map(|index| base_of(call.operand(index), markers))
            .filter(|&local| local.is_alloca() && (!is_fortran || holds_handles(local)))
            .is_some_and(|local| *private.entry(local).or_insert_with(|| is_private(local, markers)));
        // Under EQUIVALENCE or COMMON, an address may rightly lie outside the variable that it comes from.
        let anchors = if is_fortran { Vec::new() } else { anchor_words(call, function, markers) };
        let ends = |buffer: &Buffer| match binding {
            None => vector_of(call.operand(buffer.address), markers)
                .map(|it| [Operand::PointerAt(it), Operand::PointerAfter(it)]),
            Some(binding) => sources
                .section(call, buffer.address, binding == Binding::Descriptors, unit)
                .map(|it| [Operand::Value(module.word(0)), Operand::EndOf(it)]),
        };
        let vectors = function.buffers().iter().map(ends).collect();
        let found = function.buffers().iter().map(|buffer| witnesses.get(&(call, buffer.address))).collect();
        let (sites, source_flags) = source_words(call, found, vectors, unit);
        let flag = |is_set: bool, bit: u64| if is_set { bit } else { 0 };
        let flags = flag(has_private_request, frame::PRIVATE_REQUEST)
            | match binding {
                None => 0,
                Some(Binding::Integers) => frame::FORTRAN,
                Some(Binding::F08) => frame::FORTRAN | frame::F08,
                Some(Binding::Descriptors) => frame::FORTRAN | frame::F08 | frame::DESCRIBED,
            }
            | flag(!anchors.is_empty(), frame::ANCHORED)
            | source_flags;
        let words = anchors.into_iter().chain((frame::ARGUMENTS + arguments..).zip(sites)).collect();
        let status = || match binding {
            None => Operand::Value(call),
            Some(Binding::Integers) => Operand::IntAt(call.operand(arguments)),
            Some(_) => Operand::Value(call.operand(arguments)),
        };
        let result = function.needs_leave().then(status);
        plan.checks.push(Check { arguments, flags, words, result, ..Check::new(LIBRARY, call, &name, unit) });
    }
}
