; As older front ends write it.
target triple = "nvptx64-nvidia-cuda"

define void @old(i64 %picture, i64 %mode, ptr align 16 %out) {
  ret void
}

define ptx_kernel void @new() "nvvm.cluster_dim"="2,1,1" "nvvm.maxclusterrank"="4" {
  ret void
}

!nvvm.annotations = !{!0, !1}
!0 = !{ptr @old, !"kernel", i32 1, !"reqntidx", i32 8, !"reqntidy", i32 4, !"maxnreg", i32 40}
!1 = !{ptr @old, !"rdoimage", i32 0, !"sampler", i32 1}
