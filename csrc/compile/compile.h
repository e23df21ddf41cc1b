// Lua functions to IR, in two steps. Translation depends on the kinds of the values that a function
// reaches, and is done once for them. Fitting depends on their sizes and numbers: it drops checks
// that cannot fail, narrows integers, and looks for races.
#pragma once

#include "core/layout.h"
#include "ir/routine.h"

// ---- What a function reaches

typedef enum {
  PL_IS_NIL,
  PL_IS_BOOLEAN,
  PL_IS_INTEGER,
  PL_IS_FLOAT,
  PL_IS_STRING,
  PL_IS_TABLE,
  PL_IS_ARRAY,
  PL_IS_FUNCTION, // written in Lua
  PL_IS_BUILTIN,  // written in C
  PL_IS_OTHER,
} pl_sort;

typedef enum {
#define BUILTIN(id, ...) PL_BUILTIN_##id,
#include "compile/builtins.def"
  PL_BUILTIN_UNKNOWN,
  PL_BUILTIN_OPERATION, // plus a pl_op: an element-wise function such as par.erf
} pl_builtin;

// All that a translation assumes of a value. It has no padding, so that it can be compared whole.
typedef struct {
  uint8_t sort, dtype, ndim;
  // A boolean's value; whether an array's last stride is 1, a table is _G, or another value is
  // another kind of array.
  bool flag;
  int32_t builtin;
  union {
    pl_key key;                 // of a string, or of a Lua function's bytecode
    int16_t below[PL_MAX_DIMS]; // how far below 1 each axis of a table of numbers starts
  };
} pl_guard;

// A value as one call finds it.
typedef struct {
  pl_guard guard;
  pl_scalar number;
  const pl_layout *layout;
  void *data;           // an array's first element
  const void *identity; // of a table or function; of an array's storage
  const void *place;    // of the upvalue, or of the table, that it was found in
  const char *text;     // a string; a function's bytecode; what another value is, in words
  size_t size;
} pl_found;

typedef enum {
  PL_FROM_ARGUMENT, // the function is capture 0, and its call's arguments follow
  PL_FROM_UPVALUE,
  PL_FROM_FIELD,
  PL_FROM_INDEX,
  PL_FROM_LENGTH,
  PL_FROM_COLUMN,   // the field `name` of each record, in lists that are nested `index` deep
  PL_FROM_ELEMENTS, // a table of numbers, copied into an array; of f32 if `index` is 1
} pl_origin;

// One step of finding what a function reaches. Each call takes the steps again, in order.
typedef struct {
  pl_origin origin;
  int parent;
  int64_t index;    // from 1
  const char *name; // a field's key; otherwise only for messages
  pl_guard guard;
  int twin;       // the first capture of the same variable
  bool is_pinned; // the translation also assumes that it is this `number`
  pl_scalar number;
  bool read, written; // whether the kernel reaches an array's elements
} pl_capture;

enum { PL_MAX_CAPTURES = 250 };

typedef struct {
  // Takes one more step. `found` lasts until the translation ends. Only the steps that copy a
  // table can fail.
  pl_status (*find)(void *context, const pl_capture *capture, pl_found *found);
  void *context;
} pl_environment;

bool pl_same_variable(const pl_capture *a, const pl_found *found_a, const pl_capture *b,
                      const pl_found *found_b);

// ---- Translating

typedef enum {
  PL_FOR_LOOP,    // the arguments are the first index and, if it is not 1, the step; or none
  PL_FOR_MAP,     // the arguments are arrays, whose elements it is given, and numbers
  PL_FOR_EACH,    // a map as a loop over dense arrays of one axis; its results' arrays come last
  PL_FOR_FOLD,    // it is given two values of the type `dtype`
  PL_FOR_STENCIL, // as a map, but it is given each array as a function of offsets
} pl_purpose;

// Without padding too.
typedef struct {
  uint8_t purpose, axes, arguments, results;
  uint8_t dtype; // of a map's results, or PL_DTYPE_COUNT to infer it
  bool single;   // every float is f32
  bool independent;
  uint8_t last_count;
  int32_t dims, radius; // of a stencil; the radius is -1 unless the user gave one
} pl_request;

// An outer variable that a loop writes. Its final value is a field of the loop's state.
typedef struct {
  int capture, field;
  pl_dtype type;
  pl_op combine; // ADD, MUL or XOR to join the field with the old value; else PL_OP_COUNT
  int when;      // the field that is negative if no iteration wrote the variable, or -1
} pl_outcome;

typedef struct pl_program_body pl_program_body;

typedef struct {
  pl_request request;
  int captures;
  pl_capture capture[PL_MAX_CAPTURES];
  int outcomes;
  pl_outcome outcome[PL_MAX_FIELDS];
  int results;
  pl_dtype result_type[PL_MAX_RESULTS];
  bool has_effects; // it writes, prints, or draws random numbers
  bool is_random;
  bool mixes;    // a stencil that names channels
  bool commutes; // a fold that is one commutative operation
  pl_program_body *body;
} pl_translation;

// `translation` starts zeroed and must be released even after a failure. The environment's calls
// may leave by longjmp. `last` names the variables that are lastprivate.
pl_status pl_translate(pl_translation *translation, const pl_request *request,
                       const char *const *last, const pl_environment *environment);
void pl_translation_release(pl_translation *translation);

// ---- Fitting

typedef struct {
  const pl_found *found;            // for each capture
  int64_t extent[PL_MAX_LOOP_AXES]; // of a loop
  uint64_t seed;
  pl_watch watch;
  bool is_contended; // other threads' loops may be adding to the same arrays on a GPU
} pl_call;

// The routine lasts until the next fit, unless the caller adds a reference.
pl_status pl_fit(pl_translation *translation, const pl_call *call, pl_routine **routine);
// The values of the routine's scalars. Arrays' addresses may have changed since the fit.
void pl_call_scalars(const pl_translation *translation, const pl_call *call, pl_scalar *scalars);
// The numbers that the function holds, near which it may behave differently: its constants, what
// it captures, and NaN if it tests for that. Returns how many it found, at most `room`.
int pl_landmarks(const pl_translation *translation, const pl_call *call, double *numbers, int room);
// The capture whose address is scalar `index`, or -1.
int pl_scalar_array(const pl_translation *translation, int index);
