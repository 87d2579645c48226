//! How a wrapper runs its jobs when it has to wait for them, and how it logs them. A script stands in for
//! nvcc, so that a job can end in any way.

use crate::project;
use crate::support::Folder;

/// With our host compiler it runs `$ATTEMPT`, and without it `$PLAIN`. Its dry run lists nothing.
const NVCC: &str = r#"#!/bin/bash
case " $* " in
  *" --dryrun "*) ;;
  *" -ccbin "*) eval "$ATTEMPT" ;;
  *) eval "$PLAIN" ;;
esac
"#;

/// The status, the output and the errors of `typeart-nvcc ARGUMENTS`, which must leave no temporary file.
fn nvcc(attempt: &str, plain: &str, arguments: &str) -> (Option<i32>, String, String) {
    let folder = Folder::with(&[("nvcc", NVCC), ("attempt", attempt), ("plain", plain)]);
    let output = folder.output(&format!(
        "mkdir tmp; export TMPDIR=$PWD/tmp ATTEMPT=$(cat attempt) PLAIN=$(cat plain) TYPEART_NVCC=./nvcc
        exec typeart-nvcc {arguments}"
    ));
    assert_eq!(folder.run("ls -A tmp"), "");
    let [out, errors] = [output.stdout, output.stderr].map(|bytes| bytes.escape_ascii().to_string());
    (output.status.code(), out, errors)
}

#[test]
fn a_failed_attempt_gives_way_to_the_users_command() {
    let fails = "echo lost; echo 'error: no' >&2; exit 3";
    let warning = "typeart: warning: built without instrumentation, since nvcc fails with Clang as its host \
        compiler: error: no\\n";
    assert_eq!(nvcc(fails, "echo plain", "-c a.cu"), (Some(0), "plain\\n".into(), warning.into()));
    assert_eq!(nvcc(fails, "exit 5", "-c a.cu"), (Some(5), String::new(), String::new()));
    let errors = "error: no\\ntypeart: error: nvcc fails with Clang as its host compiler, and the option \
        \\'fallback\\' is off\\n";
    assert_eq!(nvcc(fails, "", "--typeart-no-fallback -c a.cu"), (Some(3), "lost\\n".into(), errors.into()));
}

#[test]
fn a_job_that_a_signal_ends_is_not_tried_again() {
    assert_eq!(nvcc("kill -TERM $$", "echo plain", "--run a.cu"), (Some(143), String::new(), String::new()));
}

#[test]
fn a_trial_is_silent_and_the_status_is_the_programs() {
    let compiles = r#"echo built; case " $* " in *" --run "*) exit 7;; *) touch "${@: -1}";; esac"#;
    assert_eq!(nvcc(compiles, "echo plain", "--run a.cu"), (Some(7), "built\\n".into(), String::new()));
}

#[test]
fn a_job_gets_the_input_the_bytes_and_the_flags() {
    let echoes = r#"cat; printf '%s|' "${@: -1}" "$TYPEART_STACK" "$ODD"; exit 2"#;
    let arguments =
        r"env ODD=$'\xfe' TYPEART_STACK=on typeart-nvcc --typeart-no-stack -c - $'\xff a' <<<text";
    let folder = Folder::with(&[("nvcc", NVCC), ("attempt", echoes)]);
    let output = folder.output(&format!("ATTEMPT=$(cat attempt) TYPEART_NVCC=./nvcc {arguments}"));
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(2), &b"text\n\xff a|off|\xfe|"[..]));
}

#[test]
fn the_log_has_one_line_for_each_job_as_the_plan_shows_it() {
    let folder = project();
    let command = r"typeart-clang -c maker.c -o $'a\e[2J.o'";
    let plan = folder.run(&format!("{command} --typeart-plan"));
    for level in ["on", "debug", "error"] {
        let log = folder.run(&format!("TYPEART_LOG={level} {command} 2>&1"));
        assert_eq!(log, format!("typeart: log: {plan}"));
    }
    assert_eq!(folder.run(&format!("TYPEART_LOG=off {command} 2>&1")), "");

    let (_, _, log) = nvcc("exit 1", "exit 1", "--typeart-log -c a.cu");
    let lines: Vec<_> = log.split_terminator("\\n").collect();
    let hosts = lines.iter().map(|line| (line.starts_with("typeart: log: "), line.contains("-ccbin")));
    assert_eq!(hosts.collect::<Vec<_>>(), [(true, true), (true, false)], "{log}");
}

#[test]
fn the_typeart_program_logs_the_commands_that_it_runs() {
    let folder = project();
    folder.run("typeart-clang -flto -c maker.c");
    assert_eq!(folder.run("typeart inspect maker.o 2>&1 >/dev/null"), "");
    let log = folder.run("TYPEART_LOG=on typeart inspect maker.o 2>&1 >/dev/null");
    assert!(log.starts_with("typeart: log: ") && log.ends_with(" -x ir - -o -\n"), "{log}");
}
