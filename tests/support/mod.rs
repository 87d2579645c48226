//! A scratch folder in which tests run shell commands, as a user would, with this build's wrappers on PATH.
#![allow(dead_code, reason = "each test program uses a part of this")]

pub mod platform;
pub mod shell;

use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::LazyLock;
use std::{env, fs};

/// The checkout, which scripts know as `$ROOT`.
pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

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
    /// It is an error if the script could hide a failure, or has hidden one.
    pub fn try_output(&self, script: &str) -> Result<Output, String> {
        if let Some(reason) = shell::unseen_failure(script) {
            return Err(reason.into());
        }
        let failures = tempfile::NamedTempFile::new().unwrap();
        let mut path = OsString::from(*BIN);
        path.extend([":".into(), env::var_os("PATH").unwrap()]);
        let mut command = Command::new("env");
        // A job in the background inherits an ignored SIGINT.
        command.args(["--default-signal=INT", "bash", "-c", &format!("{}{script}", shell::PRELUDE)]);
        // cargo's LD_LIBRARY_PATH, or a setting of the developer's, could hide a fault.
        command.env_clear().env("PATH", path).env("HOME", self.path("")).env("BIN", *BIN);
        command.env("ROOT", ROOT).env("FAILURES", failures.path());
        let output = command.current_dir(self.path("")).stdin(Stdio::null()).output().unwrap();
        let failed = String::from_utf8_lossy(&fs::read(failures.path()).unwrap()).into_owned();
        if output.status.success() && !failed.is_empty() {
            return Err(format!(
                "this failed in a subshell: {failed}{}",
                String::from_utf8_lossy(&output.stderr)
            ));
        }
        Ok(output)
    }

    #[track_caller]
    pub fn output(&self, script: &str) -> Output {
        match self.try_output(script) {
            Ok(output) => output,
            Err(reason) => panic!("{script}\n{reason}"),
        }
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
