//! Where the plugins, the runtime and the headers are, and unpacking them on first use.
//!
//! Each file is replaced by a rename, so a running compiler or program keeps the one that it has open. The
//! stamp is written last: whoever reads this build's id in it finds all of this build's files. Paths stay
//! the same across upgrades, so programs linked earlier go on to use the newer runtime.

use crate::driver::job::Job;
use anyhow::{Context, Result, bail};
use std::fs::{self, File, Permissions};
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::{env, io};
use typeart_layout::llvm;

/// Each file's path within an installation, and its contents.
pub type Payload = &'static [(&'static str, &'static [u8])];

pub const BUILD_ID: &str = env!("TYPEART_BUILD_ID");
pub const RUNTIME: &str = "typeartRuntime";
/// Holds the build id of the unpacked files.
const STAMP: &str = "lib/typeart/build-id";

#[derive(Clone, Debug)]
pub struct Install {
    pub prefix: PathBuf,
}

/// The folder that holds `typeart` and the wrappers.
pub fn bin() -> Result<PathBuf> {
    let beside = env::current_exe().context("cannot tell where this program is")?.with_file_name("typeart");
    let mut program = if beside.is_file() {
        beside
    } else {
        let missing = "cannot find the program 'typeart' beside this wrapper or on PATH: install it again";
        which::which("typeart").ok().context(missing)?.canonicalize()?
    };
    program.pop();
    Ok(program)
}

/// Whether a word of a command names our pass.
pub fn is_pass(word: &str) -> bool {
    word.contains("/typeart/pass-")
}

/// Cargo allows no `+` in the name of a program, so these are symbolic links: each name, and its target.
pub const CXX_NAMES: [(&str, &str); 2] =
    [("typeart-clang++", "typeart-clangxx"), ("typeart-mpic++", "typeart-mpicxx")];

/// Every one of our programs does this when it starts. In a read-only folder it fails, which stops nothing
/// else; `typeart doctor` tells of it.
pub fn link_cxx_names() {
    let Ok(own) = env::current_exe() else { return };
    for (name, program) in CXX_NAMES {
        if own.with_file_name(program).exists() {
            let _ = symlink(program, own.with_file_name(name));
        }
    }
}

impl Install {
    pub fn include(&self) -> PathBuf {
        self.prefix.join("include/typeart")
    }

    pub fn lib(&self) -> PathBuf {
        self.prefix.join("lib")
    }

    /// Holds nothing but our files, so searching it cannot change which other libraries a program gets.
    pub fn private_lib(&self) -> PathBuf {
        self.prefix.join("lib/typeart")
    }

    pub fn cmake(&self) -> PathBuf {
        self.prefix.join("lib/cmake/typeart")
    }

    pub fn pass(&self, version: u32) -> PathBuf {
        self.private_lib().join(llvm::plugin("pass", version))
    }

    pub fn frontend(&self, version: u32) -> PathBuf {
        self.private_lib().join(llvm::plugin("frontend", version))
    }

    /// The MLIR stage. The file is absent if typeart was built without MLIR.
    pub fn mlir(&self) -> PathBuf {
        self.private_lib().join("mlir")
    }

    pub fn static_runtime(&self) -> PathBuf {
        self.lib().join(format!("lib{RUNTIME}.a"))
    }

    /// The places where the files may be, best first.
    pub fn candidates(bin: &Path) -> impl Iterator<Item = Self> + use<> {
        let beside = match bin.parent() {
            Some(prefix) if bin.ends_with("bin") => prefix.into(),
            _ => bin.join("typeart-files"),
        };
        let data = env::var_os("XDG_DATA_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
        let data = data.or_else(|| Some(env::home_dir()?.join(".local/share")));
        // The name has the build id, since machines that share a home folder may have different builds.
        let place = xxhash_rust::xxh3::xxh3_64(bin.as_os_str().as_encoded_bytes()) as u32;
        let own = data.map(|data| data.join(format!("typeart/{BUILD_ID}-{place:08x}")));
        [beside].into_iter().chain(own).map(|prefix| Self { prefix })
    }

    fn is_current(&self) -> bool {
        fs::read(self.prefix.join(STAMP)).is_ok_and(|stamp| stamp == BUILD_ID.as_bytes())
    }

    /// For a wrapper. Only the program `typeart` carries the files, so it is run if they are not unpacked
    /// yet.
    pub fn find() -> Result<Self> {
        let bin = bin()?;
        let current = || Self::candidates(&bin).find(Self::is_current);
        if let Some(install) = current() {
            return Ok(install);
        }
        let program = bin.join("typeart");
        let output = Job::new(program.clone(), vec!["unpack".into()]).ask()?;
        if !output.status.success() {
            bail!(
                "{}",
                String::from_utf8_lossy(&output.stderr).trim().trim_start_matches("typeart: error: ")
            );
        }
        current().with_context(|| {
            format!("this wrapper and {} are from different builds: install them again", program.display())
        })
    }

    /// For the program `typeart`. Also restores files that are missing from a current installation.
    pub fn unpack(payload: Payload) -> Result<Self> {
        let bin = bin()?;
        if let Some(install) = Self::candidates(&bin).find(|install| install.is_complete(payload)) {
            return Ok(install);
        }
        let mut failures = Vec::new();
        for install in Self::candidates(&bin) {
            match install.write(payload, &bin) {
                Ok(()) => return Ok(install),
                Err(error) => failures.push(format!("{} ({error})", install.prefix.display())),
            }
        }
        bail!(
            "cannot unpack into {}: set XDG_DATA_HOME to a folder that you can write",
            failures.join(" or ")
        )
    }

    fn is_complete(&self, payload: Payload) -> bool {
        let is_there = |name, size| fs::metadata(self.prefix.join(name)).is_ok_and(|file| file.len() == size);
        self.is_current() && payload.iter().all(|(name, bytes)| is_there(name, bytes.len() as u64))
    }

    fn write(&self, payload: Payload, bin: &Path) -> io::Result<()> {
        fs::create_dir_all(self.private_lib())?;
        let folder = File::open(self.private_lib())?;
        // The lock only saves work in a parallel build, so a file system without locks will do.
        if folder.lock().is_ok() && self.is_complete(payload) {
            return Ok(());
        }
        if !payload.iter().any(|(name, _)| self.prefix.join(name) == self.mlir()) && self.mlir().exists() {
            // The MLIR stage of the build that was here before, which this one would mistake for its own.
            fs::remove_file(self.mlir())?;
        }
        for (name, bytes) in payload {
            replace(&self.prefix.join(name), bytes)?;
        }
        for library in ["so", "a"].map(|extension| format!("lib{RUNTIME}.{extension}")) {
            link(&Path::new("..").join(&library), &self.private_lib().join(library))?;
        }
        // The CMake package looks for the wrappers in `bin`. Where it can be, the link is relative, so that
        // the whole folder can be moved.
        let programs = if self.prefix.parent() == Some(bin) { Path::new("..") } else { bin };
        link(programs, &self.prefix.join("bin"))?;
        replace(&self.prefix.join(STAMP), BUILD_ID.as_bytes())
    }
}

/// Leaves a file alone if it is right already, since builds depend on the times of headers.
fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if fs::read(path).is_ok_and(|old| old == bytes) {
        return Ok(());
    }
    let folder = path.parent().expect("a file of the payload is in a folder");
    fs::create_dir_all(folder)?;
    let mode = if bytes.starts_with(b"\x7fELF") { 0o777 } else { 0o666 };
    let mut file = tempfile::Builder::new().permissions(Permissions::from_mode(mode)).tempfile_in(folder)?;
    file.write_all(bytes)?;
    file.persist(path)?;
    Ok(())
}

/// Replaces a link that leads elsewhere, and leaves a real file or folder alone.
fn link(target: &Path, path: &Path) -> io::Result<()> {
    if fs::read_link(path).is_ok_and(|old| old != target) {
        // Another first use may have removed it already.
        let _ = fs::remove_file(path);
    }
    match symlink(target, path) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        result => result,
    }
}
