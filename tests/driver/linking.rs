//! Every way to link.

use crate::support::Folder;
use crate::{ANSWER, project};

#[test]
fn linkers_and_their_modes() {
    let folder = project();
    folder.run("typeart-clang -O2 -fPIC -ffunction-sections -fdata-sections -c asker.c maker.c");
    for linker in ["bfd", "lld"] {
        for mode in ["", "-no-pie", "-static", "-static-pie", "-Wl,--gc-sections,--as-needed", "-s"] {
            folder.builds_typed(&format!(
                "typeart-clang -Werror -fuse-ld={linker} {mode} asker.o maker.o -o app"
            ));
        }
        folder.builds_typed(&format!(
            "typeart-clang -fuse-ld={linker} -r asker.o maker.o -o both.o; typeart-clang both.o -o app"
        ));
    }
    folder.builds_typed(
        "typeart-clang -nostdlib -no-pie -Wl,-r maker.o -o part.o; typeart-clang asker.o part.o -o app",
    );
    folder.builds_typed("typeart-clang -no-pie -static-libgcc asker.o maker.o -Wl,-static -o app");
    folder.builds_typed("ar rcs liball.a asker.o maker.o; typeart-clang -L. -lall -o app");
    folder.builds_typed("typeart-clang++ -static -o app -x c++ -- asker.c maker.c");
}

#[test]
fn link_time_optimisation() {
    let folder = project();
    for flags in ["-flto", "-flto=thin", "-flto -ffat-lto-objects"] {
        folder.builds_typed(&format!(
            "typeart-clang -O2 {flags} -c maker.c; typeart-clang -O2 {flags} -fuse-ld=lld asker.c maker.o -o app"
        ));
        assert_eq!(folder.run("typeart inspect app | grep -c ' heap '"), "1\n", "{flags}");
    }
}

#[test]
fn beside_the_sanitizers() {
    let folder = project();
    folder.write("leaks.c", r#"const char* __asan_default_options(void) { return "detect_leaks=0"; }"#);
    for sanitizer in ["address", "undefined", "thread"] {
        folder.builds_typed(&format!(
            "typeart-clang -O1 -fsanitize={sanitizer} asker.c maker.c leaks.c -o app"
        ));
    }
}

#[test]
fn an_instrumented_library_serves_a_plain_program() {
    let folder = project();
    folder.write("exports", "{ global: ask; local: *; };");
    folder.write("linked.c", "int ask(void); int main(void) { ask(); }");
    folder.write(
        "loader.c",
        r#"#include <dlfcn.h>
        int main(void) {
          for (int i = 0; i < 100; i++) {
            void* library = dlopen("./libask.so", RTLD_NOW);
            ((int (*)(void))dlsym(library, "ask"))();
            dlclose(library);
          }
        }"#,
    );
    folder.run("typeart-clang -w -Dmain=ask -shared -fPIC -Wl,-z,defs,--version-script=exports asker.c maker.c -o libask.so");
    for compiler in ["gcc", "clang-22 -fuse-ld=lld"] {
        assert_eq!(folder.run(&format!("{compiler} linked.c ./libask.so -o app; ./app")), ANSWER);
    }
    assert_eq!(folder.run("gcc loader.c -ldl -o app; ./app"), ANSWER.repeat(100));
}

#[test]
fn ld_run_path_still_counts() {
    project().builds_typed(
        "mkdir lib; typeart-clang -shared -fPIC maker.c -o lib/libmaker.so
        LD_RUN_PATH=$PWD/lib typeart-clang asker.c -Llib -lmaker -o app",
    );
}

#[test]
fn what_the_runtime_cannot_serve_is_built_plain_with_one_line() {
    let folder = project();
    folder.write("bare.c", "int table[4]; void _start(void) {}");
    for (flags, cause) in [
        ("-nostdlib -static", "C library"),
        ("-c --target=aarch64-linux-gnu", "aarch64"),
        ("-c -femulated-tls", "emulated"),
    ] {
        let message = folder.run(&format!("typeart-clang {flags} bare.c -o ours 2>&1"));
        assert!(message.lines().count() == 1 && message.contains(cause), "{message}");
        folder.run(&format!("clang-22 {flags} bare.c -o plain; cmp ours plain"));
    }
    let late = folder.output("typeart-clang -c bare.c; typeart-clang -nostdlib -static bare.o");
    let message = String::from_utf8_lossy(&late.stderr);
    assert!(message.lines().next().unwrap().contains("TYPEART_WRAPPER=OFF"), "{message}");
}

#[test]
fn a_clean_run_maps_none_of_the_runtimes_rare_code() {
    let source = r#"#include <mpi.h>
        #include <stdio.h>
        #include <stdlib.h>
        #include <unistd.h>
        int main(void) {
          char command[64];
          double* values = calloc(100, sizeof *values);
          MPI_Init(0, 0);
          MPI_Allreduce(MPI_IN_PLACE, values, 100, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
          MPI_Finalize();
          snprintf(command, sizeof command, "cat /proc/%d/smaps >maps", getpid());
          return system(command);
        }"#;
    let script = "OMPI_CC=typeart-clang mpicc.openmpi a.c; typeart run -- ./a.out 2>log
        awk '/^[0-9a-f]+-/ { is_code = /r-xp.*typeartRuntime/ } is_code && /^(Size|Rss):/ { print $2 }' maps";
    let sizes: Vec<u32> =
        Folder::with(&[("a.c", source)]).run(script).lines().map(|it| it.parse().unwrap()).collect();
    assert!(matches!(sizes[..], [usual, _, rare, 0] if rare > usual / 2), "{sizes:?}");
}
