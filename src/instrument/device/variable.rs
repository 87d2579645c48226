//! The variables of a device module.

use super::kernel;
use super::target::Target;
use crate::llvm::{Facts, Value};
use crate::source::describe::Types;
use crate::source::naming;
use typeart_layout::device::Variable;
use typeart_layout::{Space, TypeRef};

/// `None` for a variable that the source does not name.
pub fn declared(facts: &Facts, symbol: String, space: Space, types: &mut Types) -> Option<Variable> {
    let layout = types.layout(facts.base);
    (!facts.name.get().is_empty()).then(|| Variable {
        name: naming::qualified(facts),
        symbol,
        file: facts.file.get().into(),
        line: facts.line,
        function: naming::enclosing_function(facts),
        ty: layout.element,
        count: layout.size.checked_div(layout.element_size),
        space,
        resource: kernel::resource(facts.base),
        properties: Default::default(),
    })
}

pub(super) fn describe(global: Value, target: &Target, types: &mut Types) -> Option<Variable> {
    let space = target.space_of(global)?;
    if !global.is_declaration() {
        return declared(&global.described()?.facts(), global.name().into(), space, types);
    }
    // Shared memory that the launch sizes is only declared, and so has no debug information.
    let symbol = global.name();
    (space == Space::Shared).then(|| Variable {
        name: naming::demangle(&symbol, false).unwrap_or_else(|| symbol.to_string()),
        symbol: symbol.into(),
        file: String::new(),
        line: 0,
        function: String::new(),
        ty: TypeRef::BYTES,
        count: None,
        space,
        resource: None,
        properties: Default::default(),
    })
}
