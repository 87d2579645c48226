//! The option `api`, as builds and caches meet it, and `typeart api`. tests/cases/libraries has the checks themselves.

use crate::support::Folder;

const CALLER: &str = "void store(const void* data, int count);
int main(void) { double field[4] = {0}; store(field, 5); }
";

fn project(declarations: &str) -> Folder {
    let folder = Folder::with(&[
        ("main.c", CALLER),
        ("store.c", "void store(void) {}\n"),
        ("my api.txt", declarations),
    ]);
    folder.run("clang-22 -c store.c");
    folder
}

const STATUS: &str =
    "typeart-clang main.o store.o -o app; if ./app 2>/dev/null; then echo silent; else echo reported; fi";

#[test]
fn a_mistake_stops_the_build_with_its_place_and_cause() {
    let folder = project("// mine\r\n\r\nvoid store(const double data[cuont], int count);\r\n");
    let expected = "my api.txt:3:30: 'cuont' is neither a parameter nor defined";
    for command in ["typeart-clang '--typeart-api=my api.txt' -c main.c", "typeart api --file 'my api.txt'"] {
        assert!(folder.refusal(command).contains(expected), "{command}");
    }
    assert!(
        folder
            .refusal("TYPEART_API=absent typeart-clang -c main.c")
            .contains("cannot read the declarations in absent")
    );
    assert!(
        folder.refusal("typeart-clang --typeart-api=/dev/zero -c main.c").contains("a file may have 4 MiB")
    );
}

#[test]
fn a_call_that_does_not_fit_gets_a_warning() {
    let warning = project("\nvoid store(int count, const double data[count]);")
        .run("typeart-clang -Werror '--typeart-api=my api.txt' -c main.c 2>&1");
    assert!(warning.starts_with("main.c:2:41: warning: this call of store is not checked"), "{warning}");
    assert!(warning.ends_with("declared at my api.txt:2\n"), "{warning}");
    let in_cxx = project("void store(const double data[3]);")
        .run("typeart-clang++ -x c++ '--typeart-api=my api.txt' -c main.c 2>&1");
    assert!(in_cxx.contains("warning: this call of store is not checked"), "{in_cxx}");
}

#[test]
fn the_file_is_in_the_dependency_output() {
    let folder = project("void store(const double data[count], int count);");
    for flags in ["-c -MD -MF out.d", "-c -MMD -MF out.d", "-MM -MF out.d", "-E -MD -MF out.d -o main.i"] {
        let found = folder.run(&format!(
            "rm -f out.d; typeart-clang -Werror '--typeart-api=my api.txt' {flags} main.c; cat out.d"
        ));
        assert!(found.contains(r"my\ api.txt"), "{flags}: {found}");
    }
    // What `-E` prints is still the program.
    assert_eq!(
        folder.run(&format!("typeart-clang -Wall -Werror '--typeart-api=my api.txt' -c main.i; {STATUS}")),
        "reported\n"
    );
}

#[test]
fn a_cache_on_either_side_of_the_wrapper_notices_a_change() {
    for compiler in ["ccache typeart-clang", "typeart-clang ccache clang-22"] {
        let folder = project("");
        let build = |extent: &str| {
            folder.run(&format!(
                "echo 'void store(const double data[{extent}], int count);' >own.api; touch -d yesterday own.api main.c
                {compiler} --typeart-api=own.api -c main.c; {STATUS}
                ccache --print-stats | awk '/^(direct|preprocessed)_cache_hit/ {{ n += $2 }} END {{ print n }}'"
            ))
        };
        assert_eq!(
            [build("count"), build("count - 1"), build("count")],
            ["reported\n0\n", "silent\n0\n", "reported\n1\n"],
            "{compiler}"
        );
    }
}

#[test]
fn the_built_in_libraries_are_listed() {
    let folder = Folder::with(&[]);
    let all = folder.run("typeart api");
    for library in ["BLAS", "HDF5", "H5LT", "NetCDF", "PnetCDF", "FFTW", "NCCL"] {
        assert!(all.lines().any(|line| line.starts_with(&format!("{library}: "))), "{library}");
    }
    let one = folder.run("typeart api 'h5aRead' | sed 's/^ *[0-9]* *//'");
    assert_eq!(one, "HDF5: 1 in share/typeart/api/hdf5.api\nH5Aread(attribute, type, buf)\n");
    assert!(folder.refusal("typeart api nothing").contains("no declared function"));
}

/// A reference to the function itself would have the loader refuse this library.
#[test]
fn a_library_loads_without_a_function_that_it_never_calls() {
    let source = "int H5Aread(long, long, void*);\nint run(int never) { int value; return never ? H5Aread(1, 2, &value) : 0; }\n";
    let main = "#include <dlfcn.h>\nint main(void) { return ((int (*)(int))dlsym(dlopen(\"./plugin.so\", RTLD_LAZY), \"run\"))(0); }\n";
    Folder::with(&[("plugin.c", source), ("main.c", main)])
        .run("typeart-clang -shared -fPIC plugin.c -o plugin.so; clang-22 main.c -o app; ./app");
}
