#include "core/util.h"
#include "io/codec.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  const char *name, *signatures[8];
  const char *library; // what to install if the two functions are absent
  pl_decoder *decode;
  pl_encoder *encode;
} codec;

static const codec codecs[] = {
    {
        .name = "png",
        .signatures = {"\x89PNG"},
        .library = "libpng (libpng-dev on Debian)",
#ifdef PL_HAVE_PNG
        .decode = pl_png_decode,
        .encode = pl_png_encode,
#endif
    },
    {
        .name = "jpeg",
        .signatures = {"\xff\xd8\xff"},
        .library = "libjpeg-turbo (libjpeg-dev on Debian)",
#ifdef PL_HAVE_JPEG
        .decode = pl_jpeg_decode,
        .encode = pl_jpeg_encode,
#endif
    },
    {
        .name = "pnm",
        .signatures = {"P1", "P2", "P3", "P4", "P5", "P6", "\xef\xbb\xbfP"},
        .decode = pl_pnm_decode,
        .encode = pl_pnm_encode,
    },
};

static pl_status left_out(const codec *format) {
  return pl_fail("parlua was built without %s support: install %s and build it again", format->name,
                 format->library);
}

pl_status pl_image_check_size(const pl_image *image) {
  if (image->height * image->width <= PL_MAX_PIXELS) return PL_OK;
  return pl_fail("expected at most %" PRId64 " pixels, got %" PRId64 " rows of %" PRId64,
                 PL_MAX_PIXELS, image->height, image->width);
}

pl_status pl_canvas_prepare(pl_canvas *canvas) {
  PL_TRY(pl_image_check_size(&canvas->image));
  return canvas->allocate(canvas);
}

static bool starts_with(const void *data, size_t size, const char *signature) {
  return size >= strlen(signature) && memcmp(data, signature, strlen(signature)) == 0;
}

pl_status pl_image_decode(const void *data, size_t size, pl_canvas *canvas) {
  for (const codec *format = codecs; format < codecs + PL_COUNT(codecs); format++)
    for (const char *const *signature = format->signatures; *signature; signature++)
      if (starts_with(data, size, *signature))
        return format->decode ? format->decode(data, size, canvas) : left_out(format);
  const char *found = size ? "something else" : "no bytes";
  // What PowerShell makes of a program's output.
  if (starts_with(data, size, "\xff\xfe")) found = "UTF-16 text: save it as ASCII or UTF-8";
  return pl_fail("expected a PNG, JPEG or PNM picture, got %s", found);
}

static pl_status encode(const codec *format, const pl_image *image, const pl_encoding *how,
                        pl_bytes *file) {
  PL_TRY(pl_image_check_size(image));
  FILE *out = pl_open_bytes(file);
  if (!out) return pl_out_of_memory();
  pl_status status = format->encode(image, how, out);
  if (fclose(out) != 0) status = pl_out_of_memory();
  if (status != PL_OK) {
    free(file->data);
    *file = (pl_bytes){};
  }
  return status;
}

pl_status pl_image_encode(const pl_image *image, const pl_encoding *how, pl_bytes *file) {
  for (const codec *format = codecs; format < codecs + PL_COUNT(codecs); format++)
    if (strcmp(how->format, format->name) == 0)
      return format->encode ? encode(format, image, how, file) : left_out(format);
  return pl_fail("expected a picture format, got \"%s\"", how->format);
}
