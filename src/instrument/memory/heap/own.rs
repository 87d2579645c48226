//! A program's own definitions of `malloc`, `operator new` and the like. Code that is not instrumented calls them
//! too, and the runtime cannot interpose a function of the program itself. So their bodies call the runtime.

use super::allocators::{Action, Row};
use super::record::{note, product};
use super::returned::exits;
use super::stage::Stage;
use crate::llvm::{Builder, Value};
use crate::source::naming::demangle;
use typeart_layout::Purpose;
use typeart_layout::abi::UNIT_PRIORITY;
use typeart_layout::entry;

/// Tells the runtime in advance that blocks may be packed more tightly than glibc's.
pub fn announce(functions: &[Value]) {
    let allocates =
        |function: &&Value| Row::defined_by(**function).is_some_and(|row| row.action == Action::Allocate);
    if let Some(module) = functions.iter().find(allocates).map(|function| function.module()) {
        let announce = module.function_calling("__typeart_announce", entry::OWN_ALLOCATOR, &[]);
        module.run_at_load(announce, None, UNIT_PRIORITY - 1);
    }
}

impl Stage<'_> {
    /// If the function replaces an allocator, has it tell the runtime of each block that it returns or frees.
    pub(super) fn own_allocator(&mut self, function: Value) {
        let Some(row) = Row::defined_by(function).filter(|_| !function.has("naked")) else { return };
        let (symbol, parameters) = (function.name(), function.parameters().collect::<Vec<_>>());
        if row.action == Action::Free {
            let site =
                self.unit.site(Purpose::Free, None, &demangle(&symbol, false).unwrap_or(symbol.into()));
            let builder = Builder::before(Builder::body_of(function));
            return note(&builder, entry::FORGET, &[parameters[0], self.unit.id(&builder, &site)]);
        }
        for exit in exits(function).filter(|exit| exit.operands().any(|result| result.ty().is_pointer())) {
            let builder = Builder::before(exit);
            let size = product(&builder, row.size.iter().map(|&index| parameters[index]));
            let is_new = builder.module.int(32).constant(symbol.contains("_Zn").into());
            note(&builder, entry::OWN_BLOCK, &[exit.operand(0), size, is_new]);
        }
    }
}
