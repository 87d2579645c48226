module attributes {dlti.map = #dlti.map<"MPI:Implementation" = "MPICH">} {
  func.func @main() -> i32 {
    %started = mpi.init : !mpi.retval
    %world = mpi.comm_world : !mpi.comm
    %parts = memref.alloca() : memref<8xf32>
    %sums = memref.alloca() : memref<8xSUMS>
    mpi.allreduce(%parts, %sums, MPI_MAX, %world) : memref<8xf32>, memref<8xSUMS>
    %ended = mpi.finalize : !mpi.retval
    %status = arith.constant 0 : i32
    return %status : i32
  }
}
