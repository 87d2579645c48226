//! This process's JSON Lines file. Each line is one `write` to a file that is opened for it, so the file is
//! whole whenever the process is killed, and the program never meets a descriptor of ours.

use crate::sys::{OPTIONS, files, log};
use std::ffi::{CStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{self, Path, PathBuf};
use std::{fs, io};
use typeart_layout::finding::Finding;

/// The files that the options `report` and `collect` ask for.
pub struct Files {
    report: Option<ReportFile>,
    collected: Option<ReportFile>,
}

impl Files {
    pub const NONE: Self = Self { report: None, collected: None };

    /// The folder of `collect` is never made: where it is missing, `typeart run` would not see it.
    pub fn create() -> Self {
        Self {
            report: OPTIONS.report.as_deref().map(|path| ReportFile::create(path, true)),
            collected: OPTIONS.collect.as_deref().map(|folder| ReportFile::create(&folder.join(""), false)),
        }
    }

    /// Starts the finding's count anew. Says whether `typeart run` has the finding, and so will tell the user.
    pub fn append(&mut self, finding: &mut Finding) -> bool {
        let Ok(mut line) = serde_json::to_vec(finding) else { return false };
        line.push(b'\n');
        finding.count = 0;
        self.report.iter_mut().for_each(|file| _ = file.write(&line));
        self.collected.as_mut().is_some_and(|file| file.write(&line))
    }
}

/// The paths of the files, without their extension. A ledger goes beside each.
pub fn ledger_paths() -> Vec<PathBuf> {
    let locked = super::lock();
    let Files { report, collected } = &locked.reports.files;
    [report, collected].into_iter().flatten().map(|file| file.path().with_extension("")).collect()
}

struct ReportFile {
    /// Absolute, since the program may change its directory.
    stem: PathBuf,
    makes_folders: bool,
    warned: bool,
}

impl ReportFile {
    /// An empty file tells a clean run from one that was not checked.
    fn create(path: &Path, makes_folders: bool) -> Self {
        let is_folder = path.as_os_str().as_bytes().ends_with(b"/") || path.is_dir();
        let stem = if is_folder { path.join("typeart") } else { path.into() };
        let mut file = Self { stem: path::absolute(&stem).unwrap_or(stem), makes_folders, warned: false };
        file.write(b"");
        file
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

    fn write(&mut self, bytes: &[u8]) -> bool {
        let path = self.path();
        let write = || -> io::Result<()> {
            path.parent().filter(|_| self.makes_folders).map_or(Ok(()), fs::create_dir_all)?;
            files::append(&path, bytes)
        };
        let written = write();
        if let Err(error) = &written
            && !std::mem::replace(&mut self.warned, true)
        {
            log::warn(format_args!("cannot write the report file {path:?}: {error}"));
        }
        written.is_ok()
    }
}
