//! The listing as JSON. docs/inspect.md describes the fields.

use super::catalogue::{Catalogue, has_type, kind_name, purpose_name, role_name};
use serde_json::{Value, json};
use std::io::{self, Write};
use typeart_layout::{Member, Role, Site, Type, TypeHash, TypeRef, Unit};

/// Fields may be added under one version; none is removed or changes its meaning.
const VERSION: u32 = 1;

pub fn write(catalogue: &Catalogue, out: &mut impl Write) -> io::Result<()> {
    let types: Vec<_> = catalogue.types.iter().map(|(hash, ty)| self::ty(catalogue, *hash, ty)).collect();
    let sites: Vec<_> = catalogue.sites().map(|(unit, site)| self::site(catalogue, unit, site)).collect();
    let (kernels, variables) = (super::device::kernels(catalogue), super::device::variables(catalogue));
    let listing = json!({"version": VERSION, "types": types, "sites": sites, "kernels": kernels, "variables": variables});
    writeln!(out, "{}", crate::cli::json_text(&listing))
}

fn ty(catalogue: &Catalogue, hash: TypeHash, ty: &Type) -> Value {
    let padding =
        catalogue.padding(ty).into_iter().map(|(offset, size)| json!({"offset": offset, "size": size}));
    json!({
        "name": ty.name,
        "id": catalogue.id(TypeRef::Named(hash)),
        "hash": hash.to_string(),
        "kind": kind_name(ty.kind),
        "size": ty.size,
        "members": ty.members.iter().map(|member| self::member(catalogue, member)).collect::<Value>(),
        "padding": padding.collect::<Value>(),
    })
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
