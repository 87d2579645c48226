//! `typeart-hipcc`. hipcc adds some flags and runs ROCm's own Clang, which cannot load the plugins. So hipcc
//! is not run: this adds the same flags and runs our Clang.

use crate::driver::command_line::CommandLine;
use crate::driver::gpu::rocm::{MISSING_ROCM, Rocm};
use crate::driver::job::{self, Job};
use crate::driver::kind::Language;
use crate::driver::plan::{Plan, Step};
use crate::driver::word::joined;
use crate::driver::{clang, response_file, search};
use anyhow::{Context, Result};
use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use typeart_options::Options;

/// The prefix of an option that only hipcc has, and Clang's in its place. `None` drops the option.
const RENAMED: &[(&str, Option<&str>)] = &[
    ("--genco", Some("--offload-device-only")),
    ("--amdgpu-target=", Some(ARCHITECTURE)),
    ("--amdhsa-code-object-version=", Some("-mcode-object-version=")),
    ("-use_fast_math", Some("-DHIP_FAST_MATH")),
    ("-use-sharedlib", None),
    ("-use-staticlib", None),
    ("--hipcc", None),
];
const ARCHITECTURE: &str = "--offload-arch=";
/// Only hipcc itself can answer these.
const QUESTIONS: &[&str] = &["--short-version", "--cxxflags", "--ldflags"];

/// What planning needs to know of the machine.
struct Setup {
    root: PathBuf,
    version: Option<[u32; 3]>,
    /// The GPUs to compile for if the command names none, separated by commas.
    architectures: Option<String>,
    cxx_is_hip: bool,
    /// compiler-rt's, which has the conversions of `__bf16` and `_Float16` that an older libgcc lacks.
    builtins: Option<PathBuf>,
}

fn find(rocm: Option<&Rocm>) -> Result<PathBuf> {
    let names = rocm.map(|rocm| rocm.root.join("bin/hipcc")).into_iter().chain(["hipcc".into()]);
    names.flat_map(search::programs).next().context("cannot find hipcc: put it on PATH, or set ROCM_PATH")
}

pub fn plan(line: CommandLine, options: &Options) -> Result<Plan> {
    let rocm = Rocm::find(&line);
    let is_nvidia = env::var_os("HIP_PLATFORM").is_some_and(|name| name == "nvidia" || name == "nvcc");
    if !options.wrapper || is_nvidia || QUESTIONS.iter().any(|question| line.value_of(question).is_some()) {
        let warning = "building without instrumentation: for HIP_PLATFORM=nvidia use typeart-nvcc";
        let warnings = (options.wrapper && is_nvidia && line.has_work()).then(|| warning.into());
        let job = Job::new(find(rocm.as_ref())?, line.arguments);
        return Ok(Plan { warnings: Vec::from_iter(warnings), ..Plan::exec(job) });
    }
    let rocm = rocm.context(MISSING_ROCM)?;
    let shown_version = line.value_of("--version").and_then(|_| rocm.version());
    let line = if line.has_work() { in_clangs_terms(rocm, line, options)? } else { line };
    let mut plan = clang::plan(Language::Cxx, line, options)?;
    if let Some([major, minor, patch]) = shown_version {
        plan.steps.insert(0, Step::Print(format!("HIP version: {major}.{minor}.{patch}")));
    }
    Ok(plan)
}

/// Adds the flags of hipcc's variables. They come last, and so win over the command's.
fn with_appended(line: CommandLine, variable: impl Fn(&str) -> Option<OsString>) -> Result<CommandLine> {
    let uses = [("HIPCC_COMPILE_FLAGS_APPEND", line.has_source), ("HIPCC_LINK_FLAGS_APPEND", links(&line))];
    let values = uses.into_iter().filter_map(|(name, applies)| variable(name).filter(|_| applies));
    let appended: Vec<_> =
        values.flat_map(|value| response_file::words(value.into_encoded_bytes())).collect();
    if appended.is_empty() {
        return Ok(line);
    }
    CommandLine::read(
        [line.without_double_dash(), clang::without_unused_warnings(appended)].concat(),
        response_file::read,
    )
}

fn links(line: &CommandLine) -> bool {
    line.linkage().is_some() && line.value_of("--genco").is_none()
}

fn builtins(options: &Options) -> Option<PathBuf> {
    let question = ["--rtlib=compiler-rt", "-print-libgcc-file-name"].map(OsString::from);
    let answer =
        Job::new(clang::find(Language::Cxx, options).ok()?.program, question.into()).ask().ok()?.stdout;
    Some(PathBuf::from(OsStr::from_bytes(answer.trim_ascii_end()))).filter(|path| path.is_file())
}

fn in_clangs_terms(rocm: Rocm, line: CommandLine, options: &Options) -> Result<CommandLine> {
    let line = with_appended(line, |name| env::var_os(name))?;
    let is_named = [ARCHITECTURE, "--amdgpu-target="].iter().any(|flag| line.value_of(flag).is_some());
    let setup = Setup {
        version: rocm.version(),
        architectures: (!is_named).then(|| architectures(&rocm)).flatten(),
        root: rocm.root,
        cxx_is_hip: env::var_os("HIP_COMPILE_CXX_AS_HIP").is_none_or(|value| value != "0"),
        builtins: links(&line).then(|| builtins(options)).flatten(),
    };
    CommandLine::read(translate(&setup, &line), response_file::read)
}

/// The GPUs that `HCC_AMDGPU_TARGET` names, or else those of this machine. `gfx000` stands for the CPU.
fn architectures(rocm: &Rocm) -> Option<String> {
    let present = || job::answer(&rocm.root.join("bin/rocm_agent_enumerator"), "--type=GPU");
    let list = env::var("HCC_AMDGPU_TARGET").ok().or_else(present)?;
    let names: Vec<_> =
        list.split([',', '\n']).map(str::trim).filter(|name| !matches!(*name, "" | "gfx000")).collect();
    (!names.is_empty()).then(|| names.join(","))
}

/// The `-x` language that hipcc gives an input. `None` lets Clang choose.
fn language_of(input: &OsStr, setup: &Setup, offloads_openmp: bool) -> Option<&'static str> {
    match Path::new(input).extension()?.to_str()? {
        "c" => Some("c"),
        "hip" => Some("hip"),
        "cpp" | "cxx" | "cc" | "C" if offloads_openmp => None,
        "cpp" | "cxx" | "cc" | "C" | "cu" | "cuh" if setup.cxx_is_hip => Some("hip"),
        _ => None,
    }
}

fn translate(setup: &Setup, line: &CommandLine) -> Vec<OsString> {
    let (mut own, mut current, mut has_cxx) = (Vec::<OsString>::new(), None, line.offload.is_some());
    let offloads_openmp = line.value_of("-fopenmp-targets=").is_some();
    for (index, word) in line.words.iter().enumerate() {
        if line.inputs_without_language.binary_search(&index).is_ok() {
            let language = language_of(word, setup, offloads_openmp);
            if language.is_some() || current.is_some() {
                own.push(joined("-x", language.unwrap_or("none")));
            }
            (current, has_cxx) = (language, has_cxx || language == Some("hip"));
        }
        let renamed = |&(old, new): &(&str, Option<&str>)| {
            Some(new.zip(Some(word.to_str()?.strip_prefix(old)?)).map(|(new, rest)| joined(new, rest)))
        };
        own.extend(RENAMED.iter().find_map(renamed).unwrap_or_else(|| Some(word.clone())));
    }
    let (mut before, mut after) = (vec![OsString::from("-O3")], Vec::new());
    let is_c = own.iter().any(|word| word == "-xc");
    if has_cxx && !is_c && setup.version.is_some_and(|version| version < [5, 3, 0]) {
        before.push("-std=c++11".into());
    }
    if line.has_source && setup.root != Path::new("/usr") {
        before.extend(["-isystem".into(), setup.root.join("include").into()]);
    }
    before.extend(setup.architectures.iter().map(|list| joined(ARCHITECTURE, list)));
    if links(line) {
        let last = line.words.iter().rfind(|word| *word == "-fgpu-rdc" || *word == "-fno-gpu-rdc");
        before.extend(last.filter(|word| *word == "-fgpu-rdc").map(|_| "--hip-link".into()));
        after.push(joined("-L", setup.root.join("lib")));
        after.extend(["-lamdhip64", "-lpthread", "-lm", "-lrt"].map(OsString::from));
        after.extend(setup.builtins.iter().flat_map(|archive| ["-Xlinker".into(), archive.into()]));
        if setup.root != Path::new("/usr") {
            after.extend(clang::run_path(setup.root.join("lib").into()));
        }
    }
    // hipcc accepts `--offload-arch` for a C source or a link, where Clang would warn that it is unused.
    let (architectures, own) =
        own.into_iter().partition(|word| word.as_encoded_bytes().starts_with(ARCHITECTURE.as_bytes()));
    [clang::without_unused_warnings([before, architectures].concat()), own, after].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn translated(words: &str) -> String {
        let setup = Setup {
            root: "/usr".into(),
            version: Some([6, 2, 0]),
            architectures: None,
            cxx_is_hip: true,
            builtins: None,
        };
        let line = CommandLine::read(words.split(' ').map(Into::into).collect(), |_| None).unwrap();
        let line = with_appended(line, |name| Some(if name.contains("LINK") { "-lL" } else { "-DC" }.into()))
            .unwrap();
        let words = translate(&setup, &line).join(" ".as_ref()).into_string().unwrap();
        words.replace("--start-no-unused-arguments ", "[").replace(" --end-no-unused-arguments", "]")
    }

    #[test]
    fn very_many_inputs_are_translated() {
        assert!(translated(&("a.o ".repeat(900_000) + "b.hip")).contains("a.o -xhip b.hip"));
    }

    #[test]
    fn sources_get_their_languages_and_options_their_clang_names() {
        assert_eq!(
            translated("--amdgpu-target=gfx90a -c a.cpp b.c -o x.cpp --hipcc-func-supp"),
            "[-O3 --offload-arch=gfx90a] -c -xhip a.cpp -xc b.c -o x.cpp [-DC]"
        );
        assert_eq!(
            translated("-fopenmp-targets=amdgcn -c a.cpp b.hip"),
            "[-O3] -fopenmp-targets=amdgcn -c a.cpp -xhip b.hip [-DC]"
        );
        assert_eq!(translated("--genco -x c++ a.cu"), "[-O3] --offload-device-only -x c++ a.cu [-DC]");
        assert_eq!(
            translated("-fgpu-rdc a.cu b.o"),
            "[-O3 --hip-link] -fgpu-rdc -xhip a.cu -xnone b.o [-DC -lL] -L/usr/lib -lamdhip64 -lpthread -lm -lrt"
        );
    }
}
