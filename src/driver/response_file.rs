//! `@FILE` arguments, read as Clang reads them: GNU quoting, and nested names relative to the working folder.

use anyhow::{Result, ensure};
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

const MAX_DEPTH: usize = 100;
/// For all the response files of one command together.
pub const MAX_BYTES: usize = 64 << 20;
/// The limit on bytes is not enough, since a one-letter word takes many times its length in memory.
pub const MAX_WORDS: usize = 1_000_000;
const MAX_FILES: usize = 100_000;

pub struct Contents {
    pub bytes: Vec<u8>,
    /// False for a pipe, which the compiler cannot read again.
    pub is_rereadable: bool,
}

/// `None` leaves the argument for the compiler to complain about.
pub fn read(path: &Path) -> Option<Contents> {
    let file = File::open(path).ok()?;
    let is_rereadable = file.metadata().ok()?.is_file();
    let mut bytes = Vec::new();
    file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes).ok()?;
    Some(Contents { bytes, is_rereadable })
}

/// A command line with every response file replaced by its words.
#[derive(Default)]
pub struct Expansion {
    pub words: Vec<OsString>,
    /// Some file was a pipe and is now empty, so the compiler must get `words` in place of the `@` arguments.
    pub is_consumed: bool,
    /// The `@` arguments that are being expanded, outermost first.
    open: Vec<OsString>,
    bytes: usize,
    files: usize,
}

impl Expansion {
    pub fn of(arguments: &[OsString], read: &impl Fn(&Path) -> Option<Contents>) -> Result<Self> {
        let mut expansion = Self::default();
        arguments.iter().try_for_each(|argument| expansion.add(argument.clone(), read))?;
        Ok(expansion)
    }

    fn add(&mut self, word: OsString, read: &impl Fn(&Path) -> Option<Contents>) -> Result<()> {
        // A file that includes itself is left for the compiler to refuse in its own words.
        let name = word.as_bytes().strip_prefix(b"@").filter(|_| !self.open.contains(&word));
        let Some(contents) = name.and_then(|name| read(OsStr::from_bytes(name).as_ref())) else {
            self.words.push(word);
            return Ok(());
        };
        self.is_consumed |= !contents.is_rereadable;
        self.bytes += contents.bytes.len();
        self.files += 1;
        let at = word.display();
        ensure!(self.open.len() < MAX_DEPTH, "{at}: response files nest more than {MAX_DEPTH} deep");
        ensure!(self.files <= MAX_FILES, "{at}: one command reads more than {MAX_FILES} response files");
        ensure!(self.bytes <= MAX_BYTES, "{at}: response files hold more than {} MiB", MAX_BYTES >> 20);
        self.open.push(word.clone());
        for inner in words(contents.bytes) {
            self.add(inner, read)?;
            ensure!(self.words.len() <= MAX_WORDS, "{at}: one command has more than {MAX_WORDS} words");
        }
        self.open.pop();
        Ok(())
    }
}

/// Splits the text of a response file.
pub fn words(text: Vec<u8>) -> impl Iterator<Item = OsString> {
    split(without_byte_order_mark(text))
}

/// Clang honours the byte-order marks of UTF-8 and UTF-16, and takes any other bytes as they are.
fn without_byte_order_mark(bytes: Vec<u8>) -> Vec<u8> {
    let utf16 = |text: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&text.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>())
            .into_bytes()
    };
    match &bytes[..] {
        [0xef, 0xbb, 0xbf, text @ ..] => text.to_vec(),
        [0xff, 0xfe, text @ ..] => utf16(text, u16::from_le_bytes),
        [0xfe, 0xff, text @ ..] => utf16(text, u16::from_be_bytes),
        _ => bytes,
    }
}

/// Unlike in a shell, a backslash escapes within single quotes too, and there are no comments.
fn split(text: Vec<u8>) -> impl Iterator<Item = OsString> {
    let mut bytes = text.into_iter();
    let next = move || {
        let (mut word, mut quote) = (Vec::new(), None);
        while let Some(byte) = bytes.next() {
            match (byte, quote) {
                (b'\\', _) => word.push(bytes.next().unwrap_or(byte)),
                (b'"' | b'\'', None) => quote = Some(byte),
                (_, Some(open)) if byte == open => quote = None,
                (b' ' | b'\t' | b'\r' | b'\n', None) if word.is_empty() => {}
                (b' ' | b'\t' | b'\r' | b'\n', None) => break,
                _ => word.push(byte),
            }
        }
        (!word.is_empty()).then_some(word)
    };
    // Clang keeps its words as C strings, and no process can be passed a zero byte.
    let terminated = |mut word: Vec<u8>| {
        word.truncate(word.iter().position(|&byte| byte == 0).unwrap_or(word.len()));
        OsString::from_vec(word)
    };
    std::iter::from_fn(next).map(terminated).filter(|word| !word.is_empty())
}

fn join(words: &[OsString]) -> Vec<u8> {
    let mut text = Vec::new();
    for word in words {
        text.push(b'"');
        for &byte in word.as_bytes() {
            if matches!(byte, b'"' | b'\\') {
                text.push(b'\\');
            }
            text.push(byte);
        }
        text.extend(b"\"\n");
    }
    text
}

/// A response file in memory, and the `@` argument that names it. Nothing is left behind however the compiler
/// ends. The handle must stay open until the `exec`.
pub fn in_memory(words: &[OsString]) -> io::Result<(File, OsString)> {
    let mut file = File::from(rustix::fs::memfd_create("arguments", rustix::fs::MemfdFlags::empty())?);
    file.write_all(&join(words))?;
    let argument = format!("@/proc/self/fd/{}", file.as_raw_fd());
    Ok((file, argument.into()))
}
