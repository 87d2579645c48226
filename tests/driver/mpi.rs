//! Driving the user's MPI wrapper.

use crate::{ANSWER, Folder, project};

/// Each MPI, the library that it links, and its flag that shows the command.
const MPIS: [(&str, &str, &str); 2] =
    [("openmpi", "libmpi.so", "--showme"), ("mpich", "libmpich.so", "-show")];

fn mpi_project() -> Folder {
    let folder = project();
    let source = "#include <mpi.h>\nint started(void) { int flag; MPI_Initialized(&flag); return flag; }\n";
    ["started.c", "started.cpp"].iter().for_each(|name| folder.write(name, source));
    folder
}

#[test]
fn one_installation_serves_both_mpis() {
    let folder = mpi_project();
    for (mpi, library, show) in MPIS {
        for (wrapper, extension) in [("mpicc", "c"), ("mpicxx", "cpp"), ("mpic++", "cpp")] {
            let wrapper = format!("TYPEART_MPICC=mpicc.{mpi} typeart-{wrapper}");
            folder.builds_typed(&format!("{wrapper} {{asker,maker,started}}.{extension} -o app"));
            assert!(folder.run("readelf -d app").contains(library), "{wrapper}");
            let shown = folder.run(&format!("{wrapper} {show}"));
            assert!(shown.contains("typeart-clang") && shown.contains(mpi), "{shown}");
        }
    }
}

#[test]
fn cmake_finds_mpi_through_the_wrapper() {
    let folder = mpi_project();
    folder.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.20)\nproject(p C)\nfind_package(MPI REQUIRED)
        add_executable(app asker.c maker.c started.c)\ntarget_link_libraries(app MPI::MPI_C)",
    );
    let settings = [
        "-DCMAKE_C_COMPILER=typeart-mpicc",
        "-DCMAKE_C_COMPILER=typeart-clang -DMPI_C_COMPILER=$BIN/typeart-mpicc",
    ];
    for ((mpi, library, _), settings) in MPIS.into_iter().zip(settings) {
        folder.run(&format!(
            "export TYPEART_MPICC=mpicc.{mpi}; cmake -G Ninja -B {mpi} {settings}; ninja -C {mpi}"
        ));
        assert_eq!(folder.run(&format!("{mpi}/app")), ANSWER);
        assert!(folder.run(&format!("readelf -d {mpi}/app")).contains(library));
    }
}

#[test]
fn a_stand_in_for_intel_mpi_gets_its_variable() {
    let folder = project();
    folder.write("intel/mpicc", "#!/bin/sh\nexec \"${I_MPI_CC:-gcc}\" \"$@\"\n");
    folder.builds_typed("PATH=$PWD/intel:$PATH typeart-mpicc asker.c maker.c -o app");
}

#[test]
fn the_wrapper_may_be_named_mpicc_and_a_missing_mpi_is_named() {
    let folder = project();
    folder.builds_typed(
        r#"ln -s "$BIN/typeart-mpicc" mpicc; PATH=$PWD:$PATH timeout 60 mpicc asker.c maker.c -o app"#,
    );
    assert!(folder.refusal("PATH=$PWD mpicc -c maker.c").contains("TYPEART_MPICC"));
}
