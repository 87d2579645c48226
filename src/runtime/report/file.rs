//! This process's JSON Lines file. Each line is one `write` to a file that is opened for it, so the file is
//! whole whenever the process is killed, and the program never meets a descriptor of ours.

use crate::sys::log;
use std::ffi::{CStr, OsString};
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{self, Path, PathBuf};
use typeart_layout::finding::Finding;

pub struct ReportFile {
    /// Absolute, since the program may change its directory.
    stem: PathBuf,
    warned: bool,
}

impl ReportFile {
    /// An empty file tells a clean run from one that was not checked.
    pub fn create(path: &Path) -> Self {
        let is_folder = path.as_os_str().as_bytes().ends_with(b"/") || path.is_dir();
        let stem = if is_folder { path.join("typeart") } else { path.into() };
        let mut file = Self { stem: path::absolute(&stem).unwrap_or(stem), warned: false };
        file.write(b"");
        file
    }

    /// Starts the finding's count anew.
    pub fn append(&mut self, finding: &mut Finding) {
        if let Ok(mut line) = serde_json::to_vec(finding) {
            line.push(b'\n');
            self.write(&line);
            finding.count = 0;
        }
    }

    fn path(&self) -> PathBuf {
        let mut host = [0u8; 256];
        // SAFETY: the buffer is longer than the length that is passed, so it stays terminated.
        unsafe { libc::gethostname(host.as_mut_ptr().cast(), host.len() - 1) };
        let host = CStr::from_bytes_until_nul(&host).unwrap_or_default().to_string_lossy().replace('/', "_");
        let mut path = OsString::from(&self.stem);
        path.push(format!(".{host}.{}.jsonl", std::process::id()));
        path.into()
    }

    fn write(&mut self, bytes: &[u8]) {
        let path = self.path();
        let write = || -> io::Result<()> {
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            File::options().append(true).create(true).open(&path)?.write_all(bytes)
        };
        if let Err(error) = write()
            && !std::mem::replace(&mut self.warned, true)
        {
            log::warn(format_args!("cannot write the report file {path:?}: {error}"));
        }
    }
}
