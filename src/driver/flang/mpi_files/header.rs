//! The module `mpi`. Its constants are those of `mpif.h`, and its interfaces come from the MPI's modules.

use super::source::Frame;
use super::table::{Entity, Linkage, Procedure, Signature, Table, Type};
use anyhow::Result;
use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

/// The text of the headers in a folder whose names have this prefix.
pub fn text(folder: &Path, prefix: &str) -> Result<String> {
    let is_header = |name: &str| name.starts_with(prefix) && name.ends_with(".h") && !name.contains("sizeof");
    let entries = fs::read_dir(folder)?.flatten().filter(|it| it.file_name().to_str().is_some_and(is_header));
    let paths: BTreeSet<_> = entries.map(|entry| entry.path()).collect();
    paths.iter().map(|path| Ok(String::from_utf8_lossy(&fs::read(path)?).into_owned())).collect()
}

/// Flang refuses the `MPI_SIZEOF` that Open MPI's `mpif.h` has for gfortran.
pub fn without_sizeof(header: &[u8]) -> Vec<u8> {
    let lines = header.split_inclusive(|&byte| byte == b'\n');
    lines.filter(|line| !String::from_utf8_lossy(line).contains("mpif-sizeof.h")).collect::<Vec<_>>().concat()
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn words(fortran: &str) -> BTreeSet<String> {
    let code = fortran.lines().filter(|line| !line.trim_start().starts_with('!'));
    code.flat_map(|line| line.split(|c| !is_in_name(c))).map(str::to_ascii_lowercase).collect()
}

fn functions(c: &str) -> BTreeSet<String> {
    let declared =
        c.split("int ").filter_map(|text| Some(text.split_once('(')?.0.trim().to_ascii_lowercase()));
    declared
        .filter(|name| name.trim_start_matches('p').starts_with("mpi_") && name.chars().all(is_in_name))
        .collect()
}

/// For a procedure whose arguments the MPI's own module leaves unchecked. Programs have come to pass it integers of any kind,
/// scalars for arrays, and a status that it does not take, so only the names are kept, and that none may be missing.
fn loosened(signature: &Signature) -> Signature {
    let anything = |name: &str, attributes| Entity {
        name: name.into(),
        ty: Type::Address,
        extents: Vec::new(),
        attributes,
    };
    let loosen = |it: &Entity| match it.ty {
        Type::Character(_) => it.clone(),
        Type::Procedure(_) => Entity { ty: Type::Procedure(None), ..it.clone() },
        _ => anything(&it.name, it.attributes.iter().copied().filter(|&it| it == "intent(in)").collect()),
    };
    let mut arguments: Vec<_> = signature.arguments.iter().map(loosen).collect();
    // The length of a string would come in its place.
    if signature.result.is_none() && !arguments.iter().any(|it| matches!(it.ty, Type::Character(_))) {
        arguments.push(anything("surplus", vec!["optional"]));
    }
    Signature { arguments, ..signature.clone() }
}

/// Adds what `table` lacks from that of `mpi_f08`. A function that only the C headers have is declared too, for `use mpi, only:`.
pub fn complete(table: &mut Table, f08: &Table, c: &str, fortran: &str) -> Frame<'static> {
    let (taken, mut preamble) = (words(fortran), String::from("include 'mpif.h'\n"));
    // Flang reads a module faster without these, and has plainer errors.
    table.generics.retain(|name, specifics| !specifics.iter().eq([name]));
    for name in functions(c).difference(&taken).filter(|it| !table.generics.contains_key(*it)) {
        // The large-count form has the longer name.
        let specific = f08.generics.get(name).and_then(|all| all.iter().min_by_key(|it| it.len()));
        let standard = specific.and_then(|it| f08.procedures.get(it)).map(|it| &it.signature);
        match (table.procedures.get_mut(name), standard) {
            // MPICH 4.0 numbers the arguments of many: v0, v1 and so on.
            (Some(Procedure { signature: own, .. }), Some(standard))
                if own.arguments.len() == standard.arguments.len()
                    && own.arguments.iter().any(|it| it.name == "v0") =>
            {
                own.arguments
                    .iter_mut()
                    .zip(&standard.arguments)
                    .for_each(|(own, it)| own.name = it.name.clone());
            }
            (Some(_), _) => {}
            (None, Some(standard)) => {
                table.procedures.insert(
                    name.clone(),
                    Procedure { signature: loosened(standard), linkage: Linkage::External },
                );
                table.exports.insert(name.clone());
            }
            (None, None) => preamble += &format!("external {name}\n"),
        }
    }
    Frame { name: "mpi", base: None, preamble, taken }
}
