// Stands in for NCCL. A communicator is its rank and its size.
int ncclCommUserRank(const int* comm, int* rank) { return *rank = comm[0], 0; }
int ncclCommCount(const int* comm, int* count) { return *count = comm[1], 0; }
int ncclAllReduce(void) { return 0; }
int ncclAllGather(void) { return 0; }
int ncclReduceScatter(void) { return 0; }
int ncclBroadcast(void) { return 0; }
int ncclReduce(void) { return 0; }
int ncclRecv(void) { return 0; }
