//! The facts that the Clang plugin leaves in a module.
//!
//! A marker is a call of an identity function, whose symbol spells a [`Fact`] and whose further parameters point to
//! the types that the fact is about. So `(double*)malloc(size)` becomes `typeart.convert.ID(malloc(size), (double*)0)`.
//! frontend/markers.h makes them. "The value" below is a marker's first argument.

use crate::llvm::{Emission, Module, Node, Value};
use foldhash::HashMap;
use typeart_layout::{Shape, frontend as names};

/// Where a pointer loses its type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sight {
    /// In an argument of an MPI call.
    Argument,
    /// In an argument of another call.
    Lend,
    /// Anywhere else, or where its type may be a mere placeholder.
    View,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Fact {
    /// The value is converted to a pointer to the type.
    Convert,
    /// The value is a `void*` that an object has given out, as in `record->data()`, and is converted to a pointer to the type.
    Held,
    /// The value is a size, made as the formula says. The first type is the pointee of the call's result.
    Size(String),
    /// The value is `&p` in a call that may return a block through it, and `p` points to the type.
    /// `is_pointer` says that the parameter is a `void**`, and not a `void*`.
    Out { is_pointer: bool },
    /// An object of the type is constructed at the value. The last argument counts elements of this size,
    /// unless a [`Self::Count`] has done so.
    Place { size: u64, is_counted: bool },
    /// The value is the count of the placement new that follows.
    Count,
    /// `make_shared<T[]>` puts its own object of this size at the value, so the block's elements end there.
    End(u64),
    /// The value is the address of an unnamed object of the type.
    Temporary,
    /// The value was a pointer to the type. The call's [`text`] is its name.
    Witness { sight: Sight, shape: Shape },
    /// The offsets, in the first type, of its virtual bases, which are the others.
    Bases(Vec<u64>),
    /// The array of shared memory with this name, which the launch sizes, is declared with the type.
    Dynamic(String),
    /// The type is a lambda's. For each of its captures: the letter of a `gpu::CaptureUse`, and its name.
    Captures(Vec<String>),
    /// The compile directory. Debug information lacks it unless the user asked for some.
    Directory(String),
    /// The debug information that the user asked for, and whether variables get their own sections.
    Unit(String),
}

fn from_hexadecimal(digits: &str) -> Option<String> {
    let bytes = (0..digits.len()).step_by(2).map(|at| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok());
    Some(String::from_utf8_lossy(&bytes.collect::<Option<Vec<_>>>()?).into())
}

impl Fact {
    fn parse(symbol: &str) -> Option<Self> {
        let mut parts = symbol.strip_prefix(names::MARKER_PREFIX)?.split('.');
        Some(match (parts.next()?, parts.next()?) {
            (names::MARKER_CONVERT, _) => Self::Convert,
            (names::MARKER_HELD, _) => Self::Held,
            (names::MARKER_SIZE, formula) => Self::Size(formula.into()),
            (names::MARKER_OUT, parameter) => Self::Out { is_pointer: parameter == "pointer" },
            (names::MARKER_PLACE, size) => {
                Self::Place { size: size.parse().ok()?, is_counted: parts.next() == Some("counted") }
            }
            (names::MARKER_COUNT, _) => Self::Count,
            (names::MARKER_END, size) => Self::End(size.parse().ok()?),
            (names::MARKER_TEMPORARY, _) => Self::Temporary,
            (kind @ (names::MARKER_ARGUMENT | names::MARKER_LEND | names::MARKER_VIEW), detail) => {
                let sight = match kind {
                    names::MARKER_ARGUMENT => Sight::Argument,
                    names::MARKER_LEND => Sight::Lend,
                    _ => Sight::View,
                };
                let shape = match detail {
                    names::WITNESS_OFFSET => Shape::Carved,
                    names::WITNESS_CAST => Shape::Presumed,
                    names::WITNESS_OWNING => Shape::Owning,
                    _ => Shape::Array,
                };
                Self::Witness { sight, shape }
            }
            (names::MARKER_BASES, offsets) => {
                Self::Bases(offsets.split('_').map_while(|offset| offset.parse().ok()).collect())
            }
            (names::MARKER_DYNAMIC, name) => Self::Dynamic(name.into()),
            (names::MARKER_CAPTURES, list) => Self::Captures(list.split('-').map(String::from).collect()),
            (names::MARKER_DIRECTORY, digits) => Self::Directory(from_hexadecimal(digits)?),
            (names::MARKER_UNIT, facts) => Self::Unit(facts.into()),
            _ => return None,
        })
    }

    /// Whether this is a [`Self::Unit`] with the word among its facts.
    fn says(&self, word: &str) -> bool {
        matches!(self, Self::Unit(facts) if facts.split('_').any(|fact| fact == word))
    }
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
        let fact = Fact::parse(&function.name())?;
        // The result and the value come first.
        let signature = function.signature().unwrap_or_default();
        let types = signature.into_iter().skip(2).map(|pointer| pointer?.facts().base).collect();
        Some(Self { fact, types })
    }
}

/// What a marker's call has in the numbers after its type: eight characters in each, the first in its lowest byte.
pub fn text(call: Value) -> String {
    let bytes = call.arguments().skip(2).filter_map(Value::integer).flat_map(u64::to_le_bytes);
    String::from_utf8_lossy(&bytes.take_while(|&byte| byte != 0).collect::<Vec<_>>()).into()
}

pub extern "C" fn is_marker(function: Value) -> bool {
    function.is_function() && function.is_named(names::MARKER_PREFIX)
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

    /// The value without the markers around it.
    pub fn look_through(&self, mut value: Value) -> Value {
        while self.of(value).is_some() {
            value = value.operand(0);
        }
        value
    }

    pub fn all(&self) -> impl Iterator<Item = (Value, &Marker)> {
        self.functions.iter().map(|function| (*function, &self.markers[function]))
    }

    pub fn directory(&self) -> Option<&str> {
        self.all().find_map(|(_, marker)| match &marker.fact {
            Fact::Directory(directory) => Some(&**directory),
            _ => None,
        })
    }

    pub fn has_relocatable_device_code(&self) -> bool {
        self.unit_says("relocatable")
    }

    pub fn has_data_sections(&self) -> bool {
        self.unit_says("sections")
    }

    fn unit_says(&self, word: &str) -> bool {
        self.all().any(|(_, marker)| marker.fact.says(word))
    }
}

/// Leaves the module as Clang would have made it without the plugin. It needs no [`Markers`], and finishes
/// what an interrupted call of it has begun.
pub fn erase(module: Module) {
    let (functions, facts): (Vec<_>, Vec<_>) =
        module.functions().filter_map(|function| Some((function, Fact::parse(&function.name())?))).unzip();
    if functions.is_empty() {
        return;
    }
    module.remove_from_used_lists(is_marker);
    for call in functions.iter().flat_map(|function| function.direct_calls()).collect::<Vec<_>>() {
        call.replace_uses_with(call.operand(0));
        call.erase();
    }
    for function in functions {
        function.replace_uses_with(module.pointer().zero());
        function.delete();
    }
    restore_debug_info(module, |word| facts.iter().any(|fact| fact.says(word)));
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
    } else {
        return;
    }
    // To describe `resource<cudaFree>`, Clang has emitted that function. On a device, what it calls may not exist.
    let is_left_over = |function: &Value| function.is_local() && function.users().next().is_none();
    if !typeart_layout::target::is_supported(&module.triple()) {
        module.definitions().into_iter().filter(is_left_over).for_each(Value::delete);
    }
}
