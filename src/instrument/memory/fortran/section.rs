//! The section that a call's argument is written as, such as `a(:,2)`, where Flang passes it without a copy.
//!
//! Flang makes a descriptor for a section whose length is not constant. For one whose length is, the code has only the
//! address, just as for the element `a(1,2)`, which may rightly start a longer run. So the statement's text must tell.

use super::designator::{components, element_of};
use super::storage_of;
use crate::llvm::{Builder, Facts, Node, Opcode, Value, dwarf};
use crate::source::describe::fortran::has_constant_shape;
use crate::source::unit::Unit;
use foldhash::HashMap;
use std::path::{Path, PathBuf};

/// In bytes from the start of a descriptor.
const ELEMENT_SIZE: u64 = 8;
const FIRST_EXTENT: u64 = 32;
const DIMENSION_SIZE: u64 = 24;
/// The standard allows no more continuation lines.
const MAX_LINES: usize = 256;

#[derive(Clone, Copy)]
pub enum Section {
    Described {
        descriptor: Value,
        rank: u64,
    },
    /// It has no more bytes than these.
    Constant {
        start: Value,
        size: u64,
    },
}

impl Section {
    /// The address after its last byte.
    pub fn end(self, builder: &Builder) -> Value {
        let module = builder.module;
        let (start, size) = match self {
            Self::Constant { start, size } => (start, module.word(size)),
            Self::Described { descriptor, rank } => {
                let field = |offset| builder.load(module.int(64), builder.offset(descriptor, offset));
                let extents = (0..rank).map(|index| field(FIRST_EXTENT + index * DIMENSION_SIZE));
                let size = extents.fold(field(ELEMENT_SIZE), |size, extent| builder.multiply(size, extent));
                (builder.load(module.pointer(), descriptor), size)
            }
        };
        builder.add(builder.word(start), size)
    }

    /// `descriptor` is one that Flang has made for an argument. Its type has three words for each dimension.
    fn in_descriptor(descriptor: Value) -> Option<Self> {
        let ty = descriptor.is_alloca().then(|| descriptor.allocated_type().to_text())?;
        let rank = ty.split_once(" x [3 x i64]]")?.0.rsplit('[').next()?.parse().ok()?;
        Some(Self::Described { descriptor, rank })
    }
}

/// The texts of a module's source files.
#[derive(Default)]
pub struct Sources(HashMap<PathBuf, Vec<String>>);

/// The statement that starts on the first line, in lower case and without spaces or comments, as far as it is plain.
fn statement(lines: &[String]) -> String {
    let (mut text, mut is_continued) = (String::new(), true);
    for line in lines.iter().take(MAX_LINES) {
        let is_fixed_continuation =
            line.starts_with("     ") && !line[5..].starts_with([' ', '0']) && line.len() > 5;
        let code = match line.split('!').next().unwrap_or_default() {
            code if code.trim().is_empty() => continue,
            code if is_continued => code,
            code if is_fixed_continuation => code.get(6..).unwrap_or_default(),
            _ => break,
        };
        is_continued = code.trim_end().ends_with('&');
        text.extend(code.chars().filter(|&c| !c.is_whitespace() && c != '&'));
    }
    text.to_lowercase()
}

/// The items of the list in parentheses that `text` starts inside, and what follows it.
fn list(text: &str) -> Option<(Vec<&str>, &str)> {
    let (mut items, mut start, mut depth) = (Vec::new(), 0, 0);
    for (at, c) in text.char_indices() {
        match c {
            '(' | '[' => depth += 1,
            ')' | ']' if depth > 0 => depth -= 1,
            ',' | ')' if depth == 0 => {
                items.push(&text[std::mem::replace(&mut start, at + 1)..at]);
                if c == ')' {
                    return Some((items, &text[start..]));
                }
            }
            '\'' | '"' | '#' => return None,
            _ => {}
        }
    }
    None
}

/// The most elements that these subscripts can select in an array of constant shape. `None` if none is a range.
fn most_elements(subscripts: &[&str], array: &Facts) -> Option<u64> {
    let ranges: Vec<_> = Node::items(array.elements).into_iter().flatten().map(Node::facts).collect();
    // A colon in parentheses is another section's, as in `a(size(b(:,1)))`.
    let is_range = |subscript: &&str| {
        let is_outermost = |(at, _)| {
            subscript[..at].matches(['(', '[']).count() == subscript[..at].matches([')', ']']).count()
        };
        subscript.match_indices(':').any(is_outermost)
    };
    let last = subscripts.iter().rposition(is_range).filter(|_| subscripts.len() == ranges.len())?;
    let (lower, count) = (ranges[last].lower_bound, ranges[last].count as i64);
    let (from, to) = subscripts[last].split_once(':')?;
    let length =
        to.parse().unwrap_or(lower.checked_add(count - 1)?).checked_sub(from.parse().unwrap_or(lower))? + 1;
    ranges[..last].iter().try_fold(u64::try_from(length).ok()?, |all, range| all.checked_mul(range.count))
}

/// For the part of a designator that follows the name of something of this type.
fn most_bytes(rest: &str, ty: Option<Node>, unit: &mut Unit) -> Option<u64> {
    let (subscripts, rest) = rest.strip_prefix('(').map_or(Some((Vec::new(), rest)), list)?;
    if let Some(rest) = rest.strip_prefix('%') {
        let (name, rest) = split_name(rest);
        return most_bytes(rest, components(ty).find(|it| it.name.get() == name)?.base, unit);
    }
    let array = ty
        .map(Node::facts)
        .filter(|it| it.tag == dwarf::ARRAY && has_constant_shape(it) && rest.is_empty())?;
    most_elements(&subscripts, &array)?.checked_mul(unit.types.layout(element_of(ty)).size)
}

fn split_name(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len()))
}

impl Sources {
    fn argument(&mut self, call: Value, index: usize) -> Option<String> {
        let at = call.location()?.facts();
        let path = Path::new(&*at.directory.get()).join(&*at.file.get());
        let lines = self.0.entry(path).or_insert_with_key(|path| {
            let text = path.is_file().then(|| std::fs::read(path).ok()).flatten().unwrap_or_default();
            String::from_utf8_lossy(&text).lines().map(String::from).collect()
        });
        let text = statement(lines.get((at.line as usize).checked_sub(1)?..)?);
        let (_, rest) = text.split_once("callmpi_").filter(|(_, rest)| !rest.contains("callmpi_"))?;
        let (arguments, _) = list(split_name(rest).1.strip_prefix('(')?)?;
        arguments.get(index).map(|&argument| argument.into())
    }

    /// `is_described` says that the call takes descriptors.
    pub fn section(
        &mut self,
        call: Value,
        index: usize,
        is_described: bool,
        unit: &mut Unit,
    ) -> Option<Section> {
        // A whole array may rightly start a longer run too, as in a COMMON block. Keywords may change the order.
        let written =
            self.argument(call, index).filter(|written| written.contains(':') && !written.contains('='))?;
        let start = call.operand(index);
        if is_described {
            return Section::in_descriptor(start);
        }
        if start.is(Opcode::LLVMLoad) && start.operand(0).is(Opcode::LLVMGetElementPtr) {
            return Section::in_descriptor(start.operand(0).operand(0));
        }
        let (name, rest) = split_name(&written);
        let storage = storage_of(start);
        let locals =
            call.function().local_variables().into_iter().filter(|it| storage_of(it.address) == storage);
        let globals = storage.is_global_variable().then(|| storage.variables_within()).into_iter().flatten();
        let variables = locals.map(|it| it.node).chain(globals.map(|(node, _)| node)).map(Node::facts);
        // Each procedure may give a COMMON block's variable another shape, and the debug information does not say whose is which.
        let sizes = variables.filter(|it| it.name.get() == name).map(|it| most_bytes(rest, it.base, unit));
        let size = sizes.collect::<Option<Vec<_>>>()?.into_iter().max()?;
        Some(Section::Constant { start, size })
    }
}
