#include "mpi/transfer.h"

static void post(pl_send *self, const void *data, int64_t bytes, bool is_last) {
  pl_extent extent = pl_extent_of(bytes);
  // A probe takes the envelope, so it is the last part that waits for the receive.
  int code = (self->is_synchronous && is_last ? MPI_Issend : MPI_Isend)(
      data, extent.count, extent.type, self->dest, self->tag, self->request.comm->handle,
      pl_new_flight(&self->request));
  pl_note_code(&self->request, code);
  pl_extent_free(&extent);
}

static pl_progress step(pl_request *request) {
  pl_send *self = (pl_send *)request;
  const pl_message *message = &self->message;
  if (self->is_posted) return PL_ENDS;
  if (request->flights == request->few_flights && !pl_reserve_flights(request, 1 + message->parts))
    return pl_fail_request(request, "out of memory");
  self->is_posted = true;
  request->awaited = self->dest;
  if (message->envelope) post(self, message->envelope, message->size, false);
  for (int i = 0; i < message->parts; i++)
    post(self, pl_block_data(message->part[i]), pl_block_bytes(message->part[i]),
         i == message->parts - 1);
  return PL_GOES_ON;
}

static void release(pl_request *request) { pl_message_release(&((pl_send *)request)->message); }

const pl_request_kind pl_send_kind = {sizeof(pl_send), .step = step, .release = release};
