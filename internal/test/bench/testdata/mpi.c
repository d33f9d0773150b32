// Prints the median time of an all-reduce in place, of 8 bytes and of 64 MiB.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static int by_value(const void *a, const void *b) { return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b); }

static double median(int count, int rounds) {
  float *data = calloc(count, sizeof *data);
  double times[1000];
  for (int i = 0; i < rounds; i++) {
    double start = MPI_Wtime();
    MPI_Allreduce(MPI_IN_PLACE, data, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    times[i] = MPI_Wtime() - start;
  }
  free(data);
  qsort(times, rounds, sizeof *times, by_value);
  return times[rounds / 2];
}

int main(int argc, char **argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  double small = median(2, 1000), large = median(16 << 20, 21);
  if (rank == 0) printf("medians %g %g\n", small, large);
  return MPI_Finalize();
}
