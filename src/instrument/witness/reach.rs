//! How far a function lets a pointer go that it is given. This reads unoptimised code.

use crate::llvm::{Linkage, Opcode, Value};
use crate::memory::escape::is_plain_variable;
use crate::memory::heap;
use crate::source::marker::Markers;
use foldhash::{HashMap, HashSet};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// The function only reads and writes through it.
    Nowhere,
    /// To memory, or to its result.
    Kept,
    /// To a function that is not in this module.
    Outside,
}

pub struct Reaches<'a> {
    markers: &'a Markers,
    by_parameter: HashMap<Value, Reach>,
}

/// The parameter that receives an argument, or how far that goes if there is none to follow.
fn receiver(call: Value, argument: usize) -> Result<Value, Reach> {
    let callee = call.callee().ok_or(Reach::Outside)?;
    // In C, only a declaration that says so is known not to throw, as the C library's do.
    let is_c_library = callee.is_declaration() && !callee.may_unwind() && !call.calls("_Z");
    if is_c_library || heap::is_allocator(call) {
        return Err(if call.ty().is_pointer() { Reach::Kept } else { Reach::Nowhere });
    }
    let is_replaceable =
        matches!(callee.linkage(), Linkage::LLVMWeakAnyLinkage | Linkage::LLVMLinkOnceAnyLinkage);
    callee
        .parameters()
        .nth(argument)
        .filter(|_| !callee.is_declaration() && !is_replaceable)
        .ok_or(Reach::Outside)
}

impl<'a> Reaches<'a> {
    pub fn new(markers: &'a Markers) -> Self {
        Self { markers, by_parameter: HashMap::default() }
    }

    pub fn of_argument(&mut self, call: Value, argument: usize) -> Reach {
        match receiver(call, argument) {
            Ok(parameter) => {
                *self.by_parameter.entry(parameter).or_insert_with(|| follow(parameter, self.markers))
            }
            // The front end has left out the C library, so this is the program's own function.
            Err(_) if heap::is_allocator(call) => Reach::Nowhere,
            Err(_) => Reach::Outside,
        }
    }
}

fn follow(parameter: Value, markers: &Markers) -> Reach {
    use Opcode::*;
    let (mut reach, mut seen, mut pending) = (Reach::Nowhere, HashSet::default(), vec![parameter]);
    while let Some(pointer) = pending.pop().filter(|_| reach != Reach::Outside) {
        if !seen.insert(pointer) {
            continue;
        }
        for user in pointer.users() {
            match user.opcode() {
                Some(LLVMLoad | LLVMICmp) => {}
                Some(LLVMGetElementPtr | LLVMPHI | LLVMSelect) => pending.push(user),
                Some(LLVMStore) if user.operand(0) != pointer => {}
                Some(LLVMStore) if is_plain_variable(user.operand(1)) => {
                    pending.extend(user.operand(1).users().filter(|user| user.is(LLVMLoad)))
                }
                _ if markers.of(user).is_some() => pending.push(user),
                Some(LLVMCall | LLVMInvoke) => {
                    for (index, _) in user.arguments().enumerate().filter(|&(_, value)| value == pointer) {
                        match receiver(user, index) {
                            Ok(parameter) => pending.push(parameter),
                            Err(end) => reach = reach.max(end),
                        }
                    }
                }
                _ => reach = reach.max(Reach::Kept),
            }
        }
    }
    reach
}
