//! Memory that Fortran code has declared or allocated, in Fortran's words.

use crate::matcher::Held;
use crate::memory::Block;
use crate::model::bounds::Dimension;
use crate::model::{Form, Origin, Type};
use typeart_layout::{Builtin, Purpose};

fn is_common_block(ty: &Type) -> bool {
    ty.name().starts_with('/')
}

pub fn type_name(ty: &Type) -> String {
    use Builtin::*;
    let Form::Builtin(builtin) = ty.form else {
        return if is_common_block(ty) { ty.name().into() } else { format!("type({})", ty.name()) };
    };
    let (family, kind) = match builtin {
        Char => return "character".into(),
        Int8 | Int16 | Int32 | Int64 | Int128 => ("integer", ty.size),
        UInt8 | UInt16 | UInt32 | UInt64 | UInt128 => ("unsigned", ty.size),
        Bool | Logical16 | Logical32 | Logical64 => ("logical", ty.size),
        Float16 | Float32 | Float64 | Quad => ("real", ty.size),
        BFloat16 => ("real", 3),
        Float128 => ("real", 10),
        Complex64 | Complex128 | ComplexQuad => ("complex", ty.size / 2),
        Complex256 => ("complex", 10),
        _ => return ty.name().into(),
    };
    format!("{family}({kind})")
}

/// Each dimension's lower bound and extent, and how many of `count` items make an element: a string's length.
fn resolve(dimensions: &[Dimension], count: usize, ty: &Type) -> Option<(Vec<(i64, i64)>, i64)> {
    let known = dimensions.iter().filter_map(|it| it.extent).try_fold(1i64, i64::checked_mul)?;
    let rest = (count as i64).checked_div(known).filter(|rest| rest * known == count as i64)?;
    let is_text = ty.form == Form::Builtin(Builtin::Char);
    let length = match dimensions.iter().filter(|it| it.extent.is_none()).count() {
        0 if is_text || rest == 1 => rest,
        1 if !is_text => 1,
        _ => return None,
    };
    Some((dimensions.iter().map(|it| (it.lower, it.extent.unwrap_or(rest))).collect(), length))
}

fn in_parentheses(items: impl Iterator<Item = String>) -> String {
    let list = items.collect::<Vec<_>>().join(",");
    if list.is_empty() { list } else { format!("({list})") }
}

/// As in `real(8) :: h(0:5,4)`, if the name and the bounds are known.
fn declaration(block: &Block, origin: &Origin) -> Option<String> {
    let is_own = |text: &str| text.split('(').next() == Some(origin.name);
    let dimensions = match origin.fortran.iter().find(|it| it.line == origin.line && is_own(it.text)) {
        _ if origin.name.is_empty() || block.ty.is_bytes() => return None,
        _ if block.is_on_heap() => block.site.site().bounds.dimensions()?,
        Some(declared) => declared.dimensions(origin.name)?,
        None => Vec::new(),
    };
    let (dimensions, length) = resolve(&dimensions, block.count(), block.ty)?;
    let length = if length == 1 { String::new() } else { format!("(len={length})") };
    let bounds = in_parentheses(dimensions.iter().map(|&(lower, extent)| match lower {
        1 => extent.to_string(),
        _ => format!("{lower}:{}", lower.saturating_add(extent - 1)),
    }));
    Some(format!("{}{length} :: {}{bounds}", type_name(block.ty), origin.name))
}

/// Says what a block is and where it comes from.
pub fn allocation(block: &Block, origin: &Origin) -> String {
    let place = match origin.purpose {
        Purpose::Stack if origin.name.is_empty() => "a temporary made here",
        Purpose::Stack => "declared here on the stack",
        Purpose::Global | Purpose::ThreadLocal => "declared here",
        _ => "allocated here on the heap",
    };
    if let Some(declaration) = declaration(block, origin) {
        return match is_common_block(block.ty) {
            true => format!("the COMMON block {} has {} bytes, {place}", origin.name, block.size),
            false => format!("{declaration} is {place}"),
        };
    }
    let name = if origin.name.is_empty() { "the buffer".into() } else { format!("'{}'", origin.name) };
    match block.ty.is_bytes() {
        true if block.size == 1 => format!("{name} is 1 byte, {place}"),
        true => format!("{name} is {} bytes, {place}", block.size),
        false => format!("{name} is {} x {}, {place}", block.count(), element_name(block)),
    }
}

pub fn element_name(block: &Block) -> String {
    let or_logical = if block.site.site().signless { " or logical" } else { "" };
    type_name(block.ty) + or_logical
}

/// The way to what is held, as in `corner%w(0,2)`.
pub fn component(block: &Block, byte: i64) -> String {
    let (mut holder, mut names) = (block.ty, Vec::new());
    for (member, index) in Held::members(block, byte) {
        let own = block.origin().fortran.iter().filter(|it| it.line == 0 && it.holder == holder.id);
        let declared = own.into_iter().find_map(|it| it.dimensions(&member.name));
        let shape = declared.and_then(|dimensions| resolve(&dimensions, member.count, member.ty()));
        let subscripts = shape.map(|(dimensions, length)| {
            in_parentheses(dimensions.iter().scan(index / length, |rest, &(lower, extent)| {
                let subscript = lower + *rest % extent;
                *rest /= extent;
                Some(subscript.to_string())
            }))
        });
        names
            .extend((!member.name.is_empty()).then(|| member.name.clone() + &subscripts.unwrap_or_default()));
        holder = member.ty();
    }
    names.join("%")
}

/// The type of the scalar or the component at a byte.
pub fn held(block: &Block, byte: i64) -> &'static Type {
    Held::members(block, byte).last().map_or(block.ty, |(member, _)| member.ty())
}
