//! Single words of a command line, which need not be UTF-8.

use std::ffi::{OsStr, OsString};
use typeart_layout::finding::is_active;

/// A flag and its value as one word, such as `-L/usr/lib`.
pub fn joined(flag: &str, value: impl AsRef<OsStr>) -> OsString {
    [flag.as_ref(), value.as_ref()].join(OsStr::new(""))
}

/// One word as a shell reads it, and safe to show on a terminal.
pub fn quoted(word: &OsStr) -> String {
    let Some(word) = word.to_str().filter(|word| !word.contains(is_active)) else {
        return format!("$'{}'", word.as_encoded_bytes().escape_ascii());
    };
    // shlex quotes `=` and `,` too, which makes most flags hard to read.
    if !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_./=,+:@".contains(c)) {
        return word.into();
    }
    shlex::try_quote(word).expect("only NUL can be refused").into()
}
