// JPEG, through libjpeg-turbo's libjpeg interface, which alone tells one warning from another.
#include "core/util.h"
#include "io/codec.h"

#ifdef PL_HAVE_JPEG

#include <jerror.h>
#include <jpeglib.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

enum {
  EXIF_MARKER = JPEG_APP0 + 1,
  MAX_SCANS = 500,      // each costs a pass over the picture, and real files have about ten
  MAX_STRAY_BYTES = 32, // see is_padding
  MAX_SUBSAMPLED = 90,  // above this quality, colour is kept at full resolution
};

typedef struct {
  struct jpeg_error_mgr manager; // first, so that a handler can cast
  const char *context;
  jmp_buf escape;
} error_trap;

[[noreturn]] static void give_up(j_common_ptr jpeg, const char *reason) {
  error_trap *trap = (error_trap *)jpeg->err;
  pl_set_message("%s: %s", trap->context, reason);
  longjmp(trap->escape, 1);
}

[[noreturn]] static void on_error(j_common_ptr jpeg) {
  char reason[JMSG_LENGTH_MAX];
  jpeg->err->format_message(jpeg, reason);
  give_up(jpeg, jpeg->err->msg_code == JWRN_JPEG_EOF ? "it is cut off" : reason);
}

static struct jpeg_error_mgr *set_trap(error_trap *trap, const char *context) {
  jpeg_std_error(&trap->manager)->error_exit = on_error;
  trap->context = context;
  return &trap->manager;
}

// Cameras leave a few stray bytes, or a run of zeros, before a marker. Any more after a scan are
// its own data, left over because damage threw the decoder out of step.
static bool is_padding(j_decompress_ptr jpeg, int count) {
  if (jpeg->input_scan_number == 0) return true;
  const uint8_t *skipped = jpeg->src->next_input_byte - count;
  int stray = 0;
  for (int i = 0; i < count; i++) stray += skipped[i] != 0;
  return stray <= MAX_STRAY_BYTES;
}

// After a warning libjpeg would make up the pixels that it lacks, so only quirks may pass.
static void on_message(j_common_ptr jpeg, int level) {
  if (level >= 0) return;
  switch (jpeg->err->msg_code) {
  case JWRN_ADOBE_XFORM:
  case JWRN_JFIF_MAJOR:
  case JWRN_NOT_SEQUENTIAL: return;
  case JWRN_EXTRANEOUS_DATA:
    if (is_padding((j_decompress_ptr)jpeg, jpeg->err->msg_parm.i[0])) return;
    break;
  default: break;
  }
  on_error(jpeg);
}

static void on_progress(j_common_ptr jpeg) {
  if (((j_decompress_ptr)jpeg)->input_scan_number > MAX_SCANS)
    give_up(jpeg, "expected at most 500 scans, got more");
}

static int orientation_of(j_decompress_ptr jpeg) {
  static const char prefix[6] = "Exif\0";
  for (jpeg_saved_marker_ptr marker = jpeg->marker_list; marker; marker = marker->next)
    if (marker->data_length >= sizeof prefix && memcmp(marker->data, prefix, sizeof prefix) == 0)
      return pl_exif_orientation(marker->data + sizeof prefix, marker->data_length - sizeof prefix);
  return 1;
}

// CMYK files follow Photoshop, which stores 255 for no ink.
static void inks_to_rgb(uint8_t *rgb, const uint8_t *inks, int64_t width) {
  for (int64_t x = 0; x < width; x++, rgb += 3, inks += 4)
    for (int c = 0; c < 3; c++) rgb[c] = (uint8_t)((inks[c] * inks[3] + 127) / 255);
}

static void read_rows(j_decompress_ptr jpeg, const pl_image *image) {
  JSAMPARRAY inks = nullptr;
  if (jpeg->out_color_space == JCS_CMYK)
    inks = jpeg->mem->alloc_sarray((j_common_ptr)jpeg, JPOOL_IMAGE, 4 * jpeg->output_width, 1);
  while (jpeg->output_scanline < jpeg->output_height) {
    JSAMPROW row = pl_image_row(image, jpeg->output_scanline);
    jpeg_read_scanlines(jpeg, inks ? inks : &row, 1);
    if (inks) inks_to_rgb(row, inks[0], image->width);
  }
}

static pl_status read_picture(j_decompress_ptr jpeg, const uint8_t *data, size_t size,
                              pl_canvas *canvas) {
  if (setjmp(((error_trap *)jpeg->err)->escape)) return PL_FAILED;
  jpeg_create_decompress(jpeg);
  jpeg->progress = jpeg->client_data;
  jpeg_mem_src(jpeg, data, size);
  jpeg_save_markers(jpeg, EXIF_MARKER, UINT16_MAX);
  jpeg_read_header(jpeg, TRUE);
  if (jpeg->out_color_space == JCS_UNKNOWN)
    return pl_fail("expected a JPEG of 1, 3 or 4 channels, got %d", jpeg->num_components);
  canvas->image = (pl_image){.height = jpeg->image_height,
                             .width = jpeg->image_width,
                             .channels = jpeg->out_color_space == JCS_GRAYSCALE ? 1 : 3,
                             .dtype = PL_U8,
                             .orientation = orientation_of(jpeg)};
  PL_TRY(pl_canvas_prepare(canvas));
  jpeg_start_decompress(jpeg);
  read_rows(jpeg, &canvas->image);
  jpeg_finish_decompress(jpeg);
  return PL_OK;
}

pl_status pl_jpeg_decode(const uint8_t *data, size_t size, pl_canvas *canvas) {
  error_trap trap;
  struct jpeg_progress_mgr progress = {.progress_monitor = on_progress};
  // Of the fields set here, creating the decoder keeps only these two.
  struct jpeg_decompress_struct jpeg = {.err = set_trap(&trap, "damaged or unsupported JPEG"),
                                        .client_data = &progress};
  trap.manager.emit_message = on_message;
  pl_status status = read_picture(&jpeg, data, size, canvas);
  jpeg_destroy_decompress(&jpeg);
  return status;
}

static pl_status write_picture(j_compress_ptr jpeg, const pl_image *image, int quality,
                               bool restarts, FILE *out) {
  if (setjmp(((error_trap *)jpeg->err)->escape)) return PL_FAILED;
  jpeg_create_compress(jpeg);
  jpeg_stdio_dest(jpeg, out);
  jpeg->image_height = (JDIMENSION)image->height;
  jpeg->image_width = (JDIMENSION)image->width;
  jpeg->input_components = image->channels;
  jpeg->in_color_space = image->channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
  jpeg_set_defaults(jpeg);
  jpeg_set_quality(jpeg, quality, TRUE);
  if (quality > MAX_SUBSAMPLED) jpeg->comp_info->h_samp_factor = jpeg->comp_info->v_samp_factor = 1;
  jpeg->restart_in_rows = restarts;
  jpeg_start_compress(jpeg, TRUE);
  while (jpeg->next_scanline < jpeg->image_height) {
    JSAMPROW row = pl_image_row(image, jpeg->next_scanline);
    jpeg_write_scanlines(jpeg, &row, 1);
  }
  jpeg_finish_compress(jpeg);
  return PL_OK;
}

static pl_status encode(const pl_image *image, int quality, bool restarts, FILE *out) {
  error_trap trap;
  struct jpeg_compress_struct jpeg = {.err = set_trap(&trap, "JPEG")};
  pl_status status = write_picture(&jpeg, image, quality, restarts, out);
  jpeg_destroy_compress(&jpeg);
  return status;
}

// With a restart marker after each row of blocks, bands of a picture can be coded apart and joined.
// The markers count from 0 to 7, so a band has a multiple of 8 such rows.
enum { BAND_ROWS = 128, LEAST_BANDED_PIXELS = 1 << 18, MARKER_BYTES = 2 };

static bool encode_band(const pl_image *image, int64_t top, int quality, pl_bytes *file) {
  pl_image band = *image;
  band.pixels = pl_image_row(image, top), band.height = pl_min(BAND_ROWS, image->height - top);
  FILE *out = pl_open_bytes(file);
  if (!out) return false;
  pl_status status = encode(&band, quality, true, out);
  return fclose(out) == 0 && status == PL_OK;
}

static uint8_t *after_segment(uint8_t *segment) {
  return segment + MARKER_BYTES + (segment[2] << 8 | segment[3]);
}

static uint8_t *find_segment(const pl_bytes *file, int marker) {
  uint8_t *segment = (uint8_t *)file->data + MARKER_BYTES;
  while (segment[1] != marker) segment = after_segment(segment);
  return segment;
}

// The first band gives the header, with the whole height, and only the last one ends the file.
static void join_band(const pl_image *image, int64_t top, const pl_bytes *band, FILE *out) {
  enum { FRAME = 0xc0, SCAN = 0xda, HEIGHT_AT = 5 };
  uint8_t *start = (uint8_t *)band->data, *end = start + band->size;
  if (top == 0) {
    uint8_t *height = find_segment(band, FRAME) + HEIGHT_AT;
    height[0] = (uint8_t)(image->height >> 8), height[1] = (uint8_t)image->height;
  } else {
    start = after_segment(find_segment(band, SCAN));
  }
  if (top + BAND_ROWS < image->height) end[-1] = JPEG_RST0 + 7;
  fwrite(start, 1, (size_t)(end - start), out);
}

pl_status pl_jpeg_encode(const pl_image *image, const pl_encoding *how, FILE *out) {
  // libjpeg has the message for a picture that is too large.
  if (image->height * image->width < LEAST_BANDED_PIXELS ||
      pl_max(image->height, image->width) > JPEG_MAX_DIMENSION)
    return encode(image, how->quality, false, out);
  pl_bytes bands[JPEG_MAX_DIMENSION / BAND_ROWS + 1] = {};
  int64_t count = pl_ceil_div(image->height, BAND_ROWS);
  bool made = true;
#pragma omp parallel for schedule(dynamic) reduction(&& : made)
  for (int64_t k = 0; k < count; k++)
    made = made && encode_band(image, k * BAND_ROWS, how->quality, &bands[k]);
  for (int64_t k = 0; k < count; k++) {
    if (made) join_band(image, k * BAND_ROWS, &bands[k], out);
    free(bands[k].data);
  }
  return made ? PL_OK : pl_out_of_memory();
}

#endif
