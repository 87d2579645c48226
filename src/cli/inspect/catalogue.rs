//! The records of some files as one list of types and one of sites.

use anyhow::{Result, ensure};
use std::collections::{BTreeMap, HashMap};
use typeart_layout::device::Device;
use typeart_layout::{
    Kind, MAX_NESTING, Member, Purpose, Record, Role, Shape, Site, Type, TypeHash, TypeRef, Unit,
};

/// As in the C API, where the ids below are kept for built-in types.
const FIRST_ID: usize = 256;

pub struct Catalogue {
    /// By name, each once. A declaration is left out if its definition is here.
    pub types: Vec<(TypeHash, Type)>,
    positions: HashMap<TypeHash, usize>,
    units: Vec<Unit>,
    pub devices: Vec<Device>,
}

impl Catalogue {
    pub fn new(records: Vec<Record>) -> Result<Self> {
        let mut all = BTreeMap::new();
        let (mut units, mut devices) = (Vec::new(), Vec::new());
        for record in records {
            match record {
                Record::Type(ty) => drop(all.insert(ty.hash(), ty)),
                Record::Unit(unit) => units.push(unit),
                Record::Device(device) => devices.push(device),
            }
        }
        let completions = completions(&all);
        let mut types: Vec<_> = all.into_iter().filter(|(hash, _)| !completions.contains_key(hash)).collect();
        types.sort_by(|a, b| a.1.name.cmp(&b.1.name));
        let mut positions: HashMap<_, _> =
            types.iter().enumerate().map(|(at, entry)| (entry.0, at)).collect();
        for (declaration, definition) in completions {
            positions.insert(declaration, positions[&definition]);
        }
        let catalogue = Self { types, positions, units, devices };
        let mut heights = vec![None; catalogue.types.len()];
        for position in 0..heights.len() {
            catalogue.height(position, 0, &mut heights)?;
        }
        Ok(catalogue)
    }

    /// How deeply the type at `position` nests, counted as the pass does. `depth` types hold it.
    fn height(&self, position: usize, depth: u32, known: &mut [Option<u32>]) -> Result<u32> {
        let ty = &self.types[position].1;
        let mut height = known[position].unwrap_or(u32::from(!ty.members.is_empty()));
        ensure!(depth + height <= MAX_NESTING, "types nest more than {MAX_NESTING} deep, at {:?}", ty.name);
        if known[position].is_none() {
            for inner in ty.members.iter().filter_map(|member| self.position(member.ty)) {
                height = height.max(1 + self.height(inner, depth + 1, known)?);
            }
            known[position] = Some(height);
        }
        Ok(height)
    }

    fn position(&self, ty: TypeRef) -> Option<usize> {
        let TypeRef::Named(hash) = ty else { return None };
        self.positions.get(&hash).copied()
    }

    /// The name and size of a type. One whose record is not in these files is as good as bytes.
    fn facts(&self, ty: TypeRef) -> (&str, u64) {
        match (ty, self.position(ty)) {
            (_, Some(position)) => (&self.types[position].1.name, self.types[position].1.size),
            (TypeRef::Builtin(builtin), _) => (builtin.name(), builtin.size()),
            _ => self.facts(TypeRef::BYTES),
        }
    }

    pub fn name(&self, ty: TypeRef) -> &str {
        self.facts(ty).0
    }

    /// A built-in type's id is that of the C API. The others hold only within this listing.
    pub fn id(&self, ty: TypeRef) -> usize {
        match ty {
            TypeRef::Builtin(builtin) => builtin as usize,
            TypeRef::Named(_) => self.position(ty).map_or(0, |position| FIRST_ID + position),
        }
    }

    pub fn bytes(&self, member: &Member) -> u64 {
        self.facts(member.ty).1.saturating_mul(member.count)
    }

    /// How many elements a site holds, where the compiler knew it.
    pub fn count(&self, site: &Site) -> Option<u64> {
        let count = site.bytes?.checked_sub(site.header.into())?.checked_div(self.facts(site.ty).1)?;
        Some(if site.shape == Shape::Flexible { 1 } else { count })
    }

    pub fn sites(&self) -> impl Iterator<Item = (&Unit, &Site)> {
        let all = self.units.iter().flat_map(|unit| unit.sites.iter().map(move |site| (unit, site)));
        // Such a site only tells the runtime of a derived type of Fortran's.
        let is_type = |site: &Site| site.purpose == Purpose::Wrapper && site.line == 0;
        all.filter(move |(_, site)| !site.purpose.is_remark() && !is_type(site))
    }

    /// The runs of bytes that no member covers, as offset and size.
    pub fn padding(&self, ty: &Type) -> Vec<(u64, u64)> {
        if ty.kind == Kind::Declaration {
            return Vec::new();
        }
        let spans = ty.members.iter().map(|member| (member.offset, self.bytes(member)));
        let mut covered = 0;
        let gap = |(offset, bytes): (u64, u64)| {
            let gap = (offset > covered).then(|| (covered, offset - covered));
            covered = covered.max(offset.saturating_add(bytes));
            gap
        };
        spans.chain([(ty.size, 0)]).filter_map(gap).collect()
    }
}

/// The definition of each declaration. Two C files may define one tag differently, and then neither counts.
fn completions(types: &BTreeMap<TypeHash, Type>) -> HashMap<TypeHash, TypeHash> {
    let named = || types.iter().filter(|(_, ty)| !ty.key.is_empty());
    let mut definitions = HashMap::new();
    for (&hash, ty) in named().filter(|(_, ty)| ty.kind != Kind::Declaration) {
        definitions.entry(&ty.key).and_modify(|only| *only = None).or_insert(Some(hash));
    }
    let complete = |(&hash, ty): (&TypeHash, &Type)| {
        let definition = (*definitions.get(&ty.key)?)?;
        (ty.size == 0 || ty.size == types[&definition].size).then_some((hash, definition))
    };
    named().filter(|(_, ty)| ty.kind == Kind::Declaration).filter_map(complete).collect()
}

// These words are fields of the JSON output, so they never change.

pub fn kind_name(kind: Kind) -> &'static str {
    match kind {
        Kind::Struct => "struct",
        Kind::Union => "union",
        Kind::Enum => "enum",
        Kind::Vector => "vector",
        Kind::Declaration => "declaration",
    }
}

pub fn role_name(role: Role) -> &'static str {
    match role {
        Role::Field => "field",
        Role::Array => "array",
        Role::Base => "base",
        Role::BitField(_) => "bit-field",
    }
}

pub fn purpose_name(purpose: Purpose) -> &'static str {
    match purpose {
        Purpose::Heap => "heap",
        Purpose::Wrapper => "wrapper",
        Purpose::Stack => "stack",
        Purpose::Global => "global",
        Purpose::ThreadLocal => "thread-local",
        Purpose::Free => "free",
        Purpose::Call => "call",
        Purpose::Argument => "argument",
        Purpose::View => "view",
        Purpose::Owner => "owner",
        Purpose::Directory
        | Purpose::Spelling
        | Purpose::Fortran
        | Purpose::UnusedAllocator
        | Purpose::UsedAllocator => "remark",
    }
}

/// Frees and calls use memory that another site has typed.
pub fn has_type(site: &Site) -> bool {
    !matches!(site.purpose, Purpose::Free | Purpose::Call | Purpose::Owner)
}
