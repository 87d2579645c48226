//! Stand-ins for the Fortran files of an MPI that another compiler built.
//!
//! Flang reads no other compiler's `mpi.mod`, and refuses the `MPI_SIZEOF` that Open MPI's `mpif.h` has for
//! gfortran. So a folder in the user's cache gets that header without it, and a module `mpi` that holds the
//! header and declares the procedures. The folder's name is a hash of what it is made from.

use crate::driver::install::BUILD_ID;
use crate::driver::job::Job;
use anyhow::{Context, Result, ensure};
use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::{env, fs};

/// The stand-in for `mpi_f08.mod`. Without it, Flang would complain of each byte of the other compiler's
/// module.
const NO_F08: &str =
    "#error this MPI's mpi_f08 is another compiler's: use mpi, or build the MPI with Flang\n";

fn is_flang_module(module: &Path) -> bool {
    let mut start = Vec::new();
    let read = fs::File::open(module).and_then(|file| file.take(8).read_to_end(&mut start));
    read.is_ok() && start == "\u{feff}!mod$".as_bytes()
}

/// The text of the headers in a folder whose names have this prefix.
fn headers(folder: &Path, prefix: &str) -> Result<String> {
    let is_header = |name: &str| name.starts_with(prefix) && name.ends_with(".h") && !name.contains("sizeof");
    let entries = fs::read_dir(folder)?.flatten().filter(|it| it.file_name().to_str().is_some_and(is_header));
    let paths: BTreeSet<_> = entries.map(|entry| entry.path()).collect();
    paths.iter().map(|path| Ok(String::from_utf8_lossy(&fs::read(path)?).into_owned())).collect()
}

/// The folder of stand-ins, to be searched first. `None` unless `folders` hold another compiler's `mpi.mod`.
pub fn stand_ins(flang: &Path, folders: &[&Path]) -> Result<Option<PathBuf>> {
    let holder = |name: &str| folders.iter().find(|folder| folder.join(name).is_file());
    let is_foreign = |name: &str| holder(name).is_some_and(|folder| !is_flang_module(&folder.join(name)));
    let hides_f08 = is_foreign("mpi_f08.mod");
    let Some(source) = holder("mpif.h").filter(|_| is_foreign("mpi.mod")) else { return Ok(None) };
    let fortran = headers(source, "mpif").with_context(|| format!("cannot read {}", source.display()))?;

    let cache = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    let cache = cache.or_else(|| Some(env::home_dir()?.join(".cache"))).context("set XDG_CACHE_HOME")?;
    let hash = xxhash_rust::xxh3::xxh3_64(format!("{:?}", (BUILD_ID, flang, &fortran, hides_f08)).as_bytes());
    let (cache, name) = (cache.join("typeart"), format!("mpi-{hash:016x}"));
    let folder = cache.join(name);
    if !folder.is_dir() {
        let draft = fs::create_dir_all(&cache).and_then(|()| tempfile::tempdir_in(&cache));
        let draft =
            draft.with_context(|| format!("cannot write to {}; set XDG_CACHE_HOME", cache.display()))?;
        write(flang, source, &fortran, draft.path())?;
        if hides_f08 {
            fs::write(draft.path().join("mpi_f08.mod"), NO_F08)?;
        }
        // In a parallel build, another compile may have got there first.
        fs::rename(draft.path(), &folder)
            .or_else(|error| if folder.is_dir() { Ok(()) } else { Err(error) })?;
    }
    Ok(Some(folder))
}

/// The functions of the C headers that the Fortran headers do not mention, for `use mpi, only:`.
fn procedures(c: &str, fortran: &str) -> BTreeSet<String> {
    let fortran = fortran.to_ascii_lowercase();
    let code = fortran.lines().filter(|line| !line.trim_start().starts_with('!'));
    let is_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let taken: BTreeSet<_> = code.flat_map(|line| line.split(|c| !is_name(c))).collect();
    let declared =
        c.split("int ").filter_map(|text| Some(text.split_once('(')?.0.trim().to_ascii_lowercase()));
    let is_mpi =
        |name: &String| name.trim_start_matches('p').starts_with("mpi_") && name.chars().all(is_name);
    declared.filter(|name| is_mpi(name) && !taken.contains(&**name)).collect()
}

fn write(flang: &Path, source: &Path, fortran: &str, folder: &Path) -> Result<()> {
    let header = fs::read(source.join("mpif.h"))?;
    let lines = header.split_inclusive(|&byte| byte == b'\n');
    let kept = lines.filter(|line| !String::from_utf8_lossy(line).contains("mpif-sizeof.h"));
    fs::write(folder.join("mpif.h"), kept.collect::<Vec<_>>().concat())?;

    let names = procedures(&headers(source, "mpi")?, fortran);
    let externals: String = names.iter().map(|name| format!("external {name}\n")).collect();
    fs::write(folder.join("mpi.f90"), format!("module mpi\ninclude 'mpif.h'\n{externals}end module\n"))?;
    let arguments =
        vec!["-fsyntax-only".into(), "mpi.f90".into(), "-I".into(), std::path::absolute(source)?.into()];
    let output = Job::new(std::path::absolute(flang)?, arguments).ask_with(|command| command.dir(folder))?;
    let errors = String::from_utf8_lossy(&output.stderr);
    let cause = errors.lines().find(|line| line.contains(": error: ")).unwrap_or(errors.trim());
    ensure!(output.status.success(), "cannot make a module of {}: {cause}", source.join("mpif.h").display());
    Ok(())
}
