//! Standing in for Clang: the same status, output and files, and always the right Clang.

use crate::{ANSWER, project};

#[test]
fn status_streams_and_files_are_the_plain_compilers() {
    let commands = [
        "",
        "-v",
        "--version",
        "-dumpmachine",
        "-print-search-dirs",
        "-print-file-name=libc.so maker.c",
        "-E maker.c",
        "-E -dM -x c - </dev/null",
        "-MM maker.c",
        "-Werror -MD -MF - -c maker.c",
        "-Werror -fsyntax-only maker.c",
        "-Werror -Weverything -Wno-unsafe-buffer-usage -c maker.c",
        "-Werror -c -save-temps maker.c",
        "-Werror -c -g -gsplit-dwarf maker.c",
        "-Werror -c -gsplit-dwarf maker.c",
        "-Werror head.h",
        "-Werror -x c-header maker.c -o maker.pch",
        "-Werror -c nop.s nop2.S",
        "-c bad.c",
        "-c absent.c",
        "-c maker.c -o",
        "-c maker.c -lm",
        "-c maker.c -o --typeart-plan",
        "-c maker.c -MD -MT -E -o -shared",
        "-c maker.c -o $'\\xff\\n.o'",
        "-c -- maker.c",
        "-c @absent",
        "@itself",
        "-cc1 -version",
        "--no-such-flag maker.c",
    ];
    for command in commands {
        let outcome = |compiler: &str| {
            let folder = project();
            let files = [
                ("head.h", "int f(void);\n"),
                ("nop.s", "nop\n"),
                ("nop2.S", "nop\n"),
                ("bad.c", "int x = ;\n"),
            ];
            files.iter().chain(&[("itself", "@itself")]).for_each(|(name, text)| folder.write(name, text));
            let script = format!(
                "{compiler} {command} >out 2>errors || echo status $?; cat out; echo; cat errors; ls -Ab"
            );
            folder.run(&script).replace(folder.path("").to_str().unwrap(), "")
        };
        assert_eq!(outcome("typeart-clang"), outcome("clang-22"), "{command}");
    }
}

#[test]
fn every_kind_of_input_is_instrumented() {
    let folder = project();
    folder.builds_typed("typeart-clang -Werror -x c - asker.c -o app <maker.c");
    folder.builds_typed("typeart-clang -Werror -o app -- asker.c maker.c");
    folder.builds_typed("typeart-clang -Werror -O1 -save-temps asker.c maker.c -o app");
    folder.builds_typed("typeart-clang -S maker.c; typeart-clang asker.c maker.s -o app");
    folder.builds_typed("typeart-clang -E maker.c >maker.i; typeart-clang asker.c maker.i -o app");
    folder.builds_typed("typeart-clang -c -emit-llvm maker.c; typeart-clang -Werror asker.c maker.bc -o app");
    assert_eq!(folder.run("typeart inspect app | grep -c ' heap '"), "1\n");
}

#[test]
fn precompiled_headers_and_modules_are_instrumented() {
    let folder = project();
    folder.builds_typed(
        "typeart-clang -x c-header maker.c -o maker.pch; typeart-clang -include-pch maker.pch asker.c -o app",
    );
    folder.write(
        "grids.cppm",
        r#"export module grids;
        struct grid { char tag; float cells[5]; };
        export extern "C++" float* make() { return (new grid[4])[2].cells; }"#,
    );
    folder.builds_typed(
        "typeart-clang++ -std=c++20 --precompile grids.cppm; typeart-clang++ -std=c++20 -c grids.pcm
        typeart-clang++ asker.cpp grids.o -o app",
    );
}

#[test]
fn objects_hold_the_debug_information_that_was_asked_for() {
    let folder = project();
    for level in ["", "-g0", "-g1", "-g", "-g3", "-gline-directives-only", "-gdwarf-4", "-g -g0"] {
        let facts = |compiler| {
            folder.run(&format!(
                "{compiler} -O1 {level} -c maker.c; readelf -SW maker.o | {{ grep -o ' [.]debug_[a-z_]*' || test $? = 1; }} | sort
                readelf -wi maker.o | {{ grep -c DW_TAG_structure_type || test $? = 1; }}"
            ))
        };
        assert_eq!(facts("typeart-clang"), facts("clang-22"), "{level}");
        assert!(
            folder
                .run(&format!("typeart-clang {level} -c maker.c; typeart inspect maker.o"))
                .contains("struct grid")
        );
    }
}

#[test]
fn gcov_gets_the_plain_compilers_counts() {
    for level in ["-g0", "-g1", "-g"] {
        let counts = |compiler| {
            project().run(&format!(
                "mkdir out; {compiler} {level} --coverage -c maker.c -o out/made.o
                typeart-clang --coverage asker.c out/made.o -o app; ./app >/dev/null
                ls out; llvm-cov-22 gcov --stdout out/made.o"
            ))
        };
        assert_eq!(counts("typeart-clang"), counts("clang-22"), "{level}");
    }
}

#[test]
fn objects_are_the_same_from_any_folder() {
    for level in ["-g0", "-g"] {
        let object = || {
            let folder = project();
            folder.run(&format!(
                r#"typeart-clang -O2 {level} -ffile-prefix-map="$PWD"=. -c "$PWD/maker.c"; cksum maker.o"#
            ))
        };
        assert_eq!(object(), object(), "{level}");
    }
}

#[test]
fn response_files_may_nest_be_piped_and_be_long() {
    let folder = project();
    folder.write("inner", "\u{feff}asker.c \r\n\r\n'ma'\"ker\".\\c \r\n");
    folder.write("outer", "-Werror @inner -o app");
    folder.builds_typed("typeart-clang @outer");
    folder.builds_typed("typeart-clang @<(cat outer)");
    // Our flag must be taken out, and the rest is more than the kernel lets a command have.
    folder.write("long", format!("--typeart-heap '-DQUOTED=\"\\\\n{}\"' @outer", "x".repeat(200_000)));
    folder.builds_typed("typeart-clang @long");
    assert!(folder.refusal("typeart-clang @/dev/zero").contains("more than 64 MiB"));
}

#[test]
fn options_reach_the_pass() {
    let folder = project();
    let answer = |build: &str| folder.run(&format!("{build} asker.c maker.c -o app; ./app"));
    assert_eq!(answer("typeart-clang --typeart-no-heap"), "unknown\n");
    assert_eq!(answer("TYPEART_OPTIONS_HEAP=no-heap typeart-clang"), "unknown\n");
    assert_eq!(answer("TYPEART_HEAP=0 typeart-clang --typeart-heap"), ANSWER);
    assert!(
        folder.refusal("typeart-clang --typeart-haep -c maker.c").contains("did you mean '--typeart-heap'")
    );
    assert!(folder.run("TYPEART_HAEP=0 typeart-clang -c maker.c 2>&1").contains("did you mean TYPEART_HEAP"));
    folder
        .run("TYPEART_WRAPPER=OFF typeart-clang -c maker.c -o off.o; clang-22 -c maker.c; cmp off.o maker.o");
    assert!(
        folder.run("typeart-clang --typeart-plan -c asker.c; test ! -e asker.o").contains("-fpass-plugin=")
    );
}

#[test]
fn a_plan_shows_any_name_safely_and_can_be_pasted() {
    let plan = project().run(
        r#"name=$'it\'s \e[2J\n\xff\xe2\x80\xae.c'; cp maker.c "$name"
        typeart-clang --typeart-plan -c "$name" -o made.o | tee plan; bash plan; test -e made.o"#,
    );
    assert!(plan.trim_end().chars().all(|c| c == ' ' || c.is_ascii_graphic()), "{plan}");
}

#[test]
fn a_wrapper_never_calls_itself() {
    let folder = project();
    folder.run(r#"mkdir links; for name in clang clang-22; do ln -s "$BIN/typeart-clang" links/$name; done"#);
    folder.write("scripts/clang-22", "#!/bin/sh\nexec typeart-clang \"$@\"\n");
    folder.run(r#"mkdir cache; ln -s "$(command -v ccache)" cache/clang-22"#);
    for path in ["links", "scripts", "cache:$PWD/links"] {
        folder.builds_typed(&format!("PATH=$PWD/{path}:$PATH timeout 60 clang-22 asker.c maker.c -o app"));
    }
    folder.builds_typed("timeout 60 typeart-clang --typeart-compiler=links/clang asker.c maker.c -o app");
}

#[test]
fn the_compiler_can_be_chosen_and_a_wrong_one_is_named() {
    let folder = project();
    folder.builds_typed("typeart-clang++ --typeart-compiler=clang-22 asker.cpp maker.cpp -o app");
    assert!(folder.run("readelf -d app").contains("libstdc++"));
    folder.write("old", "#!/bin/sh\necho 'Some clang version 18.1.8'\n");
    let message = folder.refusal("typeart-clang --typeart-compiler=./old -c maker.c");
    assert!(message.contains("is Clang 18") && message.contains("apt install clang-22"), "{message}");
    assert!(folder.refusal("TYPEART_COMPILER=absent typeart-clang -c maker.c").contains("'absent'"));
}

#[test]
fn a_signal_reaches_the_compiler_and_leaves_no_file() {
    let folder = project();
    // Opening the pipe for writing waits until the compiler has opened it for reading.
    let script = r#"mkdir tmp; mkfifo slow.h; echo '#include "slow.h"' >slow.c; set -m
        interrupt() { TMPDIR=$PWD/tmp "$@" -c slow.c & exec 3>slow.h; kill -INT $!; wait $! || echo $?; exec 3>&-; }
        interrupt typeart-clang; ls -A tmp; ls -A | grep '^slow'"#;
    assert_eq!(folder.run(script), "130\nslow.c\nslow.h\n");
}
