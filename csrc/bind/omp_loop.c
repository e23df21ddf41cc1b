// omp.loop, whose iterations a running team shares, and omp.ordered.
#include "bind/omp.h"

#include "omp/dealing.h"
#include "queue/work.h"
#include "region/constructs.h"

#include <math.h>

static const char loop_name[] = "omp.loop", within_loop[] = "omp.loop or a pipeline's stage";

// Enters the construct. `key` has whatever else the threads must agree on.
static pl_dealer join_team(lua_State *L, pl_member *member, const pl_loop_call *loop, bool waits,
                           pl_key key, size_t slot_size) {
  pl_dealer dealer = {pl_settle_dealing(loop->dealing), member->number,
                      .iterations = pl_shape_size(&loop->shape)};
  dealer.dealing.threads = member->team->size;
  int64_t words[] = {loop->first, loop->step, dealer.dealing.way, dealer.dealing.chunk, waits};
  pl_key_add(&key, words, sizeof words);
  pl_key_add(&key, loop->shape.extent, (size_t)loop->shape.ndim * sizeof *loop->shape.extent);
  pl_construct_kind kind = {loop_name, key, member->team->size, slot_size, nullptr};
  pl_check_together(L, member, pl_enter_construct(member, &kind));
  dealer.dealt = &member->construct->dealt;
  return dealer;
}

// ---- Compiled

// No task may run here, as the kernel's job is still in use.
static pl_status meet(void *member) { return pl_meet(member, PL_AT_BARRIER, false); }

// Each thread joins the team's result to its own copy of a variable, so the copies must agree.
// `starts` has a number for each thread and outcome.
static void note_starts(lua_State *L, const pl_compiled *compiled, double *starts, int thread) {
  const pl_translation *translation = compiled->translation;
  for (int i = 0; i < translation->outcomes; i++) {
    int old = compiled->base + translation->outcome[i].capture;
    bool is_reduced = translation->outcome[i].when < 0;
    starts[thread * translation->outcomes + i] = !is_reduced            ? 0
                                                 : lua_isnumber(L, old) ? lua_tonumber(L, old)
                                                                        : lua_toboolean(L, old);
  }
}

static pl_status compare_starts(const pl_translation *translation, const double *starts,
                                int thread) {
  for (int i = 0; i < translation->outcomes; i++) {
    double first = starts[i], own = starts[thread * translation->outcomes + i];
    if (first != own && !(isnan(first) && isnan(own)))
      return pl_fail("expected every thread to start the reduction of '%s' from the same value, "
                     "but those of threads 0 and %d differ; each has its own copy, so set it on "
                     "all of them, and not in omp.single or omp.master",
                     translation->capture[translation->outcome[i].capture].name, thread);
  }
  return PL_OK;
}

static void run_compiled(lua_State *L, pl_member *member, pl_loop_call *loop, bool waits) {
  pl_compiled compiled;
  pl_compile_loop(L, loop, &compiled);
  if (!compiled.device->addressable)
    pl_error(L, "omp.loop needs CPU arrays, but these are on %s; write par.use \"cpu\"",
             compiled.device->name);
  if (!member) {
    loop->dealing.threads = 1;
    pl_run_bound_loop(L, &compiled, &loop->shape, loop->dealing);
    return;
  }
  const pl_translation *translation = compiled.translation;
  pl_key key = {};
  pl_key_add(&key, translation->outcome, (size_t)translation->outcomes * sizeof(pl_outcome));
  size_t state_size = (size_t)compiled.bound.routine->fields * sizeof(pl_scalar);
  pl_dealer dealer = join_team(L, member, loop, waits, key,
                               state_size + (size_t)translation->outcomes * sizeof(double));
  if (dealer.iterations == 0) return;

  // The slots hold all the threads' states, and then all their starts.
  char *states = pl_construct_slot(member->construct, 0);
  double *starts = (double *)(states + (size_t)dealer.dealing.threads * state_size);
  note_starts(L, &compiled, starts, member->number);
  struct pl_loop_team team = {member->number, dealer.dealt, (pl_scalar *)states, meet, member};
  dealer.dealing.team = &team;
  pl_scalar fields[PL_MAX_FIELDS];
  pl_check_together(L, member,
                    pl_run_loop(compiled.device, &compiled.bound, &loop->shape, dealer.dealing,
                                dealer.dealing.threads, fields));
  if (translation->outcomes == 0) return;
  pl_check_together(L, member, compare_starts(translation, starts, member->number));
  pl_push_allowed_changes(L, member);
  pl_write_outcomes(L, &compiled, fields, lua_gettop(L));
}

// ---- Ordered, in ordinary Lua

struct pl_ordered_loop {
  const pl_loop_call *call;
  pl_member *member;
  pl_dealer dealer;
  int64_t iteration;
  bool has_had_turn;
};

// Its upvalues are the loop and the body.
static int run_iterations(lua_State *L) {
  struct pl_ordered_loop *self = lua_touserdata(L, lua_upvalueindex(1));
  const pl_shape *shape = &self->call->shape;
  for (int64_t chunk[2]; pl_next_chunk(&self->dealer, chunk);)
    for (self->iteration = chunk[0]; self->iteration < chunk[1]; self->iteration++) {
      if (self->member && self->member->team->failed) pl_error(L, "the region has failed");
      if (self->member) pl_give_up_turns(self->member, self->iteration);
      self->has_had_turn = false;
      lua_pushvalue(L, lua_upvalueindex(2));
      for (int64_t axis = shape->ndim - 1, rest = self->iteration; axis >= 0;
           rest /= shape->extent[axis--]) {
        uint64_t steps = (uint64_t)(rest % shape->extent[axis]) * (uint64_t)self->call->step;
        uint64_t index = (uint64_t)self->call->first + steps;
        lua_pushinteger(L, (lua_Integer)index);
        lua_insert(L, 2);
      }
      lua_call(L, shape->ndim, 0);
    }
  if (self->member) pl_give_up_turns(self->member, INT64_MAX);
  return 0;
}

static void run_ordered(lua_State *L, pl_member *member, pl_loop_call *loop, bool waits) {
  // In blocks, each thread would wait for the whole of the block before.
  if (loop->dealing.way == PL_DEAL_FREELY) loop->dealing = (pl_dealing){PL_DEAL_STATIC, .chunk = 1};
  struct pl_ordered_loop self = {loop, .member = member};
  self.dealer = member ? join_team(L, member, loop, waits, (pl_key){1, 1}, sizeof(int64_t))
                       : (pl_dealer){{PL_DEAL_STATIC, .threads = 1},
                                     .iterations = pl_shape_size(&loop->shape)};
  lua_pushlightuserdata(L, &self);
  lua_pushvalue(L, loop->body);
  lua_pushcclosure(L, run_iterations, 2);
  pl_context *context = pl_context_of(L);
  struct pl_ordered_loop *outer = context->ordered_loop;
  context->ordered_loop = &self;
  bool succeeds = pl_call_within(L, member, within_loop, 0);
  context->ordered_loop = outer;
  if (!succeeds) pl_abandon_team(L, member);
}

int pl_omp_ordered(lua_State *L) {
  pl_check_lua_function(L, 1, "body");
  lua_settop(L, 1);
  pl_member *member = pl_member_of(L);
  struct pl_ordered_loop *loop = pl_context_of(L)->ordered_loop;
  if (!loop || loop->member != member || (member && member->within != within_loop))
    pl_error(L, "omp.ordered belongs directly in an omp.loop that has ordered = true, or in a "
                "pipeline's stage");
  if (loop->has_had_turn) pl_error(L, "omp.ordered: expected one call an iteration, got another");
  loop->has_had_turn = true;
  if (member) pl_check_together(L, member, pl_await_turn(member, loop->iteration));
  bool succeeds = pl_call_within(L, member, "omp.ordered", LUA_MULTRET);
  if (member) pl_give_up_turns(member, loop->iteration + 1);
  return succeeds ? lua_gettop(L) : lua_error(L);
}

int pl_omp_loop(lua_State *L) {
  static const char *const known[] = {"schedule", "chunk",       "nowait",      "ordered",
                                      "float",    "lastprivate", "independent", nullptr};
  pl_loop_call loop;
  pl_check_loop(L, known, &loop);
  bool waits = !pl_opt_switch(L, loop.body + 1, "nowait", false),
       is_ordered = pl_opt_switch(L, loop.body + 1, "ordered", false);
  if (is_ordered && (loop.request.single || loop.request.last_count))
    pl_error(L, "float and lastprivate are for compiled loops, but an ordered one is ordinary Lua");
  pl_member *member = pl_team_member(L, loop_name);
  if (member) pl_check(L, pl_refuse_recording("share a loop"));
  (is_ordered ? run_ordered : run_compiled)(L, member, &loop, waits);
  if (member && waits) pl_check_together(L, member, pl_meet(member, PL_AT_BARRIER, true));
  return 0;
}
