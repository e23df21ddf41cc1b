// A job: a kernel's IR, and the elements to run it over. This is what a back end is handed.
#pragma once

#include "core/hash.h"
#include "core/layout.h"
#include "core/watch.h"
#include "ir/ir.h"
#include "ir/message.h"
#include "ir/stencil.h"

#include <stdio.h>

enum { PL_MAX_SCALARS = 512, PL_MAX_FIELDS = 64, PL_MAX_LOOP_AXES = 3 };

// How a loop's iterations are dealt to threads, in OpenMP's terms.
typedef struct {
  enum { PL_DEAL_FREELY, PL_DEAL_STATIC, PL_DEAL_DYNAMIC, PL_DEAL_GUIDED, PL_DEAL_RUNTIME } way;
  int64_t chunk; // this and `threads` are 0 for the default
  int threads;
  const struct pl_loop_team *team; // nullptr, unless one is running already; see omp/dealing.h
} pl_dealing;

// What a back end must know of IR that came from a Lua function.
enum {
  PL_SPEAKS = 1,      // it may fail or print, so the host must wait for it
  PL_PRINTS = 2,      // it may print
  PL_UNEVEN = 4,      // some elements may take far longer than others
  PL_SCALAR_ONLY = 8, // vectors cannot help it
  PL_IN_PLACE = 16,   // it reads memory that it writes, so only the compiler may judge vectors safe
  PL_ASKS = 32,       // it needs the CPU's threads or clock
  PL_USES_TALLIES = 64,
};

// A kernel that is written by hand, in the part of C that CUDA shares; see array/script.h.
enum { PL_MAX_SCRIPT_SETTINGS = 12 };
typedef struct {
  const char *const *texts;                     // as a variant's schedule
  const char *settings[PL_MAX_SCRIPT_SETTINGS]; // their names
} pl_script;

typedef struct pl_job {
  pl_ir ir;
  int cost; // of one element, as in ops.def
  unsigned traits;
  pl_catalogue messages;
  pl_watch watch; // `look` may be nullptr

  int operands;
  void *data[PL_MAX_OPERANDS]; // each one's first element
  pl_dtype type[PL_MAX_OPERANDS];

  int scalars;
  pl_scalar scalar[PL_MAX_SCALARS];

  // Each point of the first `kept` axes gives one element of the output, by reducing over the
  // others. Within each group the last axis moves fastest in memory. No extent is 0.
  int axes, kept;
  pl_axis axis[PL_MAX_DIMS];

  int fields;   // of a reduction's state; 0 for a map. A reduction's output is dense.
  bool ordered; // each state must meet its elements by rising position
  bool in_turn; // and only neighbouring states may be merged, the later into the earlier
  bool to_host; // the output is one pl_scalar, in the host's memory

  // A count has bins. It keeps no axis, and its IR is a step that sets the one field to the
  // element's bin, or to `bins` for none. It adds to the output, which has an i64 for each.
  int64_t bins;

  // A scan has a reduction's IR and is `in_turn`, but finishes its state after every element, into
  // a dense output of the whole shape. If it keeps any axis it scans only one.
  struct {
    int carried;   // the first fields, which alone pass from one element to the next; 0 if no scan
    bool commutes; // whether states may still be merged in any order
    // A compaction keeps no axis. Field 1 says whether an element is chosen, and field 0 counts
    // those. Only they go to the output, which has room for so many; 0 for any other scan.
    int64_t room;
  } scan;

  // A loop has no arrays as operands: its inputs are the counters of its axes, from 0. If it has
  // fields, their final values go to the scalars that the output points to, on the host.
  bool is_loop;
  pl_dealing dealing;

  // A script has no IR. Its one axis counts work items, and its scalars are its arguments.
  const pl_script *script;
  int32_t script_setting[PL_MAX_SCRIPT_SETTINGS];

  pl_stencil stencil; // if it has planes; the axes are then the grid's, and are not simplified
} pl_job;

// Stands for an axis that is absent: its extent is 1 and its strides are 0.
extern const pl_axis pl_no_axis;

// Drops axes of extent 1, sorts each group by speed, and joins axes that all operands cross evenly.
void pl_job_simplify(pl_job *job);

// The number of points in axes [first, last).
int64_t pl_job_points(const pl_job *job, int first, int last);
// Whether the inputs lie along the last reduced axis, and not the last kept one.
bool pl_job_reduces_rows(const pl_job *job);
// Whether a scan's output lies along the last kept axis.
bool pl_job_scans_across(const pl_job *job);
// The axis before the last along which input `operand` is dense while the last jumps, or -1.
int pl_job_transposed_axis(const pl_job *job, int operand);
// That axis of the first input that has one: a map tiles it against the last.
int pl_job_turning_axis(const pl_job *job);
// The size of the widest or the narrowest element of the inputs and, for a map, the output.
int pl_job_widest(const pl_job *job);
int pl_job_narrowest(const pl_job *job);
// The bytes that the job must read and write.
int64_t pl_job_traffic(const pl_job *job);

// The constants with which a back end fits a schedule to a job. With the IR they make up the key.
enum { PL_MAX_SETTINGS = 32 };
typedef struct pl_variant {
  // Texts, ending with nullptr. The first defines pl_channel and precedes the IR; the rest follow
  // it.
  const char *const *schedule;
  const char *vector_maths; // a text that defines PL_VECTOR_LIBM, or nullptr
  int count, used;
  struct {
    const char *name;
    int length; // 0 for a single number, else that of a list
  } setting[PL_MAX_SETTINGS];
  int32_t number[PL_MAX_SETTINGS * PL_MAX_OPERANDS];
} pl_variant;

void pl_variant_start(pl_variant *variant, const char *const *schedule);
// Prints as `#define name value`.
void pl_variant_set(pl_variant *variant, const char *name, int value);
// Returns a number for each operand to fill in. Prints as `#define name(operand)`.
int32_t *pl_variant_list(pl_variant *variant, const char *name, const pl_job *job);
// The variant of a script, which is the same on every back end.
void pl_variant_of_script(pl_variant *variant, const pl_job *job);
// The same for any `length` up to PL_MAX_OPERANDS.
int32_t *pl_variant_table(pl_variant *variant, const char *name, int length);

// Tells kernels apart within this process.
pl_key pl_job_key(const pl_job *job, const pl_variant *variant, const void *device);

// The kernel's whole source. The caller frees `*source`.
pl_status pl_job_print(const pl_job *job, const pl_variant *variant, FILE *out);
pl_status pl_job_source(const pl_job *job, const pl_variant *variant, char **source);
