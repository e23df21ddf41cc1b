#pragma once

#include <stdint.h>

// Lets long kernels be stopped: they are, once `look` gives something else than at their start.
typedef struct {
  uintptr_t (*look)(void *subject);
  void *subject;
} pl_watch;

// 0 where nothing is watched.
static inline uintptr_t pl_watch_look(const pl_watch *watch) {
  return watch->look ? watch->look(watch->subject) : 0;
}
