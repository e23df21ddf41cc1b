#include "region/constructs.h"

#include <stdlib.h>
#include <string.h>

// The last thread to pass it frees it.
static void pass(pl_construct *construct, int size) {
  if (!construct || ++construct->passed < size) return;
  for (int64_t i = 0; construct->kind.release_slot && i < construct->kind.slots; i++)
    construct->kind.release_slot(pl_construct_slot(construct, i));
  free(construct);
}

static pl_construct *_Atomic *link_after(pl_member *member) {
  return member->construct ? &member->construct->next : &member->team->first_construct;
}

static void advance(pl_member *member, pl_construct *next) {
  pass(member->construct, member->team->size);
  member->construct = next;
}

pl_status pl_enter_construct(pl_member *member, const pl_construct_kind *kind) {
  pl_construct *next = *link_after(member);
  if (!next) {
    pl_construct *made = calloc(1, sizeof *made + (size_t)kind->slots * kind->slot_size);
    if (!made) return pl_out_of_memory();
    made->kind = *kind;
    made->first_member = member->number;
    if (atomic_compare_exchange_strong(link_after(member), &next, made))
      next = made;
    else
      free(made);
  }
  advance(member, next);
  member->constructs++;
  const pl_construct_kind *found = &next->kind;
  if (strcmp(found->name, kind->name) != 0)
    return pl_fail("expected every thread to come to the same construct, got %s on thread %d and "
                   "%s on thread %d",
                   found->name, next->first_member, kind->name, member->number);
  if (!pl_key_equal(found->key, kind->key) || found->slots != kind->slots ||
      found->slot_size != kind->slot_size)
    return pl_fail("expected every thread to give %s the same arguments, but those of threads %d "
                   "and %d differ",
                   kind->name, next->first_member, member->number);
  return PL_OK;
}

void pl_leave_constructs(pl_member *member) {
  do advance(member, *link_after(member));
  while (member->construct);
}

// ---- Ordered loops

static _Atomic int64_t *earliest(const pl_member *member, int number) {
  return pl_construct_slot(member->construct, number);
}

void pl_give_up_turns(pl_member *member, int64_t before) {
  if (*earliest(member, member->number) >= before) return;
  *earliest(member, member->number) = before;
  pl_notify(member->team);
}

typedef struct {
  const pl_member *member;
  int64_t iteration;
  int cleared; // the threads before this one want no earlier turn
} turn;

static bool has_come(void *subject) {
  turn *self = subject;
  int size = self->member->team->size;
  while (self->cleared < size && *earliest(self->member, self->cleared) >= self->iteration)
    self->cleared++;
  return self->cleared == size;
}

pl_status pl_await_turn(pl_member *member, int64_t iteration) {
  turn self = {member, iteration, 0};
  return pl_wait_for(member, &(pl_wait){PL_FOR_TURN, has_come, &self, false, nullptr});
}
