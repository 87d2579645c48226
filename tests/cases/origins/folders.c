// Files of one name in two folders give two findings, under the paths that they have from the top.
// on: mpich
// files: parts/share.c
// build: for part in fluid solid; do mkdir $part; cp share.c $part; done
// build: (cd fluid; $TYPEART -DNAME=fluid -c share.c)
// build: (cd solid; $TYPEART -DNAME=solid -ffile-prefix-map="$(dirname "$PWD")"=. -c share.c)
// build: $TYPEART $SOURCE fluid/share.o solid/share.o $LIBS -o test
// run: ./test
// reports: none
// run: exits 1 typeart run -- ./test faulty 2>log; grep -o '^[a-z/.]*:4:3: error' log | sort
// stdout: fluid/share.c:4:3: error
// stdout: solid/share.c:4:3: error
#include <mpi.h>
void fluid(int), solid(int);
int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  fluid(argc > 1);
  solid(argc > 1);
  return MPI_Finalize();
}
