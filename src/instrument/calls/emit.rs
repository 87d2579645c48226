//! Turns a plan into code. `typeart_layout::abi::frame` gives the form of a frame.

use super::plan::{Check, Library, Notice, Operand, Plan, Route, Side};
use crate::llvm::{Builder, Module, Value};
use crate::source::unit::Unit;
use foldhash::HashMap;
use std::rc::Rc;
use typeart_layout::abi::frame;
use typeart_layout::api::Linked;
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
        Operand::Integer { value, is_signed: true } => builder.signed_word(*value),
        Operand::Integer { value, is_signed: false } => builder.word(*value),
        Operand::IsNonZero(floats) => floats.iter().fold(builder.module.word(0), |any, &float| {
            builder.select(builder.is_non_zero(float), builder.module.word(1), any)
        }),
        Operand::Offset(address, bytes) => builder.offset(*address, *bytes),
        Operand::PointerAt(address) => builder.load(builder.module.pointer(), *address),
        Operand::PointerAfter(address) => builder.load(builder.module.pointer(), builder.offset(*address, 8)),
        Operand::IntAt(address) => builder.load(builder.module.int(32), *address),
        Operand::EndOf(section) => section.end(builder),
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

/// [`Linked`] gives its form.
fn declared_table(module: Module, function: &Linked) -> Value {
    let record = function.encode();
    let stored = module.define_global("__typeart_declaration", module.constant_bytes(&record), true, 1);
    let head = [
        module.word(3 + function.symbols.len() as u64),
        module.word(0),
        stored,
        module.word(record.len() as u64),
    ];
    // What the module has made of such a name itself is not the library's.
    let addresses =
        function.symbols.iter().map(|name| match module.weak_reference(name, !name.starts_with("ompi_")) {
            own if own.is_local() || own.is_thread_local() => module.word(0),
            address => address,
        });
    let words: Vec<_> = head.into_iter().chain(addresses).collect();
    module.define_global("__typeart_declared", module.constant_structure(&words), false, 8)
}

/// A function's calls of one library share a frame, which has room for the longest call in the module.
fn emit_library(library: Library, checks: &[&Check], unit: &mut Unit) {
    let module = checks[0].call.function().module();
    let arguments = checks.iter().map(|check| frame::ARGUMENTS + check.call.arguments().count());
    let others = checks.iter().flat_map(|check| &check.words).map(|(index, _)| index + 1);
    let longest = arguments.chain(others).fold(0, usize::max);
    let (mut tables, mut frames, frame_type) =
        (HashMap::default(), HashMap::default(), module.int(64).array(longest));
    for check in checks {
        let table =
            *tables.entry(check.declared.as_ref().map(Rc::as_ptr)).or_insert_with(|| match &check.declared {
                Some(function) => declared_table(module, function),
                None => symbol_table(module, library),
            });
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
        if check.words.iter().any(|word| word.0 == frame::ARGUMENTS + index) {
            continue;
        }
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
