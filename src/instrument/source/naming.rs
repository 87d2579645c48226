//! Names as the user would write them.

use crate::llvm::{Facts, Node, dwarf};
use std::iter::successors;

/// How the descriptor's name of an unnamed type starts.
pub const UNNAMED: &str = "anonymous_compound_";

fn scopes(facts: &Facts) -> impl Iterator<Item = Facts> + use<> {
    successors(facts.scope.map(Node::facts), |scope| scope.scope.map(Node::facts))
}

fn is_code(scope: &Facts) -> bool {
    matches!(scope.tag, dwarf::SUBPROGRAM | dwarf::LEXICAL_BLOCK)
}

pub fn is_record(facts: &Facts) -> bool {
    matches!(facts.tag, dwarf::STRUCTURE | dwarf::CLASS | dwarf::UNION)
}

/// The name with its namespaces and classes. Inline and unnamed ones are left out.
pub fn qualified(facts: &Facts) -> String {
    let names = scopes(facts)
        .take_while(|scope| !is_code(scope))
        .filter(|scope| {
            is_record(scope) || (scope.tag == dwarf::NAMESPACE && !scope.has(dwarf::INLINE_NAMESPACE))
        })
        .map(|scope| scope.name.get())
        .filter(|name| !name.is_empty());
    names.fold(facts.name.get().into_owned(), |inner, outer| format!("{outer}::{inner}"))
}

/// Whether no other file can name the type.
pub fn is_private(facts: &Facts) -> bool {
    scopes(facts)
        .any(|scope| is_code(&scope) || (scope.tag == dwarf::NAMESPACE && scope.name.get().is_empty()))
}

pub fn is_in_standard_library(facts: &Facts) -> bool {
    scopes(facts)
        .any(|scope| scope.tag == dwarf::NAMESPACE && matches!(&*scope.name.get(), "std" | "__gnu_cxx"))
}

/// The function that a position or a variable is in.
pub fn enclosing_function(facts: &Facts) -> String {
    scopes(facts)
        .find(|scope| scope.tag == dwarf::SUBPROGRAM)
        .map(|function| qualified(&function))
        .unwrap_or_default()
}

pub fn demangle(symbol: &str, with_parameters: bool) -> Option<String> {
    let options = cpp_demangle::DemangleOptions::new().no_return_type();
    let symbol = cpp_demangle::Symbol::new(symbol.starts_with("_Z").then_some(symbol)?).ok()?;
    symbol.demangle_with_options(&if with_parameters { options } else { options.no_params() }).ok()
}

/// A demangled name without its template arguments.
pub fn outside_brackets(text: &str) -> String {
    let mut depth = 0usize;
    let outside = |c: &char| {
        depth += usize::from(*c == '<');
        let keep = depth == 0;
        depth = depth.saturating_sub(usize::from(*c == '>'));
        keep
    };
    // A tag such as `[abi:cxx11]` goes the same way.
    let tagged = |(at, piece): (usize, &str)| {
        if at == 0 { piece.into() } else { format!("<{}", piece.replacen(']', ">", 1)) }
    };
    let text: String = text.split("[abi:").enumerate().map(tagged).collect();
    text.replace("(anonymous namespace)::", "").chars().filter(outside).collect()
}
