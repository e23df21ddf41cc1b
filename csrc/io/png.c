// Reads PNG, through libpng. Its errors jump back to the function that owns its structures.
#include "io/codec.h"

#ifdef PL_HAVE_PNG

#include <png.h>
#include <string.h>

[[noreturn]] static void on_error(png_structp png, const char *message) {
  pl_set_message("damaged PNG: %s", message);
  png_longjmp(png, 1);
}

static void on_warning(png_structp png, const char *message) {}

typedef struct {
  const uint8_t *next, *end;
} source;

static void read_bytes(png_structp png, uint8_t *to, size_t size) {
  source *from = png_get_io_ptr(png);
  if (size > (size_t)(from->end - from->next)) png_error(png, "it is cut off");
  memcpy(to, from->next, size);
  from->next += size;
}

static void read_header(png_structp png, png_infop info, pl_image *image) {
  // By default libpng refuses a side of over a million pixels.
  png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  // Otherwise a damaged transparency chunk would be dropped in silence.
  png_set_crc_action(png, PNG_CRC_ERROR_QUIT, PNG_CRC_ERROR_QUIT);
  // Text and colour profiles are not used, so they are not unpacked.
  png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
  png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_AS_DEFAULT, (png_const_bytep) "eXIf", 1);
  png_read_info(png, info);

  int colour = png_get_color_type(png, info);
  bool alpha = colour & PNG_COLOR_MASK_ALPHA || png_get_valid(png, info, PNG_INFO_tRNS);
  png_bytep exif = nullptr;
  png_uint_32 exif_size = 0;
  png_get_eXIf_1(png, info, &exif_size, &exif);
  *image = (pl_image){.height = png_get_image_height(png, info),
                      .width = png_get_image_width(png, info),
                      .channels = (colour & PNG_COLOR_MASK_COLOR ? 3 : 1) + alpha,
                      .dtype = png_get_bit_depth(png, info) == 16 ? PL_U16 : PL_U8,
                      .orientation = pl_exif_orientation(exif, exif_size)};
}

static pl_status read_picture(png_structp png, png_infop info, pl_canvas *canvas) {
  if (setjmp(png_jmpbuf(png))) return PL_FAILED;
  const pl_image *image = &canvas->image;
  read_header(png, info, &canvas->image);
  PL_TRY(pl_canvas_prepare(canvas));

  png_set_expand(png);
  if (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__) png_set_swap(png);
  int passes = png_set_interlace_handling(png);
  png_read_update_info(png, info);
  if (png_get_channels(png, info) != image->channels) png_error(png, "its chunks conflict");
  for (int pass = 0; pass < passes; pass++)
    for (int64_t row = 0; row < image->height; row++)
      png_read_row(png, pl_image_row(image, row), nullptr);
  png_read_end(png, nullptr);
  return PL_OK;
}

pl_status pl_png_decode(const uint8_t *data, size_t size, pl_canvas *canvas) {
  png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, on_error, on_warning);
  png_infop info = png_create_info_struct(png);
  source from = {data, data + size};
  png_set_read_fn(png, &from, read_bytes);
  pl_status status = info ? read_picture(png, info, canvas) : pl_out_of_memory();
  png_destroy_read_struct(&png, &info, nullptr);
  return status;
}

#endif
