// A receive waits here, not in MPI, until a message that fits has come. Older receives go first.
#include "mpi/transfer.h"

#include "mpi/arguments.h"

#include <stdlib.h>
#include <string.h>

static void set_waiting(pl_receive *self, bool is_waiting) {
  self->request.comm->waiting += is_waiting - self->is_waiting;
  self->is_waiting = is_waiting;
}

void pl_receive_start(pl_receive *self, pl_address wanted) {
  const pl_comm *comm = self->request.comm;
  self->from = wanted;
  self->request.awaited = wanted.source;
  self->request.is_lonely = comm->size == 1 || wanted.source == comm->rank;
  set_waiting(self, wanted.source != MPI_PROC_NULL);
  pl_request_start(&self->request);
}

bool pl_is_awaited(const pl_comm *comm, pl_address actual, const pl_request *later) {
  for (const pl_request *other = pl_oldest_request; other != later; other = other->next) {
    const pl_receive *receive = (const pl_receive *)other;
    if (other->kind == &pl_receive_kind && other->comm == comm && receive->is_waiting &&
        pl_address_fits(receive->from, actual))
      return true;
  }
  return false;
}

// One probe a round then serves them all, where many receives wait and nothing has come.
static bool is_silent(pl_comm *comm) {
  pl_address found;
  if (comm->silent_round != pl_round &&
      !pl_inbox_look(comm, (pl_address){MPI_ANY_SOURCE, MPI_ANY_TAG}, &found))
    comm->silent_round = pl_round;
  return comm->silent_round == pl_round;
}

static bool take(pl_receive *self, pl_arrival *arrival) {
  pl_comm *comm = self->request.comm;
  pl_address found = self->from;
  if (comm->waiting > 2 && is_silent(comm)) return false;
  // A message may have come since an older receive last looked.
  bool is_contested = comm->waiting > 1 && self->request.previous;
  if (is_contested &&
      (!pl_inbox_look(comm, self->from, &found) || pl_is_awaited(comm, found, &self->request)))
    return false;
  return pl_inbox_take(comm, found, arrival);
}

// ---- Where memory runs out, the message goes back to the inbox for a later receive.

static bool add_place(pl_receive *self) {
  pl_arrival *place = malloc(sizeof *place);
  if (!place) return false;
  place->next = self->places;
  self->places = place;
  self->place_count++;
  return true;
}

static void give_back(pl_receive *self, pl_arrival arrival) {
  pl_arrival *place = self->places;
  self->places = place->next;
  *place = arrival;
  pl_inbox_give_back(self->request.comm, place);
}

static void give_back_message(pl_receive *self) {
  pl_message *message = &self->message;
  while (message->parts > 0) {
    pl_block *part = message->part[--message->parts];
    give_back(self, (pl_arrival){self->from, pl_block_bytes(part), .part = part});
  }
  if (message->envelope)
    give_back(self, (pl_arrival){self->from, message->size, .data = message->envelope});
  message->envelope = nullptr;
}

// `latest` is what has been taken and not yet read, or nullptr.
static pl_progress lack_memory(pl_receive *self, const pl_arrival *latest) {
  set_waiting(self, false);
  if (latest) give_back(self, *latest);
  give_back_message(self);
  if (!latest) return pl_fail_request(&self->request, "out of memory");
  return pl_fail_request(&self->request, "out of memory for %lld bytes from rank %d",
                         (long long)latest->bytes, self->from.source);
}

// ---- Taking a message

static pl_progress start_into(pl_receive *self, pl_arrival *arrival, void *data) {
  return pl_note_code(&self->request,
                      pl_arrival_start(arrival, data, pl_new_flight(&self->request)));
}

static pl_progress accept_part(pl_receive *self, pl_arrival *arrival) {
  pl_message *message = &self->message;
  if (!pl_message_make_room(message)) return lack_memory(self, arrival);
  pl_block *block = arrival->part ? arrival->part : pl_mpi.arrays->allocate(arrival->bytes);
  if (!pl_message_add(message, block)) return lack_memory(self, arrival);
  set_waiting(self, message->parts < self->header.parts);
  return arrival->part ? PL_GOES_ON : start_into(self, arrival, pl_block_data(block));
}

static bool fits_target(const pl_receive *self) {
  const pl_form *form = &self->target.form;
  return self->is_bare && self->bytes != PL_OVERLONG && self->bytes <= pl_form_bytes(form) &&
         self->bytes % pl_element_bytes(form->dtype) == 0;
}

static pl_progress accept_small(pl_receive *self, pl_arrival *arrival) {
  char *bytes = malloc(self->bytes > 0 ? (size_t)self->bytes : 1);
  if (!bytes) return lack_memory(self, arrival);
  pl_note_code(&self->request, pl_arrival_read(arrival, bytes));
  pl_header header;
  if (pl_read_header(bytes, self->bytes, &header)) {
    self->header = header;
    self->message.envelope = bytes;
    self->message.size = (int)self->bytes;
    set_waiting(self, header.parts > 0);
    return PL_GOES_ON;
  }
  if (fits_target(self)) {
    // MPI copies to a GPU's memory too, if it was given that.
    int size = (int)self->bytes, position = 0;
    pl_note_code(&self->request, MPI_Unpack(bytes, size, &position, self->target.data, size,
                                            MPI_BYTE, self->request.comm->handle));
  }
  free(bytes);
  return PL_GOES_ON;
}

// What is not wanted is received all the same, so that its sender goes on.
static pl_progress accept(pl_receive *self, pl_arrival *arrival) {
  self->request.is_matched = true;
  self->request.awaited = MPI_PROC_NULL;
  self->from = arrival->from;
  self->bytes = arrival->bytes;
  set_waiting(self, false);
  if (self->bytes <= PL_ENVELOPE_BYTES) return accept_small(self, arrival);
  return fits_target(self) ? start_into(self, arrival, self->target.data)
                           : accept_part(self, arrival);
}

static pl_progress judge(pl_receive *self) {
  pl_request *request = &self->request;
  int source = self->from.source;
  if (!self->request.is_matched || (self->message.envelope ? !self->is_bare : fits_target(self)))
    return PL_ENDS;
  if (self->message.envelope)
    return pl_fail_request(request,
                           "expected bare elements from rank %d, got a value; send it with "
                           "send_from, or receive it with recv",
                           source);
  if (!self->is_bare)
    return pl_fail_request(request,
                           "expected a value from rank %d, got bare elements; receive what "
                           "send_from or C sends with recv_into",
                           source);
  const pl_form *form = &self->target.form;
  bool is_overlong = self->bytes == PL_OVERLONG;
  long long room = pl_form_bytes(form), bytes = is_overlong ? PL_ENVELOPE_BYTES : self->bytes;
  if (is_overlong || bytes > room)
    return pl_fail_request(request,
                           "the message is too large for its buffer: expected at most %lld bytes "
                           "for %s, got %s%lld from rank %d",
                           room, pl_describe_form(form).text, is_overlong ? "over " : "", bytes,
                           source);
  return pl_fail_request(request, "expected whole elements for %s, got %lld bytes from rank %d",
                         pl_describe_form(form).text, bytes, source);
}

static pl_progress step(pl_request *request) {
  pl_receive *self = (pl_receive *)request;
  pl_arrival arrival;
  if (!self->is_waiting) {
    if (pl_has_ended(request, self->partner)) return judge(self);
    request->awaited = self->partner->awaited;
    return PL_STALLS;
  }
  if (self->place_count <= self->message.parts + !!self->message.envelope && !add_place(self))
    return lack_memory(self, nullptr);
  if (!take(self, &arrival)) return PL_STALLS;
  return self->request.is_matched ? accept_part(self, &arrival) : accept(self, &arrival);
}

static bool cancel(pl_request *request) {
  pl_receive *self = (pl_receive *)request;
  if (!self->request.is_matched) set_waiting(self, false);
  return !self->request.is_matched;
}

void pl_push_status(lua_State *L, pl_address from, int64_t count) {
  lua_createtable(L, 0, 3);
  lua_pushinteger(L, from.source);
  lua_setfield(L, -2, "source");
  lua_pushinteger(L, from.tag);
  lua_setfield(L, -2, "tag");
  lua_pushinteger(L, count);
  lua_setfield(L, -2, "count");
}

static int push_value(lua_State *L) {
  pl_receive *self = lua_touserdata(L, 1);
  pl_push_message(L, &self->message);
  pl_push_status(L, self->from, self->header.count);
  return 2;
}

static void deliver(lua_State *L, pl_request *request, int index) {
  pl_receive *self = (pl_receive *)request;
  if (!self->request.is_matched) {
    lua_pushnil(L);
    lua_pushnil(L);
  } else if (self->is_bare) {
    lua_getiuservalue(L, index, PL_KEPT);
    pl_target_finish(L, -1, &self->target, self->bytes);
    pl_push_status(L, self->from, self->bytes / pl_element_bytes(self->target.form.dtype));
  } else {
    lua_pushcfunction(L, push_value);
    lua_pushlightuserdata(L, self);
    if (lua_pcall(L, 1, 2, 0) == LUA_OK) return;
    // A damaged message would be no better the next time.
    if (lua_type(L, -1) == LUA_TSTRING && strstr(lua_tostring(L, -1), " memory"))
      give_back_message(self);
    lua_error(L);
  }
}

static void release(pl_request *request) {
  pl_receive *self = (pl_receive *)request;
  pl_message_release(&self->message);
  pl_block_release(&self->target.block);
  pl_request_drop(self->partner);
  for (pl_arrival *next; self->places; self->places = next) {
    next = self->places->next;
    free(self->places);
  }
}

const pl_request_kind pl_receive_kind = {sizeof(pl_receive), .step = step, .deliver = deliver,
                                         .release = release, .cancel = cancel};
