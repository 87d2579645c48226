//! Carries a program's options to other nodes, whatever the launcher's command line says.
//!
//! MPICH's launcher passes on all variables. Open MPI's passes on those that start with `OMPI_`, and srun those
//! that start with `SLURM_` even under `--export=NONE`. So `typeart run` sets a copy of each variable under both
//! prefixes. Open MPI's own list, `mca_base_env_list`, would make it refuse every command that has `-x`.

use crate::{Scope, TABLE};
use std::ffi::OsString;

const PREFIXES: [&str; 2] = ["OMPI_", "SLURM_"];

/// The variables that `lookup` finds, and their copies. One without a value must be unset: an enclosing run may have set it.
pub fn launcher_variables(lookup: impl Fn(&str) -> Option<OsString>) -> Vec<(String, Option<OsString>)> {
    let specs = TABLE.iter().filter(|spec| matches!(spec.scope, Scope::Run | Scope::Everywhere));
    let names = specs.map(|spec| spec.variable()).chain(["TYPEART_OPTIONS".into()]);
    let spellings = |name: String| {
        ["", PREFIXES[0], PREFIXES[1]].map(|prefix| (format!("{prefix}{name}"), lookup(&name)))
    };
    names.flat_map(spellings).collect()
}

/// A lookup that also finds the copies, in a process that the originals did not reach. Where they did, a
/// variable that is missing was unset on purpose.
pub fn with_launcher_variables(
    lookup: impl Fn(&str) -> Option<OsString>,
) -> impl Fn(&str) -> Option<OsString> {
    let prefixes = if lookup("TYPEART_COLLECT").is_some() { &[][..] } else { &PREFIXES };
    move |name| lookup(name).or_else(|| prefixes.iter().find_map(|prefix| lookup(&format!("{prefix}{name}"))))
}
