#include "io/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static bool is_folder(const char *path) {
  struct stat info;
  return stat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

// alphasort's order would depend on the locale.
static int by_bytes(const struct dirent **a, const struct dirent **b) {
  return strcmp((*a)->d_name, (*b)->d_name);
}

// `folder` is empty or ends with a slash.
static pl_status list(const char *folder, const char *wanted, FILE *out) {
  struct dirent **entries;
  int count = scandir(*folder ? folder : ".", &entries, nullptr, by_bytes);
  if (count < 0)
    return pl_fail("cannot list '%s': %s%s", *folder ? folder : ".", strerror(errno),
                   strpbrk(folder, "*?[") ? " (only the last part of a pattern has wildcards)"
                                          : "");
  for (int i = 0; i < count; i++) {
    const char *name = entries[i]->d_name;
    if (fnmatch(wanted, name, FNM_PERIOD) == 0 || strcmp(wanted, name) == 0) {
      char path[PATH_MAX + NAME_MAX + 2];
      snprintf(path, sizeof path, "%s%s", folder, name);
      if (!is_folder(path)) fwrite(path, 1, strlen(path) + 1, out);
    }
    free(entries[i]);
  }
  free((void *)entries);
  return PL_OK;
}

pl_status pl_folder_list(const char *pattern, pl_bytes *paths) {
  int length = (int)strnlen(pattern, PATH_MAX);
  if (length == 0 || length == PATH_MAX)
    return pl_fail("pattern: expected 1 to %d bytes, got %zu", PATH_MAX - 1, strlen(pattern));
  const char *slash = strrchr(pattern, '/'), *name = slash ? slash + 1 : pattern;
  bool whole = !*name || is_folder(pattern);
  char folder[PATH_MAX + 1];
  snprintf(folder, sizeof folder, "%.*s%s", whole ? length : (int)(name - pattern), pattern,
           whole && *name ? "/" : "");
  FILE *out = pl_open_bytes(paths);
  if (!out) return pl_out_of_memory();
  pl_status status = list(folder, whole ? "*" : name, out);
  return fclose(out) != 0 ? pl_out_of_memory() : status;
}
