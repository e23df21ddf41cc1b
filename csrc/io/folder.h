// The files of a folder.
#pragma once

#include "core/file.h"

// Gives the paths of the files that match, each ended by a zero byte, in the order of their bytes.
// Only the pattern's last part has wildcards. A folder's own path matches all its files.
pl_status pl_folder_list(const char *pattern, pl_bytes *paths);
