//! Types, sites and blocks for the tests of all layers.

use crate::index::Entry;
use crate::memory::heap;
use crate::model::{Origin, Site, SiteId, Type, units};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use typeart_layout::{self as described, Builtin, Kind, Member, Purpose, Role, Shape, TypeRef};

/// A member's name, offset, type and count.
pub type Field<'a> = (&'a str, u64, TypeRef, u64);

pub fn named(kind: Kind, size: u64, members: &[Field]) -> TypeRef {
    keyed("", kind, size, members)
}

/// A declaration and a definition with one key belong together.
pub fn keyed(key: &str, kind: Kind, size: u64, members: &[Field]) -> TypeRef {
    let member = |&(name, offset, ty, count): &Field| {
        let role = if count == 1 { Role::Field } else { Role::Array };
        Member { name: name.into(), offset, ty, count, role }
    };
    let members = members.iter().map(member).collect();
    let ty = described::Type { name: "record".into(), key: key.into(), kind, size, members };
    let hash = ty.hash();
    units::lock().types.add(ty);
    TypeRef::Named(hash)
}

pub fn of(builtin: Builtin) -> TypeRef {
    TypeRef::Builtin(builtin)
}

pub fn known(ty: TypeRef) -> &'static Type {
    units::lock().types.get(ty)
}

/// `struct { int id; double at[3]; float mass; }`
pub fn particle() -> TypeRef {
    let members = [
        ("id", 0, of(Builtin::Int32), 1),
        ("at", 8, of(Builtin::Float64), 3),
        ("mass", 32, of(Builtin::Float32), 1),
    ];
    named(Kind::Struct, 40, &members)
}

pub fn site(purpose: Purpose, ty: TypeRef, change: impl FnOnce(&mut Site)) -> SiteId {
    let mut site = Site::new(Box::leak(Box::new(Origin::nowhere(purpose))), known(ty));
    change(&mut site);
    site.add().unwrap()
}

/// The start of `size` bytes that no other test uses, and that are never read.
pub fn fresh_address(size: usize) -> usize {
    static NEXT: AtomicUsize = AtomicUsize::new(1 << 44);
    NEXT.fetch_add(size.next_multiple_of(1 << 17) + (1 << 17), Relaxed)
}

pub fn block_of(site: SiteId, size: usize) -> usize {
    let start = fresh_address(size);
    heap::record_unclaimed(Entry { start, size, site });
    start
}

pub fn block(ty: TypeRef, shape: Shape, size: usize) -> usize {
    block_of(site(Purpose::Heap, ty, |site| site.shape = shape), size)
}

pub fn array(ty: TypeRef, count: usize) -> usize {
    block(ty, Shape::Array, count * known(ty).size)
}
