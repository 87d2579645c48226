// Calls of the MPI dialect are checked. Each `SUMS` becomes a type, of which f32 is right.
// on: mpich
// build: for type in f32 i32; do mkdir $type; sed s/SUMS/$type/ $SOURCE >$type/$SOURCE; (cd $type; typeart-mpicc $FLAGS $SOURCE -o test); done
// run: f32/test
// reports: none
// run: i32/test
// reports: marked
// stderr: collectives.mlir:16:5: error: MPI_Allreduce writes 8 x MPI_FLOAT, but the buffer holds int [typeart:type-mismatch]
// stderr: collectives.mlir:15:13: note: 'sums' is 8 x int, declared here on the stack (rank 0)
module attributes {dlti.map = #dlti.map<"MPI:Implementation" = "MPICH">} {
  func.func @main() -> i32 {
    %started = mpi.init : !mpi.retval
    %world = mpi.comm_world : !mpi.comm
    %parts = memref.alloc() : memref<8xf32>
    %sums = memref.alloca() : memref<8xSUMS>
    mpi.allreduce(%parts, %sums, MPI_MAX, %world) : memref<8xf32>, memref<8xSUMS> // expect: type-mismatch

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
