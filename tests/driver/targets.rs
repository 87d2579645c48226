//! Every spelling of x86-64 Linux with glibc is instrumented, and any other target gets a warning.

use crate::project;

const SUPPORTED: &[&str] = &[
    "x86_64-suse-linux",
    "x86_64-redhat-linux",
    "x86_64-pc-linux",
    "amd64-linux-gnu",
    "x86_64-conda-linux-gnu",
];

#[test]
fn each_spelling_of_the_host_is_instrumented() {
    let folder = project();
    folder.run("typeart-clang -c asker.c");
    for triple in SUPPORTED {
        // Clang takes its default target from the name that it is called by.
        folder.run(&format!(r#"ln -s "$(command -v clang-22)" {triple}-clang"#));
        let ways = [
            format!("-O0 --target={triple}"),
            format!("-O2 -target {triple}"),
            format!("--typeart-compiler=./{triple}-clang"),
        ];
        for way in ways {
            folder.builds_typed(&format!(
                "typeart-clang {way} -c maker.c; typeart-clang asker.o maker.o -o app"
            ));
        }
        let link = folder.run(&format!("typeart-clang --typeart-plan --target={triple} maker.o"));
        assert!(link.contains("-ltypeartRuntime"), "{link}");
    }
}

#[test]
fn any_other_target_gets_a_warning_and_a_plain_object() {
    let folder = project();
    folder.write("global.c", "double cells[5];");
    for triple in ["x86_64-linux-musl", "x86_64-musl-linux", "x86_64-linux-android24", "x86_64-linux-gnux32"]
    {
        let warning = folder.run(&format!(
            "typeart-clang --target={triple} -c global.c 2>&1
            clang-22 --target={triple} -c global.c -o plain.o; cmp global.o plain.o"
        ));
        assert!(warning.contains("without instrumentation") && warning.contains(triple), "{warning}");
    }
}
