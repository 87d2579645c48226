// Buffers that die, change or are used twice while MPI has them.
// on: openmpi mpich
// on: abi -O2
// files: common
// run: ranks ./test
// reports: none
// run: ranks ./test faulty
// reports: marked
#include "common.h"
#include <array>
#include <vector>

static std::vector<MPI_Request> requests;

static MPI_Request* next() { return &requests.emplace_back(); }

static void finish(int messages) {
  static int in[64];
  while (messages--) MPI_Recv(in, 64, MPI_INT, 0, 0, SELF, IGNORE);
  MPI_Waitall(requests.size(), requests.data(), MPI_STATUSES_IGNORE);
  requests.clear();
}

__attribute__((noinline)) static void send_a_copy(int& value) {
  int copy = value;
  MPI_Isend(OR(&copy, &value), 1, MPI_INT, 0, 0, SELF, next()); // expect: buffer-in-use "goes out of scope" "'copy' is 1 x int"
}

static void locals() {
  int kept = 1;
  send_a_copy(kept);
  finish(1);
  for (int step = 0; step < 2; step++) {
    int scoped = 7;
    MPI_Isend(OR(&scoped, &kept), 1, MPI_INT, 0, 0, SELF, next()); // expect: buffer-in-use "goes out of scope"
  }
  finish(2);
  for (int step = 0; step < 2; step++) {
    int scoped = step;
    MPI_Isend(&scoped, 1, MPI_INT, 0, 0, SELF, next());
    finish(1);
  }
}

static void changes() {
  std::vector<int> box(64);
  MPI_Isend(box.data(), 32, MPI_INT, 0, 0, SELF, next()); // expect: buffer-in-use "changes" "pending at this call of MPI_Waitall"
  box[OR(13, 32)] = 1;
  finish(1);

  MPI_Datatype evens;
  MPI_Type_vector(4, 1, 2, MPI_INT, &evens);
  MPI_Type_commit(&evens);
  MPI_Isend(box.data(), 1, evens, 0, 0, SELF, next()); // expect: buffer-in-use "changes"
  MPI_Type_free(&evens);
  box[OR(2, 3)]++;
  finish(1);

  MPI_Send_init(box.data(), 1, MPI_INT, 0, 0, SELF, next()); // expect: buffer-in-use "changes"
  for (int step = 0, in, done; step < 3; step++) {
    box[0]++;
    MPI_Start(requests.data());
    MPI_Recv(&in, 1, MPI_INT, 0, 0, SELF, IGNORE);
    box[OR(0, 1)]++;
    do MPI_Test(requests.data(), &done, IGNORE); while (!done);
  }
  MPI_Request_free(requests.data());
  requests.clear();
}

static void overlaps() {
  static double grid[100][100], out[100];
  MPI_Datatype column;
  MPI_Type_vector(100, 1, 100, MPI_DOUBLE, &column);
  MPI_Type_commit(&column);
  for (int x = 0; x < 40; x++) MPI_Irecv(&grid[0][x], 1, column, 0, 1, SELF, next());
  MPI_Irecv(&grid[50][OR(39, 40)], 60, MPI_DOUBLE, 0, 1, SELF, next()); // expect: buffer-overlap "error" "that a pending MPI_Irecv writes"
  MPI_Send(&grid[7][OR(3, 50)], 1, MPI_DOUBLE, 0, 1, SELF); // expect: buffer-overlap "MPI_Send reads"
  for (int x = 0; x < 40; x++) MPI_Send(out, 60, MPI_DOUBLE, 0, 1, SELF);
  finish(0);
  MPI_Type_free(&column);

  // One buffer that takes all messages does no harm if nobody reads it.
  MPI_Irecv(grid[0], 4, MPI_DOUBLE, 0, 1, SELF, next());
  MPI_Irecv(grid[OR(0, 1)], 4, MPI_DOUBLE, 0, 1, SELF, next()); // expect: buffer-overlap "warning"
  for (int x = 0; x < 2; x++) MPI_Send(out, 4, MPI_DOUBLE, 0, 1, SELF);
  finish(0);

  // A root only reads.
  MPI_Ibcast(out, 4, MPI_DOUBLE, 0, SELF, next());
  MPI_Ibcast(out, 4, MPI_DOUBLE, 0, SELF, next());
  finish(0);
  MPI_Reduce_local(out, out + OR(3, 4), 4, MPI_DOUBLE, MPI_SUM); // expect: buffer-overlap
  MPI_Allreduce(MPI_IN_PLACE, out, 4, MPI_DOUBLE, MPI_SUM, WORLD);
}

static void windows() {
  MPI_Win window;
  long *exposed = new long[4](), *origin = new long(), value = 0;
  MPI_Win_create(exposed, 4 * sizeof(long), sizeof(long), MPI_INFO_NULL, WORLD, &window);
  MPI_Win_fence(0, window);
  MPI_Put(&value, 1, MPI_LONG, 1 - rank, 0, 1, MPI_LONG, window); // expect: buffer-in-use "changes before its window is synchronised"
  MPI_Put(origin, 1, MPI_LONG, 1 - rank, 1, 1, MPI_LONG, window);
  value += faulty;
  if (faulty) delete origin; // expect: buffer-in-use "MPI_Put is freed"
  MPI_Win_fence(0, window);
  if (!faulty) delete origin;
  for (long step = 0, kept = 1; step < 2; step++) {
    {
      long one = 1;
      MPI_Accumulate(OR(&one, &kept), 1, MPI_LONG, 0, 0, 1, MPI_LONG, MPI_SUM, window); // expect: buffer-in-use "warning" "out of scope"
    }
    MPI_Win_fence(0, window);
  }
  if (faulty) delete[] exposed; // expect: buffer-in-use "warning" "while its window has it"
  MPI_Win_fence(MPI_MODE_NOSUCCEED, window); // expect: buffer-in-use "error" "uses a window whose memory is freed"
  MPI_Win_free(&window);
  if (!faulty) delete[] exposed;

  MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &window);
  exposed = new long[4];
  MPI_Win_attach(window, exposed, 4 * sizeof(long));
  if (!faulty) MPI_Win_detach(window, exposed);
  delete[] exposed; // expect: buffer-in-use "MPI_Win_attach"
  MPI_Win_free(&window);
}

static void freed() {
  std::vector<double> values(300);
  double* first = values.data();
  values.resize(3000);
  MPI_Bcast(OR(first, values.data()), 300, MPI_DOUBLE, 0, SELF); // expect: use-after-free "note: it was freed here"

  // Plain code may get the same memory.
  volatile auto block = (double*)malloc(40);
  free(block);
  void* (*volatile allocate)(size_t) = malloc;
  MPI_Bcast(allocate(40), 5, MPI_DOUBLE, 0, SELF);
}

static void vectors() {
  std::vector<float> values(2);
  values.reserve(8);
  MPI_Bcast(values.data(), OR(3, 2), MPI_FLOAT, 0, SELF); // expect: buffer-overflow "warning" "size is 2"
  MPI_Bcast(&values[1], OR(2, 1), MPI_FLOAT, 0, SELF); // expect: buffer-overflow "warning"
  if (faulty) MPI_Bcast(&values, 8, MPI_BYTE, 0, SELF); // expect: type-mismatch "warning" "not trivially copyable"
  std::array<std::pair<int, float>, 2> pairs{};
  MPI_Bcast(&pairs, sizeof pairs, MPI_BYTE, 0, SELF);
}

int main(int argc, char**) {
  start(argc);
  locals();
  changes();
  overlaps();
  windows();
  freed();
  vectors();
  return MPI_Finalize();
}
