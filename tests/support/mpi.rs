//! Running MPI programs, and reading their reports.

use crate::support::Folder;
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};

pub const MPIS: [&str; 2] = ["openmpi", "mpich"];

/// MPICH 5 with its own ABI and with the standard one, under names like those of Debian's MPIs.
fn newer_mpis() -> String {
    let prefix = std::env::var("MPICH5_PATH").expect("`scripts/toolchains mpich5` sets this");
    format!(
        r#"mkdir -p mpis; export PATH="$PATH:$PWD/mpis" LD_LIBRARY_PATH='{prefix}/lib' MPICH_CC=clang-22
        for name in mpicc mpicxx; do
            ln -sf '{prefix}'/bin/$name mpis/$name.mpich5; ln -sf '{prefix}'/bin/$name'_abi' mpis/$name.abi
        done
        for mpi in mpich5 abi; do ln -sf '{prefix}/bin/mpirun' mpis/mpirun.$mpi; done
        ln -sf '{prefix}/bin/mpif90' mpis/mpif90.mpich5
        ln -sf '{prefix}/bin/hydra_pmi_proxy' mpis"#
    )
}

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
        let setup = if MPIS.contains(&mpi) { String::new() } else { newer_mpis() };
        format!(
            "{setup}
            {LOCAL} TYPEART_MPICC=mpicc.{mpi} PROGRAMS='{programs}'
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
