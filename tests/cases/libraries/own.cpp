// Members, templates and overloads.
// files: own
// env: TYPEART_API=own.api
// build: typeart api --file own.api >declared
// run: $TYPEART $SOURCE -o test 2>&1
// stdout-matches: ^own.cpp:\d+:3: warning: this call of scale is not checked[^\n]*\n$
// run: ./test
// reports: none
// run: ./test faulty
// reports: marked
#include <string>
#include <vector>
namespace io {
template <class Sink> struct Writer {
  std::string put(const void*, int, int) { return "done"; }
  void put(const std::string&, int, int) {}
};
void sum(const double*, const int&) {}
void sum(const float*, const int&) {}
void sum(const int*, const int&) {}
} // namespace io
void scale(double, double*, int, int, int) {}

int main(int argc, char**) {
  const int bad = argc > 1;
  std::vector<double> doubles(4);
  std::vector<float> floats(4);
  std::vector<int> ints(1);
  io::Writer<int> writer;
  writer.put(doubles.data(), 4, !bad); // expect: type-mismatch "io::Writer::put"
  writer.put(std::string("text"), 99, 1);
  io::sum(doubles.data(), 4 + bad); // expect: buffer-overflow "5 x double"
  io::sum(floats.data(), 2 + bad); // expect: buffer-overflow "6 x float"
  io::sum(ints.data(), 99);
  scale(2, doubles.data(), 99, 1, 0);
}
