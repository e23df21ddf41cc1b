#include "cuda/schedule_plan.h"

#include "core/util.h"

const char pl_gpu_channel_text[] = {
#embed "cuda/kernels/channel.h" suffix(, 0)
};
const char pl_gpu_join_text[] = {
#embed "cuda/kernels/join.cuh" suffix(, 0)
};
const char pl_gpu_loop_text[] = {
#embed "cuda/kernels/loop.cu" suffix(, 0)
};
const char pl_gpu_abi_text[] = {
#embed "cuda/kernels/schedule_abi.h" suffix(, 0)
};
const char pl_gpu_shared_text[] = {
#embed "cuda/kernels/schedule.cuh" suffix(, 0)
};
const char pl_gpu_packs_text[] = {
#embed "cuda/kernels/packs.cuh" suffix(, 0)
};
const char pl_gpu_map_text[] = {
#embed "cuda/kernels/map.cu" suffix(, 0)
};
const char pl_gpu_tile_text[] = {
#embed "cuda/kernels/tile.cu" suffix(, 0)
};
const char pl_gpu_reduce_text[] = {
#embed "cuda/kernels/reduce.cu" suffix(, 0)
};

static const char *const map_schedule[] = {PL_GPU_SHARED_TEXTS, pl_gpu_packs_text, pl_gpu_map_text,
                                           0};
static const char *const tile_schedule[] = {PL_GPU_SHARED_TEXTS, pl_gpu_tile_text, 0};
static const char *const reduce_schedule[] = {PL_GPU_SHARED_TEXTS, pl_gpu_packs_text,
                                              pl_gpu_join_text, pl_gpu_reduce_text, 0};
static const char *const loop_schedule[] = {PL_GPU_SHARED_TEXTS, pl_gpu_join_text, pl_gpu_loop_text,
                                            0};

enum {
  ACCESS_BYTES = 16,
  // Smaller jobs take the most general kernel, as a compile would cost more than it saves.
  WORTH_TUNING = 1024,
};

// Axes [first, last) of a job.
typedef struct {
  const pl_job *job;
  int first, last;
} group;

static int axis_count(group axes) { return (int)pl_max(axes.last - axes.first, 1); }
static int64_t points_of(group axes) { return pl_job_points(axes.job, axes.first, axes.last); }

static const pl_axis *last_axis(group axes) {
  return axes.last > axes.first ? &axes.job->axis[axes.last - 1] : &pl_no_axis;
}

// ---- Arguments

static void push(pl_gpu_plan *plan, int64_t word) { plan->word[plan->words++] = (uint64_t)word; }

// Division by multiplying is exact for indices below 2^31.
void pl_gpu_push_axis(pl_gpu_plan *plan, const pl_job *job, const pl_axis *axis, int64_t scale) {
  uint64_t extent =
      (uint64_t)pl_max(scale > 1 ? pl_ceil_div(axis->extent, scale) : axis->extent, 1);
  int shift = extent > 1 ? 64 - __builtin_clzll(extent - 1) : 0;
  uint64_t excess = (UINT64_C(1) << shift) - extent;
  uint32_t multiplier = shift < 32 && excess ? (uint32_t)((excess << 32) / extent + 1) : 1;
  push(plan, (int64_t)extent);
  push(plan, (int64_t)shift << 32 | multiplier);
  for (int k = 0; k < job->operands; k++) push(plan, axis->stride[k] * scale);
}

static void push_group(pl_gpu_plan *plan, group axes) {
  push(plan, points_of(axes));
  for (int i = axes.first; i < axes.last - 1; i++)
    pl_gpu_push_axis(plan, axes.job, &axes.job->axis[i], 1);
  pl_gpu_push_axis(plan, axes.job, last_axis(axes), 1);
}

static bool needs_wide_indices(const pl_job *job) {
  enum { LIMIT = INT32_MAX - (1 << 27) }; // leaves room for threads that overshoot the end
  if (pl_job_points(job, 0, job->axes) > LIMIT) return true;
  for (int k = 0; k < job->operands; k++) {
    int64_t reach = 0;
    // A tile's threads find their offsets before they know that they lie outside.
    for (int i = 0; i < job->axes; i++)
      reach += pl_abs(job->axis[i].stride[k]) * (job->axis[i].extent + 64);
    if (reach > LIMIT) return true;
  }
  return false;
}

void pl_gpu_start_plan(pl_gpu_plan *plan, const pl_job *job, const char *const *schedule) {
  pl_variant_start(&plan->variant, schedule);
  pl_variant_set(&plan->variant, "PL_WIDE", needs_wide_indices(job));
  plan->threads = PL_THREADS;
  plan->partial_bytes = 0;
  plan->words = 0;
  push(plan, 0);
  for (int i = 0; i < job->scalars; i++) push(plan, job->scalar[i].i64);
  plan->output_word = plan->words + PL_OUTPUT;
  for (int k = 0; k < job->operands; k++) push(plan, (intptr_t)job->data[k]);
}

// ---- Packs

static bool has_whole_rows(group axes, int pack) {
  return axis_count(axes) == 1 || last_axis(axes)->extent % pack == 0;
}

static int access_of(group axes, int k, int pack) {
  const pl_job *job = axes.job;
  bool aligned = (uintptr_t)job->data[k] % (uintptr_t)(pack * pl_dtype_size(job->type[k])) == 0;
  bool flat = aligned, in_row = aligned && has_whole_rows(axes, pack), moves = false;
  int64_t dense_stride = 1;
  for (int i = job->axes - 1; i >= 0; i--) {
    int64_t stride = job->axis[i].stride[k];
    bool inside = i >= axes.first && i < axes.last, keeps_alignment = stride % pack == 0;
    flat &= inside ? stride == dense_stride : keeps_alignment;
    in_row &= i == axes.last - 1 && inside ? stride == 1 : keeps_alignment;
    moves |= inside && stride != 0;
    if (inside) dense_stride *= job->axis[i].extent;
  }
  if (flat) return PL_FLAT;
  if (pack == 1) return PL_SCATTERED;
  if (!moves || (last_axis(axes)->stride[k] == 0 && has_whole_rows(axes, pack))) return PL_REPEATED;
  return in_row ? PL_IN_ROW : PL_SCATTERED;
}

static bool is_broadcast(const pl_job *job, int k) {
  for (int i = 0; i < job->axes; i++)
    if (job->axis[i].stride[k] == 0) return true;
  return false;
}

// The largest pack, up to `most`, that helps. Single elements of 4 bytes or more coalesce better
// than packs that must be picked together; narrower ones do not.
static int choose_pack(group axes, int64_t most) {
  const pl_job *job = axes.job;
  if (pl_job_points(job, 0, job->axes) < WORTH_TUNING) return 1;
  // Each element of a pack is another copy of the code, and one that branches gains nothing.
  if (job->traits & PL_UNEVEN || job->cost > 1000) return 1;
  int pack = (int)pl_min(most, ACCESS_BYTES / pl_job_widest(job));
  while (!job->fields && pack > 1 && access_of(axes, PL_OUTPUT, pack) < PL_IN_ROW) pack /= 2;
  for (int k = PL_FIRST_INPUT; k < job->operands; k++)
    while (pack > 1 && pl_dtype_size(job->type[k]) >= 4 && !is_broadcast(job, k) &&
           access_of(axes, k, pack) == PL_SCATTERED)
      pack /= 2;
  return pack;
}

// Sets the packs' constants. A thread loads about `bytes` at a time. Returns PL_UNROLL.
static int set_packs(pl_variant *variant, group axes, int pack, int bytes, int most) {
  const pl_job *job = axes.job;
  bool tuned = pl_job_points(job, 0, job->axes) >= WORTH_TUNING;
  int32_t *access = pl_variant_list(variant, "PL_ACCESS", job);
  int loaded = 0;
  for (int k = 0; k < job->operands; k++) {
    bool is_packed = tuned && k != PL_POSITION && (k != PL_OUTPUT || !job->fields);
    access[k] = is_packed ? access_of(axes, k, pack) : PL_SCATTERED;
    if (k >= PL_FIRST_INPUT && !is_broadcast(job, k)) loaded += pack * pl_dtype_size(job->type[k]);
  }
  // Unrolling a costly element only makes the compile slower.
  int unroll = tuned && job->cost < 100 && !(job->traits & PL_UNEVEN)
                   ? (int)pl_min(pl_ceil_div(bytes, pl_max(loaded, 1)), most)
                   : 1;
  pl_variant_set(variant, "PL_PACK", pack);
  pl_variant_set(variant, "PL_UNROLL", unroll);
  pl_variant_set(variant, "PL_ROWS",
                 has_whole_rows(axes, pack)                      ? PL_WHOLE_ROWS
                 : last_axis(axes)->extent >= 64 * (int64_t)pack ? PL_LONG_ROWS
                                                                 : PL_SHORT_ROWS);
  return unroll;
}

// ---- The schedules

int pl_gpu_plan_packs(const pl_job *job, pl_gpu_plan *plan, const char *const *schedule, int most,
                      int bytes) {
  group all = {job, 0, job->axes};
  pl_gpu_start_plan(plan, job, schedule);
  int pack = choose_pack(all, most),
      unroll = set_packs(&plan->variant, all, pack, bytes, bytes / 8);
  pl_variant_set(&plan->variant, "PL_AXES", axis_count(all));
  push_group(plan, all);
  return pack * unroll;
}

static void schedule_map(const pl_job *job, pl_gpu_plan *plan) {
  int64_t share = pl_gpu_plan_packs(job, plan, map_schedule, ACCESS_BYTES, 32);
  plan->blocks = pl_ceil_div(pl_job_points(job, 0, job->axes), PL_THREADS * share);
}

static void schedule_tiles(const pl_job *job, pl_gpu_plan *plan, int turning) {
  enum { SHARED_BYTES = 40 }; // for each point of the smaller tile
  pl_gpu_start_plan(plan, job, tile_schedule);
  int32_t *turned = pl_variant_list(&plan->variant, "PL_TURNED", job);
  int held = 0, shared = 0;
  for (int k = 0; k < job->operands; k++) {
    int size = k < PL_FIRST_INPUT ? 0 : pl_dtype_size(job->type[k]);
    turned[k] = size && shared + size <= SHARED_BYTES && pl_job_transposed_axis(job, k) == turning;
    shared += turned[k] * size;
    held += size;
  }
  const pl_axis *rows = &job->axis[turning], *columns = &job->axis[job->axes - 1];
  int tile = held <= 8 && job->cost < 100 && pl_min(rows->extent, columns->extent) > 32 ? 64 : 32;
  pl_variant_set(&plan->variant, "PL_TILE", tile);
  pl_variant_set(&plan->variant, "PL_AXES", job->axes);

  plan->blocks = pl_job_points(job, 0, job->axes - 1) / rows->extent *
                 pl_ceil_div(rows->extent, tile) * pl_ceil_div(columns->extent, tile);
  push(plan, plan->blocks);
  for (int i = 0; i < job->axes - 1; i++)
    if (i != turning) pl_gpu_push_axis(plan, job, &job->axis[i], 1);
  pl_gpu_push_axis(plan, job, rows, tile);
  pl_gpu_push_axis(plan, job, columns, tile);
  pl_gpu_push_axis(plan, job, rows, 1);
  pl_gpu_push_axis(plan, job, columns, 1);
}

static int64_t power_of_two_to(int64_t limit) {
  return limit > 1 ? (int64_t)1 << (63 - __builtin_clzll((uint64_t)limit)) : 1;
}

typedef struct {
  int64_t sets, teams, members, splits;
} crew;

// Ends a reduction's arguments. Each thread has so many `states`.
static void push_crew(pl_gpu_plan *plan, const pl_job *job, crew size, int states) {
  push(plan, size.teams);
  push(plan, size.members);
  push(plan, size.splits);
  plan->words += 3;
  plan->blocks = size.sets * size.splits;
  plan->threads = size.teams * size.members;
  if (size.splits > 1)
    plan->partial_bytes =
        plan->blocks * size.teams * states * job->fields * (int64_t)sizeof(pl_scalar);
}

static void schedule_reduction(const pl_job *job, int multiprocessors, pl_gpu_plan *plan) {
  group kept = {job, 0, job->kept}, reduced = {job, job->kept, job->axes};
  bool along = pl_job_reduces_rows(job);
  // Across the kept axes each element of a pack has a state, and packs cannot be partly filled.
  int pack = along ? choose_pack(reduced, power_of_two_to(points_of(reduced) / 2))
                   : choose_pack(kept, pl_min(points_of(kept) & -points_of(kept), 4));
  pl_gpu_start_plan(plan, job, reduce_schedule);
  int unroll = set_packs(&plan->variant, along ? reduced : kept, pack, 64, 8);
  pl_variant_set(&plan->variant, "PL_ALONG", along);
  pl_variant_set(&plan->variant, "PL_OUTPUTS", along ? 1 : pack);
  pl_variant_set(&plan->variant, "PL_IN_TURN", job->in_turn);
  pl_variant_set(&plan->variant, "PL_KEPT_AXES", axis_count(kept));
  pl_variant_set(&plan->variant, "PL_REDUCED_AXES", axis_count(reduced));
  pl_variant_set(&plan->variant, "PL_TO_HOST", job->to_host);
  pl_variant_set(&plan->variant, "PL_RESIDENT",
                 job->operands > 6 ? 1 : PL_BLOCKS_PER_MULTIPROCESSOR);

  // `width` teams in all, each with `depth` loads to share out.
  int64_t width = points_of(kept) / (along ? 1 : pack);
  int64_t depth = pl_ceil_div(points_of(reduced), along ? pack : 1);
  int64_t room = (int64_t)multiprocessors * PL_BLOCKS_PER_MULTIPROCESSOR, members, teams;
  // Members share a few rounds of loads each, or one load each where the GPU would stand idle.
  int64_t useful = width * depth < room * PL_THREADS ? depth : depth / (2 * (int64_t)unroll);
  if (along) {
    members = pl_min(power_of_two_to(pl_max(useful, pl_min(depth / 4, 8))), PL_THREADS);
    teams = pl_min(PL_THREADS / members, width);
  } else {
    members = pl_max(pl_min(useful, PL_THREADS / pl_min(width, 32)), 1);
    teams = pl_min(PL_THREADS / members, width);
    if (teams > 32 && teams < width) teams -= teams % 32;
  }
  int64_t sets = pl_ceil_div(width, teams);
  int64_t splits = pl_max(pl_min(room / sets, depth / (members * unroll)), 1);

  push_group(plan, kept);
  push_group(plan, reduced);
  push_crew(plan, job, (crew){sets, teams, members, splits}, pack);
}

static void schedule_loop(const pl_job *job, int multiprocessors, pl_gpu_plan *plan) {
  pl_gpu_start_plan(plan, job, loop_schedule);
  pl_variant_set(&plan->variant, "PL_AXES", job->axes);
  pl_variant_set(&plan->variant, "PL_OUTPUTS", 1);
  pl_variant_set(&plan->variant, "PL_UNROLL",
                 job->cost < 100 && !(job->traits & PL_SCALAR_ONLY) ? 4 : 1);

  // Smaller blocks spread a short loop over more of the GPU, and leave room for a large state.
  const pl_axis *columns = &job->axis[job->axes - 1],
                *rows = job->axes > 1 ? columns - 1 : &pl_no_axis;
  int64_t iterations = pl_job_points(job, 0, job->axes);
  int64_t threads = job->fields * sizeof(pl_scalar) > PL_LARGE_STATE ? PL_FEW_THREADS : PL_THREADS;
  while (threads > PL_FEW_THREADS && job->cost >= 100 && iterations < 4 * threads * multiprocessors)
    threads /= 2;
  int64_t height = pl_min(power_of_two_to(2 * rows->extent - 1),
                          threads / pl_min(power_of_two_to(2 * columns->extent - 1), 32));
  int64_t width = threads / height;
  int64_t tiles = iterations / (rows->extent * columns->extent) *
                  pl_ceil_div(rows->extent, height) * pl_ceil_div(columns->extent, width);
  push(plan, tiles);
  for (const pl_axis *axis = job->axis; axis <= columns; axis++)
    pl_gpu_push_axis(plan, job, axis, axis == columns ? width : axis == rows ? height : 1);
  push(plan, rows->extent);
  push(plan, columns->extent);
  push(plan, __builtin_ctzll((uint64_t)width));
  push(plan, __builtin_ctzll((uint64_t)height));
  plan->threads = threads;
  plan->blocks = pl_min(tiles, INT32_MAX);
  int64_t room = (int64_t)multiprocessors * (job->cost < 100 ? 8 : 64);
  if (job->fields) push_crew(plan, job, (crew){1, 1, threads, pl_min(tiles, room)}, 1);
}

static void schedule_script(const pl_job *job, pl_gpu_plan *plan) {
  pl_variant_of_script(&plan->variant, job);
  plan->blocks = job->axis[0].extent;
  plan->threads = PL_THREADS;
  plan->words = 0;
  for (int i = 0; i < job->scalars; i++) push(plan, job->scalar[i].i64);
}

void pl_gpu_schedule(const pl_job *job, int multiprocessors, pl_gpu_plan *plan) {
  int turning = pl_job_turning_axis(job);
  if (job->script)
    schedule_script(job, plan);
  else if (job->is_loop)
    schedule_loop(job, multiprocessors, plan);
  else if (job->fields)
    schedule_reduction(job, multiprocessors, plan);
  else if (turning >= 0 && pl_job_points(job, 0, job->axes) >= WORTH_TUNING)
    schedule_tiles(job, plan, turning);
  else
    schedule_map(job, plan);
}
