//! Queries about type ids.

use super::{Out, Status, StructLayout, put, status};
use crate::model::types::legacy;
use crate::model::{FIRST_NAMED_ID, Form, Type};
use std::ffi::{CStr, c_char};
use std::ptr::null;
use std::sync::atomic::Ordering;
use typeart_layout::Kind;

pub(super) const UNKNOWN_NAME: &CStr = c"typeart_unknown_struct";

/// The two numberings of built-in types. Named types have the same ids in both.
#[derive(Clone, Copy)]
pub(super) enum Ids {
    Current,
    Legacy,
}

impl Ids {
    /// The id and count that stand for `count` elements of a type.
    pub fn run_of(self, ty: &Type, count: usize) -> (i32, usize) {
        match (self, ty.form) {
            (Self::Legacy, Form::Builtin(builtin)) => legacy::run_of(builtin, count),
            _ => (ty.id, count),
        }
    }

    pub fn type_of(self, id: i32) -> Option<&'static Type> {
        match self {
            Self::Legacy if id < FIRST_NAMED_ID => legacy::builtin_of(id).map(Type::builtin),
            _ => Type::from_id(id),
        }
    }

    pub fn resolve(self, id: i32, out: Out<StructLayout>) -> Result<(), Status> {
        let Some(ty) = Type::from_id(id).filter(|_| id >= FIRST_NAMED_ID) else {
            let (name, offsets, member_types, counts) = (c"".as_ptr(), null(), null(), null());
            put(
                out,
                StructLayout {
                    type_id: i32::MIN,
                    name,
                    extent: 0,
                    member_count: 0,
                    offsets,
                    member_types,
                    counts,
                },
            )?;
            return Err(if id < FIRST_NAMED_ID { Status::WrongKind } else { Status::InvalidId });
        };
        let columns = &ty.columns;
        let (ids, counts) = (&columns.ids[self as usize], &columns.counts[self as usize]);
        for (column, &member) in columns.members.iter().enumerate() {
            let (id, count) = self.run_of(ty.members[member].ty(), ty.members[member].count);
            ids[column].store(id, Ordering::Relaxed);
            counts[column].store(count, Ordering::Relaxed);
        }
        let name = match self {
            Self::Current => ty.c_name(),
            Self::Legacy => ty.legacy_name,
        };
        let layout = StructLayout {
            type_id: ty.id,
            name: name.as_ptr(),
            extent: ty.size,
            member_count: ids.len(),
            offsets: columns.offsets.as_ptr(),
            member_types: ids.as_ptr().cast(),
            counts: counts.as_ptr().cast(),
        };
        put(out, layout)
    }
}

fn form(id: i32) -> Option<Form> {
    Type::from_id(id).map(|ty| ty.form)
}

#[unsafe(no_mangle)]
extern "C" fn typeart_resolve_type_id(id: i32, layout: Out<StructLayout>) -> Status {
    status(|| Ids::Current.resolve(id, layout))
}

#[unsafe(no_mangle)]
extern "C" fn typeart_get_type_name(id: i32) -> *const c_char {
    Type::from_id(id).map_or(UNKNOWN_NAME, Type::c_name).as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn typeart_get_type_size(id: i32) -> usize {
    Type::from_id(id).map_or(0, |ty| ty.size)
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn typeart_is_valid_type(id: i32) -> bool {
    id != 0 && form(id).is_some()
}

#[unsafe(no_mangle)]
extern "C" fn typeart_is_reserved_type(id: i32) -> bool {
    id < FIRST_NAMED_ID
}

#[unsafe(no_mangle)]
extern "C" fn typeart_is_builtin_type(id: i32) -> bool {
    id < FIRST_NAMED_ID && typeart_is_valid_type(id)
}

#[unsafe(no_mangle)]
extern "C" fn typeart_is_struct_type(id: i32) -> bool {
    id >= FIRST_NAMED_ID
}

#[unsafe(no_mangle)]
extern "C" fn typeart_is_userdefined_type(id: i32) -> bool {
    matches!(form(id), Some(Form::Named(kind)) if kind != Kind::Vector)
}

#[unsafe(no_mangle)]
extern "C" fn typeart_is_union(id: i32) -> bool {
    form(id) == Some(Form::Named(Kind::Union))
}

#[unsafe(no_mangle)]
extern "C" fn typeart_is_vector_type(id: i32) -> bool {
    form(id) == Some(Form::Named(Kind::Vector))
}

/// build/stage.rs sets the variables; a plain `cargo test` of this crate does not.
macro_rules! version {
    ($function:ident, $variable:literal) => {
        #[unsafe(no_mangle)]
        extern "C" fn $function() -> *const c_char {
            static TEXT: [u8; 32] = crate::model::types::terminated(match option_env!($variable) {
                Some(text) => text,
                None => "N/A",
            });
            TEXT.as_ptr().cast()
        }
    };
}

version!(typeart_get_project_version, "CARGO_PKG_VERSION");
version!(typeart_get_git_revision, "TYPEART_BUILD_REVISION");
version!(typeart_get_llvm_version, "TYPEART_BUILD_LLVM_VERSION");
