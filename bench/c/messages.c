// messages WORK COUNT REPEATS: two ranks pass COUNT doubles, as cases/messages.lua says.
#include "measure.h"

#include <string.h>

static int rank, count, repeats;
static double *a, *b;

static void there_and_back(void) {
  for (int i = 0; i < repeats; i += 2) {
    if (rank == 0) MPI_Send(a, count, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
    MPI_Recv(b, count, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 1) MPI_Send(b, count, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
  }
}

static void exchange(void) {
  for (int i = 0; i < repeats; i++)
    MPI_Sendrecv(a, count, MPI_DOUBLE, 1 - rank, 0, b, count, MPI_DOUBLE, 1 - rank, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void broadcast(void) {
  for (int i = 0; i < repeats; i++) MPI_Bcast(rank ? a : b, count, MPI_DOUBLE, 1, MPI_COMM_WORLD);
}

static void allreduce(void) {
  for (int i = 0; i < repeats; i++) MPI_Allreduce(a, b, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

int main(int argc, char **argv) {
  static const struct {
    const char *name;
    void (*run)(void);
  } works[] = {{"send", there_and_back},
               {"sendrecv", exchange},
               {"bcast", broadcast},
               {"allreduce", allreduce}};
  void (*run)(void) = NULL;
  for (size_t i = 0; argc == 4 && i < sizeof works / sizeof *works; i++)
    if (strcmp(argv[1], works[i].name) == 0) run = works[i].run;
  if (!run) {
    fputs("usage: messages send|sendrecv|bcast|allreduce COUNT REPEATS\n", stderr);
    return 2;
  }

  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  count = atoi(argv[2]);
  repeats = atoi(argv[3]);
  a = allocate_huge(count * sizeof *a);
  b = allocate_huge(count * sizeof *b);
  for (int i = 0; i < count; i++) a[i] = input_value(i, 1);
  double seconds = measure(run, NULL);
  if (rank == 0) {
    print_digest(b, count);
    print_seconds(seconds);
  }
  MPI_Finalize();
}
