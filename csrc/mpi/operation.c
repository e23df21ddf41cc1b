#include "mpi/operation.h"

#include <math.h>
#include <string.h>

const char *const pl_operation_names[PL_FUNCTION] = {
    "sum", "prod", "min", "max", "land", "lor", "lxor", "band", "bor", "bxor", "minloc", "maxloc"};

// Ties between 0.0 and -0.0 are broken, or ranks could end with different signs.
#define FLOAT_MIN(a, b) (isnan(a) | ((a) < (b)) | (((a) == (b)) & !!signbit(a)) ? (a) : (b))
#define FLOAT_MAX(a, b) (isnan(a) | ((a) > (b)) | (((a) == (b)) & !signbit(a)) ? (a) : (b))
#define INTEGER_MIN(a, b) ((a) < (b) ? (a) : (b))
#define INTEGER_MAX(a, b) ((a) > (b) ? (a) : (b))

int64_t pl_combine_integers(pl_operation op, int64_t a, int64_t b) {
  switch (op) {
  case PL_SUM: return (int64_t)((uint64_t)a + (uint64_t)b);
  case PL_PROD: return (int64_t)((uint64_t)a * (uint64_t)b);
  case PL_MIN: return INTEGER_MIN(a, b);
  case PL_MAX: return INTEGER_MAX(a, b);
  case PL_LAND:
  case PL_BAND: return a & b;
  case PL_LOR:
  case PL_BOR: return a | b;
  default: return a ^ b;
  }
}

double pl_combine_floats(pl_operation op, double a, double b) {
  switch (op) {
  case PL_SUM: return a + b;
  case PL_PROD: return a * b;
  case PL_MIN: return FLOAT_MIN(a, b);
  default: return FLOAT_MAX(a, b);
  }
}

MPI_Datatype pl_element_type(DLDataType type) {
  if (type.code == kDLFloat) return type.bits == 32 ? MPI_FLOAT : MPI_DOUBLE;
  bool is_signed = type.code == kDLInt;
  switch (type.bits) {
  case 8: return is_signed ? MPI_INT8_T : MPI_UINT8_T;
  case 16: return is_signed ? MPI_INT16_T : MPI_UINT16_T;
  case 32: return is_signed ? MPI_INT32_T : MPI_UINT32_T;
  default: return is_signed ? MPI_INT64_T : MPI_UINT64_T;
  }
}

// Defines an MPI_User_function.
#define COMBINER(name, type, combine)                                                              \
  static void name(void *in, void *inout, int *count, MPI_Datatype *unused) {                      \
    const type *from = in;                                                                         \
    type *into = inout;                                                                            \
    int n = *count;                                                                                \
    _Pragma("omp simd") for (int i = 0; i < n; i++) into[i] = combine(from[i], into[i]);           \
  }

COMBINER(min_f32, float, FLOAT_MIN)
COMBINER(min_f64, double, FLOAT_MIN)
COMBINER(max_f32, float, FLOAT_MAX)
COMBINER(max_f64, double, FLOAT_MAX)

int pl_combiner_open(pl_combiner *combiner) {
  if (combiner->is_open) return MPI_SUCCESS;
  int code = MPI_Type_contiguous(combiner->bytes, MPI_BYTE, &combiner->type);
  if (code == MPI_SUCCESS) code = MPI_Type_commit(&combiner->type);
  if (code == MPI_SUCCESS) code = MPI_Op_create(combiner->function, true, &combiner->operation);
  combiner->is_open = code == MPI_SUCCESS;
  return code;
}

int pl_element_operation(pl_operation op, DLDataType type, bool is_standard, MPI_Op *out) {
  const MPI_Op standard[] = {MPI_SUM, MPI_PROD, MPI_MIN,  MPI_MAX, MPI_LAND,
                             MPI_LOR, MPI_LXOR, MPI_BAND, MPI_BOR, MPI_BXOR};
  *out = standard[op];
  if (is_standard || type.code != kDLFloat || pl_is_arithmetic(op)) return MPI_SUCCESS;

  // MPI's own min and max keep or drop a NaN by the order of the ranks.
  static pl_combiner combiners[] = {
      {min_f32, .bytes = 4}, {min_f64, .bytes = 8}, {max_f32, .bytes = 4}, {max_f64, .bytes = 8}};
  pl_combiner *own = &combiners[2 * (op == PL_MAX) + (type.bits == 64)];
  int code = pl_combiner_open(own);
  *out = own->operation;
  return code;
}

#define MAKE_TRUTHS(type)                                                                          \
  _Pragma("omp simd") for (int64_t i = 0; i < count; i++)((type *)data)[i] = ((type *)data)[i] != 0

void pl_make_truths(char *data, int64_t count, DLDataType type) {
  switch (type.bits) {
  // NOLINTNEXTLINE(bugprone-branch-clone): it does not see the types inside OpenMP's loops
  case 8: MAKE_TRUTHS(uint8_t); break;
  case 16: MAKE_TRUTHS(uint16_t); break;
  case 32: MAKE_TRUTHS(uint32_t); break;
  default: MAKE_TRUTHS(uint64_t);
  }
}

// ---- minloc and maxloc

static void choose_candidates(void *in, void *inout, int *count, MPI_Datatype *unused) {
  for (size_t at = 0; at < (size_t)*count * sizeof(pl_candidate); at += sizeof(pl_candidate)) {
    pl_candidate from, into;
    memcpy(&from, (char *)in + at, sizeof from);
    memcpy(&into, (char *)inout + at, sizeof into);
    if (from.key < into.key || (from.key == into.key && from.rank < into.rank))
      memcpy((char *)inout + at, &from, sizeof from);
  }
}

pl_combiner pl_candidate_combiner = {choose_candidates, .bytes = sizeof(pl_candidate)};

pl_candidate pl_candidate_of(pl_operation op, DLDataType type, const char *element, int rank) {
  pl_candidate made = {.rank = rank};
  memcpy(made.element, element, (size_t)pl_element_bytes(type));
  union {
    uint64_t bits;
    float f32;
    double f64;
  } value;
  memcpy(&value, made.element, sizeof value);
  int unused_bits = 64 - type.bits;
  if (type.code == kDLFloat) {
    value.f64 = (type.bits == 32 ? value.f32 : value.f64) + 0.0; // the two zeros are equal
    made.key = (int64_t)(value.f64 < 0 ? value.bits ^ INT64_MAX : value.bits);
  } else if (type.code == kDLInt) {
    made.key = (int64_t)(value.bits << unused_bits) >> unused_bits;
  } else {
    made.key = (int64_t)(value.bits ^ (uint64_t)INT64_MIN);
  }
  if (op == PL_MAXLOC) made.key = ~made.key;
  if (type.code == kDLFloat && isnan(value.f64)) made.key = INT64_MIN;
  return made;
}
