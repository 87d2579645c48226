//! The MPI checks and their reports, end to end with both MPIs.

mod checks;
mod merging;
mod options;
#[path = "../support/mod.rs"]
mod support;
mod table;

use serde_json::Value;
use support::Folder;

const MPIS: [&str; 2] = ["openmpi", "mpich"];

/// Keeps all ranks on this machine, and lets two run as root on any number of cores.
const LOCAL: &str = "export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 \
    OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_btl=self,vader OMPI_MCA_pml=ob1 OMPI_MCA_osc=^ucx \
    OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_odls_base_sigkill_timeout=0 OMPI_MCA_ess_singleton_isolated=1 \
    UCX_TLS=self,sm HYDRA_IFACE=lo";

/// A script's exit status and standard error.
struct Outcome {
    status: i32,
    errors: String,
}

impl Folder {
    /// With `$PROGRAMS`, typeart's wrappers set to this MPI, and `ranks` to start two processes.
    fn script(mpi: &str, script: &str) -> String {
        let programs = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/mpi/programs");
        format!(
            "{LOCAL} TYPEART_MPICC=mpicc.{mpi} PROGRAMS='{programs}'
            ranks() {{ timeout 120 mpirun.{mpi} -n 2 \"$@\"; }}
            {script}"
        )
    }

    fn outcome(&self, mpi: &str, script: &str) -> Outcome {
        let output = self.output(&Self::script(mpi, script));
        Outcome {
            status: output.status.code().unwrap(),
            errors: String::from_utf8_lossy(&output.stderr).into(),
        }
    }

    /// The lines of all report files in a folder.
    fn findings(&self, folder: &str) -> Vec<Value> {
        self.run(&format!("cat {folder}/*.jsonl"))
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }
}
