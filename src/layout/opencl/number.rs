//! The scalars and vectors of OpenCL C, by their names.

use crate::{Builtin, Kind, Member, Role, Type, TypeRef};

const SCALARS: &[(&str, Builtin)] = &[
    ("char", Builtin::Char),
    ("uchar", Builtin::UChar),
    ("short", Builtin::Int16),
    ("ushort", Builtin::UInt16),
    ("int", Builtin::Int32),
    ("uint", Builtin::UInt32),
    ("long", Builtin::Int64),
    ("ulong", Builtin::UInt64),
    ("half", Builtin::Float16),
    ("float", Builtin::Float32),
    ("double", Builtin::Float64),
];

/// A scalar or a vector of OpenCL C.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Number {
    pub scalar: Builtin,
    /// 1 for a scalar.
    pub lanes: u64,
}

impl Number {
    /// Reads a name as `clGetKernelArgInfo` and Clang's `kernel_arg_base_type` give it, without the star.
    pub fn named(name: &str) -> Option<Self> {
        let between =
            |text: &'_ str, open, close| Some(text.split_once(open)?.1.strip_suffix(close)?.to_owned());
        let name =
            between(name, "_Atomic(", ")").unwrap_or_else(|| name.trim_start_matches("atomic_").into());
        let name = match between(&name, " __attribute__((ext_vector_type(", ")))") {
            Some(lanes) => name[..name.find(" __attribute__")?].to_owned() + &lanes,
            None => name,
        };
        let name = name.replace("unsigned ", "u");
        let (stem, lanes) = name.split_at(name.find(|c: char| c.is_ascii_digit()).unwrap_or(name.len()));
        let lanes = match lanes {
            "" => 1,
            "2" | "3" | "4" | "8" | "16" => lanes.parse().ok()?,
            _ => return None,
        };
        SCALARS.iter().find(|(known, _)| *known == stem).map(|&(_, scalar)| Self { scalar, lanes })
    }

    /// The type, and for a vector its descriptor. Three lanes take the room of four.
    pub fn describe(self) -> (TypeRef, Option<Type>) {
        let lane = TypeRef::Builtin(self.scalar);
        let stem = SCALARS.iter().find(|(_, scalar)| *scalar == self.scalar).filter(|_| self.lanes > 1);
        let vector = stem.map(|(stem, _)| Type {
            name: format!("{stem}{}", self.lanes),
            key: String::new(),
            kind: Kind::Vector,
            size: self.scalar.size() * self.lanes.next_power_of_two(),
            members: vec![Member {
                name: String::new(),
                offset: 0,
                ty: lane,
                count: self.lanes,
                role: Role::Array,
            }],
        });
        (vector.as_ref().map_or(lane, |vector| TypeRef::Named(vector.hash())), vector)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_every_spelling_of_a_number() {
        for (name, scalar, lanes) in [
            ("float", Builtin::Float32, 1),
            ("ulong16", Builtin::UInt64, 16),
            ("unsigned int", Builtin::UInt32, 1),
            ("atomic_uint", Builtin::UInt32, 1),
            ("_Atomic(unsigned int)", Builtin::UInt32, 1),
            ("uint __attribute__((ext_vector_type(3)))", Builtin::UInt32, 3),
        ] {
            assert_eq!(Number::named(name), Some(Number { scalar, lanes }), "{name}");
        }
    }

    #[test]
    fn a_name_of_the_users_is_no_number() {
        for name in ["", "void", "real", "float5", "float32", "int64_t", "struct float4", "integer", "float*"]
        {
            assert_eq!(Number::named(name), None, "{name}");
        }
    }

    #[test]
    fn a_float3_takes_16_bytes() {
        assert_eq!(Number::named("float3").unwrap().describe().1.unwrap().size, 16);
    }
}
