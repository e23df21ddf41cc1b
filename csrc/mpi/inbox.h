// Finding messages. None is received before its size is known: Open MPI writes past the end of a
// buffer that is too small. A message that has been matched but not yet given to a receive waits in
// its communicator's inbox, which holds the oldest of each source's messages, in order.
#pragma once

#include "mpi/comm.h"
#include "mpi/message.h"

typedef struct {
  int source, tag; // either may be MPI's wildcard
} pl_address;

static inline bool pl_address_fits(pl_address wanted, pl_address actual) {
  return (wanted.source == MPI_ANY_SOURCE || wanted.source == actual.source) &&
         (wanted.tag == MPI_ANY_TAG || wanted.tag == actual.tag);
}

typedef struct pl_arrival {
  pl_address from;
  int64_t bytes;       // or PL_OVERLONG
  MPI_Message message; // until it is read
  char *data;          // afterwards
  pl_block *part;      // in place of that, for a part that has been given back
  struct pl_arrival *next;
} pl_arrival;

// The size of a message that pl_inbox_land had no room for. Its bytes are lost.
enum { PL_OVERLONG = -1 };

// Where the first message that fits is from, if one has come.
bool pl_inbox_look(pl_comm *comm, pl_address wanted, pl_address *found);
// Takes that message, if one has come.
bool pl_inbox_take(pl_comm *comm, pl_address wanted, pl_arrival *arrival);
// Gives a message that has been seen, and leaves it in the inbox. If it is no longer than an
// envelope, it has been read. nullptr where memory has run out.
const pl_arrival *pl_inbox_show(pl_comm *comm, pl_address found);
// Takes over an arrival from malloc, which is then found before all others.
void pl_inbox_give_back(pl_comm *comm, pl_arrival *arrival);
void pl_inbox_clear(pl_comm *comm);

// Each uses up the arrival, and gives MPI's code. The second is for one that comes at once.
int pl_arrival_start(pl_arrival *arrival, void *into, MPI_Request *flight);
int pl_arrival_read(pl_arrival *arrival, void *into);

// ---- The short way, for a blocking receive. These give MPI's code. They leave a wait that grows
// long to a request, which looks for farewells.

typedef struct {
  pl_address from;
  int64_t bytes; // or PL_OVERLONG
  char data[PL_ENVELOPE_BYTES + 16];
} pl_landing;

bool pl_inbox_may_land(const pl_comm *comm, pl_address wanted);
// For a message that should be no longer than an envelope.
int pl_inbox_land(pl_comm *comm, pl_address wanted, pl_landing *landing, bool *has_come);
// Leaves what has landed to an ordinary receive.
int pl_inbox_put_back(pl_comm *comm, const pl_landing *landing);
// Waits for a message, and receives it if it has just so many bytes. Another stays in the inbox.
int pl_inbox_fill(pl_comm *comm, pl_address wanted, void *into, int bytes, pl_address *from,
                  bool *has_filled);
