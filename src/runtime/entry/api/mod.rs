//! The functions of the headers in share/include. A null pointer for a result gives `TYPEART_ERROR`.

mod callbacks;
mod legacy;
mod memo;
mod query;
mod source;
mod space;
mod types;

use std::ffi::c_char;

#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Status {
    Ok,
    UnknownAddress,
    BadAlignment,
    BadOffset,
    WrongKind,
    InvalidId,
    Error,
}

/// Runs the body of a function that returns a status.
#[inline(always)]
fn status(body: impl FnOnce() -> Result<(), Status>) -> Status {
    body().err().unwrap_or(Status::Ok)
}

/// Where the caller wants a result. It may be uninitialised.
type Out<'a, T> = Option<&'a mut std::mem::MaybeUninit<T>>;

#[inline(always)]
fn put<T>(out: Out<T>, value: T) -> Result<(), Status> {
    out.ok_or(Status::Error)?.write(value);
    Ok(())
}

#[repr(C)]
struct StructLayout {
    type_id: i32,
    name: *const c_char,
    extent: usize,
    member_count: usize,
    offsets: *const usize,
    member_types: *const i32,
    counts: *const usize,
}

#[repr(C)]
#[derive(Clone, Copy)]
struct BaseTypeInfo {
    address: usize,
    type_id: i32,
    count: usize,
}

#[repr(C)]
#[derive(Clone, Copy)]
struct TypeInfo {
    address: usize,
    type_id: i32,
    count: usize,
    base: BaseTypeInfo,
}
