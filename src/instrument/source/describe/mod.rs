//! Makes descriptors from debug information.
//!
//! Typedefs and qualifiers vanish, arrays of any rank are flattened, and every pointer is one built-in. So a type
//! leads only to the types that it holds by value, and the descriptors form no cycle. A descriptor is known by a hash
//! of its contents, by which the linker merges those of different files. What cannot be described is bytes.

pub mod fortran;

use crate::llvm::{Facts, Node, dwarf};
use crate::source::marker::{Fact, Markers};
use crate::source::{naming, spelling};
use foldhash::{HashMap, HashSet};
use std::ops::Range;
use typeart_layout::frontend::STD_STORAGE_CLASSES;
use typeart_layout::{Bits, Builtin, Kind, MAX_NESTING, Member, Role, Type, TypeHash, TypeRef};

/// These are typedefs in C and types of their own in C++. Both get the same built-in.
const CHARACTERS: &[(&str, Builtin)] = &[
    ("wchar_t", Builtin::WChar),
    ("char8_t", Builtin::Char8),
    ("char16_t", Builtin::Char16),
    ("char32_t", Builtin::Char32),
];

/// A type as a run of equal elements: `double[2][3]` has the element `double` and the size 48.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Layout {
    pub element: TypeRef,
    pub element_size: u64,
    /// Of all the elements. 0 if that varies or is not known.
    pub size: u64,
    pub is_array: bool,
}

impl Layout {
    fn one(element: TypeRef, size: u64) -> Self {
        Self { element, element_size: size, size, is_array: false }
    }

    fn filled(builtin: Builtin, size: u64) -> Self {
        Self {
            size,
            is_array: size != builtin.size(),
            ..Self::one(TypeRef::Builtin(builtin), builtin.size())
        }
    }

    fn bytes(size: u64) -> Self {
        Self::filled(Builtin::Unknown, size)
    }

    fn member(self, name: String, offset: u64) -> Member {
        let (count, role) = if self.is_array {
            (self.size / self.element_size.max(1), Role::Array)
        } else {
            (1, Role::Field)
        };
        Member { name, offset, ty: self.element, count, role }
    }
}

fn scalar(facts: &Facts) -> Builtin {
    use Builtin::*;
    let family: &[Builtin] = match (facts.encoding, &*facts.name.get()) {
        (_, "wchar_t") => &[WChar, Char16],
        (_, "__bf16") => &[BFloat16],
        (_, "__float128") => &[Quad],
        (dwarf::BOOLEAN, _) => &[Bool, UInt16, UInt32, UInt64],
        (dwarf::SIGNED_CHAR, _) => &[Char],
        (dwarf::UNSIGNED_CHAR, "char") => &[Char],
        (dwarf::UNSIGNED_CHAR, _) => &[UChar],
        (dwarf::UTF, _) => &[Char8, Char16, Char32],
        (dwarf::SIGNED, _) => &[Int8, Int16, Int32, Int64, Int128],
        (dwarf::UNSIGNED, _) => &[UInt8, UInt16, UInt32, UInt64, UInt128],
        (dwarf::FLOAT, _) => &[Float8, Float16, Float32, Float64, Float128],
        (dwarf::COMPLEX_FLOAT, _) => &[Complex64, Complex128, Complex256],
        _ => &[],
    };
    family.iter().copied().find(|builtin| builtin.size() == facts.size_bits / 8).unwrap_or(Unknown)
}

/// Whether the type is declared in a class of the C++ library whose name starts so.
fn is_nested_in(facts: &Facts, class: &str) -> bool {
    facts.scope.is_some_and(|scope| scope.facts().name.get().starts_with(class))
        && naming::is_in_standard_library(facts)
}

pub fn is_alias(facts: &Facts) -> bool {
    use dwarf::*;
    matches!(facts.tag, TYPEDEF | TEMPLATE_ALIAS | CONST | VOLATILE | RESTRICT | ATOMIC)
}

/// The type without typedefs and qualifiers. `None` is `void`.
pub fn underlying(mut node: Option<Node>) -> Option<Node> {
    while let Some(facts) = node.map(Node::facts).filter(is_alias) {
        node = facts.base;
    }
    node
}

/// What a layout depends on, and so the key under which it is kept.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Request {
    node: Node,
    /// For `typedef struct { ... } name`: the typedef, whose name the type takes.
    alias: Option<Node>,
    /// Whether it is a base class, which leaves its virtual bases to the most derived class.
    as_base: bool,
}

/// The bytes that some members take: for each start, in order, the furthest end up to there.
struct Taken(Vec<(u64, u64)>);

impl Taken {
    fn new(ranges: impl Iterator<Item = (u64, u64)>) -> Self {
        let mut ranges: Vec<_> = ranges.collect();
        ranges.sort_unstable();
        (1..ranges.len()).for_each(|index| ranges[index].1 = ranges[index].1.max(ranges[index - 1].1));
        Self(ranges)
    }

    fn overlaps(&self, range: &Range<u64>) -> bool {
        let earlier = &self.0[..self.0.partition_point(|&(start, _)| start < range.end)];
        earlier.last().is_some_and(|&(_, end)| end > range.start)
    }
}

/// The descriptors of one module.
pub struct Types {
    layouts: HashMap<Request, Layout>,
    /// Each with how deeply it nests.
    described: HashMap<TypeHash, (Type, u32)>,
    /// For each class, its virtual bases and their offsets. Only markers have these.
    virtual_bases: HashMap<Node, Vec<(Node, u64)>>,
    /// What was last asked for that has each element, with its typedefs.
    written: HashMap<TypeRef, Node>,
    depth: u32,
    pub is_fortran: bool,
    /// The array components of each derived type, with their bounds.
    pub components: HashMap<TypeRef, Vec<String>>,
}

impl Types {
    pub fn new(markers: &Markers) -> Self {
        let virtual_bases = markers.all().filter_map(|(_, marker)| {
            let Fact::Bases(offsets) = &marker.fact else { return None };
            let bases = marker
                .types
                .iter()
                .skip(1)
                .zip(offsets)
                .filter_map(|(&base, &at)| Some((underlying(base)?, at)));
            Some((underlying(marker.first_type())?, bases.collect()))
        });
        Self {
            layouts: HashMap::default(),
            described: HashMap::default(),
            virtual_bases: virtual_bases.collect(),
            written: HashMap::default(),
            depth: 0,
            is_fortran: false,
            components: HashMap::default(),
        }
    }

    pub fn get(&self, ty: TypeRef) -> Option<&Type> {
        let TypeRef::Named(hash) = ty else { return None };
        self.described.get(&hash).map(|(ty, _)| ty)
    }

    /// The descriptors of `roots` and of all that they hold, each once and after those of its members.
    pub fn closure(&self, roots: impl IntoIterator<Item = TypeRef>) -> Vec<&Type> {
        fn visit<'a>(types: &'a Types, ty: TypeRef, seen: &mut HashSet<TypeRef>, all: &mut Vec<&'a Type>) {
            if let Some(described) = types.get(ty).filter(|_| seen.insert(ty)) {
                described.members.iter().for_each(|member| visit(types, member.ty, seen, all));
                all.push(described);
            }
        }
        let (mut seen, mut all) = (HashSet::default(), Vec::new());
        roots.into_iter().for_each(|root| visit(self, root, &mut seen, &mut all));
        all
    }

    /// Adds a type that holds only built-ins.
    pub fn add_flat(&mut self, ty: Type) {
        self.described.insert(ty.hash(), (ty, 1));
    }

    /// Adds a type from another module, after those of its members.
    pub fn adopt(&mut self, ty: Type) {
        let depth_of =
            |ty| if let TypeRef::Named(hash) = ty { self.described.get(&hash).map(|it| it.1) } else { None };
        let depth = 1 + ty.members.iter().filter_map(|member| depth_of(member.ty)).max().unwrap_or(0);
        self.described.entry(ty.hash()).or_insert((ty, depth));
    }

    pub fn size(&self, ty: TypeRef) -> u64 {
        match ty {
            TypeRef::Builtin(builtin) => builtin.size(),
            TypeRef::Named(_) => self.get(ty).map_or(0, |ty| ty.size),
        }
    }

    pub fn name(&self, ty: TypeRef) -> &str {
        match ty {
            TypeRef::Builtin(builtin) => builtin.name(),
            TypeRef::Named(_) => self.get(ty).map_or("", |ty| &ty.name),
        }
    }

    /// `None` is `void`, which is bytes.
    pub fn layout(&mut self, node: Option<Node>) -> Layout {
        if self.is_fortran {
            return self.of_fortran(node);
        }
        let layout = self.through_aliases(node, false);
        self.written.extend(node.filter(|_| self.depth == 0).map(|node| (layout.element, node)));
        layout
    }

    /// How the source spelled the type when [`Self::layout`] last gave it, if that differs from its name.
    pub fn spelling(&self, ty: TypeRef) -> Option<String> {
        spelling::spell(*self.written.get(&ty).filter(|_| ty != TypeRef::BYTES)?, self.name(ty))
    }

    fn through_aliases(&mut self, mut node: Option<Node>, as_base: bool) -> Layout {
        let (mut alias, mut character) = (None, None);
        while let Some(facts) = node.map(Node::facts).filter(is_alias) {
            // A member typedef, such as `vector<T>::value_type`, is not the name that users know the type by.
            if facts.tag == dwarf::TYPEDEF
                && !facts.scope.is_some_and(|scope| naming::is_record(&scope.facts()))
            {
                alias = node;
                character = character.or(CHARACTERS.iter().find(|(name, _)| *name == facts.name.get()));
            }
            node = facts.base;
        }
        let Some(node) = node else { return Layout::bytes(0) };
        let facts = node.facts();
        let size = facts.size_bits / 8;
        match facts.tag {
            dwarf::BASE => {
                let character =
                    character.map(|&(_, builtin)| builtin).filter(|builtin| builtin.size() == size);
                Layout::filled(character.unwrap_or_else(|| scalar(&facts)), size)
            }
            dwarf::POINTER | dwarf::REFERENCE | dwarf::RVALUE_REFERENCE | dwarf::POINTER_TO_MEMBER => {
                Layout::filled(Builtin::Pointer, size.max(Builtin::Pointer.size()))
            }
            dwarf::UNSPECIFIED => Layout::filled(Builtin::NullPointer, Builtin::NullPointer.size()),
            _ if self.depth >= MAX_NESTING => Layout::bytes(size),
            _ => {
                let request = Request { node, alias: alias.filter(|_| facts.name.get().is_empty()), as_base };
                if let Some(&known) = self.layouts.get(&request) {
                    return known;
                }
                self.depth += 1;
                let layout = self.compound(request, &facts);
                self.depth -= 1;
                self.layouts.insert(request, layout);
                layout
            }
        }
    }

    fn compound(&mut self, request: Request, facts: &Facts) -> Layout {
        let mut size = facts.size_bits / 8;
        let (kind, members) = match facts.tag {
            dwarf::ARRAY if facts.has(dwarf::VECTOR) => {
                let lane = self.layout(facts.base);
                let lanes = Node::items(facts.elements)
                    .into_iter()
                    .flatten()
                    .map(|range| range.facts().count)
                    .product::<u64>();
                let lanes =
                    Layout { size: size.min(lanes.saturating_mul(lane.size)), is_array: true, ..lane };
                (Kind::Vector, vec![lanes.member(String::new(), 0)])
            }
            dwarf::ARRAY => return Layout { size, is_array: true, ..self.layout(facts.base) },
            dwarf::ENUMERATION => {
                let integer =
                    if facts.base.is_some() { self.layout(facts.base) } else { Layout::bytes(size) };
                size = size.max(integer.size);
                (Kind::Enum, vec![integer.member(String::new(), 0)])
            }
            _ if !naming::is_record(facts) => return Layout::bytes(size),
            _ if facts.has(dwarf::DECLARATION)
                && request.as_base
                && self.virtual_bases.contains_key(&request.node) =>
            {
                // Its definition would put its virtual bases where the derived class keeps other things.
                return Layout::bytes(size);
            }
            _ if facts.has(dwarf::DECLARATION) => (Kind::Declaration, Vec::new()),
            _ => {
                if let Some(stored) = self.stored_in(facts) {
                    return stored;
                }
                let (members, own_size) = self.members(request, facts);
                if let Some(object) = self.shared_object(facts, &members) {
                    return object;
                }
                size = own_size;
                (if facts.tag == dwarf::UNION { Kind::Union } else { Kind::Struct }, members)
            }
        };
        let mut ty = Type { name: String::new(), key: String::new(), kind, size, members };
        self.set_name_and_key(&mut ty, facts, request.alias);
        if size != facts.size_bits / 8 {
            ty.key.clear();
        }
        self.add(ty)
    }

    /// Keeps the descriptor. One that nests too deeply is bytes.
    fn add(&mut self, ty: Type) -> Layout {
        let size = ty.size;
        let depth_of = |member: &Member| match member.ty {
            TypeRef::Named(hash) => self.described[&hash].1 + 1,
            TypeRef::Builtin(_) => 1,
        };
        let depth = ty.members.iter().map(depth_of).max().unwrap_or(0);
        if depth > MAX_NESTING {
            return Layout::bytes(size);
        }
        let hash = ty.hash();
        self.described.insert(hash, (ty, depth));
        Layout::one(TypeRef::Named(hash), size)
    }

    /// `make_shared<T>` keeps its T in a class or union with nothing else in it, which is described as the T.
    fn shared_object(&self, facts: &Facts, members: &[Member]) -> Option<Layout> {
        let size = facts.size_bits / 8;
        let fills = |member: &&Member| member.role == Role::Field && self.size(member.ty) == size;
        let object = members.first().filter(fills)?;
        is_nested_in(facts, "_Sp_counted_ptr_inplace<").then(|| Layout::one(object.ty, size))
    }

    /// The C++ library's storage classes are described as what they store, so that a `list<T>` node holds a
    /// T.
    fn stored_in(&mut self, facts: &Facts) -> Option<Layout> {
        if is_nested_in(facts, "aligned_storage<") {
            return Some(Layout::filled(Builtin::UChar, facts.size_bits / 8));
        }
        let name = facts.name.get();
        let (template, _) = name.split_once('<')?;
        if !STD_STORAGE_CLASSES.contains(&template) || !naming::is_in_standard_library(facts) {
            return None;
        }
        let argument = (*Node::items(facts.template_parameters).first()?)?.facts().base;
        Some(self.layout(argument)).filter(|stored| stored.size == facts.size_bits / 8)
    }

    /// The key joins a declaration in one file to its definition in another.
    fn set_name_and_key(&self, ty: &mut Type, facts: &Facts, alias: Option<Node>) {
        let (own, identifier) = (facts.name.get(), facts.identifier.get());
        if !own.is_empty() {
            ty.name = naming::qualified(facts);
            // A `struct point` outside any namespace has the key `point`, so that C and C++ agree on it.
            let is_plain = identifier.is_empty() || identifier == format!("_ZTS{}{own}", own.len());
            if !naming::is_private(facts) {
                ty.key = if is_plain { own } else { identifier }.into_owned();
            }
            return;
        }
        // In C++ a typedef gives its name to the type for linkage, even where the typedef is out of sight.
        let linked =
            identifier.strip_prefix("_ZTS").and_then(|name| naming::demangle(&format!("_Z{name}"), false));
        let linked = linked.filter(|name| !name.contains(['{', '(']));
        ty.name =
            linked.or(alias.map(|alias| naming::qualified(&alias.facts()))).unwrap_or_else(|| {
                match &ty.members[..] {
                    [lanes] if ty.kind == Kind::Vector => {
                        format!("vec{}:{}", lanes.count, self.name(lanes.ty))
                    }
                    _ => format!("{}{:.16}", naming::UNNAMED, ty.hash().to_string()),
                }
            });
    }

    /// Also returns the size, which for a base leaves out its virtual bases.
    fn members(&mut self, request: Request, facts: &Facts) -> (Vec<Member>, u64) {
        let (mut members, mut bit_fields, mut has_virtual_bases) = (Vec::new(), Vec::new(), false);
        for element in Node::items(facts.elements).into_iter().flatten().map(Node::facts) {
            let (name, offset) = (element.name.get(), element.offset_bits / 8);
            match element.tag {
                dwarf::INHERITANCE if element.has(dwarf::VIRTUAL) => has_virtual_bases = true,
                dwarf::INHERITANCE => {
                    let base = self.base(element.base, offset);
                    let complete = underlying(element.base).map_or(0, |base| base.facts().size_bits / 8);
                    has_virtual_bases |=
                        base.as_ref().is_some_and(|base| self.size(base.ty) * base.count < complete);
                    members.extend(base);
                }
                dwarf::MEMBER if element.has(dwarf::STATIC_MEMBER) => {}
                dwarf::MEMBER if element.has(dwarf::BIT_FIELD) => bit_fields.push(element),
                dwarf::MEMBER if name.starts_with("_vptr$") => {
                    members.push(Layout::filled(Builtin::VtablePointer, 8).member(name.into(), offset));
                }
                dwarf::MEMBER => members.push(self.layout(element.base).member(name.into(), offset)),
                _ => {}
            }
        }
        let mut size = facts.size_bits / 8;
        let ordinary = if facts.tag == dwarf::UNION { 0 } else { members.len() };
        let taken = Taken::new(members[..ordinary].iter().map(|member| (member.offset, self.end(member))));
        for field in bit_fields {
            let unit = self.bit_field(&field, &taken, size);
            members.push(unit);
        }
        let end = members.iter().map(|member| self.end(member)).max().unwrap_or(0);
        let placed = self.virtual_bases.get(&request.node).cloned();
        if has_virtual_bases || placed.is_some() {
            // Clang lists no vtable pointer in a class that has virtual bases and no virtual functions.
            if members.iter().all(|member| member.offset != 0) {
                members.push(Layout::filled(Builtin::VtablePointer, 8).member(String::new(), 0));
            }
            match placed {
                _ if request.as_base => size = end.max(8),
                Some(bases) => {
                    members.extend(bases.into_iter().filter_map(|(base, at)| self.base(Some(base), at)))
                }
                None => members.push(Layout::bytes(size.saturating_sub(end)).member(String::new(), end)),
            }
        }
        members.sort_by_key(|member| member.offset);
        // A base that is described as bytes ends at the next member, which may reuse its tail padding.
        for index in 1..members.len() {
            let room = members[index].offset - members[index - 1].offset;
            if let Member { ty: TypeRef::BYTES, role: Role::Base, count, .. } = &mut members[index - 1] {
                *count = room.min(*count);
            }
        }
        members.retain(|member| member.role != Role::Base || member.count != 0);
        (members, size)
    }

    fn end(&self, member: &Member) -> u64 {
        member.offset.saturating_add(member.count.saturating_mul(self.size(member.ty)))
    }

    /// An empty base takes no room, and is left out.
    fn base(&mut self, node: Option<Node>, offset: u64) -> Option<Member> {
        let layout = self.through_aliases(node, true);
        let name = naming::qualified(&underlying(node)?.facts());
        let is_empty =
            self.get(layout.element).is_some_and(|ty| ty.kind == Kind::Struct && ty.members.is_empty());
        (!is_empty).then(|| Member { role: Role::Base, ..layout.member(name, offset) })
    }

    /// A bit-field is described by the aligned unit of its declared type that holds it. Where ordinary
    /// members share that unit, as in `struct { char c; int b : 4; }`, it is described by its own bytes.
    fn bit_field(&mut self, field: &Facts, others: &Taken, size: u64) -> Member {
        let (first, end) = (field.offset_bits / 8, (field.offset_bits + field.size_bits).div_ceil(8));
        let declared = self.layout(field.base);
        let start = first - first % declared.size.max(1);
        let unit = start..start + declared.size;
        let (layout, offset) = if others.overlaps(&unit) || unit.end < end || unit.end > size {
            (Layout::bytes(end - first), first)
        } else {
            (declared, start)
        };
        let bits = Bits { offset: (field.offset_bits - 8 * offset) as u32, width: field.size_bits as u32 };
        Member { role: Role::BitField(bits), ..layout.member(field.name.get().into(), offset) }
    }
}
