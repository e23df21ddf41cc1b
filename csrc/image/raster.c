#include "image/raster.h"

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
