//! Finding the records in each kind of file.

use crate::driver::job::Job;
use crate::driver::{Language, clang};
use anyhow::{Context, Result, bail, ensure};
use object::read::archive::ArchiveFile;
use object::{FileKind, Object, ObjectSection, ReadCache, ReadRef};
use std::ffi::OsStr;
use std::fs::File;
use std::io::{Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use typeart_layout::{Record, SECTION, spirv};
use typeart_options::Options;

const BITCODE_MAGIC: &[u8] = b"BC\xc0\xde";

pub fn records(path: &Path) -> Result<Vec<Record>> {
    let file = open(path)?;
    if let Ok(archive) = ArchiveFile::parse(&file) {
        return in_archive(&archive, &file, path);
    }
    ensure!(FileKind::parse(&file).ok() != Some(FileKind::Archive), "the archive is damaged");
    in_object(&file)?
        .context("not an ELF object, LLVM bitcode, SPIR-V, an archive, a shared library or a program")
}

/// Reads on demand, since the records are a tiny part of a large program.
fn open(path: &Path) -> Result<ReadCache<File>> {
    ensure!(path.metadata()?.is_file(), "not a regular file");
    Ok(ReadCache::new(File::open(path)?))
}

fn in_archive<'a, R: ReadRef<'a>>(archive: &ArchiveFile<'a, R>, file: R, path: &Path) -> Result<Vec<Record>> {
    let mut records = Vec::new();
    for member in archive.members() {
        let member = member.context("the archive is damaged")?;
        let name = OsStr::from_bytes(member.name());
        let found = if member.is_thin() {
            open(&path.parent().unwrap_or(path).join(name)).and_then(|file| in_object(&file))
        } else {
            member.data(file).map_err(Into::into).and_then(in_object)
        };
        // An archive may hold any file, so a member that is no object is not an error.
        records.extend(found.with_context(|| format!("member {name:?}"))?.into_iter().flatten());
    }
    Ok(records)
}

fn in_object<'a>(file: impl ReadRef<'a>) -> Result<Option<Vec<Record>>> {
    match file.read_bytes_at(0, 4) {
        Ok(BITCODE_MAGIC) => {
            let bitcode = file.len().and_then(|size| file.read_bytes_at(0, size));
            in_bitcode(bitcode.ok().context("cannot read the bitcode")?)
        }
        Ok(b"\x7fELF") => in_elf(file).map(Some),
        Ok(magic) if spirv::is_module(magic) => {
            let size =
                file.len().ok().filter(|&size| size <= spirv::MAX_BYTES).ok_or(spirv::Error::TooLarge)?;
            Ok(Some(spirv::records(file.read_bytes_at(0, size).ok().context("cannot read the module")?)?))
        }
        _ => Ok(None),
    }
}

fn in_elf<'a>(file: impl ReadRef<'a>) -> Result<Vec<Record>> {
    let elf = object::File::parse(file).context("the ELF file is damaged")?;
    let (mut records, mut room) = (Vec::new(), file.len().unwrap_or(0));
    // Until it is linked, an object has one such section for each type.
    for section in elf.sections().filter(|section| section.name() == Ok(SECTION)) {
        // Sections that overlap could make a small file take any amount of memory.
        room = room
            .checked_sub(section.size())
            .context("the ELF file is damaged: its sections are larger than it is")?;
        records.extend(typeart_layout::records(section.data().context("the ELF file is damaged")?)?);
    }
    Ok(records)
}

/// Clang compiles bitcode for the target that it is told, whatever the module says. The module's own is in
/// its string table, among the names of its symbols.
fn in_bitcode(bitcode: &[u8]) -> Result<Option<Vec<Record>>> {
    const SPIRV: &str = "spirv64";
    let on_host = compile(bitcode, "x86_64-linux-gnu").and_then(|object| in_object(&*object));
    let has_records = matches!(&on_host, Ok(Some(records)) if !records.is_empty());
    if has_records || !bitcode.windows(SPIRV.len()).any(|text| text == SPIRV.as_bytes()) {
        return on_host;
    }
    compile(bitcode, SPIRV).map_or(on_host, |module| in_object(&*module))
}

/// An object built with `-flto` is bitcode, and this program links no LLVM to read that with.
fn compile(bitcode: &[u8], target: &str) -> Result<Vec<u8>> {
    let options = Options::from_env(|name| std::env::var_os(name))?;
    let clang = clang::find(Language::C, &options).context("reading LLVM bitcode takes Clang")?;
    let mut input = tempfile::tempfile()?;
    input.write_all(bitcode)?;
    input.rewind()?;
    let arguments =
        ["-target", target, "-w", "-fno-crash-diagnostics", "-fPIC", "-c", "-x", "ir", "-", "-o", "-"];
    let output = Job::new(clang.program, arguments.map(Into::into).into())
        .ask_with(|command| command.stdin_file(input))?;
    if !output.status.success() {
        let message = String::from_utf8_lossy(&output.stderr);
        bail!("Clang cannot read the bitcode: {}", message.lines().next().unwrap_or_default());
    }
    Ok(output.stdout)
}
