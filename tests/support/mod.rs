//! A scratch folder in which tests run shell commands, as a user would, with this build's wrappers on PATH.

use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::LazyLock;
use std::{env, fs};

/// The folder of this build's programs, with the `++` names linked and the files unpacked.
pub static BIN: LazyLock<&Path> = LazyLock::new(|| {
    let typeart = Path::new(env!("CARGO_BIN_EXE_typeart"));
    assert!(Command::new(typeart).arg("unpack").output().unwrap().status.success());
    typeart.parent().unwrap()
});

pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, text)| folder.write(name, text));
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// A file that starts with `#!` is made executable.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, &contents).unwrap();
        if contents.as_ref().starts_with(b"#!") {
            fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
        }
    }

    /// Runs a bash script that stops at its first failure. `$BIN` is the folder of the wrappers.
    pub fn output(&self, script: &str) -> Output {
        let mut path = OsString::from(*BIN);
        path.extend([":".into(), env::var_os("PATH").unwrap()]);
        // cargo's LD_LIBRARY_PATH, or a setting of the developer's, could hide a fault.
        let mut command = Command::new("env");
        // A job in the background inherits an ignored SIGINT.
        command.args(["--default-signal=INT", "bash"]);
        command.env_clear().env("PATH", path).env("HOME", self.path("")).env("BIN", *BIN);
        command.args(["-euo", "pipefail", "-c", script]).current_dir(self.path("")).stdin(Stdio::null());
        command.output().unwrap()
    }

    /// The standard output of a script that must succeed.
    #[track_caller]
    pub fn run(&self, script: &str) -> String {
        let output = self.output(script);
        let [out, errors] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        assert!(output.status.success(), "{script}\n{}\n{out}\n{errors}", output.status);
        out.into()
    }
}
