#include "core/device.h"

#include <assert.h>

static pl_device *_Atomic devices[PL_MAX_DEVICES];
static atomic_int device_count;
static const pl_backend *_Atomic in_front;

void pl_device_register(pl_device *device) {
  pthread_mutex_init(&device->pool.lock, nullptr);
  device->index = device_count++;
  assert(device->index < PL_MAX_DEVICES);
  device->own_backend = device->backend;
  devices[device->index] = device;
  if (in_front) device->backend = in_front;
}

void pl_devices_interpose(const pl_backend *front) {
  in_front = front;
  for (int i = 0; i < PL_MAX_DEVICES; i++)
    if (devices[i]) devices[i]->backend = front;
}

pl_device *pl_device_at(int index) { return index < PL_MAX_DEVICES ? devices[index] : nullptr; }
