//! Saying something once in a whole build, whose commands share nothing but their ancestor.

use std::env;
use std::fs::{self, File};
use std::io::ErrorKind;

const BUILD_TOOLS: &[&str] = &["make", "gmake", "ninja"];
/// Where the parent's id and the time of the start are in `/proc/PID/stat`, among the fields after the name.
const PARENT: usize = 1;
const START_TIME: usize = 19;

/// What tells the outermost build tool above this process from any other process, now and later.
fn build() -> Option<String> {
    let (mut id, mut outermost) = (std::os::unix::process::parent_id().to_string(), None);
    while let Ok(stat) = fs::read_to_string(format!("/proc/{id}/stat")) {
        let (name, fields) = stat.split_once('(')?.1.rsplit_once(')')?;
        let fields: Vec<_> = fields.split_whitespace().collect();
        if BUILD_TOOLS.contains(&name) {
            outermost = Some(format!("{id} {}", fields.get(START_TIME)?));
        }
        id = fields.get(PARENT)?.to_string();
    }
    outermost
}

/// False if another command of this build has had the message. That leaves an empty file in the temporary folder.
pub fn is_new(message: &str) -> bool {
    let Some(build) = build() else { return true };
    let key = xxhash_rust::xxh3::xxh3_64(format!("{build} {message}").as_bytes());
    let mark = File::create_new(env::temp_dir().join(format!("typeart-said-{key:016x}")));
    !mark.is_err_and(|error| error.kind() == ErrorKind::AlreadyExists)
}
