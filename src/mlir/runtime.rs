//! Declarations and calls of the runtime in the LLVM dialect, from the rows of `typeart_layout::entry`.

use typeart_layout::entry::{self, EntryPoint, Value};

/// The entry points that instrumented modules may name.
const USED: &[EntryPoint] = &[
    entry::RECORD_MEMREF,
    entry::FORGET_MEMREF,
    entry::RECORD_DEVICE,
    entry::FORGET_DEVICE,
    entry::STACK_OPEN,
    entry::STACK_ADD,
    entry::STACK_CLOSE,
    entry::PERSONALITY,
    entry::REGISTER_UNIT,
    entry::UNREGISTER_UNIT,
];

fn type_for(value: Value) -> &'static str {
    match value {
        Value::Int => "i32",
        Value::Word => "i64",
        Value::Pointer => "!llvm.ptr",
        Value::TwoWords => "!llvm.struct<(i64, i64)>",
        Value::TwoPointers => "!llvm.struct<(ptr, ptr)>",
    }
}

fn signature(entry: EntryPoint) -> String {
    let parameters: Vec<_> = entry.parameters.iter().copied().map(type_for).collect();
    format!("({}) -> {}", parameters.join(", "), entry.result.map_or("()", type_for))
}

/// `arguments` is a list such as `%start, %site`.
pub fn call(entry: EntryPoint, arguments: &str) -> String {
    format!("llvm.call @{}({arguments}) : {}", entry.symbol, signature(entry))
}

/// Declares the entry points whose symbols are wanted.
pub fn declarations(is_wanted: impl Fn(&str) -> bool) -> String {
    let wanted = USED.iter().filter(|entry| is_wanted(entry.symbol));
    wanted.map(|&entry| format!("llvm.func @{}{}\n", entry.symbol, signature(entry))).collect()
}
