//! The binary encoding. An object's [`SECTION`] is a run of records with no pointers in them, so the linker
//! can concatenate and merge them, and a reader needs no relocations. Zero bytes may pad between records.
//!
//! A record is the magic `TyA`, one byte of format version, the payload's length as a little-endian `u32`,
//! and the payload: a [`Record`] in the `postcard` wire format.

use crate::device::Device;
use crate::track::Tracking;
use crate::wire::payload;
use crate::{Type, Unit};
use serde::{Deserialize, Serialize};

pub const SECTION: &str = "typeart_meta";
pub const FORMAT_VERSION: u8 = 1;
const MAGIC: &[u8; 3] = b"TyA";

/// New kinds of record go at the end, since a variant's position is its encoding.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Record {
    Type(Type),
    Unit(Unit),
    Device(Device),
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    #[error(
        "the type data has format version {0}, and this typeart reads up to {FORMAT_VERSION}: upgrade typeart"
    )]
    Newer(u8),
    #[error(
        "the type data has a kind of record, type or site that this typeart does not know: upgrade typeart, unless \
        the file is damaged"
    )]
    UnknownKind,
    #[error("the type data is damaged: {0}")]
    Damaged(&'static str),
}

impl Record {
    pub const HEADER_BYTES: usize = 8;

    pub fn encode(&self) -> Vec<u8> {
        let payload = payload(self);
        let length = u32::try_from(payload.len()).expect("a record is smaller than 4 GiB");
        [&MAGIC[..], &[FORMAT_VERSION], &length.to_le_bytes(), &payload].concat()
    }

    /// The length of the record that starts with `header`, the header included.
    pub fn length(header: &[u8; Self::HEADER_BYTES]) -> Result<usize, DecodeError> {
        let [magic @ .., version, a, b, c, d] = *header;
        if magic != *MAGIC || version == 0 {
            return Err(DecodeError::Damaged("a record does not start with its magic number"));
        }
        if version > FORMAT_VERSION {
            return Err(DecodeError::Newer(version));
        }
        Ok(Self::HEADER_BYTES + u32::from_le_bytes([a, b, c, d]) as usize)
    }

    /// Decodes the record at the start of `bytes`, and returns what follows it.
    pub fn decode(bytes: &[u8]) -> Result<(Self, &[u8]), DecodeError> {
        const CUT: DecodeError = DecodeError::Damaged("a record is cut short");
        let length = Self::length(bytes.first_chunk().ok_or(CUT)?)?;
        let (record, rest) = bytes.split_at_checked(length).ok_or(CUT)?;
        let record: Self =
            postcard::from_bytes(&record[Self::HEADER_BYTES..]).map_err(|error| match error {
                // This is how a variant beyond an enum's last one shows.
                postcard::Error::SerdeDeCustom => DecodeError::UnknownKind,
                _ => DecodeError::Damaged("a record's fields do not decode"),
            })?;
        let flaw = match &record {
            Self::Type(ty) => ty.flaw(),
            Self::Unit(unit) => unit.flaw(),
            Self::Device(device) => device.tracking.as_ref().and_then(Tracking::flaw),
        };
        flaw.map_or(Ok((record, rest)), |flaw| Err(DecodeError::Damaged(flaw)))
    }
}

/// Decodes a whole section.
pub fn records(mut section: &[u8]) -> Result<Vec<Record>, DecodeError> {
    let mut records = Vec::new();
    while let Some(start) = section.iter().position(|&byte| byte != 0) {
        let (record, rest) = Record::decode(&section[start..])?;
        records.push(record);
        section = rest;
    }
    Ok(records)
}
