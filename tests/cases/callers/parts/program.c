// With an argument, it reads past a buffer, by way of an inlined function.
void save(const void* from, unsigned long bytes);
volatile int saves;
__attribute__((always_inline)) static inline void save_field(int extra) {
  static double field[4];
  save(field, sizeof field + extra); // @save
  saves++;
}
__attribute__((noinline)) void step(int extra) {
  save_field(extra); // @field
  saves++;
}
int main(int argc, char** argv) {
  step(argc - 1); // @step
  return 0;
}
