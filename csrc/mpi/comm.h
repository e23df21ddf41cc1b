// Communicators. They belong to the process; each Lua state has handles to them.
#pragma once

#include "mpi/process.h"

#include <stdatomic.h>

enum { PL_MAX_GRID_AXES = 8 };

typedef struct {
  int axes; // 0 for a communicator that is no grid
  int dims[PL_MAX_GRID_AXES], periods[PL_MAX_GRID_AXES], coords[PL_MAX_GRID_AXES];
} pl_grid;

// A step of a hash. It is a bijection of either argument.
static inline uint64_t pl_mix(uint64_t hash, uint64_t word) {
  hash = (hash ^ word) * UINT64_C(0xbf58476d1ce4e5b9);
  hash = (hash ^ hash >> 31) * UINT64_C(0x94d049bb133111eb);
  return hash ^ hash >> 29;
}

typedef struct pl_comm {
  MPI_Comm handle;
  int rank, size;
  pl_grid grid;
  atomic_int references; // from handles and requests
  struct pl_comm *next, *next_dropped;
  uint64_t id; // the same on all its ranks

  int waiting;                          // receives that MPI does not know of; see inbox.h
  struct pl_arrival *inbox, *inbox_end; // messages that a probe has taken from MPI
  unsigned silent_round;                // the last pl_round in which no message at all had come
  unsigned collectives_begun, collectives_ended;
  struct pl_comm *inner; // a duplicate for the messages of collectives, made at first need
} pl_comm;

// The list of all of them.
extern pl_comm *pl_oldest_comm;

// Takes over the handle, which the latest collective call on `parent` has made. That is nullptr for
// MPI's own. Gives nullptr where memory has run out.
pl_comm *pl_comm_new(MPI_Comm handle, const pl_comm *parent);
pl_comm *pl_comm_retain(pl_comm *comm);
// From any thread.
void pl_comm_release(pl_comm *comm);

// Pushes a handle, with a reference of its own.
void pl_push_comm(lua_State *L, pl_comm *comm);
// The same for a new communicator of MPI's; nil for MPI_COMM_NULL.
void pl_push_new_comm(lua_State *L, MPI_Comm handle, const pl_comm *parent);
// The object of a method call, which this thread may use now.
pl_comm *pl_check_comm(lua_State *L);
// Pushes the table of methods.
void pl_open_comms(lua_State *L);

// Each file's methods.
extern const luaL_Reg pl_group_methods[], pl_point_methods[], pl_reduce_methods[],
    pl_spread_methods[], pl_deal_methods[];
