// Buffers whose types nest hundreds deep, checked on a small stack.
// on: mpich
// build: seq 250 | awk '{ print "LEVEL(" $1 ", " $1 - 1 ")" }' >levels.h
// build: $TYPEART $SOURCE -o test
// run: timeout 60 ./test
// reports: none
// run: timeout 60 ./test faulty
// reports: marked
// stderr-matches: member '(inner\.){250}f' at offset 0
#include <mpi.h>
#include <pthread.h>
struct tower0 { float f; };
union twice0 { int i; };
union forked0 { int i; };
union other0 { float f; };
#define LEVEL(n, below) \
  struct tower##n { struct tower##below inner; int more; }; \
  union twice##n { union twice##below a, b; }; \
  union forked##n { union forked##below a; union other##below b; }; \
  union other##n { union other##below a; union forked##below b; };
#include "levels.h"
#define SEND(buffer, count, type) MPI_Bcast(buffer, count, type, 0, MPI_COMM_WORLD)
static int faulty;
static struct tower250 tower;
static union twice250 twice;
static union twice25 shallow;
static union forked250 forked;
static void* send(void* unused) {
  SEND(&tower, 1, MPI_FLOAT);
  SEND((int*)&tower + 1, 250, MPI_INT);
  if (faulty) SEND(&tower, 251, MPI_INT); // expect: type-mismatch
  if (faulty) SEND(&tower, 251, MPI_FLOAT); // expect: type-mismatch
  SEND(&shallow, 1, MPI_INT);
  if (faulty) SEND(&shallow, 1, MPI_FLOAT); // expect: type-mismatch
  SEND(&twice, 1, MPI_INT);
  if (faulty) SEND(&twice, 2, MPI_INT); // expect: buffer-overflow
  SEND(&forked, 1, MPI_INT);
  SEND(&forked, 1, MPI_FLOAT);
  SEND(&forked, 4, MPI_CHAR);
  return unused;
}
int main(int argc, char** argv) {
  int level;
  faulty = argc > 1;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &level);
  pthread_t thread;
  pthread_attr_t small;
  pthread_attr_init(&small);
  if (pthread_attr_setstacksize(&small, 64 << 10) || pthread_create(&thread, &small, send, 0)) return 1;
  pthread_join(thread, 0);
  MPI_Finalize();
}
