/* Read first when typeart-nvcc has to build a file without instrumentation, so that a run can tell of it. */
#pragma GCC system_header
#ifndef __CUDA_ARCH__
#ifdef __cplusplus
extern "C"
#endif
    __attribute__((weak, visibility("default"))) void __typeart_left_out(const char* file);

__attribute__((constructor)) static void __typeart_tell_left_out(void) {
  if (__typeart_left_out)
    __typeart_left_out(__BASE_FILE__);
}
#endif
