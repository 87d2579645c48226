#include "calls.h"

void point_to_point(void) {
  double *out = NEW(double, 4), *in = NEW(double, 4);
  MPI_Request pair[2];
  MPI_Irecv(in, OR(5, 4), MPI_DOUBLE, other, 0, WORLD, &pair[0]); // expect: buffer-overflow
  MPI_Ssend(out + OR(1, 0), 4, MPI_DOUBLE, other, 0, WORLD); // expect: buffer-overflow
  MPI_Wait(&pair[0], IGNORE);

  MPI_Datatype type = OR(MPI_LONG, MPI_DOUBLE);
  MPI_Sendrecv(out, 4, type, other, 0, unknown(), 4, type, other, 0, WORLD, IGNORE); // expect: type-mismatch
  MPI_Sendrecv(unknown(), 4, type, other, 0, in, 4, type, other, 0, WORLD, IGNORE); // expect: type-mismatch
  MPI_Sendrecv_replace(in, 4, type, other, 0, other, 0, WORLD, IGNORE); // expect: type-mismatch

  MPI_Send_init(out, 4, type, other, 0, WORLD, &pair[0]); // expect: type-mismatch
  MPI_Recv_init(in, 4, type, other, 0, WORLD, &pair[1]); // expect: type-mismatch
  MPI_Request_free(&pair[0]);
  MPI_Request_free(&pair[1]);

  MPI_Message message;
  MPI_Isend(unknown(), 4, type, other, 0, WORLD, &pair[0]);
  MPI_Mprobe(other, 0, WORLD, &message, IGNORE);
  MPI_Mrecv(in, 4, type, &message, IGNORE); // expect: type-mismatch
  MPI_Wait(&pair[0], IGNORE);

  MPI_Mprobe(MPI_PROC_NULL, 0, WORLD, &message, IGNORE);
  MPI_Mrecv(in, 100, MPI_INT, &message, IGNORE);
  MPI_Send(out, 100, MPI_INT, MPI_PROC_NULL, 0, WORLD);
  MPI_Sendrecv(out, 0, MPI_INT, other, 0, in, 100, MPI_INT, MPI_PROC_NULL, 0, WORLD, IGNORE);
  MPI_Recv(NULL, 0, MPI_INT, other, 0, WORLD, IGNORE);

  /* The errors that a program handles must stay its own. */
  MPI_Comm lenient;
  MPI_Comm_dup(WORLD, &lenient);
  MPI_Comm_set_errhandler(lenient, MPI_ERRORS_RETURN);
  if (MPI_Send(out, 1, MPI_DATATYPE_NULL, other, 0, lenient) == MPI_SUCCESS) abort();
  if (faulty && MPI_Send(out, -1, MPI_INT, other, 0, lenient) == MPI_SUCCESS) abort(); // expect: bad-count
  if (faulty) MPI_Send(NULL, 1, MPI_INT, other, 0, lenient); // expect: buffer-overflow
  MPI_Comm_free(&lenient);
}

void one_sided(void) {
  long *exposed, *mine = NEW(long, 4), result;
  MPI_Win window;
  MPI_Win_allocate(16 * sizeof(long), sizeof(long), MPI_INFO_NULL, WORLD, &exposed, &window);
  USE(exposed, OR(17, 16), MPI_LONG); // expect: buffer-overflow
  USE(exposed, 4, OR(MPI_DOUBLE, MPI_LONG)); // expect: type-mismatch
  MPI_Win_lock_all(0, window);
  int n = OR(5, 4);
  MPI_Put(mine, n, MPI_LONG, other, 0, n, MPI_LONG, window); // expect: buffer-overflow
  MPI_Win_flush_all(window);
  MPI_Get(mine, n, MPI_LONG, other, 0, n, MPI_LONG, window); // expect: buffer-overflow
  MPI_Win_flush_all(window);
  MPI_Accumulate(mine, n, MPI_LONG, other, 0, n, MPI_LONG, MPI_SUM, window); // expect: buffer-overflow
  MPI_Get_accumulate(&result, 99, MPI_LONG, mine, n, MPI_LONG, other, 0, n, MPI_LONG, MPI_NO_OP, window); // expect: buffer-overflow
  double real = 0;
  void* operand = OR((void*)&real, (void*)mine);
  MPI_Win_flush_all(window);
  MPI_Fetch_and_op(operand, &result, MPI_LONG, other, 8, MPI_SUM, window); // expect: type-mismatch
  MPI_Win_flush_all(window);
  MPI_Fetch_and_op(&real, &result, MPI_LONG, other, 8, MPI_NO_OP, window);
  MPI_Put(mine, 99, MPI_INT, MPI_PROC_NULL, 0, 99, MPI_INT, window);

  MPI_Request request;
  MPI_Rput(mine, n, MPI_LONG, other, 0, n, MPI_LONG, window, &request); // expect: buffer-overflow
  MPI_Win_flush_all(window);
  free(mine);
  MPI_Wait(&request, IGNORE);
  MPI_Rput(mine = NEW(long, 1), 1, MPI_LONG, other, 0, 1, MPI_LONG, window, &request);
  if (!faulty) MPI_Wait(&request, IGNORE);
  free(mine); // expect: buffer-in-use
  MPI_Wait(&request, IGNORE);
  MPI_Win_unlock_all(window);
  plain_free_window(&window);
  USE(exposed, 1000, MPI_LONG);

  MPI_Win_create(NEW(int, 4), OR(20, 16), 1, MPI_INFO_NULL, WORLD, &window); // expect: buffer-overflow
  MPI_Win_free(&window);

  MPI_Win_allocate_shared(2 * sizeof(long), sizeof(long), MPI_INFO_NULL, WORLD, &exposed, &window);
  USE(exposed - 2 * rank, OR(5, 4), MPI_LONG); // expect: buffer-overflow
  MPI_Win_free(&window);

  /* Open MPI rounds such a segment up to a page, and says so. */
  MPI_Info apart;
  MPI_Aint bytes;
  int unit;
  MPI_Info_create(&apart);
  MPI_Info_set(apart, "alloc_shared_noncontig", "true");
  MPI_Win_allocate_shared(2 * sizeof(long), sizeof(long), apart, WORLD, &exposed, &window);
  MPI_Win_shared_query(window, rank, &bytes, &unit, &exposed);
  USE(exposed, OR(3, 1) * bytes, MPI_BYTE); // expect: buffer-overflow
  MPI_Win_free(&window);
  MPI_Info_free(&apart);

  MPI_Alloc_mem(4 * sizeof(long), MPI_INFO_NULL, &mine);
  USE(mine, 4, OR(MPI_INT, MPI_LONG)); // expect: type-mismatch
  MPI_Free_mem(mine);
}

void files(void) {
  float* values = NEW(float, 4);
  MPI_File file;
  MPI_Request request;
  MPI_File_open(SELF, rank ? "one" : "zero", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
  MPI_File_write(file, values, 4, OR(MPI_INT, MPI_FLOAT), IGNORE); // expect: type-mismatch
  MPI_File_read_at_all(file, 0, values, OR(5, 4), MPI_FLOAT, IGNORE); // expect: buffer-overflow
  MPI_File_iwrite_at(file, 0, values, OR(5, 4), MPI_FLOAT, &request); // expect: buffer-overflow
  MPI_Wait(&request, IGNORE);
  MPI_File_close(&file);
}

void packing(void) {
  char* packed = NEW(char, 32);
  int numbers[4] = {0}, position = 0;
  MPI_Pack(numbers, 4, OR(MPI_FLOAT, MPI_INT), packed, 32, &position, WORLD); // expect: type-mismatch
  MPI_Pack(numbers, 1, MPI_INT, packed, OR(33, 32), &position, WORLD); // expect: buffer-overflow
  position = 0;
  MPI_Unpack(packed, 32, &position, NEW(int, 2), OR(3, 2), MPI_INT, WORLD); // expect: buffer-overflow
  MPI_Aint at = 0;
  MPI_Pack_external("external32", numbers, 2, OR(MPI_FLOAT, MPI_INT), packed, 32, &at); // expect: type-mismatch
}

void version_4(void) {
#if MPI_VERSION >= 4
  int *out = NEW(int, 4), *in = NEW(int, 4);
  MPI_Bcast_c(in, OR((1LL << 32) + 1, 4), MPI_INT, 0, SELF); // expect if mpi4: buffer-overflow
  MPI_Count counts[] = {2, 2};
  MPI_Aint displacements[] = {0, OR(3, 2)};
  MPI_Allgatherv_c(out, 2, MPI_INT, in, counts, displacements, MPI_INT, WORLD); // expect if mpi4: buffer-overflow
  MPI_Request request;
  MPI_Allreduce_init(out, in, OR(5, 4), MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL, &request); // expect if mpi4: buffer-overflow
  MPI_Request_free(&request);
  MPI_Isendrecv(out, 4, MPI_INT, other, 0, in, OR(5, 4), MPI_INT, other, 0, WORLD, &request); // expect if mpi4: buffer-overflow
  MPI_Wait(&request, IGNORE);

  MPI_Datatype type;
  MPI_Count sizes[] = {2, 2}, part[] = {1, 2}, start[] = {1, 0};
  MPI_Type_create_subarray_c(2, sizes, part, start, MPI_ORDER_C, MPI_INT, &type);
  MPI_Type_commit(&type);
  USE(in + OR(1, 0), 1, type); // expect if mpi4: buffer-overflow
  MPI_Type_free(&type);
  MPI_Type_vector_c(2, 1, OR(4, 3), MPI_INT, &type);
  MPI_Type_commit(&type);
  USE(in, 1, type); // expect if mpi4: buffer-overflow
  MPI_Type_free(&type);
#endif
}

void version_5(void) {
#if MPI_VERSION >= 5
  /* The other process's segment starts where this one's ends. */
  double *own, *others;
  MPI_Win window;
  MPI_Aint bytes;
  int unit, size;
  MPI_Win_allocate(8 * sizeof(double), sizeof(double), MPI_INFO_NULL, WORLD, &own, &window);
  MPI_Win_shared_query(window, other, &bytes, &unit, &others);
  USE(OR(own + 1, others), 8, MPI_DOUBLE); // expect if mpi5: buffer-overflow
  MPI_Win_free(&window);

  MPI_Request request;
  MPI_Comm_attach_buffer(SELF, OR(NEW(char, 1024), MPI_BUFFER_AUTOMATIC), 1025); // expect if mpi5: buffer-overflow
  MPI_Comm_iflush_buffer(SELF, &request);
  MPI_Wait(&request, IGNORE);
  MPI_Comm_detach_buffer(SELF, &own, &size);
#endif
}
