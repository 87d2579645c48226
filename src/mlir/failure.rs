//! How the stage gives up.

use std::fmt::Display;
use std::io::Write;

/// The reason has been printed.
pub struct Failed;
pub type Result<T> = std::result::Result<T, Failed>;

pub fn say(text: &str) {
    // A closed standard error must not stop a build.
    let _ = std::io::stderr().write_all(text.as_bytes());
}

pub fn fail(message: impl Display) -> Failed {
    say(&format!("typeart: error: {message}\n"));
    Failed
}
