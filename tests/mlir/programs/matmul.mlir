func.func @product(%a: memref<?x?xf64>, %b: memref<?x?xf64>) -> memref<?x?xf64> attributes {llvm.emit_c_interface} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %rows = memref.dim %a, %c0 : memref<?x?xf64>
  %columns = memref.dim %b, %c1 : memref<?x?xf64>
  %result = memref.alloc(%rows, %columns) {alignment = 4096} : memref<?x?xf64>
  linalg.fill ins(%zero : f64) outs(%result : memref<?x?xf64>)
  linalg.matmul ins(%a, %b : memref<?x?xf64>, memref<?x?xf64>) outs(%result : memref<?x?xf64>)
  return %result : memref<?x?xf64>
}

func.func @counters() -> index {
  %counters = memref.alloc() : memref<4xi32>
  %address = memref.extract_aligned_pointer_as_index %counters : memref<4xi32> -> index
  return %address : index
}
