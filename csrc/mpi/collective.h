// What the collective calls share. Each opens with an *agreement*: one small reduction that tells
// every rank whether all have asked for the same thing, and that reduces a number on the way. A
// rank whose own arguments are bad still joins it, so the others get an error and do not wait.
#pragma once

#include "mpi/message.h"
#include "mpi/operation.h"
#include "mpi/request.h"

typedef enum {
  PL_BARRIER,
  PL_BCAST,
  PL_REDUCE,
  PL_ALLREDUCE,
  PL_SCAN,
  PL_EXSCAN,
  PL_SCATTER,
  PL_GATHER,
  PL_ALLGATHER,
  PL_ALLTOALL,
  PL_CART,
  PL_CALL_COUNT
} pl_call;

static inline bool pl_is_reduction(pl_call call) { return call >= PL_REDUCE && call <= PL_EXSCAN; }
static inline bool pl_has_root(pl_call call) {
  return call == PL_BCAST || call == PL_REDUCE || call == PL_SCATTER || call == PL_GATHER;
}

typedef enum {
  PL_REFUSED, // from a rank whose own arguments were bad
  PL_ANY_VALUE,
  PL_BOOLEAN,
  PL_NUMBER,
  PL_ARRAY,
  PL_ROWS, // of an array, whose first extent may differ between ranks
  PL_GRID,
} pl_value_kind;

// Compared as bytes, so it has no padding, and fields that do not apply are zero.
typedef struct {
  uint8_t call;       // a pl_call
  uint8_t kind;       // a pl_value_kind
  uint16_t operation; // a pl_operation
  int32_t root;
  pl_form form;
} pl_intent;

typedef struct {
  // Until the end nobody knows whether some rank has a float, so a number is reduced as both.
  // Other calls than reductions get the sum of `integer`.
  int64_t integer;
  double real;
  uint64_t digest; // of the intent
  uint8_t operation;
  bool is_float, is_disputed;
} pl_proposal;

typedef struct pl_collective pl_collective;

typedef struct {
  pl_request_kind request; // made by PL_COLLECTIVE_KIND
  // Reads the arguments in protected mode. They are where the method had them.
  void (*prepare)(lua_State *L, pl_collective *collective);
  // The steps after the agreement.
  pl_progress (*proceed)(pl_collective *collective);
} pl_collective_kind;

#define PL_COLLECTIVE_KIND(type, deliverer, releaser)                                              \
  {sizeof(type), .step = pl_collective_step, .deliver = deliverer, .release = releaser,            \
   .is_collective = true}

struct pl_collective {
  pl_request request;
  unsigned turn;
  enum { PL_OPENING, PL_AGREEING, PL_DISPUTING, PL_PROCEEDING } phase;
  int stage; // for `proceed`, from 0
  bool blocks, is_checked;
  pl_intent intent;
  pl_proposal own, all;
  struct pl_account *accounts; // during a dispute
  char *refusal;               // this rank's reason
};

// Where a method's arguments are once pl_collective_arguments has seen them, and where `prepare`
// finds the handle and the option `out`.
enum { PL_VALUE = 2, PL_OPERATION, PL_ROOT, PL_OPTIONS, PL_HANDLE, PL_OUT };

// Puts them there. Gives whether the call moves bare elements: it has `out`, or is unchecked.
bool pl_collective_arguments(lua_State *L, pl_call call);
bool pl_collective_is_checked(lua_State *L, pl_call call);
// Pushes the handle of a collective that has started. One that `blocks` has ended too.
pl_collective *pl_collective_start(lua_State *L, const pl_collective_kind *kind, pl_call call,
                                   bool blocks);
// The same, and then gives a method's results.
int pl_collective_call(lua_State *L, const pl_collective_kind *kind, pl_call call, bool blocks);
// An agreement and no more, with no request on the heap. It raises if there is a dispute.
pl_proposal pl_agree_now(lua_State *L, pl_comm *comm, const pl_intent *intent, pl_proposal own);

pl_progress pl_collective_step(pl_request *request);
// These come before and after a collective call of MPI's that is not a step. Nothing between them
// may raise.
static inline void pl_begin_turn(lua_State *L, pl_comm *comm, pl_meeting meeting) {
  pl_begin_blocking(L, comm, meeting);
  for (unsigned turn = comm->collectives_begun++; comm->collectives_ended != turn;) pl_advance();
}
static inline void pl_end_turn(pl_comm *comm) {
  comm->collectives_ended++;
  pl_end_blocking();
}

// A step that is one of MPI's collectives, in its blocking form or the other. The communicator and
// the request are added to the arguments.
#define PL_COLLECT(collective, blocking, other, ...)                                               \
  pl_note_code(&(collective)->request,                                                             \
               (collective)->blocks ? blocking(__VA_ARGS__, (collective)->request.comm->handle)    \
                                    : other(__VA_ARGS__, (collective)->request.comm->handle,       \
                                            pl_new_flight(&(collective)->request)))

// How many of the elements that are left go in the next call. MPI counts in an int.
static inline int pl_next_piece(int64_t left) { return left <= INT32_MAX ? (int)left : 1 << 30; }

// ---- Between the files

// spread.c: the values of all ranks, folded with the function at PL_OPERATION.
int pl_reduce_by_function(lua_State *L, pl_call call, bool blocks);
// Replaces the list on top with function(function(list[1], list[2]), ...) of its first `count`.
void pl_fold(lua_State *L, int function, int count);
// deal.c: the same, at the root only.
int pl_reduce_to_root_by_function(lua_State *L);
// rows.c: scatter, gather, allgather and alltoall of bare elements.
int pl_move_rows(lua_State *L, pl_call call);
// The option `rows`, as a list that it pushes, or nullptr.
const int *pl_push_rows(lua_State *L, const pl_comm *comm);
