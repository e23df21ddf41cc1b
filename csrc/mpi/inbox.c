#include "mpi/inbox.h"

#include "mpi/request.h"

#include <stdlib.h>
#include <string.h>

static int64_t bytes_of(const MPI_Status *status) {
  MPI_Count bytes = 0;
  MPI_Get_elements_x(status, MPI_BYTE, &bytes);
  return bytes;
}

static pl_address address_of(const MPI_Status *status) {
  return (pl_address){status->MPI_SOURCE, status->MPI_TAG};
}

static bool match(const pl_comm *comm, pl_address wanted, pl_arrival *arrival) {
  int has_come = 0;
  MPI_Message message;
  MPI_Status status;
  MPI_Improbe(wanted.source, wanted.tag, comm->handle, &has_come, &message, &status);
  if (has_come) *arrival = (pl_arrival){address_of(&status), bytes_of(&status), .message = message};
  return has_come;
}

static pl_arrival *find(const pl_comm *comm, pl_address wanted, pl_arrival **previous) {
  *previous = nullptr;
  for (pl_arrival *held = comm->inbox; held; *previous = held, held = held->next)
    if (pl_address_fits(wanted, held->from)) return held;
  return nullptr;
}

static void append(pl_comm *comm, pl_arrival *arrival) {
  *(comm->inbox ? &comm->inbox_end->next : &comm->inbox) = arrival;
  comm->inbox_end = arrival;
}

bool pl_inbox_look(pl_comm *comm, pl_address wanted, pl_address *found) {
  pl_arrival *previous, *held = find(comm, wanted, &previous);
  int has_come = held != nullptr;
  MPI_Status status;
  if (!held) MPI_Iprobe(wanted.source, wanted.tag, comm->handle, &has_come, &status);
  if (has_come) *found = held ? held->from : address_of(&status);
  return has_come;
}

bool pl_inbox_take(pl_comm *comm, pl_address wanted, pl_arrival *arrival) {
  pl_arrival *previous, *held = find(comm, wanted, &previous);
  if (!held) return match(comm, wanted, arrival);
  *(previous ? &previous->next : &comm->inbox) = held->next;
  if (!held->next) comm->inbox_end = previous;
  *arrival = *held;
  free(held);
  return true;
}

// The source's earlier messages come along, or a later receive of any tag would pass them over.
const pl_arrival *pl_inbox_show(pl_comm *comm, pl_address found) {
  pl_arrival *previous, *held = find(comm, found, &previous);
  while (!held || held->from.tag != found.tag) {
    held = malloc(sizeof *held);
    if (!held) return nullptr;
    while (!match(comm, (pl_address){found.source, MPI_ANY_TAG}, held)) {
    }
    append(comm, held);
  }
  if (held->data || held->bytes > PL_ENVELOPE_BYTES) return held;
  char *data = malloc((size_t)held->bytes + 1);
  if (!data) return nullptr;
  pl_arrival_read(held, data);
  held->data = data;
  return held;
}

void pl_inbox_give_back(pl_comm *comm, pl_arrival *arrival) {
  if (!comm->inbox) comm->inbox_end = arrival;
  arrival->next = comm->inbox;
  comm->inbox = arrival;
}

void pl_inbox_clear(pl_comm *comm) {
  for (pl_arrival *held = comm->inbox, *next; held; held = next) {
    next = held->next;
    free(held->data);
    pl_block_release(&held->part);
    free(held);
  }
}

int pl_arrival_start(pl_arrival *arrival, void *into, MPI_Request *flight) {
  if (arrival->data) {
    if (arrival->bytes > 0) memcpy(into, arrival->data, (size_t)arrival->bytes);
    free(arrival->data);
    return MPI_SUCCESS;
  }
  pl_extent extent = pl_extent_of(arrival->bytes);
  int code = MPI_Imrecv(into, extent.count, extent.type, &arrival->message, flight);
  pl_extent_free(&extent);
  return code;
}

// This may run inside a wait of MPI's, and those do not nest.
int pl_arrival_read(pl_arrival *arrival, void *into) {
  MPI_Request flight = MPI_REQUEST_NULL;
  int code = pl_arrival_start(arrival, into, &flight);
  for (int is_done = 0; code == MPI_SUCCESS && !is_done;)
    code = MPI_Test(&flight, &is_done, MPI_STATUS_IGNORE);
  return code;
}

// ---- The short way

// A host's error handler would end the job where a message is cut short.
bool pl_inbox_may_land(const pl_comm *comm, pl_address wanted) {
  return comm->waiting == 0 && !comm->inbox && pl_may_block() && comm->size > 1 &&
         wanted.source != comm->rank && wanted.source != MPI_PROC_NULL &&
         !(pl_mpi.is_hosted && comm->handle == MPI_COMM_WORLD);
}

// A type with a gap makes Open MPI copy piece by piece, and stop at the end.
static MPI_Datatype landing_type() {
  static MPI_Datatype type;
  static bool is_made;
  if (is_made) return type;
  MPI_Type_indexed(2, (int[]){PL_ENVELOPE_BYTES, 1}, (int[]){0, PL_ENVELOPE_BYTES + 8}, MPI_BYTE,
                   &type);
  MPI_Type_commit(&type);
  is_made = true;
  return type;
}

int pl_inbox_land(pl_comm *comm, pl_address wanted, pl_landing *landing, bool *has_come) {
  MPI_Request flight;
  MPI_Status status;
  int code =
      MPI_Irecv(landing->data, 1, landing_type(), wanted.source, wanted.tag, comm->handle, &flight);
  int is_done = 0, is_cancelled = 0;
  for (pl_vigil vigil = {}; code == MPI_SUCCESS && !is_done && !pl_looks_up(&vigil);)
    code = MPI_Test(&flight, &is_done, &status);
  if (code == MPI_SUCCESS && !is_done) {
    MPI_Cancel(&flight);
    code = MPI_Wait(&flight, &status);
    MPI_Test_cancelled(&status, &is_cancelled);
  }
  *has_come = !is_cancelled;
  if (is_cancelled) return code;
  int bytes = MPI_UNDEFINED, class = MPI_SUCCESS;
  if (code == MPI_SUCCESS)
    MPI_Get_count(&status, MPI_BYTE, &bytes);
  else if (MPI_Error_class(code, &class) != MPI_SUCCESS || class != MPI_ERR_TRUNCATE)
    return code;
  landing->from = address_of(&status);
  landing->bytes = bytes >= 0 && bytes <= PL_ENVELOPE_BYTES ? bytes : PL_OVERLONG;
  return MPI_SUCCESS;
}

int pl_inbox_put_back(pl_comm *comm, const pl_landing *landing) {
  size_t bytes = landing->bytes == PL_OVERLONG ? 0 : (size_t)landing->bytes;
  pl_arrival *arrival = malloc(sizeof *arrival);
  char *data = arrival ? malloc(bytes + 1) : nullptr;
  if (!data) {
    free(arrival);
    return MPI_ERR_NO_MEM;
  }
  *arrival =
      (pl_arrival){landing->from, landing->bytes, .data = memcpy(data, landing->data, bytes)};
  append(comm, arrival);
  return MPI_SUCCESS;
}

int pl_inbox_fill(pl_comm *comm, pl_address wanted, void *into, int bytes, pl_address *from,
                  bool *has_filled) {
  MPI_Message message;
  MPI_Status status;
  int code = MPI_SUCCESS, has_come = 0;
  for (pl_vigil vigil = {}; code == MPI_SUCCESS && !has_come && !pl_looks_up(&vigil);)
    code = MPI_Improbe(wanted.source, wanted.tag, comm->handle, &has_come, &message, &status);
  if (!has_come) return code;
  *from = address_of(&status);
  *has_filled = bytes_of(&status) == bytes;
  if (*has_filled) return MPI_Mrecv(into, bytes, MPI_BYTE, &message, MPI_STATUS_IGNORE);
  pl_arrival *arrival = malloc(sizeof *arrival);
  if (!arrival) return MPI_ERR_NO_MEM;
  *arrival = (pl_arrival){*from, bytes_of(&status), .message = message};
  append(comm, arrival);
  return MPI_SUCCESS;
}
