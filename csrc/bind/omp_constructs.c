// barrier, single, sections and master. Outside a region the caller is a team of one.
#include "bind/omp.h"

#include "region/constructs.h"

#include <omp.h>

int pl_omp_barrier(lua_State *L) {
  pl_member *member = pl_team_member(L, "omp.barrier");
  if (member) pl_check_together(L, member, pl_meet(member, PL_AT_BARRIER, true));
  return 0;
}

int pl_omp_master(lua_State *L) {
  pl_check_lua_function(L, 1, "body");
  lua_settop(L, 1);
  pl_member *member = pl_member_of(L);
  if (member && member->number != 0) return 0;
  return pl_call_within(L, member, "omp.master", LUA_MULTRET) ? lua_gettop(L) : lua_error(L);
}

static void release_results(void *slot) { pl_parcel_release(slot); }

// Takes the slot, the objects of the region's body, and the results.
static int pack_results(lua_State *L) {
  pl_pack(L, lua_touserdata(L, 1), lua_gettop(L) - 2, "the result", 2);
  return 0;
}

// Each of the first `count` arguments runs on one thread, and its results reach them all.
static int share_out(lua_State *L, pl_member *member, const char *name, int count, int results,
                     bool waits) {
  pl_construct_kind kind = {name, {waits, 0}, count, sizeof(pl_parcel), release_results};
  pl_check_together(L, member, pl_enter_construct(member, &kind));
  pl_construct *construct = member->construct;
  for (int64_t next; (next = construct->dealt++) < count && !member->team->failed;
       lua_settop(L, count)) {
    lua_pushvalue(L, (int)next + 1);
    if (!pl_call_within(L, member, name, waits ? results : 0)) pl_abandon_team(L, member);
    if (lua_gettop(L) == count) continue;
    luaL_checkstack(L, LUA_MINSTACK, nullptr);
    lua_pushcfunction(L, pack_results);
    lua_pushlightuserdata(L, pl_construct_slot(construct, next));
    pl_push_body_objects(L, member);
    lua_rotate(L, count + 1, 3);
    if (lua_pcall(L, lua_gettop(L) - count - 1, 0, 0) != LUA_OK) pl_abandon_team(L, member);
  }
  if (!waits) return 0;
  pl_check_together(L, member, pl_meet(member, PL_AT_BARRIER, true));
  int origins = count + 1;
  pl_push_body_objects(L, member);
  for (int i = 0; i < count; i++) {
    int objects = lua_gettop(L) + 1;
    pl_parcel_unpack(L, pl_construct_slot(construct, i), origins);
    lua_remove(L, objects);
  }
  return lua_gettop(L) - origins;
}

int pl_omp_single(lua_State *L) {
  pl_check_lua_function(L, 1, "body");
  pl_check_options(L, 2, (const char *const[]){"nowait", nullptr});
  bool waits = !pl_opt_switch(L, 2, "nowait", false);
  lua_settop(L, 1);
  pl_member *member = pl_team_member(L, "omp.single");
  if (member) return share_out(L, member, "omp.single", 1, LUA_MULTRET, waits);
  lua_call(L, 0, waits ? LUA_MULTRET : 0);
  return lua_gettop(L);
}

int pl_omp_sections(lua_State *L) {
  int count = lua_gettop(L) - (lua_gettop(L) > 1 && lua_istable(L, -1)), options = count + 1;
  for (int i = 1; i <= count || i == 1; i++) pl_check_lua_function(L, i, "section");
  pl_member *member = pl_team_member(L, "omp.sections");
  pl_check_options(L, options, (const char *const[]){member ? "nowait" : "threads", nullptr});
  bool waits = !pl_opt_switch(L, options, "nowait", false);
  int threads = (int)pl_opt_count(L, options, "threads", PL_MAX_THREADS);
  lua_settop(L, count);
  if (member) return share_out(L, member, "omp.sections", count, 1, waits);
  lua_pushcfunction(L, pl_omp_sections);
  lua_insert(L, 1);
  if (threads == 0) threads = (int)pl_min(pl_min(count, omp_get_max_threads()), PL_MAX_THREADS);
  return pl_call_in_region(L, count, threads);
}
