// What par.parallel_for, par.map, par.reduce and par.stencil share.
#pragma once

#include "array/routines.h"
#include "bind/context.h"
#include "compile/compile.h"

// A Lua function, translated for the values that it reaches now. Those are on the stack.
typedef struct {
  pl_translation *translation;
  bool *is_vetted; // for the caller's own checks of this translation
  int base;        // the stack index of capture 0
  pl_device *device;
  pl_call call;
  pl_found found[PL_MAX_CAPTURES];
  pl_array *array[PL_MAX_CAPTURES]; // for each capture whose elements the kernel reaches
  pl_bound_routine bound;
} pl_compiled;

// ---- capture.c

// The function and then the request's arguments are on top of the stack. `last` ends with nullptr.
void pl_compile(lua_State *L, const pl_request *request, const char *const *last, pl_compiled *out);

// ---- compiled.c

// Raises unless the value is a function written in Lua.
void pl_check_lua_function(lua_State *L, int index, const char *what);
// Reads the option `float`.
bool pl_opt_single(lua_State *L, int index);

// Readies the captured arrays and fills `bound`, for a loop of the given shape or else nullptr.
// They must be on `device`; if that is nullptr they decide it, and if there are none it is the CPU.
void pl_bind(lua_State *L, pl_compiled *compiled, pl_device *device, const pl_shape *shape);
// Runs a bound loop, and gives the outer variables their new values.
void pl_run_bound_loop(lua_State *L, pl_compiled *compiled, const pl_shape *shape,
                       pl_dealing dealing);
// Its second half. `allowed` is 0, or the table for pl_allow_change.
void pl_write_outcomes(lua_State *L, const pl_compiled *compiled, const pl_scalar *fields,
                       int allowed);

// ---- loop.c

enum { PL_MAX_LAST = PL_MAX_FIELDS / 2 };

typedef struct {
  int body; // its stack index, which the options follow
  lua_Integer first, step;
  pl_shape shape;
  pl_request request;
  const char *last[PL_MAX_LAST + 1];
  pl_dealing dealing;
  pl_device *device; // or nullptr
} pl_loop_call;

// Reads a loop's bounds, its body, and those of the `known` options that it has a field for.
void pl_check_loop(lua_State *L, const char *const *known, pl_loop_call *loop);
// It binds the body too.
void pl_compile_loop(lua_State *L, const pl_loop_call *loop, pl_compiled *compiled);

// ---- map.c and stencil.c

typedef struct {
  int count;
  pl_array *array[PL_MAX_INPUTS];
} pl_inputs;
// Reads a function, its arrays and numbers, and the options that maps and stencils share. Returns
// the options' index, which is then the top.
int pl_check_inputs(lua_State *L, const char *what, const char *const *known, pl_inputs *found,
                    pl_request *request);
// Compiles, checks and binds the function at index 1, to join the start value at 2 and the elements
// of the array at 3. Returns the type that it joins, to which it converts `*start` unless nullptr.
pl_dtype pl_compile_fold(lua_State *L, const char *what, bool single, pl_compiled *compiled,
                         pl_scalar *start);
// These take the arguments of par.map and par.stencil, and give what pl_push_survey does.
int pl_survey_map(lua_State *L);
int pl_survey_stencil(lua_State *L);
// In kinds.c. Runs nothing. Gives nothing if the function writes outside itself; else its reach
// along the first axis, and whether it is plain: it cannot fail, print, draw or loop for ever.
// If it is not, a list of its results' types follows, with `is_random`, `mixes` and `dims`.
int pl_push_survey(lua_State *L, pl_compiled *compiled, pl_device *device);
// Reads the options `border` and `fill`.
void pl_opt_border(lua_State *L, int options, pl_border *border, double *fill);

// ---- The C functions that compiled code may call, by library

extern const luaL_Reg pl_atomic_functions[], pl_omp_functions[], pl_core_functions[];
// The operation of an element-wise function such as par.erf, or -1.
int pl_operation_of(lua_State *L, int index);
// Whether it is such a function, or an operator.
bool pl_is_elementwise(lua_State *L, int index);

int pl_parallel_for(lua_State *L);
int pl_map(lua_State *L);
int pl_reduce(lua_State *L);
int pl_scan_with(lua_State *L);
// Takes the function that runs stencils with side effects, and gives par.stencil.
int pl_make_stencil(lua_State *L);
