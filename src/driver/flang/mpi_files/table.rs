//! The table of an MPI's functions, types and constants, read from a module file that gfortran wrote for it.
//!
//! Such a file is compressed text: a line with the format's version, and then eight lists in parentheses. Used here are the
//! operators, the generic names, the symbols, and the names that the module exports. Symbols refer to one another by number.

use anyhow::{Context, Result, ensure};
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// How a gzip header without optional fields starts, and how many more bytes it has.
const GZIP: &[u8] = b"\x1f\x8b\x08\x00";
const GZIP_REST: usize = 6;
/// GCC 8 to 14 write version 15, and GCC 15 writes 16. Older ones have other array descriptors.
const OLDEST_VERSION: u32 = 15;
/// By their positions in the first list. gfortran keeps `==` and `.eq.` apart.
const OPERATORS: &[(usize, &str)] = &[
    (12, "operator(==)"),
    (13, "operator(/=)"),
    (18, "operator(==)"),
    (19, "operator(/=)"),
    (25, "assignment(=)"),
];
const C_BINDING: &str = "__iso_c_binding";

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Type {
    /// As in `integer` and 4.
    Intrinsic(String, u8),
    /// Without a length, it has that of the actual argument.
    Character(Option<i64>),
    Derived(String),
    /// A buffer of any type, passed as its address.
    Address,
    /// The same, passed as an array descriptor.
    Described,
    /// With the name of its abstract interface.
    Procedure(Option<String>),
}

/// A variable, an argument or a component.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Entity {
    pub name: String,
    pub ty: Type,
    /// One for each dimension, if it is constant.
    pub extents: Vec<Option<i64>>,
    /// As Fortran spells them.
    pub attributes: Vec<&'static str>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Signature {
    pub arguments: Vec<Entity>,
    pub result: Option<Type>,
    pub is_elemental: bool,
}

#[derive(Clone, PartialEq)]
pub enum Linkage {
    Abstract,
    External,
    /// `bind(c)`, with its symbol.
    C(String),
    /// A module holds its code, under this symbol.
    Module(String),
}

#[derive(Clone)]
pub struct Procedure {
    pub signature: Signature,
    pub linkage: Linkage,
}

pub struct DerivedType {
    pub is_sequence: bool,
    pub components: Vec<Entity>,
}

/// All names are in lower case.
#[derive(Default)]
pub struct Table {
    pub exports: BTreeSet<String>,
    /// Those of them that it has from `iso_c_binding`.
    pub c_binding: BTreeSet<String>,
    pub types: BTreeMap<String, DerivedType>,
    /// With the value as Fortran spells it.
    pub constants: BTreeMap<String, (Type, String)>,
    /// With their symbols, unless Flang names those.
    pub variables: BTreeMap<String, (Entity, Option<String>)>,
    pub procedures: BTreeMap<String, Procedure>,
    /// The procedures of each generic name and operator.
    pub generics: BTreeMap<String, BTreeSet<String>>,
}

/// A word, a string without its quotes, or a list. A part that is missing reads as empty.
#[derive(Default)]
struct Node<'a> {
    text: &'a str,
    items: Vec<Node<'a>>,
}

impl<'a> std::ops::Index<usize> for Node<'a> {
    type Output = Self;

    fn index(&self, index: usize) -> &Self {
        static EMPTY: Node = Node { text: "", items: Vec::new() };
        self.items.get(index).unwrap_or(&EMPTY)
    }
}

impl<'a> Node<'a> {
    fn parse(mut rest: &'a str) -> Option<Self> {
        let mut open = vec![Self::default()];
        while let Some(&first) = rest.as_bytes().first() {
            let (node, length) = match first {
                b' ' | b'\n' => (None, 1),
                b'(' => {
                    open.push(Self::default());
                    (None, 1)
                }
                b')' => (Some(open.pop()?), 1),
                b'\'' => {
                    let mut end = 1 + rest[1..].find('\'')?;
                    while rest[end + 1..].starts_with('\'') {
                        end += 2 + rest[end + 2..].find('\'')?;
                    }
                    (Some(Self { text: &rest[1..end], items: Vec::new() }), end + 1)
                }
                _ => {
                    let end = rest.bytes().position(|it| matches!(it, b' ' | b'\n' | b'(' | b')'))?;
                    (Some(Self { text: &rest[..end], items: Vec::new() }), end)
                }
            };
            open.last_mut()?.items.extend(node);
            rest = &rest[length..];
        }
        open.pop().filter(|_| open.is_empty())
    }

    fn has(&self, word: &str) -> bool {
        self.items.iter().any(|it| it.text == word)
    }

    /// Of an expression such as `(CONSTANT (INTEGER 4 ...) 0 '5' ())`.
    fn integer(&self) -> Option<i64> {
        self[3].text.parse().ok().filter(|_| self[0].text == "CONSTANT")
    }
}

struct Symbol<'a> {
    name: String,
    module: &'a str,
    label: &'a str,
    /// Its attributes, components, type, two numbers, arguments, any value, shape and result.
    body: &'a Node<'a>,
}

impl Symbol<'_> {
    fn is(&self, attribute: &str) -> bool {
        self.body[0].has(attribute)
    }

    fn class(&self) -> &str {
        self.body[0][0].text
    }

    fn in_module(&self) -> String {
        format!("__{}_MOD_{}", self.module, self.name)
    }
}

struct Symbols<'a>(HashMap<&'a str, Symbol<'a>>);

impl Symbols<'_> {
    fn name(&self, number: &Node) -> Option<String> {
        Some(self.0.get(number.text)?.name.clone())
    }

    fn ty(&self, node: &Node) -> Option<Type> {
        Some(match node[0].text {
            name @ ("INTEGER" | "REAL" | "LOGICAL" | "COMPLEX") => {
                Type::Intrinsic(name.to_ascii_lowercase(), node[1].text.parse().ok()?)
            }
            "CHARACTER" => Type::Character(node[6][0].integer()),
            "DERIVED" => Type::Derived(self.name(&node[1])?),
            "ASSUMED" => Type::Address,
            _ => return None,
        })
    }

    /// A shape is a rank, a corank, a kind, and two bounds for each dimension.
    fn entity(&self, name: &str, attributes: &Node, ty: &Node, shape: &Node) -> Option<Entity> {
        const KEPT: &[(&str, &str)] = &[
            ("IN", "intent(in)"),
            ("OUT", "intent(out)"),
            ("INOUT", "intent(inout)"),
            ("OPTIONAL", "optional"),
            ("VALUE", "value"),
            ("TARGET", "target"),
            ("ASYNCHRONOUS", "asynchronous"),
        ];
        // The sixth attribute has a bit for each directive.
        const NO_ARG_CHECK: u32 = 1 << 5;
        let ty = match shape[2].text {
            _ if attributes[0].text == "PROCEDURE" => Type::Procedure(self.name(&ty[2])),
            _ if attributes[5].text.parse::<u32>().ok()? & NO_ARG_CHECK != 0 => Type::Address,
            "ASSUMED_RANK" if ty[0].text == "ASSUMED" => Type::Described,
            "" | "EXPLICIT" | "ASSUMED_SIZE" => self.ty(ty)?,
            _ => return None,
        };
        let extent = |bounds: &[Node]| Some(bounds.get(1)?.integer()? - bounds[0].integer()? + 1);
        Some(Entity {
            name: name.into(),
            ty,
            extents: shape.items.get(3..).unwrap_or_default().chunks(2).map(extent).collect(),
            attributes: KEPT.iter().filter(|it| attributes.has(it.0)).map(|it| it.1).collect(),
        })
    }

    fn variable(&self, Symbol { name, body, .. }: &Symbol) -> Option<Entity> {
        self.entity(name, &body[0], &body[2], &body[6])
    }

    fn derived_type(&self, symbol: &Symbol) -> Option<DerivedType> {
        let component = |it: &Node| self.entity(it[1].text, &it[6], &it[2], &it[3]);
        let components = symbol.body[1].items.iter().map(component).collect::<Option<_>>()?;
        Some(DerivedType { is_sequence: symbol.is("SEQUENCE"), components })
    }

    fn value(&self, node: &Node) -> Option<String> {
        Some(match self.ty(&node[1])? {
            Type::Intrinsic(name, _) if name == "logical" => format!(".{}.", node.integer()? != 0),
            Type::Intrinsic(_, kind) => format!("{}_{kind}", node.integer()?),
            Type::Derived(name) if node[0].text == "STRUCTURE" => {
                let parts: Option<Vec<_>> = node[3].items.iter().map(|it| self.value(&it[0])).collect();
                format!("{name}({})", parts?.join(","))
            }
            _ => return None,
        })
    }

    fn procedure(&self, symbol: &Symbol) -> Option<Procedure> {
        let argument = |number: &Node| self.variable(self.0.get(number.text)?);
        let signature = Signature {
            arguments: symbol.body[5].items.iter().map(argument).collect::<Option<_>>()?,
            result: if symbol.is("FUNCTION") { Some(self.ty(&symbol.body[2])?) } else { None },
            is_elemental: symbol.is("ELEMENTAL"),
        };
        let linkage = match symbol.label {
            _ if symbol.is("ABSTRACT") => Linkage::Abstract,
            "" if symbol.is("EXTERNAL") => Linkage::External,
            "" => Linkage::Module(symbol.in_module()),
            label => Linkage::C(label.into()),
        };
        Some(Procedure { signature, linkage })
    }
}

impl Table {
    /// What the table has no terms for is left out, so that only a program that names it fails to compile.
    pub fn read(file: &[u8]) -> Result<Self> {
        let deflated = file.strip_prefix(GZIP).and_then(|it| it.get(GZIP_REST..));
        let text =
            deflated.and_then(|it| miniz_oxide::inflate::decompress_to_vec(it).ok()).unwrap_or_default();
        let text = String::from_utf8_lossy(&text);
        let (title, lists) = text.split_once('\n').unwrap_or_default();
        let version = title.strip_prefix("GFORTRAN module version '").and_then(|it| it.split_once('\''));
        let version: u32 = version.and_then(|it| it.0.parse().ok()).context("it is not gfortran's")?;
        ensure!(version >= OLDEST_VERSION, "it is from a gfortran before version 8");
        let lists = Node::parse(lists).filter(|it| it.items.len() == 8 && it[6].items.len() % 6 == 0);
        Ok(Self::of(
            &lists.with_context(|| format!("it is not in a known form of gfortran's version {version}"))?,
        ))
    }

    fn of(lists: &Node) -> Self {
        let symbols = lists[6].items.chunks_exact(6).map(|it| {
            let name = it[1].text.to_ascii_lowercase();
            (it[0].text, Symbol { name, module: it[2].text, label: it[3].text, body: &it[5] })
        });
        let (symbols, mut table) = (Symbols(symbols.collect()), Self::default());
        // gfortran's own symbols have a double underscore at the start.
        let is_mpis = |it: &&Symbol| !it.name.starts_with("__") && !it.module.starts_with(['_', '(']);
        let exported = lists[7].items.chunks_exact(3).filter_map(|it| symbols.0.get(it[2].text));
        let exported: Vec<_> = exported.filter(|it| it.class() != "MODULE").collect();
        table.c_binding =
            exported.iter().filter(|it| it.module == C_BINDING).map(|it| it.name.clone()).collect();
        table.exports = exported.iter().copied().filter(is_mpis).map(|it| it.name.clone()).collect();
        table.exports.extend(table.c_binding.iter().cloned());
        let types = symbols.0.values().filter(|it| it.class() == "DERIVED");
        for symbol in exported.into_iter().chain(types).filter(is_mpis) {
            table.add(symbol, &symbols);
        }
        let operators = OPERATORS.iter().map(|&(index, name)| (name, &lists[0][index].items[..]));
        let generics = lists[2].items.iter().map(|it| (it[0].text, it.items.get(2..).unwrap_or_default()));
        for (name, numbers) in operators.chain(generics) {
            for symbol in numbers.iter().filter_map(|it| symbols.0.get(it.text)).filter(is_mpis) {
                table.add(symbol, &symbols);
                if table.procedures.contains_key(&symbol.name) {
                    table.generics.entry(name.into()).or_default().insert(symbol.name.clone());
                }
            }
        }
        table
    }

    fn add(&mut self, symbol: &Symbol, symbols: &Symbols) -> Option<()> {
        let name = symbol.name.clone();
        match symbol.class() {
            "DERIVED" => _ = self.types.insert(name, symbols.derived_type(symbol)?),
            "PARAMETER" => {
                self.constants.insert(name, (symbols.ty(&symbol.body[2])?, symbols.value(&symbol.body[6])?));
            }
            "VARIABLE" if !symbol.is("IN_COMMON") => {
                let label = if symbol.label.is_empty() { symbol.in_module() } else { symbol.label.into() };
                self.variables.insert(name, (symbols.variable(symbol)?, Some(label)));
            }
            // The others are generic names, the constructors of types, and procedures without an interface.
            "PROCEDURE" if symbol.is("BODY") || symbol.is("MODULE-PROC") => {
                self.procedures.insert(name, symbols.procedure(symbol)?);
            }
            _ => {}
        }
        Some(())
    }
}
