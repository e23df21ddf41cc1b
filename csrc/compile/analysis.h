// The stages of a fit, which work on the numbers of one call.
#pragma once

#include "compile/body.h"

// Bounds of an integer or boolean, or of a float that is `whole`: known to hold an integer exactly.
typedef struct {
  int64_t low, high;
  bool whole;
} pl_range;

// What holds for an instruction whenever it runs.
typedef struct {
  pl_range range;
  bool narrow;         // it can work in 32 bits
  uint8_t sample_type; // or even in this type of a stencil's samples, unless that is PL_BOOL
  bool plain;    // C's own operator does: nothing overflows, and what must not be negative is not
  bool needless; // a check that cannot fail, or a poll in a loop that is short
  bool down;     // a loop that counts downwards
  bool runs;     // a loop that goes round at least once
  int weight;    // of a poll; the entries that a local table needs
} pl_fact;

typedef struct {
  const pl_translation *translation;
  const pl_call *call;
  const pl_scalar *scalars;
  pl_arena arena;
  int count;
  pl_instruction *code; // a copy, in which updates may be made atomic
  pl_fact *fact;
  bool *live;
  int group[PL_MAX_CAPTURES]; // for each array, the first that shares its storage
  double cost;
  bool is_uneven; // it has a loop that the data ends
  void *systems;  // room for the solver
} pl_fitting;

// ranges.c. Marks the scalars whose exact values matter; the others are only told small or large.
pl_status pl_find_steering(pl_program_body *body);
static inline bool pl_is_small(int64_t number) { return number >= -32768 && number <= 32768; }
bool pl_is_whole_number(double number);
void pl_find_ranges(pl_fitting *fitting);

// `left` is LT, LE, EQ or NE `right`.
typedef struct {
  pl_op op;
  pl_value left, right;
} pl_relation;
// Whether the test that leads to the block compares whole numbers.
bool pl_read_test(const pl_fitting *fitting, const pl_block *block, pl_relation *relation);

// costs.c: the time that one iteration may take, and which loops must poll.
void pl_find_costs(pl_fitting *fitting);

// overlap.c
bool pl_may_collide(pl_fitting *fitting, const pl_access *a, const pl_access *b);

// dependences.c: refuses races, and makes commutative updates atomic.
pl_status pl_check_dependences(pl_fitting *fitting);

// window.c
pl_status pl_fit_window(pl_fitting *fitting, pl_window *window);

// tallies.c
void pl_find_tallies(pl_fitting *fitting, pl_routine *routine);

// specialize.c: finds the instructions that matter, and writes the IR that uses the facts.
void pl_find_live(pl_fitting *fitting);
void pl_specialize(pl_fitting *fitting, pl_routine *routine);
