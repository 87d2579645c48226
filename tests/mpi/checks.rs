//! What is reported and what is not. programs/twins.h says how the cases are written.

use crate::Folder;
use crate::mpi::{MPIS, counts, marked};
use std::collections::{BTreeMap, BTreeSet};

const TWINS: [&str; 5] = ["transfers.c", "collectives.c", "datatypes.c", "requests.c", "containers.cpp"];

fn twins(mpi: &str, level: &str) {
    let folder = Folder::with(&[]);
    folder.run(&Folder::script(
        mpi,
        &format!(
            r#"cp "$PROGRAMS"/* .; mpicc.{mpi} -c plain.c
            typeart-mpicc {level} -c main.c transfers.c collectives.c datatypes.c requests.c
            typeart-mpicxx {level} containers.cpp *.o -o app"#
        ),
    ));
    let correct = folder.outcome(mpi, "ranks ./app");
    assert_eq!((correct.status, correct.errors.as_str()), (0, ""));

    let faulty = folder.outcome(mpi, "TYPEART_REPORT=reports/ ranks ./app faulty");
    let marks = ["expect", "expect in MPI 4", "expect in MPI 5"];
    let marks = &marks[..MPIS.iter().position(|&it| it == mpi).map_or(3, |index| index + 1)];
    let mut expected = marked(&folder, &TWINS, marks);
    let reported: BTreeSet<_> = counts(&folder, "reports").into_keys().collect();
    if mpi == "abi" {
        // There only the free of a private request's buffer is reported.
        expected.retain(|site| site.2 != "buffer-in-use" || reported.contains(site));
        assert!(expected.iter().any(|site| site.2 == "buffer-in-use"));
    }
    let wrong: Vec<_> = expected.symmetric_difference(&reported).collect();
    assert!(
        wrong.is_empty() && faulty.status == 66,
        "{wrong:?}, status {}\n{}",
        faulty.status,
        faulty.errors
    );
    let member = "MPI_Bcast uses 3 x a struct datatype, but the buffer holds float where MPI_INT is expected: \
        member 'volume' at offset 24 of cell [typeart:type-mismatch]";
    assert!(faulty.errors.contains(member), "{}", faulty.errors);
}

#[test]
fn twins_with_open_mpi() {
    ["-O0", "-O2"].iter().for_each(|level| twins("openmpi", level));
}

#[test]
fn twins_with_mpich() {
    ["-O0", "-O2"].iter().for_each(|level| twins("mpich", level));
}

#[test]
fn twins_with_mpi_5() {
    twins("mpich5", "-O0");
    twins("abi", "-O2");
}

#[test]
fn a_new_session_may_reuse_handles() {
    let folder = Folder::with(&[]);
    for level in ["-O0", "-O2"] {
        let correct =
            folder.outcome("mpich5", &format!(r#"typeart-mpicc {level} "$PROGRAMS"/sessions.c; ./a.out"#));
        assert_eq!(correct.status, 0, "{}", correct.errors);
        let faulty = folder.outcome("mpich5", "./a.out faulty");
        assert!(faulty.errors.contains("holds int where MPI_FLOAT is expected"), "{}", faulty.errors);
    }
}

#[test]
fn random_datatypes_touch_what_mpi_says_they_touch() {
    for mpi in MPIS.into_iter().chain(["abi"]) {
        let folder = Folder::with(&[]);
        let script = r#"cp "$PROGRAMS"/random_datatypes.c .; typeart-mpicc -O1 random_datatypes.c -o app
            TYPEART_OPTIONS='report=reports/;exit-code=0' ./app"#;
        let printed = folder.run(&Folder::script(mpi, script));
        let count =
            |kind: &str| printed.lines().find_map(|line| line.strip_prefix(kind)?.trim().parse().ok());
        let sites = marked(&folder, &["random_datatypes.c"], &["counted"]).into_iter();
        let expected: BTreeMap<_, u64> = sites.map(|site| (site.clone(), count(&site.2).unwrap())).collect();
        assert!(expected.values().all(|&count| count > 100), "{printed}");
        assert_eq!(counts(&folder, "reports"), expected, "{mpi}");
    }
}

const FAULT: &str = "#include <mpi.h>
int run(void) {
  float value = 0;
  MPI_Init(0, 0);
  MPI_Bcast(&value, 1, MPI_INT, 0, MPI_COMM_WORLD);
  return MPI_Finalize();
}
";

#[test]
fn mpi_may_come_in_through_dlopen() {
    let host = r#"#include <dlfcn.h>
        int main(void) { return ((int (*)(void))dlsym(dlopen("./plugin.so", RTLD_NOW), "run"))(); }"#;
    let folder = Folder::with(&[("plugin.c", FAULT), ("host.c", host)]);
    for (mpi, compiler) in MPIS.into_iter().zip(["clang-22", "typeart-clang"]) {
        let script =
            format!("typeart-mpicc -shared -fPIC plugin.c -o plugin.so; {compiler} host.c -o host; ./host");
        let run = folder.outcome(mpi, &script);
        assert!(run.status == 66 && run.errors.starts_with("plugin.c:5:3: error: "), "{}", run.errors);
    }
}

#[test]
fn mpi_may_be_an_archive() {
    let source = format!("{FAULT}int main(void) {{ return run(); }}");
    let script =
        "typeart-clang $(pkg-config --cflags mpich) a.c -l:libmpich.a -lhwloc -lucp -lucs -lm -o app; ./app";
    let run = Folder::with(&[("a.c", &source)]).outcome("mpich", script);
    assert!(run.status == 66 && run.errors.starts_with("a.c:5:3: error: "), "{}", run.errors);
}

#[test]
fn an_unknown_abi_is_given_no_handle_of_another() {
    let library = "int MPI_Init(int* argc, char*** argv) { return 0; }
        int PMPI_Initialized(int* flag) { return *flag = 1, 0; }
        int PMPI_Finalized(int* flag) { return *flag = 0; }
        int PMPI_Comm_rank(int* communicator, int* rank) { return *rank = *communicator, 0; }";
    let program = "int MPI_Init(int*, char***); int main(void) { return MPI_Init(0, 0); }";
    Folder::with(&[("mpi.c", library), ("a.c", program)])
        .run("clang-22 -c mpi.c; typeart-clang a.c mpi.o; ./a.out");
}

#[test]
fn stubs_and_namesakes_build_and_run_unchecked() {
    let stubs = "int MPI_Send(void* b, int n, int type, int to, int tag, int comm) { return 0; }
        double MPI_Wait(double seconds) { return seconds; }
        int main(void) { float one; return MPI_Send(&one, 9, 0x4c000405, 0, 0, 0x44000000) + MPI_Wait(0); }";
    assert_eq!(
        Folder::with(&[("stubs.c", stubs)])
            .run("ar rc libmpi.a; typeart-clang stubs.c -L. -lmpi -o app; ./app 2>&1"),
        ""
    );
}
