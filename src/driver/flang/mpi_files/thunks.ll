; What the thunks need besides MPI's library. Flang's descriptor is `CFI_cdesc_t`, and gfortran's is that of GCC 8 and later.

; Address, size of an element, version, rank, type, attribute, flags. Each dimension: lower bound, extent, stride in bytes.
%flang = type { ptr, i64, i32, i8, i8, i8, i8, [0 x { i64, i64, i64 }] }
; Address, offset, size of an element, version, rank, type, attribute, span. Each dimension: stride in spans, two bounds.
%gfortran = type { ptr, i64, i64, i32, i8, i8, i16, i64, [15 x { i64, i64, i64 }] }

; A span is an element, or a byte where the strides are not whole elements, as those of `a%x` may not be.
define void @typeart.describe(ptr %to, ptr %from) nounwind {
start:
  %header = load %flang, ptr %from
  %address = extractvalue %flang %header, 0
  %size = extractvalue %flang %header, 1
  %rank = extractvalue %flang %header, 3
  %dimensions = zext i8 %rank to i64
  %element = call i64 @llvm.umax.i64(i64 %size, i64 1)
  br label %attempt
attempt:
  %span = phi i64 [ %element, %start ], [ 1, %dimension ]
  br label %next
next:
  %index = phi i64 [ 0, %attempt ], [ %following, %dimension ]
  %is_done = icmp eq i64 %index, %dimensions
  br i1 %is_done, label %done, label %dimension
dimension:
  %source = getelementptr %flang, ptr %from, i64 0, i32 7, i64 %index
  %triple = load { i64, i64, i64 }, ptr %source
  %extent = extractvalue { i64, i64, i64 } %triple, 1
  %bytes = extractvalue { i64, i64, i64 } %triple, 2
  %stride = sdiv i64 %bytes, %span
  %with_stride = insertvalue { i64, i64, i64 } { i64 0, i64 1, i64 0 }, i64 %stride, 0
  %with_bounds = insertvalue { i64, i64, i64 } %with_stride, i64 %extent, 2
  %target = getelementptr %gfortran, ptr %to, i64 0, i32 8, i64 %index
  store { i64, i64, i64 } %with_bounds, ptr %target
  %following = add i64 %index, 1
  %remainder = srem i64 %bytes, %span
  %is_whole = icmp eq i64 %remainder, 0
  br i1 %is_whole, label %next, label %attempt
done:
  ; Type 5 is any derived type. MPI goes by the size alone.
  %0 = insertvalue { ptr, i64, i64, i32, i8, i8, i16, i64 } { ptr null, i64 0, i64 0, i32 0, i8 0, i8 5, i16 0, i64 0 }, ptr %address, 0
  %1 = insertvalue { ptr, i64, i64, i32, i8, i8, i16, i64 } %0, i64 %size, 2
  %2 = insertvalue { ptr, i64, i64, i32, i8, i8, i16, i64 } %1, i8 %rank, 4
  %3 = insertvalue { ptr, i64, i64, i32, i8, i8, i16, i64 } %2, i64 %span, 7
  store { ptr, i64, i64, i32, i8, i8, i16, i64 } %3, ptr %to
  ret void
}

; MPI_Sizeof. For a string, whose type is 40, that is the size of one character.
define void @typeart_mpi_sizeof(ptr %x, ptr %size, ptr %ierror) nounwind {
  %header = load %flang, ptr %x
  %bytes = extractvalue %flang %header, 1
  %type = extractvalue %flang %header, 4
  %narrow = trunc i64 %bytes to i32
  %is_string = icmp eq i8 %type, 40
  %result = select i1 %is_string, i32 1, i32 %narrow
  store i32 %result, ptr %size
  %is_absent = icmp eq ptr %ierror, null
  br i1 %is_absent, label %done, label %succeed
succeed:
  store i32 0, ptr %ierror
  br label %done
done:
  ret void
}
