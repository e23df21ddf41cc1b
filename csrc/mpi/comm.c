// The communicator object.
#include "mpi/arguments.h"
#include "mpi/inbox.h"
#include "state/sharing.h"

#include <stdlib.h>
#include <string.h>

#define COMM_TYPE "parlua.communicator"

// ---- The process's side

// Those whose last reference went on a thread that may not call MPI.
static pl_comm *_Atomic dropped;

pl_comm *pl_oldest_comm;

// The link that points to it. nullptr finds the list's end.
static pl_comm **link_to(const pl_comm *comm) {
  pl_comm **link = &pl_oldest_comm;
  while (*link != comm) link = &(*link)->next;
  return link;
}

static void destroy(pl_comm *comm) {
  *link_to(comm) = comm->next;
  pl_inbox_clear(comm);
  if (comm->handle != MPI_COMM_WORLD && comm->handle != MPI_COMM_SELF) MPI_Comm_free(&comm->handle);
  if (comm->inner) destroy(comm->inner);
  free(comm);
}

static void destroy_dropped() {
  for (pl_comm *comm = atomic_exchange(&dropped, nullptr), *next; comm; comm = next) {
    next = comm->next_dropped;
    destroy(comm);
  }
}

pl_comm *pl_comm_new(MPI_Comm handle, const pl_comm *parent) {
  destroy_dropped();
  pl_comm *comm = malloc(sizeof *comm);
  if (!comm) return nullptr;
  *comm = (pl_comm){.handle = handle, .references = 1};
  if (parent) comm->id = pl_mix(parent->id, parent->collectives_begun);
  *link_to(nullptr) = comm;
  MPI_Comm_rank(handle, &comm->rank);
  MPI_Comm_size(handle, &comm->size);
  int topology;
  MPI_Topo_test(handle, &topology);
  pl_grid *grid = &comm->grid;
  if (topology == MPI_CART) MPI_Cartdim_get(handle, &grid->axes);
  if (grid->axes > 0) MPI_Cart_get(handle, grid->axes, grid->dims, grid->periods, grid->coords);
  return comm;
}

pl_comm *pl_comm_retain(pl_comm *comm) {
  atomic_fetch_add_explicit(&comm->references, 1, memory_order_relaxed);
  return comm;
}

// This may run inside a call of MPI's, so MPI hears of it when the next communicator is made.
void pl_comm_release(pl_comm *comm) {
  if (!comm || --comm->references > 0) return;
  comm->next_dropped = dropped;
  while (!atomic_compare_exchange_weak(&dropped, &comm->next_dropped, comm)) {
  }
}

// ---- Handles

// Its address marks a handle, which is so known without a trip to the registry.
static const char handle_tag;

typedef struct {
  const void *tag;
  pl_comm *comm; // nullptr once closed
} handle;

static handle *check_handle(lua_State *L) {
  handle *found = lua_touserdata(L, 1);
  if (!found || lua_rawlen(L, 1) != sizeof *found || found->tag != &handle_tag)
    pl_mpi_error(L,
                 "expected a communicator, got %s; call methods with a colon, as world:barrier()",
                 luaL_typename(L, 1));
  return found;
}

pl_comm *pl_check_comm(lua_State *L) {
  pl_comm *comm = check_handle(L)->comm;
  if (!comm) pl_mpi_error(L, "the communicator has been closed");
  pl_mpi_check_usable(L);
  return comm;
}

static int comm_close(lua_State *L) {
  handle *self = check_handle(L);
  const pl_comm *comm = self->comm;
  bool lasts = comm && (comm->handle == MPI_COMM_WORLD || comm->handle == MPI_COMM_SELF);
  if (!(lasts ? pl_is_being_collected(L) : pl_may_release(L))) return 0;
  pl_comm_release(self->comm);
  self->comm = nullptr;
  return 0;
}

static int comm_tostring(lua_State *L) {
  const pl_comm *comm = check_handle(L)->comm;
  if (!comm) {
    lua_pushliteral(L, "closed communicator");
    return 1;
  }
  lua_pushfstring(L, "communicator (rank %d of %d", comm->rank, comm->size);
  for (int axis = 0; axis < comm->grid.axes; axis++)
    lua_pushfstring(L, axis ? " x %d" : ", in a grid of %d", comm->grid.dims[axis]);
  lua_pushliteral(L, ")");
  lua_concat(L, comm->grid.axes + 2);
  return 1;
}

static int comm_abort(lua_State *L) {
  check_handle(L);
  if (pl_mpi.has_ended) pl_mpi_check_usable(L);
  pl_mpi_abort(lua_isnoneornil(L, 2) ? 1 : pl_check_int(L, 2, "status", 0, 255));
}

static const luaL_Reg metamethods[] = {
    {"__gc", comm_close}, {"__close", comm_close}, {"__tostring", comm_tostring}, {}};

// The registry's table is the metatable of every handle's fields.
void pl_open_comms(lua_State *L) {
  static const luaL_Reg own[] = {{"close", comm_close}, {"abort", comm_abort}, {}};
  const luaL_Reg *const lists[] = {own,
                                   pl_group_methods,
                                   pl_point_methods,
                                   pl_reduce_methods,
                                   pl_spread_methods,
                                   pl_deal_methods,
                                   nullptr};
  if (pl_start_metatable(L, COMM_TYPE)) {
    lua_createtable(L, 0, 64);
    for (int i = 0; lists[i]; i++) luaL_setfuncs(L, lists[i], 0);
    lua_pushvalue(L, -1);
    lua_setfield(L, -3, "methods");
    lua_setfield(L, -2, "__index");
    pl_finish_metatable(L, COMM_TYPE);
  }
  lua_getfield(L, -1, "methods");
  lua_remove(L, -2);
}

static void set_list(lua_State *L, const char *name, const int *values, int count, bool as_truth) {
  lua_createtable(L, count, 0);
  for (int i = 0; i < count; i++) {
    if (as_truth)
      lua_pushboolean(L, values[i]);
    else
      lua_pushinteger(L, values[i]);
    lua_rawseti(L, -2, i + 1);
  }
  lua_setfield(L, -2, name);
}

static void push_fields(lua_State *L, const pl_comm *comm) {
  lua_newtable(L);
  lua_pushinteger(L, comm->rank);
  lua_setfield(L, -2, "rank");
  lua_pushinteger(L, comm->size);
  lua_setfield(L, -2, "size");
  const pl_grid *grid = &comm->grid;
  if (grid->axes > 0) {
    set_list(L, "dims", grid->dims, grid->axes, false);
    set_list(L, "periods", grid->periods, grid->axes, true);
    set_list(L, "coords", grid->coords, grid->axes, false);
  }
  luaL_setmetatable(L, COMM_TYPE);
}

static void *hold_comm(lua_State *L, int index) {
  pl_comm *comm = ((handle *)lua_touserdata(L, index))->comm;
  return comm ? pl_comm_retain(comm) : nullptr;
}

static void push_held_comm(lua_State *L, void *comm);
static void release_held_comm(void *comm) { pl_comm_release(comm); }

// Each has a metatable of its own, so that Lua finds a field or a method without calling C.
static handle *push_handle(lua_State *L) {
  static const pl_sharing sharing = {hold_comm, push_held_comm, release_held_comm};
  handle *made = lua_newuserdatauv(L, sizeof *made, 0);
  *made = (handle){.tag = &handle_tag};
  lua_newtable(L);
  luaL_setfuncs(L, metamethods, 0);
  lua_pushliteral(L, COMM_TYPE);
  lua_setfield(L, -2, "__name");
  lua_pushlightuserdata(L, (void *)&sharing);
  lua_setfield(L, -2, PL_SHARING_FIELD);
  pl_open_comms(L);
  lua_setfield(L, -2, "methods");
  lua_setmetatable(L, -2);
  return made;
}

static void set_fields(lua_State *L, const pl_comm *comm) {
  lua_getmetatable(L, -1);
  push_fields(L, comm);
  lua_setfield(L, -2, "__index");
  lua_pop(L, 1);
}

void pl_push_comm(lua_State *L, pl_comm *comm) {
  handle *made = push_handle(L);
  made->comm = pl_comm_retain(comm);
  set_fields(L, comm);
}

// The Lua module adds methods, and this state may not have loaded it yet.
static void push_held_comm(lua_State *L, void *comm) {
  pl_require(L, "parlua.mpi");
  lua_pop(L, 1);
  if (comm)
    pl_push_comm(L, comm);
  else
    push_handle(L);
}

void pl_push_new_comm(lua_State *L, MPI_Comm raw, const pl_comm *parent) {
  if (raw == MPI_COMM_NULL) {
    lua_pushnil(L);
    return;
  }
  MPI_Comm_set_errhandler(raw, MPI_ERRORS_RETURN);
  handle *made = push_handle(L);
  made->comm = pl_comm_new(raw, parent);
  if (!made->comm) pl_mpi_error(L, "out of memory");
  set_fields(L, made->comm);
}
