// par.matmul.
#include "array/matmul.h"
#include "bind/context.h"
#include "ir/blas.h"
#include "omp/cpu.h"

static int array_matmul(lua_State *L) {
  pl_array *a = pl_check_array(L, 1, "matmul"), *b = pl_check_array(L, 2, "matmul");
  if (lua_gettop(L) > 2) pl_error(L, "matmul: expected two arrays, got %d values", lua_gettop(L));
  pl_array *out = pl_push_array(L);
  PL_CALL(L, a->device, pl_array_matmul(out, a, b));
  if (out->layout.shape.ndim > 0) return 1;
  pl_scalar value;
  pl_check(L, pl_array_get(out, 0, &value));
  pl_push_scalar(L, value, out->dtype);
  return 1;
}

int pl_has_blas(lua_State *L) {
  pl_device *cpu = pl_cpu_device();
  bool is_there = false;
  if (cpu->blas) pl_check(L, cpu->blas->open(cpu, &is_there));
  lua_pushboolean(L, is_there);
  return 1;
}

void pl_add_matmul(lua_State *L) {
  lua_pushcfunction(L, array_matmul);
  lua_setfield(L, -2, "matmul");
}
