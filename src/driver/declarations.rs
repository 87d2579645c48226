//! The files of the option `api`. The pass reads them itself; the driver refuses a faulty one, and shows them to builds
//! and caches.

use crate::driver::word::joined;
use anyhow::{Context, Result, anyhow};
use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use typeart_layout::api::{self, Declaration};
use typeart_options::Options;

/// The text, or as much of it as shows that there is too much.
fn text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(api::MAX_BYTES as u64 + 1).read_to_end(&mut bytes));
    read.with_context(|| format!("cannot read the declarations in {}", path.display()))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

pub fn read(path: &Path) -> Result<Vec<Declaration>> {
    api::read(&text(path)?).map_err(|error| anyhow!("{}:{error}", path.display()))
}

/// Changes with what the files hold.
pub fn hash(options: &Options) -> u64 {
    let texts: Vec<_> = options.api.iter().map(|path| text(path).unwrap_or_default()).collect();
    xxhash_rust::xxh3::xxh3_64(texts.join("\0").as_bytes())
}

/// Has Clang list the files in its dependency output.
///
/// A cache that stands before the wrapper sees only what `-E` prints. So there each file is read for its macros, of
/// which it has none, and a line marker with its name is left. Our header adds one with the hash.
pub fn dependency_flags(options: &Options, only_preprocesses: bool) -> Vec<OsString> {
    let mut flags: Vec<_> = options.api.iter().map(|path| joined("-fdepfile-entry=", path)).collect();
    if only_preprocesses && !flags.is_empty() {
        flags.push(format!("-D__TYPEART_API_KEY=\"<typeart-api-{:016x}>\"", hash(options)).into());
        let files = options.api.iter().map(|path| path.as_os_str()).chain(["typeart_api_key.h".as_ref()]);
        flags.extend(files.flat_map(|file| ["-imacros".into(), file.into()]));
    }
    flags.into_iter().flat_map(|flag| ["-Xclang".into(), flag]).collect()
}
