// A function that jumps to its last callee is still a frame, also across libraries.
// files: parts/stacks.sh parts/wrapper.c parts/copy.c
// build: $PLAIN -c copy.c; $TYPEART -g $SOURCE wrapper.c copy.o -o test
// build: $TYPEART -shared -fPIC wrapper.c copy.o -o libwrapper.so; $TYPEART -g $SOURCE ./libwrapper.so -o shared
// build: $TYPEART -g -fno-plt $SOURCE ./libwrapper.so -o direct
// run: ./test
// reports: none
// run: bash stacks.sh 66 ./test faulty | tee whole
// stdout-matches: ^\[copy\] < inner \[save\] < outer \[inner\] < main \[outer\]\n\[copy\] < either( \[left\])? < main \[either\]\n$
// run: for program in shared direct; do bash stacks.sh 66 ./$program faulty | diff - whole; done
// reports: none
void save(const void* from, unsigned long bytes);
static double field[4];
__attribute__((noinline)) void inner(int extra) {
  save(field, sizeof field + extra); // @save
}
__attribute__((noinline)) void outer(int extra) {
  inner(2 * extra); // @inner
}
// The stack does not show which of two jumps was taken, so neither line may be named.
__attribute__((noinline)) void either(int extra) {
  if (extra)
    save(field, sizeof field + extra); // @left
  else
    outer(0);
}
int main(int argc, char** argv) {
  outer(argc - 1);  // @outer
  either(argc - 1); // @either
  return 0;
}
