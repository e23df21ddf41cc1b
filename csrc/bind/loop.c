// par.parallel_for, and the arguments that it shares with omp.loop.
#include "bind/compiled.h"

#include "region/region.h"

static pl_dealing opt_dealing(lua_State *L, int options) {
  static const char *const ways[] = {"static", "dynamic", "guided", "runtime", nullptr};
  pl_dealing dealing = {.chunk = pl_opt_count(L, options, "chunk", PL_MAX_ELEMENTS),
                        .threads = (int)pl_opt_count(L, options, "threads", PL_MAX_THREADS)};
  if (dealing.chunk) dealing.way = PL_DEAL_STATIC;
  if (pl_push_option(L, options, "schedule")) {
    dealing.way = PL_DEAL_STATIC + pl_check_choice(L, -1, "schedule", ways);
    lua_pop(L, 1);
  }
  if (dealing.way == PL_DEAL_RUNTIME && dealing.chunk)
    pl_error(L, "chunk: the schedule \"runtime\" takes its chunk from OMP_SCHEDULE");
  return dealing;
}

// The names stay alive on the stack.
static int opt_last(lua_State *L, int options, const char *last[PL_MAX_LAST + 1]) {
  if (!pl_push_option(L, options, "lastprivate")) return 0;
  int list = lua_gettop(L), count = pl_check_list(L, list, "lastprivate", PL_MAX_LAST);
  luaL_checkstack(L, count + LUA_MINSTACK, nullptr);
  for (int i = 0; i < count; i++) {
    lua_rawgeti(L, list, i + 1);
    last[i] = pl_check_text(L, -1, "lastprivate");
  }
  last[count] = nullptr;
  return count;
}

void pl_check_loop(lua_State *L, const char *const *known, pl_loop_call *loop) {
  bool has_shape = lua_istable(L, 1), has_step = !has_shape && lua_type(L, 3) == LUA_TNUMBER;
  int options = has_shape ? 3 : 4 + has_step;
  lua_Integer first = has_shape ? 1 : pl_check_integer(L, 1, "first"),
              step = has_step ? pl_check_integer(L, 3, "step") : 1;
  if (step == 0) pl_expected(L, 3, "step", "a number other than 0");
  pl_shape *shape = &loop->shape;
  *shape = has_shape ? pl_check_shape(L, 1) : (pl_shape){1, {pl_count_steps(L, 2, first, step)}};
  if (shape->ndim < 1 || shape->ndim > PL_MAX_LOOP_AXES)
    pl_error(L, "shape: expected 1 to %d sizes, got %d", PL_MAX_LOOP_AXES, shape->ndim);
  if (has_shape) pl_check(L, pl_shape_check(shape));
  loop->body = options - 1;
  pl_check_lua_function(L, loop->body, "body");

  loop->first = first;
  loop->step = step;
  loop->request =
      (pl_request){PL_FOR_LOOP, shape->ndim, first != 1 || step != 1 ? 1 + (step != 1) : 0,
                   .dtype = PL_DTYPE_COUNT};
  loop->last[0] = nullptr;
  loop->dealing = (pl_dealing){};
  loop->device = nullptr;
  if (lua_isnoneornil(L, options)) return;
  pl_check_options(L, options, known);
  loop->dealing = opt_dealing(L, options);
  loop->request.single = pl_opt_single(L, options);
  loop->request.independent = pl_opt_switch(L, options, "independent", false);
  loop->request.last_count = opt_last(L, options, loop->last);
  if (pl_push_option(L, options, "device")) loop->device = pl_check_device(L, -1);
}

void pl_compile_loop(lua_State *L, const pl_loop_call *loop, pl_compiled *compiled) {
  lua_pushvalue(L, loop->body);
  if (loop->request.arguments > 0) lua_pushinteger(L, loop->first);
  if (loop->request.arguments > 1) lua_pushinteger(L, loop->step);
  pl_compile(L, &loop->request, loop->last, compiled);
  pl_bind(L, compiled, loop->device, &loop->shape);
}

int pl_parallel_for(lua_State *L) {
  static const char *const known[] = {"schedule", "chunk",       "threads",     "device",
                                      "float",    "lastprivate", "independent", nullptr};
  pl_loop_call loop;
  pl_check_loop(L, known, &loop);
  pl_compiled compiled;
  pl_compile_loop(L, &loop, &compiled);
  if ((loop.dealing.way != PL_DEAL_FREELY || loop.dealing.threads) && !compiled.device->addressable)
    pl_error(L,
             "schedule, chunk and threads need CPU arrays, but this loop runs on %s; write par.use "
             "\"cpu\"",
             compiled.device->name);
  pl_run_bound_loop(L, &compiled, &loop.shape, loop.dealing);
  return 0;
}
