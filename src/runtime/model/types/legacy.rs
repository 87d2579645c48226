//! Types as TypeART 1.x numbered and named them, which it took from LLVM's IR. So its integers have no sign, and it
//! has no id for untyped bytes, which it would call 8-bit integers.

use super::{Form, Member};
use std::ffi::CStr;
use typeart_layout::Builtin::{self, *};
use typeart_layout::Kind;

/// By id: the name, and the built-ins that it stands for. The first gives the size.
const TYPES: [(&CStr, &[Builtin]); 11] = [
    (c"int8", &[Int8, UInt8, Char, UChar, Char8, Bool, Unknown]),
    (c"int16", &[Int16, UInt16, Char16, Logical16]),
    (c"int32", &[Int32, UInt32, Char32, WChar, Logical32]),
    (c"int64", &[Int64, UInt64, Logical64]),
    (c"half", &[Float16]),
    (c"float", &[Float32]),
    (c"double", &[Float64]),
    (c"float128", &[Quad]),
    (c"x86_float80", &[Float128]),
    (c"ppc_float128", &[Float128]),
    (c"pointer", &[Pointer, VtablePointer, Void, NullPointer]),
];
const UNKNOWN: i32 = 255;
/// How a descriptor's name starts if the source gives the type none.
const UNNAMED: &str = "anonymous_compound_";

pub fn builtin_of(id: i32) -> Option<Builtin> {
    TYPES.get(usize::try_from(id).ok()?).map(|(_, all)| all[0])
}

pub fn builtin_name(id: i32) -> Option<&'static CStr> {
    TYPES.get(usize::try_from(id).ok()?).map(|(name, _)| *name)
}

/// A run of complex numbers is twice as many reals, since 1.x has no complex types.
pub fn run_of(builtin: Builtin, count: usize) -> (i32, usize) {
    match builtin {
        Complex64 => run_of(Float32, 2 * count),
        Complex128 => run_of(Float64, 2 * count),
        Complex256 => run_of(Float128, 2 * count),
        ComplexQuad => run_of(Quad, 2 * count),
        _ => {
            (TYPES.iter().position(|(_, all)| all.contains(&builtin)).map_or(UNKNOWN, |id| id as i32), count)
        }
    }
}

/// `struct.geo::point` for `geo::point<float>`. A descriptor does not say whether `class` was written.
pub(super) fn name_of(kind: Kind, name: &str, members: &[Member]) -> String {
    let keyword = match kind {
        Kind::Struct | Kind::Declaration => "struct.",
        Kind::Union => "union.",
        Kind::Vector => return members.first().and_then(vector_name).unwrap_or_else(|| name.into()),
        Kind::Enum => return name.into(),
    };
    let name = if name.starts_with(UNNAMED) { "anon" } else { without_own_arguments(name) };
    // Debug information closes nested arguments with `> >`.
    keyword.to_owned() + &name.replace(" >", ">")
}

fn vector_name(lanes: &Member) -> Option<String> {
    let Form::Builtin(lane) = lanes.declared.form else { return None };
    let (id, count) = run_of(lane, lanes.count);
    Some(format!("vec{count}:{}", builtin_name(id)?.to_str().ok()?))
}

/// `list<int>::node` for `list<int>::node<2>`: Clang keeps the arguments of the classes around a type.
fn without_own_arguments(name: &str) -> &str {
    let mut depth = 0;
    for (at, byte) in name.bytes().enumerate().rev() {
        depth += i32::from(byte == b'>') - i32::from(byte == b'<');
        if depth == 0 {
            return if byte == b'<' { &name[..at] } else { name };
        }
    }
    name
}
