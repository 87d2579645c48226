// Stubs, and functions that only share a name with MPI's, build and run unchecked.
// build: ar rc libmpi.a; $TYPEART $SOURCE -L. -lmpi -o test
// run: ./test
// reports: none
int MPI_Send(void* b, int n, int type, int to, int tag, int comm) { return 0; }
double MPI_Wait(double seconds) { return seconds; }
int main(void) {
  float one;
  return MPI_Send(&one, 9, 0x4c000405, 0, 0, 0x44000000) + MPI_Wait(0);
}
