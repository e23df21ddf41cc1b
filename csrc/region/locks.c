#include "region/locks.h"

#include "core/hash.h"

#include <stdlib.h>
#include <string.h>

struct pl_lock {
  const void *_Atomic owner; // an outermost member, `outside`, or nullptr
  atomic_int references;
  pl_lock *next_held, **held_link;
  pl_lock *_Atomic later[2]; // a team's critical sections are a tree, by the bits of their names'
                             // hashes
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
    lock->held_link = &member->outermost->held;
    if ((lock->next_held = *lock->held_link)) lock->next_held->held_link = &lock->next_held;
    *lock->held_link = pl_lock_retain(lock);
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
  if ((*lock->held_link = lock->next_held)) lock->next_held->held_link = lock->held_link;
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
  pl_key key = {};
  pl_key_add_text(&key, name);
  for (pl_lock *_Atomic *link = &member->outermost->team->criticals;; key.low >>= 1) {
    pl_lock *lock = *link;
    if (!lock) {
      pl_lock *made = pl_lock_new(name);
      if (!made || atomic_compare_exchange_strong(link, &lock, made)) return made;
      free(made);
    }
    if (strcmp(lock->name, name) == 0) return lock;
    link = &lock->later[key.low & 1];
  }
}

static void release_tree(pl_lock *lock) {
  if (!lock) return;
  release_tree(lock->later[0]);
  release_tree(lock->later[1]);
  pl_lock_release(lock);
}

void pl_release_criticals(pl_team *team) { release_tree(team->criticals); }
