// Writes PNG. Compression is nearly all of the time, and libpng does it on one thread, so here
// zlib packs pieces of the picture on all of them. The file is the same for any number of threads.
#include "core/util.h"
#include "io/codec.h"

#ifdef PL_HAVE_PNG

#include <endian.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { PIECE_BYTES = 1 << 17, FILTER_UP = 2 };

typedef struct {
  uint8_t *packed; // from malloc
  uInt filtered_size, packed_size;
  uint32_t adler, crc; // of the filtered bytes, and of the chunk
} piece;

static void write_word(uint32_t word, FILE *out) {
  word = htobe32(word);
  fwrite(&word, sizeof word, 1, out);
}

static uint32_t chunk_crc(const char *name, const void *data, uInt size) {
  return (uint32_t)crc32(crc32(0, (const Bytef *)name, 4), data, size);
}

static void write_checked(const char *name, const void *data, uInt size, uint32_t crc, FILE *out) {
  write_word(size, out);
  fputs(name, out);
  fwrite(data, 1, size, out);
  write_word(crc, out);
}

static void write_chunk(const char *name, const void *data, uInt size, FILE *out) {
  write_checked(name, data, size, chunk_crc(name, data, size), out);
}

static void write_header(const pl_image *image, FILE *out) {
  static const uint8_t colour_types[] = {0, 4, 2, 6};
  struct {
    uint32_t width, height;
    uint8_t depth, colour, compression, filter, interlace;
  } header = {.width = htobe32((uint32_t)image->width),
              .height = htobe32((uint32_t)image->height),
              .depth = (uint8_t)(8 * pl_dtype_size(image->dtype)),
              .colour = colour_types[image->channels - 1]};
  fputs("\x89PNG\r\n\x1a\n", out);
  write_chunk("IHDR", &header, 13, out);
}

// Bytes `first` to `end` of a row, less those above them, with the high byte of a sample first.
static void subtract_above(const pl_image *image, int64_t y, int64_t first, int64_t end,
                           uint8_t *to) {
  int swap = image->dtype == PL_U16 && BYTE_ORDER == LITTLE_ENDIAN;
  const uint8_t *row = pl_image_row(image, y), *above = y ? pl_image_row(image, y - 1) : nullptr;
  if (above && !swap) {
#pragma omp simd
    for (int64_t at = first; at < end; at++) to[at - first] = row[at] - above[at];
    return;
  }
  for (int64_t at = first; at < end; at++) *to++ = row[at ^ swap] - (above ? above[at ^ swap] : 0);
}

// A line is a row, after a byte that names its filter.
static int64_t line_bytes(const pl_image *image) { return 1 + pl_image_row_bytes(image); }

static void filter(const pl_image *image, int64_t start, int64_t left, uint8_t *to) {
  int64_t line = line_bytes(image);
  for (int64_t y = start / line, at = start % line; left > 0; y++, at = 0) {
    if (at == 0) *to++ = FILTER_UP, at++, left--;
    int64_t count = pl_min(left, line - at);
    subtract_above(image, y, at - 1, at - 1 + count, to);
    to += count, left -= count;
  }
}

// One filter and no search for distant matches: many times faster than the defaults, and on photos
// nearly as small. A flush ends the piece on a whole byte, so that the next can follow it.
static bool pack(const uint8_t *filtered, bool last, piece *part) {
  enum { ROOM = PIECE_BYTES + PIECE_BYTES / 4 }; // more than deflate can make of a piece
  part->packed = malloc(ROOM);
  z_stream stream = {.next_in = (Bytef *)filtered,
                     .avail_in = part->filtered_size,
                     .next_out = part->packed,
                     .avail_out = ROOM};
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, -MAX_WBITS, 8, Z_RLE) != Z_OK) return false;
  int status = deflate(&stream, last ? Z_FINISH : Z_SYNC_FLUSH);
  part->packed_size = (uInt)stream.total_out;
  deflateEnd(&stream);
  return status == (last ? Z_STREAM_END : Z_OK);
}

static bool make_piece(const pl_image *image, int64_t start, piece *part) {
  int64_t left = line_bytes(image) * image->height - start;
  uint8_t *filtered = malloc(PIECE_BYTES);
  if (!filtered) return false;
  part->filtered_size = (uInt)pl_min(left, PIECE_BYTES);
  filter(image, start, part->filtered_size, filtered);
  part->adler = (uint32_t)adler32(1, filtered, part->filtered_size);
  bool packed = pack(filtered, left <= PIECE_BYTES, part);
  if (packed) part->crc = chunk_crc("IDAT", part->packed, part->packed_size);
  free(filtered);
  return packed;
}

static void write_pieces(const piece *pieces, int64_t count, FILE *out) {
  uLong adler = 1;
  write_chunk("IDAT", "\x78\x01", 2, out); // zlib's header
  for (const piece *part = pieces; part < pieces + count; part++) {
    adler = adler32_combine(adler, part->adler, part->filtered_size);
    write_checked("IDAT", part->packed, part->packed_size, part->crc, out);
  }
  write_chunk("IDAT", &(uint32_t){htobe32((uint32_t)adler)}, 4, out);
}

pl_status pl_png_encode(const pl_image *image, const pl_encoding *how, FILE *out) {
  int64_t count = pl_ceil_div(line_bytes(image) * image->height, PIECE_BYTES);
  piece *pieces = calloc((size_t)count, sizeof *pieces);
  if (!pieces) return pl_out_of_memory();
  bool made = true;
#pragma omp parallel for if (count > 1) schedule(dynamic) reduction(&& : made)
  for (int64_t k = 0; k < count; k++) made = made && make_piece(image, k * PIECE_BYTES, &pieces[k]);
  if (made) {
    write_header(image, out);
    write_pieces(pieces, count, out);
    write_chunk("IEND", "", 0, out);
  }
  for (int64_t k = 0; k < count; k++) free(pieces[k].packed);
  free(pieces);
  return made ? PL_OK : pl_out_of_memory();
}

#endif
