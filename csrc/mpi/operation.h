// The reductions, on single values and on the elements of arrays.
#pragma once

#include "mpi/buffer.h"

typedef enum {
  PL_SUM,
  PL_PROD,
  PL_MIN,
  PL_MAX,
  PL_LAND, // from this one to PL_BXOR they take no floats
  PL_LOR,
  PL_LXOR,
  PL_BAND,
  PL_BOR,
  PL_BXOR,
  PL_MINLOC,
  PL_MAXLOC,
  PL_FUNCTION, // of Lua's, which has no name
} pl_operation;

extern const char *const pl_operation_names[PL_FUNCTION];

static inline bool pl_is_arithmetic(pl_operation op) { return op <= PL_PROD; }
static inline bool pl_is_logical(pl_operation op) { return op >= PL_LAND && op <= PL_LXOR; }
static inline bool pl_locates(pl_operation op) { return op == PL_MINLOC || op == PL_MAXLOC; }
static inline bool pl_takes_floats(pl_operation op) { return op < PL_LAND || pl_locates(op); }

// Integers wrap, as Lua's do. The logical operations take 0 and 1.
int64_t pl_combine_integers(pl_operation op, int64_t a, int64_t b);
// NaN propagates, and the order of the two makes no difference.
double pl_combine_floats(pl_operation op, double a, double b);

MPI_Datatype pl_element_type(DLDataType type);
// What does the same to elements of that type; or, if it `is_standard`, MPI's own, as C would use.
int pl_element_operation(pl_operation op, DLDataType type, bool is_standard, MPI_Op *out);
// Makes each element 0 or 1.
void pl_make_truths(char *data, int64_t count, DLDataType type);

// An operation of ours on records of so many bytes. It is made at first use, and never freed.
typedef struct {
  MPI_User_function *function;
  int bytes;
  bool is_open;
  MPI_Datatype type;
  MPI_Op operation;
} pl_combiner;
int pl_combiner_open(pl_combiner *combiner);

// For minloc and maxloc: an element, with its rank. The least key wins, and then the least rank.
typedef struct {
  int64_t key, rank;
  char element[8];
} pl_candidate;
extern pl_combiner pl_candidate_combiner;
pl_candidate pl_candidate_of(pl_operation op, DLDataType type, const char *element, int rank);
