//! Several Clangs from one installation, and compilers that the plugins do not fit.

use crate::support::platform::{on, toolchain};
use crate::{ANSWER, Folder, project};

/// A compiler that claims to be this version, and does the rest with `command`.
fn impostor(folder: &Folder, name: &str, version: &str, command: &str) {
    folder.write(name, format!("#!/bin/sh\n[ \"$1\" != --version ] || exec echo '{version}'\n{command}\n"));
}

#[test]
fn objects_of_different_versions_link_together() {
    let folder = project();
    for (maker, asker) in [(19, 22), (22, 19)] {
        folder.builds_typed(&format!(
            "TYPEART_COMPILER=clang-{maker} typeart-clang++ -O2 -c maker.cpp
            TYPEART_COMPILER=clang-{asker} typeart-clang++ -O2 asker.cpp maker.o -o app"
        ));
        assert!(folder.run("readelf -p .comment maker.o").contains(&format!("clang version {maker}")));
    }
}

#[test]
fn a_type_is_the_same_whichever_version_saw_it() {
    let folder = Folder::with(&[(
        "types.cpp",
        "#include <array>\n#include <complex>\n#include <cstddef>\n#include <map>\n#include <string>
        namespace mesh { enum class Kind : char { a }; template <class T, int N> struct Cell { T at[N]; Kind kind; }; }
        typedef struct { std::size_t size; decltype(sizeof 0) other; union { int i; float f; }; unsigned bits : 3; } Plain;
        struct Base { virtual ~Base() {} long id; };
        struct All : virtual Base {
          mesh::Cell<std::complex<double>, 2> cell; std::array<Plain, 2> plain; std::map<int, std::string> names;
        };
        void* MAKE() { return new All; }",
    )]);
    folder.write(
        "main.cpp",
        "#include <RuntimeInterface.h>\nvoid *older(), *newer();
        int main() {
          typeart_type_info a, b;
          return typeart_get_type(older(), &a) || typeart_get_type(newer(), &b) || a.type_id != b.type_id;
        }",
    );
    folder.run(
        "TYPEART_COMPILER=clang-19 typeart-clang++ -DMAKE=older -c types.cpp -o older.o
        typeart-clang++ -DMAKE=newer types.cpp main.cpp older.o; ./a.out",
    );
}

#[test]
fn the_first_clang_on_path_that_fits_is_taken() {
    let folder = project();
    folder.run(r#"mkdir module; ln -s "$(command -v clang-19)" module/clang"#);
    impostor(&folder, "vendor/clang", "AMD clang version 22.0.0git", "exit 1");
    let version = |path: &str| folder.run(&format!("PATH={path}:$PATH typeart-clang -dumpversion"));
    assert!(version("$PWD/module").starts_with("19."));
    assert!(version("$PWD/vendor:$PWD/module").starts_with("19."));
    assert!(version("$PWD/vendor").starts_with("22."));
    assert!(folder.run("PATH=$PWD/module:$PATH typeart config --pass").ends_with("/pass-19.so\n"));
}

#[test]
fn a_compiler_that_the_plugins_do_not_fit_gets_one_line() {
    let folder = project();
    let misfits = [
        ("AMD clang version 19.0.0git", "exec clang-19 \"$@\"", "a vendor's fork"),
        ("clang version 22.1.8", "exec clang-19 \"$@\"", "lacks _Z"),
        ("clang version 22.1.8", "kill -SEGV $$", "crashes with the plugins"),
        // It takes the flags, and loads nothing.
        ("clang version 22.1.8", "exec clang-22 -S -emit-llvm -x c++ -o - -", "fails with the plugins"),
        ("clang version 99.1.0", "exit 1", "is Clang 99"),
    ];
    for (version, command, cause) in misfits {
        impostor(&folder, "odd", version, command);
        let message = folder.refusal("typeart-clang --typeart-compiler=./odd -c maker.c");
        assert!(message.contains(cause) && message.contains("--typeart-compiler=PATH"), "{message}");
        let report = folder.run("TYPEART_COMPILER=./odd exits 1 typeart doctor");
        assert!(report.lines().any(|line| line.starts_with("unusable") && line.contains(cause)), "{report}");
    }
    impostor(&folder, "odd", "flang version 22.1.8", "kill -SEGV $$");
    assert!(
        folder.refusal("typeart-flang --typeart-flang=./odd -c a.f90").contains("crashes with the plugins")
    );
}

#[test]
fn a_compiler_is_tried_once_and_whatever_the_options() {
    let folder = project();
    impostor(
        &folder,
        "counted",
        &format!("clang version 22.1.8 {}", folder.path("").display()),
        "echo >>calls; exec clang-22 \"$@\"",
    );
    let script = "export TYPEART_COMPILER=./counted TYPEART_HEAP=off TYPEART_STACK=off
        typeart-clang -c maker.c; typeart-clang -c maker.c; wc -l <calls";
    assert_eq!(folder.run(script), "3\n");
    impostor(&folder, "broken/clang", "clang version 22.1.8", "echo >>crashes; kill -SEGV $$");
    let script = "PATH=$PWD/broken:$PATH; typeart-clang -c maker.c; typeart-clang -c maker.c; wc -l <crashes";
    assert_eq!(folder.run(script), "1\n");
}

#[test]
fn doctor_says_what_each_clang_builds() {
    let report = project().run("typeart doctor");
    let line = |version| report.lines().find(|line| line.starts_with(&format!("usable   Clang {version} ")));
    assert!(line(22).is_some_and(|line| line.ends_with("builds C, C++, MPI, OpenMP")), "{report}");
    // Debian lets only one version have OpenMP's headers.
    assert!(
        line(19).is_some_and(|line| line.ends_with("builds C, C++, MPI; cannot build OpenMP")),
        "{report}"
    );
}

#[test]
fn condas_clang_links_the_runtime_and_the_sites_mpi() {
    let folder = project();
    let conda = format!("conda={}; export TYPEART_COMPILER=$conda/bin/clang", toolchain("CONDA_CLANG_PATH"));
    folder
        .run(&format!("{conda}; typeart-clang -E maker.c >ours; $TYPEART_COMPILER -E maker.c | cmp - ours"));
    for flags in ["", "-static", "--sysroot=/"] {
        assert_eq!(folder.run(&format!("{conda}; typeart-clang {flags} asker.c maker.c; ./a.out")), ANSWER);
    }
    folder.builds_typed(&format!("{conda}; typeart-clang++ -include iostream asker.cpp maker.cpp -o app"));
    for mpi in ["openmpi", "mpich"] {
        let script = "typeart-mpicc \"$ROOT/share/examples/halo.c\"; exits 66 ranks ./a.out";
        let output = folder.output(&on(mpi, &format!("{conda}; {script}")));
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success() && errors.contains("[typeart:type-mismatch]"), "{errors}");
    }
}

#[test]
fn an_older_clang_describes_kernels_alike() {
    let kernel = "#ifdef __HIP__\n#include <hip/hip_runtime.h>\n#endif
        __global__ void __launch_bounds__(256, 2) scale(float* values, int n) { values[n] *= 2; }\n";
    let folder = Folder::with(&[("k.cu", kernel)]);
    for (platform, flags) in [("cuda", "--offload-arch=sm_80 -w"), ("hip", "--offload-arch=gfx90a -x hip")] {
        let kernels = |version| {
            let script = format!(
                "TYPEART_COMPILER=clang-{version} typeart-clang++ -O2 {flags} -c k.cu; typeart inspect --json k.o"
            );
            serde_json::from_str::<serde_json::Value>(&folder.run(&on(platform, &script))).unwrap()["kernels"]
                .clone()
        };
        let older = kernels(19);
        assert_eq!(older[0]["max_threads"], 256, "{older}");
        assert_eq!(older, kernels(22));
    }
}

#[test]
fn a_compiler_may_be_a_script_that_redirects() {
    let folder = Folder::with(&[
        ("k.cu", "__global__ void scale(float* values) { *values *= 2; }"),
        ("clang++", "#!/bin/bash\n{ clang++-22 \"$@\" 2>&1 >&3 | cat >&2; } 3>&1 4>&1 5>&1\n"),
    ]);
    let script =
        "TYPEART_COMPILER=./clang++ timeout 60 typeart-clang++ -w --offload-arch=sm_80 -c k.cu >printed
        test ! -s printed; typeart inspect k.o";
    assert!(folder.run(&on("cuda", script)).contains("scale"));
}
