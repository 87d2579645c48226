void store(const double* data, int count) {}
