// Three ranks draw the same random exchanges. With a seed alone all is correct. With a step too, one receive or one
// rank's collective in that step has another type, and that must be the one finding.
// on: openmpi mpich -O2
// files: ../mpi/common
// run: for seed in 1 2 3; do RANKS=3 compared ./test $seed; done
// reports: none
// run: for seed in {1..8}; do if RANKS=3 compared ./test $seed $((seed * 7)) 2>found; then exit 1; fi; grep -c typeart:rank-mismatch found; done | uniq -c
// stdout-matches: ^ *8 1\n$
#include "common.h"

enum { RANKS = 3, STEPS = 60, MESSAGES = 6 };
static char out[256], in[MESSAGES][256];
static unsigned long state;

static int draw(int limit) { return ((state = state * 6364136223846793005u + 1442695040888963407u) >> 33) % limit; }

/* Each side describes `2 * pairs` scalars in one of several ways. The wrong type has the same width. */
typedef struct { int count; MPI_Datatype type; } data;

static data describe(int kind, int pairs, int way, int is_wrong) {
  MPI_Datatype scalars[] = {MPI_INT, MPI_FLOAT, MPI_LONG, MPI_DOUBLE}, type = scalars[kind ^ is_wrong];
  if (way == 0) return (data){2 * pairs, type};
  if (way == 1) MPI_Type_vector(2, 1, 2, type, &type);
  else MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){8, 0}, (MPI_Datatype[]){type, type}, &type);
  MPI_Type_commit(&type);
  return (data){pairs, type};
}

/* Wildcards are safe, since there is one sender and the receives are posted in the order of its sends. */
static void messages(MPI_Comm comm, int own, int is_wrong) {
  MPI_Request requests[MESSAGES];
  int from = draw(RANKS), to = (from + 1 + draw(RANKS - 1)) % RANKS, count = 1 + draw(MESSAGES), wrong = draw(count);
  for (int i = 0; i < count; i++) {
    int kind = draw(4), pairs = 1 + draw(4), tag = draw(2), ways[] = {draw(3), draw(3)}, form = draw(4), spare = draw(3);
    int source = draw(2) ? from : MPI_ANY_SOURCE, wanted = draw(2) ? tag : MPI_ANY_TAG;
    data it = describe(kind, pairs, ways[own == to], is_wrong && own == to && i == wrong);
    MPI_Message message;
    requests[i] = MPI_REQUEST_NULL;
    if (own == from) (form % 2 ? MPI_Isend : MPI_Issend)(out, it.count, it.type, to, tag, comm, requests + i);
    else if (own != to) continue;
    else if (form == 0) MPI_Recv(in[i], it.count + spare, it.type, source, wanted, comm, IGNORE);
    else if (form == 1) MPI_Mprobe(source, wanted, comm, &message, IGNORE), MPI_Imrecv(in[i], it.count, it.type, &message, requests + i);
    else MPI_Irecv(in[i], it.count + spare, it.type, source, wanted, comm, requests + i);
  }
  int indices[MESSAGES], done = 0;
  if (draw(2)) while (done != MPI_UNDEFINED) MPI_Waitsome(count, requests, &done, indices, MPI_STATUSES_IGNORE);
  else while (count--) MPI_Wait(requests + count, IGNORE);
  MPI_Barrier(comm);
}

static void collective(MPI_Comm comm, int own, int is_wrong) {
  int kind = draw(4), pairs = 1 + draw(2), root = draw(RANKS), odd = (root + 1) % RANKS, way = (draw(3) + own) % 3;
  data it = describe(kind, pairs, way, is_wrong && own == odd);
  int counts[] = {it.count, it.count, it.count}, places[] = {0, it.count, 2 * it.count};
  switch (draw(3)) {
  case 0: MPI_Bcast(in, it.count, it.type, root, comm); break;
  case 1: MPI_Gatherv(out, it.count, it.type, in, counts, places, it.type, root, comm); break;
  default: MPI_Scatter(out, it.count, it.type, in, it.count, it.type, root, comm);
  }
}

int main(int argc, char** argv) {
  start(argc);
  state = atoi(argv[1]);
  MPI_Comm comms[2] = {WORLD};
  MPI_Comm_split(WORLD, 0, -rank, comms + 1);
  for (int step = 0; step < STEPS; step++) {
    int which = draw(2), is_wrong = argc > 2 && step == atoi(argv[2]);
    (draw(3) ? messages : collective)(comms[which], which ? RANKS - 1 - rank : rank, is_wrong);
  }
  return MPI_Finalize();
}
