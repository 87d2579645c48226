// A memref of each kind of element.
func.func private @show(index)
func.func @elements() {
  %m0 = memref.alloc() : memref<3xi1>
  %p0 = memref.extract_aligned_pointer_as_index %m0 : memref<3xi1> -> index
  call @show(%p0) : (index) -> () // prints: 3 x bool
  %m1 = memref.alloc() : memref<3xi8>
  %p1 = memref.extract_aligned_pointer_as_index %m1 : memref<3xi8> -> index
  call @show(%p1) : (index) -> () // prints: 3 x int8_t
  %m2 = memref.alloc() : memref<3xsi16>
  %p2 = memref.extract_aligned_pointer_as_index %m2 : memref<3xsi16> -> index
  call @show(%p2) : (index) -> () // prints: 3 x short
  %m3 = memref.alloc() : memref<3xui32>
  %p3 = memref.extract_aligned_pointer_as_index %m3 : memref<3xui32> -> index
  call @show(%p3) : (index) -> () // prints: 3 x unsigned int
  %m4 = memref.alloc() : memref<3xi64>
  %p4 = memref.extract_aligned_pointer_as_index %m4 : memref<3xi64> -> index
  call @show(%p4) : (index) -> () // prints: 3 x long int
  %m5 = memref.alloc() : memref<3xindex>
  %p5 = memref.extract_aligned_pointer_as_index %m5 : memref<3xindex> -> index
  call @show(%p5) : (index) -> () // prints: 3 x long int
  %m6 = memref.alloc() : memref<3xi24>
  %p6 = memref.extract_aligned_pointer_as_index %m6 : memref<3xi24> -> index
  call @show(%p6) : (index) -> () // prints: 12 bytes
  %m7 = memref.alloc() : memref<3xi4>
  %p7 = memref.extract_aligned_pointer_as_index %m7 : memref<3xi4> -> index
  call @show(%p7) : (index) -> () // prints: 3 bytes
  %m8 = memref.alloc() : memref<3xf32>
  %p8 = memref.extract_aligned_pointer_as_index %m8 : memref<3xf32> -> index
  call @show(%p8) : (index) -> () // prints: 3 x float
  %m9 = memref.alloc() : memref<3xf64>
  %p9 = memref.extract_aligned_pointer_as_index %m9 : memref<3xf64> -> index
  call @show(%p9) : (index) -> () // prints: 3 x double
  %m10 = memref.alloc() : memref<3xf80>
  %p10 = memref.extract_aligned_pointer_as_index %m10 : memref<3xf80> -> index
  call @show(%p10) : (index) -> () // prints: 3 x long double
  %m11 = memref.alloc() : memref<3xcomplex<f32>>
  %p11 = memref.extract_aligned_pointer_as_index %m11 : memref<3xcomplex<f32>> -> index
  call @show(%p11) : (index) -> () // prints: 3 x float complex
  %m12 = memref.alloc() : memref<3xcomplex<f64>>
  %p12 = memref.extract_aligned_pointer_as_index %m12 : memref<3xcomplex<f64>> -> index
  call @show(%p12) : (index) -> () // prints: 3 x double complex
  %m13 = memref.alloc() : memref<3xcomplex<i16>>
  %p13 = memref.extract_aligned_pointer_as_index %m13 : memref<3xcomplex<i16>> -> index
  call @show(%p13) : (index) -> () // prints: 3 x complex<i16>
  %m14 = memref.alloc() : memref<3xvector<4xf32>>
  %p14 = memref.extract_aligned_pointer_as_index %m14 : memref<3xvector<4xf32>> -> index
  call @show(%p14) : (index) -> () // prints: 3 x vec4:float
  %m15 = memref.alloc() : memref<3xvector<3xf64>>
  %p15 = memref.extract_aligned_pointer_as_index %m15 : memref<3xvector<3xf64>> -> index
  call @show(%p15) : (index) -> () // prints: 3 x vec3:double
  %m16 = memref.alloc() : memref<3xvector<2x4xi32>>
  %p16 = memref.extract_aligned_pointer_as_index %m16 : memref<3xvector<2x4xi32>> -> index
  call @show(%p16) : (index) -> () // prints: 6 x vec4:int
  %m17 = memref.alloc() : memref<3xvector<16xi1>>
  %p17 = memref.extract_aligned_pointer_as_index %m17 : memref<3xvector<16xi1>> -> index
  call @show(%p17) : (index) -> () // prints: 6 bytes
  %m18 = memref.alloc() : memref<3xmemref<2xf32>>
  %p18 = memref.extract_aligned_pointer_as_index %m18 : memref<3xmemref<2xf32>> -> index
  call @show(%p18) : (index) -> () // prints: unknown
  return
}
