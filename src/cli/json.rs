//! Indented JSON that is also safe on a terminal. serde_json escapes only the controls below a space.

use serde::Serialize;
use std::io::{self, Write};
use typeart_layout::finding::is_active;

fn escaped(json: &str) -> String {
    let mut text = String::new();
    for c in json.chars() {
        match c != '\n' && is_active(c) {
            true => text += &format!("\\u{:04x}", u32::from(c)),
            false => text.push(c),
        }
    }
    text
}

/// serde_json writes whole characters.
struct Escaping<W>(W);

impl<W: Write> Write for Escaping<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write_all(escaped(str::from_utf8(bytes).map_err(io::Error::other)?).as_bytes())?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

pub fn write(document: &impl Serialize, out: &mut impl Write) -> io::Result<()> {
    serde_json::to_writer_pretty(Escaping(&mut *out), document)?;
    writeln!(out)
}

pub fn line(value: &serde_json::Value) -> String {
    let json = serde_json::to_string(value).expect("a value is JSON");
    if json.contains(is_active) { escaped(&json) } else { json }
}

pub fn string(text: &str) -> String {
    line(&text.into())
}
