// Arrays from nested Lua tables.
#include "bind/context.h"
#include "core/keeper.h"
#include "omp/cpu.h"

#include <string.h>

enum { NUMBERS_AT_ONCE = 16 }; // on the stack

typedef struct {
  pl_shape shape;
  pl_dtype dtype;
  bool converts;        // as storing does, where a constructor would refuse
  bool single;          // floats whose type is inferred become f32
  const int16_t *below; // how far below 1 each axis starts; nullptr for plain lists
  char *next;           // where the next element goes; nullptr while only the type is being found
  lua_Integer path[PL_MAX_DIMS];
} reader;

static const char *push_path(lua_State *L, const reader *in, int depth) {
  lua_pushliteral(L, "values");
  for (int i = 0; i < depth; i++) lua_pushfstring(L, "[%I]", in->path[i]);
  lua_concat(L, depth + 1);
  return lua_tostring(L, -1);
}

static int count_below(lua_State *L) {
  int count = 0;
  for (; count < INT16_MAX && lua_rawgeti(L, -1, -count) != LUA_TNIL; count++) lua_pop(L, 1);
  lua_pop(L, count < INT16_MAX);
  return count;
}

// The first entries give the shape, and all others must agree with it.
static pl_shape measure(lua_State *L, int index, int16_t *below) {
  pl_shape shape = {};
  for (lua_pushvalue(L, index); lua_istable(L, -1); lua_remove(L, -2)) {
    if (shape.ndim == PL_MAX_DIMS)
      pl_error(L, "values: tables are nested past the limit of %d axes", PL_MAX_DIMS);
    int more = below ? below[shape.ndim] = (int16_t)count_below(L) : 0;
    shape.extent[shape.ndim++] = (int64_t)lua_rawlen(L, -1) + more;
    lua_rawgeti(L, -1, 1 - more);
  }
  lua_pop(L, 1);
  return shape;
}

static void read_element(lua_State *L, reader *in) {
  pl_scalar value;
  pl_dtype type;
  if (!pl_to_scalar(L, -1, &value, &type) ||
      (in->next && !in->converts && !pl_scalar_fits(value, type, in->dtype)))
    pl_check_element(L, -2, push_path(L, in, in->shape.ndim), in->dtype);
  // Compiled code would take the 0 that stands for false as true.
  if (in->next && in->below && (type == PL_BOOL) != (in->dtype == PL_BOOL))
    pl_expected(L, -2, push_path(L, in, in->shape.ndim), "a number like the others");
  if (in->next) {
    pl_scalar_store(in->next, in->dtype, pl_scalar_cast(value, type, in->dtype));
    in->next += pl_dtype_size(in->dtype);
  } else if (type > in->dtype) {
    in->dtype = type;
  }
}

// Lua's length stops at any hole, so a key past it would be dropped unseen. Counting all keys
// costs as much as reading them, but in an array part the last key is followed by any others.
static bool has_stray_key(lua_State *L, lua_Integer length) {
  if (length > 64)
    lua_pushinteger(L, length);
  else
    lua_pushnil(L);
  for (; lua_next(L, -2); lua_pop(L, 1)) {
    lua_Integer key = lua_isinteger(L, -2) ? lua_tointeger(L, -2) : 0;
    bool is_count =
        lua_type(L, -2) == LUA_TSTRING && !strcmp(lua_tostring(L, -2), "n"); // table.pack's
    if ((key < 1 || key > length) && !is_count) return true;
  }
  return false;
}

// Takes a list's entries from `i` on for as long as they are plain numbers that need no checks,
// with few calls for each. Returns the first that it leaves.
static lua_Integer read_numbers(lua_State *L, reader *in, lua_Integer i, lua_Integer last) {
  int list = lua_gettop(L);
  bool takes_floats = in->dtype == PL_F64, takes_integers = in->dtype == PL_I64;
  for (; i <= last && (takes_floats || takes_integers); i++) {
    if (i % NUMBERS_AT_ONCE == 0) lua_settop(L, list);
    if (lua_rawgeti(L, list, i) != LUA_TNUMBER || (takes_integers && !lua_isinteger(L, -1))) break;
    if (!in->next) continue;
    pl_scalar value = takes_floats ? (pl_scalar){.f64 = lua_tonumber(L, -1)}
                                   : (pl_scalar){.i64 = lua_tointeger(L, -1)};
    in->next = mempcpy(in->next, &value, sizeof value);
  }
  lua_settop(L, list);
  return i;
}

// Reads the value on top of the stack, which lies `depth` tables deep.
static void read_value(lua_State *L, reader *in, int depth) {
  if (depth == in->shape.ndim) {
    read_element(L, in);
    return;
  }
  int below = in->below ? in->below[depth] : 0;
  lua_Integer extent = in->shape.extent[depth] - below;
  if (!lua_istable(L, -1))
    pl_expected(L, -2, push_path(L, in, depth), "a table like the others; the tables are ragged");
  lua_Integer length = (lua_Integer)lua_rawlen(L, -1);
  if (length != extent)
    pl_error(L, "%s: expected %lld entries like the others, got %lld; the tables are ragged",
             push_path(L, in, depth), extent, length);
  for (lua_Integer i = 1 - below; i <= extent; i++) {
    if (!in->next && in->dtype == PL_F64) return; // no type is wider
    if (depth == in->shape.ndim - 1 && (i = read_numbers(L, in, i, extent)) > extent) break;
    in->path[depth] = i;
    lua_rawgeti(L, -1, i);
    read_value(L, in, depth + 1);
    lua_pop(L, 1);
  }
  if (in->next && !in->below && has_stray_key(L, length)) {
    const char *key = pl_describe(L, -2);
    pl_error(L, "%s: expected a list from 1 to %lld, got the key %s too", push_path(L, in, depth),
             length, key);
  }
}

static void read_all(lua_State *L, int index, reader *in) {
  lua_pushvalue(L, index);
  read_value(L, in, 0);
  lua_pop(L, 1);
}

static pl_array *push_table(lua_State *L, int index, reader in, int16_t *below, pl_device *device) {
  index = lua_absindex(L, index);
  luaL_checkstack(L, 3 * PL_MAX_DIMS + NUMBERS_AT_ONCE, nullptr);
  in.shape = measure(L, index, below);
  in.below = below;
  pl_check(L, pl_shape_check(&in.shape));
  pl_device *cpu = pl_cpu_device();
  // Tables that hold one table many times may describe more than any memory holds.
  int64_t entries = 1;
  for (int axis = 0; axis < in.shape.ndim; axis++) entries *= pl_max(in.shape.extent[axis], 1);
  if (entries > cpu->memory)
    pl_error(L, "out of memory: the tables have the shape %s", pl_shape_format(&in.shape).text);
  if (in.dtype == PL_DTYPE_COUNT) {
    in.dtype = pl_shape_size(&in.shape) ? PL_BOOL : PL_F64;
    read_all(L, index, &in);
    if (in.dtype == PL_F64 && in.single) in.dtype = PL_F32, in.converts = true;
  }
  pl_array *array = pl_push_array(L);
  PL_CALL(L, cpu, pl_array_new(array, cpu, in.dtype, &in.shape));
  in.next = pl_array_data(array);
  read_all(L, index, &in);
  // Each launch of a graph starts from the table's values, which a copy from the host records.
  if (device == cpu && !below && pl_is_recording()) {
    void *data = pl_array_data(array);
    pl_check(L, cpu->backend->copy(cpu, data, data, (size_t)pl_array_bytes(array), PL_TO_DEVICE));
  }
  if (device == cpu) return array;
  pl_array *moved = pl_push_array(L);
  PL_CALL(L, device, pl_array_copy(moved, array, device));
  pl_array_release(array);
  lua_remove(L, -2);
  return moved;
}

pl_array *pl_push_from_table(lua_State *L, int index, pl_dtype dtype, pl_device *device) {
  return push_table(L, index, (reader){.dtype = dtype}, nullptr, device);
}

pl_array *pl_push_converted_table(lua_State *L, int index, pl_dtype dtype, pl_device *device) {
  return push_table(L, index, (reader){.dtype = dtype, .converts = true}, nullptr, device);
}

void pl_push_elements(lua_State *L, int index, bool single, int16_t below[PL_MAX_DIMS]) {
  push_table(L, index, (reader){.dtype = PL_DTYPE_COUNT, .single = single}, below, pl_cpu_device());
}

void pl_push_column(lua_State *L, int index, int depth, const char *name) {
  index = lua_absindex(L, index);
  luaL_checkstack(L, 5, nullptr);
  if (!lua_istable(L, index)) pl_expected(L, index, "an entry", "a table");
  if (depth == 0) {
    if (pl_get_field(L, index, name) == LUA_TNIL) pl_error(L, "an entry has no field '%s'", name);
    return;
  }
  lua_createtable(L, (int)pl_min((int64_t)lua_rawlen(L, index), 1 << 20), 0);
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
    if (!lua_isinteger(L, -2)) continue;
    pl_push_column(L, -1, depth - 1, name);
    lua_rawseti(L, -4, lua_tointeger(L, -3));
  }
}
