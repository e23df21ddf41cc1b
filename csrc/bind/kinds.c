// Other kinds of array. Given a value whose metatable has `__parlua`, an array function returns
// __parlua(name, function, ...) in place of doing its own work.
#include "bind/compiled.h"

#include "array/rows.h"

#include <stdckdint.h>

static bool push_handler(lua_State *L, int index) {
  int type = lua_type(L, index);
  if (type != LUA_TTABLE && (type != LUA_TUSERDATA || pl_to_handle(L, index))) return false;
  type = luaL_getmetafield(L, index, "__parlua");
  if (type != LUA_TNIL && type != LUA_TFUNCTION) lua_pop(L, 1);
  return type == LUA_TFUNCTION;
}

bool pl_is_other_kind(lua_State *L, int index) {
  if (!push_handler(L, index)) return false;
  lua_pop(L, 1);
  return true;
}

// That of the first argument that has one. Such as par.concat take their arrays in a list.
static bool find_handler(lua_State *L) {
  for (int i = 1, top = lua_gettop(L); i <= top; i++)
    if (push_handler(L, i)) return true;
  // Not up to its length, which for a table with holes can be 2^62.
  for (lua_Integer i = 1; lua_istable(L, 1); i++) {
    bool is_end = lua_rawgeti(L, 1, i) == LUA_TNIL, found = push_handler(L, -1);
    lua_remove(L, -1 - found);
    if (found || is_end) return found;
  }
  return false;
}

// Calls the first of the `count` values on top with the others, and then all that lies below.
static int call_before_arguments(lua_State *L, int count) {
  lua_rotate(L, 1, count);
  lua_call(L, lua_gettop(L) - 1, LUA_MULTRET);
  return lua_gettop(L);
}

int pl_hand_over(lua_State *L, int index, const char *name, const char *expected) {
  if (!push_handler(L, index)) pl_expected(L, index, name, expected);
  lua_pushstring(L, name);
  lua_Debug running;
  lua_getstack(L, 0, &running);
  lua_getinfo(L, "f", &running);
  return call_before_arguments(L, 3);
}

const char *pl_describe_other_kind(lua_State *L, int index) {
  index = lua_absindex(L, index);
  if (!push_handler(L, index)) return nullptr;
  lua_pushliteral(L, "describe");
  lua_pushnil(L);
  lua_pushvalue(L, index);
  if (lua_pcall(L, 3, 1, 0) == LUA_OK && lua_type(L, -1) == LUA_TSTRING) return lua_tostring(L, -1);
  lua_pop(L, 1);
  return lua_pushliteral(L, "another kind of array");
}

// ---- An offer stands in front of a function. It has that function's own upvalues first, so that
// one written in C runs in the same frame, and costs no second call.

enum { OWN_UPVALUES = 2, FUNCTION, NAME };

static int offer(lua_State *L, lua_CFunction in_frame) {
  if (find_handler(L)) {
    lua_pushvalue(L, lua_upvalueindex(NAME));
    lua_pushvalue(L, lua_upvalueindex(FUNCTION));
    return call_before_arguments(L, 3);
  }
  if (in_frame) return in_frame(L);
  lua_pushvalue(L, lua_upvalueindex(FUNCTION));
  return call_before_arguments(L, 1);
}

static int offer_in_frame(lua_State *L) {
  return offer(L, lua_tocfunction(L, lua_upvalueindex(FUNCTION)));
}

static int offer_and_call(lua_State *L) { return offer(L, nullptr); }

static bool is_offer(lua_State *L, int index) {
  lua_CFunction function = lua_tocfunction(L, index);
  return function == offer_in_frame || function == offer_and_call;
}

void pl_look_behind_offer(lua_State *L, int index) {
  if (!is_offer(L, index)) return;
  lua_getupvalue(L, index, FUNCTION);
  lua_replace(L, index);
}

// (name, function) gives a function that other kinds can take over.
static int kinds_offer(lua_State *L) {
  luaL_checktype(L, 2, LUA_TFUNCTION);
  lua_settop(L, 2);
  int op = pl_operation_of(L, 2);
  if (is_offer(L, 2) || (op >= 0 && op != PL_OP_CAST)) return 1; // those call pl_hand_over
  bool in_frame = lua_iscfunction(L, 2) && !lua_getupvalue(L, 2, OWN_UPVALUES + 1);
  for (int i = 1; i <= OWN_UPVALUES; i++)
    if (!in_frame || !lua_getupvalue(L, 2, i)) lua_pushnil(L);
  lua_pushvalue(L, 2);
  lua_pushvalue(L, 1);
  lua_pushcclosure(L, in_frame ? offer_in_frame : offer_and_call, NAME);
  return 1;
}

// ---- What lua/parlua/distributed needs beyond the public functions

// (metatable, value) gives a userdata with that user value. A table would pass for data.
static int kinds_new_object(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  lua_settop(L, 2);
  lua_newuserdatauv(L, 0, 1);
  lua_insert(L, 1);
  lua_setiuservalue(L, 1, 1);
  lua_setmetatable(L, 1);
  return 1;
}

// Whether a function that was handed over is an operator, or one such as par.sqrt.
static int kinds_is_elementwise(lua_State *L) {
  lua_pushboolean(L, pl_is_elementwise(L, 1));
  return 1;
}

// (array) gives its shape, type and device.
static int kinds_describe(lua_State *L) {
  const pl_array *array = pl_check_array(L, 1, "describe");
  const pl_shape *shape = &array->layout.shape;
  lua_createtable(L, shape->ndim, 0);
  for (int axis = 0; axis < shape->ndim; axis++) {
    lua_pushinteger(L, shape->extent[axis]);
    lua_rawseti(L, -2, axis + 1);
  }
  lua_pushstring(L, pl_dtype_name(array->dtype));
  lua_pushstring(L, array->device->name);
  return 3;
}

static void check_rows(lua_State *L, const pl_array *array, lua_Integer first, lua_Integer last) {
  const pl_shape *shape = &array->layout.shape;
  if (shape->ndim == 0 || first < 1 || last < first - 1 || last > shape->extent[0])
    pl_error(L, "rows %lld to %lld are out of range", first, last);
}

// (array, first, last) gives those rows, for reading, without computing the others.
static int kinds_rows(lua_State *L) {
  pl_array *array = pl_check_array(L, 1, "rows");
  lua_Integer first = pl_check_integer(L, 2, "first"), last = pl_check_integer(L, 3, "last");
  check_rows(L, array, first, last);
  pl_array *out = pl_push_array(L);
  PL_CALL(L, array->device, pl_array_rows(out, array, first - 1, last - first + 1));
  return 1;
}

static pl_status assign_rows(pl_array *target, pl_array *source, int64_t first) {
  int64_t count = target->layout.shape.extent[0];
  if (count == source->layout.shape.extent[0]) return pl_array_assign(target, source);
  pl_array rows = {};
  pl_status status = pl_array_rows(&rows, source, first, count);
  if (status == PL_OK) status = pl_array_assign(target, &rows);
  pl_array_release(&rows);
  return status;
}

// (target, first, last, source, offset) assigns to each of those rows the source's that is `offset`
// before it. It makes no handles, which would cost more than a row's copy.
static int kinds_put_rows(lua_State *L) {
  pl_array *target = pl_check_array(L, 1, "target"), *source = pl_check_array(L, 4, "source");
  lua_Integer first = pl_check_integer(L, 2, "first"), last = pl_check_integer(L, 3, "last"), from;
  check_rows(L, target, first, last);
  if (ckd_sub(&from, first, pl_check_integer(L, 5, "offset")) || from > PL_MAX_ELEMENTS) from = 0;
  check_rows(L, source, from, from + (last - first));
  if (target->pending) PL_CALL(L, target->device, pl_array_eval(target));
  pl_array place = *target;
  pl_layout_slice(&place.layout, 0, first - 1, last - first + 1, 1);
  pl_shed_readers(L, &place);
  // Not PL_CALL: a collection between a body and its edges would make the body's handle old, and
  // the next step would then have to write to a third buffer.
  pl_status status = assign_rows(&place, source, from - 1);
  if (status == PL_NO_MEMORY) {
    pl_reclaim(L);
    status = assign_rows(&place, source, from - 1);
  }
  pl_check(L, status);
  return 0;
}

int pl_push_survey(lua_State *L, pl_compiled *compiled, pl_device *device) {
  const pl_translation *translation = compiled->translation;
  bool writes = translation->outcomes > 0;
  for (int i = 0; i < translation->captures; i++) writes |= translation->capture[i].written;
  if (writes) return 0;
  pl_bind(L, compiled, device, nullptr);
  const pl_routine *routine = compiled->bound.routine;
  const pl_window *window = &routine->window;
  int64_t reach = 0;
  for (int i = 0; window->dims > 0 && i < PL_MAX_INPUTS; i++)
    reach = pl_max(reach, window->input[i].reach[PL_CHANNEL_AXIS - window->dims]);
  bool is_plain = !translation->has_effects && !(routine->traits & (PL_SPEAKS | PL_UNEVEN));
  lua_pushinteger(L, reach);
  lua_pushboolean(L, is_plain);
  if (is_plain) return 2;
  lua_createtable(L, translation->results, 3);
  for (int i = 0; i < translation->results; i++) {
    lua_pushstring(L, pl_dtype_name(translation->result_type[i]));
    lua_rawseti(L, -2, i + 1);
  }
  lua_pushboolean(L, translation->is_random);
  lua_setfield(L, -2, "is_random");
  lua_pushboolean(L, translation->mixes);
  lua_setfield(L, -2, "mixes");
  lua_pushinteger(L, translation->request.dims);
  lua_setfield(L, -2, "dims");
  return 3;
}

int pl_open_kinds(lua_State *L) {
  static const luaL_Reg functions[] = {{"offer", kinds_offer},
                                       {"new_object", kinds_new_object},
                                       {"is_elementwise", kinds_is_elementwise},
                                       {"describe", kinds_describe},
                                       {"rows", kinds_rows},
                                       {"put_rows", kinds_put_rows},
                                       {"survey_map", pl_survey_map},
                                       {"survey_stencil", pl_survey_stencil},
                                       {}};
  luaL_newlib(L, functions);
  return 1;
}
