//! Running MPI programs, and reading their reports.

use crate::support::Folder;
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};

pub const MPIS: [&str; 2] = ["openmpi", "mpich"];

/// Keeps all ranks on this machine, and lets two run as root on any number of cores.
const LOCAL: &str = "export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 \
    OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_btl=self,vader OMPI_MCA_pml=ob1 OMPI_MCA_osc=^ucx \
    OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_odls_base_sigkill_timeout=0 OMPI_MCA_ess_singleton_isolated=1 \
    UCX_TLS=self,sm HYDRA_IFACE=lo";

/// A script's exit status and standard error.
pub struct Outcome {
    pub status: i32,
    pub errors: String,
}

impl Folder {
    /// With `$PROGRAMS`, typeart's wrappers set to this MPI, and `ranks` to start two processes.
    pub fn script(mpi: &str, script: &str) -> String {
        let programs = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/", env!("CARGO_CRATE_NAME"), "/programs");
        format!(
            "{LOCAL} TYPEART_MPICC=mpicc.{mpi} PROGRAMS='{programs}'
            ranks() {{ timeout 120 mpirun.{mpi} -n 2 \"$@\"; }}
            {script}"
        )
    }

    pub fn outcome(&self, mpi: &str, script: &str) -> Outcome {
        let output = self.output(&Self::script(mpi, script));
        Outcome {
            status: output.status.code().unwrap(),
            errors: String::from_utf8_lossy(&output.stderr).into(),
        }
    }

    /// The lines of all report files in a folder.
    pub fn findings(&self, folder: &str) -> Vec<Value> {
        self.run(&format!("cat {folder}/*.jsonl"))
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }
}

/// The file, line and kind of each line with one of these marks.
pub fn marked(folder: &Folder, files: &[&str], marks: &[&str]) -> BTreeSet<(String, u64, String)> {
    let mut found = BTreeSet::new();
    for file in files {
        for (number, line) in (1..).zip(std::fs::read_to_string(folder.path(file)).unwrap().lines()) {
            let kinds = marks.iter().filter_map(|mark| line.split_once(&format!(" {mark}: ")));
            found.extend(kinds.map(|(_, kind)| (file.to_string(), number, kind.into())));
        }
    }
    found
}

pub fn counts(folder: &Folder, reports: &str) -> BTreeMap<(String, u64, String), u64> {
    let mut counts = BTreeMap::new();
    for finding in folder.findings(reports) {
        let text = |key: &str| finding[key].as_str().unwrap().to_owned();
        let site = (text("file"), finding["line"].as_u64().unwrap(), text("kind"));
        *counts.entry(site).or_default() += finding["count"].as_u64().unwrap();
    }
    counts
}
