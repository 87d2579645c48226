FFLAGS = -Og -ggdb -pipe -std=legacy -ffree-line-length-none -fcheck=all -fbacktrace -ffpe-trap=invalid,zero \
  -finit-local-zero -frecursive -fno-range-check -fcray-pointer -msse4.2 -fopenmp -MMD -MP -Jmodules \
  -Wall -Wextra -Wno-unused-dummy-argument -Wimplicit-interface -Werror=line-truncation -Werror

app: main.o grid.o
	$(FC) $(FFLAGS) $^ -s -static-libgfortran -lgomp -o $@
main.o: main.F90 grid.o
	$(FC) $(FFLAGS) -c $<
grid.o: grid.f90
	$(FC) $(FFLAGS) -c $< -o $@
