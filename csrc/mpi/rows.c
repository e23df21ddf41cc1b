// scatter, gather, allgather and alltoall with `out`. Each rank has a *run* of the rows of a
// *whole* array, and they move as bare elements, in one call of MPI's.
#include "mpi/arguments.h"
#include "mpi/collective.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { UNKNOWN = -1 };

typedef struct {
  int run, whole; // rows; `whole` is UNKNOWN on a rank that has none
} claim;

typedef struct {
  pl_collective collective;
  pl_block *input;
  pl_target target;
  bool has_target, is_uneven;
  claim own, *claims;
  int *counts, *starts; // of each rank's rows
} moving;

// ---- Arguments

const int *pl_push_rows(lua_State *L, const pl_comm *comm) {
  if (!lua_istable(L, PL_OPTIONS) || pl_get_field(L, PL_OPTIONS, "rows") == LUA_TNIL)
    return nullptr;
  int list = lua_gettop(L);
  pl_check_length(L, list, "rows", comm->size, "rank");
  int *rows = lua_newuserdatauv(L, (size_t)comm->size * sizeof *rows, 0);
  for (int rank = 0; rank < comm->size; rank++, lua_pop(L, 1)) {
    lua_rawgeti(L, list, rank + 1);
    rows[rank] = pl_check_int(L, -1, "rows", 0, INT_MAX);
  }
  return rows;
}

// Leaves the form with no rows, and gives how many it had. An array with no axes is one row.
static int take_rows(lua_State *L, pl_form *form) {
  int64_t rows = form->ndim > 0 ? form->shape[0] : 1;
  form->ndim += form->ndim == 0;
  form->shape[0] = 0;
  if (rows > INT_MAX || pl_count_elements(form->ndim - 1, form->shape + 1) > INT_MAX)
    pl_mpi_error(L, "with `out`, expected under 2^31 rows of under 2^31 elements; reshape the "
                    "arrays, or leave `out` out");
  return (int)rows;
}

static int check_whole(lua_State *L, int index, const char *what, const pl_form *row) {
  pl_form given = pl_check_form(L, index, what), whole = given;
  int rows = take_rows(L, &whole);
  if (memcmp(&whole, row, sizeof whole) == 0) return rows;
  whole = *row;
  whole.shape[0] = rows;
  pl_mpi_error(L, "%s: expected rows like those of %s, got %s", what, pl_describe_form(&whole).text,
               pl_describe_form(&given).text);
}

static void read_counts(lua_State *L, moving *self) {
  const pl_comm *comm = self->collective.request.comm;
  self->claims = calloc((size_t)comm->size, sizeof *self->claims);
  self->counts = calloc(2 * (size_t)comm->size, sizeof *self->counts);
  if (!self->claims || !self->counts) pl_mpi_error(L, "out of memory");
  self->starts = self->counts + comm->size;
  const int *rows = pl_push_rows(L, comm);
  if (rows && rows[comm->rank] != self->own.run)
    pl_mpi_error(L, "rows: expected %d for this rank, as its array has, got %d", self->own.run,
                 rows[comm->rank]);
  self->is_uneven = rows != nullptr;
  for (int rank = 0; rank < comm->size; rank++)
    self->claims[rank] = (claim){rows ? rows[rank] : self->own.run, self->own.whole};
}

static void prepare(lua_State *L, pl_collective *collective) {
  moving *self = (moving *)collective;
  pl_intent *intent = &collective->intent;
  const pl_comm *comm = collective->request.comm;
  bool scatters = intent->call == PL_SCATTER;
  bool has_whole = !pl_has_root(intent->call) || comm->rank == intent->root;
  intent->kind = PL_ROWS;
  intent->form = pl_check_form(L, scatters ? PL_OUT : PL_VALUE, scatters ? "out" : "value");
  self->own = (claim){take_rows(L, &intent->form), UNKNOWN};
  if (has_whole)
    self->own.whole =
        check_whole(L, scatters ? PL_VALUE : PL_OUT, scatters ? "value" : "out", &intent->form);
  if (intent->call == PL_ALLTOALL) {
    if (self->own.run % comm->size != 0)
      pl_mpi_error(L, "with `out`, expected rows that %d ranks can share evenly, got %d",
                   comm->size, self->own.run);
    self->own.run /= comm->size;
  }
  read_counts(L, self);

  self->has_target = scatters || has_whole;
  if (self->has_target) pl_target_open(L, PL_OUT, "out", false, 0, &self->target);
  lua_pushvalue(L, PL_OUT);
  lua_setiuservalue(L, PL_HANDLE, PL_KEPT);
  if (scatters && !has_whole) return;
  self->input = pl_mpi.arrays->hold(L, PL_VALUE, 0);
  if (self->has_target &&
      pl_target_overlaps(&self->target, pl_block_data(self->input), pl_block_bytes(self->input))) {
    pl_block_release(&self->input);
    self->input = pl_mpi.arrays->hold(L, PL_VALUE, PARLUA_COPY);
  }
}

// ---- Steps

static pl_progress check_claims(moving *self) {
  pl_request *request = &self->collective.request;
  int64_t total = 0;
  for (int rank = 0; rank < request->comm->size; rank++) {
    self->starts[rank] = (int)total;
    total += self->counts[rank] = self->claims[rank].run;
    self->is_uneven |= self->counts[rank] != self->counts[0];
  }
  if (self->collective.intent.call == PL_ALLTOALL && self->is_uneven)
    return pl_fail_request(request, "with `out`, expected the same number of rows on every rank");
  for (int rank = 0; rank < request->comm->size; rank++) {
    int whole = self->claims[rank].whole;
    if (whole != UNKNOWN && whole != total)
      return pl_fail_request(request,
                             "expected the whole array to have the %lld rows of the ranks' "
                             "parts, got %d on rank %d",
                             (long long)total, whole,
                             self->collective.is_checked ? rank : request->comm->rank);
  }
  return PL_GOES_ON;
}

static int move(moving *self, MPI_Datatype row) {
  const pl_intent *intent = &self->collective.intent;
  MPI_Comm comm = self->collective.request.comm->handle;
  const void *from = self->input ? pl_block_data(self->input) : nullptr;
  void *into = self->target.data;
  const int *counts = self->counts, *starts = self->starts;
  int run = self->own.run, root = intent->root;
  // All ranks must choose alike, and only an unchecked call can have a C rank to match.
  bool is_uneven = self->is_uneven || self->collective.is_checked;
  switch (intent->call) {
  case PL_SCATTER:
    return is_uneven ? MPI_Scatterv(from, counts, starts, row, into, run, row, root, comm)
                     : MPI_Scatter(from, run, row, into, run, row, root, comm);
  case PL_GATHER:
    return is_uneven ? MPI_Gatherv(from, run, row, into, counts, starts, row, root, comm)
                     : MPI_Gather(from, run, row, into, run, row, root, comm);
  case PL_ALLGATHER:
    return is_uneven ? MPI_Allgatherv(from, run, row, into, counts, starts, row, comm)
                     : MPI_Allgather(from, run, row, into, run, row, comm);
  default: return MPI_Alltoall(from, run, row, into, run, row, comm);
  }
}

static pl_progress proceed(pl_collective *collective) {
  moving *self = (moving *)collective;
  pl_request *request = &collective->request;
  if (collective->is_checked)
    pl_note_code(request, MPI_Allgather(&self->own, 2, MPI_INT, self->claims, 2, MPI_INT,
                                        request->comm->handle));
  if (request->code != MPI_SUCCESS || check_claims(self) == PL_ENDS) return PL_ENDS;
  const pl_form *form = &collective->intent.form;
  MPI_Datatype row;
  MPI_Type_contiguous((int)pl_count_elements(form->ndim - 1, form->shape + 1),
                      pl_element_type(form->dtype), &row);
  MPI_Type_commit(&row);
  pl_note_code(request, move(self, row));
  MPI_Type_free(&row);
  return PL_ENDS;
}

static void deliver(lua_State *L, pl_request *request, int index) {
  moving *self = (moving *)request;
  lua_pushnil(L);
  if (self->has_target) {
    lua_getiuservalue(L, index, PL_KEPT);
    pl_target_finish(L, -1, &self->target, pl_form_bytes(&self->target.form));
  }
  lua_pushnil(L);
}

static void release(pl_request *request) {
  moving *self = (moving *)request;
  pl_block_release(&self->input);
  pl_block_release(&self->target.block);
  free(self->claims);
  free(self->counts);
}

int pl_move_rows(lua_State *L, pl_call call) {
  static const pl_collective_kind kind = {PL_COLLECTIVE_KIND(moving, deliver, release), prepare,
                                          proceed};
  return pl_collective_call(L, &kind, call, true);
}
