#include "ir/job.h"

#include "core/util.h"

#include <assert.h>
#include <string.h>

const pl_axis pl_no_axis = {.extent = 1};

int64_t pl_job_points(const pl_job *job, int first, int last) {
  int64_t points = 1;
  for (int i = first; i < last; i++) points *= job->axis[i].extent;
  return points;
}

// The bytes by which a step along the axis moves the inputs, all together.
static int64_t pace(const pl_job *job, const pl_axis *axis) {
  int64_t bytes = 0;
  for (int k = PL_FIRST_INPUT; k < job->operands; k++)
    bytes += pl_abs(axis->stride[k]) * pl_dtype_size(job->type[k]);
  return bytes;
}

// A map follows its output, since scattered writes cost more than scattered reads.
static int64_t slowness(const pl_job *job, const pl_axis *axis) {
  if (job->in_turn) return 0;
  return job->fields ? pace(job, axis) : pl_abs(axis->stride[PL_OUTPUT]);
}

static bool joins(const pl_job *job, const pl_axis *outer, const pl_axis *inner) {
  for (int k = 0; k < job->operands; k++)
    if (outer->stride[k] != inner->stride[k] * inner->extent) return false;
  return true;
}

// Rewrites axes [first, last) from `to` on, and returns where they now end.
static int simplify_group(pl_job *job, int first, int last, int to) {
  pl_axis *axis = job->axis;
  for (int i = first + 1; i < last; i++)
    for (int j = i; j > first && slowness(job, &axis[j - 1]) < slowness(job, &axis[j]); j--) {
      pl_axis faster = axis[j - 1];
      axis[j - 1] = axis[j];
      axis[j] = faster;
    }
  int end = to;
  for (int i = first; i < last; i++) {
    if (axis[i].extent == 1) continue;
    if (end > to && joins(job, &axis[end - 1], &axis[i])) axis[i].extent *= axis[--end].extent;
    if (end != i) axis[end] = axis[i];
    end++;
  }
  return end;
}

void pl_job_simplify(pl_job *job) {
  int kept = simplify_group(job, 0, job->kept, 0);
  job->axes = simplify_group(job, job->kept, job->axes, kept);
  job->kept = kept;
}

bool pl_job_reduces_rows(const pl_job *job) {
  if (job->kept == 0 || job->kept == job->axes) return job->kept == 0;
  return pace(job, &job->axis[job->axes - 1]) <= pace(job, &job->axis[job->kept - 1]);
}

bool pl_job_scans_across(const pl_job *job) {
  return job->kept > 0 && job->axis[job->kept - 1].stride[PL_OUTPUT] == 1;
}

int pl_job_transposed_axis(const pl_job *job, int operand) {
  enum { SHORTEST = 16 }; // below this, tiles would be mostly empty
  if (job->axes < 2) return -1;
  const pl_axis *last = &job->axis[job->axes - 1];
  if (last->extent < SHORTEST || pl_abs(last->stride[operand]) < SHORTEST) return -1;
  for (int i = job->axes - 2; i >= 0; i--) {
    int64_t stride = pl_abs(job->axis[i].stride[operand]);
    if (stride > 0 && stride <= 4 && job->axis[i].extent >= SHORTEST) return i;
  }
  return -1;
}

int pl_job_turning_axis(const pl_job *job) {
  int axis = -1;
  for (int k = PL_FIRST_INPUT; k < job->operands && axis < 0; k++)
    axis = pl_job_transposed_axis(job, k);
  return axis;
}

static int extreme_size(const pl_job *job, int64_t (*choose)(int64_t, int64_t)) {
  int64_t size = pl_dtype_size(job->type[job->fields ? PL_FIRST_INPUT : PL_OUTPUT]);
  for (int k = PL_FIRST_INPUT; k < job->operands; k++)
    size = choose(size, pl_dtype_size(job->type[k]));
  return (int)size;
}

int pl_job_widest(const pl_job *job) { return extreme_size(job, pl_max); }
int pl_job_narrowest(const pl_job *job) { return extreme_size(job, pl_min); }

int64_t pl_job_traffic(const pl_job *job) {
  int64_t total = 0;
  for (int k = 0; k < job->operands; k++) {
    int64_t bytes = k == PL_POSITION ? 0 : pl_dtype_size(job->type[k]);
    for (int i = 0; i < job->axes; i++)
      if (job->axis[i].stride[k] != 0) bytes *= job->axis[i].extent;
    total += bytes;
  }
  return total;
}

void pl_variant_start(pl_variant *variant, const char *const *schedule) {
  variant->schedule = schedule;
  variant->vector_maths = nullptr;
  variant->count = variant->used = 0;
}

int32_t *pl_variant_table(pl_variant *variant, const char *name, int length) {
  assert(variant->count < PL_MAX_SETTINGS);
  variant->setting[variant->count].name = name;
  variant->setting[variant->count++].length = length;
  int32_t *numbers = &variant->number[variant->used];
  variant->used += length ? length : 1;
  return numbers;
}

void pl_variant_set(pl_variant *variant, const char *name, int value) {
  *pl_variant_table(variant, name, 0) = value;
}

int32_t *pl_variant_list(pl_variant *variant, const char *name, const pl_job *job) {
  return pl_variant_table(variant, name, job->operands);
}

void pl_variant_of_script(pl_variant *variant, const pl_job *job) {
  pl_variant_start(variant, job->script->texts);
  for (int i = 0; i < PL_MAX_SCRIPT_SETTINGS && job->script->settings[i]; i++)
    pl_variant_set(variant, job->script->settings[i], job->script_setting[i]);
}

pl_key pl_job_key(const pl_job *job, const pl_variant *variant, const void *device) {
  pl_key key = {(uintptr_t)variant->schedule, (uintptr_t)device ^ job->traits};
  pl_key_add(&key, job->ir.code, (size_t)job->ir.count * sizeof *job->ir.code);
  pl_key_add(&key, variant->number, (size_t)variant->used * sizeof *variant->number);
  return key;
}
