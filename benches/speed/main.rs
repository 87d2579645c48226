//! Prints the table of docs/performance.md; `scripts/bench` describes the arguments.
//!
//! A figure compares two runs, which take turns. It is the median over those pairs, so that a machine whose speed drifts
//! moves both alike.

mod build;
mod checks;
#[path = "../../tests/support/lua_sources.rs"]
mod lua_sources;
mod work;

use anyhow::{Result, ensure};
use build::{Build, Setting};
use clap::Parser;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;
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
    #[arg(long)]
    no_instructions: bool,
    #[arg(long, requires = "run")]
    build: Option<String>,
    #[arg(long, requires = "build")]
    run: Option<String>,
    names: Vec<String>,
    /// cargo passes it.
    #[arg(long, hide = true)]
    bench: bool,
}

const TIMED_CALLS: u32 = 2_000_000;
const COUNTED_CALLS: u32 = 50_000;
const DOES_NOT_APPLY: &str = "n/a";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Column {
    Usual,
    Instructions,
    Larger,
    Peer,
}

impl Column {
    fn title(self) -> &'static str {
        match self {
            Self::Usual => "Time, memory",
            Self::Instructions => "Instructions",
            Self::Larger => "Time, memory at ten times the size",
            Self::Peer => "Time, memory with TypeART",
        }
    }
}

fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn times(work: &Work, setting: &Setting, rounds: u16) -> Result<String> {
    let instrumented = Build::instrumented(work, setting)?;
    if work.figure == Figure::PerCall {
        let calls = TIMED_CALLS * setting.scale;
        let time = |_| Ok(instrumented.time(calls)?.seconds - instrumented.time(0)?.seconds);
        let seconds = median((0..rounds).map(time).collect::<Result<Vec<_>>>()?);
        return Ok(format!("{:.0} ns", seconds * 1e9 / f64::from(calls)));
    }
    let (plain, mut ratios) = (Build::plain(work, setting)?, Vec::new());
    for _ in 0..rounds {
        let (with, without) = (instrumented.time(0)?, plain.time(0)?);
        ensure!(with.output == without.output, "the two builds print different results");
        ratios.push([with.seconds / without.seconds, with.peak / without.peak]);
    }
    let [time, memory] = [0, 1].map(|index| median(ratios.iter().map(|ratio| ratio[index])));
    Ok(format!("{time:.2}, {memory:.2}"))
}

/// A count does not depend on what else runs, so the two are taken at once.
fn instructions(work: &Work, setting: &Setting) -> Result<String> {
    let other = if work.figure == Figure::PerCall { Build::instrumented } else { Build::plain };
    let (with, without) = std::thread::scope(|scope| {
        let without = scope.spawn(|| other(work, setting)?.count_instructions(0));
        let with = Build::instrumented(work, setting)?.count_instructions(COUNTED_CALLS)?;
        anyhow::Ok((with, without.join().expect("counting does not panic")?))
    })?;
    Ok(match work.figure {
        Figure::Ratios => format!("{:.2}", with / without),
        Figure::PerCall => format!("{:.0}", (with - without) / f64::from(COUNTED_CALLS)),
    })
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

fn print_row(name: &str, cells: impl Iterator<Item = String>) {
    println!("| {name} | {} |", Vec::from_iter(cells).join(" | "));
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let typeart = Path::new(env!("CARGO_BIN_EXE_typeart"));
    ensure!(Command::new(typeart).arg("unpack").output()?.status.success(), "typeart cannot unpack itself");
    let ours = |scale| Setting { wrappers: typeart.with_file_name(""), plain: "clang-22", scale };
    let mut columns = vec![(Column::Usual, ours(1))];
    columns.extend((!arguments.no_instructions).then(|| (Column::Instructions, ours(1))));
    columns.extend((!arguments.usual_size).then(|| (Column::Larger, ours(10))));
    if let Some(prefix) = &arguments.peer {
        let wrappers = std::path::absolute(prefix.join("bin"))?;
        ensure!(wrappers.join("typeart-clang").exists(), "{} has no bin/typeart-clang", prefix.display());
        columns.push((Column::Peer, Setting { wrappers, plain: &arguments.peer_clang, scale: 1 }));
    }

    let own = arguments.build.as_deref().zip(arguments.run.as_deref());
    let own = own.map(|(build, run)| Work { name: run, build, run, figure: Figure::Ratios });
    let all = own.as_ref().map_or_else(|| work::USUAL.iter().chain(checks::WORK).collect(), |own| vec![own]);
    let is_wanted =
        |name: &str| arguments.names.is_empty() || arguments.names.iter().any(|part| name.contains(part));
    print_row("Work", columns.iter().map(|(column, _)| column.title().into()));
    println!("|---|{}", "---|".repeat(columns.len()));
    let mut failures = 0;
    for work in all.into_iter().filter(|work| is_wanted(work.name)) {
        let cells = columns.iter().map(|(column, setting)| {
            let cell = match column {
                Column::Peer if checks::WORK.iter().any(|it| it.name == work.name) => {
                    Ok(DOES_NOT_APPLY.into())
                }
                Column::Instructions => instructions(work, setting),
                _ => times(work, setting, arguments.rounds),
            };
            cell.unwrap_or_else(|error| {
                eprintln!("{}, {}: {error:#}", work.name, column.title());
                failures += 1;
                "fails".into()
            })
        });
        print_row(work.name, cells);
    }
    if own.is_none() && is_wanted("the driver's own time") {
        let time = format!("{:.1} ms", driver_milliseconds(&columns[0].1.wrappers)?);
        let others = std::iter::repeat_n(DOES_NOT_APPLY.into(), columns.len() - 1);
        print_row("the driver's own time", [time].into_iter().chain(others));
    }
    ensure!(failures == 0, "{failures} of the figures could not be taken");
    Ok(())
}
