// What the Lua objects share: argument checks, errors, and the pacing of the collector.
#pragma once

#include "array/array.h"
#include "core/file.h"
#include "core/util.h"
#include "core/watch.h"
#include "state/closing.h"
#include "state/metatable.h"

#include <lauxlib.h>
#include <lua.h>

// ---- errors.c

// Raises an error at the user's line: frames of parlua's own Lua files are passed over.
[[noreturn]] void pl_error(lua_State *L, const char *format, ...) PL_PRINTF(2);
// Raises the engine's message, unless the status is PL_OK.
void pl_check(lua_State *L, pl_status status);
// Calls a function that does nothing.
void pl_call_nothing(lua_State *L);
// What a long kernel looks at, to learn of Ctrl-C.
pl_watch pl_watch_hook(lua_State *L);
// Raises "<what>: expected <expected>, got <the value at index>".
[[noreturn]] void pl_expected(lua_State *L, int index, const char *what, const char *expected);
// Pushes and returns a short description of a value: `2.5`, `"abc"`, `a table`, `an f32 array`.
const char *pl_describe(lua_State *L, int index);

// ---- arguments.c. `what` names the argument in errors.

// An integer or a whole float; never a string.
lua_Integer pl_check_integer(lua_State *L, int index, const char *what);
// One from 1 to `most`.
int64_t pl_check_count(lua_State *L, int index, const char *what, int64_t most);
double pl_check_number(lua_State *L, int index, const char *what);
// A string with no zero byte; never a number.
const char *pl_check_text(lua_State *L, int index, const char *what);
// The position of a string in `names`, which ends with nullptr.
int pl_check_choice(lua_State *L, int index, const char *what, const char *const *names);
pl_dtype pl_opt_dtype(lua_State *L, int index, pl_dtype fallback);
// The length of a table whose keys all lie in 1..longest. It may have holes.
int pl_check_list(lua_State *L, int index, const char *what, int longest);
// A size or a list of sizes.
pl_shape pl_check_shape(lua_State *L, int index);

// Accepts none, nil, or a table whose keys are all in `known`, which ends with nullptr.
void pl_check_options(lua_State *L, int index, const char *const *known);
// Pushes the option and returns true, or pushes nothing where it or the table is absent.
bool pl_push_option(lua_State *L, int index, const char *name);
bool pl_opt_switch(lua_State *L, int index, const char *name, bool fallback);
// 0 where it is absent.
int64_t pl_opt_count(lua_State *L, int index, const char *name, int64_t most);

// Reads a Lua boolean, integer or float as PL_BOOL, PL_I64 or PL_F64; false for other values.
bool pl_to_scalar(lua_State *L, int index, pl_scalar *value, pl_dtype *type);
void pl_push_scalar(lua_State *L, pl_scalar value, pl_dtype type);

// ---- device.c

// Opens the device that the string at `index` names; par.device() for none or nil.
pl_device *pl_opt_device(lua_State *L, int index);
pl_device *pl_check_device(lua_State *L, int index);
pl_device *pl_default_device(lua_State *L);

// ---- array.c

// Pushes an empty array for an engine call to fill. The collector releases it.
pl_array *pl_push_array(lua_State *L);
pl_array *pl_test_array(lua_State *L, int index);
pl_array *pl_check_array(lua_State *L, int index, const char *what);

// ---- files.c

// The bytes are freed when the calling function ends, by an error too.
pl_bytes *pl_push_bytes(lua_State *L);
int pl_list_files(lua_State *L);

// ---- terminal.c and matmul.c

int pl_has_terminal(lua_State *L);
int pl_tune_prompt(lua_State *L);
int pl_read_line(lua_State *L);
int pl_has_blas(lua_State *L);

// ---- image.c

// The channels of an array that has an image's shape.
int pl_check_channels(lua_State *L, const pl_array *array);

// ---- kinds.c: other kinds of array, which take over array functions

bool pl_is_other_kind(lua_State *L, int index);
// For a function too hot to be called through an offer, when its argument at `index` is no array:
// returns what that value's kind makes of the call, or else raises as pl_expected does.
int pl_hand_over(lua_State *L, int index, const char *name, const char *expected);
// As pl_describe; nullptr, with nothing pushed, for any other value.
const char *pl_describe_other_kind(lua_State *L, int index);
// Replaces an offer, at an absolute index, by the function that it stands in front of.
void pl_look_behind_offer(lua_State *L, int index);
int pl_open_kinds(lua_State *L);

// ---- memory.c

// Runs the collector if arrays on the device have grown enough since it last ran.
void pl_pace(lua_State *L, pl_device *device);
// Call this before pl_array_will_write. Where expressions that are probably dead would make the
// write copy the array, and a collection costs less than that, it runs one, or a step.
void pl_shed_readers(lua_State *L, const pl_array *array);
// Frees all that can be freed.
void pl_reclaim(lua_State *L);

// Makes an engine call that may allocate on `device`, and raises if it fails. When memory runs
// out it collects, empties the pools and makes the call once more.
#define PL_CALL(L, device, call)                                                                   \
  do {                                                                                             \
    pl_pace(L, device);                                                                            \
    pl_status call_status = (call);                                                                \
    if (call_status == PL_NO_MEMORY) {                                                             \
      pl_reclaim(L);                                                                               \
      call_status = (call);                                                                        \
    }                                                                                              \
    pl_check(L, call_status);                                                                      \
  } while (0)

// ---- module.c lists the parts. Each of these pushes its table of functions.

int luaopen_parlua_core(lua_State *L);
int pl_open_cuda(lua_State *L);
int pl_open_geometry(lua_State *L);
int pl_open_filters(lua_State *L);
int pl_open_image(lua_State *L);
int pl_note_stage(lua_State *L);
int pl_open_profiling(lua_State *L);
int pl_open_random(lua_State *L);
int pl_open_levels(lua_State *L);
int pl_open_selection(lua_State *L);

// Puts the table that include/parlua.h describes in the registry.
void pl_open_foreign(lua_State *L);
