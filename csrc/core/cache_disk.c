// An entry is a compiler's output and then its checksum, in a file named after the key. Whatever
// goes wrong here costs a compile and nothing else.
#include "core/cache.h"

#include "core/stats.h"
#include "core/util.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// Each of the 64 shelves is bounded by itself, so a write looks through few files.
enum { SHELVES = 64, SHELF_BYTES = 4 << 20 };
static const char suffix[] = ".kernel";

static void make_folders(char *path) {
  for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
    *slash = '\0';
    mkdir(path, 0700);
    *slash = '/';
  }
  mkdir(path, 0700);
}

// Entries are run as code, so nobody else may be able to put one there.
static bool claim_folder(char *path) {
  struct stat info;
  if (access(path, F_OK) != 0) make_folders(path);
  return stat(path, &info) == 0 && S_ISDIR(info.st_mode) && info.st_uid == geteuid() &&
         !(info.st_mode & (S_IWGRP | S_IWOTH));
}

static bool find_shelf(pl_key key, char shelf[PATH_MAX]) {
  static const char *const places[][2] = {
      {"PARLUA_CACHE", ""}, {"XDG_CACHE_HOME", "/parlua"}, {"HOME", "/.cache/parlua"}};
  for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
    const char *root = getenv(places[i][0]);
    if (!root || !*root) continue;
    int length = snprintf(shelf, PATH_MAX, "%s%s", root, places[i][1]);
    if (length > PATH_MAX - 64 || !claim_folder(shelf)) return false;
    snprintf(shelf + length, 8, "/%02x", (unsigned)(key.low % SHELVES));
    return claim_folder(shelf);
  }
  return false;
}

static pl_key checksum(pl_key key, const pl_bytes *output) {
  pl_key_add(&key, output->data, output->size);
  return key;
}

// Whoever may write a folder further up can swap in another, so the file's owner is checked too.
static bool read_entry(const char *path, pl_key key, pl_bytes *output) {
  if (pl_file_read_own(path, output) != PL_OK) return false;
  if (output->size > sizeof key) {
    output->size -= sizeof key;
    pl_key expected = checksum(key, output);
    if (memcmp(output->data + output->size, &expected, sizeof expected) == 0) {
      utimensat(AT_FDCWD, path, nullptr, 0); // marks it as recently used
      return true;
    }
  }
  free(output->data);
  return false;
}

static bool is_ours(const char *name) {
  const char *dot = strrchr(name, '.');
  return (dot && strcmp(dot, suffix) == 0) || strstr(name, PL_DRAFT_PREFIX) == name;
}

// Returns whether the shelf was over its limit and lost its least recently used entry.
static bool evict_one(DIR *shelf) {
  char oldest[NAME_MAX + 1] = "";
  time_t oldest_time = 0;
  off_t total = 0;
  rewinddir(shelf);
  for (const struct dirent *file; (file = readdir(shelf));) {
    struct stat info;
    if (!is_ours(file->d_name) || fstatat(dirfd(shelf), file->d_name, &info, 0)) continue;
    total += info.st_size;
    if (*oldest && info.st_mtime >= oldest_time) continue;
    oldest_time = info.st_mtime;
    snprintf(oldest, sizeof oldest, "%s", file->d_name);
  }
  return total > SHELF_BYTES && unlinkat(dirfd(shelf), oldest, 0) == 0;
}

static void write_entry(const char *shelf, const char *path, pl_key key, pl_bytes *output) {
  char *entry = realloc(output->data, output->size + sizeof key);
  if (!entry) return;
  output->data = entry;
  pl_key sum = checksum(key, output);
  memcpy(entry + output->size, &sum, sizeof sum);
  DIR *files = opendir(shelf);
  if (!files) return;
  while (evict_one(files)) {
  }
  closedir(files);
  pl_file_write(path, entry, output->size + sizeof sum);
}

pl_status pl_cache_binary(pl_key key, pl_compiler *compile, void *context, pl_bytes *output) {
  char shelf[PATH_MAX], path[PATH_MAX + 64];
  double start = pl_seconds();
  bool usable = find_shelf(key, shelf);
  if (usable) {
    snprintf(path, sizeof path, "%s/%016" PRIx64 "%016" PRIx64 "%s", shelf, key.high, key.low,
             suffix);
    if (read_entry(path, key, output)) {
      pl_count(PL_CACHE_HITS, 1);
      if (pl_after_loading) pl_after_loading("cache", start);
      return PL_OK;
    }
  }
  *output = (pl_bytes){};
  PL_TRY(compile(context, output));
  pl_count(PL_COMPILES, 1);
  if (usable) write_entry(shelf, path, key, output);
  if (pl_after_loading) pl_after_loading("compile", start);
  return PL_OK;
}
