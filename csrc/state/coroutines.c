#include "state/coroutines.h"

#include <lauxlib.h>
#include <lualib.h>
#include <pthread.h>

// A userdata that lives as long as its coroutine, and keeps that until it has left the list.
typedef struct item {
  lua_State *coroutine;
  struct item *next, **link;
} item;

typedef struct {
  pthread_mutex_t mutex;
  item *first;
} roster;

// Each coroutine gets a copy of its state's extra space.
static roster **roster_of(lua_State *L) { return lua_getextraspace(L); }

static int leave_list(lua_State *L) {
  item *self = lua_touserdata(L, 1);
  pthread_mutex_lock(&(*roster_of(L))->mutex);
  if (self->next) self->next->link = self->link;
  *self->link = self->next;
  pthread_mutex_unlock(&(*roster_of(L))->mutex);
  return 0;
}

// Takes the coroutine off the stack. The roster's user value has the items by coroutine, with weak
// keys, and shares its metatable with them.
static void enlist(lua_State *L) {
  roster *list = *roster_of(L);
  item *added = lua_newuserdatauv(L, sizeof *added, 1);
  lua_pushvalue(L, -2);
  lua_setiuservalue(L, -2, 1);
  pthread_mutex_lock(&list->mutex);
  *added = (item){lua_tothread(L, -2), list->first, &list->first};
  if (added->next) added->next->link = &added->next;
  list->first = added;
  pthread_mutex_unlock(&list->mutex);
  lua_rawgetp(L, LUA_REGISTRYINDEX, list);
  lua_getiuservalue(L, -1, 1);
  lua_replace(L, -2);
  lua_getmetatable(L, -1);
  lua_setmetatable(L, -3);
  lua_insert(L, -3);
  lua_rawset(L, -3);
  lua_pop(L, 1);
}

static _Atomic lua_CFunction plain_create, plain_wrap;

static int create(lua_State *L) {
  plain_create(L);
  lua_pushvalue(L, -1);
  enlist(L);
  return 1;
}

static int wrap(lua_State *L) {
  plain_wrap(L);
  lua_getupvalue(L, -1, 1);
  enlist(L);
  return 1;
}

static lua_CFunction replace(lua_State *L, const char *name, lua_CFunction function) {
  lua_getfield(L, -1, name);
  lua_CFunction plain = lua_tocfunction(L, -1);
  lua_pushcfunction(L, function);
  lua_setfield(L, -3, name);
  lua_pop(L, 1);
  return plain;
}

void pl_list_coroutines(lua_State *L) {
  roster *list = *roster_of(L) = lua_newuserdatauv(L, sizeof *list, 1);
  *list = (roster){PTHREAD_MUTEX_INITIALIZER, nullptr};
  lua_newtable(L);
  lua_newtable(L);
  lua_pushliteral(L, "k");
  lua_setfield(L, -2, "__mode");
  lua_pushvalue(L, -1);
  lua_setmetatable(L, -3);
  // Only now, or the table itself would be finalized.
  lua_pushcfunction(L, leave_list);
  lua_setfield(L, -2, "__gc");
  lua_pop(L, 1);
  lua_setiuservalue(L, -2, 1);
  lua_rawsetp(L, LUA_REGISTRYINDEX, list);
  lua_getglobal(L, LUA_COLIBNAME);
  plain_create = replace(L, "create", create);
  plain_wrap = replace(L, "wrap", wrap);
  lua_pop(L, 1);
}

void pl_hook_coroutines(lua_State *L, lua_Hook hook, int count) {
  roster *list = *roster_of(L);
  int mask = count ? LUA_MASKCOUNT : 0;
  lua_sethook(L, hook, mask, count);
  pthread_mutex_lock(&list->mutex);
  for (const item *at = list->first; at; at = at->next)
    lua_sethook(at->coroutine, hook, mask, count);
  pthread_mutex_unlock(&list->mutex);
}
