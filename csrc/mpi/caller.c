#include "mpi/caller.h"

#include <stdatomic.h>
#include <stddef.h>
#include <string.h>

// Lua 5.4's CallInfo, which has no public way to its count of results. It is trusted only after
// calls with known counts have shown that this Lua agrees.
typedef struct {
  void *function, *top, *previous, *next;
  lua_KFunction continuation;
  ptrdiff_t handler;
  lua_KContext context;
  int transfer;
  short results;
} frame;

static atomic_bool is_trusted;

static int results_wanted(lua_State *L) {
  lua_Debug running;
  short results = LUA_MULTRET;
  if (lua_getstack(L, 0, &running))
    memcpy(&results, (const char *)running.i_ci + offsetof(frame, results), sizeof results);
  return results;
}

static int note_results(lua_State *L) {
  *(int *)lua_touserdata(L, 1) = results_wanted(L);
  return 0;
}

void pl_study_calls(lua_State *L) {
  bool agrees = true;
  for (int results = LUA_MULTRET, seen = 0, top = lua_gettop(L); results <= 3; results++) {
    lua_pushcfunction(L, note_results);
    lua_pushlightuserdata(L, &seen);
    lua_call(L, 1, results);
    lua_settop(L, top);
    agrees &= seen == results;
  }
  is_trusted = agrees;
}

bool pl_is_result_kept(lua_State *L, int position) {
  int results = is_trusted ? results_wanted(L) : LUA_MULTRET;
  return results < 0 || results >= position;
}
