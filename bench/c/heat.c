// heat SIDE: one step of heat diffusion on a square of f64 that is split by rows over MPI's ranks.
// Each rank keeps a ring of ghost cells around its rows.
#include "measure.h"

#include <mpi.h>
#include <string.h>

static int rank, ranks, side, rows, pitch;
static double *old, *new;

static int rows_before(int of) {
  return of * (side / ranks) + (of < side % ranks ? of : side % ranks);
}

// Rows start on a cache line.
static double *row(double *plate, int y) { return plate + (int64_t)y * pitch + 8; }

static void step(void) {
  int above = rank > 0 ? rank - 1 : MPI_PROC_NULL,
      below = rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL;
  MPI_Sendrecv(row(old, 1), side, MPI_DOUBLE, above, 0, row(old, rows + 1), side, MPI_DOUBLE, below,
               0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Sendrecv(row(old, rows), side, MPI_DOUBLE, below, 0, row(old, 0), side, MPI_DOUBLE, above, 0,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  for (int y = 1; y <= rows; y++) {
    const double *restrict up = row(old, y - 1), *restrict here = row(old, y);
    const double *restrict down = row(old, y + 1);
    double *restrict out = row(new, y);
    for (int x = 0; x < side; x++)
      out[x] = here[x] + 0.2 * (up[x] + down[x] + here[x - 1] + here[x + 1] - 4 * here[x]);
  }
  double *spare = old;
  old = new;
  new = spare;
}

static void print_own_digest(void) {
  double *dense = allocate_huge((size_t)rows * (size_t)side * sizeof *dense);
  for (int y = 0; y < rows; y++)
    memcpy(dense + (int64_t)y * side, row(old, y + 1), (size_t)side * sizeof *dense);
  print_digest(dense, (int64_t)rows * side);
  free(dense);
}

int main(int count, char **arguments) {
  MPI_Init(&count, &arguments);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  side = (int)strtol(arguments[1], NULL, 10);
  rows = rows_before(rank + 1) - rows_before(rank);
  pitch = side + 16;
  size_t bytes = (size_t)(rows + 2) * (size_t)pitch * sizeof(double);
  old = memset(allocate_huge(bytes), 0, bytes);
  new = memset(allocate_huge(bytes), 0, bytes);
  for (int y = 1; y <= rows; y++)
    for (int x = 0; x < side; x++)
      row(old, y)[x] = input_value((int64_t)(rows_before(rank) + y - 1) * side + x, 1);

  step();
  if (rank == 0) print_own_digest();
  double seconds = measure(step, NULL);
  if (rank == 0) print_seconds(seconds);
  MPI_Finalize();
}
