//! Flang's debug information, which differs from Clang's: an array has no size, a derived type's size leaves
//! out its tail padding, and an allocatable or a pointer is described by its target though its own storage
//! is a descriptor.

use super::{Layout, Request, Types, scalar};
use crate::llvm::{Facts, Node, dwarf};
use std::collections::BTreeSet;
use typeart_layout::{Builtin, Kind, MAX_NESTING, Member, Role, Type, TypeRef};

fn intrinsic(facts: &Facts) -> Builtin {
    match (facts.encoding, facts.size_bits) {
        (dwarf::BOOLEAN, 16) => Builtin::Logical16,
        (dwarf::BOOLEAN, 32) => Builtin::Logical32,
        (dwarf::BOOLEAN, 64) => Builtin::Logical64,
        (dwarf::FLOAT, 16) if facts.name.get().contains('3') => Builtin::BFloat16,
        (dwarf::FLOAT, 80) => Builtin::Float128,
        (dwarf::COMPLEX_FLOAT, 160) => Builtin::Complex256,
        (dwarf::FLOAT, 128) => Builtin::Quad,
        (dwarf::COMPLEX_FLOAT, 256) => Builtin::ComplexQuad,
        _ => scalar(facts),
    }
}

/// Of an array. 0 if its shape is not constant.
fn length(facts: &Facts) -> u64 {
    Node::items(facts.elements)
        .into_iter()
        .flatten()
        .map(|range| range.facts().count)
        .fold(1, u64::saturating_mul)
}

pub fn has_constant_shape(array: &Facts) -> bool {
    length(array) != 0
}

/// For a variable or a component that is an array: its name and bounds, as in `h(0:5,*)`.
pub fn with_bounds(declared: &Facts) -> Option<String> {
    let dimension = |range: Facts| match (range.lower_bound, range.count as i64) {
        (i64::MIN, _) => "*:*".into(),
        (lower, 0) => format!("{lower}:*"),
        (lower, count) => format!("{lower}:{}", lower.saturating_add(count - 1)),
    };
    let array = declared.base.map(Node::facts).filter(|facts| facts.tag == dwarf::ARRAY)?;
    let ranges = Node::items(array.elements).into_iter().flatten().map(Node::facts);
    Some(format!("{}({})", declared.name.get(), ranges.map(dimension).collect::<Vec<_>>().join(",")))
}

impl Types {
    /// The size is 0 for what has an array descriptor, and for an array whose shape is not constant.
    pub(super) fn of_fortran(&mut self, node: Option<Node>) -> Layout {
        let Some((node, facts)) = node.map(|node| (node, node.facts())) else { return Layout::bytes(0) };
        let size = facts.size_bits / 8;
        match facts.tag {
            dwarf::BASE => match intrinsic(&facts) {
                Builtin::Unknown => Layout::bytes(size),
                builtin => Layout::filled(builtin, builtin.size()),
            },
            dwarf::STRING if facts.encoding == dwarf::ASCII => Layout::filled(Builtin::Char, size),
            dwarf::STRING => Layout::bytes(size),
            dwarf::ARRAY => {
                let element = self.of_fortran(facts.base);
                Layout { size: element.size.saturating_mul(length(&facts)), is_array: true, ..element }
            }
            dwarf::STRUCTURE if self.depth < MAX_NESTING => {
                let request = Request { node, alias: None, as_base: false };
                if let Some(&known) = self.layouts.get(&request) {
                    return known;
                }
                self.depth += 1;
                let layout = self.derived(&facts);
                self.depth -= 1;
                self.layouts.insert(request, layout);
                layout
            }
            _ => Layout::bytes(0),
        }
    }

    fn derived(&mut self, facts: &Facts) -> Layout {
        let (mut members, mut size, mut alignment) = (Vec::new(), facts.size_bits / 8, 1);
        for component in Node::items(facts.elements).into_iter().flatten().map(Node::facts) {
            let (offset, bytes) = (component.offset_bits / 8, component.size_bits / 8);
            // An allocatable array may be of the very type that holds it.
            let is_deferred = |ty: &Node| ty.facts().tag == dwarf::ARRAY && length(&ty.facts()) == 0;
            let layout = self.of_fortran(component.base.filter(|ty| !is_deferred(ty)));
            let layout = if layout.size == bytes { layout } else { Layout::bytes(bytes) };
            members.extend((bytes != 0).then(|| layout.member(component.name.get().into(), offset)));
            (size, alignment) =
                (size.max(offset + bytes), alignment.max(u64::from(component.align_bits) / 8));
        }
        let components = Node::items(facts.elements).into_iter().flatten();
        self.record(facts.name.get().into(), size.next_multiple_of(alignment), members, components)
    }

    fn record(
        &mut self,
        name: String,
        size: u64,
        members: Vec<Member>,
        declared: impl Iterator<Item = Node>,
    ) -> Layout {
        let layout = self.add(Type { name, key: String::new(), kind: Kind::Struct, size, members });
        let bounds: BTreeSet<_> = declared.filter_map(|node| with_bounds(&node.facts())).collect();
        self.components.insert(layout.element, bounds.into_iter().collect());
        layout
    }

    /// A COMMON block as a struct of its variables, which come with their offsets. Each procedure lists them
    /// anew, and EQUIVALENCE adds more: where they overlap and disagree, the block holds bytes.
    pub fn common_block(&mut self, name: String, size: u64, variables: &[(Node, u64)]) -> Layout {
        let mut views: Vec<_> = variables
            .iter()
            .map(|&(variable, offset)| (offset, self.of_fortran(variable.facts().base), variable))
            .filter(|(offset, layout, _)| layout.size != 0 && offset + layout.size <= size)
            .collect();
        views.sort_by_key(|view| view.0);
        let (mut members, mut end) = (Vec::<Member>::new(), 0);
        for (offset, layout, variable) in views {
            let reach = end.max(offset + layout.size);
            match members.last_mut().filter(|_| offset < end) {
                Some(last) => {
                    if last.ty != layout.element || (offset - last.offset) % layout.element_size != 0 {
                        last.ty = TypeRef::BYTES;
                    }
                    last.count = (reach - last.offset) / self.size(last.ty);
                    last.role = if last.count == 1 { last.role } else { Role::Array };
                }
                None => {
                    members.extend(
                        (offset > end).then(|| Layout::bytes(offset - end).member(String::new(), end)),
                    );
                    members.push(layout.member(variable.facts().name.get().into(), offset));
                }
            }
            end = reach;
        }
        members.extend((size > end).then(|| Layout::bytes(size - end).member(String::new(), end)));
        self.record(name, size, members, variables.iter().map(|variable| variable.0))
    }
}
