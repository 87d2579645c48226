//! The facts that the front-end plugin leaves in a module; frontend/markers.h gives their form.

use crate::llvm::{Emission, Module, Node, Value};
use std::collections::HashMap;

const PREFIX: &str = "typeart.";

#[derive(Clone, PartialEq, Eq)]
pub enum Fact {
    /// The value is converted to a pointer to the type.
    Convert,
    /// The value is a size, made as the formula says. The first type is the pointee of the call's result.
    Size(String),
    /// The value is the address of a pointer to the type. The parameter is a `void**`, or a mere `void*`.
    Out { is_pointer: bool },
    /// An object of the type is constructed at the value. The last argument counts elements of this size,
    /// unless a [`Self::Count`] has done so.
    Place { size: u64, is_counted: bool },
    /// The value is the count of the placement new that follows.
    Count,
    /// The block's elements end at the value. The library's own object, of this size, follows them.
    End(u64),
    /// The value is the address of an unnamed object of the type.
    Temporary,
    /// The offsets, in the first type, of its virtual bases, which are the others.
    Bases(Vec<u64>),
    /// The array of shared memory with this name, which the launch sizes, is declared with the type.
    Dynamic(String),
    /// The debug information that the user asked for, and whether variables get their own sections.
    Unit(String),
}

pub struct Marker {
    pub fact: Fact,
    /// `None` is `void`.
    pub types: Vec<Option<Node>>,
}

impl Marker {
    pub fn first_type(&self) -> Option<Node> {
        *self.types.first()?
    }

    fn parse(function: Value) -> Option<Self> {
        let name = function.name();
        let mut parts = name.strip_prefix(PREFIX)?.split('.');
        let fact = match (parts.next()?, parts.next()?) {
            ("convert", _) => Fact::Convert,
            ("size", formula) => Fact::Size(formula.into()),
            ("out", parameter) => Fact::Out { is_pointer: parameter == "pointer" },
            ("place", size) => {
                Fact::Place { size: size.parse().ok()?, is_counted: parts.next() == Some("counted") }
            }
            ("count", _) => Fact::Count,
            ("end", size) => Fact::End(size.parse().ok()?),
            ("temporary", _) => Fact::Temporary,
            ("bases", offsets) => {
                Fact::Bases(offsets.split('_').map_while(|offset| offset.parse().ok()).collect())
            }
            ("dynamic", name) => Fact::Dynamic(name.into()),
            ("unit", facts) => Fact::Unit(facts.into()),
            _ => return None,
        };
        // The result and the value come first.
        let signature = function.signature().unwrap_or_default();
        let types = signature.into_iter().skip(2).map(|pointer| pointer?.facts().base).collect();
        Some(Self { fact, types })
    }
}

pub extern "C" fn is_marker(function: Value) -> bool {
    function.is_function() && function.name().starts_with(PREFIX)
}

pub struct Markers {
    /// In the module's order, which keeps objects reproducible.
    functions: Vec<Value>,
    markers: HashMap<Value, Marker>,
}

impl Markers {
    pub fn read(module: Module) -> Self {
        let markers: Vec<_> =
            module.functions().filter_map(|function| Some((function, Marker::parse(function)?))).collect();
        Self {
            functions: markers.iter().map(|(function, _)| *function).collect(),
            markers: markers.into_iter().collect(),
        }
    }

    /// The marker that this value is a call of.
    pub fn of(&self, value: Value) -> Option<&Marker> {
        self.markers.get(&value.callee()?)
    }

    /// The value that any markers around it stand for.
    pub fn look_through(&self, mut value: Value) -> Value {
        while self.of(value).is_some() {
            value = value.operand(0);
        }
        value
    }

    pub fn all(&self) -> impl Iterator<Item = (Value, &Marker)> {
        self.functions.iter().map(|function| (*function, &self.markers[function]))
    }

    fn unit_says(&self, word: &str) -> bool {
        self.all().any(|(_, marker)| matches!(&marker.fact, Fact::Unit(facts) if facts.split('_').any(|fact| fact == word)))
    }

    pub fn has_relocatable_device_code(&self) -> bool {
        self.unit_says("relocatable")
    }

    pub fn has_data_sections(&self) -> bool {
        self.unit_says("sections")
    }

    /// Leaves the module as Clang would have made it without the plugin.
    pub fn erase(self, module: Module) {
        if self.functions.is_empty() {
            return;
        }
        module.remove_from_used_lists(is_marker);
        for &function in &self.functions {
            for call in function.users().filter(|user| user.callee() == Some(function)).collect::<Vec<_>>() {
                call.replace_uses_with(call.operand(0));
                call.erase();
            }
            function.replace_uses_with(module.pointer().zero());
            function.delete();
        }
        restore_debug_info(module, |word| self.unit_says(word));
    }
}

/// Leaves only the debug information that the user has `asked_for`.
pub fn restore_debug_info(module: Module, asked_for: impl Fn(&str) -> bool) {
    let positions = [
        ("lines", Emission::LineTables),
        ("directives", Emission::Directives),
        ("locations", Emission::Nothing),
    ];
    if asked_for("none") {
        module.strip_debug_info();
    } else if let Some(&(_, emission)) = positions.iter().find(|(word, _)| asked_for(word)) {
        module.strip_all_but_positions(emission);
    }
}
