// The requests that carry one message between two ranks.
#pragma once

#include "mpi/inbox.h"
#include "mpi/request.h"

// ---- send.c

typedef struct {
  pl_request request;
  int dest, tag;
  bool is_synchronous; // it ends only once a receive has been matched
  bool is_posted;
  pl_message message;
} pl_send;

extern const pl_request_kind pl_send_kind;

// ---- receive.c

typedef struct {
  pl_request request;
  pl_address from; // what is wanted, and then what came
  bool is_waiting;
  bool is_bare; // it goes to `target`, which the handle keeps
  pl_target target;
  int64_t bytes; // of a message with no envelope
  pl_header header;
  pl_message message;
  pl_arrival *places; // for all that it has taken, should it have to give that back
  int place_count;
  pl_request *partner; // a send that must end before this does, or nullptr
} pl_receive;

extern const pl_request_kind pl_receive_kind;

void pl_receive_start(pl_receive *receive, pl_address wanted);
// Whether a receive that was started before `later`, which may be nullptr, waits for such a
// message.
bool pl_is_awaited(const pl_comm *comm, pl_address actual, const pl_request *later);

void pl_push_status(lua_State *L, pl_address from, int64_t count);
