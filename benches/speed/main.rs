//! Prints the table of docs/performance.md; `scripts/bench` describes the arguments.
//!
//! The instrumented and the plain build run in turn. A figure is the median over those pairs, so that a machine
//! whose speed drifts moves both alike.

#[path = "../../tests/support/lua_sources.rs"]
mod lua_sources;
mod work;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::time::Instant;
use std::{env, fs};
use wait4::Wait4;
use work::{Figure, Work};

#[derive(Parser)]
struct Arguments {
    #[arg(long)]
    peer: Option<PathBuf>,
    #[arg(long, default_value = "clang-19")]
    peer_clang: String,
    #[arg(long, default_value_t = 7, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,
    #[arg(long)]
    usual_size: bool,
    #[arg(long, requires = "run")]
    build: Option<String>,
    #[arg(long, requires = "build")]
    run: Option<String>,
    names: Vec<String>,
    /// cargo passes it.
    #[arg(long, hide = true)]
    bench: bool,
}

static LUA: LazyLock<PathBuf> = LazyLock::new(lua_sources::folder);

/// One column of the table.
struct Column<'a> {
    title: &'a str,
    wrappers: PathBuf,
    plain: &'a str,
    scale: u32,
}

/// A folder in which one compiler has built the work.
struct Build<'a> {
    folder: tempfile::TempDir,
    compiler: &'a str,
    column: &'a Column<'a>,
}

struct Run {
    seconds: f64,
    peak: f64,
    output: String,
}

impl<'a> Build<'a> {
    fn new(work: &Work, compiler: &'a str, column: &'a Column) -> Result<Self> {
        let build = Self { folder: tempfile::tempdir()?, compiler, column };
        build.run(work.build)?;
        Ok(build)
    }

    fn run(&self, script: &str) -> Result<Run> {
        let [output, errors] = ["output", "errors"].map(|name| self.folder.path().join(name));
        let others = env::var_os("PATH").context("PATH is not set")?;
        let path = [self.column.wrappers.clone()].into_iter().chain(env::split_paths(&others));
        let ended = Command::new("bash")
            .args(["-ec", script])
            .current_dir(&self.folder)
            // Both track everything by default. With `TYPEART_STACK` set, TypeART would record each local twice.
            .env_clear()
            .env("PATH", env::join_paths(path)?)
            .env("CC", self.compiler)
            .env("CXX", self.compiler.replace("clang", "clang++"))
            .env("SCALE", self.column.scale.to_string())
            .env("PROGRAMS", concat!(env!("CARGO_MANIFEST_DIR"), "/benches/programs"))
            .env("LUA", &*LUA)
            .stdout(fs::File::create(&output)?)
            .stderr(fs::File::create(&errors)?)
            .spawn()?
            .wait4()?;
        ensure!(ended.status.success(), "{script}\n{}\n{}", ended.status, fs::read_to_string(errors)?);
        let seconds = (ended.rusage.utime + ended.rusage.stime).as_secs_f64();
        Ok(Run { seconds, peak: ended.rusage.maxrss as f64, output: fs::read_to_string(output)? })
    }
}

fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn cell(work: &Work, column: &Column, rounds: u16) -> Result<String> {
    let instrumented = Build::new(work, "typeart-clang", column)?;
    if work.figure == Figure::Nanoseconds {
        let time = |_| Ok(instrumented.run(work.run)?.output.trim().parse::<f64>()?);
        return Ok(format!("{:.0} ns", median((0..rounds).map(time).collect::<Result<Vec<_>>>()?)));
    }
    let plain = Build::new(work, column.plain, column)?;
    let mut ratios = Vec::new();
    for _ in 0..rounds {
        let (with, without) = (instrumented.run(work.run)?, plain.run(work.run)?);
        ensure!(with.output == without.output, "the two builds print different results");
        ratios.push([with.seconds / without.seconds, with.peak / without.peak]);
    }
    let [time, memory] = [0, 1].map(|index| median(ratios.iter().map(|ratio| ratio[index])));
    Ok(format!("{time:.2}, {memory:.2}"))
}

/// Everything that a wrapper does before Clang takes over, the start of its process included.
fn driver_milliseconds(wrappers: &Path) -> Result<f64> {
    let time = |_| {
        let mut command = Command::new(wrappers.join("typeart-clang"));
        command.args(["--typeart-plan", "-O2", "-c", "a.c"]).env_remove("LD_LIBRARY_PATH");
        let start = Instant::now();
        ensure!(command.output()?.status.success(), "the wrapper made no plan");
        Ok(start.elapsed().as_secs_f64() * 1e3)
    };
    Ok(median((0..201).map(time).collect::<Result<Vec<_>>>()?))
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let typeart = Path::new(env!("CARGO_BIN_EXE_typeart"));
    ensure!(Command::new(typeart).arg("unpack").output()?.status.success(), "typeart cannot unpack itself");
    let ours = typeart.with_file_name("");
    let mut columns =
        Vec::from([("typeart", 1), ("typeart, ten times the size", 10)].map(|(title, scale)| Column {
            title,
            wrappers: ours.clone(),
            plain: "clang-22",
            scale,
        }));
    columns.retain(|column| column.scale == 1 || !arguments.usual_size);
    if let Some(prefix) = &arguments.peer {
        let wrappers = std::path::absolute(prefix.join("bin"))?;
        ensure!(wrappers.join("typeart-clang").exists(), "{} has no bin/typeart-clang", prefix.display());
        columns.push(Column { title: "TypeART", wrappers, plain: &arguments.peer_clang, scale: 1 });
    }

    let own = arguments.build.as_deref().zip(arguments.run.as_deref());
    let own = Vec::from_iter(own.map(|(build, run)| Work { name: run, build, run, figure: Figure::Ratios }));
    let is_wanted =
        |name: &str| arguments.names.is_empty() || arguments.names.iter().any(|part| name.contains(part));
    println!("| Time, memory | {} |", Vec::from_iter(columns.iter().map(|column| column.title)).join(" | "));
    println!("|---|{}", "---|".repeat(columns.len()));
    let mut failures = 0;
    for work in if own.is_empty() { work::USUAL } else { &own }.iter().filter(|work| is_wanted(work.name)) {
        let cells = columns.iter().map(|column| {
            cell(work, column, arguments.rounds).unwrap_or_else(|error| {
                eprintln!("{}, {}: {error:#}", work.name, column.title);
                failures += 1;
                "fails".into()
            })
        });
        println!("| {} | {} |", work.name, Vec::from_iter(cells).join(" | "));
    }
    if own.is_empty() && is_wanted("the driver's own time") {
        println!("| the driver's own time | {:.1} ms |", driver_milliseconds(&ours)?);
    }
    ensure!(failures == 0, "{failures} of the figures could not be taken");
    Ok(())
}
