// The Netpbm formats: bitmaps, grey and colour, as text (P1 to P3) or as bytes (P4 to P6).
#include "io/codec.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
  const uint8_t *start, *next, *end;
  bool text, bitmap;
  int64_t white;
} reader;

static bool is_space(int c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
static bool is_digit(int c) { return c >= '0' && c <= '9'; }
static int peek(const reader *in) { return in->next < in->end ? *in->next : EOF; }

static bool accept(reader *in, int c) {
  if (peek(in) != c) return false;
  in->next++;
  return true;
}

static void skip_comment(reader *in) {
  if (!accept(in, '#')) return;
  while (peek(in) != EOF && peek(in) != '\n' && peek(in) != '\r') in->next++;
}

static void skip_blanks(reader *in) {
  for (skip_comment(in); is_space(peek(in)); skip_comment(in)) in->next++;
}

static pl_status cut_off() { return pl_fail("damaged PNM: it is cut off"); }

static pl_status unexpected(const reader *in, const char *what, int64_t low, int64_t high) {
  enum { SHOWN = 20 };
  if (peek(in) == EOF) return cut_off();
  int64_t line = 1;
  for (const uint8_t *at = in->start; at < in->next; at++) line += *at == '\n';
  char word[SHOWN + 1] = "";
  for (int i = 0; i < SHOWN && i < in->end - in->next && !is_space(in->next[i]); i++)
    word[i] = (char)(in->next[i] > ' ' && in->next[i] <= '~' ? in->next[i] : '?');
  return pl_fail("damaged PNM: expected %s from %" PRId64 " to %" PRId64 " on line %" PRId64
                 ", got '%s'",
                 what, low, high, line, word);
}

static pl_status read_number(reader *in, const char *what, int64_t low, int64_t high,
                             int64_t *value) {
  skip_blanks(in);
  const uint8_t *first = in->next;
  for (*value = 0; is_digit(peek(in)) && *value <= high; in->next++)
    *value = *value * 10 + (*in->next - '0');
  bool ended = peek(in) == EOF || peek(in) == '#' || is_space(peek(in));
  if (in->next > first && ended && *value >= low && *value <= high) return PL_OK;
  in->next = first;
  return unexpected(in, what, low, high);
}

static pl_status read_header(reader *in, pl_image *image) {
  while (!accept(in, 'P')) in->next++; // a text editor's byte-order mark
  int kind = peek(in) - '0';
  if (kind < 1 || kind > 6) return unexpected(in, "a kind", 1, 6);
  in->next++;
  in->text = kind <= 3, in->bitmap = kind % 3 == 1, in->white = 1;
  *image = (pl_image){.channels = kind % 3 == 0 ? 3 : 1, .orientation = 1};
  PL_TRY(read_number(in, "a width", 1, INT32_MAX, &image->width));
  PL_TRY(read_number(in, "a height", 1, INT32_MAX, &image->height));
  if (!in->bitmap) PL_TRY(read_number(in, "a maximum value", 1, UINT16_MAX, &in->white));
  // Where the lines end in CRLF, the LF of the last is no sample, even if the file is a byte short.
  bool crlf = memmem(in->start, (size_t)(in->next - in->start), "\r\n", 2);
  if (crlf && in->end - in->next >= 2 && memcmp(in->next, "\r\n", 2) == 0) in->next++;
  image->dtype = in->white > UINT8_MAX ? PL_U16 : PL_U8;
  return pl_image_check_size(image);
}

static int64_t samples_of(const pl_image *image) {
  return image->height * image->width * image->channels;
}

static int64_t white_of(const pl_image *image) {
  return image->dtype == PL_U8 ? UINT8_MAX : UINT16_MAX;
}

static void store(const pl_image *image, int64_t at, uint32_t level, uint32_t white) {
  // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): the header's check refuses a white of 0
  if (white != white_of(image)) level = (level * (uint32_t)white_of(image) + white / 2) / white;
  if (image->dtype == PL_U8)
    ((uint8_t *)image->pixels)[at] = (uint8_t)level;
  else
    ((uint16_t *)image->pixels)[at] = (uint16_t)level;
}

// A bitmap's 1 is black, and its digits need no space between them.
static pl_status read_text(reader *in, const pl_image *image) {
  for (int64_t at = 0, level = 0; at < samples_of(image); at++) {
    if (in->bitmap) {
      skip_blanks(in);
      level = accept(in, '0');
      if (!level && !accept(in, '1')) return unexpected(in, "a sample", 0, 1);
    } else {
      PL_TRY(read_number(in, "a sample", 0, in->white, &level));
    }
    store(image, at, (uint32_t)level, (uint32_t)in->white);
  }
  return PL_OK;
}

static int64_t raster_bytes(const pl_image *image, bool bitmap) {
  if (bitmap) return image->height * ((image->width + 7) / 8);
  return samples_of(image) * pl_dtype_size(image->dtype);
}

// The standard ends the header with one space, but files end it with a line, which may have a
// comment or CRLF. Samples can look like those too, so the number of bytes left decides.
static void find_raster(reader *in, int64_t bytes) {
  reader lines = *in;
  in->next++;
  for (bool first = true;; first = false) {
    while (accept(&lines, ' ') || accept(&lines, '\t')) continue;
    bool commented = peek(&lines) == '#';
    skip_comment(&lines);
    bool returned = accept(&lines, '\r');
    if (!accept(&lines, '\n') && !returned) return;
    if (lines.end - lines.next < bytes) return;
    if (first || (commented && lines.end - lines.next == bytes)) in->next = lines.next;
  }
}

static void read_bits(const uint8_t *bits, const pl_image *image) {
  for (int64_t y = 0; y < image->height; y++, bits += (image->width + 7) / 8) {
    uint8_t *row = pl_image_row(image, y);
    for (int64_t x = 0; x < image->width; x++) row[x] = bits[x / 8] & 128 >> x % 8 ? 0 : UINT8_MAX;
  }
}

static pl_status read_levels(const uint8_t *bytes, int64_t white, const pl_image *picture) {
  const pl_image image = *picture; // which the stores cannot change
  for (int64_t at = 0; at < samples_of(&image); at++) {
    uint32_t level = image.dtype == PL_U8 ? bytes[at] : bytes[2 * at] << 8 | bytes[2 * at + 1];
    if (level > white)
      return pl_fail("damaged PNM: expected samples from 0 to %" PRId64 ", got %" PRIu32, white,
                     level);
    store(&image, at, level, (uint32_t)white);
  }
  return PL_OK;
}

static pl_status read_binary(reader *in, const pl_image *image) {
  int64_t bytes = raster_bytes(image, in->bitmap);
  find_raster(in, bytes);
  const uint8_t *raster = in->next;
  in->next += bytes;
  if (in->bitmap)
    read_bits(raster, image);
  else if (in->white == UINT8_MAX)
    memcpy(image->pixels, raster, (size_t)bytes);
  else
    return read_levels(raster, in->white, image);
  return PL_OK;
}

// With no checksum, samples left over are the one sign of a wrong size or of inserted bytes.
static pl_status check_end(reader *in) {
  enum { DOS_END_OF_FILE = 0x1a };
  const uint8_t *last = in->next;
  do skip_blanks(in);
  while (accept(in, 0) || accept(in, DOS_END_OF_FILE));
  if (peek(in) == EOF || (accept(in, 'P') && is_digit(peek(in)))) return PL_OK;
  return pl_fail("damaged PNM: expected it to end after the samples that its header counts, got "
                 "%td more bytes",
                 in->end - last);
}

pl_status pl_pnm_decode(const uint8_t *data, size_t size, pl_canvas *canvas) {
  reader in = {.start = data, .next = data, .end = data + size};
  const pl_image *image = &canvas->image;
  PL_TRY(read_header(&in, &canvas->image));
  if (in.end - in.next <= (in.text ? samples_of(image) : raster_bytes(image, in.bitmap)))
    return cut_off();
  PL_TRY(pl_canvas_prepare(canvas));
  PL_TRY(in.text ? read_text(&in, image) : read_binary(&in, image));
  return check_end(&in);
}

static int level_at(const pl_image *image, const void *row, int64_t at) {
  return image->dtype == PL_U16 ? ((const uint16_t *)row)[at] : ((const uint8_t *)row)[at];
}

static void write_text(const pl_image *image, const void *row, bool bitmap, FILE *out) {
  enum { PER_LINE = 9 }; // whole pixels, within the standard's 70 characters
  for (int64_t at = 0, count = image->width * image->channels; at < count; at++) {
    int level = level_at(image, row, at);
    bool last = at + 1 == count || (at + 1) % PER_LINE == 0;
    fprintf(out, "%d%c", bitmap ? !level : level, last ? '\n' : ' ');
  }
}

static void write_bits(const pl_image *image, const uint8_t *row, FILE *out) {
  for (int64_t x = 0; x < image->width; x += 8) {
    int bits = 0;
    for (int k = 0; k < 8 && x + k < image->width; k++) bits |= row[x + k] ? 0 : 128 >> k;
    putc_unlocked(bits, out);
  }
}

static void write_levels(const pl_image *image, const void *row, FILE *out) {
  int64_t count = image->width * image->channels;
  if (image->dtype == PL_U8) fwrite(row, 1, (size_t)count, out);
  for (int64_t at = 0; image->dtype == PL_U16 && at < count; at++) {
    putc_unlocked(level_at(image, row, at) >> 8, out);
    putc_unlocked(level_at(image, row, at) & 0xff, out);
  }
}

pl_status pl_pnm_encode(const pl_image *image, const pl_encoding *how, FILE *out) {
  bool bitmap = image->dtype == PL_BOOL;
  int kind = (bitmap ? 1 : image->channels == 1 ? 2 : 3) + (how->text ? 0 : 3);
  fprintf(out, "P%d\n%" PRId64 " %" PRId64 "\n", kind, image->width, image->height);
  if (!bitmap) fprintf(out, "%" PRId64 "\n", white_of(image));
  for (int64_t y = 0; y < image->height; y++) {
    const uint8_t *row = pl_image_row(image, y);
    if (how->text)
      write_text(image, row, bitmap, out);
    else if (bitmap)
      write_bits(image, row, out);
    else
      write_levels(image, row, out);
  }
  return PL_OK;
}
