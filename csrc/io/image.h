// Picture files, to and from pixels in the host's memory.
#pragma once

#include "core/dtype.h"
#include "core/file.h"

// Of a picture read or written. A file that claims more is refused before memory is set aside.
#define PL_MAX_PIXELS ((int64_t)1 << 30)

typedef struct {
  int64_t height, width;
  int channels;    // grey, grey and alpha, RGB or RGBA
  pl_dtype dtype;  // PL_U8 or PL_U16; PL_BOOL is written as a PNM bitmap
  int orientation; // how the rows are stored, in EXIF's numbering: 1 is upright, 8 the last
  void *pixels;    // row after row, with no gaps
} pl_image;

// Where a decoder puts a picture. It describes `image`, then calls `allocate` to set the pixels.
typedef struct pl_canvas {
  pl_image image;
  pl_status (*allocate)(struct pl_canvas *canvas);
} pl_canvas;

// Knows the format by the contents. The message of a failure does not name the file.
pl_status pl_image_decode(const void *data, size_t size, pl_canvas *canvas);

typedef struct {
  const char *format; // "png"; "jpeg", for u8 with no alpha; or "pnm", for no alpha
  int quality;        // of JPEG, from 1 to 100
  bool text;          // whether PNM's samples are in decimal
} pl_encoding;

pl_status pl_image_encode(const pl_image *image, const pl_encoding *how, pl_bytes *file);
