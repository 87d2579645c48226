//! The listing for a person to read.

use super::catalogue::{Catalogue, has_type, kind_name, purpose_name};
use std::io::{self, Write};
use typeart_layout::finding::Plain;
use typeart_layout::{Builtin, Kind, Member, Role, Type, TypeRef};

/// A longer cell, such as a template's name, pushes its own row out and not the whole column.
const MAX_COLUMN: usize = 48;

pub fn write(catalogue: &Catalogue, out: &mut impl Write) -> io::Result<()> {
    for (_, ty) in &catalogue.types {
        write_type(catalogue, ty, out)?;
        writeln!(out)?;
    }
    super::device::write(catalogue, out)?;
    let mut sites: Vec<_> = catalogue.sites().collect();
    sites.sort_by_key(|(unit, site)| (unit.text(site.file), site.line, site.column));
    let rows = (sites.iter()).map(|(unit, site)| {
        let column = if site.column == 0 { String::new() } else { format!(":{}", site.column) };
        let count = catalogue.count(site).map(|count| format!("{count} x ")).unwrap_or_default();
        let ty = if has_type(site) { count + name(catalogue, site.ty) } else { String::new() };
        let place = format!("{}:{}{column}", unit.text(site.file), site.line);
        [
            place,
            purpose_name(site.purpose).into(),
            ty,
            unit.text(site.name).into(),
            unit.text(site.function).into(),
        ]
    });
    // Each file that uses an inline function has its sites.
    let mut last = None;
    let rows = rows.filter(move |row| last.replace(row.clone()).as_ref() != Some(row));
    write_rows(["site", "kind", "type", "name", "function"], rows, 0, out)
}

pub fn name(catalogue: &Catalogue, ty: TypeRef) -> &str {
    if ty == TypeRef::Builtin(Builtin::Unknown) { "bytes" } else { catalogue.name(ty) }
}

fn write_type(catalogue: &Catalogue, ty: &Type, out: &mut impl Write) -> io::Result<()> {
    let padding = catalogue.padding(ty);
    write!(out, "{} {}", kind_name(ty.kind), Plain(&ty.name))?;
    if ty.kind != Kind::Declaration || ty.size > 0 {
        write!(out, ": {} byte{}", ty.size, if ty.size == 1 { "" } else { "s" })?;
    }
    match padding.iter().map(|gap| gap.1).sum() {
        0u64 => writeln!(out)?,
        total => writeln!(out, ", {total} of padding")?,
    }
    let members = ty.members.iter().map(|member| {
        (member.offset, catalogue.bytes(member), name(catalogue, member.ty), declarator(member))
    });
    let gaps = padding.into_iter().map(|(offset, size)| (offset, size, "(padding)", String::new()));
    let mut spans: Vec<_> = members.chain(gaps).collect();
    spans.sort_by_key(|span| span.0);
    let row = |&(offset, size, ty, ref member): &(u64, u64, &str, String)| {
        [offset.to_string(), size.to_string(), ty.into(), member.clone()]
    };
    write_rows(["  offset", "size", "type", "member"], spans.iter().map(row), 2, out)
}

fn declarator(member: &Member) -> String {
    let name = &member.name;
    match member.role {
        Role::Field => name.clone(),
        Role::Array if member.count == 0 => format!("{name}[]"),
        Role::Array => format!("{name}[{}]", member.count),
        Role::Base => "(base)".into(),
        Role::BitField(bits) => format!("{name} : {} at bit {}", bits.width, bits.offset),
    }
}

/// The first `numbers` columns are set to the right. The rows are made twice and not kept, since each spells
/// out names that a file holds only once.
pub fn write_rows<const N: usize>(
    header: [&str; N],
    rows: impl Iterator<Item = [String; N]> + Clone,
    numbers: usize,
    out: &mut impl Write,
) -> io::Result<()> {
    if rows.clone().next().is_none() {
        return Ok(());
    }
    let body = rows.map(|row| row.map(|cell| Plain(cell).to_string()));
    let rows = [header.map(String::from)].into_iter().chain(body);
    let widths = rows.clone().fold([0; N], |widths, row| {
        std::array::from_fn(|column| widths[column].max(row[column].chars().take(MAX_COLUMN).count()))
    });
    for row in rows {
        let cell = |(column, (cell, width)): (usize, (&String, usize))| {
            if column < numbers { format!("{cell:>width$}") } else { format!("{cell:width$}") }
        };
        let cells: Vec<_> = row.iter().zip(widths).enumerate().map(cell).collect();
        writeln!(out, "{}", cells.join("  ").trim_end())?;
    }
    Ok(())
}
