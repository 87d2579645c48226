//! The scalar types, under the ids that `TypeInterface.h` gives them.

use serde::{Deserialize, Serialize};

macro_rules! builtins {
    ($($(#[$doc:meta])* $variant:ident $name:literal $size:literal,)*) => {
        /// A row's position is its id in the C API and in objects, so new rows go at the end.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        pub enum Builtin { $($(#[$doc])* $variant,)* }

        impl Builtin {
            pub const ALL: &[Builtin] = &[$(Builtin::$variant,)*];

            pub const fn name(self) -> &'static str {
                match self { $(Builtin::$variant => $name,)* }
            }

            /// The size in bytes.
            pub const fn size(self) -> u64 {
                match self { $(Builtin::$variant => $size,)* }
            }
        }
    };
}

builtins! {
    /// One byte of memory whose type is not evident.
    Unknown "typeart_unknown_type" 1,
    Pointer "ptr" 8,
    VtablePointer "vtable_ptr" 8,
    Void "void*" 8,
    NullPointer "nullptr_t" 8,
    Bool "bool" 1,
    Char "char" 1,
    UChar "unsigned char" 1,
    Char8 "char8_t" 1,
    Char16 "char16_t" 2,
    Char32 "char32_t" 4,
    Int8 "int8_t" 1,
    Int16 "short" 2,
    Int32 "int" 4,
    Int64 "long int" 8,
    Int128 "int128_t" 16,
    UInt8 "uint8_t" 1,
    UInt16 "unsigned short" 2,
    UInt32 "unsigned int" 4,
    UInt64 "unsigned long int" 8,
    UInt128 "uint128_t" 16,
    Float8 "float8_t" 1,
    Float16 "float16_t" 2,
    Float32 "float" 4,
    Float64 "double" 8,
    /// x87's extended format. Stored objects have it for [`Self::Quad`] too, so it must pass for either.
    Float128 "long double" 16,
    Complex64 "float complex" 8,
    Complex128 "double complex" 16,
    /// Also C's complex `__float128`, which has the same debug information.
    Complex256 "long double complex" 32,
    WChar "wchar_t" 4,
    BFloat16 "bfloat16_t" 2,
    /// IEEE's binary128.
    Quad "__float128" 16,
    ComplexQuad "__float128 complex" 32,
    /// Fortran's. That of one byte is [`Self::Bool`].
    Logical16 "logical(2)" 2,
    Logical32 "logical(4)" 4,
    Logical64 "logical(8)" 8,
}

impl Builtin {
    pub const fn id(self) -> i32 {
        self as i32
    }

    /// For the code and the element size in an array descriptor, as in `ISO_Fortran_binding.h` of Flang 22.
    pub fn of_fortran(code: i8, size: u64) -> Option<Self> {
        use Builtin::*;
        let family: &[Self] = match code {
            // Logicals wider than a byte have the codes of `int_least16_t` and its kin.
            13..=15 => &[Logical16, Logical32, Logical64],
            1..=24 => &[Int8, Int16, Int32, Int64, Int128],
            25 | 27..=30 => &[Float16, Float32, Float64, Float128],
            26 => &[BFloat16],
            31 => &[Quad],
            34..=37 => &[Complex64, Complex128, Complex256],
            38 => &[ComplexQuad],
            39 => &[Bool],
            40 => return Some(Char),
            45..=49 => &[UInt8, UInt16, UInt32, UInt64, UInt128],
            _ => &[],
        };
        family.iter().copied().find(|it| it.size() == size)
    }

    /// Whether the languages let memory of this type hold objects of any other.
    pub const fn is_raw_storage(self) -> bool {
        matches!(self, Self::Unknown | Self::Char | Self::UChar | Self::Int8 | Self::UInt8)
    }
}
