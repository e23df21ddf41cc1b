#include "io/npy.h"

#include "core/util.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static const char magic[] = "\x93NUMPY";
static const char kinds[] = {
    [PL_BOOLEAN] = 'b', [PL_SIGNED] = 'i', [PL_UNSIGNED] = 'u', [PL_FLOAT] = 'f'};
static const char own_order = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '<' : '>';

enum { MAGIC_BYTES = sizeof magic - 1, LONGEST_HEADER = 1 << 16 };

static pl_status damaged() { return pl_fail("its header is damaged"); }

// ---- The header, which is a Python dictionary

// Passes over spaces, and then over `word` if that comes next.
static bool take(const char **at, const char *word) {
  while (isspace((unsigned char)**at)) ++*at;
  bool found = strncmp(*at, word, strlen(word)) == 0;
  *at += found ? strlen(word) : 0;
  return found;
}

static bool take_string(const char **at, char text[32]) {
  const char *end = take(at, "'") || take(at, "\"") ? strchr(*at, (*at)[-1]) : nullptr;
  if (!end) return false;
  int length = 0;
  for (; *at + length < end && length < 31; length++)
    text[length] = isprint((unsigned char)(*at)[length]) ? (*at)[length] : '?';
  text[length] = '\0';
  *at = end + 1;
  return true;
}

static pl_status take_type(const char **at, pl_npy *header) {
  char name[32];
  if (take(at, "[")) return pl_fail("expected an array of numbers, got one of records");
  if (!take_string(at, name)) return damaged();
  const char *code = name + (*name && strchr("<>|=", *name));
  for (header->dtype = 0; header->dtype < PL_DTYPE_COUNT; header->dtype++) {
    const pl_dtype_info *it = &pl_dtypes[header->dtype];
    if (strcmp(code, (char[]){kinds[it->kind], (char)('0' + it->size), 0}) != 0) continue;
    header->is_swapped = it->size > 1 && (*name == '<' || *name == '>') && *name != own_order;
    return PL_OK;
  }
  return pl_fail("expected bool, integers, float32 or float64, got the type '%s'", name);
}

static pl_status take_shape(const char **at, pl_shape *shape) {
  if (!take(at, "(")) return damaged();
  for (shape->ndim = 0; !take(at, ")"); take(at, ",")) {
    if (!isdigit((unsigned char)**at)) return damaged();
    if (shape->ndim == PL_MAX_DIMS)
      return pl_fail("expected at most %d axes, got more", PL_MAX_DIMS);
    shape->extent[shape->ndim++] = strtoll(*at, (char **)at, 10);
    take(at, "L"); // from Python 2
  }
  return pl_shape_check(shape);
}

static pl_status parse(const char *at, pl_npy *header) {
  unsigned seen = 0;
  if (!take(&at, "{")) return damaged();
  for (char key[32]; !take(&at, "}"); take(&at, ",")) {
    if (!take_string(&at, key) || !take(&at, ":")) return damaged();
    if (strcmp(key, "descr") == 0) {
      PL_TRY(take_type(&at, header));
      seen |= 1;
    } else if (strcmp(key, "shape") == 0) {
      PL_TRY(take_shape(&at, &header->shape));
      seen |= 2;
    } else {
      header->is_fortran = take(&at, "True");
      if (strcmp(key, "fortran_order") != 0 || !(header->is_fortran || take(&at, "False")))
        return damaged();
      seen |= 4;
    }
  }
  return seen == 7 ? PL_OK : damaged();
}

// ---- Reading

static int64_t bytes_of(const pl_npy *header) {
  return pl_shape_size(&header->shape) * pl_dtype_size(header->dtype);
}

static pl_status cut_off(FILE *file, const char *part, int64_t wanted, int64_t found) {
  if (ferror(file)) return pl_fail("%s", strerror(errno));
  return pl_fail("it is cut off: expected %" PRId64 " bytes of %s, got %" PRId64, wanted, part,
                 found);
}

static pl_status read_exactly(FILE *file, void *to, int64_t bytes, const char *part) {
  int64_t found = (int64_t)fread(to, 1, (size_t)bytes, file);
  return found == bytes ? PL_OK : cut_off(file, part, bytes, found);
}

pl_status pl_npy_read_header(FILE *file, pl_npy *header) {
  unsigned char start[MAGIC_BYTES + 2] = {}, size[4] = {};
  pl_status status = read_exactly(file, start, sizeof start, "header");
  if (memcmp(start, "PK", 2) == 0)
    return pl_fail("expected a .npy file, got a zip file such as .npz; unzip it");
  if (!ferror(file) && memcmp(start, magic, MAGIC_BYTES) != 0)
    return pl_fail("it is not a .npy file");
  PL_TRY(status);
  int version = start[MAGIC_BYTES];
  if (version < 1 || version > 3) return pl_fail("expected .npy version 1 to 3, got %d", version);
  PL_TRY(read_exactly(file, size, version == 1 ? 2 : 4, "header"));
  int64_t length = size[0] | size[1] << 8 | size[2] << 16 | (int64_t)size[3] << 24;
  if (length > LONGEST_HEADER)
    return pl_fail("expected a header of at most %d bytes, got %" PRId64, LONGEST_HEADER, length);
  char *text = calloc((size_t)length + 1, 1);
  if (!text) return pl_out_of_memory();
  status = read_exactly(file, text, length, "header");
  if (status == PL_OK) status = parse(text, header);
  free(text);
  PL_TRY(status);
  struct stat info;
  if (fstat(fileno(file), &info) != 0 || !S_ISREG(info.st_mode)) return PL_OK;
  int64_t left = info.st_size - ftello(file);
  return left < bytes_of(header) ? cut_off(file, "elements", bytes_of(header), left) : PL_OK;
}

pl_status pl_npy_read_elements(FILE *file, const pl_npy *header, void *data) {
  PL_TRY(read_exactly(file, data, bytes_of(header), "elements"));
  int64_t count = pl_shape_size(&header->shape);
  int size = header->is_swapped ? pl_dtype_size(header->dtype) : 0;
  for (uint16_t *it = data; size == 2 && count-- > 0; it++) *it = __builtin_bswap16(*it);
  for (uint32_t *it = data; size == 4 && count-- > 0; it++) *it = __builtin_bswap32(*it);
  for (uint64_t *it = data; size == 8 && count-- > 0; it++) *it = __builtin_bswap64(*it);
  // NumPy takes any byte but 0 as true.
  for (uint8_t *it = data; header->dtype == PL_BOOL && count-- > 0; it++) *it = *it != 0;
  return PL_OK;
}

// ---- Writing

size_t pl_npy_write_header(char header[PL_MAX_NPY_HEADER], pl_dtype dtype, const pl_shape *shape) {
  enum { START = MAGIC_BYTES + 4, ALIGNMENT = 64 };
  const pl_dtype_info *type = &pl_dtypes[dtype];
  pl_shape_text extents = pl_shape_format(shape);
  int size = START + snprintf(header + START, PL_MAX_NPY_HEADER - START,
                              "{'descr': '%c%c%d', 'fortran_order': False, 'shape': (%.*s%s), }",
                              type->size == 1 ? '|' : own_order, kinds[type->kind], type->size,
                              (int)strlen(extents.text) - 2, extents.text + 1,
                              shape->ndim == 1 ? "," : "");
  int padded = (size / ALIGNMENT + 1) * ALIGNMENT, length = padded - START;
  memset(header + size, ' ', (size_t)(padded - size));
  header[padded - 1] = '\n';
  memcpy(mempcpy(header, magic, MAGIC_BYTES), (char[]){1, 0, (char)length, (char)(length >> 8)}, 4);
  return (size_t)padded;
}
