//! Records inside a SPIR-V module.
//!
//! They travel as the strings of `OpSourceExtension`, which has no effect on the code. A string reads
//! `typeart:VERSION:CHECKSUM:NUMBER:TOTAL:BASE64`. The records are cut into pieces because PoCL crashes on a
//! long string. The pieces are numbered because LLVM reorders them, and the checksum keeps apart those of
//! modules that were linked.

use crate::{DecodeError, Record};
use base64::prelude::{BASE64_STANDARD, Engine};
use std::collections::BTreeMap;
use xxhash_rust::xxh3::xxh3_64;

/// The largest module that is read.
pub const MAX_BYTES: u64 = 1 << 30;

const MAGIC: u32 = 0x0723_0203;
const HEADER_WORDS: usize = 5;
const OP_SOURCE_EXTENSION: u32 = 4;
const OP_MEMORY_MODEL: u32 = 14;
const OP_FUNCTION: u32 = 54;
const OP_FUNCTION_END: u32 = 56;

const PREFIX: &str = "typeart:";
const VERSION: u8 = 1;
const PIECE_BYTES: usize = 24 << 10;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("the SPIR-V module is damaged: {0}")]
    Damaged(&'static str),
    #[error("the SPIR-V module is larger than {} MiB", MAX_BYTES >> 20)]
    TooLarge,
    #[error(transparent)]
    Records(#[from] DecodeError),
}

/// The strings that carry these encoded records.
pub fn strings(records: &[u8]) -> impl Iterator<Item = String> {
    let (checksum, total) = (xxh3_64(records), records.len().div_ceil(PIECE_BYTES));
    records.chunks(PIECE_BYTES).enumerate().map(move |(number, piece)| {
        format!("{PREFIX}{VERSION}:{checksum}:{number}:{total}:{}", BASE64_STANDARD.encode(piece))
    })
}

/// A module may have either byte order.
fn word_reader(bytes: &[u8]) -> Option<fn([u8; 4]) -> u32> {
    let first = *bytes.first_chunk()?;
    [u32::from_le_bytes, u32::from_be_bytes].into_iter().find(|read| read(first) == MAGIC)
}

/// Whether the bytes start as a module does.
pub fn is_module(bytes: &[u8]) -> bool {
    word_reader(bytes).is_some()
}

fn source_extensions(module: &[u8]) -> Result<Vec<Vec<u8>>, Error> {
    const CUT: Error = Error::Damaged("it is cut short");
    let read = word_reader(module).ok_or(Error::Damaged("it does not start with the magic number"))?;
    let (words, odd) = module.as_chunks::<4>();
    let mut words = words.get(HEADER_WORDS..).filter(|_| odd.is_empty()).ok_or(CUT)?;
    let (mut found, mut is_whole) = (Vec::new(), false);
    while let Some(first) = words.first().copied().map(read) {
        let (instruction, rest) = words.split_at_checked((first >> 16) as usize).ok_or(CUT)?;
        let operands = instruction.get(1..).ok_or(Error::Damaged("an instruction has no length"))?;
        match first & 0xffff {
            OP_SOURCE_EXTENSION => {
                let bytes = operands.iter().flat_map(|&word| read(word).to_le_bytes());
                found.push(bytes.take_while(|&byte| byte != 0).collect());
            }
            OP_MEMORY_MODEL | OP_FUNCTION_END => is_whole = true,
            OP_FUNCTION => is_whole = false,
            _ => {}
        }
        words = rest;
    }
    if is_whole { Ok(found) } else { Err(CUT) }
}

/// The encoded records of a module. Empty for one that typeart did not build.
pub fn extract(module: &[u8]) -> Result<Vec<u8>, Error> {
    const DAMAGED: DecodeError = DecodeError::Damaged("a piece of it is changed or missing");
    if module.len() as u64 > MAX_BYTES {
        return Err(Error::TooLarge);
    }
    let mut units = BTreeMap::<(u64, usize), BTreeMap<usize, Vec<u8>>>::new();
    for string in source_extensions(module)? {
        let Some(fields) = string.strip_prefix(PREFIX.as_bytes()) else { continue };
        let fields: Vec<_> = str::from_utf8(fields).or(Err(DAMAGED))?.splitn(5, ':').collect();
        if let Ok(version @ 2..) = fields[0].parse() {
            return Err(DecodeError::Newer(version).into());
        }
        let piece = || {
            let ["1", checksum, number, total, text] = fields[..] else { return None };
            let unit = (checksum.parse().ok()?, total.parse().ok()?);
            Some((unit, number.parse().ok()?, BASE64_STANDARD.decode(text).ok()?))
        };
        let (unit, number, bytes) = piece().ok_or(DAMAGED)?;
        units.entry(unit).or_default().insert(number, bytes);
    }
    let mut all = Vec::new();
    for ((checksum, _), pieces) in units {
        let start = all.len();
        all.extend(pieces.into_values().flatten());
        if xxh3_64(&all[start..]) != checksum {
            return Err(DAMAGED.into());
        }
    }
    Ok(all)
}

pub fn records(module: &[u8]) -> Result<Vec<Record>, Error> {
    Ok(crate::records(&extract(module)?)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn module(strings: impl IntoIterator<Item = String>, write: fn(u32) -> [u8; 4]) -> Vec<u8> {
        let mut words = vec![MAGIC, 0x10400, 0, 1, 0, 3 << 16 | OP_MEMORY_MODEL, 2, 2];
        for string in strings {
            let mut bytes = string.into_bytes();
            bytes.resize(bytes.len() / 4 * 4 + 4, 0);
            words.push((bytes.len() as u32 / 4 + 1) << 16 | OP_SOURCE_EXTENSION);
            words.extend(bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes));
        }
        words.extend([1 << 16 | OP_FUNCTION, 1 << 16 | OP_FUNCTION_END]);
        words.into_iter().flat_map(write).collect()
    }

    fn payload(bytes: usize) -> Vec<u8> {
        (0..bytes).map(|index| (index % 251) as u8).collect()
    }

    #[test]
    fn pieces_come_back_in_any_order_of_pieces_and_bytes() {
        let payload = payload(12 * PIECE_BYTES + 5);
        let mut pieces: Vec<_> = strings(&payload).chain(["cl_khr_fp64".into()]).collect();
        pieces.reverse();
        for write in [u32::to_le_bytes, u32::to_be_bytes] {
            assert_eq!(extract(&module(pieces.clone(), write)), Ok(payload.clone()));
        }
    }

    #[test]
    fn linked_modules_stay_apart_and_duplicates_count_once() {
        let pieces = [b"one", b"two", b"one"].into_iter().flat_map(|unit| strings(unit));
        let found = extract(&module(pieces, u32::to_le_bytes)).unwrap();
        assert!(found == b"onetwo" || found == b"twoone", "{found:?}");
    }

    #[test]
    fn a_missing_piece_is_refused() {
        let damaged = module(strings(&payload(2 * PIECE_BYTES)).skip(1), u32::to_le_bytes);
        assert!(matches!(extract(&damaged), Err(Error::Records(DecodeError::Damaged(_)))));
    }

    #[test]
    fn a_later_version_is_named() {
        let later = module(["typeart:2:anything".into()], u32::to_le_bytes);
        assert_eq!(extract(&later), Err(DecodeError::Newer(2).into()));
    }

    #[test]
    fn no_cut_and_no_changed_byte_gives_other_records() {
        let (payload, whole) = (payload(40), module(strings(&payload(40)), u32::to_le_bytes));
        let cuts = (0..whole.len()).map(|length| whole[..length].to_vec());
        let changes = (0..8 * whole.len()).map(|bit| {
            let mut changed = whole.clone();
            changed[bit / 8] ^= 1 << (bit % 8);
            changed
        });
        for found in cuts.chain(changes).filter_map(|damaged| extract(&damaged).ok()) {
            assert!(found.is_empty() || found == payload);
        }
        assert_eq!(extract(&whole[..whole.len() - 4]), Err(Error::Damaged("it is cut short")));
    }
}
