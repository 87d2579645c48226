//! Stand-ins for the Fortran files of an MPI that another compiler built.
//!
//! Flang reads no other compiler's modules. So those of gfortran are read into a `table` and written anew as `source`, which
//! declares the procedures of MPI's own libraries. A folder in the user's cache gets the result, and is named by a hash of what it
//! is made from.

mod header;
mod source;
mod table;
mod thunks;

use crate::driver::job::Job;
use anyhow::{Context, Result, anyhow, ensure};
use source::Frame;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::{env, fs};
use table::Table;
use thunks::Thunks;

/// Those that programs use, each after the one that it builds on.
const MODULES: &[(&str, Option<&str>)] = &[
    ("mpi", None),
    ("mpi_f08", None),
    ("mpi_ext", Some("mpi")),
    ("mpi_f08_ext", Some("mpi_f08")),
    ("mpi_f08_types", Some("mpi_f08")),
];
const THUNKS: &str = "thunks.bc";
/// Part of the hash, since the build's id does not cover the driver.
const RECIPE: &[&str] = &[
    include_str!("header.rs"),
    include_str!("mod.rs"),
    include_str!("source.rs"),
    include_str!("table.rs"),
    include_str!("thunks.ll"),
    include_str!("thunks.rs"),
    typeart_layout::mpi::THUNK_SUFFIX,
];

fn is_flang_module(module: &Path) -> bool {
    let mut start = Vec::new();
    let read = fs::File::open(module).and_then(|file| file.take(8).read_to_end(&mut start));
    read.is_ok() && start == "\u{feff}!mod$".as_bytes()
}

/// What the stand-ins are made from.
struct Originals<'a> {
    flang: &'a Path,
    /// The folder of `mpif.h`, and the text of the Fortran headers there.
    include: &'a Path,
    fortran: String,
    modules: BTreeMap<&'static str, Vec<u8>>,
}

/// The flags that put the stand-ins in place, to come first. None unless `folders` hold another compiler's `mpi.mod`.
pub fn stand_ins(flang: &Path, folders: &[&Path]) -> Result<Vec<OsString>> {
    let holder = |name: &str| folders.iter().find(|folder| folder.join(name).is_file());
    let foreign = |name: &str| {
        let file = format!("{name}.mod");
        Some(holder(&file)?.join(file)).filter(|it| !is_flang_module(it))
    };
    let Some(include) = holder("mpif.h").filter(|_| foreign("mpi").is_some()) else { return Ok(Vec::new()) };
    let fortran =
        header::text(include, "mpif").with_context(|| format!("cannot read {}", include.display()))?;
    let modules =
        MODULES.iter().filter_map(|&(name, _)| Some((name, fs::read(foreign(name)?).ok()?))).collect();
    let folder = Originals { flang, include, fortran, modules }.cached()?;
    let link =
        ["-Xflang".into(), "-mlink-builtin-bitcode".into(), "-Xflang".into(), folder.join(THUNKS).into()];
    Ok(["-I".into(), folder.into()].into_iter().chain(link).collect())
}

impl Originals<'_> {
    fn cached(&self) -> Result<PathBuf> {
        let cache = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
        let cache = cache.or_else(|| Some(env::home_dir()?.join(".cache"))).context("set XDG_CACHE_HOME")?;
        let (cache, mut hash) = (cache.join("typeart"), xxhash_rust::xxh3::Xxh3::new());
        std::hash::Hash::hash(&(RECIPE, self.flang, &self.fortran, &self.modules), &mut hash);
        let folder = cache.join(format!("mpi-{:016x}", hash.digest()));
        if folder.is_dir() {
            return Ok(folder);
        }
        let draft = fs::create_dir_all(&cache).and_then(|()| tempfile::tempdir_in(&cache));
        let draft =
            draft.with_context(|| format!("cannot write to {}; set XDG_CACHE_HOME", cache.display()))?;
        // The compiles of a parallel build wait for the first. Where the file system has no locks, each does the work.
        let _lock = fs::File::open(&cache).inspect(|it| _ = it.lock());
        if !folder.is_dir() {
            self.write(draft.path())?;
            fs::rename(draft.path(), &folder)
                .or_else(|error| if folder.is_dir() { Ok(()) } else { Err(error) })?;
        }
        Ok(folder)
    }

    fn write(&self, folder: &Path) -> Result<()> {
        fs::write(folder.join("mpif.h"), header::without_sizeof(&fs::read(self.include.join("mpif.h"))?))?;
        let (c, mut thunks) = (header::text(self.include, "mpi")?, Thunks::default());
        let read = |(name, file): (&&str, &Vec<u8>)| {
            let mut table = Table::read(file)?;
            thunks.insert_into(&mut table, name);
            anyhow::Ok(table)
        };
        let mut tables: BTreeMap<_, _> =
            self.modules.keys().copied().zip(self.modules.iter().map(read)).collect();

        // Any MPI has a module `mpi`, if need be without interfaces.
        let (none, mut mpi) =
            (Table::default(), tables.remove("mpi").and_then(Result::ok).unwrap_or_default());
        let f08 = tables.get("mpi_f08").and_then(|it| it.as_ref().ok()).unwrap_or(&none);
        let frame = header::complete(&mut mpi, f08, &c, &self.fortran);
        if self.compile_module(&mpi, &frame, folder).is_err() {
            mpi = Table::default();
            let frame = header::complete(&mut mpi, &none, &c, &self.fortran);
            let header = self.include.join("mpif.h");
            self.compile_module(&mpi, &frame, folder)
                .with_context(|| format!("cannot make a module of {}", header.display()))?;
        }
        tables.insert("mpi", Ok(mpi));

        for &(name, base) in &MODULES[1..] {
            let Some(table) = tables.get(name) else { continue };
            let base = base.and_then(|it| Some((it, tables.get(it)?.as_ref().ok()?)));
            let table = table.as_ref().map_err(|error| anyhow!("{error}"));
            // Without a stand-in, Flang would complain of each byte of the other compiler's module.
            if let Err(error) = table
                .and_then(|it| self.compile_module(it, &Frame { name, base, ..Frame::default() }, folder))
            {
                let text = format!(
                    "#error cannot read this MPI's module {name}: {error}. Build the MPI with Flang\n"
                );
                fs::write(folder.join(format!("{name}.mod")), text)?;
            }
        }
        self.compile(&["-c", "-emit-llvm", "-o", THUNKS], "thunks.ll", &thunks.text(), folder)
    }

    fn compile_module(&self, table: &Table, frame: &Frame, folder: &Path) -> Result<()> {
        self.compile(
            &["-fsyntax-only"],
            &format!("{}.f90", frame.name),
            &source::module(table, frame),
            folder,
        )
    }

    fn compile(&self, flags: &[&str], file: &str, text: &str, folder: &Path) -> Result<()> {
        fs::write(folder.join(file), text)?;
        let words = flags.iter().copied().chain(["-w", file, "-I"]).map(OsString::from);
        let arguments = words.chain([std::path::absolute(self.include)?.into()]).collect();
        let output =
            Job::new(std::path::absolute(self.flang)?, arguments).ask_with(|command| command.dir(folder))?;
        let errors = String::from_utf8_lossy(&output.stderr);
        let cause = errors.lines().find(|line| line.contains(": error: ")).or(errors.lines().next());
        ensure!(output.status.success(), "{}", cause.unwrap_or("Flang has failed"));
        Ok(())
    }
}
