// Recursion gives one report at any depth. A call gets 100, and suppressed findings take none of them.
// files: parts/stacks.sh parts/wrapper.c parts/copy.c
// build: $PLAIN -c copy.c; $TYPEART -g $SOURCE wrapper.c copy.o -o test; $TYPEART $SOURCE wrapper.c copy.o -o bare
// run: ./test
// reports: none
// run: TYPEART_REPORT=out/ bash stacks.sh 66 ./test recursion
// stdout: [copy] < descend [save] < main [descend]
// run: exits 1 typeart report out >merged; grep -o '([0-9]* times' merged
// stdout: (2248 times
// run: bash stacks.sh 66 ./bare callers | sed 's/ <.*//' | uniq -c
// stdout-matches: ^ *100 \[copy\]\n *1 \[copy\], limit\n$
// run: exits 1 typeart run --sarif all.sarif -- ./bare callers 2>text; grep -c '\[typeart:' text; grep -c partialFingerprints all.sarif
// stdout: 101
// stdout: 126
// run: echo '*@stack:many' >late; exits 1 typeart run --suppressions late -- ./bare callers 2>&1 | tail -1
// stdout: typeart: 1 error and 0 warnings in 1 file (125 more suppressed)
// run: echo '*:many' >quiet; TYPEART_SUPPRESSIONS=quiet bash stacks.sh 66 ./bare callers
// stdout: [copy] < main, hint
void save(const void* from, unsigned long bytes);
static double field[4];
static volatile int extra, calls;
__attribute__((noinline)) void descend(int depth, int branches) {
  save(field, sizeof field + extra); // @save
  if (depth)
    descend(depth - 1, branches);
  calls++;
  if (depth && branches)
    descend(depth - 1, branches);
  calls++;
}
__attribute__((noinline)) void many(void) {
  save(field, sizeof field + extra);
  calls++;
}
#define CALLER(name) __attribute__((noinline)) void name(void) { many(), calls++; }
#define CALL(name) name();
#define FIVE(each, name) each(name##0) each(name##1) each(name##2) each(name##3) each(name##4)
#define TWENTY_FIVE(each, name) FIVE(each, name##0) FIVE(each, name##1) FIVE(each, name##2) FIVE(each, name##3) FIVE(each, name##4)
#define ALL(each) TWENTY_FIVE(each, a) TWENTY_FIVE(each, b) TWENTY_FIVE(each, c) TWENTY_FIVE(each, d) TWENTY_FIVE(each, e)
ALL(CALLER)
int main(int argc, char** argv) {
  extra = argc > 1 && *argv[1] == 'r';
  for (int wide = 1; wide >= 0; wide--)
    descend(wide ? 10 : 200, wide); // @descend
  extra = argc > 1 && *argv[1] == 'c';
  ALL(CALL)
  save(field, sizeof field + extra);
  return 0;
}
