// The parts of a parallel region are one frame, and OpenMP's runtime is none.
// files: parts/stacks.sh parts/wrapper.c parts/copy.c
// build: $PLAIN -c copy.c; $TYPEART -fopenmp -g $SOURCE wrapper.c copy.o -o test
// run: ./test
// reports: none
// run: bash stacks.sh 66 ./test faulty
// stdout: [copy] < solve [save] < solve [region] < main [solve]
void save(const void* from, unsigned long bytes);
__attribute__((noinline)) void solve(int extra) {
  static double field[4];
#pragma omp parallel num_threads(2) // @region
#pragma omp master
  save(field, sizeof field + extra); // @save
}
int main(int argc, char** argv) {
  solve(argc - 1); // @solve
  return 0;
}
