#include "core/fork.h"

#include "core/cache.h"
#include "core/device.h"

#include <dlfcn.h>
#include <omp.h>

static thread_local int locked_pools;

// GCC's OpenMP would wait in the child for threads that are gone, so it ends them, and both sides
// start new ones. LLVM's sees to that itself, but beside it OpenBLAS may have loaded GCC's.
static void end_idle_threads() {
  enum { HOST = -1 }; // asking for its number would start the drivers of other devices
  void *library = dlopen("libgomp.so.1", RTLD_LAZY | RTLD_NOLOAD);
  if (!library) return;
  typeof(omp_pause_resource) *pause = dlsym(library, "omp_pause_resource");
  if (pause) pause(omp_pause_soft, HOST); // which does nothing inside a region
  dlclose(library);
}

static void prepare() {
  end_idle_threads();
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
