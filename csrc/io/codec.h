// What each picture format provides, and what the formats share.
#pragma once

#include "io/image.h"

#include <stdio.h>

typedef pl_status pl_decoder(const uint8_t *data, size_t size, pl_canvas *canvas);
typedef pl_status pl_encoder(const pl_image *image, const pl_encoding *how, FILE *out);

pl_decoder pl_png_decode, pl_jpeg_decode, pl_pnm_decode;
pl_encoder pl_png_encode, pl_jpeg_encode, pl_pnm_encode;

pl_status pl_image_check_size(const pl_image *image);

// Checks the size that the canvas's image claims, and gives it pixels.
pl_status pl_canvas_prepare(pl_canvas *canvas);

static inline int64_t pl_image_row_bytes(const pl_image *image) {
  return image->width * image->channels * pl_dtype_size(image->dtype);
}

static inline uint8_t *pl_image_row(const pl_image *image, int64_t row) {
  return (uint8_t *)image->pixels + row * pl_image_row_bytes(image);
}

// The orientation in an EXIF block that starts at its byte-order mark; 1 if it has none.
int pl_exif_orientation(const uint8_t *data, size_t size);
