/* Read first when typeart-nvcc has Clang make the device code. Clang would drop these without an error. */
#undef __managed__
#define __managed__ _Pragma("GCC error \"Clang does not support __managed__: use --typeart-device-compiler=nvcc\"")
#undef __cluster_dims__
#define __cluster_dims__(...)                                                                                          \
  _Pragma("GCC error \"Clang does not support __cluster_dims__: use --typeart-device-compiler=nvcc\"")
