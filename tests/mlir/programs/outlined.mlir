func.func @smooth(%values: memref<?xf32>, %bytes: i32) {
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1)
      dynamic_shared_memory_size %bytes
      workgroup(%tile: memref<64xf32, 3>) private(%own: memref<2xf32, 5>) {
    %rest = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>
    %value = memref.load %values[%tx] : memref<?xf32>
    %smooth = math.tanh %value : f32
    memref.store %smooth, %tile[%tx] : memref<64xf32, 3>
    memref.store %smooth, %own[%c1] : memref<2xf32, 5>
    gpu.terminator
  }
  return
}
