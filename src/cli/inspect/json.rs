//! The listing as JSON. docs/inspect.md describes the fields.

use super::catalogue::{Catalogue, has_type, kind_name, purpose_name, role_name};
use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::{Value, json};
use std::cell::RefCell;
use std::io::{self, Write};
use typeart_layout::{Member, Role, Site, Type, TypeHash, TypeRef, Unit};

/// Fields may be added under one version; none is removed or changes its meaning.
const VERSION: u32 = 1;

/// A value whose lists are made while they are written. Each item spells out names that a file holds only
/// once, so all of them together need not fit in memory.
pub struct Lazy<'a> {
    value: Value,
    lists: Vec<(&'static str, List<'a>)>,
}

/// It can be written once.
struct List<'a>(RefCell<Box<dyn Iterator<Item = Lazy<'a>> + 'a>>);

impl From<Value> for Lazy<'_> {
    fn from(value: Value) -> Self {
        Self { value, lists: Vec::new() }
    }
}

impl<'a> Lazy<'a> {
    /// The items take the place of a field that the object already has.
    pub fn list(mut self, field: &'static str, items: impl Iterator<Item: Into<Self>> + 'a) -> Self {
        self.lists.push((field, List(RefCell::new(Box::new(items.map(|item| item.into()))))));
        self
    }
}

impl Serialize for List<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(&mut *self.0.borrow_mut())
    }
}

impl Serialize for Lazy<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Some(fields) = self.value.as_object() else { return self.value.serialize(serializer) };
        let mut object = serializer.serialize_map(None)?;
        for (name, value) in fields {
            match self.lists.iter().find(|(field, _)| field == name) {
                Some((_, list)) => object.serialize_entry(name, list)?,
                None => object.serialize_entry(name, value)?,
            }
        }
        object.end()
    }
}

pub fn write(catalogue: &Catalogue, out: &mut impl Write) -> io::Result<()> {
    let listing =
        Lazy::from(json!({"version": VERSION, "types": [], "sites": [], "kernels": [], "variables": []}))
            .list("types", catalogue.types.iter().map(|(hash, ty)| self::ty(catalogue, *hash, ty)))
            .list("sites", catalogue.sites().map(|(unit, site)| self::site(catalogue, unit, site)))
            .list("kernels", super::device::kernels(catalogue))
            .list("variables", super::device::variables(catalogue));
    crate::cli::json::write(&listing, out)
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
