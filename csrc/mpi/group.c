// New communicators: duplicates, splits and Cartesian grids.
#include "mpi/arguments.h"
#include "mpi/collective.h"

#include <limits.h>

// MPI's own calls here block. Where it does not call back, a barrier serves receives first.
static pl_comm *begin_child(lua_State *L) {
  pl_comm *comm = pl_check_comm(L);
  if (!pl_mpi.calls_back && !pl_mpi.is_mixed) {
    lua_getfield(L, 1, "barrier");
    lua_pushvalue(L, 1);
    lua_call(L, 1, 0);
  }
  pl_begin_turn(L, comm, PL_MEETS_TO_SPLIT);
  return comm;
}

static int push_child(lua_State *L, int code, const MPI_Comm *child) {
  pl_comm *parent = pl_check_comm(L);
  pl_end_turn(parent);
  pl_mpi_check(L, code);
  pl_push_new_comm(L, *child, parent);
  return 1;
}

static int comm_dup(lua_State *L) {
  MPI_Comm child;
  return push_child(L, MPI_Comm_dup(begin_child(L)->handle, &child), &child);
}

static int comm_split(lua_State *L) {
  pl_check_comm(L);
  int color = lua_toboolean(L, 2) ? pl_check_int(L, 2, "color", 0, INT_MAX) : MPI_UNDEFINED;
  int key = lua_isnoneornil(L, 3) ? 0 : pl_check_int(L, 3, "key", INT_MIN, INT_MAX);
  MPI_Comm child;
  return push_child(L, MPI_Comm_split(begin_child(L)->handle, color, key, &child), &child);
}

static int comm_split_by_machine(lua_State *L) {
  MPI_Comm parent = begin_child(L)->handle, child;
  return push_child(L, MPI_Comm_split_type(parent, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &child),
                    &child);
}

// ---- Grids

static void read_switches(lua_State *L, int index, const char *what, int axes, int *switches) {
  pl_check_length(L, index, what, axes, "axis");
  for (int axis = 0; axis < axes; axis++, lua_pop(L, 1)) {
    lua_rawgeti(L, index, axis + 1);
    switches[axis] = pl_check_switch(L, -1, what);
  }
}

static void read_dims(lua_State *L, int index, const pl_comm *comm, pl_grid *grid) {
  size_t axes = lua_istable(L, index) ? lua_rawlen(L, index) : 0;
  if (axes < 1 || axes > PL_MAX_GRID_AXES)
    pl_mpi_expected(L, index, "dims", "a list of 1 to 8 sizes, with 0 for those left to MPI");
  grid->axes = (int)axes;
  int64_t ranks = 1;
  bool is_open = false;
  for (int axis = 0; axis < grid->axes; axis++, lua_pop(L, 1)) {
    lua_rawgeti(L, index, axis + 1);
    int size = grid->dims[axis] = pl_check_int(L, -1, "dims", 0, INT_MAX);
    is_open |= size == 0;
    ranks *= size > 0 ? size : 1;
    if (ranks > comm->size)
      pl_mpi_error(L, "dims: expected a grid of at most the %d ranks there are, got %I or more",
                   comm->size, (lua_Integer)ranks);
  }
  if (!is_open) return;
  if (comm->size % ranks != 0)
    pl_mpi_error(L, "dims: expected sizes whose product divides the %d ranks, got %I", comm->size,
                 (lua_Integer)ranks);
  pl_mpi_check(L, MPI_Dims_create(comm->size, grid->axes, grid->dims));
}

static int comm_cart(lua_State *L) {
  enum { OPTIONS = 2, DIMS, PERIODS };
  pl_comm *comm = pl_check_comm(L);
  lua_settop(L, OPTIONS);
  if (!lua_istable(L, OPTIONS)) pl_mpi_expected(L, OPTIONS, "cart", "options with dims");
  pl_mpi_check_options(L, OPTIONS, (const char *[]){"dims", "periods", nullptr});
  pl_get_field(L, OPTIONS, "dims");
  pl_get_field(L, OPTIONS, "periods");
  pl_grid grid = {};
  read_dims(L, DIMS, comm, &grid);
  if (lua_isboolean(L, PERIODS) || lua_isnil(L, PERIODS))
    for (int axis = 0; axis < grid.axes; axis++) grid.periods[axis] = lua_toboolean(L, PERIODS);
  else
    read_switches(L, PERIODS, "periods", grid.axes, grid.periods);

  pl_intent intent = {.call = PL_CART, .kind = PL_GRID, .form.ndim = grid.axes};
  for (int axis = 0; axis < grid.axes; axis++)
    intent.form.shape[axis] = grid.periods[axis] ? -grid.dims[axis] : grid.dims[axis];
  if (!pl_mpi.is_mixed) pl_agree_now(L, comm, &intent, (pl_proposal){});
  MPI_Comm parent = begin_child(L)->handle, child;
  return push_child(L, MPI_Cart_create(parent, grid.axes, grid.dims, grid.periods, false, &child),
                    &child);
}

static const pl_comm *check_grid(lua_State *L) {
  const pl_comm *comm = pl_check_comm(L);
  if (comm->grid.axes == 0)
    pl_mpi_error(L, "expected a grid, as cart makes, got a plain communicator");
  return comm;
}

static void push_neighbour(lua_State *L, int rank) {
  if (rank == MPI_PROC_NULL)
    lua_pushboolean(L, false);
  else
    lua_pushinteger(L, rank);
}

static int grid_shift(lua_State *L) {
  const pl_comm *comm = check_grid(L);
  int axis = pl_check_int(L, 2, "axis", 1, comm->grid.axes) - 1, source, dest;
  int step = lua_isnoneornil(L, 3) ? 1 : pl_check_int(L, 3, "step", INT_MIN / 2, INT_MAX / 2);
  pl_mpi_check(L, MPI_Cart_shift(comm->handle, axis, step, &source, &dest));
  push_neighbour(L, source);
  push_neighbour(L, dest);
  return 2;
}

static int grid_rank_at(lua_State *L) {
  const pl_comm *comm = check_grid(L);
  const pl_grid *grid = &comm->grid;
  int coords[PL_MAX_GRID_AXES], rank = MPI_PROC_NULL;
  bool is_inside = true;
  pl_check_length(L, 2, "coords", grid->axes, "axis");
  for (int axis = 0; axis < grid->axes; axis++, lua_pop(L, 1)) {
    lua_rawgeti(L, 2, axis + 1);
    int at = coords[axis] = pl_check_int(L, -1, "coords", INT_MIN, INT_MAX);
    is_inside &= grid->periods[axis] || (at >= 0 && at < grid->dims[axis]);
  }
  if (is_inside) pl_mpi_check(L, MPI_Cart_rank(comm->handle, coords, &rank));
  push_neighbour(L, rank);
  return 1;
}

static int grid_coords_of(lua_State *L) {
  const pl_comm *comm = check_grid(L);
  int coords[PL_MAX_GRID_AXES], rank = pl_check_rank(L, 2, "rank", comm);
  pl_mpi_check(L, MPI_Cart_coords(comm->handle, rank, comm->grid.axes, coords));
  lua_createtable(L, comm->grid.axes, 0);
  for (int axis = 0; axis < comm->grid.axes; axis++) {
    lua_pushinteger(L, coords[axis]);
    lua_rawseti(L, -2, axis + 1);
  }
  return 1;
}

static int grid_sub(lua_State *L) {
  int kept[PL_MAX_GRID_AXES];
  read_switches(L, 2, "keep", check_grid(L)->grid.axes, kept);
  MPI_Comm child;
  return push_child(L, MPI_Cart_sub(begin_child(L)->handle, kept, &child), &child);
}

const luaL_Reg pl_group_methods[] = {{"dup", comm_dup},
                                     {"split", comm_split},
                                     {"split_by_machine", comm_split_by_machine},
                                     {"cart", comm_cart},
                                     {"shift", grid_shift},
                                     {"rank_at", grid_rank_at},
                                     {"coords_of", grid_coords_of},
                                     {"sub", grid_sub},
                                     {}};
