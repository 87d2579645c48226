use super::*;
use crate::driver::command_line::table;
use crate::driver::response_file::Contents;
use std::path::Path;

fn read(words: &str, files: &[(&str, &[u8])]) -> Result<CommandLine> {
    CommandLine::read(words.split_whitespace().map(Into::into).collect(), |path| {
        let file = files.iter().find(|file| Path::new(file.0) == path)?;
        Some(Contents { bytes: file.1.to_vec(), is_rereadable: true })
    })
}

fn planned(line: CommandLine) -> (Job, Vec<String>) {
    let clang = Compiler { program: "clang".into(), version: 22 };
    let setup = Setup { clang, install: Install { prefix: "/p".into() }, run_path: None };
    instrumented_job(setup, Language::C, line, &Options::default())
}

/// What the wrapper adds to a command line.
fn additions(words: &str) -> String {
    let line = read(words, &[]).unwrap();
    if !line.has_work() {
        return String::new();
    }
    let (job, warnings) = planned(line);
    let command = job.to_string();
    let marks = [("pass-22.so", "pass"), ("-ltypeartRuntime", "shared"), ("libtypeartRuntime.a", "static")];
    let found = marks.into_iter().filter(|mark| command.contains(mark.0)).map(|mark| mark.1);
    found.chain(warnings.iter().map(|_| "warning")).collect::<Vec<_>>().join(" ")
}

#[test]
fn each_command_gets_only_what_it_needs() {
    let cases: &[(&str, &[&str])] = &[
        (
            "",
            &[
                "",
                "-v",
                "-v -o a.c",
                "-E a.c",
                "-c -M a.c",
                "-c a.S",
                "-cc1 a.c",
                "a.c -o",
                "-r a.o",
                "a.o -Wl,-r",
            ],
        ),
        (
            "pass",
            &[
                "-c a.c",
                "-S -",
                "a.h",
                "-x c++-header a.cpp",
                "-xc-header a",
                "--precompile a.cppm",
                "-r a.c",
            ],
        ),
        (
            "pass",
            &[
                "-fmodule-header a.x",
                "--target=spirv64 a.cl",
                "-m32 -m64 -c a.c",
                "-c -target x86_64-pc-linux-gnu a.c",
            ],
        ),
        (
            "pass shared",
            &["a.c", "a.h a.c", "-x c-header a -x none b.c", "a.c -o -c", "a.c -Xlinker -E", "a.c -MT -S"],
        ),
        ("pass shared", &["a.c -Xclang -fsyntax-only", "a.bc", "a.c -Xarch_device -c", "-x c a.o", "-- -c"]),
        (
            "shared",
            &[
                "a.o",
                "-lfoo",
                "-Wl,a.o",
                "libfoo.so.1.2",
                "a.s",
                "-shared -nostdlib a.o",
                "-nostdlib a.o -lc",
            ],
        ),
        (
            "shared",
            &[
                "-static -shared a.o",
                "a.o -Wl,-Bstatic,-lm,-Bdynamic",
                "a.o -Wl,--push-state,-Bstatic,--pop-state",
                "a.o -Wl,-rpath,r",
            ],
        ),
        ("static", &["-static a.o", "-static-pie a.o", "a.o -Wl,-static", "-static -nodefaultlibs a.o -l c"]),
        ("warning", &["-nostdlib a.c", "-nostdlib a.o", "-m32 a.c", "--target=x86_64-linux-musl -c a.c"]),
        ("", &["-m32 a.o", "-m32 -E a.c", "-nostdlib -r a.o"]),
    ];
    for (expected, commands) in cases {
        commands.iter().for_each(|command| assert_eq!(additions(command), *expected, "{command}"));
    }
}

#[test]
fn the_users_words_stay_in_order_between_ours() {
    let command =
        planned(read("-x c --typeart-no-stack a -o --typeart-x -- b -c", &[]).unwrap()).0.to_string();
    assert!(
        command.contains("arguments -x c a -o --typeart-x b ./-c --start-no-unused-arguments -Wl,"),
        "{command}"
    );
}

#[test]
fn a_response_file_is_passed_on_unless_it_holds_our_flags() {
    let utf16: Vec<u8> = "\u{feff}-c\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let files: &[(&str, &[u8])] = &[("c", &utf16), ("ours", br#"--typeart-filter 'a\'b' "c d"e\ f @c"#)];
    let line = read("a.c @c", files).unwrap();
    assert!(line.linkage().is_none() && line.arguments == ["a.c", "@c"]);
    assert_eq!(read("@ours @absent", files).unwrap().arguments, ["a'b", "c de f", "-c", "@absent"]);
}

#[test]
fn a_zero_byte_ends_its_word_as_in_clang() {
    let line = read("@a", &[("a", b"--typeart-heap -DA\0B a.c")]).unwrap();
    assert_eq!(line.arguments, ["-DA", "a.c"]);
}

#[test]
fn response_files_that_multiply_are_refused() {
    let doubling = |path: &Path| {
        let level: u32 = path.to_str()?.parse().ok().filter(|&level| level < 60)?;
        Some(Contents { bytes: format!("@{0} @{0}", level + 1).into(), is_rereadable: true })
    };
    let error = CommandLine::read(vec!["@0".into()], doubling).unwrap_err();
    assert!(error.to_string().contains("more than 100000 response files"));
}

#[test]
fn response_files_nest_as_deep_as_the_limit() {
    let nested = |depth: u32| {
        CommandLine::read(vec![format!("@{depth}").into()], |path| {
            let left: u32 = path.to_str()?.parse().ok()?;
            let text = if left == 1 { "a.c".into() } else { format!("@{}", left - 1) };
            Some(Contents { bytes: text.into(), is_rereadable: true })
        })
    };
    assert!(nested(100).is_ok());
    assert!(nested(101).unwrap_err().to_string().contains("nest more than 100 deep"));
}

#[test]
fn options_take_as_many_words_as_in_clangs_own_table() {
    let include = crate::driver::job::answer("llvm-config-22".as_ref(), "--includedir").unwrap();
    let rows = std::fs::read_to_string(Path::new(include.trim()).join("clang/Options/Options.inc")).unwrap();
    let mut compared = 0;
    // OPTION(prefixes, offset /* name */, id, kind, group, alias, alias arguments, flags, visibility, values,
    // ...
    for row in rows.lines().filter(|row| row.starts_with("OPTION(") && row.contains("DefaultVis")) {
        let Some((name, rest)) = row.split_once("/* -").and_then(|(_, rest)| rest.split_once(" */, ")) else {
            continue;
        };
        let fields: Vec<_> = rest.split(", ").collect();
        let expected = match fields[1] {
            "Separate" | "JoinedOrSeparate" | "JoinedAndSeparate" => 1,
            "MultiArg" => fields[7].parse().unwrap(),
            "Flag" => 0,
            _ => continue,
        };
        assert_eq!(table::read(format!("-{name}").as_bytes()).values, expected, "-{name}");
        compared += 1;
    }
    assert!(compared > 1000);
}

#[test]
fn a_flood_of_short_words_is_refused() {
    let error = read("@flood @flood", &[("flood", &b"a ".repeat(500_001))]).unwrap_err();
    assert_eq!(error.to_string(), "@flood: one command has more than 1000000 words");
}
