//! Which type a block gets, from what its pointer is converted to and what its size is made of.
//!
//! | Source | Block |
//! |---|---|
//! | `(char*)malloc(anything)` | characters, which may hold any type |
//! | `(T*)malloc(n * sizeof(T))` | an array of T |
//! | `malloc(n * sizeof(T))`, kept as a `void*` | the same, as weak evidence |
//! | `(T*)malloc(size)` | presumably T |
//! | `(Base*)malloc(sizeof(Derived))` | Derived, if it starts with a Base |
//! | `(double*)malloc(n * sizeof(double) + 64)` | an array of double |
//! | `malloc(sizeof(S) + n * sizeof(T))` | one S, if it ends in a flexible array of T |
//! | any other sum | bytes |

use super::size::{Extra, Size, Term};
use crate::source::describe::Types;
use foldhash::HashSet;
use typeart_layout::{Builtin, Kind, Role, Shape, TypeRef};

/// The type, or why the block is bytes.
pub type Verdict = Result<(TypeRef, Shape), &'static str>;

pub const CARVED: &str = "the size is a sum of parts that are not all of one type";

impl Types {
    pub fn is_raw_storage(&self, ty: TypeRef) -> bool {
        matches!(ty, TypeRef::Builtin(builtin) if builtin.is_raw_storage()) || self.name(ty) == "std::byte"
    }

    pub fn is_record(&self, ty: TypeRef) -> bool {
        self.get(ty).is_some_and(|ty| matches!(ty.kind, Kind::Struct | Kind::Union | Kind::Declaration))
    }

    /// Whether an `inner` lies at offset 0 of an `outer`, at any depth, or the two are the same.
    pub fn begins_with(&self, outer: TypeRef, inner: TypeRef) -> bool {
        use Builtin::*;
        let mut pending = vec![outer];
        // Nested unions can lead to one type along exponentially many paths.
        let mut seen = HashSet::default();
        while let Some(ty) = pending.pop() {
            let is_real_part =
                |(complex, real)| (TypeRef::Builtin(complex), TypeRef::Builtin(real)) == (ty, inner);
            let complex =
                [(Complex64, Float32), (Complex128, Float64), (Complex256, Float128), (ComplexQuad, Quad)];
            if ty == inner || complex.into_iter().any(is_real_part) {
                return true;
            }
            let members = self.get(ty).into_iter().flat_map(|ty| &ty.members);
            let first = members.take_while(|member| member.offset == 0).map(|member| member.ty);
            pending.extend(first.filter(|&ty| seen.insert(ty)));
        }
        false
    }

    /// The element and length of the array that ends a struct.
    fn tail(&self, ty: TypeRef) -> Option<(TypeRef, u64)> {
        let last = self.get(ty).filter(|ty| ty.kind == Kind::Struct)?.members.last()?;
        if last.role == Role::Array { Some((last.ty, last.count)) } else { self.tail(last.ty) }
    }

    fn is_flexible(&self, ty: TypeRef) -> bool {
        self.tail(ty).is_some_and(|(_, length)| length == 0)
    }
}

/// `size` is `None` if its formula was too long to spell.
pub fn decide(pointee: Option<TypeRef>, size: Option<&Size>, types: &Types) -> Verdict {
    let (ty, shape) = weigh(pointee, size, types)?;
    Ok((ty, if pointee.is_none() && shape == Shape::Array { Shape::Sized } else { shape }))
}

/// For memory that the program holds by a handle. With no pointer to convert, a `sizeof` is all that it can say.
pub fn decide_for_handle(size: Option<&Size>, types: &Types) -> Verdict {
    weigh(None, size, types)
}

fn weigh(pointee: Option<TypeRef>, size: Option<&Size>, types: &Types) -> Verdict {
    if let Some(raw) = pointee.filter(|&ty| types.is_raw_storage(ty)) {
        return Ok((raw, Shape::Array));
    }
    let size = size.ok_or("the size is too complex")?;
    let is_sum = size.terms.len() > 1 || size.extra > Extra::Rounding;
    match size.terms[..] {
        [] => presumed(pointee, types),
        [term] if !is_sum && size.is_vague => {
            single(pointee, term, types).and_then(|(ty, _)| presumed(pointee.and(Some(ty)), types))
        }
        [term] if !is_sum => {
            let (ty, shape) = single(pointee, term, types)?;
            Ok((
                ty,
                if size.extra == Extra::Rounding && !term.repeats && shape == Shape::Array {
                    Shape::Presumed
                } else {
                    shape
                },
            ))
        }
        // Some bytes to spare after an array of scalars.
        [Term { ty, repeats: true }]
            if size.extra == Extra::Constant && pointee == Some(ty) && !types.is_record(ty) =>
        {
            Ok((ty, Shape::Array))
        }
        _ => flexible(pointee, size, types).ok_or(CARVED),
    }
}

/// The size says nothing, so the conversion alone decides.
fn presumed(pointee: Option<TypeRef>, types: &Types) -> Verdict {
    let ty = pointee.ok_or("neither a conversion nor a sizeof names a type")?;
    Ok((ty, if types.is_flexible(ty) { Shape::Flexible } else { Shape::Presumed }))
}

/// The size has one `sizeof`. That of a scalar gives way to the conversion, as in `(double*)malloc(n *
/// sizeof(long))`. That of a struct wins if the struct starts with the pointee.
fn single(pointee: Option<TypeRef>, term: Term, types: &Types) -> Verdict {
    match pointee {
        Some(pointee) if pointee != term.ty && !types.is_record(term.ty) => presumed(Some(pointee), types),
        Some(pointee) if !types.begins_with(term.ty, pointee) => {
            Err("the conversion and the sizeof name unrelated types")
        }
        _ => Ok((
            term.ty,
            if !term.repeats && types.is_flexible(term.ty) { Shape::Flexible } else { Shape::Array },
        )),
    }
}

/// For `sizeof(S) + n * sizeof(T)`, where S ends in `T rest[]`, or in older code `T rest[1]`.
fn flexible(pointee: Option<TypeRef>, size: &Size, types: &Types) -> Option<(TypeRef, Shape)> {
    let is_head = |ty: &TypeRef| {
        types.tail(*ty).is_some() && pointee.is_none_or(|pointee| types.begins_with(*ty, pointee))
    };
    let head = size.terms.iter().map(|term| term.ty).find(is_head).or(pointee)?;
    let (element, _) = types.tail(head).filter(|&(_, length)| length <= 1)?;
    // A term may also name the first member of S or of T, as in `sizeof(header) + n * sizeof(T)`.
    let belongs = |term: &Term| {
        term.ty == head
            || types.begins_with(element, term.ty)
            || (!term.repeats && types.is_flexible(head) && types.begins_with(head, term.ty))
            || types.is_raw_storage(element)
    };
    size.terms.iter().all(belongs).then_some((head, Shape::Flexible))
}
