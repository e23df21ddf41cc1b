#include "bind/context.h"

#include <string.h>

lua_Integer pl_check_integer(lua_State *L, int index, const char *what) {
  int is_whole = 0;
  lua_Integer value = lua_type(L, index) == LUA_TNUMBER ? lua_tointegerx(L, index, &is_whole) : 0;
  if (!is_whole) pl_expected(L, index, what, "a whole number");
  return value;
}

double pl_check_number(lua_State *L, int index, const char *what) {
  if (lua_type(L, index) != LUA_TNUMBER) pl_expected(L, index, what, "a number");
  return lua_tonumber(L, index);
}

const char *pl_check_text(lua_State *L, int index, const char *what) {
  if (lua_type(L, index) != LUA_TSTRING) pl_expected(L, index, what, "a string");
  size_t length;
  const char *text = lua_tolstring(L, index, &length);
  if (strlen(text) != length) pl_error(L, "%s: expected text, got a string with a zero byte", what);
  return text;
}

static int find_name(lua_State *L, int index, const char *const *names) {
  if (lua_type(L, index) != LUA_TSTRING) return -1;
  size_t length;
  const char *text = lua_tolstring(L, index, &length);
  for (int i = 0; names[i]; i++)
    if (*text == *names[i] && strcmp(text, names[i]) == 0 && strlen(text) == length) return i;
  return -1;
}

static const char *push_names(lua_State *L, const char *const *names) {
  luaL_Buffer list;
  luaL_buffinit(L, &list);
  for (int i = 0; names[i]; i++) {
    lua_pushfstring(L, "%s\"%s\"", i == 0 ? "" : names[i + 1] ? ", " : " or ", names[i]);
    luaL_addvalue(&list);
  }
  luaL_pushresult(&list);
  return lua_tostring(L, -1);
}

int pl_check_choice(lua_State *L, int index, const char *what, const char *const *names) {
  int found = find_name(L, index, names);
  if (found >= 0) return found;
  const char *given = pl_describe(L, index);
  pl_error(L, "%s: expected %s, got %s", what, push_names(L, names), given);
}

pl_dtype pl_opt_dtype(lua_State *L, int index, pl_dtype fallback) {
  if (lua_isnoneornil(L, index)) return fallback;
  const char *names[PL_DTYPE_COUNT + 1] = {};
  for (int i = 0; i < PL_DTYPE_COUNT; i++) names[i] = pl_dtypes[i].name;
  return pl_check_choice(L, index, "dtype", names);
}

pl_shape pl_check_shape(lua_State *L, int index) {
  index = lua_absindex(L, index);
  if (lua_type(L, index) == LUA_TNUMBER)
    return (pl_shape){1, {pl_check_integer(L, index, "shape")}};
  if (!lua_istable(L, index)) pl_expected(L, index, "shape", "a size or a list of sizes");
  pl_shape shape = {pl_check_list(L, index, "shape", PL_MAX_DIMS), {0}};
  for (int axis = 0; axis < shape.ndim; axis++) {
    lua_rawgeti(L, index, axis + 1);
    shape.extent[axis] = pl_check_integer(L, -1, "shape");
    lua_pop(L, 1);
  }
  return shape;
}

int pl_check_list(lua_State *L, int index, const char *what, int longest) {
  index = lua_absindex(L, index);
  if (!lua_istable(L, index)) pl_expected(L, index, what, "a list");
  lua_Integer length = 0;
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
    if (!lua_isinteger(L, -2) || lua_tointeger(L, -2) < 1)
      pl_error(L, "%s: expected a list, got a table with the key %s", what, pl_describe(L, -2));
    length = pl_max(length, lua_tointeger(L, -2));
    if (length > longest) pl_error(L, "%s: expected at most %d entries, got more", what, longest);
  }
  return (int)length;
}

int pl_check_axis(lua_State *L, int index, int ndim) {
  lua_Integer axis = pl_check_integer(L, index, "axis");
  if (axis == 0 || axis > ndim || axis < -ndim)
    pl_error(L, "axis %lld is out of range: the array has %d, counted from 1", axis, ndim);
  return (int)(axis < 0 ? axis + ndim : axis - 1);
}

void pl_check_options(lua_State *L, int index, const char *const *known) {
  if (lua_isnoneornil(L, index)) return;
  index = lua_absindex(L, index);
  if (!lua_istable(L, index)) pl_expected(L, index, "options", "a table");
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
    if (find_name(L, -2, known) >= 0) continue;
    const char *key = pl_describe(L, -2);
    pl_error(L, "unknown option %s: expected %s", key, push_names(L, known));
  }
}

bool pl_push_option(lua_State *L, int index, const char *name) {
  if (!lua_istable(L, index)) return false;
  if (pl_get_field(L, index, name) != LUA_TNIL) return true;
  lua_pop(L, 1);
  return false;
}

bool pl_opt_switch(lua_State *L, int index, const char *name, bool fallback) {
  if (!pl_push_option(L, index, name)) return fallback;
  if (!lua_isboolean(L, -1)) pl_expected(L, -1, name, "true or false");
  bool value = lua_toboolean(L, -1);
  lua_pop(L, 1);
  return value;
}

int64_t pl_check_count(lua_State *L, int index, const char *what, int64_t most) {
  index = lua_absindex(L, index);
  lua_Integer count = pl_check_integer(L, index, what);
  if (count < 1 || count > most)
    pl_expected(L, index, what, lua_pushfstring(L, "a number from 1 to %I", (lua_Integer)most));
  return count;
}

int64_t pl_opt_count(lua_State *L, int index, const char *name, int64_t most) {
  if (!pl_push_option(L, index, name)) return 0;
  int64_t count = pl_check_count(L, -1, name, most);
  lua_pop(L, 1);
  return count;
}

bool pl_to_scalar(lua_State *L, int index, pl_scalar *value, pl_dtype *type) {
  int kind = lua_type(L, index);
  if (kind == LUA_TBOOLEAN) {
    *type = PL_BOOL;
    value->u64 = (uint64_t)lua_toboolean(L, index);
  } else if (kind != LUA_TNUMBER) {
    return false;
  } else if (lua_isinteger(L, index)) {
    *type = PL_I64;
    value->i64 = lua_tointeger(L, index);
  } else {
    *type = PL_F64;
    value->f64 = lua_tonumber(L, index);
  }
  return true;
}

// A u64 past Lua's integers becomes a float, as such a numeral does.
void pl_push_scalar(lua_State *L, pl_scalar value, pl_dtype type) {
  if (type == PL_BOOL)
    lua_pushboolean(L, value.u8);
  else if (pl_is_float(type) || (type == PL_U64 && value.i64 < 0))
    lua_pushnumber(L, pl_scalar_cast(value, type, PL_F64).f64);
  else
    lua_pushinteger(L, pl_scalar_cast(value, type, PL_I64).i64);
}

pl_scalar pl_check_element(lua_State *L, int index, const char *what, pl_dtype dtype) {
  pl_scalar value;
  pl_dtype type;
  if (!pl_to_scalar(L, index, &value, &type)) pl_expected(L, index, what, "a number or a boolean");
  if (!pl_scalar_fits(value, type, dtype))
    pl_error(L, "%s: %s cannot hold %s", what, pl_dtype_name(dtype), pl_describe(L, index));
  return pl_scalar_cast(value, type, dtype);
}
