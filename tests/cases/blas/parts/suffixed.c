void cblas_dscal64_(long n, double alpha, double* x, long step) {}
