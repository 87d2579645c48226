//! A report as the runtime writes it and `typeart report` reads it: one JSON object on each line, or text.
//! Later versions may add fields and kinds, so readers ignore the former and keep the latter as text.

use serde::{Deserialize, Serialize};
use std::fmt::{self, Display, Write};

pub const VERSION: u32 = 1;
/// In the folder of `typeart run`, such a file holds a warning about a source that is not instrumented.
pub const LEFT_OUT_EXTENSION: &str = "left-out";

macro_rules! kinds {
    ($($variant:ident $name:literal $summary:literal $advice:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Kind { $($variant,)* }

        impl Kind {
            pub const ALL: &[Kind] = &[$(Kind::$variant,)*];

            pub const fn name(self) -> &'static str {
                match self { $(Kind::$variant => $name,)* }
            }

            pub const fn summary(self) -> &'static str {
                match self { $(Kind::$variant => $summary,)* }
            }

            /// How to mend it.
            pub const fn advice(self) -> &'static str {
                match self { $(Kind::$variant => $advice,)* }
            }
        }
    };
}

kinds! {
    TypeMismatch "type-mismatch" "A buffer holds another type than the call says"
        "Make the type that the call names agree with that of the buffer. Behind a wrapper, look at its caller first.",
    BufferOverflow "buffer-overflow" "A call reaches outside its buffer"
        "Compare the count and the offset of the call with the size of the allocation. One may count bytes, and the other elements.",
    BufferInUse "buffer-in-use" "A buffer dies or changes while an operation on it is pending"
        "Wait for the operation to complete before the buffer is freed, reallocated, written to or goes out of scope.",
    AddressSpace "address-space" "A buffer lies in memory that the call cannot use"
        "Allocate the buffer where the call can reach it, or correct the direction of the copy.",
    LaunchBounds "launch-bounds" "A launch exceeds the limits of its kernel"
        "Launch with fewer threads, or change the bounds that the kernel declares.",
    Signedness "signedness" "A buffer's integers differ from the call's in their sign alone"
        "Name the type with the sign of the buffer. Comparisons, such as a minimum or a maximum, depend on it.",
    UseAfterFree "use-after-free" "A freed block is passed to a call"
        "Take the pointer anew after its container has grown, or free the block later.",
    BufferOverlap "buffer-overlap" "Two buffers that must be apart are not"
        "Give each receive memory of its own. For a collective on one buffer, pass MPI_IN_PLACE.",
    BadCount "bad-count" "A count is negative, or a displacement has wrapped"
        "An int has most likely overflowed. Move the data in parts, with a larger datatype, or with a large-count call.",
    RankMismatch "rank-mismatch" "Ranks disagree about a message or a collective"
        "Compare the calls of both sides. Each may agree with its own buffer, and still not with the other.",
}

impl Kind {
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|kind| kind.name().eq_ignore_ascii_case(name))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Warning,
    Error,
}

/// An unknown file or function is empty, and an unknown line or column is 0.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub struct Location {
    pub file: String,
    pub line: u32,
    pub column: u32,
    pub function: String,
    /// The compile directory, which a relative `file` starts from.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub directory: String,
}

/// What tells one location from another: the path, the line, the column, and the function where there is no
/// line. So all instances of a template are one.
pub type Position = (String, u32, u32, String);

impl Location {
    /// The file, resolved against the directory, without `.` and with `..` only at its start.
    pub fn path(&self) -> String {
        let is_complete = self.file.is_empty() || self.file.starts_with('/') || self.directory.is_empty();
        let whole = if is_complete { self.file.clone() } else { format!("{}/{}", self.directory, self.file) };
        let mut parts = Vec::new();
        for part in whole.split('/') {
            match part {
                "" | "." => {}
                ".." if parts.last().is_some_and(|&last| last != "..") => _ = parts.pop(),
                _ => parts.push(part),
            }
        }
        format!("{}{}", if whole.starts_with('/') { "/" } else { "" }, parts.join("/"))
    }

    pub fn is_fortran(&self) -> bool {
        self.file.rsplit_once('.').is_some_and(|(_, ending)| ending.starts_with(['f', 'F']))
    }

    /// Whether it is in the main program. In Fortran, only that has its name in capitals.
    pub fn is_entry(&self) -> bool {
        matches!(&*self.function, "main" | "_QQmain")
            || self.is_fortran() && !self.function.contains(char::is_lowercase)
    }

    pub fn position(&self) -> Position {
        let function = if self.line == 0 { self.function.clone() } else { String::new() };
        (self.path(), self.line, self.column, function)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Note {
    #[serde(flatten)]
    pub location: Location,
    pub message: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub version: u32,
    pub kind: String,
    pub severity: Severity,
    #[serde(flatten)]
    pub location: Location,
    pub message: String,
    #[serde(default)]
    pub notes: Vec<Note>,
    /// The API call and then its callers, already folded to what helps. A frame without debug information has
    /// only a function. Empty if unknown. The callers are also in `notes`, as "called from NAME".
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stack: Vec<Location>,
    /// Where the buffer was allocated or declared.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<Location>,
    /// In `MPI_COMM_WORLD`.
    pub rank: Option<u32>,
    /// How often it happened since this process last wrote it.
    pub count: u64,
}

/// A call that is under way, before its addresses have names.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RawCall<Address> {
    /// The last byte of the call's instruction.
    pub at: Address,
    /// Each way that tail calls may have taken from there, as the addresses of its jumps, innermost first.
    pub ways: Vec<Vec<Address>>,
}

/// Findings with the same identity are one. They sort by their first line.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Identity {
    location: Position,
    kind: String,
    stack: Vec<Position>,
    origin: Option<Position>,
}

/// Whether a terminal or a parser may act on a character: a control, a line separator, a change of writing
/// direction, a byte-order mark, or one of the two that YAML and XML forbid.
pub fn is_active(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

/// Shows a user's text with its active characters escaped, so that it cannot steer a terminal. It does not allocate.
pub struct Plain<T>(pub T);

impl<T: Display> Display for Plain<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(Plain(f), "{}", self.0)
    }
}

impl Write for Plain<&mut fmt::Formatter<'_>> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let show = |c: char| {
            if is_active(c) { write!(self.0, "{}", c.escape_default()) } else { self.0.write_char(c) }
        };
        text.chars().try_for_each(show)
    }
}

/// Whether to colour text for a stream, given a way to read variables.
pub fn wants_colour(is_terminal: bool, lookup: impl Fn(&str) -> Option<std::ffi::OsString>) -> bool {
    is_terminal
        && lookup("NO_COLOR").is_none_or(|value| value.is_empty())
        && lookup("TERM") != Some("dumb".into())
}

/// One line in the form that compilers use.
pub fn line(location: &Location, severity: Option<Severity>, message: &str, colour: bool) -> String {
    let (label, tint) = match severity {
        Some(Severity::Error) => ("error", "\x1b[31m"),
        Some(Severity::Warning) => ("warning", "\x1b[35m"),
        None => ("note", "\x1b[36m"),
    };
    let [bold, tint, reset] = if colour { ["\x1b[1m", tint, "\x1b[0m"] } else { [""; 3] };
    let place = match location {
        Location { file, .. } if file.is_empty() => "typeart".into(),
        Location { file, line: 0, .. } => Plain(file).to_string(),
        Location { file, line, column: 0, .. } => format!("{}:{line}", Plain(file)),
        Location { file, line, column, .. } => format!("{}:{line}:{column}", Plain(file)),
    };
    format!("{bold}{place}: {tint}{label}:{reset} {}\n", Plain(message))
}

/// Said once, after a finding that [`Finding::lacks_debug_information`].
pub const DEBUG_HINT: &str = "compile with -g or -gline-tables-only to see the lines of callers";

/// So many findings of one kind at one API call are printed. One more stands for the rest.
pub const PRINTED_PER_CALL: usize = 100;
const STANDS_FOR_REST: &str = "this one stands for all further callers and buffers";

impl Finding {
    /// The report that takes this one's place once its call has had so many.
    pub fn standing_for_rest(&self, limit: usize) -> Self {
        let location = self.call().clone();
        let message = format!("this call has reached its limit of {limit} reports; {STANDS_FOR_REST}");
        let notes = vec![Note { location: location.clone(), message }];
        Self { location, notes, stack: Vec::new(), origin: None, ..self.clone() }
    }

    pub fn stands_for_rest(&self) -> bool {
        self.notes.first().is_some_and(|note| note.message.ends_with(STANDS_FOR_REST))
    }

    pub fn lacks_debug_information(&self) -> bool {
        self.stack.iter().skip(1).any(|caller| caller.file.is_empty())
    }

    /// The API call. `location` is the report's first line, which is a caller if the call is in a system header.
    pub fn call(&self) -> &Location {
        self.stack.first().unwrap_or(&self.location)
    }

    pub fn identity(&self) -> Identity {
        Identity {
            location: self.location.position(),
            kind: self.kind.clone(),
            stack: self.stack.iter().map(Location::position).collect(),
            origin: self.origin.as_ref().map(Location::position),
        }
    }

    pub fn headline(&self, colour: bool) -> String {
        line(
            &self.location,
            Some(self.severity),
            &format!("{} [typeart:{}]", self.message, self.kind),
            colour,
        )
    }

    /// The notes, the last of them with `remark` in parentheses.
    pub fn note_lines(&self, remark: Option<&str>, colour: bool) -> String {
        let show = |(index, note): (usize, &Note)| match remark.filter(|_| index + 1 == self.notes.len()) {
            Some(remark) => line(&note.location, None, &format!("{} ({remark})", note.message), colour),
            None => line(&note.location, None, &note.message, colour),
        };
        match remark {
            Some(remark) if self.notes.is_empty() => line(&self.location, None, remark, colour),
            _ => self.notes.iter().enumerate().map(show).collect(),
        }
    }
}
