#include "state/parcel.h"

#include "state/code.h"
#include "state/metatable.h"
#include "state/modules.h"

#include <stdlib.h>
#include <string.h>

typedef enum { BY_NAME, CLOSURE, SHARED, POINTER, ORIGINAL } object_kind;
// Any greater number says that the variable is an earlier function's too, and which.
enum { OWN_VALUE, OWN_GLOBALS, UPVALUES = 256 };

typedef struct {
  pl_packer packer;
  pl_parcel *parcel;
  bool has_surveyed;
} packing;

enum { PACKING = 1, ORIGINS, FIRST_VALUE }; // on the stack while it packs

typedef struct {
  pl_unpacker unpacker;
  const pl_parcel *parcel;
  int origins;
  int allowed, changes; // in a check; the latter takes a forbidden change's name too
  bool has_forbidden;
} unpacking;

// ---- Packing

// The value's number among unpacked objects, or 0. They learn their numbers at the first call.
static int number_among(lua_State *L, int objects, int value) {
  lua_rawgeti(L, objects, 1);
  bool are_numbered = lua_rawget(L, objects) != LUA_TNIL;
  for (int i = are_numbered ? 0 : (int)lua_rawlen(L, objects); i > 0; i--) {
    lua_rawgeti(L, objects, i);
    lua_pushinteger(L, i);
    lua_rawset(L, objects);
  }
  lua_pushvalue(L, value);
  lua_rawget(L, objects);
  int number = (int)lua_tointeger(L, -1);
  lua_pop(L, 2);
  return number;
}

static bool pack_original(packing *self, int index) {
  lua_State *L = self->packer.L;
  int number = lua_isnil(L, ORIGINS) ? 0 : number_among(L, ORIGINS, index);
  if (number == 0) return false;
  pl_pack_count(&self->packer, ORIGINAL);
  pl_pack_count(&self->packer, (uint64_t)number);
  return true;
}

typedef enum { AS_SURVEYED, SURVEYING, SURVEYING_FIELDS } effort;

static bool pack_by_name(packing *self, int index, effort how) {
  pl_packer *packer = &self->packer;
  pl_pack_count(packer, BY_NAME);
  lua_CFunction function = lua_tocfunction(packer->L, index);
  if (function && pl_pack_standard_name(packer, function)) return true;
  if (pl_pack_module_name(packer, index)) return true;
  if (how == SURVEYING_FIELDS || (how == SURVEYING && !self->has_surveyed)) {
    self->has_surveyed = true;
    pl_survey_modules(packer->L, how == SURVEYING_FIELDS);
    if (pl_pack_module_name(packer, index)) return true;
  }
  packer->size--;
  return false;
}

static int pack_piece(lua_State *L, const void *piece, size_t size, void *context) {
  pl_packer *packer = context;
  if (size == 1 && packer->size < packer->room)
    packer->bytes[packer->size++] = *(const char *)piece; // as most are
  else
    pl_pack_bytes(packer, piece, size);
  return 0;
}

static void pack_function(packing *self, int index) {
  pl_packer *packer = &self->packer;
  lua_State *L = packer->L;
  if (pack_by_name(self, index, AS_SURVEYED)) return;
  size_t before = packer->size;
  pl_code code = {};
  pl_pack_count(packer, CLOSURE);
  pl_pack_bytes(packer, &code, sizeof code);
  size_t start = packer->size;
  lua_pushvalue(L, index);
  lua_dump(L, pack_piece, packer, false);
  lua_pop(L, 1);
  code = pl_code_of(packer->bytes + start, packer->size - start);
  memcpy(packer->bytes + start - sizeof code, &code, sizeof code);
  if (!pl_push_known_globals(L, code)) {
    // It may be from a part of parlua that was loaded after the survey.
    packer->size = before;
    if (pack_by_name(self, index, SURVEYING)) return;
    packer->bytes[before] = CLOSURE;
    packer->size = start + code.size;
    pl_push_globals(L, code);
  }
  lua_rawgeti(L, -1, 0);
  self->parcel->can_change |= lua_toboolean(L, -1);
  lua_pop(L, 1);
  lua_rawseti(L, packer->objects, -packer->count);
}

static bool pack_shared(packing *self, int index) {
  lua_State *L = self->packer.L;
  if (luaL_getmetafield(L, index, PL_SHARING_FIELD) == LUA_TNIL) return false;
  const pl_sharing *sharing = lua_islightuserdata(L, -1) ? lua_touserdata(L, -1) : nullptr;
  lua_pop(L, 1);
  if (!sharing) return false;
  pl_parcel *parcel = self->parcel;
  if ((parcel->holds & (parcel->holds + 1)) == 0) {
    pl_hold *more = realloc(parcel->hold, (2 * (size_t)parcel->holds + 1) * sizeof *more);
    if (!more) return luaL_error(L, "out of memory");
    parcel->hold = more;
  }
  void *token = sharing->hold(L, index);
  parcel->hold[parcel->holds] = (pl_hold){sharing, token};
  pl_pack_count(&self->packer, SHARED);
  pl_pack_count(&self->packer, (uint64_t)parcel->holds++);
  return true;
}

[[noreturn]] static void refuse(pl_packer *packer, int index) {
  lua_State *L = packer->L;
  const char *kind = lua_istable(L, index)                      ? "table with a finalizer"
                     : lua_isfunction(L, index)                 ? "C function of no module"
                     : lua_isthread(L, index)                   ? "coroutine"
                     : luaL_testudata(L, index, LUA_FILEHANDLE) ? "file"
                     : luaL_getmetafield(L, index, "__name") == LUA_TSTRING ? lua_tostring(L, -1)
                                                                            : "userdata";
  pl_pack_refuse(packer, lua_pushfstring(L,
                                         "is a %s, which cannot cross to another thread; make it "
                                         "on the thread that uses it",
                                         kind));
}

static bool pack(pl_packer *packer, int index) {
  packing *self = (packing *)packer;
  lua_State *L = packer->L;
  if (pack_original(self, index)) return true;
  if (lua_istable(L, index)) {
    if (pack_by_name(self, index, SURVEYING)) return true;
    self->parcel->can_change = true;
    if (luaL_getmetafield(L, index, "__gc") == LUA_TNIL) return false;
    refuse(packer, index); // each copy would free the one resource
  }
  if (lua_isfunction(L, index) && !lua_iscfunction(L, index)) {
    pack_function(self, index);
  } else if (lua_islightuserdata(L, index)) {
    pl_pack_count(packer, POINTER);
    pl_pack_bytes(packer, &(void *){lua_touserdata(L, index)}, sizeof(void *));
  } else if (!pack_shared(self, index) && !pack_by_name(self, index, SURVEYING_FIELDS)) {
    refuse(packer, index);
  }
  return true;
}

static int get_field(lua_State *L) {
  lua_gettable(L, 1);
  return 1;
}

// The name is on top. A strict environment raises for one that is not defined.
static void push_global(lua_State *L, int environment) {
  lua_pushvalue(L, -1);
  if (lua_rawget(L, environment) != LUA_TNIL || !lua_getmetatable(L, environment)) return;
  lua_pop(L, 2);
  lua_pushcfunction(L, get_field);
  lua_pushvalue(L, environment);
  lua_pushvalue(L, -3);
  if (lua_pcall(L, 2, 1, 0) == LUA_OK) return;
  lua_pop(L, 1);
  lua_pushnil(L);
}

// A copy of the globals has only those that its functions name. Where one is nil, the copy gets
// this metatable, so that it sees what `dofile` or a module defines in the state that it is in.
#define OPEN_GLOBALS "parlua.globals"

static bool is_globals(lua_State *L, int index) {
  lua_pushglobaltable(L);
  bool is_same = lua_rawequal(L, -1, index);
  lua_pop(L, 1);
  return is_same;
}

static bool is_open(lua_State *L, int environment) {
  if (is_globals(L, environment)) return true;
  if (!lua_getmetatable(L, environment)) return false;
  luaL_getmetatable(L, OPEN_GLOBALS);
  bool is_same = lua_rawequal(L, -1, -2);
  lua_pop(L, 2);
  return is_same;
}

static void open_globals(lua_State *L, int environment) {
  if (pl_start_metatable(L, OPEN_GLOBALS)) {
    lua_pushglobaltable(L);
    lua_setfield(L, -2, "__index");
    pl_finish_metatable(L, OPEN_GLOBALS);
  }
  lua_setmetatable(L, environment);
}

static void pack_globals(pl_packer *packer, int environment, int names) {
  lua_State *L = packer->L;
  pl_pack_count(packer, lua_rawlen(L, names));
  for (int i = 1; lua_rawgeti(L, names, i) != LUA_TNIL; i++, lua_pop(L, 2)) {
    pl_pack_value(packer, -1);
    push_global(L, environment);
    pl_pack_value(packer, -1);
    if (lua_isnil(L, -1)) pl_pack_count(packer, is_open(L, environment));
  }
}

// The earlier upvalue that stands for this place, or 0 if this one is the first.
static lua_Integer claim(pl_packer *packer, const void *place, lua_Integer upvalue) {
  lua_State *L = packer->L;
  lua_rawgetp(L, packer->objects, place);
  lua_Integer earlier = -lua_tointeger(L, -1);
  lua_pop(L, 1);
  if (earlier > 0) return earlier;
  lua_pushinteger(L, -upvalue);
  lua_rawsetp(L, packer->objects, place);
  return 0;
}

// Stripped code has no names, so there the environment is known by being the globals.
static bool is_environment(lua_State *L, const char *name, int value) {
  return is_globals(L, value) || (lua_istable(L, value) && strcmp(name, "_ENV") == 0);
}

// Functions that share a variable share its copy, and all of one environment share that one's.
static void pack_contents(pl_packer *packer, int function) {
  lua_State *L = packer->L;
  lua_pushvalue(L, function);
  lua_rawget(L, packer->objects);
  lua_Integer number = lua_tointeger(L, -1);
  lua_Debug copied = {.nups = 0};
  if (lua_rawgeti(L, packer->objects, -number) != LUA_TNIL) {
    lua_pushvalue(L, function);
    lua_getinfo(L, ">u", &copied);
  }
  pl_pack_count(packer, copied.nups);
  int lists = lua_gettop(L), value = lists + 1;
  for (int i = 1; i <= copied.nups; i++, lua_settop(L, lists)) {
    const char *name = lua_getupvalue(L, function, i);
    bool has_names = lua_rawgeti(L, lists, i) != LUA_TNIL && is_environment(L, name, value);
    const void *place = has_names ? lua_topointer(L, value) : lua_upvalueid(L, function, i);
    lua_Integer earlier = claim(packer, place, number * UPVALUES + i);
    pl_pack_count(packer, earlier ? (uint64_t)earlier : has_names ? OWN_GLOBALS : OWN_VALUE);
    if (!has_names && !earlier) pl_pack_value(packer, value);
    if (has_names)
      pack_globals(packer, value, value + 1);
    else
      pl_pack_count(packer, 0);
  }
}

// ---- Unpacking, and checking

static void unpack(pl_unpacker *unpacker) {
  const unpacking *self = (const unpacking *)unpacker;
  lua_State *L = unpacker->L;
  object_kind kind = (object_kind)pl_unpack_count(unpacker);
  if (kind == BY_NAME) {
    pl_unpack_name(unpacker);
    return;
  }
  union {
    size_t number;
    void *pointer;
    pl_code code;
  } word;
  size_t size = kind == CLOSURE ? sizeof word.code : sizeof word.pointer;
  if (kind == CLOSURE || kind == POINTER)
    memcpy(&word, pl_unpack_bytes(unpacker, size), size);
  else
    word.number = pl_unpack_count(unpacker);
  if (kind == CLOSURE) word.code.bytes = pl_unpack_bytes(unpacker, word.code.size);
  if (unpacker->differs) {
    lua_rawgeti(L, unpacker->objects, unpacker->count + 1);
  } else if (kind == CLOSURE) {
    pl_push_closure(L, word.code);
  } else if (kind == SHARED) {
    const pl_hold *hold = &self->parcel->hold[word.number];
    hold->sharing->push(L, hold->token);
  } else if (kind == POINTER) {
    lua_pushlightuserdata(L, word.pointer);
  } else {
    lua_rawgeti(L, self->origins, (lua_Integer)word.number);
  }
}

// The table `allowed` has a table for each place, which has the values by their keys. An upvalue is
// a place with the one key `true`.
static void push_place_and_key(lua_State *L, int holder, int upvalue, int key) {
  lua_pushlightuserdata(L,
                        key ? (void *)lua_topointer(L, holder) : lua_upvalueid(L, holder, upvalue));
  if (key)
    lua_pushvalue(L, key);
  else
    lua_pushboolean(L, true);
}

void pl_allow_change(lua_State *L, int allowed, int holder, int upvalue, const char *field) {
  int value = lua_gettop(L);
  push_place_and_key(L, holder, upvalue, lua_pushstring(L, field) ? value + 1 : 0);
  lua_pushvalue(L, -2);
  if (lua_rawget(L, allowed) == LUA_TNIL) {
    lua_pop(L, 1);
    lua_newtable(L);
    lua_pushvalue(L, value + 2);
    lua_pushvalue(L, -2);
    lua_rawset(L, allowed);
  }
  lua_pushvalue(L, value + 3);
  lua_pushvalue(L, value);
  lua_rawset(L, -3);
  lua_settop(L, value);
}

enum { CHANGED_OBJECT = 1, CHANGED_UPVALUE, CHANGED_KEY, NEW_VALUE };

// Lists the change to the value on top if it is allowed. It is to an upvalue of the object that is
// being read, or to a key of that object, or to a key of that upvalue.
static bool admit(unpacking *self, int holder, int upvalue, int key) {
  lua_State *L = self->unpacker.L;
  int value = lua_gettop(L);
  if (lua_isnil(L, self->allowed) || lua_isnil(L, value)) return false;
  push_place_and_key(L, holder, upvalue, key);
  lua_insert(L, -2);
  bool is_allowed = lua_rawget(L, self->allowed) != LUA_TNIL;
  lua_insert(L, -2);
  is_allowed = is_allowed && lua_rawget(L, -2) != LUA_TNIL && pl_is_same(L, -1, value);
  lua_settop(L, value);
  if (!is_allowed || self->has_forbidden) return is_allowed;

  if (lua_isnil(L, self->changes)) {
    lua_newtable(L);
    lua_replace(L, self->changes);
  }
  lua_createtable(L, NEW_VALUE, 0);
  lua_pushinteger(L, self->unpacker.filled);
  lua_pushinteger(L, upvalue);
  lua_pushvalue(L, key ? key : value + 3); // an upvalue has its number there, and no string
  lua_pushvalue(L, value);
  for (int i = NEW_VALUE; i >= CHANGED_OBJECT; i--) lua_rawseti(L, value + 1, i);
  lua_rawseti(L, self->changes, (lua_Integer)lua_rawlen(L, self->changes) + 1);
  return true;
}

static void forbid(unpacking *self, const char *name) {
  if (self->has_forbidden) return;
  self->has_forbidden = true;
  lua_pushstring(self->unpacker.L, name);
  lua_replace(self->unpacker.L, self->changes);
}

static void table_differs(pl_unpacker *unpacker, int table, int key) {
  unpacking *self = (unpacking *)unpacker;
  lua_State *L = unpacker->L;
  int top = lua_gettop(L);
  if (key) {
    lua_pushvalue(L, key);
    lua_rawget(L, table);
  }
  if (!self->has_forbidden && !(key && admit(self, table, 0, key)))
    forbid(self, pl_push_path(L, unpacker->objects, table, key, "a table"));
  lua_settop(L, top);
}

// Each takes the value that was packed from the top.
static void restore_upvalue(unpacking *self, int function, int upvalue) {
  lua_State *L = self->unpacker.L;
  if (!self->unpacker.differs) {
    lua_setupvalue(L, function, upvalue);
    return;
  }
  const char *name = lua_getupvalue(L, function, upvalue);
  if (!pl_is_same(L, -1, -2) && !admit(self, function, upvalue, 0)) forbid(self, name);
  lua_pop(L, 2);
}

static void restore_global(unpacking *self, int environment, int upvalue) {
  lua_State *L = self->unpacker.L;
  bool opens = lua_isnil(L, -1) && pl_unpack_count(&self->unpacker);
  if (!self->unpacker.differs) {
    lua_rawset(L, environment);
    if (opens) open_globals(L, environment);
    return;
  }
  int name = environment + 1;
  lua_pushvalue(L, name);
  lua_rawget(L, environment);
  if (!pl_is_same(L, -1, -2) && !admit(self, environment, upvalue, name))
    forbid(self, lua_tostring(L, name));
  lua_settop(L, environment);
}

static void unpack_contents(pl_unpacker *unpacker, int function) {
  unpacking *self = (unpacking *)unpacker;
  lua_State *L = unpacker->L;
  for (uint64_t i = 1, count = pl_unpack_count(unpacker); i <= count; i++) {
    uint64_t source = pl_unpack_count(unpacker);
    if (source == OWN_VALUE) {
      pl_unpack_value(unpacker);
      restore_upvalue(self, function, (int)i);
    } else if (source == OWN_GLOBALS && !unpacker->differs) {
      lua_createtable(L, 0, 4);
      lua_setupvalue(L, function, (int)i);
    } else if (!unpacker->differs) {
      lua_rawgeti(L, unpacker->objects, (lua_Integer)(source / UPVALUES));
      lua_upvaluejoin(L, function, (int)i, -1, (int)(source % UPVALUES));
      lua_pop(L, 1);
    }
    uint64_t names = pl_unpack_count(unpacker);
    if (names) lua_getupvalue(L, function, (int)i);
    for (; names > 0; names--) {
      pl_unpack_value(unpacker);
      pl_unpack_value(unpacker);
      restore_global(self, function + 1, (int)i);
    }
    lua_settop(L, function);
  }
}

// ---- Parcels

static const pl_dialect dialect = {pack, unpack, pack_contents, unpack_contents, true};

static int pack_values(lua_State *L) {
  packing *self = lua_touserdata(L, PACKING);
  pl_packer *packer = &self->packer;
  int last = lua_gettop(L);
  pl_pack_start(packer, L, &dialect, packer->subject);
  for (int i = FIRST_VALUE; i <= last; i++) pl_pack_value(packer, i);
  pl_pack_finish(packer);
  pl_parcel *parcel = self->parcel;
  parcel->bytes = malloc(packer->size + 1);
  if (!parcel->bytes) return luaL_error(L, "out of memory");
  memcpy(parcel->bytes, packer->bytes, packer->size);
  parcel->size = packer->size;
  parcel->values = last - ORIGINS;
  return 1;
}

bool pl_parcel_pack(lua_State *L, pl_parcel *parcel, int count, const char *subject, int origins) {
  packing self; // its buffer is not zeroed
  self.packer.subject = subject;
  self.parcel = parcel;
  self.has_surveyed = false;
  lua_pushcfunction(L, pack_values);
  lua_pushlightuserdata(L, &self);
  if (origins)
    lua_pushvalue(L, origins);
  else
    lua_pushnil(L);
  lua_rotate(L, -count - 3, 3);
  return lua_pcall(L, count + 2, 1, 0) == LUA_OK;
}

static void read_values(unpacking *self) {
  for (int i = 0; i < self->parcel->values; i++) pl_unpack_value(&self->unpacker);
  pl_unpack_finish(&self->unpacker);
}

void pl_parcel_unpack(lua_State *L, const pl_parcel *parcel, int origins) {
  unpacking self = {.parcel = parcel, .origins = origins};
  pl_unpack_start(&self.unpacker, L, &dialect, parcel->size ? parcel->bytes : "", parcel->size);
  read_values(&self);
}

void pl_parcel_note_classes(lua_State *L, pl_parcel *parcel, int objects, int origins) {
  int top = lua_gettop(L), count = lua_isnil(L, objects) ? 0 : (int)lua_rawlen(L, objects);
  for (int i = 1, found = 0; i <= count; i++, lua_settop(L, top)) {
    if (lua_rawgeti(L, objects, i) != LUA_TTABLE || !lua_getmetatable(L, -1)) continue;
    int class = number_among(L, origins, top + 2);
    if (class == 0) continue;
    if (!parcel->kin) parcel->kin = calloc((size_t)count + 1, sizeof *parcel->kin);
    if (parcel->kin)
      memcpy(parcel->kin[found++], (int[]){i, class}, sizeof *parcel->kin);
    else
      luaL_error(L, "out of memory");
  }
}

void pl_parcel_restore_classes(lua_State *L, const pl_parcel *parcel, int objects, int origins) {
  int top = lua_gettop(L);
  for (auto pair = parcel->kin; pair && (*pair)[0]; pair++, lua_settop(L, top)) {
    lua_rawgeti(L, objects, (*pair)[0]);
    if (lua_rawgeti(L, origins, (*pair)[1]) == LUA_TTABLE) lua_setmetatable(L, -2);
  }
}

bool pl_parcel_check(lua_State *L, const pl_parcel *parcel, int objects, int allowed) {
  lua_pushnil(L);
  if (!parcel->can_change) return true;
  unpacking self = {.parcel = parcel, .allowed = allowed, .changes = lua_gettop(L)};
  pl_unpack_start(&self.unpacker, L, &dialect, parcel->bytes, parcel->size);
  lua_copy(L, objects, self.unpacker.objects);
  self.unpacker.differs = table_differs;
  read_values(&self);
  lua_settop(L, self.changes);
  return !self.has_forbidden;
}

void pl_make_changes(lua_State *L, int objects, int changes) {
  int top = lua_gettop(L), change = top + 1, holder = change + CHANGED_OBJECT;
  for (int i = 1; lua_rawgeti(L, changes, i) != LUA_TNIL; i++, lua_settop(L, top)) {
    for (int field = CHANGED_OBJECT; field <= NEW_VALUE; field++) lua_rawgeti(L, change, field);
    lua_rawgeti(L, objects, lua_tointeger(L, holder));
    lua_replace(L, holder);
    int upvalue = (int)lua_tointeger(L, change + CHANGED_UPVALUE);
    if (lua_type(L, change + CHANGED_KEY) != LUA_TSTRING) {
      lua_setupvalue(L, holder, upvalue);
      continue;
    }
    if (upvalue && lua_getupvalue(L, holder, upvalue)) lua_replace(L, holder);
    lua_settable(L, holder);
  }
  lua_settop(L, top);
}

void pl_parcel_release(pl_parcel *parcel) {
  for (int i = 0; i < parcel->holds; i++) parcel->hold[i].sharing->release(parcel->hold[i].token);
  free(parcel->hold);
  free(parcel->kin);
  free(parcel->bytes);
  *parcel = (pl_parcel){};
}
