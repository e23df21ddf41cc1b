// Locks, and the critical sections that are made of them. A thread owns a lock, and gives it up at
// the latest when its outermost region ends. Outside any region `member` is nullptr.
#pragma once

#include "region/region.h"

typedef struct pl_lock pl_lock;

// nullptr when memory has run out.
pl_lock *pl_lock_new(const char *name);
pl_lock *pl_lock_retain(pl_lock *lock);
void pl_lock_release(pl_lock *lock);

bool pl_lock_is_set(const pl_lock *lock);
bool pl_lock_test(pl_lock *lock, pl_member *member);
bool pl_lock_is_own(const pl_lock *lock, const pl_member *member);
pl_status pl_lock_set(pl_lock *lock, pl_member *member);
// The thread must own it.
void pl_lock_unset(pl_lock *lock, pl_member *member);

// The lock of the critical sections of this name; nullptr when memory has run out.
pl_lock *pl_critical_lock(pl_member *member, const char *name);

// When the threads have left.
void pl_unset_all(pl_member *member);
void pl_release_criticals(pl_team *team);
