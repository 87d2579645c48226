//! The listing as JSON. docs/inspect.md describes the fields.

use super::catalogue::{Catalogue, has_type, kind_name, purpose_name, role_name};
use crate::cli::json_text;
use serde_json::{Value, json};
use std::io::{self, Write};
use typeart_layout::{Member, Role, Site, Type, TypeHash, TypeRef, Unit};

/// Fields may be added under one version; none is removed or changes its meaning.
const VERSION: u32 = 1;

/// A value whose lists are made while they are written. Each item spells out names that a file holds only
/// once, so all of them together need not fit in memory.
pub struct Lazy<'a> {
    value: Value,
    lists: Vec<(&'static str, Box<dyn Iterator<Item = Lazy<'a>> + 'a>)>,
}

impl From<Value> for Lazy<'_> {
    fn from(value: Value) -> Self {
        Self { value, lists: Vec::new() }
    }
}

impl<'a> Lazy<'a> {
    /// The items take the place of a field that the object already has.
    pub fn list(mut self, field: &'static str, items: impl Iterator<Item: Into<Self>> + 'a) -> Self {
        self.lists.push((field, Box::new(items.map(|item| item.into()))));
        self
    }

    /// As [`json_text`] would. `margin` is a line end and the value's own indentation.
    fn write(mut self, margin: &str, out: &mut impl Write) -> io::Result<()> {
        let Some(fields) = self.value.as_object().filter(|_| !self.lists.is_empty()) else {
            return write!(out, "{}", json_text(&self.value).replace('\n', margin));
        };
        let (field_margin, item_margin) = (format!("{margin}  "), format!("{margin}    "));
        for (index, (name, value)) in fields.iter().enumerate() {
            let before = if index == 0 { '{' } else { ',' };
            write!(out, "{before}{field_margin}{}: ", json_text(&json!(name)))?;
            let items = self.lists.iter_mut().filter(|list| list.0 == name).flat_map(|list| &mut list.1);
            let mut has_items = false;
            for item in items {
                write!(out, "{}{item_margin}", if has_items { ',' } else { '[' })?;
                item.write(&item_margin, out)?;
                has_items = true;
            }
            match has_items {
                true => write!(out, "{field_margin}]")?,
                false => Self::from(value.clone()).write(&field_margin, out)?,
            }
        }
        write!(out, "{margin}}}")
    }
}

pub fn write(catalogue: &Catalogue, out: &mut impl Write) -> io::Result<()> {
    Lazy::from(json!({"version": VERSION, "types": [], "sites": [], "kernels": [], "variables": []}))
        .list("types", catalogue.types.iter().map(|(hash, ty)| self::ty(catalogue, *hash, ty)))
        .list("sites", catalogue.sites().map(|(unit, site)| self::site(catalogue, unit, site)))
        .list("kernels", super::device::kernels(catalogue))
        .list("variables", super::device::variables(catalogue))
        .write("\n", out)?;
    writeln!(out)
}

fn ty<'a>(catalogue: &'a Catalogue, hash: TypeHash, ty: &'a Type) -> Lazy<'a> {
    let padding =
        catalogue.padding(ty).into_iter().map(|(offset, size)| json!({"offset": offset, "size": size}));
    let object = json!({
        "name": ty.name,
        "id": catalogue.id(TypeRef::Named(hash)),
        "hash": hash.to_string(),
        "kind": kind_name(ty.kind),
        "size": ty.size,
        "members": [],
        "padding": padding.collect::<Value>(),
    });
    Lazy::from(object).list("members", ty.members.iter().map(|member| self::member(catalogue, member)))
}

fn member(catalogue: &Catalogue, member: &Member) -> Value {
    let mut value = json!({
        "name": member.name,
        "kind": role_name(member.role),
        "offset": member.offset,
        "size": catalogue.bytes(member),
        "type": catalogue.name(member.ty),
        "type_id": catalogue.id(member.ty),
        "count": member.count,
    });
    if let Role::BitField(bits) = member.role {
        value["bit_offset"] = bits.offset.into();
        value["bit_width"] = bits.width.into();
    }
    value
}

fn site(catalogue: &Catalogue, unit: &Unit, site: &Site) -> Value {
    json!({
        "kind": purpose_name(site.purpose),
        "name": unit.text(site.name),
        "type": has_type(site).then(|| catalogue.name(site.ty)),
        "type_id": has_type(site).then(|| catalogue.id(site.ty)),
        "count": catalogue.count(site),
        "file": unit.text(site.file),
        "line": site.line,
        "column": site.column,
        "function": unit.text(site.function),
        "unit": unit.source,
    })
}
