//! A type as the source spells it, where that says more than the name in its descriptor.

use crate::llvm::{Facts, Node, dwarf};
use crate::source::describe::is_alias;
use crate::source::naming;
use std::iter::successors;

/// A typedef that the user may have written. `vector<T>::value_type` and `__int32_t` are none.
fn is_users_alias(facts: &Facts) -> bool {
    facts.tag == dwarf::TYPEDEF
        && !facts.name.get().starts_with('_')
        && !facts.scope.is_some_and(|scope| naming::is_record(&scope.facts()))
        && !naming::is_in_standard_library(facts)
}

fn unnamed(facts: &Facts) -> String {
    let kind = match facts.tag {
        dwarf::UNION => "unnamed union",
        dwarf::ENUMERATION => "unnamed enum",
        // Hardly any other class has no name.
        dwarf::CLASS => "lambda",
        _ => "unnamed struct",
    };
    let file = facts.file.get();
    format!("{kind} at {}:{}", file.rsplit('/').next().unwrap_or_default(), facts.line)
}

/// The element of `node`, which its descriptor calls `name`: `HYPRE_BigInt (long long)` for `long`.
pub fn spell(node: Node, name: &str) -> Option<String> {
    let is_array = |facts: &Facts| facts.tag == dwarf::ARRAY && !facts.has(dwarf::VECTOR);
    let inner = |facts: &Facts| facts.base.filter(|_| is_alias(facts) || is_array(facts)).map(Node::facts);
    let chain: Vec<_> = successors(Some(node.facts()), inner).collect();
    // The typedef of an array does not name its element.
    let alias = chain.rsplit(is_array).next()?.iter().find(|it| is_users_alias(it)).map(naming::qualified);
    let last = chain.last()?;
    let own = match last.name.get() {
        written if last.tag == dwarf::BASE && written.ends_with("long long") => written.into(),
        _ if name.starts_with(naming::UNNAMED) && last.line != 0 => unnamed(last),
        _ => name.to_owned(),
    };
    match alias.filter(|alias| *alias != own) {
        Some(alias) => Some(format!("{alias} ({own})")),
        None => Some(own).filter(|own| own != name),
    }
}
