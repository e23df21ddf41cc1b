// Whole files, in and out.
#pragma once

#include "core/status.h"

#include <stdio.h>

// Where a function gives one, `data` is from malloc.
typedef struct {
  char *data;
  size_t size;
} pl_bytes;

// A stream that fills `bytes`, and puts a zero byte after them; nullptr if memory has run out. If
// it does later, fclose fails and leaves them empty. open_memstream would lose some in silence.
FILE *pl_open_bytes(pl_bytes *bytes);

// A zero byte follows the contents, so that text is a C string. Pipes can be read too.
pl_status pl_file_read(const char *path, pl_bytes *contents);
// The same, but the file that was opened must belong to this user.
pl_status pl_file_read_own(const char *path, pl_bytes *contents);

// Replaces the file in one step: a reader, or a failure, finds the old contents or the new. Only a
// process that is killed leaves its draft behind.
#define PL_DRAFT_PREFIX ".parlua-"
pl_status pl_file_write(const char *path, const void *data, size_t size);
pl_status pl_file_write_parts(const char *path, const pl_bytes *parts, int count);
