// A wrapper in a file of its own, which no caller can inline.
int cudaMemcpy(void* to, const void* from, unsigned long bytes, int direction);
void save(const void* from, unsigned long bytes) {
  static char room[1024];
  cudaMemcpy(room, from, bytes, 0); // @copy
}
