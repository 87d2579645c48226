// A header that counts as a library's by its name.
#include <mpi.h>
namespace Kokkos {
inline void broadcast(void* buffer, MPI_Datatype type) {
  MPI_Bcast(buffer, 4, type, 0, MPI_COMM_WORLD); // @bcast
}
template <class T> void share(T* values, MPI_Datatype type) { broadcast(values, type); }
} // namespace Kokkos
