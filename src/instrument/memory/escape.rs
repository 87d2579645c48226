//! Whether a variable's address can reach code that might ask for its type. Only those variables are tracked.
//!
//! The address is followed through the instructions that copy or offset it. It escapes at any use that cannot be
//! followed: a store to memory, a return, or a call that may capture it. With the option `filter`, the walk also
//! enters the module's own functions and passes through local pointer variables, so fewer addresses escape.

use crate::llvm::{Linkage, Opcode, Value};
use foldhash::HashSet;
use typeart_layout::entry;
use typeart_options::Options;
use wildmatch::WildMatch;

pub struct Escapes {
    /// With the option `filter`: the functions of the API that is to be checked.
    api: Option<WildMatch>,
    /// Flang says that no dummy argument is captured, even one that goes on to MPI.
    is_fortran: bool,
}

/// Whether the alloca is only ever loaded and stored, as a plain variable is before optimisation.
pub fn is_plain_variable(slot: Value) -> bool {
    slot.is_alloca()
        && slot.users().all(|user| match user.opcode() {
            Some(Opcode::LLVMLoad) => true,
            Some(Opcode::LLVMStore) => user.operand(0) != slot,
            _ => user.calls("llvm.lifetime.") || user.calls("llvm.assume"),
        })
}

impl Escapes {
    pub fn new(options: &Options, is_fortran: bool) -> Self {
        Self { api: options.filter.then(|| WildMatch::new(&options.filter_glob)), is_fortran }
    }

    /// As without the option `filter`.
    pub fn to_anything() -> Self {
        Self { api: None, is_fortran: false }
    }

    pub fn escapes(&self, variable: Value) -> bool {
        self.escapes_beyond(variable, 0)
    }

    /// Whether at most one use lets it escape, as without the option `filter`.
    pub fn escapes_once(&self, variable: Value) -> bool {
        !Self { api: None, ..*self }.escapes_beyond(variable, 1)
    }

    fn escapes_beyond(&self, variable: Value, mut allowed: usize) -> bool {
        let (mut seen, mut pending) = (HashSet::from_iter([variable]), vec![variable]);
        while let Some(pointer) = pending.pop() {
            for user in pointer.users() {
                match self.copies_made_by(user, pointer) {
                    Some(copies) => pending.extend(copies.into_iter().filter(|&copy| seen.insert(copy))),
                    None if allowed == 0 => return true,
                    None => allowed -= 1,
                }
            }
        }
        false
    }

    /// The values in which `user` passes the address on. `None` if it escapes there.
    fn copies_made_by(&self, user: Value, pointer: Value) -> Option<Vec<Value>> {
        use Opcode::*;
        match user.opcode() {
            Some(LLVMLoad | LLVMICmp) => Some(Vec::new()),
            Some(LLVMGetElementPtr | LLVMPHI | LLVMSelect | LLVMFreeze | LLVMBitCast | LLVMAddrSpaceCast) => {
                Some(vec![user])
            }
            Some(LLVMStore) if user.operand(0) != pointer => Some(Vec::new()),
            Some(LLVMStore) if self.api.is_some() && is_plain_variable(user.operand(1)) => {
                Some(user.operand(1).users().filter(|user| user.is(LLVMLoad)).collect())
            }
            Some(LLVMAtomicRMW | LLVMAtomicCmpXchg) => {
                user.operands().skip(1).all(|value| value != pointer).then(Vec::new)
            }
            Some(LLVMCall | LLVMInvoke) => self.copies_made_by_call(user, pointer),
            None if user.is_constant() && user.ty().is_pointer() && !user.is_global() => Some(vec![user]),
            _ => None,
        }
    }

    fn copies_made_by_call(&self, call: Value, pointer: Value) -> Option<Vec<Value>> {
        if call.calls("llvm.") {
            return Some(if call.ty().is_pointer() { vec![call] } else { Vec::new() });
        }
        let callee = call.callee();
        if self.api.as_ref().zip(callee).is_some_and(|(api, callee)| api.matches(&callee.name())) {
            return None;
        }
        let body = callee.filter(|callee| {
            let is_final =
                !matches!(callee.linkage(), Linkage::LLVMWeakAnyLinkage | Linkage::LLVMLinkOnceAnyLinkage);
            self.api.is_some() && !callee.is_declaration() && is_final
        });
        let is_procedure = self.is_fortran && !call.calls(entry::PREFIX);
        let captured = call
            .arguments()
            .enumerate()
            .filter(|&(index, value)| value == pointer && (is_procedure || call.may_capture(index)));
        captured.map(|(index, _)| body?.parameters().nth(index)).collect()
    }
}
