//! A program's own definitions of `malloc`, `operator new` and the like. Code that is not instrumented calls them
//! too, and the runtime cannot interpose a function of the program itself. So their bodies call the runtime.

use super::allocators::{Action, Row, measured_by};
use super::record::{note, product};
use super::returned::exits;
use super::stage::Stage;
use crate::llvm::{Builder, Module, Value};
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

/// A program that links its C++ library statically need not export its `operator delete`, so the runtime is shown it.
pub fn show_delete(module: Module) {
    if ["_Znwm", "_Znam"]
        .iter()
        .filter_map(|name| module.function(name))
        .any(|new| new.users().next().is_some())
    {
        let deletes = ["_ZdlPv", "_ZdaPv"].map(|name| module.weak_reference(name, true));
        let show = module.function_calling("__typeart_show_delete", entry::USES_DELETE, &deletes);
        module.run_at_load(show, None, UNIT_PRIORITY + 1);
    }
}

impl Stage<'_> {
    /// If the function replaces an allocator, has it tell the runtime of each block that it returns or frees.
    pub(super) fn own_allocator(&mut self, function: Value) {
        if let Some(block) = measured_by(function).filter(|_| !function.has("naked")) {
            let is_size = |result: Value| result.ty().integer_bits() == Some(64);
            for exit in exits(function).filter(|exit| exit.operands().any(is_size)) {
                note(&Builder::before(exit), entry::SET_BOUNDS, &[block, exit.operand(0)]);
            }
        }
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
