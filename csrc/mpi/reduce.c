// reduce, allreduce, scan and exscan with a named operation.
#include "mpi/arguments.h"
#include "mpi/collective.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// MPI takes scratch memory as large as the message, and is faster on what fits the cache.
enum { PIECE_BYTES = 4 << 20 };

static const DLDataType I32 = {kDLInt, 32, 1}, I64 = {kDLInt, 64, 1}, F64 = {kDLFloat, 64, 1};

typedef struct {
  pl_collective collective;
  bool has_result, has_out;
  char device[16]; // an array's
  pl_block *input;
  pl_target result; // `out`, or a new block
  union {
    int64_t integer;
    double real;
  } single; // a number, where it goes as an array's elements do
  DLDataType dtype;
  pl_candidate *candidates;

  // MPI's arguments
  const char *from;
  char *into;
  int64_t count, done;
  int element_bytes;
  MPI_Datatype type;
  MPI_Op operation;
} reduction;

// ---- Arguments

static int find_operation(lua_State *L) {
  size_t length = 0;
  const char *name =
      lua_type(L, PL_OPERATION) == LUA_TSTRING ? lua_tolstring(L, PL_OPERATION, &length) : "";
  for (int op = 0; op < PL_FUNCTION; op++)
    if (strcmp(name, pl_operation_names[op]) == 0 && length == strlen(name)) return op;
  return -1;
}

// False for a float that the operation does not take.
static bool propose_single(lua_State *L, pl_intent *intent, pl_proposal *own) {
  pl_operation op = intent->operation;
  int is_whole = true;
  own->operation = (uint8_t)op;
  if (lua_isboolean(L, PL_VALUE)) {
    intent->kind = PL_BOOLEAN;
    own->integer = lua_toboolean(L, PL_VALUE);
    return true;
  }
  intent->kind = PL_NUMBER;
  own->integer = lua_tointegerx(L, PL_VALUE, &is_whole);
  own->real = lua_tonumber(L, PL_VALUE);
  own->is_float = pl_takes_floats(op) && !lua_isinteger(L, PL_VALUE);
  if (pl_is_logical(op)) own->integer = own->integer != 0;
  return is_whole || pl_takes_floats(op);
}

[[noreturn]] static void refuse_floats(lua_State *L, pl_operation op) {
  pl_mpi_error(L, "expected integers or booleans for \"%s\", got floats", pl_operation_names[op]);
}

static void open_result(lua_State *L, reduction *self, const pl_form *form) {
  if (self->has_out) {
    pl_check_form_is(L, PL_OUT, "out", form);
    pl_target_open(L, PL_OUT, "out", !self->collective.blocks, 0, &self->result);
    lua_pushvalue(L, PL_OUT);
    lua_setiuservalue(L, PL_HANDLE, PL_KEPT);
    return;
  }
  lua_getfield(L, PL_VALUE, "device");
  snprintf(self->device, sizeof self->device, "%s", lua_tostring(L, -1));
  self->result.form = *form;
  self->result.block = pl_mpi.arrays->allocate(pl_form_bytes(form));
  if (!self->result.block) pl_mpi_error(L, "out of memory for the result");
  self->result.data = pl_block_data(self->result.block);
}

// The result is opened first, since making it writable may move the input.
static void prepare_array(lua_State *L, reduction *self) {
  pl_collective *collective = &self->collective;
  pl_operation op = collective->intent.operation;
  pl_form form = pl_check_form(L, PL_VALUE, "value");
  collective->intent.kind = PL_ARRAY;
  collective->intent.form = form;
  if (form.dtype.code == kDLFloat && !pl_takes_floats(op)) refuse_floats(L, op);
  bool widens = pl_is_arithmetic(op) && form.dtype.bits < 32 && collective->is_checked;
  if (widens) form.dtype = I32; // as under + and *
  self->dtype = form.dtype;
  self->count = pl_count_elements(form.ndim, form.shape);
  if (self->has_result) open_result(L, self, &form);
  if (widens) pl_apply(L, PL_VALUE, "astype", "i32");

  self->input = pl_mpi.arrays->hold(L, PL_VALUE, 0);
  const char *data = pl_block_data(self->input);
  bool is_in_place = data == self->result.data;
  if (!is_in_place &&
      (!collective->blocks ||
       (self->has_result && pl_target_overlaps(&self->result, data, pl_form_bytes(&form))))) {
    pl_block_release(&self->input);
    self->input = pl_mpi.arrays->hold(L, PL_VALUE, PARLUA_COPY);
  }
}

static void prepare(lua_State *L, pl_collective *collective) {
  reduction *self = (reduction *)collective;
  pl_intent *intent = &collective->intent;
  int op = find_operation(L), rank = collective->request.comm->rank;
  if (op < 0)
    pl_mpi_expected(L, PL_OPERATION, "operation",
                    "sum, prod, min, max, land, lor, lxor, band, bor, bxor, minloc, maxloc or a "
                    "function");
  intent->operation = (uint16_t)op;
  self->has_result = intent->call != PL_REDUCE || rank == intent->root;
  self->has_out = lua_toboolean(L, PL_OUT);
  bool is_bare = self->has_out || !collective->is_checked;
  if (is_bare && pl_locates(op))
    pl_mpi_error(L, "\"%s\" takes no options: it has two results", pl_operation_names[op]);
  if (intent->call == PL_EXSCAN && self->has_out && rank == 0) self->has_out = false;
  if (is_bare || pl_mpi.arrays->is_array(L, PL_VALUE))
    prepare_array(L, self);
  else if (lua_type(L, PL_VALUE) != LUA_TNUMBER && !lua_isboolean(L, PL_VALUE))
    pl_mpi_expected(L, PL_VALUE, "value", "a number, a boolean or an array");
  else if (!propose_single(L, intent, &collective->own))
    refuse_floats(L, op);
}

// ---- Steps

static bool ends_with_agreement(const pl_intent *intent) {
  return intent->kind != PL_ARRAY && intent->call <= PL_ALLREDUCE && !pl_locates(intent->operation);
}

static void open_single(reduction *self) {
  const pl_collective *collective = &self->collective;
  self->dtype = collective->all.is_float ? F64 : I64;
  if (collective->all.is_float)
    self->single.real = collective->own.real;
  else
    self->single.integer = collective->own.integer;
  self->count = 1;
  self->from = self->into = (char *)&self->single;
}

static pl_progress open_candidates(reduction *self) {
  pl_request *request = &self->collective.request;
  self->candidates = malloc((size_t)(self->count + 1) * sizeof(pl_candidate));
  if (!self->candidates) return pl_fail_request(request, "out of memory");
  for (int64_t i = 0; i < self->count; i++)
    self->candidates[i] =
        pl_candidate_of(self->collective.intent.operation, self->dtype,
                        self->from + i * pl_element_bytes(self->dtype), request->comm->rank);
  self->from = self->into = (char *)self->candidates;
  pl_note_code(request, pl_combiner_open(&pl_candidate_combiner));
  self->element_bytes = sizeof(pl_candidate);
  self->type = pl_candidate_combiner.type;
  self->operation = pl_candidate_combiner.operation;
  return PL_GOES_ON;
}

static pl_progress open_elements(reduction *self) {
  pl_collective *collective = &self->collective;
  pl_operation op = collective->intent.operation;
  self->from = self->input ? pl_block_data(self->input) : nullptr;
  self->into = self->result.data;
  if (!self->input) open_single(self);
  if (pl_locates(op)) return open_candidates(self);
  self->element_bytes = pl_element_bytes(self->dtype);
  self->type = pl_element_type(self->dtype);
  return pl_note_code(
      &collective->request,
      pl_element_operation(op, self->dtype, !collective->is_checked, &self->operation));
}

static pl_progress reduce_piece(reduction *self) {
  pl_collective *collective = &self->collective;
  int64_t left = self->count - self->done, at = self->done * self->element_bytes;
  int most = PIECE_BYTES / self->element_bytes;
  int count = collective->is_checked && left > most ? most : pl_next_piece(left);
  self->done += count;
  void *into = self->has_result ? self->into + at : nullptr;
  const void *from = self->from + at == into ? MPI_IN_PLACE : self->from + at;
#define ARGUMENTS from, into, count, self->type, self->operation
  switch (collective->intent.call) {
  case PL_REDUCE:
    return PL_COLLECT(collective, MPI_Reduce, MPI_Ireduce, ARGUMENTS, collective->intent.root);
  case PL_ALLREDUCE: return PL_COLLECT(collective, MPI_Allreduce, MPI_Iallreduce, ARGUMENTS);
  case PL_SCAN: return PL_COLLECT(collective, MPI_Scan, MPI_Iscan, ARGUMENTS);
  default: return PL_COLLECT(collective, MPI_Exscan, MPI_Iexscan, ARGUMENTS);
  }
}

static pl_progress proceed(pl_collective *collective) {
  reduction *self = (reduction *)collective;
  if (ends_with_agreement(&collective->intent)) return PL_ENDS;
  if (collective->stage++ == 0) return open_elements(self);
  // An empty call is still made, since a C rank makes it.
  return self->done < self->count || collective->stage == 2 ? reduce_piece(self) : PL_ENDS;
}

// ---- Results

static void push_single(lua_State *L, const pl_intent *intent, const pl_proposal *all) {
  if (intent->kind == PL_BOOLEAN && !pl_is_arithmetic(intent->operation))
    lua_pushboolean(L, all->integer != 0);
  else if (all->is_float)
    lua_pushnumber(L, all->real);
  else
    lua_pushinteger(L, all->integer);
}

static void deliver_single(lua_State *L, reduction *self) {
  pl_collective *collective = &self->collective;
  if (self->candidates) memcpy(&self->single, self->candidates->element, sizeof self->single);
  if (!ends_with_agreement(&collective->intent)) {
    collective->all.integer = self->single.integer;
    collective->all.real = self->single.real;
  }
  push_single(L, &collective->intent, &collective->all);
  if (self->candidates)
    lua_pushinteger(L, self->candidates->rank);
  else
    lua_pushnil(L);
}

static void deliver_located(lua_State *L, reduction *self) {
  pl_form form = self->result.form;
  size_t size = (size_t)pl_element_bytes(form.dtype);
  pl_block_release(&self->input);
  pl_block *ranks = self->input = pl_mpi.arrays->allocate(self->count * (int64_t)sizeof(int64_t));
  if (!ranks) pl_mpi_error(L, "out of memory for the result");
  for (int64_t i = 0; i < self->count; i++) {
    memcpy(self->result.data + i * size, self->candidates[i].element, size);
    ((int64_t *)pl_block_data(ranks))[i] = self->candidates[i].rank;
  }
  pl_push_block(L, self->result.block, &form, self->device);
  form.dtype = I64;
  pl_push_block(L, ranks, &form, self->device);
}

static void deliver_array(lua_State *L, reduction *self, int index) {
  // MPI leaves a lone rank's values as they are, where a logical operation should give 0 or 1.
  if (pl_is_logical(self->collective.intent.operation))
    pl_make_truths(self->result.data, self->count, self->dtype);
  if (self->has_out) {
    lua_getiuservalue(L, index, PL_KEPT);
    pl_target_finish(L, -1, &self->result, pl_form_bytes(&self->result.form));
  } else {
    pl_push_block(L, self->result.block, &self->result.form, self->device);
  }
  lua_pushnil(L);
}

static void deliver(lua_State *L, pl_request *request, int index) {
  reduction *self = (reduction *)request;
  if (!self->has_result || (self->collective.intent.call == PL_EXSCAN && request->comm->rank == 0))
    lua_settop(L, lua_gettop(L) + 2);
  else if (!self->input)
    deliver_single(L, self);
  else if (self->candidates)
    deliver_located(L, self);
  else
    deliver_array(L, self, index);
}

static void release(pl_request *request) {
  reduction *self = (reduction *)request;
  pl_block_release(&self->input);
  pl_block_release(&self->result.block);
  free(self->candidates);
}

// ---- The methods

static int reduce_as(lua_State *L, pl_call call, bool blocks) {
  static const pl_collective_kind kind = {PL_COLLECTIVE_KIND(reduction, deliver, release), prepare,
                                          proceed};
  bool is_bare = pl_collective_arguments(L, call);
  if (is_bare || !lua_isfunction(L, PL_OPERATION))
    return pl_collective_call(L, &kind, call, blocks);
  return call == PL_REDUCE ? pl_reduce_to_root_by_function(L)
                           : pl_reduce_by_function(L, call, blocks);
}

// A number is the common case, and a request would cost half as much as its messages.
static int comm_allreduce(lua_State *L) {
  pl_comm *comm = pl_check_comm(L);
  int op = lua_gettop(L) == PL_OPERATION && lua_type(L, PL_VALUE) == LUA_TNUMBER ? find_operation(L)
                                                                                 : -1;
  pl_intent intent = {.call = PL_ALLREDUCE, .operation = (uint16_t)op};
  pl_proposal own = {};
  if (op < 0 || pl_locates(op) || !propose_single(L, &intent, &own))
    return reduce_as(L, PL_ALLREDUCE, true);
  pl_proposal all = pl_agree_now(L, comm, &intent, own);
  push_single(L, &intent, &all);
  return 1;
}

static int comm_iallreduce(lua_State *L) { return reduce_as(L, PL_ALLREDUCE, false); }
static int comm_reduce(lua_State *L) { return reduce_as(L, PL_REDUCE, true); }
static int comm_scan(lua_State *L) { return reduce_as(L, PL_SCAN, true); }
static int comm_exscan(lua_State *L) { return reduce_as(L, PL_EXSCAN, true); }

const luaL_Reg pl_reduce_methods[] = {
    {"allreduce", comm_allreduce}, {"iallreduce", comm_iallreduce}, {"reduce", comm_reduce},
    {"scan", comm_scan},           {"exscan", comm_exscan},         {}};
