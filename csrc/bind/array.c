// The array object: its handle and its metatable.
#include "bind/context.h"
#include "bind/cuda_object.h"

// Its address is the registry's key for the metatable, and the tag by which a handle is known
// without a trip to the registry.
static const char array_tag;

typedef struct {
  const void *tag;
  pl_context *context;
  unsigned used_at; // the context's count of handles when a function last took it
  pl_array array;
} handle;

void pl_push_array_metatable(lua_State *L) { lua_rawgetp(L, LUA_REGISTRYINDEX, &array_tag); }

pl_array *pl_push_array_with(lua_State *L, pl_context *context, int metatable) {
  if (++context->handles % 512 == 0) pl_pace_handles(L, context);
  handle *made = lua_newuserdatauv(L, sizeof *made, 0);
  context->live_handles++;
  made->tag = &array_tag;
  made->context = context;
  made->used_at = context->handles;
  made->array.storage = nullptr;
  made->array.pending = nullptr;
  lua_pushvalue(L, metatable);
  lua_setmetatable(L, -2);
  if (pl_is_recording()) pl_note_made_in_graph(L);
  return &made->array;
}

pl_array *pl_push_array(lua_State *L) {
  pl_push_array_metatable(L);
  pl_array *array = pl_push_array_with(L, pl_context_of(L), lua_gettop(L));
  lua_replace(L, -2);
  return array;
}

pl_array *pl_to_handle(lua_State *L, int index) {
  handle *found = lua_touserdata(L, index);
  bool is_array = found && lua_rawlen(L, index) == sizeof *found && found->tag == &array_tag;
  return is_array ? &found->array : nullptr;
}

static handle *handle_of(pl_array *array) {
  return (handle *)((char *)array - offsetof(handle, array));
}

pl_array *pl_test_array(lua_State *L, int index) {
  pl_array *array = pl_to_handle(L, index);
  if (array) handle_of(array)->used_at = handle_of(array)->context->handles;
  if (array && !array->storage && !array->pending) pl_error(L, "the array has been closed");
  if (pl_is_recording() && array) pl_enlist_in_graph(L, index);
  return array;
}

pl_array *pl_check_array(lua_State *L, int index, const char *what) {
  pl_array *array = pl_test_array(L, index);
  if (!array) pl_expected(L, index, what, "an array");
  return array;
}

static pl_array *check_closable(lua_State *L) {
  pl_array *array = pl_to_handle(L, 1);
  if (!array) pl_expected(L, 1, "close", "an array");
  return array;
}

static int array_close(lua_State *L) {
  pl_array *array = check_closable(L);
  if (pl_may_release(L)) pl_array_release(array);
  return 0;
}

// A call can be using only a handle that was taken lately. Asking about every one would slow small
// operations by an eighth.
static int array_collect(lua_State *L) {
  enum { MOST_HANDLES_IN_A_CALL = 32 };
  handle *self = handle_of(check_closable(L));
  bool is_recent = self->context->handles - self->used_at < MOST_HANDLES_IN_A_CALL;
  if (is_recent && !pl_may_release(L)) return 0;
  self->context->live_handles--;
  pl_array_release(&self->array);
  return 0;
}

static int array_length(lua_State *L) {
  const pl_shape *shape = &pl_check_array(L, 1, "#")->layout.shape;
  if (shape->ndim == 0) pl_error(L, "an array with no axes has no length; :item() gives its value");
  lua_pushinteger(L, shape->extent[0]);
  return 1;
}

static int array_text(lua_State *L) {
  const pl_array *array = pl_to_handle(L, 1);
  if (!array || array->storage || array->pending) return pl_array_tostring(L);
  lua_pushliteral(L, "closed array");
  return 1;
}

static int array_eval(lua_State *L) {
  pl_array *array = pl_check_array(L, 1, "eval");
  PL_CALL(L, array->device, pl_array_eval(array));
  lua_settop(L, 1);
  return 1;
}

static int array_assign(lua_State *L) {
  pl_assign(L, pl_check_array(L, 1, "assign"), 2);
  lua_settop(L, 1);
  return 1;
}

static int push_copy(lua_State *L, pl_array *array, pl_device *device) {
  pl_array *out = pl_push_array(L);
  PL_CALL(L, device, pl_array_copy(out, array, device));
  return 1;
}

static int array_copy(lua_State *L) {
  pl_array *array = pl_check_array(L, 1, "copy");
  if (lua_gettop(L) > 1)
    pl_error(L, "copy: expected no argument; :to(device) and :astype(dtype) take one");
  return push_copy(L, array, array->device);
}

static int array_to(lua_State *L) {
  pl_array *array = pl_check_array(L, 1, "to");
  return push_copy(L, array, pl_check_device(L, 2));
}

static void push_methods(lua_State *L) {
  static const luaL_Reg methods[] = {{"close", array_close},   {"eval", array_eval},
                                     {"assign", array_assign}, {"copy", array_copy},
                                     {"to", array_to},         {}};
  lua_newtable(L);
  luaL_setfuncs(L, methods, 0);
  pl_add_elementwise(L);
  pl_add_reductions(L);
  pl_add_sorting(L);
  pl_add_scans(L);
  pl_add_selection(L);
  pl_add_views(L);
  pl_add_joins(L);
  pl_add_matmul(L);
  pl_add_exports(L);
}

void pl_open_arrays(lua_State *L) {
  static const luaL_Reg metamethods[] = {
      {"__gc", array_collect},    {"__close", array_close},          {"__len", array_length},
      {"__tostring", array_text}, {"__newindex", pl_array_newindex}, {}};
  // `__index` comes last, so one that memory ran out for is made again.
  int top = lua_gettop(L);
  bool is_whole = lua_rawgetp(L, LUA_REGISTRYINDEX, &array_tag) == LUA_TTABLE &&
                  lua_getfield(L, -1, "__index") != LUA_TNIL;
  lua_settop(L, top + is_whole);
  if (!is_whole) {
    lua_newtable(L);
    lua_pushvalue(L, -1);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &array_tag);
    luaL_setfuncs(L, metamethods, 0);
    pl_set_sharing(L, &pl_array_sharing);
    pl_add_operators(L);
    lua_pushliteral(L, "parlua.array");
    lua_setfield(L, -2, "__name");
    push_methods(L);
    lua_pushvalue(L, -1);
    lua_setfield(L, -3, "methods");
    lua_pushcclosure(L, pl_array_index, 1);
    lua_setfield(L, -2, "__index");
  }
  lua_getfield(L, -1, "methods");
  lua_remove(L, -2);
}
