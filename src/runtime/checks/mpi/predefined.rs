//! The predefined datatypes, by the names that MPI gives them. Sizes come from MPI too.

use crate::matcher::Class::{self, *};
use crate::matcher::{Cohesion, Layout, Part, Scalar};

/// One scalar.
const SINGLE: &[(Class, &str)] = &[
    (Byte, "MPI_BYTE MPI_PACKED"),
    (Char, "MPI_CHAR MPI_SIGNED_CHAR MPI_UNSIGNED_CHAR MPI_INT8_T MPI_UINT8_T MPI_CHARACTER MPI_INTEGER1"),
    (Bool, "MPI_C_BOOL MPI_CXX_BOOL MPI_LOGICAL1"),
    (
        Signed,
        "MPI_SHORT MPI_INT MPI_LONG MPI_LONG_LONG MPI_LONG_LONG_INT MPI_INT16_T MPI_INT32_T MPI_INT64_T",
    ),
    (Signed, "MPI_INTEGER MPI_INTEGER2 MPI_INTEGER4 MPI_INTEGER8 MPI_INTEGER16"),
    (Unsigned, "MPI_UNSIGNED_SHORT MPI_UNSIGNED MPI_UNSIGNED_LONG MPI_UNSIGNED_LONG_LONG"),
    (Unsigned, "MPI_UINT16_T MPI_UINT32_T MPI_UINT64_T"),
    (Integer, "MPI_WCHAR MPI_OFFSET MPI_COUNT"),
    (Logical, "MPI_LOGICAL MPI_LOGICAL2 MPI_LOGICAL4 MPI_LOGICAL8"),
    (Address, "MPI_AINT"),
    (Float, "MPI_FLOAT MPI_DOUBLE MPI_REAL MPI_DOUBLE_PRECISION MPI_REAL4 MPI_REAL8"),
    (Extended, "MPI_LONG_DOUBLE"),
    (Quad, "MPI_REAL16"),
];

/// Two scalars alike.
const DOUBLED: &[(Class, &str)] = &[
    (Signed, "MPI_2INT MPI_2INTEGER"),
    (Float, "MPI_C_COMPLEX MPI_C_FLOAT_COMPLEX MPI_C_DOUBLE_COMPLEX"),
    (Float, "MPI_CXX_COMPLEX MPI_CXX_FLOAT_COMPLEX MPI_CXX_DOUBLE_COMPLEX"),
    (Float, "MPI_COMPLEX MPI_DOUBLE_COMPLEX MPI_COMPLEX8 MPI_COMPLEX16"),
    (Extended, "MPI_C_LONG_DOUBLE_COMPLEX MPI_CXX_LONG_DOUBLE_COMPLEX"),
    (Quad, "MPI_COMPLEX32"),
    (Float, "MPI_2REAL MPI_2DOUBLE_PRECISION"),
];

const INT: Scalar = Scalar { class: Signed, size: 4, name: "MPI_INT" };

/// A value and then an `int`, as in a C struct.
const PAIRS: &[(&str, Scalar)] = &[
    ("MPI_SHORT_INT", Scalar { class: Signed, size: 2, name: "MPI_SHORT" }),
    ("MPI_LONG_INT", Scalar { class: Signed, size: 8, name: "MPI_LONG" }),
    ("MPI_FLOAT_INT", Scalar { class: Float, size: 4, name: "MPI_FLOAT" }),
    ("MPI_DOUBLE_INT", Scalar { class: Float, size: 8, name: "MPI_DOUBLE" }),
    ("MPI_LONG_DOUBLE_INT", Scalar { class: Extended, size: 16, name: "MPI_LONG_DOUBLE" }),
];

/// `count` scalars that share `size` bytes.
pub fn scalars(class: Class, count: i64, size: i64, name: &'static str) -> Option<Layout> {
    let scalar = Layout::scalar(Scalar { class, size: size / count, name });
    match count {
        1 => Some(scalar),
        _ => Layout::of(
            [Part { offset: 0, count, stride: size / count, item: scalar.into() }],
            Cohesion::Rigid,
        ),
    }
}

/// `size` is the true extent. A datatype that is not listed, or that the program has renamed, is bytes.
pub fn layout(name: &'static str, size: i64) -> Option<Layout> {
    if let Some(&(_, value)) = PAIRS.iter().find(|pair| pair.0 == name) {
        let members = [(0, value), (value.size.max(INT.size), INT)];
        return Layout::of(
            members.map(|(at, it)| Part::once(at, Layout::scalar(it).into())),
            Cohesion::Rigid,
        );
    }
    let class = |rows: &[(Class, &str)]| {
        rows.iter().find(|row| row.1.split(' ').any(|it| it == name)).map(|row| row.0)
    };
    match (class(SINGLE), class(DOUBLED)) {
        (Some(class), _) => scalars(class, 1, size, name),
        (_, Some(class)) => scalars(class, 2, size, name),
        _ => scalars(Byte, 1, size, name),
    }
}
