// Work that a team shares: loops, sections and single. Threads meet these in the same order, but
// with `nowait` one may be any number ahead.
#pragma once

#include "core/hash.h"
#include "region/region.h"

// What all threads must agree on.
typedef struct {
  const char *name;
  pl_key key;                       // of its arguments
  int64_t slots;                    // how many it has
  size_t slot_size;                 // a multiple of 8
  void (*release_slot)(void *slot); // or nullptr
} pl_construct_kind;

typedef struct pl_construct {
  struct pl_construct *_Atomic next;
  atomic_int passed;
  int first_member;
  pl_construct_kind kind;
  _Atomic int64_t dealt; // how much of the work has been handed out
  int64_t slot[];        // zeroed
} pl_construct;

// Makes the team's next construct the member's. It lasts until the member enters another.
pl_status pl_enter_construct(pl_member *member, const pl_construct_kind *kind);
void pl_leave_constructs(pl_member *member);

static inline void *pl_construct_slot(pl_construct *construct, int64_t number) {
  return (char *)construct->slot + (size_t)number * construct->kind.slot_size;
}

// In an ordered loop each thread has a slot of 8 bytes, for the earliest iteration that it may
// still want a turn for.
void pl_give_up_turns(pl_member *member, int64_t before);
pl_status pl_await_turn(pl_member *member, int64_t iteration);
