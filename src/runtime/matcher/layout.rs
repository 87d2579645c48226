//! What an API expects of memory: scalars at offsets, with repetition left folded.

use super::signature::Sequence;
use crate::model::{Form, Member, Type};
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use typeart_layout::{Builtin, Kind, Role};

/// No offset is further from 0, so sums of a few offsets cannot overflow.
pub const REACH: i64 = 1 << 60;
/// How deep a layout may be once [`Layout::of`] has flattened it. The matcher recurses this far.
const MAX_DEPTH: u32 = 256;
/// A part that occurs once is replaced by its own parts, if it has no more than these.
const INLINED_PARTS: usize = 16;

static NEXT_IDENTITY: AtomicU64 = AtomicU64::new(0);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// Untyped: matches any memory.
    Byte,
    /// A character or a one-byte integer, which programs also use to mean bytes.
    Char,
    Bool,
    Signed,
    Unsigned,
    /// An integer of either sign: an enum, or a wide character.
    Integer,
    /// Fortran's, of more than one byte.
    Logical,
    /// An integer that may hold an address.
    Address,
    Pointer,
    /// A float in whichever format has its size.
    Float,
    /// A float of 16 bytes that is certainly in x87's extended format.
    Extended,
    /// One that is certainly IEEE's binary128.
    Quad,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scalar {
    pub class: Class,
    pub size: i64,
    /// What the API's user calls it.
    pub name: &'static str,
}

impl Scalar {
    /// The scalar that fills a built-in or an enum: for a complex number, one half.
    pub fn of(ty: &'static Type) -> Option<Self> {
        use Builtin::*;
        let builtin = match ty.form {
            Form::Builtin(builtin) => builtin,
            Form::Named(Kind::Enum) => {
                let integer = ty.members.first().and_then(|member| Self::of(member.ty()))?;
                let signless = matches!(integer.class, Class::Signed | Class::Unsigned);
                let class = if signless { Class::Integer } else { integer.class };
                return Some(Self { class, name: ty.name(), ..integer });
            }
            Form::Named(_) => return None,
        };
        let class = match builtin {
            Unknown => Class::Byte,
            Char | UChar | Int8 | UInt8 | Char8 => Class::Char,
            Bool => Class::Bool,
            Int16 | Int32 | Int64 | Int128 => Class::Signed,
            UInt16 | UInt32 | UInt64 | UInt128 => Class::Unsigned,
            Char16 | Char32 | WChar => Class::Integer,
            Logical16 | Logical32 | Logical64 => Class::Logical,
            Pointer | VtablePointer | Void | NullPointer => Class::Pointer,
            Float8 | Float16 | BFloat16 | Float32 | Float64 | Float128 => Class::Float,
            Complex64 | Complex128 | Complex256 => Class::Float,
            Quad | ComplexQuad => Class::Quad,
        };
        let halves = matches!(builtin, Complex64 | Complex128 | Complex256 | ComplexQuad);
        Some(Self { class, size: ty.size as i64 >> u8::from(halves), name: builtin.name() })
    }
}

/// `count` items, the first at `offset` and each `stride` bytes after the one before.
#[derive(Clone, Copy, Debug)]
pub struct Repeat<Item> {
    pub offset: i64,
    pub count: i64,
    pub stride: i64,
    pub item: Item,
}

pub type Part = Repeat<Arc<Layout>>;
pub type Run<'a> = Repeat<&'a Layout>;

impl<Item> Repeat<Item> {
    pub fn once(offset: i64, item: Item) -> Self {
        Self { offset, count: 1, stride: 0, item }
    }
}

impl Part {
    pub fn run(&self, shift: i64) -> Run<'_> {
        Run { offset: self.offset + shift, count: self.count, stride: self.stride, item: &self.item }
    }
}

impl Run<'_> {
    pub fn is_empty(&self) -> bool {
        self.count <= 0 || self.item.low == self.item.high
    }

    /// The range that `low..high` of an item sweeps over the run, cut off at [`REACH`].
    #[inline(always)]
    pub(super) fn sweep(&self, low: i64, high: i64) -> (i64, i64) {
        let last = (self.count - 1).saturating_mul(self.stride);
        let end = |within: i64, step: i64| {
            self.offset.saturating_add(within).saturating_add(step).clamp(-REACH, REACH)
        };
        (end(low, last.min(0)), end(high, last.max(0)))
    }

    /// From the first byte that the run touches to just after its last.
    #[inline(always)]
    pub fn span(&self) -> (i64, i64) {
        self.sweep(self.item.low, self.item.high)
    }

    #[inline(always)]
    pub fn is_dense(&self) -> bool {
        self.item.dense && (self.count == 1 || self.stride == self.item.high - self.item.low)
    }

    /// The bytes of all its scalars.
    #[inline(always)]
    pub fn size(&self) -> i64 {
        self.count.saturating_mul(self.item.size)
    }

    /// The offset and the size of a scalar that lies about `step / steps` of the way through a run that is not empty.
    pub fn scalar_at(mut self, step: i64, steps: i64) -> (i64, i64) {
        let pick = |count: i64| (i128::from(count - 1) * i128::from(step) / i128::from(steps)) as i64;
        loop {
            let offset = self.offset + pick(self.count) * self.stride;
            match self.item.parts.len() as i64 {
                0 => return (offset, self.item.size),
                parts => self = self.item.parts[pick(parts) as usize].run(offset),
            }
        }
    }
}

/// Whether the parts of a layout have to lie in one block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cohesion {
    Rigid,
    /// They may lie in several known blocks, as the rows of a matrix do.
    Rows,
    /// Their offsets may be differences between the addresses of unrelated objects.
    Loose,
}

/// A scalar if it has no parts and is not empty.
#[derive(Clone, Debug)]
pub struct Layout {
    pub(super) parts: Vec<Part>,
    /// The bytes of all its scalars.
    pub size: i64,
    pub(super) sequence: OnceLock<Arc<Sequence>>,
    pub(super) low: i64,
    pub(super) high: i64,
    /// The scalar that comes first, with its offset.
    pub(super) first: (i64, Scalar),
    /// The lowest and the highest offset at which a rigid piece has its first scalar.
    pub(super) pieces: (i64, i64),
    pub(super) cohesion: Cohesion,
    /// All scalars have the class and size of the first.
    pub(super) uniform: bool,
    /// They also follow one another without a gap.
    pub(super) dense: bool,
    /// Divides the offset of every scalar.
    pub(super) grain: i64,
    /// The number of parts at all levels.
    pub(super) weight: u64,
    /// No layout with other scalars has the same. The top bit marks a scalar.
    pub(super) identity: u64,
    depth: u32,
}

pub(super) fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a.abs() } else { gcd(b, a % b) }
}

impl Layout {
    pub const fn scalar(scalar: Scalar) -> Self {
        Self {
            parts: Vec::new(),
            size: scalar.size,
            sequence: OnceLock::new(),
            low: 0,
            high: scalar.size,
            first: (0, scalar),
            pieces: (0, 0),
            cohesion: Cohesion::Rigid,
            uniform: true,
            dense: true,
            grain: 0,
            weight: 1,
            identity: 1 << 63 | (scalar.size as u64) << 4 | scalar.class as u64,
            depth: 0,
        }
    }

    pub const fn bytes(size: i64) -> Self {
        Self::scalar(Scalar { class: Class::Byte, size, name: "bytes" })
    }

    /// `None` if the layout is too large or too deep to be checked.
    pub fn of(parts: impl IntoIterator<Item = Part>, cohesion: Cohesion) -> Option<Self> {
        let mut flat = Vec::new();
        for part in parts.into_iter().filter(|part| !part.run(0).is_empty()) {
            let (low, high) = part.run(0).span();
            if low == -REACH || high == REACH || part.offset.unsigned_abs() >= REACH as u64 {
                return None;
            }
            let inner = &part.item.parts;
            let keeps_cohesion = inner.len() == 1 || part.item.cohesion == cohesion;
            if part.count == 1 && (1..=INLINED_PARTS).contains(&inner.len()) && keeps_cohesion {
                flat.extend(inner.iter().map(|it| Part { offset: it.offset + part.offset, ..it.clone() }));
            } else {
                flat.push(Part { stride: if part.count == 1 { 0 } else { part.stride }, ..part });
            }
        }
        let Some(head) = flat.first() else { return Some(Self::bytes(0)) };
        let (first, scalar) = (head.offset + head.item.first.0, head.item.first.1);
        let (low, high) = head.run(0).span();
        let mut layout = Self {
            size: 0,
            low,
            high,
            first: (first, scalar),
            pieces: (first, first),
            ..Self::scalar(scalar)
        };
        let own = if flat.len() > 1 { cohesion } else { Cohesion::Rigid };
        layout.cohesion = flat.iter().map(|part| part.item.cohesion).fold(own, Ord::max);
        let mut end = low;
        for run in flat.iter().map(|part| part.run(0)) {
            let (item, (low, high)) = (run.item, run.span());
            (layout.low, layout.high) = (layout.low.min(low), layout.high.max(high));
            if layout.cohesion != Cohesion::Rigid {
                let (lowest, highest) = (run.offset + item.pieces.0, run.offset + item.pieces.1);
                layout.pieces = (layout.pieces.0.min(lowest), layout.pieces.1.max(highest));
            }
            let other = item.first.1;
            layout.uniform &= item.uniform && (other.class, other.size) == (scalar.class, scalar.size);
            layout.dense &= layout.uniform && run.is_dense() && low == end;
            layout.grain = [run.offset, run.stride, item.grain].into_iter().fold(layout.grain, gcd);
            layout.size = layout.size.saturating_add(run.count.saturating_mul(item.size));
            layout.weight = layout.weight.saturating_add(item.weight);
            layout.depth = layout.depth.max(item.depth + 1);
            end = high;
        }
        let in_reach = flat.iter().all(|part| part.offset.unsigned_abs() < REACH as u64);
        layout.parts = flat;
        layout.identity = NEXT_IDENTITY.fetch_add(1, Relaxed);
        (in_reach && layout.depth <= MAX_DEPTH).then_some(layout)
    }

    /// The scalars of one object of a type. Unions, bit-fields and opaque types are bytes.
    pub fn of_type(ty: &'static Type) -> Option<Self> {
        // Members come first, each type once, and without recursion: a thread's stack may be small.
        let (mut known, mut pending) = (BTreeMap::new(), Vec::new());
        let (mut ty, mut members) = (ty, Self::open_members(ty).iter());
        loop {
            if let Some(inner) = members.by_ref().map(Member::ty).find(|inner| !known.contains_key(&inner.id))
            {
                pending.push((ty, members));
                (ty, members) = (inner, Self::open_members(inner).iter());
                continue;
            }
            let layout = Self::of_members(ty, &known)?;
            let Some(outer) = pending.pop() else { return Some(layout) };
            known.insert(ty.id, Arc::new(layout));
            (ty, members) = outer;
        }
    }

    fn open_members(ty: &Type) -> &[Member] {
        if matches!(ty.form, Form::Named(Kind::Struct | Kind::Vector)) { &ty.members } else { &[] }
    }

    /// `known` has the layouts of the members' types, by id.
    fn of_members(ty: &'static Type, known: &BTreeMap<i32, Arc<Self>>) -> Option<Self> {
        let size = ty.size as i64;
        if let Some(scalar) = Scalar::of(ty) {
            let item = Arc::new(Self::scalar(scalar));
            let halves = Part { offset: 0, count: size / scalar.size, stride: scalar.size, item };
            return Self::of([halves], Cohesion::Rigid);
        }
        if !matches!(ty.form, Form::Named(Kind::Struct | Kind::Vector)) {
            return Some(Self::bytes(size));
        }
        let parts = ty.members.iter().map(|member| {
            let stride = member.ty().size as i64;
            let is_bits = matches!(member.role, Role::BitField(_));
            let item = if is_bits { Self::bytes(stride).into() } else { known.get(&member.ty().id)?.clone() };
            Some(Part { offset: member.offset as i64, count: member.count as i64, stride, item })
        });
        Self::of(parts.collect::<Option<Vec<_>>>()?, Cohesion::Rigid)
    }

    pub fn first_scalar(&self) -> Scalar {
        self.first.1
    }

    /// Whether it has nothing but bytes, or characters that may stand for them.
    #[inline(always)]
    pub fn is_raw(&self) -> bool {
        self.uniform && matches!(self.first.1.class, Class::Byte | Class::Char)
    }

    pub(super) fn is_scalar(&self) -> bool {
        self.parts.is_empty()
    }
}
