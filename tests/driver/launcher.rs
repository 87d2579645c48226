//! The wrappers in front of vendors' compilers and MPI wrappers. Scripts stand in for those, over MPICH.

use crate::Folder;

/// Each passes reals as integers.
const IN_C: &str = "#include <mpi.h>
int main(void) {
  float value = 0;
  MPI_Init(0, 0);
  MPI_Bcast(&value, 1, MPI_INT, 0, MPI_COMM_WORLD);
  return MPI_Finalize();
}
";
const IN_FORTRAN: &str = "program p
  include 'mpif.h'
  real :: values(2) = 0
  call MPI_Init(ierror)
  call MPI_Bcast(values, 2, MPI_INTEGER, 0, MPI_COMM_WORLD, ierror)
  call MPI_Finalize(ierror)
end
";

/// As the real one, it says that it is a Clang, and tells its flags. It compiles nothing.
const CRAY: &str = r#"#!/bin/sh
echo "$(basename "$0") $*" >> "$HOME/asked"
case "$*" in
  --version) echo "Cray clang version 22.0.0" ;;
  *--cray-print-opts=cflags) pkg-config --cflags-only-I mpich ;;
  *--cray-print-opts=libs) echo -Wl,--as-needed,-lmpichfort,-lmpich,--no-as-needed ;;
  *) exit 3 ;;
esac
"#;

fn site() -> Folder {
    let folder = Folder::with(&[("p.c", IN_C), ("p.cpp", IN_C), ("p.f90", IN_FORTRAN)]);
    ["cray/cc", "cray/CC", "cray/ftn"].iter().for_each(|name| folder.write(name, CRAY));
    let intel = [("mpiicx mpiicc", "CC"), ("mpiicpx mpiicpc", "CXX"), ("mpiifx mpiifort", "F90")];
    for (names, variable) in intel {
        let flags = "$(pkg-config --cflags-only-I mpich); case \" $* \" in *' -c '*) ;; *) set -- \"$@\" -lmpichfort -lmpich; esac";
        let script = format!("#!/bin/sh\nset -- \"$@\" {flags}\nexec \"${{I_MPI_{variable}:?}}\" \"$@\"\n");
        names.split(' ').for_each(|name| folder.write(&format!("intel/{name}"), &script));
    }
    folder
}

impl Folder {
    /// Compiles and links in two steps, silently, with the programs of `vendor` first on PATH.
    #[track_caller]
    fn finds_the_bug(&self, vendor: &str, compiler: &str, source: &str) {
        let build =
            format!("PATH=$PWD/{vendor}:$PATH; {compiler} -Werror -c {source} -o p.o; {compiler} p.o -o app");
        assert_eq!(self.run(&format!("{{ {build}; }} 2>&1")), "", "{compiler}");
        let report = self.run("exits 66 ./app 2>&1");
        assert!(report.contains("[typeart:type-mismatch]"), "{compiler}: {report}");
    }
}

#[test]
fn intels_mpi_wrappers_run_over_ours() {
    let folder = site();
    for (compiler, source) in [
        ("typeart-clang mpiicx", "p.c"),
        ("typeart-clang intel/mpiicc", "p.c"),
        ("typeart-clang mpiicpx", "p.cpp"),
        ("typeart-mpicxx mpiicpc", "p.cpp"),
        ("typeart-flang mpiifx", "p.f90"),
        ("typeart-mpifort mpiifort", "p.f90"),
        ("TYPEART_MPICC=mpiicx typeart-mpicxx", "p.cpp"),
        ("TYPEART_MPICC=mpiicc typeart-mpifort", "p.f90"),
    ] {
        folder.finds_the_bug("intel", compiler, source);
    }
    let sibling = folder.output("rm intel/mpiicpx; TYPEART_MPICC=intel/mpiicx typeart-mpicxx -c p.cpp");
    assert!(String::from_utf8_lossy(&sibling.stderr).contains("intel/mpiicpx"));
}

#[test]
fn crays_wrappers_give_their_flags() {
    let folder = site();
    for (compiler, source) in [
        ("typeart-clang cc", "p.c"),
        ("typeart-clang CC -dynamic -craype-verbose", "p.cpp"),
        ("typeart-flang ftn -em -J. -h PIC", "p.f90"),
        ("TYPEART_MPICC=cc typeart-mpicc", "p.c"),
        ("TYPEART_MPICC=cc typeart-mpifort", "p.f90"),
    ] {
        folder.finds_the_bug("cray", compiler, source);
    }
    let asked = folder.run("cat asked");
    for question in ["CC -dynamic -craype-verbose --cray-print-opts=libs", "ftn --cray-print-opts=libs"] {
        assert!(asked.contains(question), "{asked}");
    }
    assert!(folder.run("TYPEART_MPICC=cray/cc typeart-mpicxx --cray-print-opts=libs").contains("-lmpich"));
}

#[test]
fn crays_link_type_counts_unless_the_command_has_its_own() {
    let folder = site();
    let is_static = |flags| {
        let script = format!("CRAYPE_LINK_TYPE=static typeart-clang cray/cc --typeart-plan {flags} p.c");
        folder.run(&script).contains(" -static ")
    };
    assert_eq!(["", "-dynamic", "-shared", "-c"].map(is_static), [true, false, false, false]);
    folder.write("cray/cc", "#!/bin/sh\ncase $1 in *=libs) echo no module >&2; exit 1; esac\n");
    assert!(folder.refusal("typeart-clang cray/cc p.c").contains("no module"));
}

#[test]
fn the_systems_cc_adds_nothing() {
    let folder = site();
    let plan =
        |compiler| folder.run(&format!("CRAYPE_VERSION=2.7 typeart-clang {compiler} --typeart-plan p.c"));
    assert_eq!(plan("cc"), plan(""));
}

#[test]
fn a_vendors_compiler_gives_only_its_language() {
    let folder = site();
    let plan = |command: &str| folder.run(&format!("{command} --typeart-plan p.o"));
    for (wrapper, names) in [
        ("typeart-clang", "icx craycc nvc amdclang"),
        ("typeart-clang++", "icpx crayCC nvc++ amdclang++"),
        ("typeart-flang", "ifx ifort crayftn nvfortran x86_64-linux-gnu-gfortran-12 f95"),
    ] {
        for name in names.split(' ') {
            folder.write(name, "#!/bin/sh\necho AMD clang version 22.0.0\n");
            assert_eq!(plan(&format!("typeart-clang ./{name}")), plan(wrapper), "{name}");
        }
    }
    let translated = folder.run("typeart-flang ./ifx --typeart-plan -fpp -qopenmp -module m -c p.f90");
    assert!(translated.contains("-cpp -fopenmp") && translated.contains("-module-dir m"), "{translated}");
    let off = folder.run("TYPEART_WRAPPER=OFF typeart-flang ./ifx --typeart-plan -fpp -c p.f90");
    assert!(off.ends_with("ifx -fpp -c p.f90\n"), "{off}");
}

#[test]
fn cmake_launches_fortran_in_place_of_gfortran() {
    let folder = site();
    folder.write("m.f90", "module m\n  integer :: unused\nend\n");
    folder.write("user.F90", "subroutine s\n  use m\n  unused = 1\nend\n");
    // CMake has a linker launcher for Fortran only since 4.1.
    let lists = "cmake_minimum_required(VERSION 3.21)
        project(p Fortran)
        add_executable(app p.f90 m.f90 user.F90)
        set_target_properties(app PROPERTIES RULE_LAUNCH_LINK typeart-flang)";
    folder.write("CMakeLists.txt", lists);
    for generator in ["Ninja", "Unix Makefiles"] {
        let script = format!(
            "rm -rf build; cmake -G '{generator}' -B build -DCMAKE_Fortran_COMPILER=mpif90.mpich \
             -DCMAKE_Fortran_COMPILER_LAUNCHER=typeart-flang; cmake --build build; exits 66 build/app 2>&1"
        );
        assert!(folder.run(&script).contains("[typeart:type-mismatch]"), "{generator}");
    }
}
