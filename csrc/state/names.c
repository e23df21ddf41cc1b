// Says where a value lies, for an error. It searches, so that packing need keep no record.
#include "state/serial.h"

#include <string.h>

static bool is_name(const char *text, size_t size) {
  static const char letters[] = "0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  return size > 0 && strspn(text, letters) == size && !strchr("0123456789", *text);
}

static void push_step(lua_State *L, int key) {
  enum { LONGEST = 60 };
  size_t size = 0;
  const char *text = lua_type(L, key) == LUA_TSTRING ? lua_tolstring(L, key, &size) : nullptr;
  if (text && size <= LONGEST) {
    lua_pushfstring(L, is_name(text, size) ? ".%s" : "[\"%s\"]", text);
  } else if (lua_type(L, key) == LUA_TNUMBER || lua_isboolean(L, key)) {
    lua_pushfstring(L, "[%s]", luaL_tolstring(L, key, nullptr));
    lua_remove(L, -2);
  } else {
    lua_pushfstring(L, "[a %s]", luaL_typename(L, key));
  }
}

// Pushes the key under which the table has the value, if it does. `keys` is 0, or those that count.
static bool push_key(lua_State *L, int table, int value, int keys) {
  for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1)) {
    if (!lua_rawequal(L, -1, value)) continue;
    lua_copy(L, -2, -1);
    if (keys && lua_rawget(L, keys) == LUA_TNIL) continue;
    lua_pop(L, 1);
    return true;
  }
  return false;
}

// An environment may inherit from others.
static bool push_global(lua_State *L, int value, int names) {
  enum { DEEPEST = 8 };
  for (int depth = 0; depth < DEEPEST && lua_istable(L, -1); depth++) {
    if (push_key(L, lua_gettop(L), value, names)) return lua_type(L, -1) == LUA_TSTRING;
    if (luaL_getmetafield(L, -1, "__index") == LUA_TNIL) break;
  }
  return false;
}

// These two leave the step on top, perhaps above other values, if the holder has the value.
static bool push_variable(lua_State *L, int function, int value) {
  int globals = function + 1;
  const char *name;
  for (int i = 1; (name = lua_getupvalue(L, function, i)); i++, lua_settop(L, globals)) {
    if (lua_rawequal(L, -1, value)) return lua_pushstring(L, name);
    if (strcmp(name, "_ENV") != 0) continue;
    bool has_names = lua_istable(L, globals) && lua_rawgeti(L, globals, i) == LUA_TTABLE;
    lua_pushvalue(L, globals + 1);
    if (push_global(L, value, has_names ? globals + 2 : 0)) return true;
  }
  return false;
}

static bool push_field(lua_State *L, int table, int value) {
  if (push_key(L, table, value, 0)) {
    push_step(L, lua_gettop(L));
    return true;
  }
  if (lua_getmetatable(L, table) && lua_rawequal(L, -1, value))
    return lua_pushliteral(L, "'s metatable");
  lua_pushvalue(L, value);
  return lua_rawget(L, table) != LUA_TNIL && lua_pushliteral(L, "'s key");
}

// Finds the first object that holds the value, which was found before the value was. Leaves it on
// the stack, and the step from it on top.
static bool push_holder(lua_State *L, int objects, int value) {
  int holder = lua_gettop(L) + 1;
  for (int number = 1;; number++, lua_settop(L, holder - 1)) {
    int type = lua_rawgeti(L, objects, number);
    if (type == LUA_TNIL || lua_rawequal(L, holder, value)) return false;
    lua_rawgeti(L, objects, -number);
    if (type == LUA_TFUNCTION && !lua_iscfunction(L, holder) && push_variable(L, holder, value))
      return true;
    if (type == LUA_TTABLE && push_field(L, holder, value)) return true;
  }
}

const char *pl_push_path(lua_State *L, int objects, int value, int key, const char *subject) {
  enum { MOST_STEPS = 8 };
  luaL_checkstack(L, 2 * LUA_MINSTACK, nullptr);
  if (key)
    push_step(L, key);
  else
    lua_pushliteral(L, "");
  lua_pushvalue(L, value);
  int path = lua_gettop(L) - 1, at = path + 1, holder = path + 2;
  for (int steps = 0, is_whole = false; !is_whole; steps++, lua_settop(L, at)) {
    if (steps < MOST_STEPS && push_holder(L, objects, at)) {
      is_whole = lua_isfunction(L, holder);
      lua_copy(L, holder, at);
    } else {
      is_whole = true;
      lua_pushstring(L, steps < MOST_STEPS ? subject : "...");
    }
    lua_pushvalue(L, path);
    lua_concat(L, 2);
    lua_replace(L, path);
  }
  lua_settop(L, path);
  return lua_tostring(L, path);
}
