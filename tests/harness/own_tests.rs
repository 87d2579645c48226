//! The harness fails for each kind of unmet expectation, and refuses each kind of case that could not fail.

use crate::case::{Case, check_marks_are_used};
use crate::support::Folder;
use crate::{run, trial};
use anyhow::{Result, ensure};
use libtest_mimic::Trial;

/// `./fake STATUS LINE:KIND...` reports as a checked program does.
const FAKE: &str = r#"#!/bin/bash
mkdir -p reports
for site in "${@:2}"; do
  echo "a.test:${site%:*}:1: error: wrong [typeart:${site#*:}]"$'\n''b.c:1:1: note: from here' >&2
  echo '{"file":"a.test","line":'"${site%:*}"',"kind":"'"${site#*:}"'"}' >>reports/own.jsonl
done
exit "$1"
"#;

/// The rest of a sound case.
const SOUND: &str = "files: fake; on: host -O0; build: true; run: true; reports: none";

/// Directives with `; ` between them, and a part of the message that they must fail with.
const FAILING: &[(&str, &str)] = &[
    ("build: false", "the status is not 0"),
    ("build: echo warning >&2", "stderr is not empty"),
    ("run: kill -SEGV $$; reports: none", "the status is not 0"),
    ("run: true; status: 3", "the status is not 3"),
    ("run: echo a; reports: none", "stdout is not empty"),
    ("run: echo a >&2; reports: none", "stderr is not empty"),
    ("run: echo a b; stdout: a", "stdout is not"),
    ("run: echo a >&2; stderr: a; stderr: b", "stderr is not"),
    ("run: echo a; stdout-has: b", "stdout lacks"),
    ("run: echo a; stderr-has: a", "stderr lacks"),
    ("run: echo ba; stdout-matches: ^a", "stdout does not match"),
    ("run: echo b; stdout-from: a.test; prints: a", "stdout is not"),
    ("run: echo 5 checks passed; passes: 2", "passed 1 times, not 2"),
    ("run: printf 'a\\ntypeart: warning: b\\n' >&2; stderr-matches: ^a", "is not declared"),
    // Reports. The first directive is on line 1.
    ("run: ./fake 0 1:k; stderr-has: wrong", "unexpected report a.test:1 k"),
    ("expect: k; run: ./fake 66; reports: marked", "missing report a.test:1 k"),
    ("expect: k; run: ./fake 66 2:k; reports: marked", "missing report a.test:1 k"),
    ("expect: k; run: ./fake 66 1:other; reports: marked", "missing report a.test:1 k"),
    ("expect: k; run: ./fake 66 1:k 2:k; reports: marked", "unexpected report a.test:2 k"),
    ("expect: k; run: ./fake 0 1:k; reports: marked", "the status is not 66"),
    ("expect: k right; run: ./fake 66 1:k; reports: marked", "lacks \"right\""),
    ("expect: k; expect if not-host: k; run: ./fake 66 1:k 2:k; reports: marked", "unexpected report"),
    ("run: ./fake 66 1:k; report: other.c:1 k", "missing report other.c:1 k"),
    ("run: ./fake 66 1:k 2:k; report: a.test:* k", "unexpected report a.test:2 k"),
    ("run: ./fake 0 1:k;rm reports/*;exit 66; report: a.test:1 k", "the report files differ"),
    // Failures that `set -e` overlooks.
    ("build: false && true;true", "left of `&&`"),
    ("build: ! true;true", "after `!`"),
    ("build: false || true", "hides a crash"),
    ("build: { false;true;} || exit", "in a group"),
    ("build: set +e;false;true", "turns a check off"),
    ("build: false | cat", "the status is not 0"),
    ("build: echo $(false)", "failed in a subshell"),
    ("build: export A=$(false)", "failed in a subshell"),
    ("build: A=$(false;true)", "the status is not 0"),
    ("build: cat <(/bin/false)", "failed in a subshell"),
    ("build: [[ $(sh -c 'echo a;exit 1') == a ]]", "failed in a subshell"),
    ("build: exits 1 true", "the status is not 0"),
    // Cases that are malformed.
    ("run: true; stdot: a", "unknown directive"),
    ("Run: false", "unknown directive"),
    ("build: true; stdout: a", "must follow `run:`"),
    ("run: true; stdout-has:", "has no value"),
    ("run: true; status: 1; status: 0", "given twice"),
    ("run: true", "expects nothing"),
    ("on: nowhere", "unknown platform"),
    ("files: absent", "No such file"),
    ("run: ./fake 66; reports: marked", "no mark applies"),
    ("expect in C: k", "write `expect: KIND`"),
    ("expect: k", "no run expects a.test:1 k"),
    ("expect: k; expect if misspelt: k; run: ./fake 66 1:k; reports: marked", "no run expects a.test:2 k"),
];

const PASSING: &[&str] = &[
    "expect: k wrong 'from here'; expect if host a: k; expect if b: k; run: ./fake 66 1:k 1:k 2:k; reports: marked a; \
     run: ./fake 66 1:k 3:k; reports: marked b",
    "env: A=$FLAGS; run: printenv A; stdout: -O0",
    "run: echo '&& !';[[ ! -e b && -e fake ]];exits 1 false; stdout: && !",
];

fn outcome(directives: &str) -> Result<()> {
    let folder = Folder::with(&[("fake", FAKE)]);
    let text: String = directives.split("; ").map(|directive| format!("# {directive}\n")).collect();
    let case = Case::parse(&folder.path("a.test"), &text)?;
    case.configurations.iter().try_for_each(|configuration| run::run(&case, configuration))?;
    check_marks_are_used(&[&case])
}

fn fails_with(outcome: Result<()>, message: &str) -> Result<()> {
    let fault = outcome.err().map_or("it passed".into(), |fault| format!("{fault:#}"));
    ensure!(fault.contains(message), "no {message:?} in: {fault}");
    Ok(())
}

fn configurations_are_as_declared() -> Result<()> {
    for (directives, expected) in [
        ("", "host -O0, host -O2"),
        ("// variant: -O1 -g", "host -O0, host -O2, host -O1 -g"),
        (
            "// on: hip cuda+mpich\n// on: abi -O1",
            "hip -O0, hip -O2, cuda+mpich -O0, cuda+mpich -O2, abi -O1",
        ),
    ] {
        let case = Case::parse("a.c".as_ref(), &format!("{directives}\n// run: ./test\n// passes: 1"))?;
        let names = case.configurations.iter().map(|it| it.name()).collect::<Vec<_>>().join(", ");
        ensure!(names == expected, "{names}");
    }
    Ok(())
}

fn a_bundled_program_must_report() -> Result<()> {
    let folder =
        Folder::with(&[("a.cu", "// expect: k"), ("program", "#!/bin/sh\n[ $1 = correct ] || exit 66")]);
    let [program, source] = ["program", "a.cu"].map(|name| folder.path(name).display().to_string());
    let output = folder
        .output(&format!("'{}' --check-bundled '{program}' '{source}'", std::env::current_exe()?.display()));
    let printed = String::from_utf8_lossy(&output.stdout);
    ensure!(!output.status.success() && printed.matches("missing report a.cu:1 k").count() == 2, "{printed}");
    Ok(())
}

pub fn all() -> Vec<Trial> {
    let named = |name: &str| format!("harness: {name}");
    let mut trials = vec![
        trial(named("configurations"), configurations_are_as_declared),
        trial(named("a bundled program must report"), a_bundled_program_must_report),
        trial(named("a case must run something"), || fails_with(outcome("build: true"), "expects nothing")),
        trial(named("a fault needs a counterpart"), || {
            fails_with(outcome("expect: k; run: true; reports: marked"), "no correct counterpart")
        }),
    ];
    trials.extend(FAILING.iter().map(|(directives, message)| {
        trial(named(&format!("fails: {directives}")), move || {
            fails_with(outcome(&format!("{directives}; {SOUND}")), message)
        })
    }));
    trials.extend(PASSING.iter().map(|directives| {
        trial(named(&format!("passes: {directives}")), move || outcome(&format!("{directives}; {SOUND}")))
    }));
    trials
}
