//! Runs each file in the folders of tests/cases as its directives say. tests/README.md describes them.

mod bundle;
mod case;
mod idioms;
mod layouts;
mod marks;
mod own_tests;
mod run;
#[path = "../support/mod.rs"]
mod support;

use anyhow::Result;
use case::{Case, Configuration};
use libtest_mimic::{Arguments, Trial};
use std::fs;
use std::path::Path;
use std::sync::Arc;
use support::platform::Api;

fn trial(name: String, test: impl FnOnce() -> Result<()> + Send + 'static) -> Trial {
    Trial::test(name, || test().map_err(|fault| format!("{fault:#}").into()))
}

/// The name and text of each case. What lies deeper than a topic's folder is a part of one.
fn sources(root: &Path) -> Result<Vec<(String, String)>> {
    let mut sources = Vec::new();
    for entry in walkdir::WalkDir::new(root).max_depth(2).sort_by_file_name() {
        let path = entry?.into_path();
        let name = path.strip_prefix(root)?;
        if path.is_file() && !(cfg!(mlir_is_off) && name.starts_with("mlir")) {
            sources.push((name.to_string_lossy().into(), fs::read_to_string(&path)?));
        }
    }
    sources
        .extend((1..=3).map(|seed| (format!("queries/random_layouts_{seed}.cpp"), layouts::program(seed))));
    sources.extend((1..=4).map(|seed| (format!("evidence/random_idioms_{seed}.cpp"), idioms::program(seed))));
    Ok(sources)
}

/// The cases of types and of MPI run with the oldest Clang too. `TEST_CLANG` names one to run every case with instead.
fn configurations(name: &str, case: &Case) -> Vec<Configuration> {
    const TOPICS: &[&str] = &["queries/", "evidence/", "origins/", "mpi/"];
    let with =
        |clang: &str, usual: &Configuration| Configuration { clang: Some(clang.into()), ..usual.clone() };
    let all = case.configurations.iter();
    if let Ok(clang) = std::env::var("TEST_CLANG") {
        return all.map(|usual| with(&clang, usual)).collect();
    }
    let is_repeated = |usual: &&Configuration| {
        TOPICS.iter().any(|topic| name.starts_with(topic))
            && usual.platforms.iter().all(|platform| matches!(platform.api, Api::None | Api::SystemMpi))
    };
    all.clone().cloned().chain(all.filter(is_repeated).map(|usual| with("clang-19", usual))).collect()
}

fn main() -> Result<()> {
    if let [_, flag, program, sources @ ..] = &std::env::args().collect::<Vec<_>>()[..]
        && flag == "--check-bundled"
    {
        return bundle::check(program, sources);
    }
    let root = Path::new(support::ROOT).join("tests/cases").canonicalize()?;
    let (mut trials, mut cases) = (own_tests::all(), Vec::new());
    for (name, text) in sources(&root)? {
        match Case::parse(&root.join(&name), &text).map(Arc::new) {
            Ok(case) => {
                for configuration in configurations(&name, &case) {
                    let case = case.clone();
                    trials.push(trial(format!("{name} {}", configuration.name()), move || {
                        run::run(&case, &configuration)
                    }));
                }
                cases.push(case);
            }
            Err(fault) => trials.push(trial(name, || Err(fault))),
        }
    }
    trials.push(trial("harness: each mark is used".into(), move || {
        case::check_marks_are_used(&cases.iter().map(Arc::as_ref).collect::<Vec<_>>())
    }));
    libtest_mimic::run(&Arguments::from_args(), trials).exit()
}
