//! Writes files in a way that neither a full disk nor `ulimit -f` makes fatal to the program.

use super::pages;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

/// Going past the limit on the size of files would raise a signal.
pub fn allow_size(bytes: u64) -> io::Result<()> {
    if bytes <= pages::limit(libc::RLIMIT_FSIZE) { Ok(()) } else { Err(io::ErrorKind::FileTooLarge.into()) }
}

/// Appends all of the bytes or none, so that what is appended once there is room again can be read. The file has one writer.
pub fn append(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = File::options().append(true).create(true).open(path)?;
    let length = file.metadata()?.len();
    allow_size(length + bytes.len() as u64)?;
    file.write_all(bytes).inspect_err(|_| _ = file.set_len(length))
}

pub fn replace(path: &Path, text: &str) -> io::Result<()> {
    allow_size(text.len() as u64).and_then(|()| fs::write(path, text))
}
