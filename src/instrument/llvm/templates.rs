//! Puts the arguments back into the name of a template's instance, spelled as Clang spells them.
//!
//! Debug information has only `vector` for `vector<int, std::allocator<int> >` under `-gsimple-template-names`, which the
//! Clang plugin turns on once names grow too long. A name's length can double at each level of nesting, so long lists of
//! arguments become `<...>`. The type's key and members still tell it from others.

use super::facts::{Facts, Text, dwarf};
use super::handle::Node;
use foldhash::HashMap;
use std::cell::RefCell;
use std::iter::successors;

const MAX_ARGUMENT_BYTES: usize = 2048;

thread_local!(static NAMES: RefCell<HashMap<Node, &'static str>> = RefCell::default());

/// The nodes of an earlier module may be gone, and their addresses in use again.
pub fn forget_names() {
    NAMES.take();
}

/// `facts` are the node's, as LLVM has them.
pub(super) fn full_name(node: Node, facts: &Facts) -> Text {
    let name = facts.name.get();
    if name.is_empty() || name.ends_with('>') {
        return facts.name;
    }
    let full = NAMES.with_borrow(|names| names.get(&node).copied()).unwrap_or_else(|| {
        // A function's argument may be a class inside that function.
        NAMES.with_borrow_mut(|names| names.insert(node, ""));
        let list = arguments(facts.template_parameters);
        let full = match list.join(", ") {
            _ if Node::items(facts.template_parameters).is_empty() => name.into_owned(),
            list if list.len() > MAX_ARGUMENT_BYTES => format!("{name}<...>"),
            list if list.ends_with('>') => format!("{name}<{list} >"),
            list => format!("{name}<{list}>"),
        };
        let full = &*full.leak();
        NAMES.with_borrow_mut(|names| names.insert(node, full));
        full
    });
    Text::of(full)
}

fn arguments(list: Option<Node>) -> Vec<String> {
    let spell = |parameter: Facts| match parameter.tag {
        dwarf::TEMPLATE_TYPE => vec![declarator(parameter.base, String::new())],
        dwarf::TEMPLATE_PACK => arguments(parameter.elements),
        dwarf::TEMPLATE_TEMPLATE => vec![parameter.name.get().into()],
        _ => vec![value(&parameter)],
    };
    Node::items(list).into_iter().flatten().map(Node::facts).flat_map(spell).collect()
}

fn qualified(facts: &Facts) -> String {
    let scopes = successors(facts.scope.map(Node::facts), |scope| scope.scope.map(Node::facts));
    let is_named = |scope: &Facts| {
        matches!(scope.tag, dwarf::NAMESPACE | dwarf::STRUCTURE | dwarf::CLASS | dwarf::UNION)
    };
    scopes.take_while(is_named).fold(facts.name.get().into(), |inner, scope| match &*scope.name.get() {
        "" => format!("(anonymous namespace)::{inner}"),
        outer => format!("{outer}::{inner}"),
    })
}

/// The type around `inner`, which is what has been derived from it: `int` around `(*)[3]`.
fn declarator(ty: Option<Node>, inner: String) -> String {
    let spaced = |name: &str| match inner.starts_with('[') || inner.is_empty() {
        true => format!("{name}{inner}"),
        false => format!("{name} {inner}"),
    };
    let Some(facts) = ty.map(Node::facts) else { return spaced("void") };
    let bound = || if inner.starts_with(['*', '&']) { format!("({inner})") } else { inner.clone() };
    let qualify = |word: &str| match facts.base.map(Node::facts) {
        Some(base) if base.tag == dwarf::POINTER => declarator(facts.base, spaced(word)),
        _ => format!("{word} {}", declarator(facts.base, inner.clone())),
    };
    match facts.tag {
        dwarf::POINTER => declarator(facts.base, format!("*{inner}")),
        dwarf::REFERENCE => declarator(facts.base, format!("&{inner}")),
        dwarf::RVALUE_REFERENCE => declarator(facts.base, format!("&&{inner}")),
        dwarf::CONST => qualify("const"),
        dwarf::VOLATILE => qualify("volatile"),
        dwarf::TYPEDEF => declarator(facts.base, inner),
        dwarf::ARRAY => {
            let lengths = Node::items(facts.elements).into_iter().flatten().map(|range| range.facts().count);
            let bracket = |length| if length == u64::MAX { "[]".into() } else { format!("[{length}]") };
            declarator(facts.base, bound() + &lengths.map(bracket).collect::<String>())
        }
        dwarf::SUBROUTINE => {
            let mut types = Node::items(facts.elements).into_iter();
            let result = types.next().flatten();
            let parameters = types.map(|it| it.map_or("...".into(), |_| declarator(it, String::new())));
            declarator(result, format!("{}({})", bound(), parameters.collect::<Vec<_>>().join(", ")))
        }
        _ => spaced(&qualified(&facts)),
    }
}

fn value(parameter: &Facts) -> String {
    let (bits, unused) = (parameter.count, 64 - parameter.size_bits.clamp(1, 64));
    let signed = (bits << unused) as i64 >> unused;
    let ty = declarator(parameter.base, String::new());
    match ty.trim_start_matches("const ") {
        "bool" => (bits != 0).to_string(),
        "int" => signed.to_string(),
        "long" => format!("{signed}L"),
        "long long" => format!("{signed}LL"),
        "unsigned int" => format!("{bits}U"),
        "unsigned long" => format!("{bits}UL"),
        "unsigned long long" => format!("{bits}ULL"),
        "char" => format!("'{}'", (bits as u8).escape_ascii()),
        ty if ty.starts_with("unsigned") => format!("({ty}){bits}"),
        ty => format!("({ty}){signed}"),
    }
}
