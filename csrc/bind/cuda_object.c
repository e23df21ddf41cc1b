// What streams, events and graphs share as Lua objects.
#include "bind/cuda_object.h"

#include <string.h>

static const pl_class *own_class(lua_State *L) { return lua_touserdata(L, lua_upvalueindex(1)); }

static pl_device **check_instance(lua_State *L, int index, const char *what,
                                  const pl_class *class) {
  pl_device **object = luaL_testudata(L, index, class->name);
  if (!object) pl_expected(L, index, what, class->expected);
  return object;
}

static const char *noun(const pl_class *class) { return strchr(class->name, '.') + 1; }

void *pl_check_object(lua_State *L, int index, const char *what, const pl_class *class) {
  pl_device **object = check_instance(L, index, what, class);
  if (!*object) pl_error(L, "%s: the %s has been closed", what, noun(class));
  return (void *)object;
}

static int object_close(lua_State *L) {
  pl_device **object = check_instance(L, 1, "close", own_class(L));
  if (!pl_may_release(L)) return 0;
  if (*object) own_class(L)->close((void *)object);
  *object = nullptr;
  lua_pushnil(L);
  lua_setiuservalue(L, 1, 1);
  return 0;
}

static int object_text(lua_State *L) {
  const pl_class *class = own_class(L);
  pl_device **object = check_instance(L, 1, "tostring", class);
  if (!*object) {
    lua_pushfstring(L, "closed %s", noun(class));
    return 1;
  }
  lua_pushfstring(L, "%s on %s", noun(class), (*object)->name);
  class->push_details(L, (void *)object);
  lua_concat(L, 2);
  return 1;
}

static void set_functions(lua_State *L, const pl_class *class, const luaL_Reg *functions) {
  lua_pushlightuserdata(L, (void *)class);
  luaL_setfuncs(L, functions, 1);
}

void pl_open_class(lua_State *L, const pl_class *class) {
  static const luaL_Reg closing[] = {{"close", object_close}, {}};
  static const luaL_Reg metamethods[] = {
      {"__gc", object_close}, {"__close", object_close}, {"__tostring", object_text}, {}};
  if (pl_start_metatable(L, class->name)) {
    set_functions(L, class, metamethods);
    lua_newtable(L);
    set_functions(L, class, class->methods);
    set_functions(L, class, closing);
    lua_setfield(L, -2, "__index");
    pl_finish_metatable(L, class->name);
  }
  lua_pop(L, 1);
}

void *pl_push_object(lua_State *L, const pl_class *class) {
  void *object = memset(lua_newuserdatauv(L, class->size, 1), 0, class->size);
  luaL_setmetatable(L, class->name);
  return object;
}

void pl_call_in(lua_State *L, int arguments, pl_aside where) {
  pl_aside before = pl_step_aside();
  pl_step_back(where);
  int status = lua_pcall(L, arguments, LUA_MULTRET, 0);
  pl_step_back(before);
  if (status != LUA_OK) lua_error(L);
}

int pl_call_again_in(lua_State *L, pl_aside where) {
  lua_Debug frame;
  lua_getstack(L, 0, &frame);
  lua_getinfo(L, "f", &frame);
  lua_insert(L, 1);
  pl_call_in(L, lua_gettop(L) - 1, where);
  return lua_gettop(L);
}
