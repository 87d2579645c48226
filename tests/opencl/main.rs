//! SPIR-V modules. tests/cases/opencl has the checks of the host.

mod modules;
#[path = "../support/mod.rs"]
mod support;
mod tracking;

use serde_json::Value;
use support::Folder;

impl Folder {
    /// With a copy of the test programs.
    fn of_programs() -> Self {
        let folder = Self::with(&[]);
        folder.run(concat!("cp '", env!("CARGO_MANIFEST_DIR"), "'/tests/opencl/programs/* ."));
        folder
    }

    /// A script's exit status, standard output and standard error, with PoCL as the only platform.
    fn on_pocl(&self, script: &str) -> (i32, String, String) {
        let output = self.output(&support::platform::on("opencl", script));
        let [out, errors] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into());
        (output.status.code().unwrap_or(-1), out, errors)
    }

    fn inspect(&self, file: &str) -> Value {
        serde_json::from_str(&self.run(&format!("typeart inspect --json {file}"))).unwrap()
    }
}
