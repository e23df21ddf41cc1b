#include "omp/scan.h"

#include "core/util.h"

const char pl_cpu_scan_text[] = {
#embed "omp/kernels/scan.c" suffix(, 0)
};

static const char *const schedule[] = {PL_CPU_SHARED_TEXTS, pl_cpu_states_text, pl_cpu_stream_text,
                                       pl_cpu_scan_text, 0};

enum {
  TILE_POINTS = 8192,
  STATE_ROW = 512,
  ROWS_PER_SPLIT = 128,
  ENOUGH_TILES = 16, // to go unsplit, since splitting reads all elements twice
  MOST_ITEMS = 256,
  WORTH_SPLITTING = 1 << 16,
};

// The shape alone decides the splits, so the results have the same bits on any number of threads.
void pl_cpu_scan_schedule(const pl_job *job, pl_plan *plan, pl_variant *variant) {
  pl_tiling *kept = &plan->kept, *scanned = &plan->reduced;
  bool along = !pl_job_scans_across(job);
  int64_t length = pl_job_points(job, job->kept, job->axes);
  int64_t points = pl_job_points(job, 0, job->axes);
  if (along)
    pl_cpu_tile_in_order(kept, job, 0, job->kept, pl_max(TILE_POINTS / length, 1));
  else
    pl_cpu_tile_in_order(kept, job, 0, job->kept, STATE_ROW);
  pl_cpu_tile_in_order(scanned, job, job->kept, job->axes, along ? TILE_POINTS : ROWS_PER_SPLIT);
  plan->splits = kept->tiles >= ENOUGH_TILES || points < WORTH_SPLITTING
                     ? 1
                     : pl_min(scanned->tiles, MOST_ITEMS / kept->tiles);
  plan->outputs = kept->tile_rows * kept->tile_columns;
  plan->room = job->scan.room;

  const pl_axis *columns = along ? scanned->columns : kept->columns;
  pl_variant_start(variant, schedule);
  pl_variant_set(variant, "PL_ALONG", along);
  pl_variant_set(variant, "PL_WIDTH", along ? 32 : STATE_ROW);
  pl_variant_set(variant, "PL_WATCHED", job->watch.look != nullptr);
  pl_variant_set(variant, "PL_COMPACTS", job->scan.room > 0);
  pl_variant_set(variant, "PL_COMMUTES", job->scan.commutes);
  pl_variant_set(variant, "PL_STREAM",
                 job->scan.room == 0 && pl_should_stream(job, points, columns->extent));
  pl_compile_strides(variant, "PL_STEP", job, columns, points >= WORTH_SPLITTING);
}

pl_status pl_cpu_run_scan(pl_device *device, pl_worker *kernel, const pl_job *job, pl_plan *plan) {
  int64_t tiles = plan->kept.tiles, items = tiles * plan->splits;
  int64_t partial_bytes = items * plan->outputs * job->fields * (int64_t)sizeof(pl_scalar);
  pl_buffer *partials = nullptr;
  if (plan->splits > 1) PL_TRY(pl_buffer_new(device, partial_bytes, &partials));
  pl_listener listener;
  plan->uniforms = pl_listen(&listener, job);
  plan->data = job->data;
  plan->partials = partials ? partials->data : nullptr;

  double per_point = job->operands * pl_job_widest(job) + job->cost / 2.0;
  double work = per_point * (double)pl_job_points(job, 0, job->axes);
  const int64_t counts[] = {
      [PL_FIND_TOTALS] = items - tiles, [PL_FIND_CARRIES] = tiles, [PL_FIND_RESULTS] = items};
  pl_status status = PL_OK;
  for (int phase = partials ? PL_FIND_TOTALS : PL_FIND_RESULTS;
       phase <= PL_FIND_RESULTS && status == PL_OK; phase++) {
    plan->phase = phase;
    pl_spread(kernel, plan, counts[phase], phase == PL_FIND_CARRIES ? (double)partial_bytes : work,
              job->traits & PL_UNEVEN, &listener.channel);
    status = pl_listener_status(&listener);
  }
  pl_buffer_release(partials);
  return status;
}
