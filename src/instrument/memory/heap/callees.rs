//! What the bodies of a module's functions say about their calls: which may allocate, and which only find an element.

use super::returned::{results, sources};
use crate::llvm::{Opcode, Value};
use crate::source::marker::Markers;
use foldhash::{HashMap, HashSet};

/// Through how many functions that pass its result on an accessor is still known as one.
const ACCESSOR_LAYERS: usize = 3;
/// The C library's functions that find an element.
const SEARCHES: &[&str] = &["bsearch", "lfind", "lsearch"];

#[derive(Default)]
pub struct Callees {
    /// Those that call out of the module, directly or not.
    allocating: HashSet<Value>,
    accessors: HashSet<Value>,
    /// Those that change more than their locals, as an arena does with `used += bytes`.
    advancing: HashSet<Value>,
}

/// Whether the address is like `list->bytes + list->width * index`. An arena's `base + used` has no product.
fn is_element(address: Value, markers: &Markers) -> bool {
    let is_product = |offset: Value| match offset.opcode() {
        Some(Opcode::LLVMSExt | Opcode::LLVMZExt) => offset.operand(0).is(Opcode::LLVMMul),
        opcode => opcode == Some(Opcode::LLVMMul),
    };
    address.is(Opcode::LLVMGetElementPtr)
        && address.operands().last().is_some_and(is_product)
        && !sources(vec![address.operand(0)], markers).origins.into_iter().any(Value::is_call)
}

impl Callees {
    pub fn new(functions: &[Value], markers: &Markers) -> Self {
        let advances = |function: &Value| {
            let mut code = function.instructions();
            code.any(|it| it.is(Opcode::LLVMStore) && !it.operand(1).is_alloca())
        };
        let advancing = functions.iter().copied().filter(advances).collect();
        Self {
            allocating: Self::allocating(functions),
            accessors: Self::accessors(functions, markers),
            advancing,
        }
    }

    fn accessors(functions: &[Value], markers: &Markers) -> HashSet<Value> {
        let results: Vec<_> =
            functions.iter().map(|&function| (function, results(function, markers))).collect();
        (0..=ACCESSOR_LAYERS).fold(HashSet::default(), |known, _| {
            let is_found = |result: &Value| {
                is_element(*result, markers) || result.callee().is_some_and(|callee| known.contains(&callee))
            };
            let found =
                results.iter().filter(|(_, results)| !results.is_empty() && results.iter().all(is_found));
            found.map(|(function, _)| *function).collect()
        })
    }

    fn allocating(functions: &[Value]) -> HashSet<Value> {
        let (mut callers, mut pending) = (HashMap::<Value, Vec<Value>>::default(), Vec::new());
        for &function in functions {
            for call in function.instructions().filter(|instruction| instruction.is_call()) {
                match call.callee() {
                    Some(callee) if !callee.is_declaration() => {
                        callers.entry(callee).or_default().push(function)
                    }
                    _ if Self::may_allocate_elsewhere(call) => pending.push(function),
                    _ => {}
                }
            }
        }
        let mut allocating = HashSet::default();
        while let Some(function) = pending.pop() {
            if allocating.insert(function) {
                pending.extend(callers.remove(&function).unwrap_or_default());
            }
        }
        allocating
    }

    fn may_allocate_elsewhere(call: Value) -> bool {
        !call.calls("llvm.")
            && !call.only_reads_memory()
            && !call.callee().is_some_and(|callee| callee.has("noreturn"))
    }

    /// Whether the callee returns an element of an array on every path, whether or not it first grows the array.
    pub fn is_accessor(&self, call: Value) -> bool {
        call.callee()
            .is_some_and(|callee| self.accessors.contains(&callee) || SEARCHES.contains(&&*callee.name()))
    }

    pub fn may_allocate(&self, call: Value) -> bool {
        match call.callee().filter(|callee| !callee.is_declaration()) {
            Some(callee) => self.allocating.contains(&callee) || self.advancing.contains(&callee),
            None => Self::may_allocate_elsewhere(call),
        }
    }
}
