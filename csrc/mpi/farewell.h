// A rank that ends with success says farewell, and a wait that has grown long looks for that. One
// that is long in a collective says so too. These notices are names that mpirun keeps, not
// messages, so a C rank never meets one.
#pragma once

#include "mpi/comm.h"

// Whom a collective waits for. Other waits name a rank, MPI_ANY_SOURCE or MPI_PROC_NULL.
enum { PL_EVERY_RANK = INT32_MIN };

// Once MPI has started, and as it ends. The second waits for the other Lua ranks.
void pl_say_hello();
void pl_say_farewell();

// The length of one wait. It starts as zeros.
typedef struct {
  unsigned rounds;
  double began, next_look;
} pl_vigil;

bool pl_is_time_to_look(pl_vigil *vigil);
// Is called in each round of the wait. True a few times a second at most, and never at first.
static inline bool pl_looks_up(pl_vigil *vigil) {
  return ++vigil->rounds % 64 == 0 && pl_is_time_to_look(vigil);
}

// Why a wait for `peer` would never end; or nullptr. This asks mpirun, which is slow.
const char *pl_why_forsaken(const pl_comm *comm, int peer);

// MPI cannot call a collective off, so this shows the error and ends the job. `L` may be nullptr.
[[noreturn]] void pl_give_up(lua_State *L, const char *reason);

// ---- Blocking collectives, which are watched from inside MPI's own wait

// MPI's calls that end on no rank until all have begun them. Only those of one sort meet.
typedef enum {
  PL_NO_MEETING,
  PL_MEETS_TO_AGREE,
  PL_MEETS_AT_BARRIER,
  PL_MEETS_TO_SPLIT
} pl_meeting;

typedef struct {
  lua_State *L;
  const pl_comm *comm; // nullptr between calls
  pl_meeting meeting;
  bool is_posted;
  pl_vigil vigil;
} pl_blockage;

extern pl_blockage pl_blocked;

static inline void pl_begin_blocking(lua_State *L, const pl_comm *comm, pl_meeting meeting) {
  pl_blocked = (pl_blockage){.L = L, .comm = comm, .meeting = meeting};
}
static inline void pl_end_blocking() { pl_blocked.comm = nullptr; }

// Ends the job if the call would never end.
void pl_examine_blocked();
static inline void pl_watch_blocked() {
  if (pl_blocked.comm && pl_looks_up(&pl_blocked.vigil)) pl_examine_blocked();
}
