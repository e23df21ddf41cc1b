#include "mpi/collective.h"

#include "mpi/arguments.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const names[2][PL_CALL_COUNT] = {{"ibarrier", "ibcast", "ireduce", "iallreduce"},
                                                    {"barrier", "bcast", "reduce", "allreduce",
                                                     "scan", "exscan", "scatter", "gather",
                                                     "allgather", "alltoall", "cart"}};

// ---- The agreement

static void merge(const pl_proposal *from, pl_proposal *into) {
  into->is_disputed |= from->is_disputed || from->digest != into->digest;
  into->is_float |= from->is_float;
  into->integer = pl_combine_integers(into->operation, from->integer, into->integer);
  into->real = pl_combine_floats(into->operation, from->real, into->real);
}

// To MPI a proposal is bytes, which it need not align.
static void merge_all(void *in, void *inout, int *count, MPI_Datatype *type) {
  for (size_t at = 0; at < (size_t)*count * sizeof(pl_proposal); at += sizeof(pl_proposal)) {
    pl_proposal from, into;
    memcpy(&from, (char *)in + at, sizeof from);
    memcpy(&into, (char *)inout + at, sizeof into);
    merge(&from, &into);
    memcpy((char *)inout + at, &into, sizeof into);
  }
}

// Intents that differ in one word never have the same digest.
static uint64_t digest_of(const pl_intent *intent) {
  uint64_t digest = 0, word;
  for (int i = 0; i < 2 + intent->form.ndim; i++) {
    memcpy(&word, (const char *)intent + i * sizeof word, sizeof word);
    digest = pl_mix(digest, word);
  }
  return digest;
}

static pl_progress agree(pl_collective *self) {
  static pl_combiner combiner = {merge_all, .bytes = sizeof(pl_proposal)};
  pl_note_code(&self->request, pl_combiner_open(&combiner));
  self->own.digest = digest_of(&self->intent);
  // Until all ranks are here, one of them may be waiting for a receive of ours.
  bool blocks = self->blocks;
  self->blocks &= pl_mpi.calls_back;
  PL_COLLECT(self, MPI_Allreduce, MPI_Iallreduce, &self->own, &self->all, 1, combiner.type,
             combiner.operation);
  self->blocks = blocks;
  return PL_GOES_ON;
}

// ---- Disputes

typedef struct pl_account {
  pl_intent intent;
  char refusal[300];
} pl_account;

static pl_progress exchange_accounts(pl_collective *self) {
  const pl_comm *comm = self->request.comm;
  self->accounts = calloc((size_t)comm->size, sizeof(pl_account));
  if (!self->accounts) return pl_fail_request(&self->request, "out of memory");
  pl_account *own = &self->accounts[comm->rank];
  own->intent = self->intent;
  snprintf(own->refusal, sizeof own->refusal, "%s", self->refusal ? self->refusal : "");
  return PL_COLLECT(self, MPI_Allgather, MPI_Iallgather, MPI_IN_PLACE, 0, MPI_BYTE, self->accounts,
                    sizeof *own, MPI_BYTE);
}

static void describe_value(FILE *out, const pl_intent *intent) {
  const pl_form *form = &intent->form;
  pl_form_text text = pl_describe_form(form);
  const char *shape = strchr(text.text, '{');
  switch (intent->kind) {
  case PL_BOOLEAN: fputs("a boolean", out); break;
  case PL_NUMBER: fputs("a number", out); break;
  case PL_ARRAY: fputs(text.text, out); break;
  case PL_ROWS: fprintf(out, "%.*sn%s", (int)(shape + 1 - text.text), text.text, shape + 2); break;
  case PL_GRID:
    for (int axis = 0; axis < form->ndim; axis++)
      fprintf(out, "%s%lld%s", axis ? " x " : "", llabs(form->shape[axis]),
              form->shape[axis] < 0 ? " (periodic)" : "");
    break;
  default: fputs("a value", out);
  }
}

static void describe(FILE *out, const pl_account *account, bool names_call) {
  const pl_intent *intent = &account->intent;
  if (intent->kind == PL_REFUSED) {
    fprintf(out, "an error (%s)", account->refusal);
    return;
  }
  if (names_call) fprintf(out, "%s of ", names[true][intent->call % PL_CALL_COUNT]);
  if (intent->operation == PL_FUNCTION)
    fputs("a function of ", out);
  else if (pl_is_reduction(intent->call))
    fprintf(out, "\"%s\" of ", pl_operation_names[intent->operation % PL_FUNCTION]);
  describe_value(out, intent);
  if (!pl_is_reduction(intent->call) && (intent->kind == PL_ARRAY || intent->kind == PL_ROWS))
    fputs(" in place", out);
  if (pl_has_root(intent->call)) fprintf(out, " with root %d", intent->root);
}

// Names rank 0, and the first rank that differs from it.
static pl_progress fail_by_dispute(pl_collective *self) {
  if (self->refusal) return pl_fail_request(&self->request, "%s", self->refusal);
  const pl_account *first = self->accounts, *other = first + 1;
  const pl_account *last = first + self->request.comm->size - 1;
  while (other < last && memcmp(&first->intent, &other->intent, sizeof(pl_intent)) == 0) other++;
  char text[1024] = "";
  FILE *out = fmemopen(text, sizeof text - 1, "w");
  if (out) {
    bool calls_differ = first->intent.call != other->intent.call;
    describe(out, first, calls_differ);
    fputs(" on rank 0 and ", out);
    describe(out, other, calls_differ);
    fprintf(out, " on rank %d", (int)(other - first));
    fclose(out);
  }
  return pl_fail_request(&self->request, "expected the ranks to agree, got %s", text);
}

static pl_progress end_dispute(pl_collective *self) {
  fail_by_dispute(self);
  free(self->accounts);
  free(self->refusal);
  self->accounts = nullptr;
  self->refusal = nullptr;
  return PL_ENDS;
}

// Non-blocking ones take turns too: each makes several calls, which all ranks must make in order.
pl_progress pl_collective_step(pl_request *request) {
  pl_collective *self = (pl_collective *)request;
  const pl_collective_kind *kind = (const pl_collective_kind *)request->kind;
  switch (self->phase) {
  case PL_OPENING:
    if (self->turn != request->comm->collectives_ended) return PL_STALLS;
    self->phase = self->is_checked ? PL_AGREEING : PL_PROCEEDING;
    return self->is_checked ? agree(self) : PL_GOES_ON;
  case PL_AGREEING:
    self->phase = self->all.is_disputed ? PL_DISPUTING : PL_PROCEEDING;
    return self->all.is_disputed ? exchange_accounts(self) : PL_GOES_ON;
  case PL_DISPUTING: return end_dispute(self);
  default: return kind->proceed ? kind->proceed(self) : PL_ENDS;
  }
}

pl_proposal pl_agree_now(lua_State *L, pl_comm *comm, const pl_intent *intent, pl_proposal own) {
  static const pl_collective_kind kind = {.request =
                                              PL_COLLECTIVE_KIND(pl_collective, nullptr, nullptr)};
  pl_collective self = {.request = {&kind.request, names[true][intent->call], .comm = comm},
                        .turn = comm->collectives_begun++,
                        .blocks = true,
                        .is_checked = true,
                        .intent = *intent,
                        .own = own};
  self.request.flights = self.request.few_flights;
  pl_request_run(L, &self.request, PL_MEETS_TO_AGREE);
  pl_check_outcome(L, &self.request);
  return self.all;
}

// ---- The Lua side

static int push_option(lua_State *L, const char *name) {
  if (lua_istable(L, PL_OPTIONS)) return pl_get_field(L, PL_OPTIONS, name);
  lua_pushnil(L);
  return LUA_TNIL;
}

static void insert_nil(lua_State *L, int index) {
  lua_pushnil(L);
  lua_insert(L, index);
}

// A C rank makes no agreement, so where there may be one a call with `out` makes none either.
// Where only the root has an `out`, the others show by their table that they make the same call.
bool pl_collective_is_checked(lua_State *L, pl_call call) {
  bool has_out = push_option(L, "out") != LUA_TNIL && lua_toboolean(L, -1);
  if (call == PL_REDUCE || call == PL_GATHER) has_out = lua_istable(L, PL_OPTIONS);
  bool checks = push_option(L, "check") == LUA_TBOOLEAN ? lua_toboolean(L, -1)
                                                        : !(has_out && pl_mpi.is_mixed);
  lua_pop(L, 2);
  return checks;
}

bool pl_collective_arguments(lua_State *L, pl_call call) {
  pl_check_comm(L);
  lua_settop(L, PL_OPTIONS);
  if (!pl_is_reduction(call)) insert_nil(L, PL_OPERATION);
  bool skips_root = lua_istable(L, PL_ROOT) && lua_isnil(L, PL_OPTIONS);
  if (!pl_has_root(call) || skips_root) insert_nil(L, PL_ROOT);
  lua_settop(L, PL_OPTIONS);
  if (!lua_istable(L, PL_OPTIONS)) return false;
  bool has_out = push_option(L, "out") != LUA_TNIL && lua_toboolean(L, -1);
  lua_pop(L, 1);
  return has_out || !pl_collective_is_checked(L, call);
}

static int prepare_protected(lua_State *L) {
  pl_collective *self = lua_touserdata(L, PL_OUT);
  pl_call call = self->intent.call;
  bool has_rows = call == PL_SCATTER || call == PL_GATHER || call == PL_ALLGATHER;
  lua_settop(L, PL_HANDLE);
  if (!lua_isnil(L, PL_OPTIONS)) {
    pl_mpi_check_options(L, PL_OPTIONS, (const char *[]){"out", "check", has_rows ? "rows" : 0, 0});
    if (push_option(L, "check") != LUA_TNIL) pl_check_switch(L, -1, "check");
    lua_settop(L, PL_HANDLE);
  }
  push_option(L, "out");
  if (!lua_isnil(L, PL_ROOT))
    self->intent.root = pl_check_rank(L, PL_ROOT, "root", self->request.comm);
  const pl_collective_kind *kind = (const pl_collective_kind *)self->request.kind;
  if (kind->prepare) kind->prepare(L, self);
  return 0;
}

// The error on top comes again after the agreement, with the method's name after its place.
static void refuse(lua_State *L, pl_collective *self) {
  const char *text = lua_isstring(L, -1) ? lua_tostring(L, -1) : "an unknown error";
  pl_mpi.arrays->where(L);
  size_t length = lua_rawlen(L, -1);
  if (strncmp(text, lua_tostring(L, -1), length) == 0) text += length;
  if (!self->is_checked) pl_mpi_error(L, "%s: %s", self->request.name, text);
  self->refusal = strdup(text);
  self->intent = (pl_intent){.call = self->intent.call, .kind = PL_REFUSED};
  self->own = (pl_proposal){.is_disputed = true};
  lua_pop(L, 2);
}

pl_collective *pl_collective_start(lua_State *L, const pl_collective_kind *kind, pl_call call,
                                   bool blocks) {
  pl_comm *comm = pl_check_comm(L);
  lua_settop(L, PL_OPTIONS);
  pl_collective *self =
      (pl_collective *)pl_push_request(L, &kind->request, comm, names[blocks][call]);
  self->blocks = blocks;
  self->is_checked =
      call != PL_BARRIER && (lua_isnil(L, PL_OPTIONS) || pl_collective_is_checked(L, call));
  self->intent = (pl_intent){.call = (uint8_t)call, .kind = PL_ANY_VALUE};
  lua_pushcfunction(L, prepare_protected);
  for (int index = 1; index <= PL_HANDLE; index++) lua_pushvalue(L, index);
  lua_pushlightuserdata(L, self);
  if (lua_pcall(L, PL_HANDLE + 1, 0, 0) != LUA_OK) refuse(L, self);
  self->turn = comm->collectives_begun++;
  if (blocks)
    pl_request_run(L, &self->request, self->is_checked ? PL_MEETS_TO_AGREE : PL_NO_MEETING);
  else
    pl_request_start(&self->request);
  return self;
}

int pl_collective_call(lua_State *L, const pl_collective_kind *kind, pl_call call, bool blocks) {
  pl_collective_start(L, kind, call, blocks);
  if (!blocks) return 1;
  pl_push_results(L, PL_HANDLE);
  if (!lua_isnil(L, -1)) return 2;
  lua_pop(L, 1);
  return 1;
}
