//! What a program does with its reports. Each run is one process of MPICH, which starts quickly.

use crate::Folder;
use crate::mpi::Outcome;
use crate::support::platform::on;
use serde_json::Value;

const PROGRAM: &str = r#"#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
static void swap(double* field) { MPI_Bcast(field, 8, MPI_INT, 0, MPI_COMM_WORLD); }
int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  double* field = calloc(64, sizeof *field);
  unsigned count = 0;
  char mode = argc > 1 ? *argv[1] : 0;
  printf("before\n");
  MPI_Bcast(&count, 1, MPI_INT, 0, MPI_COMM_WORLD);
  MPI_Bcast(field, 16, MPI_CHAR, 0, MPI_COMM_WORLD);
  MPI_Bcast(*argv, 1, MPI_CHAR, 0, MPI_COMM_WORLD);
  for (int step = 0; step < 3 && mode != 'w'; step++) swap(field);
  if (mode == 'k') raise(SIGKILL);
  MPI_Finalize();
  int child = 0;
  if (mode == 'f' && (fflush(stdout), !fork())) exit(0);
  if (mode == 'f') wait(&child);
  printf("after %d\n", child);
  return mode == '3' ? 3 : 0;
}
"#;

const WARNING: &str = "\
a.c:14:3: warning: MPI_Bcast uses 1 x MPI_INT, but the buffer holds unsigned int [typeart:signedness]
a.c:11:12: note: 'count' is 1 x unsigned int, declared here on the stack (rank 0)
";
const ERROR: &str = "\
a.c:7:35: error: MPI_Bcast uses 8 x MPI_INT, but the buffer holds double [typeart:type-mismatch]
typeart: note: called from main
a.c:10:19: note: 'field' is 64 x double, allocated here on the heap (rank 0)
typeart: note: compile with -g or -gline-tables-only to see the lines of callers
";

struct Program(Folder);

impl Program {
    fn build() -> Self {
        let folder = Folder::with(&[("a.c", PROGRAM)]);
        folder.run(&on("mpich", "typeart-mpicc -O2 a.c -o app"));
        Self(folder)
    }

    fn run(&self, options: &str, mode: &str) -> Outcome {
        self.0.outcome("mpich", &format!("TYPEART_OPTIONS='{options}' ./app {mode} >out || exit $?"))
    }

    #[track_caller]
    fn gives(&self, options: &str, mode: &str, status: i32, errors: &[&str], output: &str) {
        let run = self.run(options, mode);
        assert_eq!((run.status, run.errors, self.0.run("cat out")), (status, errors.concat(), output.into()));
    }
}

const WHOLE: &str = "before\nafter 0\n";

#[test]
fn the_exit_status_follows_the_errors() {
    let program = Program::build();
    program.gives("", "", 66, &[WARNING, ERROR], WHOLE);
    program.gives("", "3", 3, &[WARNING, ERROR], WHOLE);
    program.gives("", "fork", 66, &[WARNING, ERROR], WHOLE);
    program.gives("", "warning", 0, &[WARNING], WHOLE);
    program.gives("exit-code=0", "", 0, &[WARNING, ERROR], WHOLE);
    program.gives("halt-on-error;exit-code=9", "", 9, &[WARNING, ERROR], "before\n");
    program.gives("check=off", "", 0, &[], WHOLE);

    let strict = program.run("strict", "warning");
    let errors: Vec<_> = strict.errors.lines().filter_map(|line| line.split_once(": error: ")).collect();
    assert_eq!(
        (strict.status, errors.iter().map(|it| it.0).collect::<Vec<_>>()),
        (66, vec!["a.c:14:3", "a.c:15:3"])
    );
}

#[test]
fn suppressions_and_stats() {
    let program = Program::build();
    program.0.write("known", "\u{feff}# old code\r\n\r\nType-Mismatch:sw*p \r\nsignedness:other.c\r\n");
    let stats = "typeart: rank 0: 5 buffers checked, 1 unknown
typeart: rank 0: checked: 5 typed, 0 bytes; of these on the heap: 4 typed, 0 bytes
typeart: rank 0: sites reported: 0 errors, 1 warnings, 1 suppressed
typeart: rank 0: 1 of the unknown buffers were used at a.c:16
typeart: rank 0: line 4 of the suppressions file matched nothing: signedness:other.c\n";
    program.gives("suppressions=known;stats", "", 0, &[WARNING, stats], WHOLE);
    program.0.write("prose", "no rule\n".repeat(1000));
    let errors = program.run("suppressions=prose", "").errors;
    assert!(errors.matches("ignored").count() == 6 && errors.contains("in all, 1000 lines"), "{errors}");
    program.0.write("huge", "#".repeat((16 << 20) + 1));
    program.0.write("wide", "t\0y\0p\0e\0");
    for (name, cause) in [("huge", "larger than 16 MiB"), ("wide", "not text in UTF-8")] {
        assert!(program.run(&format!("suppressions={name}"), "").errors.contains(cause), "{name}");
    }
    let missing = program.run("suppressions=missing", "");
    assert!(missing.status == 66 && missing.errors.contains(r#"suppressions file "missing": No such file"#));
}

#[test]
fn the_report_file_has_the_counts_and_survives_a_kill() {
    let program = Program::build();
    let counts = |folder| {
        let count = |line: &str| serde_json::from_str::<Value>(line).unwrap()["count"].as_u64().unwrap();
        program.0.run(&format!("cat {folder}/*.jsonl")).lines().map(count).collect::<Vec<_>>()
    };
    assert_eq!(program.run("report=ended/run", "fork").status, 66);
    assert_eq!(counts("ended"), [1, 1, 2]);
    assert_eq!(program.run("report=killed/", "kill").status, 128 + 9);
    assert_eq!(counts("killed"), [1, 1]);
    let merged = program.0.run("typeart report ended/run* killed || echo status $?");
    assert!(merged.contains("heap (4 times on rank 0)") && merged.ends_with("status 1\n"), "{merged}");
    let blocked = program.run("report=a.c/run", "");
    assert_eq!((blocked.status, blocked.errors.matches("cannot write the report file").count()), (66, 1));
}

#[test]
fn a_terminal_gets_colour_unless_it_is_refused() {
    let program = Program::build();
    let has_colour = |variables: &str| {
        let script = format!("{variables} TYPEART_EXIT_CODE=0 script -qec ./app /dev/null");
        program.0.run(&on("mpich", &script)).contains("\x1b[31merror:")
    };
    assert_eq!([has_colour("TERM=xterm"), has_colour("TERM=xterm NO_COLOR=1")], [true, false]);
}
