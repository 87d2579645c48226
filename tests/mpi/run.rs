//! `typeart run`, around real launchers and a real ctest.

use crate::Folder;
use crate::support::platform::on;

const PROGRAM: &str = r#"#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
int main(int argc, char** argv) {
  const char* mode = argc > 1 ? argv[1] : "";
  double step = 0;
  unsigned count = 0;
  MPI_Init(&argc, &argv);
  MPI_Bcast(&step, 1, strstr(mode, "faulty") ? MPI_LONG : MPI_DOUBLE, 0, MPI_COMM_WORLD);
  MPI_Bcast(&count, 1, strstr(mode, "signed") ? MPI_INT : MPI_UNSIGNED, 0, MPI_COMM_WORLD);
  MPI_Barrier(MPI_COMM_WORLD);
  if (strstr(mode, "hang")) {
    FILE* pids = fopen("pids", "a");
    fprintf(pids, "%d\n", getpid());
    fclose(pids);
    for (;;) pause();
  }
  puts("done");
  return MPI_Finalize();
}
"#;

/// Stands in for ssh: the other node is this one, and gets none of the caller's variables.
const AGENT: &str = r#"#!/bin/bash
while [[ $1 == -* ]]; do shift; done
shift
touch "$HOME/remote"
exec env -i PATH="$PATH" HOME="$HOME" UCX_TLS=self,sm sh -c "$*"
"#;

const MISMATCH: &str = "[typeart:type-mismatch]";

struct Job(Folder, &'static str);

impl Job {
    fn built(mpi: &'static str, level: &str) -> Self {
        let folder = Folder::with(&[("a.c", PROGRAM), ("agent", AGENT)]);
        folder.run(&on(mpi, &format!("typeart-mpicc {level} a.c")));
        Self(folder, mpi)
    }

    /// The standard error of a script that must end with this status.
    #[track_caller]
    fn errors(&self, status: i32, script: &str) -> String {
        let outcome = self.0.outcome(self.1, script);
        assert_eq!(outcome.status, status, "{script}\n{}", outcome.errors);
        outcome.errors
    }
}

#[test]
fn ranks_print_a_finding_once_and_keep_their_status() {
    for (mpi, level) in [("openmpi", "-O0"), ("mpich", "-O2")] {
        let job = Job::built(mpi, level);
        let clean = job.errors(0, "typeart run -- mpirun.$MPI -n 3 ./a.out");
        assert_eq!(clean, "typeart: 0 errors and 0 warnings in 3 files\n");
        let faulty =
            job.errors(1, "typeart run -- sh -c \"mpirun.$MPI -n 3 ./a.out faulty; echo \\$? >status\"");
        assert_eq!(faulty.matches(MISMATCH).count(), 1, "{faulty}");
        assert!(
            faulty.contains("   10 |   MPI_Bcast(&step") && faulty.contains("3 times on ranks 0-2"),
            "{faulty}"
        );
        assert_eq!(job.0.run("cat status; find . -name '*typeart-run*'"), "0\n");
    }
}

#[test]
fn options_reach_other_nodes() {
    let launchers = [
        ("openmpi", "mpirun.openmpi --mca plm_rsh_agent $PWD/agent --host 127.0.0.2 -x HOME -n 1"),
        (
            "mpich",
            "mpirun.mpich -launcher ssh -launcher-exec $PWD/agent -localhost 127.0.0.1 -hosts 127.0.0.2 -n 1",
        ),
    ];
    for (mpi, launcher) in launchers {
        let script = format!("TYPEART_OPTIONS=strict timeout 120 typeart run -- {launcher} ./a.out signed");
        let job = Job::built(mpi, "-O0");
        let errors = job.errors(1, &script);
        assert!(
            errors.ends_with("1 error and 0 warnings in 1 file\n") && job.0.path("remote").exists(),
            "{errors}"
        );
    }
    // What `srun --export=NONE` leaves of the environment.
    let srun = r#"bash -c 'unset ${!TYPEART_*} ${!OMPI_*}; ./a.out signed'"#;
    let errors = Job::built("mpich", "-O0").errors(1, &format!("TYPEART_STRICT=on typeart run -- {srun}"));
    assert!(errors.ends_with("1 error and 0 warnings in 1 file\n"), "{errors}");
}

#[test]
fn an_error_that_ctest_swallows_still_fails() {
    let job = Job::built("mpich", "-O0");
    let tests = r#"add_test(clean mpirun.mpich -n 2 ./a.out)
        add_test(first mpirun.mpich -n 2 ./a.out faulty)
        add_test(own_report ./a.out faulty)
        add_test(nested typeart run -- ./a.out faulty)
        add_test(nested_known typeart run --suppressions known -- ./a.out faulty)
        set_tests_properties(first nested PROPERTIES PASS_REGULAR_EXPRESSION done)
        set_tests_properties(own_report PROPERTIES ENVIRONMENT TYPEART_REPORT=own/)"#;
    job.0.write("CTestTestfile.cmake", tests);
    job.0.write("known", "type-mismatch:main");
    job.errors(0, "ctest -R first");
    job.errors(0, "typeart run -- ctest -R 'clean|known'");
    let errors = job.errors(1, "typeart run --sarif out/all.sarif --reports kept -- ctest -j2");
    assert!(errors.matches(MISMATCH).count() == 1 && errors.contains("4 times on ranks 0-1"), "{errors}");
    assert!(job.0.run("exits 1 typeart report kept").contains("4 times on ranks 0-1"));
    assert!(job.0.run("exits 1 typeart report own").contains("1 time on rank 0"));
    let known = job.errors(0, "typeart run --baseline out/all.sarif --reports kept -- ctest -R first");
    assert_eq!(known, "typeart: 0 errors and 0 warnings in 2 files (1 more in the baseline)\n");
}

#[test]
fn no_finding_is_lost() {
    let job = Job::built("mpich", "-O0");
    // The node does not see the folder.
    let errors = job.errors(66, "typeart run -- sh -c 'TYPEART_COLLECT=$PWD/elsewhere ./a.out faulty'");
    assert!(errors.contains(MISMATCH) && errors.contains("cannot write the report file"), "{errors}");
    // An inner run is killed.
    let errors = job
        .errors(1, r#"typeart run -- sh -c "typeart run -- sh -c './a.out faulty; kill -9 \$PPID'; true""#);
    assert!(errors.contains(MISMATCH), "{errors}");
    // There is no room for the text, or for the SARIF log.
    job.errors(1, "typeart run -- ./a.out faulty 2>/dev/full");
    assert!(job.errors(2, "typeart run --sarif /dev/full -- ./a.out faulty").contains(MISMATCH));
    // The job removes the folder.
    let errors = job.errors(2, "typeart run -- sh -c './a.out faulty; rm -r $TYPEART_COLLECT'");
    assert!(errors.contains("cannot read"), "{errors}");
}

#[test]
fn a_process_halts_only_at_a_finding_that_is_not_suppressed() {
    let job = Job::built("mpich", "-O0");
    job.0.write("known", "type-mismatch:main");
    assert!(job.errors(66, "TYPEART_HALT_ON_ERROR=on typeart run -- ./a.out faulty").contains(MISMATCH));
    job.errors(0, "TYPEART_HALT_ON_ERROR=on typeart run --suppressions known -- ./a.out faulty");
}

/// Waits until two ranks hang.
const HUNG: &str = "until [[ -e pids && $(wc -l <pids) == 2 ]]; do sleep 0.1; done";
const ALL_GONE: &str = "for pid in $(cat pids); do test ! -e /proc/$pid; done";

#[test]
fn ctrl_c_ends_the_whole_job_and_still_reports() {
    for mpi in ["openmpi", "mpich"] {
        let script = format!(
            "env --default-signal=INT typeart run -- bash -c \"mpirun.$MPI -n 2 ./a.out faulty,hang; true\" &
            {HUNG}; kill -INT $!; exits 130 wait $!; {ALL_GONE}"
        );
        let errors = Job::built(mpi, "-O0").errors(0, &script);
        assert!(errors.contains("2 times on ranks 0-1"), "{errors}");
    }
}

#[test]
fn a_timeout_ends_all_that_the_command_started_and_nothing_else() {
    let job = Job::built("mpich", "-O0");
    job.0.write("deaf", "#!/bin/bash\ntrap '' TERM; (setsid ./a.out faulty,hang &); ./a.out faulty,hang");
    let run = "bash -c 'sleep 100 >&- 2>&- & echo $! >bystander; exec typeart run --timeout 8 -- ./deaf'";
    let errors = job.errors(0, &format!("exits 124 {run}; kill $(cat bystander); {ALL_GONE}"));
    assert!(errors.contains("2 times on rank 0") && errors.contains("was ended after 8 s"), "{errors}");
}

#[test]
fn streams_signals_and_the_status_pass_through() {
    let folder = Folder::with(&[(
        "trapping",
        "#!/bin/bash\ntrap 'touch usr1' USR1; trap 'exit 7' TERM; touch ready; while true; do sleep 0.1; done",
    )]);
    let shown =
        folder.run("echo in | exits 3 typeart run -- sh -c 'cat; echo \"$1\" >&2; exit 3' - '--a $b' 2>&1");
    assert!(shown.starts_with("in\n--a $b\ntypeart: warning: no instrumented process ran"), "{shown}");
    folder.run(
        "typeart run -- ./trapping &
        until [[ -e ready ]]; do sleep 0.1; done; kill -USR1 $!
        until [[ -e usr1 ]]; do sleep 0.1; done; kill -TERM $!; exits 7 wait $!
        exits 139 typeart run -- sh -c 'ulimit -c 0; kill -SEGV $$'
        diff <(grep SigBlk /proc/self/status) <(typeart run -- grep SigBlk /proc/self/status)",
    );
}

#[test]
fn a_bad_argument_is_named_before_the_command_runs() {
    let folder =
        Folder::with(&[("plain", "text"), ("foreign", r#"{"runs":[{"tool":{"driver":{"name":"x"}}}]}"#)]);
    for (status, arguments, cause) in [
        (2, "--baseline missing", "cannot read the baseline \"missing\": No such file"),
        (2, "--baseline plain", "it is not a SARIF log"),
        (2, "--baseline foreign", "no run of typeart"),
        (2, "--suppressions missing", "cannot read the suppressions file"),
        (2, "--sarif plain/out", "cannot write \"plain/out\""),
        (2, "--reports plain", "cannot make a folder in \"plain\""),
        (2, "--source-root plain", "is not a folder"),
        (2, "--timeout 0", "seconds above 0"),
        (127, "./missing", "cannot run \"./missing\""),
        (126, "./plain", "Permission denied"),
    ] {
        let shown =
            folder.run(&format!("exits {status} typeart run {arguments} -- touch ran 2>&1; test ! -e ran"));
        assert!(shown.contains(cause), "{shown}");
    }
}
