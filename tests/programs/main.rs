//! Builds each C and C++ file in this folder at -O0 and -O2, and runs it. The files check their own answers
//! with check.h.
//!
//! A file may give its own shell commands, in lines that start with `// run:`. In them `$TYPEART` and `$PLAIN`
//! are the wrapper and the plain compiler for the file's language, with the level, and `$SOURCE` is the file.
//! Each `// variant: FLAGS` line repeats the test with more flags for both.

#[path = "../support/mod.rs"]
mod support;

mod layouts;

use libtest_mimic::{Arguments, Trial};
use std::path::{Path, PathBuf};
use support::Folder;

const HERE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs");

fn directives<'a>(text: &'a str, name: &'a str) -> impl Iterator<Item = &'a str> {
    text.lines()
        .filter_map(move |line| Some(line.strip_prefix("// ")?.strip_prefix(name)?.strip_prefix(':')?.trim()))
}

fn run(source: &Path, text: &str, flags: &str) {
    let language = if source.extension().unwrap() == "c" { "clang" } else { "clang++" };
    let standard = if language == "clang" { "" } else { "-std=c++20" };
    let folder = Folder::with(&[("check.h", include_str!("check.h"))]);
    let name = source.file_name().unwrap().to_str().unwrap();
    folder.write(name, text);
    let own: Vec<_> = directives(text, "run").collect();
    let commands = if own.is_empty() { "$TYPEART $SOURCE -o test\n./test".into() } else { own.join("\n") };
    let common = format!("{standard} -w -pthread -fverify-intermediate-code {flags}");
    let output = folder.run(&format!(
        "exec 2>&1; SOURCE={name} TYPEART='typeart-{language} {common}' PLAIN='{language}-22 {common}'\n{commands}"
    ));
    assert!(output.contains("checks passed") && !output.contains("typeart: warning"), "{output}");
}

fn main() {
    let files = std::fs::read_dir(HERE).unwrap().map(|entry| entry.unwrap().path());
    let mut sources: Vec<(PathBuf, String)> = files
        .filter(|path| path.extension().is_some_and(|extension| extension == "c" || extension == "cpp"))
        .map(|path| (path.clone(), std::fs::read_to_string(path).unwrap()))
        .collect();
    sources.extend((1..=3).map(|seed| (format!("random_layouts_{seed}.cpp").into(), layouts::program(seed))));
    sources.sort();

    let mut trials = Vec::new();
    for (source, text) in sources {
        for flags in ["-O0", "-O2"].into_iter().chain(directives(&text, "variant")) {
            let (source, text, flags) = (source.clone(), text.clone(), flags.to_owned());
            trials.push(Trial::test(
                format!("{} {flags}", source.file_name().unwrap().display()),
                move || {
                    run(&source, &text, &flags);
                    Ok(())
                },
            ));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}
