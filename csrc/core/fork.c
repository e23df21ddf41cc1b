#include "core/fork.h"

#include "core/cache.h"
#include "core/device.h"

#include <omp.h>

static thread_local int locked_pools;

static void prepare() {
#ifndef KMP_VERSION_MAJOR // LLVM's sees to this itself
  // GCC's OpenMP would wait in the child for threads that are gone. Both sides start new ones.
  if (omp_get_level() == 0) omp_pause_resource(omp_pause_soft, omp_initial_device);
#endif
  pl_cache_lock();
  pl_device *device;
  for (locked_pools = 0; (device = pl_device_at(locked_pools)); locked_pools++)
    pthread_mutex_lock(&device->pool.lock);
}

static void resume() {
  while (locked_pools > 0) pthread_mutex_unlock(&pl_device_at(--locked_pools)->pool.lock);
  pl_cache_unlock();
}

static void add_handlers() { pthread_atfork(prepare, resume, resume); }

void pl_guard_forks() {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, add_handlers);
}
