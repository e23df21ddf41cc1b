// Runs scripts: kernels that are written by hand, once for all devices. kernels/team.h says how.
#pragma once

#include "array/array.h"
#include "ir/job.h"

extern const char pl_team_text[], pl_samples_text[], pl_vectors_text[], pl_entry_text[];

// A script's own texts define the struct pl_arguments and the function pl_work. Its first two
// settings are the types that it reads and writes, and the others have the names given here.
#define PL_SCRIPT_TEXTS(...)                                                                       \
  (const char *const[]){pl_team_text, pl_samples_text, __VA_ARGS__, pl_entry_text, 0}
#define PL_SCRIPT_SETTINGS(...) {"PL_FROM", "PL_TO", __VA_ARGS__}

typedef struct {
  const pl_script *script;
  int32_t setting[PL_MAX_SCRIPT_SETTINGS];
  const void *arguments;
  size_t size; // of the arguments
  int64_t items;
  double work; // of all the items, counted in bytes moved
  // The computed arrays whose addresses are among the arguments.
  const pl_array *reads[4], *writes[4];
} pl_script_call;

pl_status pl_script_run(pl_device *device, const pl_script_call *call);
// Counts the bytes of a computed array, if any, and says that the next work reaches them.
void pl_note_use(const pl_array *array, bool written);

// The type in which a script computes with samples: pl_real.
static inline pl_dtype pl_real_type(pl_dtype sample) { return pl_promote(sample, PL_F32); }
