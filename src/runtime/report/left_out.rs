//! Files that a wrapper had to build without instrumentation. The build's warning is long gone when the program runs.

use crate::sys::{OPTIONS, files, log};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use typeart_layout::finding::{LEFT_OUT_EXTENSION, Plain};

/// Under `typeart run`, all processes write the same mark, so that the file is named once.
pub fn note(file: &str) {
    let message = format!("{} was built without instrumentation, so its code is not checked", Plain(file));
    let name =
        format!("{:x}.{LEFT_OUT_EXTENSION}", BuildHasherDefault::<DefaultHasher>::new().hash_one(file));
    let is_marked =
        OPTIONS.collect.as_ref().is_some_and(|folder| files::replace(&folder.join(name), &message).is_ok());
    if OPTIONS.stats && !is_marked {
        log::warn(format_args!("{message}"));
    }
}
