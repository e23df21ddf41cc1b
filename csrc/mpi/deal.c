// scatter, gather and alltoall of values. Each value is an ordinary message, on a duplicate of the
// communicator where no receive of the user's can meet it.
#include "mpi/arguments.h"
#include "mpi/collective.h"
#include "mpi/transfer.h"

#include <stdlib.h>

typedef struct {
  pl_send *send;
  pl_receive *receive;
} pairing;

typedef struct {
  pl_collective collective;
  pl_message *outgoing; // by rank; with no envelope where nothing goes
  pairing *links;
  int awaited;
} dealing;

static bool receives_from(const pl_collective *collective, int source) {
  switch (collective->intent.call) {
  case PL_SCATTER: return source == collective->intent.root;
  case PL_ALLTOALL: return true;
  default: return collective->request.comm->rank == collective->intent.root;
  }
}

// ---- Arguments

// Pushes array[{{first, last}}].
static void push_rows(lua_State *L, int64_t first, int64_t last) {
  lua_createtable(L, 1, 0);
  lua_createtable(L, 2, 0);
  lua_pushinteger(L, last < first ? 1 : first);
  lua_rawseti(L, -2, 1);
  lua_pushinteger(L, last < first ? 0 : last);
  lua_rawseti(L, -2, 2);
  lua_rawseti(L, -2, 1);
  lua_gettable(L, PL_VALUE);
}

// Replaces the array with a list of its rows' runs. The first ranks get the rows that are over.
static void split_rows(lua_State *L, const pl_comm *comm) {
  pl_form form = pl_check_form(L, PL_VALUE, "values");
  if (form.ndim == 0) pl_mpi_error(L, "expected an array with rows, got one with no axes");
  const int *rows = pl_push_rows(L, comm);
  int64_t total = form.shape[0], taken = 0;
  for (int rank = 0; rows && rank < comm->size; rank++) taken += rows[rank];
  if (rows && taken != total)
    pl_mpi_error(L, "rows: expected a sum of %I, got %I", (lua_Integer)total, (lua_Integer)taken);
  lua_createtable(L, comm->size, 0);
  int64_t first = 1;
  for (int rank = 0; rank < comm->size; rank++) {
    int64_t count = rows ? rows[rank] : total / comm->size + (rank < total % comm->size);
    push_rows(L, first, first + count - 1);
    lua_rawseti(L, -2, rank + 1);
    first += count;
  }
  lua_replace(L, PL_VALUE);
}

static void pack_list(lua_State *L, dealing *self) {
  const pl_comm *comm = self->collective.request.comm;
  if (pl_mpi.arrays->is_array(L, PL_VALUE)) split_rows(L, comm);
  pl_check_length(L, PL_VALUE, "values", comm->size, "rank, or an array");
  for (int rank = 0; rank < comm->size; rank++, lua_pop(L, 2)) {
    const char *subject = lua_pushfstring(L, "values[%d]", rank + 1);
    lua_rawgeti(L, PL_VALUE, rank + 1);
    pl_message_pack(L, -1, subject, pl_mpi.gpu_flag, &self->outgoing[rank]);
  }
}

static void prepare(lua_State *L, pl_collective *collective) {
  dealing *self = (dealing *)collective;
  const pl_comm *comm = collective->request.comm;
  pl_intent *intent = &collective->intent;
  self->outgoing = calloc((size_t)comm->size, sizeof *self->outgoing);
  self->links = calloc((size_t)comm->size, sizeof *self->links);
  if (!self->outgoing || !self->links) pl_mpi_error(L, "out of memory");
  if (intent->call == PL_REDUCE) intent->operation = PL_FUNCTION;
  bool is_root = comm->rank == intent->root;
  if (intent->call == PL_GATHER && is_root && lua_toboolean(L, PL_OUT))
    collective->own.integer = 1; // see comm_gather
  else if (intent->call == PL_GATHER || intent->call == PL_REDUCE)
    pl_message_pack(L, PL_VALUE, "the value", pl_mpi.gpu_flag, &self->outgoing[intent->root]);
  else if (intent->call == PL_ALLTOALL || is_root)
    pack_list(L, self);
}

// ---- Steps

static pl_progress open_inner(pl_request *request) {
  pl_comm *comm = request->comm;
  if (comm->inner) return PL_GOES_ON;
  MPI_Comm handle;
  pl_note_code(request, MPI_Comm_dup(comm->handle, &handle));
  if (request->code != MPI_SUCCESS) return PL_ENDS;
  comm->inner = pl_comm_new(handle, comm);
  return comm->inner ? PL_GOES_ON : pl_fail_request(request, "out of memory");
}

// Each rank starts with its neighbours, so that they do not all turn to one rank at once.
static pl_progress start_links(dealing *self) {
  pl_request *request = &self->collective.request;
  pl_comm *inner = request->comm->inner;
  for (int i = 0; i < inner->size; i++) {
    int dest = (inner->rank + i) % inner->size;
    if (!self->outgoing[dest].envelope) continue;
    pl_send *send = (pl_send *)pl_request_new(&pl_send_kind, inner, request->name);
    if (!(self->links[dest].send = send)) return pl_fail_request(request, "out of memory");
    send->dest = dest;
    send->message = self->outgoing[dest];
    self->outgoing[dest] = (pl_message){};
    pl_request_start(&send->request);
  }
  for (int source = 0; source < inner->size; source++) {
    if (!receives_from(&self->collective, source)) continue;
    pl_receive *receive = (pl_receive *)pl_request_new(&pl_receive_kind, inner, request->name);
    if (!(self->links[source].receive = receive)) return pl_fail_request(request, "out of memory");
    pl_receive_start(receive, (pl_address){source, 0});
  }
  return PL_GOES_ON;
}

static pl_progress await_links(dealing *self) {
  pl_request *request = &self->collective.request;
  for (; self->awaited < request->comm->size; self->awaited++) {
    const pairing *next = &self->links[self->awaited];
    if (!pl_has_ended(request, (pl_request *)next->send) ||
        !pl_has_ended(request, (pl_request *)next->receive))
      return request->failure ? PL_ENDS : PL_STALLS;
  }
  return PL_ENDS;
}

static pl_progress proceed(pl_collective *collective) {
  if (collective->all.integer != 0) return PL_ENDS;
  if (collective->stage == 2) return await_links((dealing *)collective);
  return collective->stage++ == 0 ? open_inner(&collective->request)
                                  : start_links((dealing *)collective);
}

// ---- Results

static void deliver(lua_State *L, pl_request *request, int index) {
  dealing *self = (dealing *)request;
  const pl_intent *intent = &self->collective.intent;
  if (intent->call == PL_SCATTER) {
    pl_push_message(L, &self->links[intent->root].receive->message);
  } else if (self->links[0].receive) {
    lua_createtable(L, request->comm->size, 0);
    for (int rank = 0; rank < request->comm->size; rank++) {
      pl_push_message(L, &self->links[rank].receive->message);
      lua_rawseti(L, -2, rank + 1);
    }
  } else {
    lua_pushnil(L);
  }
  lua_pushnil(L);
}

static void release(pl_request *request) {
  dealing *self = (dealing *)request;
  for (int rank = 0; self->outgoing && self->links && rank < request->comm->size; rank++) {
    pl_message_release(&self->outgoing[rank]);
    pl_request_drop((pl_request *)self->links[rank].send);
    pl_request_drop((pl_request *)self->links[rank].receive);
  }
  free(self->outgoing);
  free(self->links);
}

static const pl_collective_kind kind = {PL_COLLECTIVE_KIND(dealing, deliver, release), prepare,
                                        proceed};

int pl_reduce_to_root_by_function(lua_State *L) {
  pl_collective_call(L, &kind, PL_REDUCE, true);
  if (!lua_isnil(L, -1)) pl_fold(L, PL_OPERATION, pl_check_comm(L)->size);
  return 1;
}

static int deal(lua_State *L, pl_call call) {
  return pl_collective_arguments(L, call) ? pl_move_rows(L, call)
                                          : pl_collective_call(L, &kind, call, true);
}

static int comm_scatter(lua_State *L) { return deal(L, PL_SCATTER); }
static int comm_alltoall(lua_State *L) { return deal(L, PL_ALLTOALL); }

// Only the root has an `out`, so the others learn of it from the agreement.
static int comm_gather(lua_State *L) {
  if (pl_collective_arguments(L, PL_GATHER) && !pl_collective_is_checked(L, PL_GATHER))
    return pl_move_rows(L, PL_GATHER);
  bool is_bare = pl_collective_start(L, &kind, PL_GATHER, true)->all.integer != 0;
  pl_push_results(L, PL_HANDLE);
  lua_pop(L, 1);
  return is_bare ? pl_move_rows(L, PL_GATHER) : 1;
}

const luaL_Reg pl_deal_methods[] = {
    {"scatter", comm_scatter}, {"gather", comm_gather}, {"alltoall", comm_alltoall}, {}};
