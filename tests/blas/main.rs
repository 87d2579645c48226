//! Holds the declarations of the BLAS and LAPACK against the headers and the behaviour of the reference libraries.
//! `trials.c` says how.

mod headers;
#[path = "../support/mod.rs"]
mod support;

use headers::Routine;
use regex_lite::Regex;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use support::Folder;

/// One array of one routine.
struct Array {
    /// The routine's name, and its own.
    label: String,
    shortened: u64,
    reported: u64,
}

fn declared(folder: &Folder, library: &str) -> BTreeSet<String> {
    let listing = folder.run(&format!("typeart api {library}"));
    listing.lines().filter_map(|it| Some(it.split_once('(')?.0.rsplit(' ').next()?.into())).collect()
}

/// Fails on any report about a call that the library refuses, and on one about an exact array unless its label matches
/// `depends_on_data`. Returns the other arrays.
fn try_all(folder: &Folder, library: &str, table: &str, depends_on_data: &str) -> Vec<Array> {
    folder.write("table.c", table);
    let tried = folder.run(&format!(
        r#"libraries=/usr/lib/$(uname -m)-linux-gnu
        export LD_LIBRARY_PATH=$libraries/blas:$libraries/lapack
        typeart-clang -w -I"$ROOT/tests/blas" "$ROOT/tests/blas/trials.c" table.c -o trials \
            -L"$libraries/blas" -L"$libraries/lapack" -llapacke -llapack -lblas
        TYPEART_REPORT=reports/ exits 66 timeout 900 ./trials {library} 2>/dev/null"#
    ));
    let mut findings = HashMap::new();
    for line in folder.run("cat reports/*").lines() {
        let finding: serde_json::Value = serde_json::from_str(line).unwrap();
        let [routine, caller] =
            [0, 1].map(|at| finding["stack"][at]["function"].as_str().unwrap().to_owned());
        let entry = findings.entry((routine, caller)).or_insert((0, finding["message"].to_string()));
        entry.0 += finding["count"].as_u64().unwrap();
    }
    let (mut arrays, depends_on_data) = (Vec::new(), Regex::new(depends_on_data).unwrap());
    for line in tried.lines() {
        let [routine, at, name, shortened] = line.split(' ').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        let mut take = |caller: &str| findings.remove(&(format!("call_{routine}"), format!("{caller}_{at}")));
        let (label, reported) = (format!("{routine} {name}"), take("short").map_or(0, |it| it.0));
        if depends_on_data.is_match(&label) {
            take("exact");
        } else {
            arrays.push(Array { label, shortened: shortened.parse().unwrap(), reported });
        }
    }
    let false_reports: BTreeSet<_> =
        findings.iter().map(|(key, it)| format!("{}: {}", key.1, it.1)).collect();
    assert!(false_reports.is_empty(), "{false_reports:#?}");
    arrays
}

#[test]
fn each_blas_routine_is_silent_with_exact_arrays_and_reports_one_element_less() {
    let folder = Folder::with(&[]);
    let mut routines = headers::read(&folder, "cblas-netlib.h");
    routines.retain(|it| it.symbol.starts_with("cblas_") && it.symbol != "cblas_xerbla");
    routines.extend(routines.clone().iter().map(Routine::in_fortran));
    let names = declared(&folder, "BLAS");
    let undeclared: Vec<_> = routines.iter().map(Routine::name).filter(|&it| !names.contains(it)).collect();
    assert!(undeclared.is_empty() && routines.len() >= 296, "{undeclared:?} of {}", routines.len());

    let arrays = try_all(&folder, "BLAS", &headers::table(&routines, |_| 60), "rotmg p$");
    let is_scalar = Regex::new("rotm?g |cabs1 | (alpha|beta|dot[uc])$|rot [cs]$").unwrap();
    let missed: Vec<_> = arrays
        .iter()
        .filter(|it| it.reported != it.shortened || (it.shortened == 0 && !is_scalar.is_match(&it.label)))
        .map(|it| format!("{}: {} of {}", it.label, it.reported, it.shortened))
        .collect();
    assert!(missed.is_empty(), "{missed:#?}");
}

/// How much of an array LAPACK touches often depends on the matrices, and LAPACKE copies more than LAPACK touches. So one
/// element less need not be reported in each trial.
#[test]
fn lapack_routines_are_silent_with_exact_arrays_and_report_one_element_less() {
    let folder = Folder::with(&[]);
    let (mut routines, mut names) = (headers::read(&folder, "lapacke.h"), declared(&folder, "LAPACK"));
    routines.retain(|it| names.remove(it.name()));
    assert_eq!(
        Vec::from_iter(names),
        ["clartg", "crot", "dlartg", "slartg", "zlartg", "zrot"],
        "not in the headers"
    );

    // The precisions and the interfaces share their declarations.
    let trials = |it: &Routine| if it.symbol.starts_with(['d', 'z']) { 30 } else { 5 };
    let depends_on_data = r"gebal\w* a$|(evx|gvx|bev)\w* [ir]?work$|(gelsd|gesdd)\w* [ir]work$";
    let arrays = try_all(&folder, "LAPACK", &headers::table(&routines, trials), depends_on_data);

    let variant = Regex::new(r"^(LAPACKE_)?.|_work\b").unwrap();
    let mut families = BTreeMap::<_, (u64, u64)>::new();
    for array in &arrays {
        let family = families.entry(variant.replace_all(&array.label, "")).or_default();
        *family = (family.0 + array.reported, family.1 + array.shortened);
    }
    let missed: Vec<_> =
        families.iter().filter(|(_, (reported, shortened))| 4 * reported < *shortened).collect();
    assert!(missed.is_empty() && families.len() > 500, "{missed:#?} of {}", families.len());

    // A routine whose parameters are not the declared ones has no check at all.
    let mut routines = BTreeMap::<_, (u64, u64)>::new();
    for array in &arrays {
        let routine = routines.entry(array.label.split(' ').next()).or_default();
        *routine = (routine.0 + array.reported, routine.1 + array.shortened);
    }
    let unchecked: Vec<_> = routines.iter().filter(|(_, it)| it.0 == 0 && it.1 > 2).collect();
    assert!(unchecked.is_empty(), "{unchecked:?}");
}
