//! Work that makes checked calls, with Open MPI. `$RUN` is `typeart run --` for an instrumented build. `$LAUNCH` starts two
//! ranks, except where instructions are counted: a rank that waits for another spins, so one talks to itself there.

use crate::work::{Work, per_call, ratios};

const MESSAGES: &str = r#"OMPI_CC=$CC mpicc.openmpi -O2 "$PROGRAMS"/messages.c -o a.out"#;
const DGEMM: &str = r#"$PLAIN -O2 -DLIBRARY -shared -fPIC "$PROGRAMS"/dgemm.c -o libblas.so
    $CC -O2 "$PROGRAMS"/dgemm.c "$PWD"/libblas.so -o a.out"#;

pub const WORK: &[Work] = &[
    ratios("MPI, halo exchange with 128 requests", MESSAGES, "$RUN $LAUNCH ./a.out halo $((5000 * SCALE))"),
    ratios("MPI, small collectives", MESSAGES, "$RUN $LAUNCH ./a.out collectives $((300000 * SCALE))"),
    ratios("MPI, derived datatypes", MESSAGES, "$RUN $LAUNCH ./a.out datatypes $((100000 * SCALE))"),
    per_call("an `MPI_Allreduce` on one rank", MESSAGES, "$RUN ./a.out reduction $CALLS"),
    per_call(
        "an `MPI_Isend`, `MPI_Recv` and `MPI_Wait` on one rank",
        MESSAGES,
        "$RUN ./a.out message $CALLS",
    ),
    per_call("the check of a `dgemm`", DGEMM, "./a.out $CALLS"),
];
