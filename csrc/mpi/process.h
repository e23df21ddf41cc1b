// The life of MPI in this process. Only one thread calls it, from any of its Lua states, so what
// this folder keeps for the process needs no lock.
#pragma once

#include <mpi.h>
#include <parlua.h>

typedef struct {
  const parlua_api *arrays;
  bool has_ended;
  bool is_hosted;  // the host program started MPI, and keeps its error handler
  bool is_mixed;   // the job has several programs, so some ranks may be C
  bool calls_back; // MPI advances our requests while it blocks
  int largest_tag;
  int gpu_flag; // PARLUA_ON_GPU if MPI takes a GPU's addresses
  char processor_name[MPI_MAX_PROCESSOR_NAME];
} pl_mpi_process;

extern pl_mpi_process pl_mpi;

// Starts MPI unless it is running.
void pl_mpi_start(lua_State *L);
// Whether this thread may call MPI now; and the same as an error.
bool pl_mpi_is_usable();
void pl_mpi_check_usable(lua_State *L);
// Ends every rank.
[[noreturn]] void pl_mpi_abort(int status);

// cores.c: gives this rank its share of the machine's cores.
void pl_share_cores();
