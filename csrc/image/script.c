#include "image/script.h"

#include "array/plan.h"
#include "array/queued.h"
#include "core/stats.h"
#include "core/util.h"

#include <math.h>
#include <string.h>

PL_EMBED(pl_team_text, "image/kernels/team.h");
PL_EMBED(pl_samples_text, "image/kernels/samples.h");
PL_EMBED(pl_entry_text, "image/kernels/entry.h");

static void will_use(const pl_array *array, bool written) {
  if (!array) return;
  if (pl_uses_queues()) pl_array_will_use(array, written);
  pl_count(PL_BYTES_MOVED, pl_array_bytes(array));
}

pl_status pl_script_run(pl_device *device, const pl_script_call *call) {
  if (call->items == 0) return PL_OK;
  pl_planner planner;
  pl_job *job = &planner.job;
  pl_plan_start(&planner, device, &(pl_shape){1, {call->items}}, 0);
  pl_plan_operand(&planner, PL_OUTPUT, NULL, call->setting[1], &(pl_layout){0});
  job->ir.code = &(pl_instruction){0}; // none, but it is hashed and copied
  job->script = call->script;
  memcpy(job->script_setting, call->setting, sizeof call->setting);
  job->scalars = (int)pl_ceil_div((int64_t)call->size, sizeof(pl_scalar));
  memcpy(job->scalar, call->arguments, call->size);
  job->cost = (int)fmin(call->work / (double)call->items, INT32_MAX);
  for (int i = 0; i < PL_COUNT(call->reads); i++) {
    will_use(call->reads[i], false);
    will_use(call->writes[i], true);
  }
  PL_TRY(device->backend->run(device, job));
  pl_count(PL_LAUNCHES, 1);
  return PL_OK;
}

static bool has_dense_rows(const pl_array *image, int64_t length) {
  int64_t pitch = image->layout.stride[0];
  pl_layout row = image->layout;
  pl_layout_select(&row, 0, 0);
  return pl_layout_is_dense(&row) && pitch >= length && pitch <= INT32_MAX;
}

pl_status pl_raster_of(pl_raster *out, pl_array *image) {
  const pl_shape *shape = &image->layout.shape;
  *out = (pl_raster){.rows = shape->extent[0],
                     .columns = shape->extent[1],
                     .channels = shape->ndim == 3 ? shape->extent[2] : 1};
  out->pitch = out->columns * out->channels;
  if (!has_dense_rows(image, out->pitch)) return pl_array_copy(&out->array, image, image->device);
  out->pitch = image->layout.stride[0];
  return pl_array_view(&out->array, image);
}

pl_status pl_raster_like(pl_array *out, const pl_raster *raster, pl_dtype dtype, int64_t rows,
                         int64_t columns) {
  pl_shape shape = {raster->array.layout.shape.ndim, {rows, columns, raster->channels}};
  return pl_array_new(out, raster->array.device, dtype, &shape);
}
