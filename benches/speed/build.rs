//! One compiler's build of one piece of work, and what a run of it costs.

use crate::lua_sources;
use crate::work::Work;
use anyhow::{Context, Result, ensure};
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};
use wait4::Wait4;

static LUA: LazyLock<PathBuf> = LazyLock::new(lua_sources::folder);

const INSTRUMENTING: &str = "typeart-clang";
/// A lone process then starts no daemon.
const OPEN_MPI: [&str; 3] =
    ["OMPI_MCA_ess_singleton_isolated", "OMPI_ALLOW_RUN_AS_ROOT", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM"];
/// Virtual machines seldom have the processor's counters. Each process leaves a file.
const COUNTER: &str =
    "valgrind -q --tool=cachegrind --cache-sim=no --trace-children=yes --cachegrind-out-file=counts/%p";

/// Whose wrappers are measured, against which Clang, and at which size.
pub struct Setting<'a> {
    pub wrappers: PathBuf,
    pub plain: &'a str,
    pub scale: u32,
}

pub struct Build<'a> {
    folder: tempfile::TempDir,
    work: &'a Work<'a>,
    compiler: &'a str,
    setting: &'a Setting<'a>,
}

/// `seconds` is the CPU time of all its processes, and `peak` the memory of the largest, which may be a launcher.
pub struct Run {
    pub seconds: f64,
    pub peak: f64,
    pub output: String,
}

impl<'a> Build<'a> {
    pub fn instrumented(work: &'a Work, setting: &'a Setting) -> Result<Self> {
        Self::new(work, INSTRUMENTING, setting)
    }

    pub fn plain(work: &'a Work, setting: &'a Setting) -> Result<Self> {
        Self::new(work, setting.plain, setting)
    }

    fn new(work: &'a Work, compiler: &'a str, setting: &'a Setting) -> Result<Self> {
        let build = Self { folder: tempfile::tempdir()?, work, compiler, setting };
        build.execute(&["bash", "-ec", work.build], &[])?;
        Ok(build)
    }

    pub fn time(&self, calls: u32) -> Result<Run> {
        let variables = [("CALLS", &*calls.to_string()), ("PART", "1"), ("LAUNCH", "mpirun.openmpi -n 2")];
        self.execute(&["bash", "-ec", self.work.run], &variables)
    }

    pub fn count_instructions(&self, calls: u32) -> Result<f64> {
        let counts = self.folder.path().join("counts");
        fs::create_dir(&counts)?;
        let words = Vec::from_iter(COUNTER.split(' ').chain(["bash", "-ec", self.work.run]));
        self.execute(&words, &[("CALLS", &calls.to_string()), ("PART", "10")])?;
        let count = |file: std::io::Result<fs::DirEntry>| {
            let text = fs::read_to_string(file?.path())?;
            let total = text.lines().rev().find_map(|line| line.strip_prefix("summary: "));
            Ok(total.context("valgrind wrote no summary")?.parse::<f64>()?)
        };
        let total = fs::read_dir(&counts)?.map(count).sum();
        fs::remove_dir_all(counts)?;
        total
    }

    fn execute(&self, words: &[&str], variables: &[(&str, &str)]) -> Result<Run> {
        let [output, errors] = ["output", "errors"].map(|name| self.folder.path().join(name));
        let others = env::var_os("PATH").context("PATH is not set")?;
        let path = [self.setting.wrappers.clone()].into_iter().chain(env::split_paths(&others));
        let ended = Command::new(words[0])
            .args(&words[1..])
            .current_dir(&self.folder)
            // Both track everything by default. With `TYPEART_STACK` set, TypeART would record each local twice.
            .env_clear()
            .env("PATH", env::join_paths(path)?)
            .env("CC", self.compiler)
            .env("CXX", self.compiler.replace("clang", "clang++"))
            .env("PLAIN", self.setting.plain)
            .env("RUN", if self.compiler == INSTRUMENTING { "typeart run --" } else { "" })
            .env("SCALE", self.setting.scale.to_string())
            .env("PROGRAMS", concat!(env!("CARGO_MANIFEST_DIR"), "/benches/programs"))
            .env("LUA", &*LUA)
            // Its plugins would load the drivers of OpenCL, which take more memory than a rank.
            .env("HWLOC_PLUGINS_PATH", "/dev/null")
            .envs(OPEN_MPI.map(|name| (name, "1")))
            .envs(variables.iter().copied())
            .stdout(fs::File::create(&output)?)
            .stderr(fs::File::create(&errors)?)
            .spawn()
            .with_context(|| format!("cannot run {}", words[0]))?
            .wait4()?;
        ensure!(ended.status.success(), "{words:?}\n{}\n{}", ended.status, fs::read_to_string(errors)?);
        let seconds = (ended.rusage.utime + ended.rusage.stime).as_secs_f64();
        Ok(Run { seconds, peak: ended.rusage.maxrss as f64, output: fs::read_to_string(output)? })
    }
}
