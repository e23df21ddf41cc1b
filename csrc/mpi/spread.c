// The collectives that give every rank the same: barrier, bcast, allgather, and reductions by a
// Lua function. The envelopes go first, and then each part is broadcast by its owner.
#include "mpi/arguments.h"
#include "mpi/collective.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

static pl_progress broadcast_piece(pl_collective *collective, char *data, int64_t count,
                                   DLDataType type, int root, int64_t *done) {
  int piece = pl_next_piece(count - *done);
  data += *done * pl_element_bytes(type);
  *done += piece;
  return PL_COLLECT(collective, MPI_Bcast, MPI_Ibcast, data, piece, pl_element_type(type), root);
}

// ---- Values

enum { SIZES, ENVELOPES, HEADERS, PART_SIZE, PART_ROOM, PART_BYTES };

typedef struct {
  pl_collective collective;
  int first, count;     // the ranks that have a value
  pl_message *messages; // one for each of them
  int *sizes, *starts;  // of their envelopes
  char *envelopes;
  int owner, part; // the one on its way
  int64_t bytes, done;
} spreading;

static pl_message *own_message(spreading *self) {
  int at = self->collective.request.comm->rank - self->first;
  return at >= 0 && at < self->count ? &self->messages[at] : nullptr;
}

static void prepare(lua_State *L, pl_collective *collective) {
  spreading *self = (spreading *)collective;
  bool is_bcast = collective->intent.call == PL_BCAST;
  int count = is_bcast ? 1 : collective->request.comm->size;
  self->messages = calloc((size_t)count, sizeof *self->messages);
  self->sizes = calloc(2 * (size_t)count, sizeof *self->sizes);
  if (!self->messages || !self->sizes) pl_mpi_error(L, "out of memory");
  self->first = collective->intent.root;
  self->count = count;
  self->starts = self->sizes + count;
  if (pl_is_reduction(collective->intent.call)) collective->intent.operation = PL_FUNCTION;

  pl_message *own = own_message(self);
  if (!own) return;
  // In a list, a rank's own arrays are copies like the others.
  pl_message_pack(L, PL_VALUE, "the value", is_bcast && collective->blocks ? 0 : PARLUA_COPY, own);
  collective->own.integer = own->size;
  lua_pushvalue(L, is_bcast ? PL_VALUE : PL_OPERATION);
  lua_setiuservalue(L, PL_HANDLE, PL_KEPT);
}

static pl_progress lack_memory(spreading *self) {
  return pl_fail_request(&self->collective.request, "out of memory");
}

static pl_progress exchange_sizes(spreading *self) {
  self->sizes[0] = (int)self->collective.all.integer;
  if (self->count == 1) return PL_GOES_ON;
  return PL_COLLECT(&self->collective, MPI_Allgather, MPI_Iallgather, &own_message(self)->size, 1,
                    MPI_INT, self->sizes, 1, MPI_INT);
}

static pl_progress exchange_envelopes(spreading *self) {
  pl_collective *collective = &self->collective;
  const pl_message *own = own_message(self);
  int64_t total = collective->all.integer;
  if (total > INT_MAX || !(self->envelopes = malloc((size_t)total))) return lack_memory(self);
  for (int i = 1; i < self->count; i++) self->starts[i] = self->starts[i - 1] + self->sizes[i - 1];
  if (self->count > 1)
    return PL_COLLECT(collective, MPI_Allgatherv, MPI_Iallgatherv, own->envelope, own->size,
                      MPI_BYTE, self->envelopes, self->sizes, self->starts, MPI_BYTE);
  if (own) memcpy(self->envelopes, own->envelope, (size_t)own->size);
  return PL_COLLECT(collective, MPI_Bcast, MPI_Ibcast, self->envelopes, (int)total, MPI_BYTE,
                    self->first);
}

static pl_progress read_envelopes(spreading *self) {
  for (int i = 0; i < self->count; i++) {
    const char *envelope = self->envelopes + self->starts[i];
    pl_message *message = &self->messages[i];
    pl_header header;
    if (!pl_read_header(envelope, self->sizes[i], &header))
      return pl_fail_request(&self->collective.request,
                             "expected a value from rank %d, got damaged bytes", self->first + i);
    if (!message->envelope && !pl_message_set_envelope(message, envelope, self->sizes[i]))
      return lack_memory(self);
  }
  return PL_GOES_ON;
}

static int64_t parts_of(const pl_message *message) {
  pl_header header;
  return pl_read_header(message->envelope, message->size, &header) ? header.parts : 0;
}

static pl_progress announce_part(spreading *self) {
  while (self->owner < self->count && self->part == parts_of(&self->messages[self->owner])) {
    self->owner++;
    self->part = 0;
  }
  if (self->owner == self->count) return PL_ENDS;
  const pl_message *message = &self->messages[self->owner];
  if (self->part < message->parts) self->bytes = pl_block_bytes(message->part[self->part]);
  return PL_COLLECT(&self->collective, MPI_Bcast, MPI_Ibcast, &self->bytes, 1, MPI_INT64_T,
                    self->first + self->owner);
}

static pl_progress make_room(spreading *self) {
  pl_message *message = &self->messages[self->owner];
  self->done = 0;
  bool has_room =
      self->part < message->parts || pl_message_add(message, pl_mpi.arrays->allocate(self->bytes));
  return has_room ? PL_GOES_ON : lack_memory(self);
}

static pl_progress move_part(spreading *self) {
  char *data = pl_block_data(self->messages[self->owner].part[self->part]);
  broadcast_piece(&self->collective, data, self->bytes, (DLDataType){kDLUInt, 8, 1},
                  self->first + self->owner, &self->done);
  self->part += self->done == self->bytes;
  self->collective.stage = self->done == self->bytes ? PART_SIZE : PART_BYTES;
  return PL_GOES_ON;
}

static pl_progress proceed(pl_collective *collective) {
  static pl_progress (*const stages[])(spreading *) = {
      [SIZES] = exchange_sizes,    [ENVELOPES] = exchange_envelopes, [HEADERS] = read_envelopes,
      [PART_SIZE] = announce_part, [PART_ROOM] = make_room,          [PART_BYTES] = move_part};
  return stages[collective->stage++]((spreading *)collective);
}

void pl_fold(lua_State *L, int function, int count) {
  int list = lua_gettop(L);
  lua_rawgeti(L, list, 1);
  for (int i = 2; i <= count; i++) {
    lua_pushvalue(L, function);
    lua_insert(L, -2);
    lua_rawgeti(L, list, i);
    lua_call(L, 2, 1);
  }
  lua_remove(L, list);
}

static void deliver(lua_State *L, pl_request *request, int index) {
  spreading *self = (spreading *)request;
  pl_call call = self->collective.intent.call;
  lua_getiuservalue(L, index, PL_KEPT);
  if (call == PL_BCAST) {
    if (!own_message(self)) pl_push_message(L, self->messages);
  } else {
    int rank = request->comm->rank;
    int count = call == PL_SCAN ? rank + 1 : call == PL_EXSCAN ? rank : self->count;
    lua_createtable(L, count, 0);
    for (int i = 0; i < count; i++) {
      pl_push_message(L, &self->messages[i]);
      lua_rawseti(L, -2, i + 1);
    }
    if (pl_is_reduction(call)) pl_fold(L, lua_gettop(L) - 1, count);
  }
  lua_pushnil(L);
}

static void release(pl_request *request) {
  spreading *self = (spreading *)request;
  for (int i = 0; i < self->count; i++) pl_message_release(&self->messages[i]);
  free(self->messages);
  free(self->sizes);
  free(self->envelopes);
}

static const pl_collective_kind value_kind = {PL_COLLECTIVE_KIND(spreading, deliver, release),
                                              prepare, proceed};

int pl_reduce_by_function(lua_State *L, pl_call call, bool blocks) {
  return pl_collective_call(L, &value_kind, call, blocks);
}

// ---- bcast in place

typedef struct {
  pl_collective collective;
  pl_target target; // at the root, only its block and data are set
  int64_t done;
} bare_broadcast;

static bool is_root(const pl_collective *collective) {
  return collective->request.comm->rank == collective->intent.root;
}

static void prepare_bare(lua_State *L, pl_collective *collective) {
  pl_target *target = &((bare_broadcast *)collective)->target;
  collective->intent.kind = PL_ARRAY;
  collective->intent.form = pl_check_form(L, PL_OUT, "out");
  lua_pushvalue(L, PL_OUT);
  lua_setiuservalue(L, PL_HANDLE, PL_KEPT);
  // Open MPI's non-blocking collectives do not take a GPU's addresses.
  int flags = collective->blocks ? pl_mpi.gpu_flag : 0;
  if (!is_root(collective)) {
    pl_target_open(L, PL_OUT, "out", !collective->blocks, flags, target);
    return;
  }
  if (!lua_isnil(L, PL_VALUE) && !lua_rawequal(L, PL_VALUE, PL_OUT)) {
    pl_check_form_is(L, PL_VALUE, "value", &collective->intent.form);
    lua_getfield(L, PL_VALUE, "device");
    lua_getfield(L, PL_OUT, "device");
    if (!lua_rawequal(L, -1, -2)) pl_apply(L, PL_VALUE, "to", lua_tostring(L, -1));
    lua_getfield(L, PL_OUT, "assign");
    lua_pushvalue(L, PL_OUT);
    lua_pushvalue(L, PL_VALUE);
    lua_call(L, 2, 0);
  }
  target->block = pl_mpi.arrays->hold(L, PL_OUT, collective->blocks ? flags : PARLUA_COPY);
  target->data = pl_block_data(target->block);
}

static pl_progress proceed_bare(pl_collective *collective) {
  bare_broadcast *self = (bare_broadcast *)collective;
  const pl_form *form = &collective->intent.form;
  int64_t count = pl_count_elements(form->ndim, form->shape);
  if (collective->stage++ > 0 && self->done == count) return PL_ENDS;
  return broadcast_piece(collective, self->target.data, count, form->dtype, collective->intent.root,
                         &self->done);
}

static void deliver_bare(lua_State *L, pl_request *request, int index) {
  bare_broadcast *self = (bare_broadcast *)request;
  lua_getiuservalue(L, index, PL_KEPT);
  if (!is_root(&self->collective))
    pl_target_finish(L, -1, &self->target, pl_form_bytes(&self->target.form));
  lua_pushnil(L);
}

static void release_bare(pl_request *request) {
  pl_block_release(&((bare_broadcast *)request)->target.block);
}

static int bcast_as(lua_State *L, bool blocks) {
  static const pl_collective_kind bare_kind = {
      PL_COLLECTIVE_KIND(bare_broadcast, deliver_bare, release_bare), prepare_bare, proceed_bare};
  bool is_bare = pl_collective_arguments(L, PL_BCAST);
  return pl_collective_call(L, is_bare ? &bare_kind : &value_kind, PL_BCAST, blocks);
}

static int comm_bcast(lua_State *L) { return bcast_as(L, true); }
static int comm_ibcast(lua_State *L) { return bcast_as(L, false); }

static int comm_allgather(lua_State *L) {
  return pl_collective_arguments(L, PL_ALLGATHER)
             ? pl_move_rows(L, PL_ALLGATHER)
             : pl_collective_call(L, &value_kind, PL_ALLGATHER, true);
}

// ---- Barriers

static pl_progress proceed_barrier(pl_collective *collective) {
  pl_request *request = &collective->request;
  if (collective->stage++ > 0) return PL_ENDS;
  return pl_note_code(request, MPI_Ibarrier(request->comm->handle, pl_new_flight(request)));
}

static int comm_ibarrier(lua_State *L) {
  static const pl_collective_kind kind = {PL_COLLECTIVE_KIND(pl_collective, nullptr, nullptr),
                                          .proceed = proceed_barrier};
  lua_settop(L, 1);
  return pl_collective_call(L, &kind, PL_BARRIER, false);
}

static int comm_barrier(lua_State *L) {
  pl_comm *comm = pl_check_comm(L);
  if (pl_mpi.calls_back || pl_mpi.is_mixed) {
    pl_begin_turn(L, comm, PL_MEETS_AT_BARRIER);
    int code = MPI_Barrier(comm->handle);
    pl_end_turn(comm);
    pl_mpi_check(L, code);
  } else {
    comm_ibarrier(L);
    pl_push_results(L, PL_HANDLE);
  }
  return 0;
}

const luaL_Reg pl_spread_methods[] = {{"barrier", comm_barrier},     {"ibarrier", comm_ibarrier},
                                      {"bcast", comm_bcast},         {"ibcast", comm_ibcast},
                                      {"allgather", comm_allgather}, {}};
