//! Running MPI programs from Rust.

use crate::support::Folder;
use crate::support::platform::on;

/// A script's exit status and standard error.
pub struct Outcome {
    pub status: i32,
    pub errors: String,
}

impl Folder {
    pub fn outcome(&self, mpi: &str, script: &str) -> Outcome {
        let output = self.output(&on(mpi, script));
        Outcome {
            status: output.status.code().unwrap(),
            errors: String::from_utf8_lossy(&output.stderr).into(),
        }
    }
}
