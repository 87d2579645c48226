//! The input file: parsing it, positions in it, and diagnostics about it.

use crate::failure::{Failed, Result, fail, say};
use crate::ir::{self, Op, Operations};
use melior::diagnostic::{Diagnostic, DiagnosticSeverity};
use melior::ir::operation::{OperationLike, OperationMutLike};
use melior::ir::{Location, ValueLike};
use std::fmt::{Display, Write as _};
use std::io::Read;
use std::path::Path;
use typeart_layout::paths::PathFlags;

/// What MLIR calls a file that it has parsed from memory.
const UNNAMED: &str = "-";
/// A longer line is not shown under a diagnostic.
const MAX_SHOWN_BYTES: usize = 400;

pub struct Position {
    pub file: String,
    pub line: u32,
    pub column: u32,
}

pub struct Source {
    pub name: String,
    /// The compile directory.
    pub directory: String,
    bytes: Vec<u8>,
    line_starts: Vec<usize>,
}

/// The places that a location is made of, innermost first.
fn parts(location: Location<'_>) -> Vec<Location<'_>> {
    let inner = match () {
        _ if location.is_name() => vec![location.name_child_location()],
        _ if location.is_call_site() => vec![location.call_site_callee()],
        _ if location.is_fused() => {
            (0..location.fused_num_locations()).map(|index| location.fused_location(index)).collect()
        }
        _ => Vec::new(),
    };
    [location].into_iter().chain(inner.into_iter().flat_map(parts)).collect()
}

fn text_of(identifier: melior::ir::Identifier) -> String {
    String::from_utf8_lossy(ir::bytes(identifier.as_string_ref().to_raw())).into()
}

fn message(diagnostic: &Diagnostic) -> String {
    let mut text = String::new();
    // melior stops at text that is not UTF-8.
    let _ = write!(text, "{diagnostic}");
    text
}

impl Source {
    pub fn read(path: &Path, paths: &PathFlags) -> Result<&'static Self> {
        let mut bytes = Vec::new();
        let (name, read) = match path.as_os_str() == "-" {
            true => ("<stdin>".into(), std::io::stdin().read_to_end(&mut bytes)),
            false => (
                path.to_string_lossy().into_owned(),
                std::fs::File::open(path).and_then(|mut file| file.read_to_end(&mut bytes)),
            ),
        };
        read.map_err(|error| fail(format!("cannot read {name}: {error}")))?;
        if bytes.starts_with("\u{feff}".as_bytes()) {
            bytes.drain(..3);
        }
        let ends = bytes.iter().enumerate().filter(|&(_, &byte)| byte == b'\n').map(|(at, _)| at + 1);
        let line_starts = [0].into_iter().chain(ends).collect();
        let directory = paths.directory(&std::env::current_dir().unwrap_or_default().to_string_lossy());
        Ok(Box::leak(Box::new(Self { name: paths.map(&name), directory, bytes, line_starts })))
    }

    /// From now on, MLIR's diagnostics are printed as being about this file.
    pub fn parse(&'static self) -> Result<Op> {
        ir::context().attach_diagnostic_handler(|diagnostic| {
            self.show(&diagnostic);
            true
        });
        let module = ir::parse(&self.bytes)?;
        // Debug information takes its file from the locations.
        for op in module.descendants().into_iter().chain([module]) {
            if op.location().is_file_line_col_range() {
                let Position { file, line, column } = self.position(op.location());
                op.editable().set_location(Location::new(
                    ir::context(),
                    &file,
                    line as usize,
                    column as usize,
                ));
            }
        }
        Ok(module)
    }

    /// Line 0 of this file, if the location names no place.
    pub fn position(&self, location: Location) -> Position {
        let Some(place) = parts(location).into_iter().find(Location::is_file_line_col_range) else {
            return Position { file: self.name.clone(), line: 0, column: 0 };
        };
        let file = text_of(place.file_line_col_range_filename());
        Position {
            file: if file.is_empty() || file == UNNAMED { self.name.clone() } else { file },
            line: place.file_line_col_range_start_line() as u32,
            column: place.file_line_col_range_start_column() as u32,
        }
    }

    /// The position's line, before its column and from there on.
    fn around(&self, position: &Position) -> Option<(&[u8], &[u8])> {
        let is_own = position.file == self.name && !self.bytes.starts_with(b"ML\xefR");
        let start = *self.line_starts.get((position.line as usize).checked_sub(1)?).filter(|_| is_own)?;
        let end = self.line_starts.get(position.line as usize).copied().unwrap_or(self.bytes.len());
        self.bytes[start..end].trim_ascii_end().split_at_checked((position.column as usize).checked_sub(1)?)
    }

    /// MLIR forgets the names of values, so they are read from the text. A block's argument is located at its
    /// name, and a result at the operation behind `%name =`. Empty if there is none.
    pub fn name_of(&self, value: ir::Value) -> String {
        if let Some(named) = parts(value.location()).into_iter().find(Location::is_name) {
            return text_of(named.name_value());
        }
        let is_letter = |byte: &u8| byte.is_ascii_alphanumeric() || b"$._-".contains(byte);
        let written = || {
            let (before, after) = self.around(&self.position(value.location()))?;
            let from_name = if value.is_block_argument() {
                after.strip_prefix(b"%")?
            } else {
                let results = before.trim_ascii_end().strip_suffix(b"=")?;
                let start = results.iter().rposition(|byte| b"{}".contains(byte)).unwrap_or(0);
                results[start..].splitn(2, |&byte| byte == b'%').nth(1)?
            };
            let name: String = from_name.iter().copied().take_while(is_letter).map(char::from).collect();
            Some(if name.starts_with(|c: char| c.is_ascii_digit()) { format!("%{name}") } else { name })
        };
        written().unwrap_or_default()
    }

    fn report(&self, location: Location, level: &str, message: impl Display) {
        let position = self.position(location);
        let mut text = position.file.replace(char::is_control, " ");
        if position.line != 0 {
            text += &format!(":{}:{}", position.line, position.column);
        }
        text += &format!(": {level}: {message}\n");
        let is_short = |(before, after): &(&[u8], &[u8])| before.len() + after.len() <= MAX_SHOWN_BYTES;
        if let Some((before, after)) = self.around(&position).filter(is_short) {
            let shown = |bytes| String::from_utf8_lossy(bytes).replace(char::is_control, " ");
            let indent = " ".repeat(shown(before).chars().count());
            text += &format!("{}{}\n{indent}^\n", shown(before), shown(after));
        }
        say(&text);
    }

    fn show(&self, diagnostic: &Diagnostic) {
        let level = match diagnostic.severity() {
            DiagnosticSeverity::Error => "error",
            DiagnosticSeverity::Warning => "warning",
            DiagnosticSeverity::Note => "note",
            DiagnosticSeverity::Remark => "remark",
        };
        self.report(diagnostic.location(), level, message(diagnostic));
        let notes = (0..diagnostic.note_count()).filter_map(|index| diagnostic.note(index).ok());
        // That one is the operation in generic form, which for a function is all of its code.
        notes
            .filter(|note| !message(note).starts_with("see current operation"))
            .for_each(|note| self.show(&note));
    }

    pub fn warn(&self, op: Op, message: impl Display) {
        self.report(op.location(), "warning", message);
    }

    pub fn error(&self, op: Op, message: impl Display) -> Failed {
        self.report(op.location(), "error", message);
        Failed
    }
}
