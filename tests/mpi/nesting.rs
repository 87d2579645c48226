//! Buffers whose types nest hundreds deep, checked on a small stack.

use crate::Folder;
use crate::mpi::{counts, marked};

const PROGRAM: &str = r#"#include <mpi.h>
#include <pthread.h>
#include "levels.h"
#define SEND(buffer, count, type) MPI_Bcast(buffer, count, type, 0, MPI_COMM_WORLD)
static struct tower250 tower;
static union twice250 twice;
static union twice25 shallow;
static union forked250 forked;
static void* send(void* unused) {
  SEND(&tower, 1, MPI_FLOAT);
  SEND((int*)&tower + 1, 250, MPI_INT);
  SEND(&tower, 251, MPI_INT); // error: type-mismatch
  SEND(&tower, 251, MPI_FLOAT); // error: type-mismatch
  SEND(&shallow, 1, MPI_INT);
  SEND(&shallow, 1, MPI_FLOAT); // error: type-mismatch
  SEND(&twice, 1, MPI_INT);
  SEND(&twice, 2, MPI_INT); // error: buffer-overflow
  SEND(&forked, 1, MPI_INT);
  SEND(&forked, 1, MPI_FLOAT);
  SEND(&forked, 4, MPI_CHAR);
  return unused;
}
int main(int argc, char** argv) {
  int level;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &level);
  pthread_t thread;
  pthread_attr_t small;
  pthread_attr_init(&small);
  if (pthread_attr_setstacksize(&small, 64 << 10) || pthread_create(&thread, &small, send, 0)) return 1;
  pthread_join(thread, 0);
  MPI_Finalize();
}
"#;

#[test]
fn checks_end_and_raise_no_false_alarm() {
    let mut levels = "struct tower0 { float f; }; union twice0 { int i; };
        union forked0 { int i; }; union other0 { float f; };"
        .to_owned();
    for (below, n) in (1..=250).enumerate() {
        levels += &format!(
            "struct tower{n} {{ struct tower{below} inner; int more; }};
            union twice{n} {{ union twice{below} a, b; }};
            union forked{n} {{ union forked{below} a; union other{below} b; }};
            union other{n} {{ union other{below} a; union forked{below} b; }};\n"
        );
    }
    let folder = Folder::with(&[("a.c", PROGRAM), ("levels.h", &levels)]);
    for level in ["-O0", "-O2"] {
        let script = format!("typeart-mpicc {level} a.c; TYPEART_REPORT=reports{level}/ timeout 60 ./a.out");
        let run = folder.outcome("mpich", &script);
        assert_eq!(run.status, 66, "{}", run.errors);
        assert!(counts(&folder, &format!("reports{level}")).keys().eq(&marked(
            &folder,
            &["a.c"],
            &["error"]
        )));
        assert!(
            run.errors.contains(&format!("member '{}f' at offset 0", "inner.".repeat(250))),
            "{}",
            run.errors
        );
    }
}
