// The back-end table: all that the array engine knows of a place where kernels run.
#pragma once

#include "core/pool.h"
#include "core/status.h"

#include <stdio.h>

typedef struct pl_blas pl_blas;     // ir/blas.h
typedef struct pl_job pl_job;       // ir/job.h
typedef struct pl_queues pl_queues; // queue/queues.h

typedef enum { PL_TO_DEVICE, PL_TO_HOST, PL_WITHIN_DEVICE } pl_direction;

// Work on one device happens in the order it was asked for, but perhaps after the call returns.
// Any thread may make any of these calls.
typedef struct {
  // At least 64-byte aligned. Gives PL_NO_MEMORY when there is no room.
  pl_status (*allocate)(pl_device *device, size_t bytes, void **data);
  void (*release)(pl_device *device, void *data);
  pl_status (*zero)(pl_device *device, void *data, size_t bytes);
  // Host memory is done with when this returns. The two ranges do not overlap.
  pl_status (*copy)(pl_device *device, void *to, const void *from, size_t bytes,
                    pl_direction direction);
  pl_status (*sync)(pl_device *device);
  // Chooses a schedule for the job and runs it; or prints the source that it would run.
  pl_status (*run)(pl_device *device, pl_job *job);
  pl_status (*print)(pl_device *device, pl_job *job, FILE *out);
} pl_backend;

// A device is made at first use and lasts as long as the process.
struct pl_device {
  const pl_backend *_Atomic backend;
  const pl_backend *own_backend; // set by pl_device_register; `backend` may be in front of it
  const pl_queues *queues;       // nullptr where work has ended when the call returns
  const pl_blas *blas;           // or nullptr
  char name[16];                 // as users write it: "cpu", "emu", "cuda", "cuda:1"
  bool addressable;              // whether the host may use its pointers
  int64_t memory;                // all it has, in bytes
  int64_t launch_cost;           // the bytes that it moves in the time that starting a kernel takes
  struct {
    int rows, columns, bytes;
  } tile;    // a stencil's planes fit the fast memory if, at this size, they take no more bytes
  int index; // set by pl_device_register
  pl_pool pool;
};

enum { PL_MAX_DEVICES = 34 };

// Readies the pool of a device whose other fields are set, and lists it.
void pl_device_register(pl_device *device);

// Makes `front` the back end of every device, present and future.
void pl_devices_interpose(const pl_backend *front);

// The devices opened so far, by index; nullptr past the last.
pl_device *pl_device_at(int index);
