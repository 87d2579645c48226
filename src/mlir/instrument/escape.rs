//! Whether a memref's address can reach code that might ask about it.

use crate::ir::{self, Operations, Value};
use melior::ir::ValueLike;
use melior::ir::operation::OperationLike;

/// Their operations only read, write or take views of a memref, but for the exceptions below.
const DIALECTS: &[&str] = &["memref.", "affine.", "vector.", "linalg."];
const EXCEPTIONS: &[&str] = &[
    "memref.extract_aligned_pointer_as_index",
    "memref.alloca_scope.return",
    "affine.for",
    "affine.yield",
    "vector.yield",
    "linalg.yield",
];

pub fn escapes(memref: Value) -> bool {
    let mut pending = vec![memref];
    while let Some(value) = pending.pop() {
        for (user, operand) in ir::users(value) {
            let kind = user.kind();
            let is_known =
                DIALECTS.iter().any(|dialect| kind.starts_with(dialect)) && !EXCEPTIONS.contains(&kind);
            let is_stored = kind.ends_with(".store") && operand == 0;
            if !is_known || is_stored || user.has_attribute("library_call") {
                return true;
            }
            pending.extend(user.results().map(Value::from).filter(|view| ir::is_memref(view.r#type())));
        }
    }
    false
}
