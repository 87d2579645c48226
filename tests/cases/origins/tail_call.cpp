// A call into a container stays a tail call, so a list of any length is walked on a small stack.
// on: host -O2
// run: ulimit -s 256; ./test
// stdout: 1000000
#include <cstdio>
#include <vector>

long visited;
void visit(int left);

namespace boost {
struct walker {
  std::vector<int> seen;
  [[gnu::noinline]] void step(int left) {
    if (left < 0)
      seen.resize(-left);
    visit(left - 1);
  }
} walker;
} // namespace boost

[[gnu::noinline]] void visit(int left) {
  if (left > 0) {
    visited++;
    boost::walker.step(left);
  }
}

int main() {
  visit(1000000);
  std::printf("%ld\n", visited);
}
