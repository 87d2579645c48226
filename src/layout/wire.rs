//! The bytes of a value inside a record. Type hashes and fingerprints are taken of these too.

use serde::Serialize;

pub(crate) fn payload(value: &impl Serialize) -> Vec<u8> {
    postcard::to_allocvec(value).expect("records hold only numbers, strings and vectors")
}
