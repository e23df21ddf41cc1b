#include "region/locks.h"

#include <stdlib.h>
#include <string.h>

struct pl_lock {
  const void *_Atomic owner; // an outermost member, `outside`, or nullptr
  atomic_int references;
  pl_lock *next_held, *next_critical;
  char name[];
};

static const char outside;

static const void *owner_of(const pl_member *member) {
  return member ? (const void *)member->outermost : &outside;
}

pl_lock *pl_lock_new(const char *name) {
  pl_lock *lock = calloc(1, sizeof *lock + strlen(name) + 1);
  if (!lock) return nullptr;
  atomic_init(&lock->references, 1);
  memcpy(lock->name, name, strlen(name) + 1);
  return lock;
}

pl_lock *pl_lock_retain(pl_lock *lock) {
  lock->references++;
  return lock;
}

void pl_lock_release(pl_lock *lock) {
  if (lock && --lock->references == 0) free(lock);
}

bool pl_lock_is_set(const pl_lock *lock) { return lock->owner != nullptr; }

bool pl_lock_is_own(const pl_lock *lock, const pl_member *member) {
  return lock->owner == owner_of(member);
}

bool pl_lock_test(pl_lock *lock, pl_member *member) {
  const void *none = nullptr;
  if (lock->owner || !atomic_compare_exchange_strong(&lock->owner, &none, owner_of(member)))
    return false;
  if (member) {
    lock->next_held = member->outermost->held;
    member->outermost->held = pl_lock_retain(lock);
  }
  return true;
}

typedef struct {
  pl_lock *lock;
  pl_member *member;
} attempt;

static bool succeeds(void *subject) {
  const attempt *self = subject;
  return pl_lock_test(self->lock, self->member);
}

pl_status pl_lock_set(pl_lock *lock, pl_member *member) {
  if (!member) {
    pl_lock_test(lock, nullptr); // with no region there is no other owner
    return PL_OK;
  }
  attempt self = {lock, member};
  return pl_wait_for(member, &(pl_wait){PL_FOR_LOCK, succeeds, &self, false, nullptr});
}

void pl_lock_unset(pl_lock *lock, pl_member *member) {
  if (!member) {
    lock->owner = nullptr;
    return;
  }
  pl_lock **link = &member->outermost->held;
  while (*link != lock) link = &(*link)->next_held;
  *link = lock->next_held;
  lock->owner = nullptr;
  pl_notify(member->team);
  pl_lock_release(lock);
}

void pl_unset_all(pl_member *member) {
  for (pl_lock *lock; (lock = member->held); pl_lock_release(lock)) {
    member->held = lock->next_held;
    lock->owner = nullptr;
  }
}

pl_lock *pl_critical_lock(pl_member *member, const char *name) {
  pl_lock *_Atomic *list = &member->outermost->team->criticals;
  for (pl_lock *first = *list;;) {
    for (pl_lock *lock = first; lock; lock = lock->next_critical)
      if (strcmp(lock->name, name) == 0) return lock;
    pl_lock *made = pl_lock_new(name);
    if (!made) return nullptr;
    made->next_critical = first;
    if (atomic_compare_exchange_strong(list, &first, made)) return made;
    free(made);
  }
}

void pl_release_criticals(pl_team *team) {
  for (pl_lock *lock = team->criticals, *next; lock; lock = next) {
    next = lock->next_critical;
    pl_lock_release(lock);
  }
}
