#include "mpi/request.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

pl_request *pl_oldest_request;
unsigned pl_round;
static pl_request *newest;
// A step calls MPI, which may call pl_advance.
static bool is_stepping;

pl_request *pl_request_new(const pl_request_kind *kind, pl_comm *comm, const char *name) {
  pl_request *request = calloc(1, kind->size);
  if (!request) return nullptr;
  request->kind = kind;
  request->name = name;
  request->awaited = kind->is_collective ? PL_EVERY_RANK : MPI_PROC_NULL;
  request->comm = pl_comm_retain(comm);
  request->flights = request->few_flights;
  return request;
}

void pl_request_drop(pl_request *request) {
  if (!request) return;
  request->is_orphan = true;
  // After a failure MPI may still use the memory of what was in flight, so that is never freed.
  if (request->is_listed || request->flying > 0) return;
  if (request->kind->release) request->kind->release(request);
  if (request->flights != request->few_flights) free(request->flights);
  pl_comm_release(request->comm);
  free(request->failure);
  free(request);
}

pl_progress pl_fail_request(pl_request *request, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  free(request->failure);
  if (vasprintf(&request->failure, format, arguments) < 0) {
    request->failure = nullptr;
    request->code = MPI_ERR_NO_MEM;
  }
  va_end(arguments);
  return PL_ENDS;
}

pl_progress pl_note_code(pl_request *request, int code) {
  if (request->code == MPI_SUCCESS) request->code = code;
  return PL_GOES_ON;
}

bool pl_has_ended(pl_request *whole, const pl_request *part) {
  if (!part) return true;
  if (part->failure) pl_fail_request(whole, "%s", part->failure);
  pl_note_code(whole, part->code);
  return part->is_done;
}

bool pl_reserve_flights(pl_request *request, int count) {
  MPI_Request *room = count > 2 ? malloc((size_t)count * sizeof *room) : request->few_flights;
  if (room) request->flights = room;
  return room != nullptr;
}

// ---- Progress

static bool has_landed(pl_request *request) {
  int landed = 1;
  if (request->flying > 0)
    pl_note_code(request,
                 MPI_Testall(request->flying, request->flights, &landed, MPI_STATUSES_IGNORE));
  if (landed) request->flying = 0;
  return landed;
}

static void unlist(pl_request *request) {
  *(request->previous ? &request->previous->next : &pl_oldest_request) = request->next;
  *(request->next ? &request->next->previous : &newest) = request->previous;
  request->is_listed = false;
}

static void take_steps(pl_request *request) {
  pl_progress progress = PL_GOES_ON;
  while (progress == PL_GOES_ON && has_landed(request) && request->code == MPI_SUCCESS)
    progress = request->kind->step(request);
  if (progress != PL_ENDS && request->code == MPI_SUCCESS) return;
  request->is_done = true;
  if (request->kind->is_collective) request->comm->collectives_ended++;
  if (request->is_listed) unlist(request);
  if (request->is_orphan) pl_request_drop(request);
}

void pl_request_start(pl_request *request) {
  request->previous = newest;
  *(newest ? &newest->next : &pl_oldest_request) = request;
  newest = request;
  request->is_listed = true;
  is_stepping = true;
  take_steps(request);
  is_stepping = false;
}

void pl_advance() {
  if (is_stepping) return;
  is_stepping = true;
  pl_round++;
  for (pl_request *request = pl_oldest_request, *next; request; request = next) {
    next = request->next;
    take_steps(request);
  }
  is_stepping = false;
}

void pl_pause_requests(bool paused) { is_stepping = paused; }

void pl_request_run(lua_State *L, pl_request *request, pl_meeting meeting) {
  pl_begin_blocking(L, request->comm, meeting);
  for (take_steps(request); !request->is_done; take_steps(request)) pl_advance();
  pl_end_blocking();
}

bool pl_request_cancel(pl_request *request) {
  if (!request->is_listed || !request->kind->cancel || !request->kind->cancel(request))
    return false;
  unlist(request);
  request->is_done = true;
  return true;
}

static void end_if_forsaken(lua_State *L, pl_request *request) {
  const char *reason =
      request->is_done ? nullptr : pl_why_forsaken(request->comm, request->awaited);
  if (!reason) return;
  if (request->kind->is_collective) pl_give_up(L, reason);
  if (!pl_request_cancel(request)) unlist(request); // a send, which stays in flight
  request->is_done = true;
  pl_fail_request(request, "%s", reason);
}

void pl_request_await(lua_State *L, pl_request *request) {
  enum { PATIENCE = 100 }; // a rank's messages to itself come at once
  for (pl_vigil vigil = {}; !request->is_done;) {
    pl_advance();
    if (vigil.rounds == PATIENCE && request->is_lonely && pl_request_cancel(request))
      pl_fail_request(request, "this would wait for ever: only this rank could send the message");
    if (pl_looks_up(&vigil)) end_if_forsaken(L, request);
  }
}

// Collectives, and receives whose messages are coming in: other ranks are counting on them.
static pl_request *find_owed() {
  pl_request *request = pl_oldest_request;
  while (request && !request->kind->is_collective &&
         !(request->is_matched && request->awaited == MPI_PROC_NULL))
    request = request->next;
  return request;
}

void pl_finish_requests() {
  pl_advance();
  pl_vigil vigil = {};
  for (pl_request *owed; (owed = find_owed()); pl_advance())
    if (pl_looks_up(&vigil) && owed->kind->is_collective) end_if_forsaken(nullptr, owed);
}
