// build: $TYPEART -fopenmp $SOURCE -o test
// run: ./test
// passes: 1
#include "check.h"
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

static int private_copy[3];
#pragma omp threadprivate(private_copy)

// Threads leave blocks here, and free those that others left.
static _Atomic(int*) exchange[64];
static _Atomic bool stop;

static void* churn(void* seed) {
  for (size_t state = (size_t)seed, round = 0; round < 100000 || !stop; round++) {
    state = state * 6364136223846793005u + 1;
    const size_t count = 1 + (state >> 33) % (round % 100 ? 40 : 40000);
    int* block = malloc(count * sizeof *block);
    block[0] = (int)count;
    if ((block = __c11_atomic_exchange(&exchange[state >> 58], block, __ATOMIC_ACQ_REL))) {
      typeart_type_info info;
      CHECK(typeart_get_type(block + block[0] / 2, &info) == TYPEART_OK && info.base_type_info.count == block[0]);
      free(block);
    }
  }
  return NULL;
}

__attribute__((constructor)) static void before_main(void) { HOLDS((long*)malloc(16), "2 x long int"); }

int main(void) {
  double shared[4];
  short copied[2] = {0};
#pragma omp parallel num_threads(3) firstprivate(copied)
  {
    float own[5];
    HOLDS(own, "5 x float");
    HOLDS(shared, "4 x double");
    HOLDS(copied, "2 x short");
    HOLDS(private_copy, "3 x int");
#pragma omp for
    for (int i = 0; i < 6; i++) HOLDS((long*)malloc(ten * 8), "10 x long int");
#pragma omp task shared(own)
    {
      int in_task[2];
      HOLDS(in_task, "2 x int");
      HOLDS(own, "5 x float");
    }
#pragma omp taskwait
  }

  pthread_t threads[3];
  for (size_t i = 0; i < 3; i++) pthread_create(&threads[i], NULL, churn, (void*)i);
  for (int child = 0; child < 10; child++) {
    int status;
    if (fork() == 0) {
      HOLDS(shared, "4 x double");
      HOLDS((float*)malloc(8), "2 x float");
      _exit(checks_failed);
    }
    CHECK(wait(&status) > 0 && status == 0);
  }
  stop = true;
  for (size_t i = 0; i < 3; i++) pthread_join(threads[i], NULL);
  return done();
}
