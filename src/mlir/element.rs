//! From MLIR's element types to descriptors, with the sizes that LLVM gives them on x86-64 and on GPUs.

use crate::ir::{self, Type};
use melior::ir::TypeLike;
use melior::ir::r#type::IntegerType;
use typeart_layout::{self as layout, Builtin, Kind, Member, Record, Role, TypeRef};

#[derive(Clone, Copy)]
pub struct Element {
    pub ty: TypeRef,
    /// Of `ty`.
    pub size: u64,
    /// How many of `ty` one element of the memref is: the rows of a vector, or the bytes of an odd type.
    pub count: u64,
    /// MLIR leaves the sign of most integers to the operations.
    pub is_signless: bool,
}

impl Element {
    fn builtin(builtin: Builtin, is_signless: bool) -> Self {
        Self { ty: TypeRef::Builtin(builtin), size: builtin.size(), count: 1, is_signless }
    }

    pub fn untyped(bytes: u64) -> Self {
        Self { count: bytes, ..Self::builtin(Builtin::Unknown, false) }
    }

    pub fn bytes(self) -> u64 {
        self.size.saturating_mul(self.count)
    }
}

fn bits_of(ty: Type) -> Option<u64> {
    match IntegerType::try_from(ty) {
        Ok(integer) => Some(integer.width().into()),
        _ if ty.is_index() => Some(64),
        _ => ty.is_float().then(|| ty.float_width().into()),
    }
}

fn scalar(ty: Type) -> Option<Element> {
    use Builtin::*;
    let (bits, integer) = (bits_of(ty)?, IntegerType::try_from(ty).ok());
    let family: &[Builtin] = match integer {
        Some(_) if bits == 1 => return Some(Element::builtin(Bool, false)),
        Some(integer) if integer.is_unsigned() => &[UInt8, UInt16, UInt32, UInt64, UInt128],
        _ if ty.is_bf16() => &[BFloat16],
        _ if ty.is_float() && bits == 80 => return Some(Element::builtin(Float128, false)),
        _ if ty.is_float() => &[Float8, Float16, Float32, Float64, Quad],
        _ => &[Int8, Int16, Int32, Int64, Int128],
    };
    let is_signless = ty.is_index() || integer.is_some_and(|integer| integer.is_signless());
    let bytes = bits.div_ceil(8);
    Some(match family.iter().find(|builtin| 8 * builtin.size() == bits) {
        Some(&builtin) => Element::builtin(builtin, is_signless),
        None => Element::untyped(bytes.next_multiple_of(bytes.next_power_of_two().min(16))),
    })
}

/// The descriptors that have been made. Their members are all built-in.
#[derive(Default)]
pub struct Types(Vec<layout::Type>);

impl Types {
    pub fn records(&self) -> impl Iterator<Item = Vec<u8>> {
        self.0.iter().map(|ty| Record::Type(ty.clone()).encode())
    }

    fn named(&mut self, name: String, kind: Kind, size: u64, members: Vec<Member>, part: Element) -> Element {
        let ty = layout::Type { name, key: String::new(), kind, size, members };
        let element = Element { ty: TypeRef::Named(ty.hash()), size, count: 1, ..part };
        if !self.0.contains(&ty) {
            self.0.push(ty);
        }
        element
    }

    fn complex(&mut self, ty: Type) -> Option<Element> {
        let part = scalar(ir::element_of(ty))?;
        let TypeRef::Builtin(builtin) = part.ty else { return None };
        let member = |name: &str, offset| Member {
            name: name.into(),
            offset,
            ty: part.ty,
            count: 1,
            role: Role::Field,
        };
        Some(match builtin {
            Builtin::Unknown => Element::untyped(2 * part.bytes()),
            Builtin::Float32 => Element::builtin(Builtin::Complex64, false),
            Builtin::Float64 => Element::builtin(Builtin::Complex128, false),
            Builtin::Float128 => Element::builtin(Builtin::Complex256, false),
            Builtin::Quad => Element::builtin(Builtin::ComplexQuad, false),
            _ => {
                let members = vec![member("real", 0), member("imag", part.size)];
                self.named(ty.to_string(), Kind::Struct, 2 * part.size, members, part)
            }
        })
    }

    /// The last dimension is a vector as in C, padded to a power of two. The others are an array of those.
    fn vector(&mut self, ty: Type) -> Option<Element> {
        let (lane, bits) = (scalar(ir::element_of(ty))?, bits_of(ir::element_of(ty))?);
        let mut shape: Vec<_> = ir::dimensions(ty).into_iter().map(|length| length as u64).collect();
        let lanes = shape.pop().unwrap_or(1);
        let rows = shape.into_iter().try_fold(1, u64::checked_mul)?;
        let size = lanes.checked_mul(bits)?.div_ceil(8).checked_next_power_of_two()?;
        match lane.ty {
            // Narrower lanes are packed.
            TypeRef::Builtin(builtin) if lane.ty != TypeRef::BYTES && 8 * lane.size == bits => {
                let member =
                    Member { name: String::new(), offset: 0, ty: lane.ty, count: lanes, role: Role::Array };
                let name = format!("vec{lanes}:{}", builtin.name());
                Some(Element { count: rows, ..self.named(name, Kind::Vector, size, vec![member], lane) })
            }
            _ => Some(Element::untyped(size.checked_mul(rows)?)),
        }
    }

    /// `None` if not even the size is known.
    pub fn element(&mut self, ty: Type) -> Option<Element> {
        match () {
            _ if ty.is_complex() => self.complex(ty),
            _ if ty.is_vector() && !ty.is_scalable_vector() => self.vector(ty),
            _ => scalar(ty),
        }
    }
}

/// How many elements a memref has, if its type says so.
pub fn static_count(memref: Type) -> Option<u64> {
    let lengths = memref.is_mem_ref().then(|| ir::dimensions(memref))?;
    lengths.into_iter().try_fold(1, |count: u64, length| count.checked_mul(length.try_into().ok()?))
}
