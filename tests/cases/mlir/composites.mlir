// Operations that must be taken apart give the right results.
// build: typeart-clang $FLAGS $SOURCE -o test
// run: ./test
// stdout-from: composites.mlir
module {
  func.func @scans(%grid: memref<3x3xi32>) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %zeros = arith.constant dense<0> : vector<2xi32>
    %corner = vector.load %grid[%c1, %c1] : memref<3x3xi32>, vector<2x2xi32>
    %rows:2 = vector.scan <add>, %corner, %zeros {inclusive = true, reduction_dim = 1} : vector<2x2xi32>, vector<2xi32>
    %both:2 = vector.scan <add>, %rows#0, %zeros {inclusive = true, reduction_dim = 0} : vector<2x2xi32>, vector<2xi32>
    vector.store %both#0, %grid[%c0, %c1] : memref<3x3xi32>, vector<2x2xi32>
    %all = vector.load %grid[%c0, %c0] : memref<3x3xi32>, vector<3x3xi32>
    vector.print %all : vector<3x3xi32> // prints: ( ( 1, 5, 11 ), ( 4, 13, 28 ), ( 7, 8, 9 ) )
    return
  }

  func.func @classes(%x: f32) {
    %normal = math.isnormal %x : f32
    vector.print %normal : i1 // prints: 1
    %zero = arith.subf %x, %x : f32
    %not = math.isnormal %zero : f32
    vector.print %not : i1 // prints: 0
    %short = arith.truncf %x : f32 to bf16
    %back = arith.extf %short : bf16 to f32
    vector.print %back : f32 // prints: -1.5
    return
  }

  func.func @tensors() {
    %c0 = arith.constant 0 : index
    %zero = arith.constant 0.0 : f32
    %values = arith.constant dense<[[1.0, 1.0, 1.0, 1.0], [2.0, 3.0, 4.0, 5.0]]> : tensor<2x4xf32>
    %room = tensor.empty() : tensor<2x4xf32>
    %soft = linalg.softmax dimension(1) ins(%values : tensor<2x4xf32>) outs(%room : tensor<2x4xf32>) -> tensor<2x4xf32>
    %first = vector.transfer_read %soft[%c0, %c0], %zero : tensor<2x4xf32>, vector<4xf32>
    vector.print %first : vector<4xf32> // prints: ( 0.25, 0.25, 0.25, 0.25 )

    %tiles = tensor.empty() : tensor<1x2x2x2xf32>
    %packed = linalg.pack %values inner_dims_pos = [0, 1] inner_tiles = [2, 2] into %tiles
        : tensor<2x4xf32> -> tensor<1x2x2x2xf32>
    %tile = vector.transfer_read %packed[%c0, %c0, %c0, %c0], %zero : tensor<1x2x2x2xf32>, vector<2x2xf32>
    vector.print %tile : vector<2x2xf32> // prints: ( ( 1, 1 ), ( 2, 3 ) )
    %unpacked = linalg.unpack %packed inner_dims_pos = [0, 1] inner_tiles = [2, 2] into %room
        : tensor<1x2x2x2xf32> -> tensor<2x4xf32>
    %whole = vector.transfer_read %unpacked[%c0, %c0], %zero : tensor<2x4xf32>, vector<2x4xf32>
    vector.print %whole : vector<2x4xf32> // prints: ( ( 1, 1, 1, 1 ), ( 2, 3, 4, 5 ) )
    return
  }

  memref.global @grid : memref<3x3xi32> = dense<[[1, 2, 3], [4, 5, 6], [7, 8, 9]]>

  func.func @main() -> i32 {
    %grid = memref.get_global @grid : memref<3x3xi32>
    call @scans(%grid) : (memref<3x3xi32>) -> ()
    %x = arith.constant -1.5 : f32
    call @classes(%x) : (f32) -> ()
    call @tensors() : () -> ()
    %status = arith.constant 0 : i32
    return %status : i32
  }
}

// A second module makes both of them inner ones.
module {}
