//! Turns a plan into code. `typeart_layout::abi::frame` gives the form of a frame.

use super::plan::{Check, Library, Notice, Operand, Plan, Route, Side};
use crate::llvm::{Builder, Module, Value};
use crate::source::unit::Unit;
use std::collections::HashMap;
use typeart_layout::abi::frame;
use typeart_layout::entry;

pub fn emit(plan: &Plan, unit: &mut Unit) {
    for Notice { call, side, entry, operand } in &plan.notices {
        let builder = match side {
            Side::Before => Builder::before(*call),
            Side::After => Builder::after(*call),
        };
        builder.call_runtime(*entry, &[evaluate(operand, &builder, unit)]);
    }
    let mut libraries = Vec::new();
    for check in &plan.checks {
        if !libraries.contains(&check.library) {
            libraries.push(check.library);
        }
    }
    for library in libraries {
        let checks: Vec<_> = plan.checks.iter().filter(|check| check.library == library).collect();
        emit_library(library, &checks, unit);
    }
}

fn evaluate(operand: &Operand, builder: &Builder, unit: &mut Unit) -> Value {
    match operand {
        Operand::Value(value) => *value,
        Operand::PointerAt(address) => builder.load(builder.module.pointer(), *address),
        Operand::PointerAfter(address) => builder.load(builder.module.pointer(), builder.offset(*address, 8)),
        Operand::IntAt(address) => builder.load(builder.module.int(32), *address),
        Operand::Site(site) => builder.word(unit.id(builder, site)),
    }
}

/// The references are weak, so that the program links with any version of the library, and with stubs in
/// its place.
fn symbol_table(module: Module, library: Library) -> Value {
    let names = library.symbols.iter().map(|name| format!("{}{name}", library.prefix));
    let addresses = names.map(|name| module.weak_reference(&name, name.contains(char::is_uppercase)));
    let words: Vec<_> = [module.word(library.symbols.len() as u64)].into_iter().chain(addresses).collect();
    let name = format!("__typeart_{}_library", library.name);
    module.define_global(&name, module.constant_structure(&words), false, 8)
}

/// A function's calls of one library share a frame, which has room for the longest call in the module.
fn emit_library(library: Library, checks: &[&Check], unit: &mut Unit) {
    let module = checks[0].call.function().module();
    let arguments = checks.iter().map(|check| frame::ARGUMENTS + check.call.arguments().count());
    let others = checks.iter().flat_map(|check| &check.words).map(|(index, _)| index + 1);
    let longest = arguments.chain(others).fold(0, usize::max);
    let (table, frame_type) = (symbol_table(module, library), module.int(64).array(longest));
    let mut frames = HashMap::new();
    for check in checks {
        let before = Builder::before(check.call);
        let frame = *frames.entry(check.call.function()).or_insert_with(|| before.local(frame_type));
        fill(frame, table, check, &before, unit);
        surround(frame, check, &before, unit);
    }
}

fn fill(words: Value, table: Value, check: &Check, before: &Builder, unit: &mut Unit) {
    let store = |index: usize, value| before.store(value, before.offset(words, 8 * index as u64));
    let shape = check.arguments as u64 | check.flags | check.library.api.shape_bits();
    store(frame::LIBRARY, table);
    store(frame::SITE, before.word(unit.id(before, &check.site)));
    store(frame::SHAPE, before.module.word(shape));
    for (index, argument) in check.call.arguments().take(check.arguments).enumerate() {
        let word = if argument.ty().is_pointer() { argument } else { before.signed_word(argument) };
        store(frame::ARGUMENTS + index, word);
    }
    for (index, operand) in &check.words {
        store(*index, evaluate(operand, before, unit));
    }
}

fn surround(frame: Value, check: &Check, before: &Builder, unit: &mut Unit) {
    if check.enters {
        before.call_runtime(entry::CALL_ENTER, &[frame]).keep_apart();
    }
    if let Some(Route { entry, extra }) = check.route {
        let arguments: Vec<_> = [frame, check.call.called_value()].into_iter().chain(extra).collect();
        check.call.call_through(before.call_runtime(entry, &arguments));
    }
    if let Some(result) = &check.result {
        let after = Builder::after(check.call);
        after.call_runtime(entry::CALL_LEAVE, &[frame, evaluate(result, &after, unit)]);
    }
}
