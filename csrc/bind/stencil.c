// par.stencil
#include "array/stencil.h"
#include "bind/compiled.h"

void pl_opt_border(lua_State *L, int options, pl_border *border, double *fill) {
  int top = lua_gettop(L);
  *border = pl_push_option(L, options, "border") ? pl_check_choice(L, -1, "border", pl_border_names)
                                                 : PL_REFLECT;
  *fill = 0;
  if (pl_push_option(L, options, "fill")) {
    *fill = lua_isboolean(L, -1) ? lua_toboolean(L, -1) : pl_check_number(L, -1, "fill");
    if (lua_isinteger(L, -1) &&
        pl_scalar_cast((pl_scalar){.f64 = *fill}, PL_F64, PL_I64).i64 != lua_tointeger(L, -1))
      pl_expected(L, -1, "fill", "a number that a float holds exactly, or math.maxinteger");
    if (*border != PL_CONSTANT)
      pl_error(L, "fill: expected border = \"constant\" with it, got \"%s\"",
               pl_border_names[*border]);
  }
  lua_settop(L, top);
}

static int opt_count(lua_State *L, int options, const char *name, int low, int high, int fallback) {
  if (!pl_push_option(L, options, name)) return fallback;
  lua_Integer count = pl_check_integer(L, -1, name);
  if (count < low || count > high)
    pl_error(L, "%s: expected %d to %d, got %s", name, low, high, pl_describe(L, -1));
  lua_pop(L, 1);
  return (int)count;
}

// A function with side effects runs at once, as the loop that lua/parlua/stencil.lua makes of it.
static int run_with_effects(lua_State *L, int options, const pl_translation *translation,
                            const pl_shape *shape) {
  lua_pushvalue(L, lua_upvalueindex(1));
  int first = lua_gettop(L);
  lua_createtable(L, translation->results, 0);
  for (int i = 0; i < translation->results; i++) {
    lua_pushstring(L, pl_dtype_name(translation->result_type[i]));
    lua_rawseti(L, -2, i + 1);
  }
  lua_createtable(L, shape->ndim, 0);
  for (int i = 0; i < (translation->mixes ? translation->request.dims : shape->ndim); i++) {
    lua_pushinteger(L, shape->extent[i]);
    lua_rawseti(L, -2, i + 1);
  }
  lua_pushinteger(L, translation->request.dims);
  lua_pushboolean(L, translation->mixes);
  for (int index = 0; index < options; index++) lua_pushvalue(L, index ? index : options);
  lua_call(L, 4 + options, LUA_MULTRET);
  return lua_gettop(L) - first + 1;
}

static int stencil(lua_State *L, bool surveys) {
  static const char *const known[] = {"border", "fill",  "radius",      "dims",
                                      "dtype",  "float", "independent", nullptr};
  pl_inputs given;
  pl_request request = {.purpose = PL_FOR_STENCIL};
  int options = pl_check_inputs(L, "stencil", known, &given, &request);
  pl_outlet outlet;
  pl_opt_border(L, options, &outlet.border, &outlet.fill);
  int fewest = PL_MAX_DIMS;
  for (int i = 0; i < given.count; i++) {
    fewest = (int)pl_min(fewest, given.array[i]->layout.shape.ndim);
    if (outlet.fill != 0 && pl_push_option(L, options, "fill"))
      pl_check_element(L, -1, "fill", given.array[i]->dtype);
    lua_settop(L, options);
  }
  request.dims = opt_count(L, options, "dims", 1, 3, fewest > 1 ? 2 : 1);
  request.radius = opt_count(L, options, "radius", 0, PL_MAX_REACH, -1);
  pl_shape shape;
  pl_check(L, pl_stencil_shape(given.array, given.count, request.dims, true, &shape));
  for (int index = 1; index < options; index++) lua_pushvalue(L, index);

  pl_compiled compiled;
  pl_compile(L, &request, (const char *const[]){nullptr}, &compiled);
  const pl_translation *translation = compiled.translation;
  pl_check(L, pl_stencil_shape(given.array, given.count, request.dims, translation->mixes, &shape));
  // A survey that finds the function plain goes on to give its results too.
  int findings = surveys ? pl_push_survey(L, &compiled, given.array[0]->device) : 0;
  if (surveys && findings != 2) return findings;
  if (translation->has_effects) return run_with_effects(L, options, translation, &shape);
  int count = translation->mixes ? 1 : translation->results;
  pl_device *device = given.array[0]->device;
  pl_array *results[PL_MAX_RESULTS];
  pl_pace(L, device); // first, as a handle that sees two collections grows old
  for (int i = 0; i < count; i++) results[i] = pl_push_array(L);
  pl_bind(L, &compiled, device, nullptr);
  for (int i = 0; i < count; i++) {
    outlet.result = i;
    outlet.dtype = translation->result_type[i];
    pl_check(L, pl_array_stencil(results[i], &compiled.bound, outlet, given.array, given.count));
  }
  for (int i = 0; i < count; i++) pl_note_expression(L, pl_context_of(L), i - count, results[i]);
  return findings + count;
}

static int run_stencil(lua_State *L) { return stencil(L, false); }
int pl_survey_stencil(lua_State *L) { return stencil(L, true); }

int pl_make_stencil(lua_State *L) {
  lua_pushcclosure(L, run_stencil, 1);
  return 1;
}
