// The test turns each `SUMS` into a type: f32 is right.
module attributes {dlti.map = #dlti.map<"MPI:Implementation" = "MPICH">} {
  func.func @main() -> i32 {
    %started = mpi.init : !mpi.retval
    %world = mpi.comm_world : !mpi.comm
    %parts = memref.alloc() : memref<8xf32>
    %sums = memref.alloca() : memref<8xSUMS>
    mpi.allreduce(%parts, %sums, MPI_MAX, %world) : memref<8xf32>, memref<8xSUMS>

    // Bytes may hold any type.
    %pool = memref.alloc() : memref<64xi8>
    %offset = arith.constant 32 : index
    %view = memref.view %pool[%offset][] : memref<64xi8> to memref<8xf32>
    mpi.allreduce(%parts, %view, MPI_MAX, %world) : memref<8xf32>, memref<8xf32>
    %finalized = mpi.finalize : !mpi.retval
    %status = arith.constant 0 : i32
    return %status : i32
  }
}
