//! Which of a parameter's pointers a lambda has captured, however deep in the parameter that lambda lies.

use crate::device::kernel::is_closure;
use crate::llvm::{Node, dwarf};
use crate::source::describe::underlying;
use crate::source::marker::{Fact, Markers};
use foldhash::HashMap;
use typeart_layout::MAX_NESTING;
use typeart_layout::device::{Parameter, Property};
use typeart_layout::gpu::CAPTURES;

/// What the front end has stated, by the type of the lambda. It leaves out those of which it knows nothing.
pub struct Captures<'a>(HashMap<Node, &'a [String]>);

impl<'a> Captures<'a> {
    pub fn new(markers: &'a Markers) -> Self {
        let stated = markers.all().filter_map(|(_, marker)| match &marker.fact {
            Fact::Captures(captures) => Some((underlying(marker.first_type())?, &captures[..])),
            _ => None,
        });
        Self(stated.collect())
    }

    /// The text of the innermost capture that holds this offset of a type.
    fn at(&self, mut ty: Option<Node>, mut offset: u64) -> Option<String> {
        let mut innermost = None;
        for _ in 0..MAX_NESTING {
            let Some(class) = underlying(ty) else { break };
            let facts = class.facts();
            let members = Node::items(facts.elements).into_iter().flatten().map(Node::facts);
            let held = members.filter(|member| {
                matches!(member.tag, dwarf::MEMBER | dwarf::INHERITANCE)
                    && !member.has(dwarf::STATIC_MEMBER | dwarf::VIRTUAL)
            });
            let holder = held.enumerate().find(|(_, member)| {
                let size =
                    underlying(member.base).map_or(0, |ty| ty.facts().size_bits).max(member.size_bits) / 8;
                // An empty class has one byte, which it may share with a pointer.
                size > 1 && offset.wrapping_sub(member.offset_bits / 8) < size
            });
            let Some((index, member)) = holder else { break };
            if is_closure(&facts) {
                // nvcc's wrapper has a pointer of its own behind the captures.
                innermost = match self.0.get(&class) {
                    Some(stated) => stated.get(index).cloned(),
                    None => Some(format!("u{}", member.name.get())),
                };
            }
            (ty, offset) = (member.base, offset - member.offset_bits / 8);
        }
        innermost
    }

    /// Sets the property [`CAPTURES`] of a parameter that has this type.
    pub fn describe(&self, parameter: &mut Parameter, ty: Option<Node>) {
        let texts = parameter.pointers.iter().map(|inner| self.at(ty, inner.offset).unwrap_or_default());
        let texts: Vec<_> = texts.collect();
        if texts.iter().any(|text| !text.is_empty()) {
            parameter.properties.set(CAPTURES, Property::Texts(texts));
        }
    }
}
