//! Which functions need a thread's table, found along the direct calls from the kernels.

use crate::llvm::{Linkage, Value};
use crate::memory::heap;
use crate::source::marker::is_marker;
use foldhash::{HashMap, HashSet};
use typeart_layout::frontend::{KERNEL_CHECK, KERNEL_FIND, KERNEL_ID};

/// A function of `typeart_device.h`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Question {
    Find,
    Check,
    Id,
}

impl Question {
    pub fn of(call: Value) -> Option<Self> {
        let (symbol, arguments) =
            (call.callee().filter(|callee| callee.is_local())?.name(), call.arguments().count());
        let all = [(KERNEL_FIND, 1, Self::Find), (KERNEL_CHECK, 3, Self::Check), (KERNEL_ID, 1, Self::Id)];
        // In C++ the symbol is mangled.
        all.into_iter().find(|&(name, count, _)| symbol.contains(name) && count == arguments).map(|row| row.2)
    }
}

/// The function that a call runs, if a copy of it can take one more argument.
pub fn followed(call: Value) -> Option<Value> {
    let callee = call.callee().filter(|callee| !callee.is_declaration() && !is_marker(*callee))?;
    let is_final = !matches!(callee.linkage(), Linkage::LLVMWeakAnyLinkage | Linkage::LLVMLinkOnceAnyLinkage);
    let is_ordinary = Question::of(call).is_none() && !heap::is_on_device(call);
    (is_final && is_ordinary && call.is_plain_call()).then_some(callee)
}

/// Whether a call may run code of the user's that the pass does not see.
pub fn is_opaque(call: Value) -> bool {
    let is_known = |callee: Value| {
        is_marker(callee) || ["llvm.", "__", "vprintf"].iter().any(|start| callee.name().starts_with(start))
    };
    call.is_call()
        && followed(call).is_none()
        && Question::of(call).is_none()
        && !heap::is_on_device(call)
        && !call.is_inline_assembly()
        && !call.callee().is_some_and(is_known)
}

/// Some functions and all that they call, each once.
pub fn reach(roots: &[Value]) -> Vec<Value> {
    let (mut all, mut seen) = (roots.to_vec(), HashSet::<_>::from_iter(roots.iter().copied()));
    let mut next = 0;
    while let Some(&function) = all.get(next) {
        all.extend(function.instructions().filter_map(followed).filter(|&callee| seen.insert(callee)));
        next += 1;
    }
    all
}

/// Those of `functions` from which such an instruction is reached.
pub fn leading_to(functions: &[Value], is_wanted: impl Fn(Value) -> bool) -> HashSet<Value> {
    let mut callers = HashMap::<_, Vec<_>>::default();
    for &function in functions {
        function
            .instructions()
            .filter_map(followed)
            .for_each(|callee| callers.entry(callee).or_default().push(function));
    }
    let mut pending: Vec<_> =
        functions.iter().copied().filter(|it| it.instructions().any(&is_wanted)).collect();
    let mut found = HashSet::default();
    while let Some(function) = pending.pop() {
        if found.insert(function) {
            pending.extend(callers.remove(&function).unwrap_or_default());
        }
    }
    found
}

/// The largest sum of `weight` along any chain of calls from `function`, but at most `most`. A recursion
/// gives `most`. `known` has the sums that are worked out so far.
pub fn heaviest_chain(
    function: Value,
    weight: &HashMap<Value, u64>,
    most: u64,
    known: &mut HashMap<Value, u64>,
) -> u64 {
    let Some(own) = weight.get(&function) else { return 0 };
    if let Some(&sum) = known.get(&function) {
        return sum;
    }
    known.insert(function, most);
    let callees = function.instructions().filter_map(followed);
    let sum =
        most.min(own + callees.map(|callee| heaviest_chain(callee, weight, most, known)).max().unwrap_or(0));
    known.insert(function, sum);
    sum
}

/// Whether any of `reached` is part of a recursion. It is a function followed by all that it calls.
pub fn recurses(reached: &[Value]) -> bool {
    let weightless = reached.iter().map(|&function| (function, 0)).collect();
    heaviest_chain(reached[0], &weightless, 1, &mut HashMap::default()) != 0
}

/// The variables that these functions name, or reach through the initialisers of others.
pub fn variables(functions: &[Value]) -> Vec<Value> {
    let mut pending: Vec<_> =
        functions.iter().flat_map(|it| it.instructions()).flat_map(Value::operands).collect();
    pending.reverse();
    let (mut found, mut seen) = (Vec::new(), HashSet::default());
    while let Some(value) = pending.pop() {
        if !value.is_constant() || !seen.insert(value) {
        } else if value.is_global_variable() {
            found.push(value);
            pending.extend(value.initializer());
        } else if !value.is_global() {
            pending.extend(value.operands());
        }
    }
    found
}
