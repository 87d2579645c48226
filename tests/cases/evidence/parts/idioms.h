// Sends an idiom's memory in each of three ways. The memory is made anew for each, so that no way helps another.
// The program's argument names the way that gets the wrong datatype.
#include "share.h"
#include <string.h>

static const char* faulty = "";

static MPI_Datatype datatype(const char* way, MPI_Datatype right, MPI_Datatype wrong) {
  return strcmp(faulty, way) == 0 ? wrong : right;
}

#define EACH_WAY(T, make, count, right, wrong)                                                                         \
  do {                                                                                                                 \
    T* direct = make;                                                                                                  \
    MPI_Bcast(direct, count, datatype("direct", right, wrong), 0, MPI_COMM_SELF);                                      \
    T* lent = make;                                                                                                    \
    share(lent, count, datatype("wrapper", right, wrong));                                                             \
    T* kept = make;                                                                                                    \
    struct message message = {kept, count, right};                                                                     \
    deliver(&message);                                                                                                 \
  } while (0)
