module attributes {gpu.container_module} {
  gpu.module @kernels {
    // Reverses each block of 8, and multiplies the roots.
    gpu.func @reverse(%input: memref<?xf32>, %output: memref<2x8xf64>, %factor: f32)
        workgroup(%tile: memref<8xf32, #gpu.address_space<workgroup>>)
        private(%own: memref<1xf32, #gpu.address_space<private>>)
        kernel attributes {known_block_size = array<i32: 8, 1, 1>} {
      %c0 = arith.constant 0 : index
      %c7 = arith.constant 7 : index
      %thread = gpu.thread_id x
      %block = gpu.block_id x
      %index = gpu.global_id x
      %value = memref.load %input[%index] : memref<?xf32>
      %root = math.sqrt %value : f32
      memref.store %root, %tile[%thread] : memref<8xf32, #gpu.address_space<workgroup>>
      gpu.barrier
      %mirror = arith.subi %c7, %thread : index
      %other = memref.load %tile[%mirror] : memref<8xf32, #gpu.address_space<workgroup>>
      memref.store %other, %own[%c0] : memref<1xf32, #gpu.address_space<private>>
      %kept = memref.load %own[%c0] : memref<1xf32, #gpu.address_space<private>>
      %scaled = arith.mulf %kept, %factor : f32
      %wide = arith.extf %scaled : f32 to f64
      memref.store %wide, %output[%block, %thread] : memref<2x8xf64>
      gpu.return
    }
  }

  func.func private @visit(index, index)

  func.func @launch(%n: index, %factor: f32) {
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c8 = arith.constant 8 : index
    %input = gpu.alloc(%n) : memref<?xf32>
    %output = gpu.alloc host_shared () : memref<2x8xf64>
    gpu.launch_func @kernels::@reverse blocks in (%c2, %c1, %c1) threads in (%c8, %c1, %c1)
        args(%input : memref<?xf32>, %output : memref<2x8xf64>, %factor : f32)
    %input_at = memref.extract_aligned_pointer_as_index %input : memref<?xf32> -> index
    %output_at = memref.extract_aligned_pointer_as_index %output : memref<2x8xf64> -> index
    call @visit(%input_at, %output_at) : (index, index) -> ()
    gpu.dealloc %input : memref<?xf32>
    %stream = gpu.wait async
    %freed = gpu.dealloc async [%stream] %output : memref<2x8xf64>
    gpu.wait [%freed]
    return
  }
}
