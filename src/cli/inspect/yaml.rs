//! The types in the format of TypeART's `typeart-types.yaml`.

use super::catalogue::Catalogue;
use crate::cli::json;
use std::io::{self, Write};
use typeart_layout::finding::is_active;
use typeart_layout::{Kind, Member, TypeRef};

pub fn write(catalogue: &Catalogue, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "---{}", if catalogue.types.is_empty() { "\n[]" } else { "" })?;
    for (hash, ty) in &catalogue.types {
        let list = |field: &dyn Fn(&Member) -> u64| {
            let items: Vec<_> = ty.members.iter().map(|member| field(member).to_string()).collect();
            format!("[ {} ]", items.join(", "))
        };
        // The values of TypeART's `StructTypeFlag`.
        let flags = match ty.kind {
            Kind::Struct | Kind::Enum => 1,
            Kind::Vector => 2,
            Kind::Declaration => 4,
            Kind::Union => 8,
        };
        writeln!(out, "- id:              {}", catalogue.id(TypeRef::Named(*hash)))?;
        writeln!(out, "  name:            {}", scalar(&ty.name))?;
        writeln!(out, "  extent:          {}", ty.size)?;
        writeln!(out, "  member_count:    {}", ty.members.len())?;
        writeln!(out, "  offsets:         {}", list(&|member| member.offset))?;
        writeln!(out, "  types:           {}", list(&|member| catalogue.id(member.ty) as u64))?;
        writeln!(out, "  sizes:           {}", list(&|member| member.count))?;
        writeln!(out, "  flags:           {flags}")?;
    }
    writeln!(out, "...")
}

/// Scripts match plain names in this file, so quotes are added only where YAML would not read text.
fn scalar(name: &str) -> String {
    let is_identifier = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let keywords = ["null", "true", "false", "yes", "no", "on", "off", "y", "n"];
    if is_identifier && !keywords.iter().any(|keyword| name.eq_ignore_ascii_case(keyword)) {
        return name.into();
    }
    // Only double quotes have escapes, and JSON's are among them.
    if name.contains(is_active) {
        return json::string(name);
    }
    format!("'{}'", name.replace('\'', "''"))
}
