#include "state/modules.h"

#include "core/util.h"
#include "state/interpreter.h"

#include <lualib.h>
#include <stdio.h>
#include <string.h>

// A name is a module's, and then perhaps a zero byte and a field's.

static void pack_name(pl_packer *packer, const char *name, size_t size) {
  pl_pack_count(packer, size);
  pl_pack_bytes(packer, name, size);
  pl_pack_bytes(packer, "", 1);
}

static void push_module(lua_State *L, const char *name) {
  lua_getfield(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
  if (lua_getfield(L, -1, name) == LUA_TNIL) {
    lua_getglobal(L, "require");
    lua_pushstring(L, name);
    if (lua_pcall(L, 1, 1, 0) != LUA_OK)
      luaL_error(L, "each thread requires the module '%s' afresh, and that failed: %s", name,
                 luaL_tolstring(L, -1, nullptr));
    lua_remove(L, -2);
  }
  lua_remove(L, -2);
}

void pl_unpack_name(pl_unpacker *unpacker) {
  lua_State *L = unpacker->L;
  size_t size = pl_unpack_count(unpacker);
  const char *name = pl_unpack_bytes(unpacker, size + 1), *field = name + strlen(name) + 1;
  if (unpacker->differs) {
    lua_rawgeti(L, unpacker->objects, unpacker->count + 1);
    return;
  }
  push_module(L, name);
  if (field > name + size) return;
  if (!lua_istable(L, -1) || lua_getfield(L, -1, field) == LUA_TNIL)
    luaL_error(L, "each thread requires the module '%s' afresh, and then it has no field '%s'",
               name, field);
  lua_remove(L, -2);
}

int pl_print_line(lua_State *L) {
  int count = lua_gettop(L);
  luaL_Buffer line;
  luaL_buffinit(L, &line);
  for (int i = 1; i <= count; i++) {
    if (i > 1) luaL_addchar(&line, '\t');
    luaL_tolstring(L, i, nullptr);
    luaL_addvalue(&line);
  }
  luaL_addchar(&line, '\n');
  fwrite(luaL_buffaddr(&line), 1, luaL_bufflen(&line), stdout);
  fflush(stdout);
  return 0;
}

// ---- Lua's own functions, from a state of our own, since a script may have moved them in its.

static struct {
  lua_CFunction function;
  size_t size;
  char name[32];
} standard[256];
static int standard_count;

static void add_standard(lua_CFunction function, const char *library, const char *name) {
  if (!function || standard_count == PL_COUNT(standard)) return;
  standard[standard_count].function = function;
  standard[standard_count].size = (size_t)snprintf(
      standard[standard_count].name, sizeof standard->name, "%s%c%s", library, 0, name);
  standard_count++;
}

static int find_standard(lua_State *L) {
  luaL_openlibs(L);
  lua_getfield(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
  add_standard(pl_print_line, LUA_GNAME, "print");
  for (lua_pushnil(L); lua_next(L, 1); lua_pop(L, 1))
    for (lua_pushnil(L); lua_next(L, 3); lua_pop(L, 1))
      add_standard(lua_tocfunction(L, 5), lua_tostring(L, 2), lua_tostring(L, 4));
  return 0;
}

bool pl_pack_standard_name(pl_packer *packer, lua_CFunction function) {
  static atomic_bool are_found;
  pl_study_once(packer->L, &are_found, find_standard);
  for (int i = 0; i < standard_count; i++)
    if (standard[i].function == function) {
      pack_name(packer, standard[i].name, standard[i].size);
      return true;
    }
  return false;
}

// ---- The rest. The registry has a survey, whose user values are these.

enum { NAMES = 1, MODULES, PATH, CPATH };

typedef struct {
  uintptr_t fingerprint, preload_fingerprint;
  int generation;
} survey;

static const char survey_key;

bool pl_pack_module_name(pl_packer *packer, int index) {
  lua_State *L = packer->L;
  int top = lua_gettop(L);
  const char *name = nullptr;
  size_t size;
  if (lua_rawgetp(L, LUA_REGISTRYINDEX, &survey_key) != LUA_TNIL) {
    lua_getiuservalue(L, -1, NAMES);
    lua_pushvalue(L, index);
    lua_rawget(L, -2);
    name = lua_tolstring(L, -1, &size);
  }
  if (name) pack_name(packer, name, size);
  lua_settop(L, top);
  return name != nullptr;
}

static bool is_parlua(const char *module) {
  return strcmp(module, "parlua") == 0 || strncmp(module, "parlua.", 7) == 0;
}

// Other modules' Lua functions are copied, and so bring the settings that the program gave them.
static bool goes_by_name(lua_State *L, int index, bool is_parluas) {
  if (!lua_istable(L, index))
    return lua_type(L, index) == LUA_TUSERDATA || lua_iscfunction(L, index) ||
           (is_parluas && lua_isfunction(L, index));
  lua_pushliteral(L, "__index"); // a class, which its module may compare metatables with
  bool is_class = lua_rawget(L, index) != LUA_TNIL;
  lua_pop(L, 1);
  return is_class;
}

// Takes the name from the top. Other modules may keep parlua's functions under names of their own.
static void add_name(lua_State *L, int names, int value, bool overrides) {
  lua_pushvalue(L, value);
  if (lua_rawget(L, names) == LUA_TNIL || overrides) {
    lua_pushvalue(L, value);
    lua_pushvalue(L, -3);
    lua_rawset(L, names);
  }
  lua_pop(L, 2);
}

// The module and its name are on top.
static void add_fields(lua_State *L, int names) {
  int module = lua_gettop(L);
  const char *name = lua_tostring(L, module - 1);
  for (lua_pushnil(L); lua_next(L, module); lua_pop(L, 1)) {
    if (lua_type(L, -2) != LUA_TSTRING || !goes_by_name(L, module + 2, is_parlua(name))) continue;
    lua_pushfstring(L, "%s%c%s", name, 0, lua_tostring(L, -2));
    add_name(L, names, module + 2, is_parlua(name));
  }
}

static void add_module(lua_State *L, int names) {
  int module = lua_gettop(L);
  bool is_parluas = is_parlua(lua_tostring(L, -2));
  if (!lua_istable(L, module) && !goes_by_name(L, module, is_parluas)) return;
  lua_pushvalue(L, -2);
  add_name(L, names, module, is_parluas);
}

// The globals are no module: they are the program's own.
static bool is_module(lua_State *L) {
  lua_pushglobaltable(L);
  bool is_globals = lua_rawequal(L, -1, -2);
  lua_pop(L, 1);
  return lua_type(L, -2) == LUA_TSTRING && !is_globals;
}

static bool all_remain(lua_State *L, int modules, int loaded) {
  for (lua_pushnil(L); lua_next(L, modules); lua_pop(L, 2)) {
    lua_pushvalue(L, -2);
    lua_rawget(L, loaded);
    if (!lua_rawequal(L, -1, -2)) return false;
  }
  return true;
}

// Names stay after their module is unloaded, as a program may still hold it.
static void take_survey(lua_State *L, int at, int loaded) {
  int names = lua_gettop(L) + 1, modules = names + 1;
  lua_getiuservalue(L, at, NAMES);
  lua_getiuservalue(L, at, MODULES);
  if (lua_istable(L, modules) && !all_remain(L, modules, loaded))
    ((survey *)lua_touserdata(L, at))->generation++;
  lua_settop(L, names);
  lua_newtable(L);
  for (lua_pushnil(L); lua_next(L, loaded); lua_pop(L, 1)) {
    if (!is_module(L)) continue;
    add_module(L, names);
    lua_pushvalue(L, -2);
    lua_pushvalue(L, -2);
    lua_rawset(L, modules);
  }
  for (lua_pushnil(L); lua_next(L, modules); lua_pop(L, 1))
    if (lua_istable(L, -1)) add_fields(L, names);
  lua_setiuservalue(L, at, MODULES);
  lua_pop(L, 1);
}

static survey *push_survey(lua_State *L) {
  if (lua_rawgetp(L, LUA_REGISTRYINDEX, &survey_key) != LUA_TNIL) return lua_touserdata(L, -1);
  lua_pop(L, 1);
  survey *made = memset(lua_newuserdatauv(L, sizeof *made, CPATH), 0, sizeof *made);
  lua_newtable(L);
  lua_newtable(L);
  lua_pushliteral(L, "k");
  lua_setfield(L, -2, "__mode");
  lua_setmetatable(L, -2);
  lua_setiuservalue(L, -2, NAMES);
  lua_pushvalue(L, -1);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &survey_key);
  return made;
}

// The table `package` is on top.
static bool path_has_changed(lua_State *L, int at, const char *field, int slot) {
  lua_getfield(L, -1, field);
  lua_getiuservalue(L, at, slot);
  bool has_changed = !lua_rawequal(L, -1, -2);
  lua_pop(L, 1);
  lua_setiuservalue(L, at, slot);
  return has_changed;
}

static uintptr_t fingerprint_of(lua_State *L, int table) {
  uintptr_t sum = 0;
  for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1))
    sum += (uintptr_t)lua_topointer(L, -1) + 1;
  return sum;
}

// Pushes the survey and the loaded modules.
static survey *update_survey(lua_State *L, bool even_if_unchanged) {
  luaL_checkstack(L, LUA_MINSTACK, nullptr);
  survey *self = push_survey(L);
  int at = lua_gettop(L), loaded = at + 1;
  lua_getfield(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
  // The survey keeps the modules that it saw alive, so no new one has the address of an old one.
  uintptr_t fingerprint = fingerprint_of(L, loaded);
  if (even_if_unchanged || fingerprint != self->fingerprint) take_survey(L, at, loaded);
  self->fingerprint = fingerprint;
  return self;
}

void pl_survey_modules(lua_State *L, bool even_if_unchanged) {
  update_survey(L, even_if_unchanged);
  lua_pop(L, 2);
}

int pl_module_generation(lua_State *L) {
  survey *self = update_survey(L, false);
  int loaded = lua_gettop(L), at = loaded - 1;
  if (lua_getfield(L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE) == LUA_TTABLE) {
    uintptr_t fingerprint = fingerprint_of(L, loaded + 1);
    self->generation += fingerprint != self->preload_fingerprint;
    self->preload_fingerprint = fingerprint;
  }
  if (lua_getfield(L, loaded, LUA_LOADLIBNAME) == LUA_TTABLE)
    self->generation +=
        path_has_changed(L, at, "path", PATH) + path_has_changed(L, at, "cpath", CPATH);
  lua_settop(L, at - 1);
  return self->generation;
}
