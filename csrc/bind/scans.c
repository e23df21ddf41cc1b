// a:cumsum(), a:cumprod() and par.scan
#include "array/scan.h"
#include "bind/compiled.h"

static const char *const known[] = {"float", "exclusive", "segments", nullptr};

// Reads the axis and the options that follow the array at `index`. Returns the options' index.
static int check_scan(lua_State *L, int index, const char *const *options, pl_scan *scan) {
  const pl_array *array = pl_test_array(L, index++);
  lua_settop(L, index + 1);
  scan->axis = PL_ALL_AXES;
  if (!lua_istable(L, index) || lua_rawlen(L, index) > 0 || !lua_isnil(L, index + 1)) {
    if (!lua_isnil(L, index)) scan->axis = pl_check_axis(L, index, array->layout.shape.ndim);
    index++;
  }
  pl_check_options(L, index, options);
  scan->exclusive = pl_opt_switch(L, index, "exclusive", false);
  if (pl_push_option(L, index, "segments")) {
    scan->heads = pl_test_array(L, -1);
    if (!scan->heads || scan->heads->dtype != PL_BOOL)
      pl_expected(L, -1, "segments", "a mask that is true where a segment starts");
  }
  return index;
}

static int push_scan(lua_State *L, pl_array *array, const pl_scan *scan) {
  pl_array *out = pl_push_array(L);
  PL_CALL(L, array->device, pl_array_scan(out, array, scan));
  return 1;
}

static int accumulate(lua_State *L, const char *name, pl_reducer reducer) {
  pl_array *array = pl_check_array(L, 1, name);
  pl_scan scan = {.reducer = reducer};
  check_scan(L, 1, known + 1, &scan);
  return push_scan(L, array, &scan);
}

static int cumsum(lua_State *L) { return accumulate(L, "cumsum", PL_SUM); }
static int cumprod(lua_State *L) { return accumulate(L, "cumprod", PL_PROD); }

int pl_scan_with(lua_State *L) {
  pl_check_lua_function(L, 1, "scan");
  pl_array *array = pl_test_array(L, 3);
  if (!array) pl_expected(L, 3, "scan", "an array third, as in par.scan(fn, start, a)");
  pl_scan scan = {};
  bool single = pl_opt_single(L, check_scan(L, 3, known, &scan)), has_start = !lua_isnil(L, 2);
  if (scan.exclusive && !has_start)
    pl_expected(L, 2, "start", "the first result of an exclusive scan");
  pl_array *out = pl_push_array(L);
  int result = lua_gettop(L);
  pl_pace(L, array->device);
  pl_compiled compiled;
  pl_scalar start;
  scan.type = pl_compile_fold(L, "scan", single, &compiled, has_start ? &start : nullptr);
  scan.bound = &compiled.bound;
  scan.start = has_start ? &start : nullptr;
  pl_check(L, pl_array_scan(out, array, &scan));
  lua_pushvalue(L, result);
  return 1;
}

void pl_add_scans(lua_State *L) {
  static const luaL_Reg methods[] = {{"cumsum", cumsum}, {"cumprod", cumprod}, {}};
  luaL_setfuncs(L, methods, 0);
}
