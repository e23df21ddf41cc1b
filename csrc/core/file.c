#include "core/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

static pl_status read_to_end(FILE *file, const char *path, pl_bytes *contents) {
  struct stat info;
  size_t capacity = 4096 + (fstat(fileno(file), &info) == 0 ? (size_t)info.st_size : 0);
  for (;; capacity *= 2) {
    char *data = realloc(contents->data, capacity + 1);
    if (!data) return pl_fail_memory("cannot read '%s': out of memory", path);
    contents->data = data;
    contents->size += fread(data + contents->size, 1, capacity - contents->size, file);
    data[contents->size] = '\0';
    if (ferror(file)) return pl_fail_system("cannot read '%s': %s", path, strerror(errno));
    if (feof(file)) return PL_OK;
  }
}

static pl_status read_file(const char *path, bool must_own, pl_bytes *contents) {
  *contents = (pl_bytes){};
  FILE *file = fopen(path, "rbe");
  if (!file) return pl_fail_system("cannot read '%s': %s", path, strerror(errno));
  struct stat info;
  pl_status status = must_own && (fstat(fileno(file), &info) != 0 || info.st_uid != geteuid())
                         ? pl_fail_system("cannot trust '%s', which is another user's", path)
                         : read_to_end(file, path, contents);
  fclose(file);
  if (status != PL_OK) {
    free(contents->data);
    *contents = (pl_bytes){};
  }
  return status;
}

pl_status pl_file_read(const char *path, pl_bytes *contents) {
  return read_file(path, false, contents);
}

pl_status pl_file_read_own(const char *path, pl_bytes *contents) {
  return read_file(path, true, contents);
}

static bool write_and_close(FILE *file, const pl_bytes *parts, int count) {
  if (!file) return false;
  bool written = true;
  for (int i = 0; written && i < count; i++)
    written = fwrite(parts[i].data, 1, parts[i].size, file) == parts[i].size;
  return fclose(file) == 0 && written;
}

static bool replace(const char *path, const struct stat *old, const pl_bytes *parts, int count) {
  uint64_t random = 0;
  if (getrandom(&random, sizeof random, 0) < 0) return false;
  const char *slash = strrchr(path, '/');
  char draft[PATH_MAX + 32];
  snprintf(draft, sizeof draft, "%.*s" PL_DRAFT_PREFIX "%016" PRIx64,
           slash ? (int)(slash - path + 1) : 0, path, random);
  FILE *file = fopen(draft, "wbxe");
  if (file && old) fchmod(fileno(file), old->st_mode & 0777);
  if (write_and_close(file, parts, count) && rename(draft, path) == 0) return true;
  int reason = errno;
  unlink(draft);
  errno = reason;
  return false;
}

// The system would let root replace a file that is marked read-only.
static bool may_write(const char *path, const struct stat *info) {
  errno = EACCES;
  return info->st_mode & (S_IWUSR | S_IWGRP | S_IWOTH) && access(path, W_OK) == 0;
}

pl_status pl_file_write_parts(const char *path, const pl_bytes *parts, int count) {
  // A link stays a link, a read-only file stays as it is, and a pipe or device is written to.
  char target[PATH_MAX];
  struct stat old;
  bool written;
  if (stat(path, &old) != 0)
    written = replace(path, nullptr, parts, count);
  else if (S_ISREG(old.st_mode))
    written =
        realpath(path, target) && may_write(target, &old) && replace(target, &old, parts, count);
  else
    written = write_and_close(fopen(path, "wbe"), parts, count);
  return written ? PL_OK : pl_fail_system("cannot write '%s': %s", path, strerror(errno));
}

pl_status pl_file_write(const char *path, const void *data, size_t size) {
  return pl_file_write_parts(path, &(pl_bytes){(char *)data, size}, 1);
}

typedef struct {
  pl_bytes *bytes;
  size_t capacity;
  bool has_failed;
} sink;

static ssize_t append(void *cookie, const char *data, size_t size) {
  sink *to = cookie;
  size_t needed = to->bytes->size + size + 1;
  if (needed > to->capacity && !to->has_failed) {
    char *larger = realloc(to->bytes->data, to->capacity = 2 * needed);
    to->has_failed = !larger;
    if (larger) to->bytes->data = larger;
  }
  if (to->has_failed) return 0;
  *(char *)mempcpy(to->bytes->data + to->bytes->size, data, size) = '\0';
  to->bytes->size += size;
  return (ssize_t)size;
}

static int close_sink(void *cookie) {
  sink *to = cookie;
  append(to, "", 0);
  bool has_failed = to->has_failed;
  if (has_failed) {
    free(to->bytes->data);
    *to->bytes = (pl_bytes){};
  }
  free(to);
  return has_failed ? EOF : 0;
}

FILE *pl_open_bytes(pl_bytes *bytes) {
  *bytes = (pl_bytes){};
  sink *to = malloc(sizeof *to);
  if (!to) return nullptr;
  *to = (sink){.bytes = bytes};
  FILE *out = fopencookie(to, "w", (cookie_io_functions_t){.write = append, .close = close_sink});
  if (!out) free(to);
  return out;
}
