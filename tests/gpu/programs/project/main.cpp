void run(bool faulty);

int main(int argc, char**) {
  if (argc > 1) run(argc > 2);
}
