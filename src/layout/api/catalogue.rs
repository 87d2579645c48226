//! Declarations as one block of bytes in which a name is found without decoding anything else. The pass carries the
//! built-in ones so, and a unit that calls none of them pays only for the searches.
//!
//! The block is a count, an [`Entry`] for each declaration in the order of their keys, and then the keys and the records.

use super::Declaration;
use bytemuck::{Pod, Zeroable};

/// Offsets into the block. The key ends where the record starts.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
struct Entry {
    key: u32,
    record: u32,
    end: u32,
}

#[derive(Clone, Copy)]
pub struct Catalogue<'a>(pub &'a [u8]);

impl<'a> Catalogue<'a> {
    /// Declarations of one name keep their order.
    pub fn encode(mut declarations: Vec<Declaration>) -> Vec<u8> {
        declarations.sort_by(|a, b| a.name.cmp(&b.name));
        let start = size_of::<u32>() + declarations.len() * size_of::<Entry>();
        let (mut entries, mut rest) = (Vec::new(), Vec::new());
        for declaration in &declarations {
            let key = (start + rest.len()) as u32;
            rest.extend(declaration.name.bytes().chain(crate::wire::payload(declaration)));
            entries.push(Entry {
                key,
                record: key + declaration.name.len() as u32,
                end: (start + rest.len()) as u32,
            });
        }
        [&(entries.len() as u32).to_le_bytes()[..], bytemuck::cast_slice(&entries), &rest].concat()
    }

    pub fn named(self, name: &str) -> impl Iterator<Item = Declaration> {
        let (count, rest) = self.0.split_first_chunk().expect("a catalogue starts with a count");
        let entries: &[Entry] =
            bytemuck::cast_slice(&rest[..u32::from_le_bytes(*count) as usize * size_of::<Entry>()]);
        let key = move |entry: &Entry| &self.0[entry.key as usize..entry.record as usize];
        let first = entries.partition_point(|entry| key(entry) < name.as_bytes());
        entries[first..].iter().take_while(move |entry| key(entry) == name.as_bytes()).map(move |entry| {
            postcard::from_bytes(&self.0[entry.record as usize..entry.end as usize])
                .expect("`encode` wrote this")
        })
    }
}
