#include "cuda/stencil.h"

#include "core/util.h"

#include <math.h>

const char pl_gpu_lanes_text[] = {
#embed "cuda/kernels/lanes.cuh" suffix(, 0)
};
const char pl_gpu_stencil_text[] = {
#embed "cuda/kernels/stencil.cu" suffix(, 0)
};

static const char *const schedule[] = {PL_GPU_SHARED_TEXTS, pl_border_text,      pl_planes_text,
                                       pl_gpu_lanes_text,   pl_gpu_stencil_text, 0};

enum {
  PACK = 4,
  SMALLEST_TILE = 1024,
  LARGEST_TILE = 16384, // in elements
  STATIC_SHARED_BYTES = 48 << 10,
  MULTIPROCESSOR_BYTES = 220 << 10,
  RESIDENT = 4,     // blocks that a multiprocessor should have room for
  BLOCKS_AHEAD = 2, // for each multiprocessor; what is fetched much earlier leaves the cache unused
  LOADING_REGISTERS = 36,
  PATCH_COST = 1500, // a larger patch would only make the compile slower
};

static pl_rectangle size_of(const pl_job *job) {
  return (pl_rectangle){job->axis[PL_ROW_AXIS].extent,
                        job->axis[PL_PIXEL_AXIS].extent * job->stencil.interleave};
}

static int access_of(const pl_job *job, int k) {
  int64_t stride, size = pl_dtype_size(job->type[k]);
  if (k == PL_POSITION || !pl_column_stride(job, k, &stride) || stride != 1) return PL_SCATTERED;
  bool aligned = (uintptr_t)job->data[k] % (uintptr_t)(PACK * size) == 0 &&
                 (k != PL_OUTPUT || size_of(job).columns % PACK == 0);
  for (int i = 0; i < PL_GRID_AXES; i++) {
    bool is_column = i == PL_PIXEL_AXIS || (i == PL_CHANNEL_AXIS && job->stencil.interleave > 1);
    aligned &= is_column || job->axis[i].stride[k] % PACK == 0;
  }
  return aligned ? PL_IN_ROW : PL_UNALIGNED;
}

// ---- Patches

// Past 16 bytes, neighbouring threads' packs would meet in the banks. Narrow samples fill words.
static int pack_for(int narrowest, int widest) {
  return widest == 8 && narrowest >= 4 ? PACK / 2 : PACK;
}

// Single elements of 4 bytes or more coalesce better than packs that must be picked together.
static pl_rectangle source_patch(const pl_job *job, int n) {
  int narrowest = pl_dtype_size(job->stencil.plane[n].type), widest = narrowest;
  for (int k = PL_FIRST_INPUT; k < job->operands; k++) {
    int size = pl_dtype_size(job->type[k]);
    if (job->stencil.source_of[k] != n) continue;
    if (size >= 4 && access_of(job, k) != PL_IN_ROW) return (pl_rectangle){1, 1};
    narrowest = (int)pl_min(narrowest, size);
  }
  // Every input has a batch, though only the source's own are loaded.
  return (pl_rectangle){1, pack_for((int)pl_min(narrowest, pl_job_narrowest(job)), widest)};
}

static int batch_of(const pl_job *job, int n, int64_t pack) {
  int64_t registers = 0;
  for (int k = PL_FIRST_INPUT; k < job->operands; k++) {
    int64_t size = pl_dtype_size(job->type[k]), access = access_of(job, k);
    if (job->stencil.source_of[k] != n) continue;
    registers += access == PL_SCATTERED
                     ? pack * pl_ceil_div(size, 4)
                     : pl_ceil_div(pack * size, 4) + (access == PL_UNALIGNED && pack > 1);
  }
  return (int)pl_max(LOADING_REGISTERS / pl_max(registers, 1), 1);
}

static bool is_paired(const pl_plane *plane, pl_rectangle patch) {
  return plane->compares_only && patch.columns == PACK && patch.rows > 1;
}

// A taller patch loads less for each result, but leaves a small array too few threads.
static pl_rectangle stage_patch(const pl_job *job, int n, bool is_small) {
  const pl_stencil *stencil = &job->stencil;
  const pl_plane *plane = &stencil->plane[n];
  if (plane->is_guarded) return (pl_rectangle){1, 1};
  pl_reading reading = pl_reading_of(stencil, n);
  bool is_single = plane->wanders || (n == stencil->planes - 1 && stencil->results > 1);
  pl_rectangle patch = {reading.rows > 3                                ? 8
                        : reading.rows > 0 || is_single || plane->loops ? 4
                                                                        : 1,
                        is_single ? 1 : pack_for(reading.narrowest, reading.widest)};
  if (is_small) patch.rows = pl_min(patch.rows, 2);
  if (plane->loops && !is_single) patch.rows = pl_min(patch.rows, 4);
  while (patch.rows > 1 && !plane->loops && patch.rows * patch.columns * plane->cost > PATCH_COST)
    patch.rows /= 2;
  if (plane->compares_only && !is_single) patch.rows = pl_min(2 * patch.rows, 8);
  if (size_of(job).rows == 1) patch.rows = 1;
  return patch;
}

// ---- Tiles

typedef struct {
  pl_rectangle tile;
  double overhead; // what it loads for each result
} shape;

// The tile of so many elements that moves the least, counting the halo, whole sectors at both ends
// of each row, and what overhangs the array.
static shape shape_tile(int64_t area, pl_rectangle halo, pl_rectangle array) {
  enum { NARROWEST = 32, LOWEST = 8 };
  shape best = {{1, area}, 1};
  double least = INFINITY;
  for (pl_rectangle it = best.tile; it.columns >= NARROWEST;
       it = (pl_rectangle){2 * it.rows, it.columns / 2}) {
    double used = (double)(pl_min(it.rows, array.rows) * pl_min(it.columns, array.columns));
    double rows = (double)(it.rows + 2 * halo.rows),
           columns = (double)(it.columns + 2 * halo.columns);
    double moved = rows * (columns + NARROWEST);
    if (moved / used >= least || (array.rows > 1 && it.rows < LOWEST)) continue;
    best = (shape){it, rows * columns / (double)area};
    least = moved / used;
  }
  return best;
}

// Larger tiles leave room for fewer blocks, which only a large halo pays for.
static int64_t bytes_worth(const pl_gpu *gpu, double overhead) {
  int blocks = overhead > 2.6 ? 2 : overhead > 2 ? 3 : overhead > 1.35 ? RESIDENT : 6;
  return pl_min(MULTIPROCESSOR_BYTES / blocks, gpu->shared_bytes);
}

// Returns whether the planes fit shared memory.
static bool choose_tiles(const pl_gpu *gpu, const pl_job *job, pl_tiles *tiles) {
  const pl_stencil *stencil = &job->stencil;
  pl_rectangle halo = pl_total_halo(stencil), array = size_of(job);
  int64_t points = job->axis[PL_SLICE_AXIS].extent * array.rows * array.columns;
  int64_t most = pl_min(points / (RESIDENT * (int64_t)gpu->multiprocessors), LARGEST_TILE);
  // Small arrays share one kernel.
  if (points < 1 << 16) array = (pl_rectangle){array.rows == 1 ? 1 : INT32_MAX, INT32_MAX};
  for (int n = 0; n < stencil->planes; n++)
    tiles->patch[n] =
        n < stencil->sources ? source_patch(job, n) : stage_patch(job, n, most < 4096);
  tiles->alignment = PACK;
  tiles->padded_bytes = 0;
  tiles->stores_last =
      tiles->patch[stencil->planes - 1].columns > 1 && access_of(job, PL_OUTPUT) != PL_IN_ROW;

  shape chosen = {.overhead = INFINITY};
  for (int64_t area = SMALLEST_TILE; area == SMALLEST_TILE || area <= most; area *= 2) {
    shape next = shape_tile(area, halo, array);
    tiles->tile = next.tile;
    pl_lay_out_planes(stencil, tiles);
    if (tiles->bytes > bytes_worth(gpu, chosen.overhead)) break;
    chosen = next;
  }
  if (chosen.tile.rows) {
    if (tiles->tile.rows == chosen.tile.rows && tiles->tile.columns == chosen.tile.columns)
      return true;
    tiles->tile = chosen.tile;
    pl_lay_out_planes(stencil, tiles);
    return true;
  }
  // The planner joins stages only where this fits.
  pl_rectangle plain = {gpu->device.tile.rows, gpu->device.tile.columns};
  pl_lay_out_plainly(stencil, plain, tiles);
  if (tiles->bytes <= gpu->shared_bytes) return true;
  pl_lay_out_plainly(stencil, shape_tile(PL_THREADS, (pl_rectangle){}, array).tile, tiles);
  tiles->bytes = 0;
  return false;
}

// A multiprocessor gets about 1,024 threads, or half as many where each needs many registers.
static void set_block(pl_gpu_plan *plan, const pl_job *job, const pl_tiles *tiles) {
  int64_t resident = pl_min(MULTIPROCESSOR_BYTES / pl_max(tiles->bytes, 1), RESIDENT);
  bool is_heavy = false;
  for (int n = job->stencil.sources; n < job->stencil.planes; n++)
    is_heavy |= job->stencil.plane[n].cost > (job->stencil.plane[n].loops ? 1024 : 256);
  plan->threads = resident < 3 && !is_heavy ? 2 * PL_THREADS : PL_THREADS;
  pl_variant_set(&plan->variant, "PL_BLOCK", (int)plan->threads);
  pl_variant_set(&plan->variant, "PL_RESIDENT", (int)pl_min(resident, is_heavy ? 2 : RESIDENT));
  plan->shared_bytes = tiles->bytes > STATIC_SHARED_BYTES ? tiles->bytes : 0;
  pl_variant_set(&plan->variant, "PL_BYTES", plan->shared_bytes ? 0 : (int)pl_max(tiles->bytes, 1));
}

void pl_gpu_stencil_schedule(const pl_gpu *gpu, const pl_job *job, pl_gpu_plan *plan) {
  const pl_stencil *stencil = &job->stencil;
  pl_variant *variant = &plan->variant;
  pl_tiles tiles;
  bool is_stored = choose_tiles(gpu, job, &tiles);
  pl_gpu_start_plan(plan, job, schedule);
  pl_set_planes(variant, job, &tiles, is_stored);
  set_block(plan, job, &tiles);
  int32_t *access = pl_variant_list(variant, "PL_ACCESS", job);
  for (int k = 0; k < job->operands; k++) access[k] = access_of(job, k);
  int32_t *paired = pl_variant_table(variant, "PL_PAIRED", stencil->planes);
  int32_t *batch = pl_variant_table(variant, "PL_BATCH", stencil->planes);
  for (int n = 0; n < stencil->planes; n++) {
    paired[n] = is_paired(&stencil->plane[n], tiles.patch[n]);
    batch[n] = n < stencil->sources ? batch_of(job, n, tiles.patch[n].columns) : 1;
  }

  pl_axis across = {.extent = pl_ceil_div(size_of(job).columns, tiles.tile.columns)},
          down = {.extent = pl_ceil_div(size_of(job).rows, tiles.tile.rows)};
  for (int i = 0; i < PL_GRID_AXES; i++) pl_gpu_push_axis(plan, job, &job->axis[i], 1);
  pl_gpu_push_axis(plan, job, &across, 1);
  pl_gpu_push_axis(plan, job, &down, 1);
  plan->word[plan->words++] =
      (uint64_t)(tiles.tile.rows *
                 pl_ceil_div(BLOCKS_AHEAD * (int64_t)gpu->multiprocessors, across.extent));
  plan->blocks = job->axis[PL_SLICE_AXIS].extent * down.extent * across.extent;
}
