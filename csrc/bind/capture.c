// Finds what a Lua function reaches, and the translation that fits it. Every call looks afresh, so
// a changed upvalue, global or helper is always seen.
#include "bind/compiled.h"

#include "state/interpreter.h"
#include "state/modules.h"

#include <lualib.h>
#include <string.h>

// ---- C functions

static lua_CFunction builtins[PL_BUILTIN_UNKNOWN];

static lua_CFunction find_own(const luaL_Reg *functions, const char *name) {
  while (strcmp(functions->name, name) != 0) functions++;
  return functions->func;
}

static int find_builtins(lua_State *L) {
  static const struct {
    const char *library, *name;
  } names[] = {
#define BUILTIN(id, library, name) {library, name},
#include "compile/builtins.def"
  };
  luaL_requiref(L, "_G", luaopen_base, true);
  luaL_requiref(L, "math", luaopen_math, true);
  luaL_requiref(L, "string", luaopen_string, true);
  for (int i = 0; i < PL_BUILTIN_UNKNOWN; i++) {
    const char *library = names[i].library;
    if (lua_getglobal(L, library) == LUA_TTABLE) {
      lua_getfield(L, -1, names[i].name);
      builtins[i] = lua_tocfunction(L, -1);
    } else {
      builtins[i] = find_own(*library == 'a'   ? pl_atomic_functions
                             : *library == 'o' ? pl_omp_functions
                                               : pl_core_functions,
                             names[i].name);
    }
    lua_settop(L, 0);
  }
  return 0;
}

static int builtin_at(lua_State *L, int index) {
  static atomic_bool are_found;
  pl_study_once(L, &are_found, find_builtins);
  lua_CFunction function = lua_tocfunction(L, index);
  if (function == pl_print_line) return PL_BUILTIN_PRINT;
  for (int i = 0; i < PL_BUILTIN_UNKNOWN; i++)
    if (builtins[i] == function) return i;
  int op = pl_operation_of(L, index);
  return op < 0 ? PL_BUILTIN_UNKNOWN : PL_BUILTIN_OPERATION + op;
}

// ---- Lua functions. A prototype's address is reused after collection, so its bytes are the key.

typedef struct {
  pl_key key;
  size_t total, used;
  char pending[2048];
} digest;

static int digest_piece(lua_State *L, const void *piece, size_t size, void *context) {
  digest *self = context;
  self->total += size;
  if (self->used + size > sizeof self->pending) {
    pl_key_add(&self->key, self->pending, self->used);
    pl_key_add(&self->key, piece, size);
    self->used = 0;
  } else {
    if (size == 1)
      self->pending[self->used] = *(const char *)piece; // as most are
    else
      memcpy(self->pending + self->used, piece, size);
    self->used += size;
  }
  return 0;
}

static const char keys_of_functions, translations;

// A short body is often a new closure at each call, and is hashed sooner than it is remembered.
static pl_key key_of_function(lua_State *L, int index, bool is_helper) {
  enum { LONG_BODY = 600 };
  digest self;
  pl_push_weak_table(L, &keys_of_functions);
  lua_pushvalue(L, index);
  if (lua_rawget(L, -2) == LUA_TSTRING) {
    memcpy(&self.key, lua_tostring(L, -1), sizeof self.key);
    lua_pop(L, 2);
    return self.key;
  }
  lua_copy(L, index, -1);
  self.key = (pl_key){};
  self.total = self.used = 0;
  lua_dump(L, digest_piece, &self, false);
  pl_key_add(&self.key, self.pending, self.used);
  if (is_helper || self.total > LONG_BODY) {
    lua_pushlstring(L, (const char *)&self.key, sizeof self.key);
    lua_rawset(L, -3);
    lua_pop(L, 1);
  } else {
    lua_pop(L, 2);
  }
  return self.key;
}

static int copy_piece(lua_State *L, const void *piece, size_t size, void *context) {
  char **to = context;
  memcpy(*to, piece, size);
  *to += size;
  return 0;
}

// Gives `found` the function's bytecode, which the table at `anchor` keeps alive.
static void find_bytecode(lua_State *L, int index, int anchor, pl_found *found) {
  digest counted = {};
  lua_pushvalue(L, index);
  lua_dump(L, digest_piece, &counted, false);
  char *bytes = lua_newuserdatauv(L, counted.total, 0);
  found->text = bytes;
  found->size = counted.total;
  lua_rawseti(L, anchor, index);
  lua_dump(L, copy_piece, &bytes, false);
  lua_pop(L, 1);
}

// ---- Steps

static void describe(lua_State *L, int index, bool is_helper, pl_found *found) {
  pl_guard *guard = &found->guard;
  pl_dtype type;
  const pl_array *array;
  switch (lua_type(L, index)) {
  case LUA_TNIL: guard->sort = PL_IS_NIL; break;
  case LUA_TBOOLEAN: *guard = (pl_guard){PL_IS_BOOLEAN, .flag = lua_toboolean(L, index)}; break;
  case LUA_TNUMBER:
    pl_to_scalar(L, index, &found->number, &type);
    guard->sort = type == PL_I64 ? PL_IS_INTEGER : PL_IS_FLOAT;
    break;
  case LUA_TSTRING:
    guard->sort = PL_IS_STRING;
    found->text = lua_tolstring(L, index, &found->size);
    pl_key_add(&guard->key, found->text, found->size);
    break;
  case LUA_TTABLE:
    lua_pushglobaltable(L);
    *guard = (pl_guard){PL_IS_TABLE, .flag = lua_rawequal(L, -1, index)};
    lua_pop(L, 1);
    break;
  case LUA_TFUNCTION:
    pl_look_behind_offer(L, index);
    found->identity = lua_topointer(L, index);
    if (lua_iscfunction(L, index))
      *guard = (pl_guard){PL_IS_BUILTIN, .builtin = builtin_at(L, index)};
    else
      *guard = (pl_guard){PL_IS_FUNCTION, .key = key_of_function(L, index, is_helper)};
    break;
  default:
    array = pl_test_array(L, index);
    guard->sort = array ? PL_IS_ARRAY : PL_IS_OTHER;
    found->text = array ? nullptr : luaL_typename(L, index);
    guard->flag = !array && pl_is_other_kind(L, index);
    if (!array) break;
    found->layout = &array->layout;
    guard->dtype = array->dtype;
    guard->ndim = array->layout.shape.ndim;
    guard->flag = guard->ndim > 0 && array->layout.stride[guard->ndim - 1] == 1;
  }
}

// Pushes the value of capture `number`, unless it is an argument.
static void take_step(lua_State *L, int base, int number, const pl_capture *step, pl_found *found) {
  int parent = base + step->parent;
  memset(&found->guard, 0, sizeof found->guard);
  found->place = nullptr;
  switch (step->origin) {
  case PL_FROM_ARGUMENT: break;
  case PL_FROM_UPVALUE:
    lua_getupvalue(L, parent, (int)step->index);
    found->place = lua_upvalueid(L, parent, (int)step->index);
    break;
  case PL_FROM_FIELD:
    pl_get_field(L, parent, step->name);
    found->place = lua_topointer(L, parent);
    break;
  case PL_FROM_INDEX: pl_get_element(L, parent, step->index); break;
  case PL_FROM_LENGTH: pl_push_length(L, parent); break;
  case PL_FROM_COLUMN: pl_push_column(L, parent, (int)step->index, step->name); break;
  case PL_FROM_ELEMENTS: pl_push_elements(L, parent, step->index, found->guard.below); break;
  }
  describe(L, base + number, number > 0, found);
}

// Takes the translation's steps for as long as they find what it assumed.
static bool still_fits(lua_State *L, const pl_translation *translation, pl_compiled *out) {
  const pl_capture *capture = translation->capture;
  for (int i = 1; i < translation->captures; i++) {
    take_step(L, out->base, i, &capture[i], &out->found[i]);
    if (memcmp(&out->found[i].guard, &capture[i].guard, sizeof(pl_guard)) != 0 ||
        (capture[i].is_pinned && out->found[i].number.u64 != capture[i].number.u64))
      return false;
  }
  // Which names are one variable matters only if some are written.
  for (int i = 0; i < translation->outcomes; i++) {
    int written = translation->outcome[i].capture;
    for (int k = 0; k < translation->captures; k++)
      if ((capture[k].twin == written) !=
          pl_same_variable(&capture[k], &out->found[k], &capture[written], &out->found[written]))
        return false;
  }
  return true;
}

// ---- Translating

typedef struct {
  lua_State *L;
  pl_compiled *out;
  int anchor;
} search;

// Takes a step from the table that is its first argument.
static int try_step(lua_State *L) {
  pl_capture step = *(const pl_capture *)lua_touserdata(L, 2);
  step.parent = 0;
  take_step(L, 1, 2, &step, &(pl_found){});
  return 0;
}

static pl_status find(void *context, const pl_capture *step, pl_found *found) {
  const search *self = context;
  lua_State *L = self->L;
  int base = self->out->base, number = self->out->translation->captures;
  if (step->origin >= PL_FROM_COLUMN) {
    // The translator has a better line for this error than the caller's.
    lua_pushcfunction(L, try_step);
    lua_pushvalue(L, base + step->parent);
    lua_pushlightuserdata(L, (void *)step);
    if (lua_pcall(L, 2, 0, 0) != LUA_OK) {
      size_t site = strlen(pl_user_site(L).text);
      pl_set_message("%s",
                     lua_tostring(L, -1) + (site && lua_rawlen(L, -1) > site + 2 ? site + 2 : 0));
      lua_pop(L, 1);
      return PL_FAILED;
    }
  }
  take_step(L, base, number, step, found);
  if (found->guard.sort == PL_IS_FUNCTION) find_bytecode(L, base + number, self->anchor, found);
  self->out->found[number] = *found;
  return PL_OK;
}

typedef struct {
  pl_translation translation;
  pl_key key;
  bool is_vetted;
} entry;

static int release_entry(lua_State *L) {
  pl_translation_release(&((entry *)luaL_checkudata(L, 1, "parlua.translation"))->translation);
  return 0;
}

static void use_entry(pl_compiled *out, entry *found) {
  out->translation = &found->translation;
  out->is_vetted = &found->is_vetted;
}

// Leaves the new entry at `slot`. The one before it has a table for what must stay alive meanwhile.
static void translate(lua_State *L, int slot, const pl_request *request, const char *const *last,
                      pl_key key, pl_compiled *out) {
  entry *made = lua_newuserdatauv(L, sizeof *made, 0);
  memset(made, 0, sizeof *made);
  made->key = key;
  if (pl_start_metatable(L, "parlua.translation")) {
    lua_pushcfunction(L, release_entry);
    lua_setfield(L, -2, "__gc");
    pl_finish_metatable(L, "parlua.translation");
  }
  lua_setmetatable(L, -2);
  lua_replace(L, slot);
  lua_newtable(L);
  lua_replace(L, slot - 1);
  use_entry(out, made);
  search context = {L, out, slot - 1};
  pl_status status =
      pl_translate(out->translation, request, last, &(pl_environment){find, &context});
  // A function that is written in C has no line of its own to cite.
  if (status == PL_FAILED_THERE && strncmp(pl_message(), "?: ", 3) == 0)
    pl_error(L, "%s", pl_message() + 3);
  pl_check(L, status);
}

// The cache has a list of entries for each key. It starts afresh when it is full.
static void remember(lua_State *L, int slot, pl_key key) {
  enum { MOST_IN_ALL = 256, MOST_FOR_A_KEY = 16 };
  pl_context *context = pl_context_of(L);
  if (context->translations++ % MOST_IN_ALL == 0) {
    lua_newtable(L);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &translations);
  }
  lua_rawgetp(L, LUA_REGISTRYINDEX, &translations);
  if (lua_rawgeti(L, -1, (lua_Integer)key.low) != LUA_TTABLE ||
      lua_rawlen(L, -1) == MOST_FOR_A_KEY) {
    lua_pop(L, 1);
    lua_newtable(L);
    lua_pushvalue(L, -1);
    lua_rawseti(L, -3, (lua_Integer)key.low);
  }
  lua_pushvalue(L, slot);
  lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
  lua_pop(L, 2);
}

void pl_compile(lua_State *L, const pl_request *request, const char *const *last,
                pl_compiled *out) {
  luaL_checkstack(L, PL_MAX_CAPTURES + 2 * LUA_MINSTACK,
                  "no room for a compiled function's values");
  // Two slots go under the function: the list of candidates, and the one in use.
  int list = lua_gettop(L) - request->arguments, slot = list + 1;
  if (lua_rawgetp(L, LUA_REGISTRYINDEX, &translations) == LUA_TNIL) {
    lua_pop(L, 1);
    lua_newtable(L);
  }
  lua_pushnil(L);
  lua_rotate(L, list, 2);
  out->base = slot + 1;

  take_step(L, out->base, 0, &(pl_capture){}, &out->found[0]);
  pl_key key = out->found[0].guard.key;
  pl_key_add(&key, request, sizeof *request);
  for (const char *const *name = last; *name; name++) pl_key_add_text(&key, *name);
  bool is_listed = lua_rawgeti(L, list, (lua_Integer)key.low) == LUA_TTABLE;
  lua_replace(L, list);
  for (lua_Integer i = is_listed ? (lua_Integer)lua_rawlen(L, list) : 0; i > 0; i--) {
    lua_rawgeti(L, list, i);
    entry *candidate = lua_touserdata(L, -1);
    lua_replace(L, slot);
    use_entry(out, candidate);
    if (candidate->translation.body && pl_key_equal(candidate->key, key) &&
        still_fits(L, out->translation, out))
      return;
    lua_settop(L, out->base + request->arguments);
  }
  translate(L, slot, request, last, key, out);
  remember(L, slot, key);
}
