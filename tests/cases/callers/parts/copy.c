// Stands in for CUDA's runtime, so that a program can be linked statically, and makes no system call.
int cudaMemcpy(void* to, const void* from, unsigned long bytes, int direction) { return 0; }
