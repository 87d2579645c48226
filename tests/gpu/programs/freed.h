// Pointers to freed blocks, and frees of the wrong memory.

static void wrong_frees() {
  float local[4], *pinned;
  float *on_heap = (float*)malloc(4 * sizeof(float)), *device = on_device<float>(4);
  OK(PINNED(&pinned, 4 * sizeof(float)));
  GPU(Free)(OR(on_heap, nullptr)); // expect: address-space "the host's own memory" "'on_heap' is 4 x float"
  GPU(Free)(OR(local, nullptr)); // expect: address-space
  FREE_PINNED(OR(on_heap, nullptr)); // expect: address-space
#ifndef __HIP__
  if (faulty) {
    REQUIRE(cudaFree(pinned) != 0); // expect if cuda: address-space "pinned memory"
    REQUIRE(cudaFreeHost(device) != 0); // expect if cuda: address-space "is device memory"
  }
#endif
  GPU(GetLastError)();
  REQUIRE(holds(device, "float", 4, TYPEART_SPACE_GLOBAL));
  OK(FREE_PINNED(pinned));
  OK(GPU(Free)(device));
  free(on_heap);
}

// The blocks are likely to touch, and the middle one is freed.
static void beside_freed() {
  float *before = on_device<float>(384), *middle = on_device<float>(384), *behind = on_device<float>(384);
  OK(GPU(Free)(middle));
  range<<<1, 1>>>(before, before + 384);
  floats_in<<<1, 1>>>(behind - 8);
  mirror_in<<<1, 1>>>({carried(middle), before});
}

// Plain code gets the memory of a freed block.
static void used_again() {
  OK(GPU(Free)(on_device<double>(700)));
  float* again = (float*)plain_replace(nullptr, 700 * sizeof(double));
  floats_in<<<1, 1>>>(again);
  OK(GPU(Memset)(again, 0, 16));
  // In HIP the new block has the old one's buffer id.
  double* pooled;
  OK(GPU(MallocAsync)(&pooled, 900 * sizeof(double), 0));
  floats_in<<<1, 1>>>((float*)plain_replace_pooled(pooled, 900 * sizeof(double)));
  OK(GPU(MallocAsync)(&pooled, 1100 * sizeof(double), 0));
  OK(GPU(FreeAsync)(pooled, 0));
  floats_in<<<1, 1>>>((float*)plain_replace_pooled(nullptr, 1100 * sizeof(double)));
}

void dangling(float* host) {
  // Behind a block of plain code, a pointer could be the end of that.
  on_device<char>(1900);
  float *field = on_device<float>(1500), *pooled;
  OK(GPU(MallocAsync)(&pooled, 1700 * sizeof(float), 0));
  if (faulty) {
    OK(GPU(Free)(field));
    OK(GPU(FreeAsync)(pooled, 0));
  }
  OK(GPU(DeviceSynchronize)());
  floats_in<<<1, 1>>>(field); // expect: use-after-free "it was freed here" "is 1500 x float"
  floats_in<<<1, 1>>>(field + 8); // expect: use-after-free
  floats_in<<<1, 1>>>(pooled); // expect: use-after-free
  any<<<1, 1>>>((void*)field); // expect: use-after-free
  span_in<<<1, 1>>>({field, 1}); // expect: use-after-free
  apply<<<1, 1>>>([=] __device__() { field[0] = 0; }); // expect: use-after-free "the capture 'field'"
  float *alive = on_device<float>(4), *ghost = carried(field);
  int ghosts = 0;
  apply<<<1, 1>>>([=] __host__ __device__(int i) { alive[i] = field[i]; }); // expect: use-after-free
  apply<<<1, 1>>>([=] __host__ __device__(int i) { alive[i] = 0; if (i < ghosts) alive[i] += ghost[i]; });
  GPU(Memset)(field, 0, 16); // expect: use-after-free
  GPU(Memcpy)(field + 4, host, 16, TO_DEVICE); // expect: use-after-free "writes 16 bytes"
  GPU(Free)(field); // expect: use-after-free
  GPU(GetLastError)();
}

// An error that the program has yet to fetch outlasts the questions on the way to a report.
static void pending_error(float* floats, float* host) {
  void* too_large;
  const GPU(Error_t) error = GPU(Malloc)(&too_large, size_t(1) << 50);
  floats_in<<<1, 1>>>(OR(host, floats)); // expect if out-of-reach: address-space
  floats_in<<<1, 1>>>((float*)plain_replace(on_device<double>(1300), 1300 * sizeof(double)));
  REQUIRE(error != 0 && GPU(GetLastError)() == error);
}
