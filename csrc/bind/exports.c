// An array's values as Lua tables, strings and numbers.
#include "array/queued.h"
#include "bind/context.h"
#include "omp/cpu.h"

// Pushes the first argument's values, dense and in the host's memory.
static pl_array *push_on_host(lua_State *L, const char *what) {
  pl_array *array = pl_check_array(L, 1, what), *dense = pl_push_array(L);
  pl_device *cpu = pl_cpu_device();
  PL_CALL(L, cpu, pl_array_dense(dense, array, cpu));
  return dense;
}

// The table has room already, so nothing here allocates.
static void fill_row(lua_State *L, const pl_array *array, int64_t offset, int64_t count) {
  pl_dtype type = array->dtype;
  const char *at = array->storage->buffer->data + offset * pl_dtype_size(type);
  for (int64_t i = 0; i < count; i++) {
    if (type == PL_F64)
      lua_pushnumber(L, ((const double *)at)[i]);
    else if (type == PL_I64)
      lua_pushinteger(L, ((const int64_t *)at)[i]);
    else
      pl_push_scalar(L, pl_scalar_load(at + i * pl_dtype_size(type), type), type);
    lua_rawseti(L, -2, i + 1);
  }
}

// Allocating may run finalizers, which may write to the array and so move it: hence an offset.
static void push_nested(lua_State *L, const pl_array *array, int axis, int64_t *offset) {
  if (axis == array->layout.shape.ndim) {
    pl_scalar value;
    pl_check(L, pl_array_get(array, (*offset)++, &value));
    pl_push_scalar(L, value, array->dtype);
    return;
  }
  int64_t extent = array->layout.shape.extent[axis];
  if (extent > INT_MAX) pl_error(L, "totable: an axis of %lld is too long", (lua_Integer)extent);
  lua_createtable(L, (int)extent, 0);
  if (axis == array->layout.shape.ndim - 1 && !pl_array_is_guarded(array)) {
    fill_row(L, array, *offset, extent);
    *offset += extent;
    return;
  }
  for (int64_t i = 1; i <= extent; i++) {
    push_nested(L, array, axis + 1, offset);
    lua_rawseti(L, -2, i);
  }
}

static int array_totable(lua_State *L) {
  pl_array *dense = push_on_host(L, "totable");
  int64_t offset = dense->layout.offset;
  push_nested(L, dense, 0, &offset);
  pl_array_release(dense);
  return 1;
}

static int array_tobytes(lua_State *L) {
  pl_array *dense = push_on_host(L, "tobytes");
  lua_pushlstring(L, pl_array_data(dense), (size_t)pl_array_bytes(dense));
  pl_array_release(dense);
  return 1;
}

static int array_item(lua_State *L) {
  pl_array *array = pl_check_array(L, 1, "item");
  if (pl_array_size(array) != 1)
    pl_error(L, "item: expected an array of one element, got the shape %s",
             pl_shape_format(&array->layout.shape).text);
  pl_scalar value;
  PL_CALL(L, array->device, pl_array_eval(array));
  pl_check(L, pl_array_get(array, array->layout.offset, &value));
  pl_push_scalar(L, value, array->dtype);
  return 1;
}

void pl_add_exports(lua_State *L) {
  static const luaL_Reg methods[] = {
      {"totable", array_totable}, {"tobytes", array_tobytes}, {"item", array_item}, {}};
  luaL_setfuncs(L, methods, 0);
}
