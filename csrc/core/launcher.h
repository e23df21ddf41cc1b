// What mpirun or srun says of this process's place on its machine. Asking MPI would take a
// collective call, which a C rank in the same job does not make. Both modules include this.
#pragma once

#include <limits.h>
#include <stdlib.h>

// A variable of the environment that starts with a count.
static inline int pl_launcher_number(const char *name, int fallback) {
  const char *text = getenv(name);
  char *end = nullptr;
  long number = text ? strtol(text, &end, 10) : -1;
  return end == text || number < 0 || number > INT_MAX ? fallback : (int)number;
}

typedef struct {
  int rank, size; // among the ranks on this machine; `size` is 0 without a launcher
} pl_local_ranks;

// Slurm lists the tasks of each node, as "4(x2),3".
static inline int pl_slurm_tasks_here() {
  char *at = getenv("SLURM_STEP_TASKS_PER_NODE");
  for (long node = pl_launcher_number("SLURM_NODEID", 0); at; at = *at == ',' ? at + 1 : nullptr) {
    long tasks = strtol(at, &at, 10), nodes = 1;
    if (at[0] == '(' && at[1] == 'x') nodes = strtol(at + 2, &at, 10);
    if (*at == ')') at++;
    if (nodes < 1 || tasks < 1 || tasks > INT_MAX) break;
    if (node < nodes) return (int)tasks;
    node -= nodes;
  }
  return 0;
}

static inline pl_local_ranks pl_find_local_ranks() {
  const pl_local_ranks claims[] = {
      {pl_launcher_number("OMPI_COMM_WORLD_LOCAL_RANK", 0),
       pl_launcher_number("OMPI_COMM_WORLD_LOCAL_SIZE", 0)},
      {pl_launcher_number("MPI_LOCALRANKID", 0), pl_launcher_number("MPI_LOCALNRANKS", 0)},
      {pl_launcher_number("SLURM_LOCALID", 0), pl_slurm_tasks_here()}};
  for (int i = 0; i < 3; i++)
    if (claims[i].rank < claims[i].size) return claims[i];
  return (pl_local_ranks){0, 0};
}
