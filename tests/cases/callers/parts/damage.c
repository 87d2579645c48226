// Copies its input with some bytes changed, and at times cut short. The argument is the seed.
#include <stdio.h>
#include <stdlib.h>
int main(int argc, char** argv) {
  static unsigned char bytes[1 << 24];
  size_t size = fread(bytes, 1, sizeof bytes, stdin);
  srand(atoi(argv[1]));
  for (int changes = 1 << rand() % 8; changes; changes--)
    bytes[rand() % size] = rand() % 2 ? rand() : 0xff;
  fwrite(bytes, 1, rand() % 10 ? size : rand() % size, stdout);
}
