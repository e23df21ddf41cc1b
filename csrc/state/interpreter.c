#include "state/interpreter.h"

#include "state/coroutines.h"
#include "state/modules.h"

#include <lualib.h>
#include <pthread.h>
#include <string.h>

static int add_piece(lua_State *from, const void *piece, size_t size, void *buffer) {
  luaL_addlstring(buffer, piece, size);
  return 0;
}

// Pushes a copy of the loader that is on top of `from`, unless it has variables.
static bool copy_loader(lua_State *from, lua_State *L) {
  int loader = lua_gettop(from);
  const char *first = lua_getupvalue(from, loader, 1);
  bool is_plain = !first || (!lua_iscfunction(from, loader) && !lua_getupvalue(from, loader, 2) &&
                             (strcmp(first, "_ENV") == 0 || *first == '('));
  lua_settop(from, loader);
  if (!is_plain || !lua_isfunction(from, loader)) return false;
  if (lua_iscfunction(from, loader)) {
    lua_pushcfunction(L, lua_tocfunction(from, loader));
    return true;
  }
  luaL_Buffer bytecode;
  luaL_buffinit(L, &bytecode);
  lua_dump(from, add_piece, &bytecode, false);
  luaL_pushresult(&bytecode);
  if (luaL_loadbufferx(L, lua_tostring(L, -1), lua_rawlen(L, -1), "=copy", "b") != LUA_OK)
    lua_error(L);
  lua_remove(L, -2);
  return true;
}

enum { PRELOAD = -3, PATH, CPATH };

static int set_up(lua_State *L) {
  lua_State *like = lua_touserdata(L, 1);
  luaL_openlibs(L);
  pl_list_coroutines(L);
  lua_register(L, "print", pl_print_line);
  lua_getglobal(L, LUA_LOADLIBNAME);
  for (int i = PATH; i <= CPATH; i++)
    if (lua_type(like, i) == LUA_TSTRING) {
      lua_pushstring(L, lua_tostring(like, i));
      lua_setfield(L, -2, i == PATH ? "path" : "cpath");
    }
  lua_getfield(L, -1, "preload");
  int preload = lua_absindex(like, PRELOAD);
  for (lua_pushnil(like); lua_next(like, preload); lua_pop(like, 1))
    if (lua_type(like, -2) == LUA_TSTRING && copy_loader(like, L))
      lua_setfield(L, -2, lua_tostring(like, -2));
  return 0;
}

lua_State *pl_interpreter_new(lua_State *like) {
  luaL_checkstack(like, LUA_MINSTACK, nullptr);
  int top = lua_gettop(like);
  luaL_getsubtable(like, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
  if (lua_getfield(like, -1, LUA_LOADLIBNAME) != LUA_TTABLE) lua_newtable(like);
  luaL_getsubtable(like, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
  lua_getfield(like, -2, "path");
  lua_getfield(like, -3, "cpath");
  lua_State *L = luaL_newstate();
  if (L) {
    lua_pushcfunction(L, set_up);
    lua_pushlightuserdata(L, like);
  }
  if (L && lua_pcall(L, 1, 0, 0) != LUA_OK) {
    lua_close(L);
    L = nullptr;
  }
  // What a region leaves behind is young, and so is freed at little cost.
  if (L) lua_gc(L, LUA_GCGEN, 0, 0);
  lua_settop(like, top);
  return L;
}

void pl_study_once(lua_State *L, atomic_bool *is_done, lua_CFunction study) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  if (*is_done) return;
  pthread_mutex_lock(&lock);
  lua_State *own = *is_done ? nullptr : luaL_newstate();
  if (own) {
    lua_pushcfunction(own, study);
    *is_done = lua_pcall(own, 0, 0, 0) == LUA_OK;
    lua_close(own);
  }
  pthread_mutex_unlock(&lock);
  if (!*is_done) luaL_error(L, "out of memory");
}
