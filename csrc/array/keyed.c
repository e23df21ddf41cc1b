#include "array/keyed.h"

#include "array/script.h"
#include "core/host.h"
#include "core/util.h"

#include "array/kernels/keyed_plan.h"

const char pl_keyed_plan_text[] = {
#embed "array/kernels/keyed_plan.h" suffix(, 0)
};
const char pl_keyed_text[] = {
#embed "array/kernels/keyed.h" suffix(, 0)
};

static const pl_script script = {PL_SCRIPT_TEXTS(pl_keyed_plan_text, pl_keyed_text),
                                 PL_SCRIPT_SETTINGS("PL_KEY", "PL_STAGE", "PL_THIN", "PL_FIXED")};

enum {
  CACHED = 1 << 18, // elements, which one core writes as fast as others could read the keys
  WIDE = 16,
  PIECE = 4096,            // elements of a check or a read
  WORTH_SHARING = 1 << 14, // values
  SPARSE = 8,              // with fewer keys than one in so many rows, only their rows are visited
  VALUES_FOR_EACH_SUM = 8, // in a piece, at least
  MOST_PIECES = 256,
};

int64_t pl_keyed_owners(const pl_array *target, int64_t keys) {
  const int64_t *extent = target->layout.shape.extent;
  bool pays =
      keys * extent[1] >= WORTH_SHARING && (extent[1] >= WIDE || pl_array_size(target) > CACHED);
  return pays ? pl_min(pl_host_threads(), extent[0]) : 1;
}

// With no `out`, it only checks.
static pl_status follow(bool *has_strays, const pl_array *out, const pl_array *from,
                        const pl_array *keys, int64_t rows) {
  int found = 0;
  int64_t width = out ? from->layout.shape.extent[1] : 1;
  pl_arguments plan = {.keys = pl_array_data(keys),
                       .rows = rows,
                       .width = width,
                       .count = pl_array_size(keys),
                       .has_strays = &found,
                       .pitch = pl_ceil_div(PIECE, width)};
  if (out) plan.target = (pl_matrix){pl_array_data(from), from->layout.stride[0], 0};
  if (out) plan.values.data = pl_array_data(out);
  pl_dtype type = out ? out->dtype : PL_BOOL;
  pl_script_call call = {&script,
                         {type, type, keys->dtype, out ? PL_READ_ROWS : PL_CHECK_KEYS, width == 1},
                         &plan,
                         sizeof plan,
                         pl_ceil_div(plan.count, plan.pitch),
                         (out ? 16 + 2 * (double)width * pl_dtype_size(type) : 4) *
                             (double)plan.count,
                         {keys, from},
                         {out}};
  pl_status status = pl_script_run(keys->device, &call);
  *has_strays = found;
  return status;
}

pl_status pl_keyed_check(bool *has_strays, const pl_array *keys, int64_t rows) {
  return follow(has_strays, nullptr, nullptr, keys, rows);
}

pl_status pl_keyed_read(bool *has_strays, const pl_array *out, const pl_array *from,
                        const pl_array *keys) {
  return follow(has_strays, out, from, keys, from->layout.shape.extent[0]);
}

static pl_matrix matrix_of(const pl_array *array) {
  if (!array) return (pl_matrix){};
  return (pl_matrix){pl_array_data(array), array->layout.stride[0], array->layout.stride[1]};
}

static pl_arguments plan_for(const pl_keyed *rows) {
  const int64_t *extent = rows->target->layout.shape.extent, count = pl_array_size(rows->keys);
  return (pl_arguments){matrix_of(rows->target),
                        matrix_of(rows->values),
                        pl_array_data(rows->keys),
                        .rows = extent[0],
                        .width = extent[1],
                        .count = count,
                        .owners = pl_keyed_owners(rows->target, count),
                        .pieces = 1};
}

static pl_status run(const pl_keyed *rows, const pl_arguments *plan, int stage,
                     const pl_array *sums) {
  const pl_array *target = rows->target;
  int64_t elements =
      stage == PL_MERGE_TALLIES ? plan->pieces * plan->pitch : plan->count * plan->width;
  pl_script_call call = {&script,
                         {(rows->values ? rows->values : target)->dtype, target->dtype,
                          rows->keys->dtype, stage, plan->width == 1,
                          sums && pl_storage_is_fixed(target->storage)},
                         plan,
                         sizeof *plan,
                         stage == PL_TALLY_PIECES ? plan->pieces : plan->owners,
                         24 * (double)elements,
                         {rows->keys, rows->values},
                         {target, sums}};
  return pl_script_run(target->device, &call);
}

pl_status pl_keyed_write(const pl_keyed *rows, pl_scalar fill) {
  pl_arguments plan = plan_for(rows);
  plan.fill = fill.u64;
  return run(rows, &plan, rows->values ? PL_WRITE_ROWS : PL_FILL_ROWS, nullptr);
}

static pl_status tally(const pl_keyed *rows, pl_arguments *plan, const pl_array *sums) {
  plan->owners = 1;
  PL_TRY(run(rows, plan, PL_TALLY_PIECES, sums));
  plan->owners = pl_min(plan->rows, MOST_PIECES);
  return run(rows, plan, PL_MERGE_TALLIES, sums);
}

// The shapes alone decide the pieces, so the sums have the same bits on any number of threads.
pl_status pl_keyed_add(const pl_keyed *rows) {
  pl_arguments plan = plan_for(rows);
  int64_t size = pl_array_size(rows->target);
  plan.pitch = pl_ceil_div(size, 16) * 16; // so that no two tables share a cache line
  if (size <= CACHED) {
    int64_t piece = pl_max(VALUES_FOR_EACH_SUM * size, WORTH_SHARING);
    plan.pieces = pl_max(pl_min(pl_array_size(rows->values) / piece, MOST_PIECES), 1);
  }
  pl_array sums = {};
  PL_TRY(
      pl_array_new(&sums, rows->target->device, PL_U64, &(pl_shape){2, {plan.pieces, plan.pitch}}));
  plan.sums = pl_array_data(&sums);
  int stage = plan.count * SPARSE < plan.rows ? PL_ADD_TO_FEW_OF_THE_ROWS : PL_ADD_TO_ROWS;
  pl_status status = plan.pieces > 1 ? tally(rows, &plan, &sums) : run(rows, &plan, stage, &sums);
  pl_array_release(&sums);
  return status;
}
