// The memory calls of a back-end table, for devices that keep their arrays in the host's memory.
#pragma once

#include "core/device.h"

int64_t pl_host_memory();
// How many threads would share work that started now.
int pl_host_threads();

pl_status pl_host_allocate(pl_device *device, size_t bytes, void **data);
void pl_host_release(pl_device *device, void *data);
pl_status pl_host_zero(pl_device *device, void *data, size_t bytes);
pl_status pl_host_copy(pl_device *device, void *to, const void *from, size_t bytes,
                       pl_direction direction);
pl_status pl_host_sync(pl_device *device);
