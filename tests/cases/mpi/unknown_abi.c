// An MPI with an unknown ABI is given no handle of another.
// build: $PLAIN -DLIBRARY -c $SOURCE -o mpi.o; $TYPEART $SOURCE mpi.o -o test
// run: ./test
// stderr: typeart: warning: MPI calls are not checked: the link left out MPI's PMPI_Type_* functions
#ifdef LIBRARY
int MPI_Init(int* argc, char*** argv) { return 0; }
int PMPI_Initialized(int* flag) { return *flag = 1, 0; }
int PMPI_Finalized(int* flag) { return *flag = 0; }
int PMPI_Comm_rank(int* communicator, int* rank) { return *rank = *communicator, 0; }
#else
int MPI_Init(int*, char***);
int main(void) { return MPI_Init(0, 0); }
#endif
