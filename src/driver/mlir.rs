//! `.mlir` inputs. The MLIR stage turns each into LLVM IR in a temporary folder, and Clang goes on from there.
//! Device code and the instrumented module come from the stage alone.

use super::clang::table::{self, Meaning};
use super::clang::{self, CommandLine, Target};
use super::install::Install;
use super::plan::{Job, Plan};
use super::{Language, say};
use anyhow::{Context, Result, bail, ensure};
use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::{fs, io};
use tempfile::TempDir;
use typeart_options::Options;

/// The status of a program whose libraries the loader cannot find.
const NOT_LOADED: i32 = 127;
/// Flags that the stage takes under the same name.
const TOOLKIT_FLAGS: &[&str] = &["cuda-path=", "rocm-path=", "rocm-device-lib-path="];

pub fn is_input(language: Option<&str>, input: &OsStr) -> bool {
    let extension = Path::new(input).extension().unwrap_or_default();
    language.map_or(extension == "mlir" || extension == "mlirbc", |language| language == "mlir")
}

/// The command line, read for what concerns MLIR.
#[derive(Default)]
struct Words {
    /// All of them, with `-x ir` for `-x mlir`.
    all: Vec<OsString>,
    /// Each option with its first value, which is empty if it has none.
    options: Vec<(OsString, OsString)>,
    /// Positions in `all`.
    inputs: Vec<usize>,
    has_other_inputs: bool,
}

impl Words {
    fn read(arguments: Vec<OsString>) -> Self {
        let (mut words, mut language, mut at) = (Self { all: arguments, ..Self::default() }, None, 0);
        while let Some(word) = words.all.get(at).cloned() {
            if word.len() > 1 && word.as_bytes().starts_with(b"-") {
                let reading = table::read(word.as_bytes());
                let next = words.all.get(at + 1).filter(|_| reading.values > 0).cloned();
                let value = next.unwrap_or_else(|| OsStr::from_bytes(reading.joined).into());
                if reading.meaning == Meaning::Language {
                    language = (value != "none").then(|| value.to_string_lossy().into_owned());
                    if value == "mlir" {
                        words.all[at + reading.values] =
                            if reading.values == 0 { "-xir" } else { "ir" }.into();
                    }
                }
                at += reading.values;
                words.options.push((word, value));
            } else if is_input(language.as_deref(), &word) {
                words.inputs.push(at);
            } else {
                words.has_other_inputs |= !word.is_empty();
            }
            at += 1;
        }
        words
    }

    fn has(&self, names: &[&str]) -> bool {
        self.options.iter().any(|(word, _)| names.iter().any(|name| word == name))
    }

    /// Of an option whose value is joined to `name` or follows it.
    fn values(&self, name: &str) -> impl Iterator<Item = &OsStr> {
        self.options.iter().filter_map(move |(word, value)| {
            match word.as_bytes().strip_prefix(name.as_bytes())? {
                [] => Some(&**value),
                joined => Some(OsStr::from_bytes(joined)),
            }
        })
    }

    fn last(&self, names: &[&str]) -> Option<&OsStr> {
        names.iter().find_map(|name| self.values(name).last())
    }

    fn output(&self) -> Option<PathBuf> {
        self.last(&["--output=", "--output", "-o"]).map(Into::into)
    }

    fn has_debug_info(&self) -> bool {
        let is_level = |rest: &&OsStr| {
            let starts =
                ["gdb", "dwarf", "line-", "lldb"].iter().any(|it| rest.as_bytes().starts_with(it.as_bytes()));
            starts || rest.as_bytes().iter().all(u8::is_ascii_digit)
        };
        self.values("-g").filter(is_level).last().is_some_and(|level| level != "0" && level != "gdb0")
    }

    /// The processors that are named, or else the kind of device.
    fn architectures(&self, line: &CommandLine) -> Vec<String> {
        let lists = ["--offload-arch=", "--cuda-gpu-arch="].into_iter().flat_map(|name| self.values(name));
        let mut names: Vec<_> = lists.map(OsStr::to_string_lossy).collect();
        if names.is_empty() && line.target() == Target::Device {
            let named = self.last(&["-march=", "-mcpu=", "--target=", "-target"]).unwrap_or_default();
            let name = named.to_string_lossy();
            return vec![
                if name.contains(':') { &name } else { name.split('-').next().unwrap_or_default() }.into(),
            ];
        }
        names.dedup();
        names.iter().flat_map(|list| list.split(',')).map(String::from).collect()
    }
}

pub struct Stage {
    jobs: Vec<Job>,
    /// `None` if Clang has nothing to do.
    rest: Option<CommandLine>,
    /// Files that `-MD` asks for, which Clang does not write for LLVM IR.
    dependencies: Vec<(PathBuf, Vec<u8>)>,
    warnings: Vec<String>,
    _folder: TempDir,
}

/// What the stage is to make by itself, and the extension of its file.
fn own_product(words: &Words, line: &CommandLine, options: &Options) -> Option<(&'static str, &'static str)> {
    let output = words.output().unwrap_or_default();
    let is_named = |extension: &str| output.extension().is_some_and(|own| own == extension);
    let is_device = line.target() == Target::Device
        || words.has(&["--offload-device-only", "--cuda-device-only"])
        || ["spv", "ptx", "cubin", "hsaco"].into_iter().any(is_named);
    match () {
        _ if options.emit.is_some() => Some(("mlir", "")),
        _ if !is_device || !line.generates_code() => None,
        _ if words.has(&["-S", "--assemble"]) || is_named("ptx") => Some(("device-assembly", "s")),
        _ => Some(("device-binary", "o")),
    }
}

fn dependency_file(words: &Words, input: &OsStr) -> (PathBuf, Vec<u8>) {
    let object = words.output().unwrap_or_else(|| beside(input, "o"));
    let escaped = |name: &OsStr| -> Vec<u8> {
        let escape = |&byte: &u8| match byte {
            b' ' | b'#' => vec![b'\\', byte],
            b'$' => vec![byte; 2],
            _ => vec![byte],
        };
        name.as_bytes().iter().flat_map(escape).collect()
    };
    let mut targets: Vec<_> = words.values("-MT").map(|name| name.as_bytes().into()).collect();
    targets.extend(words.values("-MQ").map(escaped));
    if targets.is_empty() {
        targets.push(escaped(object.as_ref()));
    }
    let path = words.last(&["-MF"]).map_or(object.with_extension("d"), Into::into);
    (path, [targets.join(&b' '), b": ".into(), escaped(input), b"\n".into()].concat())
}

/// The name that Clang gives an output in the current folder.
fn beside(input: &OsStr, extension: &str) -> PathBuf {
    Path::new(Path::new(input).file_name().unwrap_or(input)).with_extension(extension)
}

impl Stage {
    pub fn new(line: &CommandLine, options: &Options) -> Result<Self> {
        ensure!(line.has_mlir, "--typeart-emit=mlir needs a .mlir input");
        let program = Install::find()?.mlir();
        let version = clang::VERSION;
        ensure!(
            program.exists(),
            "this typeart was built without MLIR: install it (apt install libmlir-{version}-dev), then typeart again"
        );
        let folder = tempfile::Builder::new()
            .prefix("typeart-")
            .tempdir()
            .context("cannot make a temporary folder")?;
        let mut words = Words::read(line.clone().open_ended());
        let product = own_product(&words, line, options);
        let is_one = words.inputs.len() == 1 || words.output().is_none();
        ensure!(product.is_none() || is_one, "cannot specify -o when generating multiple output files");
        ensure!(
            product.is_none() || options.emit.is_some() || !words.has_other_inputs,
            "device code from MLIR is compiled by a command that has no other inputs"
        );

        let (mut warnings, architectures) = (Vec::new(), words.architectures(line));
        if let [first, _, ..] = &architectures[..] {
            warnings
                .push(format!("a gpu.module is compiled for one processor, here {}", first.escape_debug()));
        }
        let is_foreign = matches!(line.target(), Target::Foreign(_));
        let switches = [
            ("tracked", options.wrapper && !is_foreign && !line.is_freestanding()),
            ("x86-64", !is_foreign),
            ("debug", words.has_debug_info()),
            (product.map_or("nothing", |(name, _)| name), product.is_some() || !line.generates_code()),
        ];
        let mut settings: Vec<OsString> = switches.iter().filter(|it| it.1).map(|it| it.0.into()).collect();
        settings.extend(architectures.first().map(|name| format!("architecture={name}").into()));
        settings.push(clang::joined("scratch=", folder.path()));
        for name in TOOLKIT_FLAGS {
            settings.extend(words.last(&[&format!("--{name}")]).map(|value| clang::joined(name, value)));
        }

        let (mut jobs, mut dependencies) = (Vec::new(), Vec::new());
        for at in words.inputs.clone() {
            let input = words.all[at].clone();
            let output = match product {
                Some((_, "")) => words.output().unwrap_or("-".into()),
                Some((_, extension)) => words.output().unwrap_or_else(|| beside(&input, extension)),
                None => {
                    // Clang names its output after its input, and two inputs may have one name.
                    let own = folder.path().join(at.to_string());
                    fs::create_dir(&own).context("cannot make a temporary folder")?;
                    own.join(beside(&input, "ll"))
                }
            };
            if words.has(&["-MD", "-MMD"]) && line.generates_code() {
                dependencies.push(dependency_file(&words, &input));
            }
            words.all[at] = output.clone().into();
            let arguments = [vec![input, output.into()], settings.clone()].concat();
            jobs.push(Job::new(program.clone(), arguments));
        }
        let has_rest = product.is_none() && (line.generates_code() || words.has_other_inputs);
        if !line.generates_code() {
            words.inputs.iter().rev().for_each(|&at| drop(words.all.remove(at)));
        }
        // Flags for the preprocessor or a device have no use for LLVM IR, and its triple is Clang's to choose.
        words.all.extend(["-Qunused-arguments", "-Wno-override-module"].map(Into::into));
        if line.linkage().is_some() && !line.is_freestanding() {
            words.all.extend(["-Wl,--push-state,--as-needed", "-lm", "-Wl,--pop-state"].map(Into::into));
        }
        let rest = has_rest.then(|| CommandLine::read(words.all, |_| None)).transpose()?;
        Ok(Self { jobs, rest, dependencies, warnings, _folder: folder })
    }

    /// The plan for the last job. The others stay here.
    pub fn prepare(&mut self, language: Language, options: &Options) -> Result<Plan> {
        let mut plan = match self.rest.clone() {
            Some(line) => clang::prepare(language, line, options)?,
            None => Plan { job: self.jobs.last().context("no MLIR input")?.clone(), warnings: Vec::new() },
        };
        plan.warnings.append(&mut self.warnings);
        Ok(plan)
    }

    /// Those that run before the plan's.
    pub fn earlier_jobs(&self) -> impl Iterator<Item = &Job> {
        self.jobs.iter().take(self.jobs.len() - usize::from(self.rest.is_none()))
    }

    /// Waits for each job, since the folder has to be removed afterwards. Returns the exit status.
    pub fn run(self, last: &Job) -> Result<i32> {
        let mut is_good = true;
        for mut job in self.jobs {
            job.variables = last.variables.clone();
            let output = job.held_back()?;
            if output.status.code() == Some(NOT_LOADED) {
                bail!("cannot load MLIR {0}: install it (apt install libmlir-{0})", clang::VERSION);
            }
            // A closed standard error must not stop a build.
            let _ = io::stderr().write_all(&output.stderr);
            io::stdout().write_all(&output.stdout).and_then(|()| io::stdout().flush())?;
            if let Some(signal) = output.status.signal() {
                let input = job.arguments[0].display();
                say(
                    "error",
                    format_args!("{input}: MLIR cannot compile this, and ended with signal {signal}"),
                );
            }
            is_good &= output.status.success();
        }
        for (path, rule) in self.dependencies.iter().filter(|_| is_good) {
            fs::write(path, rule).with_context(|| format!("cannot write {}", path.display()))?;
        }
        if !is_good || self.rest.is_none() {
            return Ok(i32::from(!is_good));
        }
        let status = last.status()?;
        Ok(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0)))
    }
}
