//! Whether the plugins fit a compiler.
//!
//! A version number does not settle that. A vendor's fork has other layouts for LLVM's classes, and a static build may lack
//! symbols. So a small source is compiled once with the plugins, in a process whose crash the user does not see. A
//! success or a crash leaves an empty file, named by a hash of the compiler and of this build, in the first place that can be written.

use super::{BUILT, Wanted};
use crate::driver::install::{self, BUILD_ID, Install};
use crate::driver::job::{self, Job};
use crate::driver::kind::Language;
use crate::driver::word::joined;
use anyhow::{Context, Result, anyhow, bail, ensure};
use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use typeart_layout::llvm::{SUPPORTED, release};

/// Each has a block whose type has a member of this name, which nothing but the unit's types can bring into the output.
const MEMBER: &str = "fitting_member";
const CXX_SOURCE: &str = r#"
extern "C" void* malloc(unsigned long);
struct Base { virtual ~Base(); };
template <class T> struct Item : virtual Base { T fitting_member[2]; };
template <class T> T* make(unsigned count) { return static_cast<T*>(malloc(count * sizeof(T))); }
void use(const void*);
void run(unsigned count) {
  int local[4];
  [&] { use(local); }();
  use(make<Item<double>>(count));
}
"#;
const FORTRAN_SOURCE: &str = "
subroutine run(count)
  type item
    real fitting_member(2)
  end type
  integer count
  type(item), allocatable :: items(:)
  allocate(items(count))
  call use(items)
end
";

fn fingerprint(program: &Path) -> Option<String> {
    let file = program.metadata().ok()?;
    Some(format!("{:?}", (program.canonicalize().ok()?, file.len(), file.modified().ok())))
}

/// The version and what tells this compiler from any other, without running it: `--version` takes many times as long as
/// all else that a wrapper does. The compiler's own headers lie beside it, in a folder named for its version.
fn identify_by_files(program: &Path, name: &str) -> Option<(u32, String)> {
    let real = program.canonicalize().ok()?;
    let suffix = real.file_name()?.to_str()?.strip_prefix(name)?.trim_start_matches("++");
    let has_headers = |version: &u32| {
        ["lib", "lib64"]
            .iter()
            .any(|lib| real.with_file_name(format!("../{lib}/clang/{version}/include")).is_dir())
    };
    let version = match suffix.strip_prefix('-') {
        Some(number) => number.parse().ok().filter(has_headers)?,
        None => SUPPORTED.rev().filter(|_| suffix.is_empty()).find(has_headers)?,
    };
    Some((version, fingerprint(&real)?))
}

/// Clang catches its own crash, and ends as a shell would report it.
fn has_crashed(status: ExitStatus) -> bool {
    let signal = status.signal().or(status.code().map(|code| code - 128));
    signal.is_some_and(|signal| [libc::SIGSEGV, libc::SIGABRT, libc::SIGILL, libc::SIGBUS].contains(&signal))
}

/// The version as `--version` spells it, and the whole answer.
fn ask(program: &Path, name: &str) -> Option<(String, String)> {
    let answer = job::answer(program, "--version")?;
    Some((answer.split_once(&format!("{name} version "))?.1.split_whitespace().next()?.into(), answer))
}

fn identify_by_asking(program: &Path, name: &str) -> Option<(u32, String)> {
    let (version, answer) = ask(program, name)?;
    Some((version.split('.').next()?.parse().ok()?, answer + &fingerprint(program)?))
}

/// `Ok(false)` is a crash, which will come again. The cause of any other failure may pass.
fn try_plugins(program: &Path, language: Language, version: u32) -> Result<bool> {
    let install = Install::find()?;
    let mut arguments = vec![joined("-fpass-plugin=", install.pass(version))];
    let (source, flags) = if language == Language::Fortran {
        (FORTRAN_SOURCE, "-g -mmlir --use-alloc-runtime -ffree-form -x f95")
    } else {
        arguments.push(joined("-fplugin=", install.frontend(version)));
        (CXX_SOURCE, "-fno-crash-diagnostics -w -x c++")
    };
    let words = flags.split(' ').chain("--target=x86_64-linux-gnu -O1 -S -emit-llvm -o - -".split(' '));
    arguments.extend(words.map(OsString::from));
    // The user's options could turn off what is looked for, or write files.
    let is_option = |name: &OsString| name.to_string_lossy().trim_start_matches('_').starts_with("TYPEART_");
    let options = env::vars_os().map(|(name, _)| name).filter(is_option);
    let job = Job::new(program.into(), arguments);
    let output =
        job.ask_with(|command| options.fold(command.stdin_bytes(source), |it, name| it.env_remove(name)))?;
    let messages = String::from_utf8_lossy(&output.stderr);
    tracing::info!("{job}\n{messages}");
    if let Some((_, symbol)) = messages.split_once("undefined symbol: ") {
        let symbol = symbol.split(['\'', '\n', ',']).next().unwrap_or_default();
        bail!("lacks {symbol}, as a static or a vendor's build of LLVM does");
    }
    if has_crashed(output.status) {
        return Ok(false);
    }
    let is_described =
        |line: &str| line.starts_with('@') && line.contains("typeart") && line.contains(MEMBER);
    ensure!(
        output.status.success() && String::from_utf8_lossy(&output.stdout).lines().any(is_described),
        "fails with the plugins, as a vendor's build of LLVM does (TYPEART_LOG=on shows how)"
    );
    Ok(true)
}

/// The major version of a compiler that will do. The error goes on from the program's name.
pub fn version(wanted: &Wanted, program: &Path, loads_plugins: bool) -> Result<u32> {
    let (title, name, _) = wanted.names();
    let identity = identify_by_files(program, name).or_else(|| identify_by_asking(program, name));
    let (version, identity) = identity.with_context(|| format!("is not {title}"))?;
    ensure!(wanted.versions.contains(&version), "is {title} {version}");
    ensure!(
        BUILT.contains(&version),
        "is {title} {version}, whose headers were missing when typeart was built (the archive has every version)"
    );
    if !loads_plugins {
        return Ok(version);
    }
    let key = xxhash_rust::xxh3::xxh3_64(format!("{BUILD_ID} {identity}").as_bytes());
    let folders = Install::candidates(&install::bin()?).map(|install| install.private_lib().join("fits"));
    let folders: Vec<_> = folders.chain([env::temp_dir()]).collect();
    let mark = |folder: &PathBuf, fits: bool| folder.join(format!("typeart-{key:016x}-{fits}"));
    let known =
        [true, false].into_iter().find(|&fits| folders.iter().any(|folder| mark(folder, fits).exists()));
    let fits = match known {
        Some(fits) => fits,
        None => {
            let (exact, _) = ask(program, name).with_context(|| format!("is not {title}"))?;
            ensure!(
                release(&exact).is_some(),
                "is {title} {exact}, a snapshot or a vendor's fork that no plugin fits"
            );
            let fits = try_plugins(program, wanted.language, version)
                .map_err(|why| anyhow!("is {title} {exact}, and {why:#}"))?;
            let write =
                |folder| fs::create_dir_all(folder).and_then(|()| File::create_new(mark(folder, fits)));
            _ = folders.iter().find(|&folder| write(folder).is_ok() || mark(folder, fits).exists());
            fits
        }
    };
    ensure!(fits, "is {title} {version}, and crashes with the plugins, as a vendor's build of LLVM does");
    Ok(version)
}
