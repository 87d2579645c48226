// (a b + a b) with its first row set to 1.
func.func @twice(%a: tensor<?x?xf64>, %b: tensor<?x?xf64>) -> tensor<?x?xf64> attributes {llvm.emit_c_interface} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %rows = tensor.dim %a, %c0 : tensor<?x?xf64>
  %columns = tensor.dim %b, %c1 : tensor<?x?xf64>
  %temporary = tensor.empty(%rows, %columns) : tensor<?x?xf64>
  %zeros = linalg.fill ins(%zero : f64) outs(%temporary : tensor<?x?xf64>) -> tensor<?x?xf64>
  %product = linalg.matmul ins(%a, %b : tensor<?x?xf64>, tensor<?x?xf64>) outs(%zeros : tensor<?x?xf64>) -> tensor<?x?xf64>
  %result = tensor.empty(%rows, %columns) : tensor<?x?xf64>
  %sum = linalg.add ins(%product, %product : tensor<?x?xf64>, tensor<?x?xf64>) outs(%result : tensor<?x?xf64>) -> tensor<?x?xf64>
  %ones = arith.constant dense<1.0> : tensor<2xf64>
  %changed = tensor.insert_slice %ones into %sum[0, 0] [1, 2] [1, 1] : tensor<2xf64> into tensor<?x?xf64>
  return %changed : tensor<?x?xf64>
}

// Memory that is managed by hand stays so.
func.func @kept() -> index {
  %kept = memref.alloc() : memref<2xf32>
  %freed = memref.alloc() : memref<2xf32>
  %values = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %squares = arith.mulf %values, %values : tensor<2xf32>
  bufferization.materialize_in_destination %squares in writable %freed : (tensor<2xf32>, memref<2xf32>) -> ()
  memref.copy %freed, %kept : memref<2xf32> to memref<2xf32>
  memref.dealloc %freed : memref<2xf32>
  %address = memref.extract_aligned_pointer_as_index %kept : memref<2xf32> -> index
  return %address : index
}
