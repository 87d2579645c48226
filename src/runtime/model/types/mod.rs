//! The process's types, and their ids in the C API. A type is never forgotten, since heap blocks outlive
//! the library that allocated them.

pub mod legacy;
mod nesting;

pub use nesting::Budget;

use crate::index::Table;
use nesting::{Holders, Summary};
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{CStr, CString};
use std::ptr::{self, null_mut};
use std::sync::atomic::{AtomicI32, AtomicPtr, AtomicU32, AtomicUsize, Ordering};
use typeart_layout::{self as layout, Builtin, Kind, Role, TypeHash, TypeRef};

pub const FIRST_NAMED_ID: i32 = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Builtin(Builtin),
    /// A `Kind::Declaration` that [`Type::actual`] returns is opaque: its bytes may hold anything.
    Named(Kind),
}

pub struct Member {
    pub name: String,
    pub offset: usize,
    /// 0 for a flexible array member.
    pub count: usize,
    pub role: Role,
    /// An earlier member has the same type in the same bytes, so a search can pass this one over.
    pub is_repeat: bool,
    declared: &'static Type,
}

impl Member {
    pub fn ty(&self) -> &'static Type {
        self.declared.actual()
    }

    pub fn size(&self) -> usize {
        self.count.saturating_mul(self.declared.size)
    }
}

/// The members as the C API shows them: in parallel arrays, with one for each unit of bit-fields.
pub struct Columns {
    pub members: Vec<usize>,
    pub offsets: Vec<usize>,
    /// Filled when asked for, since a member's definition may come later. One for each API version.
    pub counts: [Vec<AtomicUsize>; 2],
    pub ids: [Vec<AtomicI32>; 2],
}

pub struct Type {
    pub id: i32,
    pub form: Form,
    pub size: usize,
    /// In order of offset. They may overlap.
    pub members: Vec<Member>,
    /// A struct whose members each have bytes of their own.
    pub is_disjoint: bool,
    /// It holds no declaration that a later unit could complete.
    pub is_settled: bool,
    pub columns: Columns,
    /// Made with the type, since a query may not allocate.
    pub legacy_name: &'static CStr,
    name: &'static CStr,
    summary: AtomicU32,
    /// For a declaration: null, its definition, or itself if it is to stay opaque, as when two
    /// definitions compete.
    definition: AtomicPtr<Type>,
}

const NAME_BYTES: usize = 24;

/// A C string, made at compile time.
pub const fn terminated<const BYTES: usize>(text: &str) -> [u8; BYTES] {
    assert!(text.len() < BYTES);
    let mut bytes = [0; BYTES];
    bytes.split_at_mut(text.len()).0.copy_from_slice(text.as_bytes());
    bytes
}

static BUILTIN_NAMES: [[u8; NAME_BYTES]; Builtin::ALL.len()] = {
    let mut names = [[0; NAME_BYTES]; _];
    let mut id = 0;
    while id < names.len() {
        names[id] = terminated(Builtin::ALL[id].name());
        id += 1;
    }
    names
};

static BUILTINS: [Type; Builtin::ALL.len()] = {
    let mut types = [const { Type::scalar(Builtin::Unknown, c"") }; _];
    let mut id = 0;
    while id < types.len() {
        let Ok(name) = CStr::from_bytes_until_nul(&BUILTIN_NAMES[id]) else { panic!("a name is too long") };
        std::mem::forget(std::mem::replace(&mut types[id], Type::scalar(Builtin::ALL[id], name)));
        id += 1;
    }
    types
};

static NAMED: Table<AtomicPtr<Type>> = Table::new();

impl Type {
    const fn scalar(builtin: Builtin, name: &'static CStr) -> Self {
        Self {
            id: builtin.id(),
            form: Form::Builtin(builtin),
            size: builtin.size() as usize,
            members: Vec::new(),
            is_disjoint: false,
            is_settled: true,
            columns: Columns {
                members: Vec::new(),
                offsets: Vec::new(),
                counts: [Vec::new(), Vec::new()],
                ids: [Vec::new(), Vec::new()],
            },
            legacy_name: name,
            name,
            summary: Summary::of(Form::Builtin(builtin)).shared(),
            definition: AtomicPtr::new(null_mut()),
        }
    }

    pub const fn builtin(builtin: Builtin) -> &'static Self {
        &BUILTINS[builtin as usize]
    }

    pub const fn bytes() -> &'static Self {
        Self::builtin(Builtin::Unknown)
    }

    pub fn from_id(id: i32) -> Option<&'static Self> {
        let index = usize::try_from(id).ok()?;
        // SAFETY: the table holds null or a leaked type.
        BUILTINS
            .get(index)
            .or_else(|| unsafe { NAMED.get(index)?.load(Ordering::Acquire).as_ref() })
            .map(Self::actual)
    }

    /// The definition, if this is a declaration that another file has completed.
    #[inline]
    pub fn actual(&'static self) -> &'static Self {
        // SAFETY: the pointer is null or a leaked type.
        unsafe { self.definition.load(Ordering::Acquire).as_ref() }.unwrap_or(self)
    }

    pub fn c_name(&self) -> &'static CStr {
        self.name
    }

    pub fn name(&self) -> &'static str {
        self.name.to_str().expect("names are made from strings")
    }

    /// Whether this is [`Self::bytes`], the type of memory that has none.
    #[inline(always)]
    pub fn is_bytes(&self) -> bool {
        self.id == Builtin::Unknown.id()
    }

    pub fn is(&self, other: &Self) -> bool {
        ptr::eq(self, other)
    }

    #[inline]
    pub fn is_raw_storage(&self) -> bool {
        match self.form {
            Form::Builtin(builtin) => builtin.is_raw_storage(),
            Form::Named(Kind::Enum) => self.name == c"std::byte",
            // These hold integers of any width.
            Form::Named(Kind::Vector) => [c"__m64", c"__m128i", c"__m256i", c"__m512i"].contains(&self.name),
            Form::Named(_) => false,
        }
    }

    pub fn is_record(&self) -> bool {
        matches!(self.form, Form::Named(Kind::Struct | Kind::Union | Kind::Declaration))
    }

    /// Whether an object of this type has one of `other` at its very start. True also where there are too many
    /// alternatives to rule it out.
    pub fn begins_with(&self, other: &Self) -> bool {
        self.may_begin(&|ty| ty.is(other), &mut Budget::new())
    }

    /// As [`Self::begins_with`], for any type that `is_wanted`.
    pub fn may_begin(&self, is_wanted: &impl Fn(&Self) -> bool, budget: &mut Budget) -> bool {
        let mut ty = self;
        while !is_wanted(ty) {
            let leading = ty.members.iter().take_while(|member| member.offset == 0);
            let mut leading = leading.filter(|member| !member.is_repeat).map(Member::ty);
            let Some(first) = leading.next() else { return false };
            if leading.any(|other| budget.branch(|budget| other.may_begin(is_wanted, budget)).unwrap_or(true))
            {
                break;
            }
            ty = first;
        }
        true
    }

    /// The array that ends this struct, with its offset: what a flexible block extends.
    pub fn tail(&self) -> Option<(usize, &Member)> {
        let (mut ty, mut offset) = (self, 0usize);
        loop {
            let last = ty.members.last().filter(|_| ty.form == Form::Named(Kind::Struct))?;
            offset = offset.checked_add(last.offset)?;
            if last.role == Role::Array {
                return Some((offset, last));
            }
            ty = last.ty();
        }
    }

    /// A base may be cut short, by packing. Any other member that overhangs would give answers beyond a block.
    fn holds_its_members(&self) -> bool {
        let fits = |member: &Member| {
            let is_base = member.role == Role::Base && member.count == 1;
            is_base || member.offset.saturating_add(member.size()) <= self.size
        };
        self.members.iter().all(fits)
    }

    /// Whether the two describe one type, if need be with a declaration in place of a definition.
    fn same_layout(&self, other: &Self) -> bool {
        let same = |(a, b): (&Member, &Member)| {
            (a.offset, a.count, a.role, &a.name) == (b.offset, b.count, b.role, &b.name) && a.ty().is(b.ty())
        };
        (self.form, self.size, self.name) == (other.form, other.size, other.name)
            && self.members.len() == other.members.len()
            && self.members.iter().zip(&other.members).all(same)
    }

    fn complete_with(&'static self, definition: &'static Self, holders: &mut Holders) {
        if self.size == 0 || self.size == definition.size {
            let first = self.definition.load(Ordering::Relaxed).is_null();
            let completes = first && holders.redefine(self, definition);
            if !completes {
                holders.redefine(self, self);
            }
            let actual = if completes { definition } else { self };
            self.definition.store(ptr::from_ref(actual).cast_mut(), Ordering::Release);
        }
    }
}

impl Columns {
    fn of(members: &[Member]) -> Self {
        let shares_unit = |index: usize| {
            let pair = &members[index.saturating_sub(1)..=index];
            matches!(pair, [a, b] if a.offset == b.offset && pair.iter().all(|m| matches!(m.role, Role::BitField(_))))
        };
        let shown: Vec<usize> = (0..members.len()).filter(|&index| !shares_unit(index)).collect();
        Self {
            offsets: shown.iter().map(|&index| members[index].offset).collect(),
            counts: [(); 2].map(|()| shown.iter().map(|_| AtomicUsize::new(0)).collect()),
            ids: [(); 2].map(|()| shown.iter().map(|_| AtomicI32::new(0)).collect()),
            members: shown,
        }
    }
}

/// Gives each distinct type one [`Type`].
pub struct Registry {
    by_hash: BTreeMap<TypeHash, &'static Type>,
    by_key: BTreeMap<String, Vec<&'static Type>>,
    holders: Holders,
    next_id: i32,
}

impl Registry {
    pub const fn new() -> Self {
        Self {
            by_hash: BTreeMap::new(),
            by_key: BTreeMap::new(),
            holders: Holders::new(),
            next_id: FIRST_NAMED_ID,
        }
    }

    /// Bytes, if the type was not added.
    pub fn get(&self, ty: TypeRef) -> &'static Type {
        match ty {
            TypeRef::Builtin(builtin) => Type::builtin(builtin),
            TypeRef::Named(hash) => self.by_hash.get(&hash).copied().unwrap_or(Type::bytes()),
        }
    }

    /// The types of the members must have been added before. A type that cannot be trusted is made opaque.
    pub fn add(&mut self, described: layout::Type) {
        self.add_as(described.hash(), described);
    }

    /// Adds a device's type, which must not complete a declaration of the host's.
    pub fn add_foreign(&mut self, described: layout::Type) {
        self.add_as(described.hash(), layout::Type { key: String::new(), ..described });
    }

    fn add_as(&mut self, hash: TypeHash, described: layout::Type) {
        if self.by_hash.contains_key(&hash) {
            return;
        }
        let mut key = described.key.clone();
        let is_missing = |ty| matches!(ty, TypeRef::Named(hash) if !self.by_hash.contains_key(&hash));
        let lacks_a_member = described.members.iter().any(|member| is_missing(member.ty));
        let mut ty = self.convert(described);
        // Bytes in a member's place would leave the rest of it as padding, which nothing matches.
        if lacks_a_member || ty.summary().is_too_deep() || !ty.holds_its_members() {
            key.clear();
            let (name, size) = (ty.name().into(), ty.size as u64);
            ty = self.convert(layout::Type {
                name,
                key: String::new(),
                kind: Kind::Declaration,
                size,
                members: Vec::new(),
            });
        }
        let namesakes = self.by_key.get(&key).filter(|_| !key.is_empty()).map_or(&[][..], Vec::as_slice);
        if let Some(&known) = namesakes.iter().find(|known| known.same_layout(&ty)) {
            self.by_hash.insert(hash, known);
            return;
        }
        let Some(slot) = NAMED.get_or_map(ty.id as usize) else { return };
        let ty: &'static Type = Box::leak(Box::new(ty));
        slot.store(ptr::from_ref(ty).cast_mut(), Ordering::Release);
        self.next_id += 1;
        ty.members.iter().for_each(|member| self.holders.note(ty, member.declared));
        let declares = |ty: &Type| ty.form == Form::Named(Kind::Declaration);
        for &other in namesakes {
            match (declares(ty), declares(other)) {
                (true, false) => ty.complete_with(other, &mut self.holders),
                (false, true) => other.complete_with(ty, &mut self.holders),
                _ => {}
            }
        }
        self.by_hash.insert(hash, ty);
        if !key.is_empty() {
            self.by_key.entry(key).or_default().push(ty);
        }
    }

    fn convert(&self, described: layout::Type) -> Type {
        let mut seen = BTreeSet::new();
        let convert = |member: layout::Member| Member {
            is_repeat: !seen.insert((
                member.offset,
                member.count,
                self.get(member.ty).id,
                matches!(member.role, Role::BitField(_)),
            )),
            name: member.name,
            offset: member.offset as usize,
            count: member.count as usize,
            role: member.role,
            declared: self.get(member.ty),
        };
        let mut members: Vec<Member> = described.members.into_iter().map(convert).collect();
        members.sort_by_key(|member| member.offset);
        let leak = |name: String| &*Box::leak(CString::new(name).unwrap_or_default().into_boxed_c_str());
        Type {
            id: self.next_id,
            form: Form::Named(described.kind),
            size: described.size as usize,
            is_disjoint: described.kind == Kind::Struct
                && members.iter().all(|member| member.size() != 0)
                && members.is_sorted_by(|a, b| a.offset.saturating_add(a.size()) <= b.offset),
            is_settled: described.kind != Kind::Declaration
                && members.iter().all(|member| member.declared.is_settled),
            columns: Columns::of(&members),
            legacy_name: leak(legacy::name_of(described.kind, &described.name, &members)),
            name: leak(described.name),
            summary: (members.iter().map(|member| member.declared.summary()))
                .fold(Summary::of(Form::Named(described.kind)), Summary::holding)
                .shared(),
            members,
            definition: AtomicPtr::new(null_mut()),
        }
    }
}
