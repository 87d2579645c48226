// `@show` asks about a memref and prints the answer. A comment with an arrow gives the line that is expected.
func.func private @show(index)
func.func private @print(f64)
func.func private @leave()

memref.global @table : memref<2x3xi16> = dense<1>
memref.global "private" constant @"odd name" : memref<5xf32, 4> = dense<2.0>

func.func @show_f32(%memref: memref<*xf32>) {
  %address = memref.extract_aligned_pointer_as_index %memref : memref<*xf32> -> index
  call @show(%address) : (index) -> ()
  return
}

func.func @heap(%n: index) {
  %block = memref.alloc(%n, %n) {alignment = 256} : memref<?x2x?xf32>
  %at = memref.extract_aligned_pointer_as_index %block : memref<?x2x?xf32> -> index
  call @show(%at) : (index) -> () // prints: 18 x float
  memref.dealloc %block : memref<?x2x?xf32>
  call @show(%at) : (index) -> () // prints: unknown

  %scalar = memref.alloc() : memref<f32>
  %any = memref.cast %scalar : memref<f32> to memref<*xf32>
  call @show_f32(%any) : (memref<*xf32>) -> () // prints: 1 x float
  memref.dealloc %any : memref<*xf32>

  %small = memref.alloc(%n) : memref<?xf32>
  %large = memref.realloc %small : memref<?xf32> to memref<5000xf32>
  %large_any = memref.cast %large : memref<5000xf32> to memref<*xf32>
  call @show_f32(%large_any) : (memref<*xf32>) -> () // prints: 5000 x float
  %shrunk = memref.realloc %large(%n) : memref<5000xf32> to memref<?xf32>
  %shrunk_any = memref.cast %shrunk : memref<?xf32> to memref<*xf32>
  call @show_f32(%shrunk_any) : (memref<*xf32>) -> () // prints: 3 x float
  memref.dealloc %shrunk : memref<?xf32>

  %spaced = memref.alloc() : memref<7xf64, 1>
  %spaced_at = memref.extract_aligned_pointer_as_index %spaced : memref<7xf64, 1> -> index
  call @show(%spaced_at) : (index) -> () // prints: 7 x double
  memref.dealloc %spaced : memref<7xf64, 1>
  call @show(%spaced_at) : (index) -> () // prints: unknown

  %named = memref.alloc() : memref<6xf64, #gpu.address_space<global>>
  %named_at = memref.extract_aligned_pointer_as_index %named : memref<6xf64, #gpu.address_space<global>> -> index
  call @show(%named_at) : (index) -> () // prints: 6 x double

  %tiled = memref.alloc() : memref<6xf64, affine_map<(i) -> (i floordiv 4, i mod 4)>>
  memref.dealloc %tiled : memref<6xf64, affine_map<(i) -> (i floordiv 4, i mod 4)>>
  return
}

func.func @globals() {
  %table = memref.get_global @table : memref<2x3xi16>
  %table_at = memref.extract_aligned_pointer_as_index %table : memref<2x3xi16> -> index
  call @show(%table_at) : (index) -> () // prints: 6 x short
  %odd = memref.get_global @"odd name" : memref<5xf32, 4>
  %odd_at = memref.extract_aligned_pointer_as_index %odd : memref<5xf32, 4> -> index
  call @show(%odd_at) : (index) -> () // prints: 5 x float
  return
}

// Returns the address of a local, which is then dead.
func.func @locals(%n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %fixed = memref.alloca() {alignment = 64} : memref<4xi64>
  %fixed_at = memref.extract_aligned_pointer_as_index %fixed : memref<4xi64> -> index
  %gone = memref.alloca_scope -> index {
    %inner = memref.alloca(%n) : memref<?x1000xf64>
    %inner_at = memref.extract_aligned_pointer_as_index %inner : memref<?x1000xf64> -> index
    scf.for %i = %c0 to %c1 step %c1 {
      func.call @show(%inner_at) : (index) -> () // prints: 3000 x double
    }
    memref.alloca_scope.return %inner_at : index
  }
  call @show(%gone) : (index) -> () // prints: unknown
  scf.for %i = %c0 to %c2 step %c1 {
    %length = arith.addi %i, %c1 : index
    %each = memref.alloca(%length) : memref<?xf32>
    %any = memref.cast %each : memref<?xf32> to memref<*xf32>
    func.call @show_f32(%any) : (memref<*xf32>) -> () // prints: 1 x float
    // prints: 2 x float
  }
  call @show(%fixed_at) : (index) -> () // prints: 4 x long int
  return %fixed_at : index
}

func.func @cases(%n: index) {
  call @heap(%n) : (index) -> ()
  call @globals() : () -> ()
  %dead = call @locals(%n) : (index) -> index
  call @show(%dead) : (index) -> () // prints: unknown
  call @compute(%n) : (index) -> ()
  return
}

func.func @compute(%n: index) {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f64
  %grid = memref.alloca() : memref<4x4xf64>
  affine.for %i = 0 to 4 {
    affine.for %j = 0 to 4 {
      %flat = affine.apply affine_map<(i, j) -> (4 * i + j)>(%i, %j)
      %integer = arith.index_cast %flat : index to i32
      %value = arith.sitofp %integer : i32 to f64
      affine.store %value, %grid[%i, %j] : memref<4x4xf64>
    }
  }
  %corner = memref.subview %grid[1, 1] [2, 2] [2, 2] : memref<4x4xf64> to memref<2x2xf64, strided<[8, 2], offset: 5>>
  %packed = memref.alloca() : memref<2x2xf64>
  memref.copy %corner, %packed : memref<2x2xf64, strided<[8, 2], offset: 5>> to memref<2x2xf64>
  %lanes = vector.transfer_read %packed[%c0, %c0], %zero : memref<2x2xf64>, vector<2x2xf64>
  %sum = vector.multi_reduction <add>, %lanes, %zero [0, 1] : vector<2x2xf64> to f64
  call @print(%sum) : (f64) -> () // prints: 40.000
  %root = math.cbrt %sum : f64
  %power = math.powf %root, %root : f64
  call @print(%power) : (f64) -> () // prints: 67.038
  return
}

// `@leave` throws, and the handler asks about the same address.
func.func @interrupted() {
  %local = memref.alloca() : memref<64xf32>
  %any = memref.cast %local : memref<64xf32> to memref<*xf32>
  call @show_f32(%any) : (memref<*xf32>) -> () // prints: 64 x float
  call @leave() : () -> () // prints: unknown
  return
}
