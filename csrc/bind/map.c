// par.map and par.reduce
#include "bind/compiled.h"

#include <math.h>

static const char *const no_names[] = {nullptr};

int pl_check_inputs(lua_State *L, const char *what, const char *const *known, pl_inputs *found,
                    pl_request *request) {
  pl_check_lua_function(L, 1, what);
  while (lua_isnil(L, -1)) lua_pop(L, 1);
  int options = lua_gettop(L) + (!lua_istable(L, -1) || lua_rawlen(L, -1) > 0);
  lua_settop(L, options);
  pl_check_options(L, options, known);
  if (options - 2 > PL_MAX_INPUTS)
    pl_error(L, "%s: expected at most %d inputs, got %d", what, PL_MAX_INPUTS, options - 2);
  found->count = 0;
  for (int index = 2; index < options; index++) {
    pl_array *array = pl_test_array(L, index);
    pl_refuse_boolean(L, index, what);
    if (!array && lua_type(L, index) != LUA_TNUMBER)
      pl_expected(L, index, what, "an array or a number");
    if (!array) continue;
    found->array[found->count++] = array;
    pl_check(L, pl_same_device(found->array[0]->device, array->device));
  }
  if (found->count == 0) pl_error(L, "%s: expected at least one array after the function", what);
  request->arguments = options - 2;
  request->single = pl_opt_single(L, options);
  request->independent = pl_opt_switch(L, options, "independent", false);
  request->dtype =
      pl_push_option(L, options, "dtype") ? pl_opt_dtype(L, -1, PL_F64) : PL_DTYPE_COUNT;
  lua_settop(L, options);
  luaL_checkstack(L, 2 * PL_MAX_INPUTS, nullptr);
  return options;
}

// Pushes a copy of the input with one axis, broadcast to the shape.
static void push_flat(lua_State *L, int index, const pl_shape *shape) {
  pl_array *array = pl_test_array(L, index);
  if (!array) {
    lua_pushvalue(L, index);
    return;
  }
  pl_array *flat = pl_push_array(L);
  PL_CALL(L, array->device, pl_array_new(flat, array->device, array->dtype, shape));
  PL_CALL(L, array->device, pl_array_assign(flat, array));
  pl_layout_dense(&flat->layout, &(pl_shape){1, {pl_shape_size(shape)}});
}

// A function with side effects runs at once, as a loop over copies of its inputs.
static int run_with_effects(lua_State *L, const pl_translation *pure, pl_device *device,
                            const pl_shape *shape) {
  pl_request request = pure->request;
  pl_shape flat = {1, {pl_shape_size(shape)}};
  lua_pushvalue(L, 1);
  for (int i = 0; i < request.arguments; i++) push_flat(L, 2 + i, shape);
  for (int i = 0; i < pure->results; i++) {
    pl_array *result = pl_push_array(L);
    PL_CALL(L, device, pl_array_new(result, device, pure->result_type[i], &flat));
  }
  request.purpose = PL_FOR_EACH;
  request.axes = 1;
  request.results = pure->results;
  request.arguments += request.results;

  pl_compiled compiled;
  pl_compile(L, &request, no_names, &compiled);
  pl_bind(L, &compiled, device, &flat);
  pl_run_bound_loop(L, &compiled, &flat, (pl_dealing){});
  lua_settop(L, compiled.base + request.arguments);
  for (int i = 1; i <= request.results; i++) pl_layout_dense(&pl_test_array(L, -i)->layout, shape);
  return request.results;
}

static int map(lua_State *L, bool surveys) {
  static const char *const known[] = {"dtype", "float", "independent", nullptr};
  pl_inputs given;
  pl_request request = {.purpose = PL_FOR_MAP};
  int options = pl_check_inputs(L, "map", known, &given, &request);
  pl_shape shape = {};
  for (int i = 0; i < given.count; i++)
    pl_check(L, pl_shape_broadcast(&shape, &given.array[i]->layout.shape));
  for (int index = 1; index < options; index++) lua_pushvalue(L, index);

  pl_compiled compiled;
  pl_compile(L, &request, no_names, &compiled);
  const pl_translation *translation = compiled.translation;
  pl_device *device = given.array[0]->device;
  if (surveys) return pl_push_survey(L, &compiled, device);
  if (translation->has_effects) return run_with_effects(L, translation, device, &shape);
  pl_array *results[PL_MAX_RESULTS];
  for (int i = 0; i < translation->results; i++) results[i] = pl_push_array(L);
  pl_pace(L, device);
  pl_bind(L, &compiled, device, nullptr);
  for (int i = 0; i < translation->results; i++)
    pl_check(L, pl_array_map(results[i], &compiled.bound,
                             (pl_outlet){i, .dtype = translation->result_type[i]}, &shape,
                             given.array, given.count));
  for (int i = 0; i < translation->results; i++)
    pl_note_expression(L, pl_context_of(L), i - translation->results, results[i]);
  return translation->results;
}

int pl_map(lua_State *L) { return map(L, false); }
int pl_survey_map(lua_State *L) { return map(L, true); }

// ---- par.reduce

// Replaces the two values on top of the stack by the function's result. False if it fails.
static bool join_top(lua_State *L) {
  lua_pushvalue(L, 1);
  lua_insert(L, -3);
  return lua_pcall(L, 2, 1, 0) == LUA_OK;
}

static bool agree(lua_State *L) {
  if (lua_rawequal(L, -1, -2)) return true;
  if (lua_type(L, -1) != LUA_TNUMBER || lua_type(L, -2) != LUA_TNUMBER ||
      (lua_isinteger(L, -1) && lua_isinteger(L, -2)))
    return false;
  double a = lua_tonumber(L, -1), b = lua_tonumber(L, -2);
  return isnan(a) || isnan(b) || fabs(a - b) <= 1e-9 * (fabs(a) + fabs(b) + 1);
}

static void push_sample(lua_State *L, double sample, pl_dtype type) {
  int64_t whole = pl_scalar_cast((pl_scalar){.f64 = sample}, PL_F64, PL_I64).i64;
  if (type == PL_BOOL)
    lua_pushboolean(L, whole & 1);
  else if (type == PL_I64)
    lua_pushinteger(L, whole);
  else
    lua_pushnumber(L, sample);
}

static void try_samples(lua_State *L, const char *what, const double samples[3], pl_dtype type) {
  int top = lua_gettop(L);
  for (int k = 0; k < 3; k++) push_sample(L, samples[k], type);
  lua_pushvalue(L, top + 1);
  lua_pushvalue(L, top + 2);
  bool joined = join_top(L);
  lua_pushvalue(L, top + 3);
  joined = joined && join_top(L);
  for (int k = 1; k <= 3; k++) lua_pushvalue(L, top + k);
  if (joined && join_top(L) && join_top(L) && !agree(L)) {
    const char *text[5];
    for (int k = 0; k < 5; k++) text[k] = pl_describe(L, top + 1 + k);
    pl_error(L,
             "%s: expected an associative function, but with a, b, c = %s, %s, %s, f(f(a, b), "
             "c) is %s and f(a, f(b, c)) is %s. Map the elements first, and %s what that gives",
             what, text[0], text[1], text[2], text[3], text[4], what);
  }
  lua_settop(L, top);
}

// A function with a loop gets only small positive samples, on which such as Euclid's soon end.
static void check_associative(lua_State *L, const char *what, const pl_compiled *compiled,
                              pl_dtype type, bool is_signed) {
  static const double usual[][3] = {{1, 2, 3},  {7, 5, 2},   {4, 9, 6},   {12, 1, 8},
                                    {3, 3, 11}, {10, 4, 7},  {2, 6, 4},   {9, 13, 5},
                                    {5, -7, 4}, {-3, 8, -6}, {-9, -2, 12}};
  bool loops = compiled->bound.routine->traits & PL_UNEVEN;
  double unit = pl_is_float(type) ? 0.25 : 1, marks[16];
  int count = loops ? 0 : pl_landmarks(compiled->translation, &compiled->call, marks, 16);
  for (int i = 0; i < PL_COUNT(usual) - (is_signed && !loops ? 0 : 3); i++)
    try_samples(L, what, (double[]){usual[i][0] * unit, usual[i][1] * unit, usual[i][2] * unit},
                type);
  for (int i = 0; i < 3 * count; i++) {
    double near = marks[i / 3] + (i % 3 - 1) * unit;
    if (near < 0 && !(is_signed && marks[i / 3] < 0)) continue;
    try_samples(L, what, (double[]){1, near, near}, type);
    try_samples(L, what, (double[]){1, near, 2}, type);
  }
}

static pl_dtype check_start(lua_State *L, const pl_array *array, pl_scalar *start) {
  bool is_mask = array->dtype == PL_BOOL;
  pl_dtype given = is_mask ? PL_BOOL : PL_I64;
  if (start && !pl_to_scalar(L, 2, start, &given))
    pl_expected(L, 2, "start", "a number or a boolean");
  if ((given == PL_BOOL) != is_mask)
    pl_expected(L, 2, "start",
                is_mask ? "a boolean, like the elements" : "a number, like the elements");
  return given;
}

pl_dtype pl_compile_fold(lua_State *L, const char *what, bool single, pl_compiled *compiled,
                         pl_scalar *start) {
  const pl_array *array = pl_test_array(L, 3);
  pl_request request = {PL_FOR_FOLD, .single = single};
  pl_dtype given = check_start(L, array, start), real = single ? PL_F32 : PL_F64;
  pl_dtype type = pl_is_float(array->dtype) || given == PL_F64 ? real : given;

  // A function that makes floats of integers is then given floats.
  int top = lua_gettop(L);
  do {
    request.dtype = type;
    lua_settop(L, top);
    lua_pushvalue(L, 1);
    pl_compile(L, &request, no_names, compiled);
    pl_dtype result = compiled->translation->result_type[0];
    if ((result == PL_BOOL) != (type == PL_BOOL))
      pl_error(L, "%s: expected the function to return what it takes, numbers or booleans", what);
    if (pl_is_float(result)) type = real;
  } while (type != request.dtype);
  if (compiled->translation->has_effects)
    pl_error(L, "%s: expected a function with no side effects", what);

  pl_bind(L, compiled, array->device, nullptr);
  if (!compiled->translation->commutes &&
      (!*compiled->is_vetted || compiled->bound.routine->scalars > 0)) {
    check_associative(L, what, compiled, type, pl_dtypes[array->dtype].kind != PL_UNSIGNED);
    *compiled->is_vetted = true;
    pl_bind(L, compiled, array->device, nullptr); // Lua code has run since
  }
  if (start) *start = pl_scalar_cast(*start, given, type);
  return type;
}

int pl_reduce(lua_State *L) {
  static const char *const known[] = {"float", nullptr};
  pl_check_lua_function(L, 1, "reduce");
  pl_scalar value;
  if (!pl_to_scalar(L, 2, &value, &(pl_dtype){}))
    pl_expected(L, 2, "start", "a number or a boolean");
  pl_array *array = pl_check_array(L, 3, "reduce");
  pl_check_options(L, 4, known);
  pl_compiled compiled;
  pl_dtype type = pl_compile_fold(L, "reduce", pl_opt_single(L, 4), &compiled, &value);
  if (pl_array_size(array) == 0) {
    lua_pushvalue(L, 2);
    return 1;
  }
  pl_check(L, pl_array_fold(array, &compiled.bound, compiled.translation->commutes, type, &value));
  pl_push_scalar(L, value, type);
  return 1;
}
