// Work that takes several calls of MPI's. A request moves on with no Lua state at hand, whenever
// this thread waits or tests; only its result is made in Lua.
#pragma once

#include "mpi/farewell.h"

typedef struct pl_request pl_request;

typedef enum { PL_GOES_ON, PL_STALLS, PL_ENDS } pl_progress;

typedef struct {
  size_t size; // of the struct that begins with the request
  // Is called whenever nothing is in flight. It must not block unless the request is unlisted.
  pl_progress (*step)(pl_request *request);
  // Pushes two values. The request's handle is at `index`.
  void (*deliver)(lua_State *L, pl_request *request, int index);
  void (*release)(pl_request *request);
  // For a receive: gives it up, unless a message has been matched.
  bool (*cancel)(pl_request *request);
  bool is_collective; // these take turns on their communicator, and are finished before MPI is
} pl_request_kind;

struct pl_request {
  const pl_request_kind *kind;
  const char *name; // of the method, for errors
  pl_comm *comm;
  pl_request *previous, *next; // on the process's list, in the order of starting
  MPI_Request *flights, few_flights[2];
  int flying;
  int awaited;   // the rank that it may be waiting for, as pl_why_forsaken takes it
  int code;      // MPI's first failure
  char *failure; // or another
  bool is_listed, is_done;
  bool is_matched; // a receive whose message has begun to come
  bool is_orphan;  // no handle refers to it, so it is freed when it ends
  bool is_lonely;  // only this rank could send what it waits for
};

// A handle keeps one Lua value for `deliver`, as this user value.
enum { PL_KEPT = 1 };

// ---- request.c

// Zeroed, or nullptr where memory has run out.
pl_request *pl_request_new(const pl_request_kind *kind, pl_comm *comm, const char *name);
// Frees it now, or when it ends.
void pl_request_drop(pl_request *request);

// Ends it with an error. Takes the formats of printf.
__attribute__((format(printf, 2, 3))) pl_progress pl_fail_request(pl_request *request,
                                                                  const char *format, ...);
// Notes the code of a call that a step has made.
pl_progress pl_note_code(pl_request *request, int code);
// Whether a request that `whole` waits for has ended, or is nullptr. Its failure becomes the
// whole's.
bool pl_has_ended(pl_request *whole, const pl_request *part);
// Makes room for more than two flights at once.
bool pl_reserve_flights(pl_request *request, int count);
static inline MPI_Request *pl_new_flight(pl_request *request) {
  request->flights[request->flying] = MPI_REQUEST_NULL;
  return &request->flights[request->flying++];
}

// Lists it, and takes its first steps.
void pl_request_start(pl_request *request);
// Takes all the steps of a collective that is not listed, and may block.
void pl_request_run(lua_State *L, pl_request *request, pl_meeting meeting);
// Ends it with an error if it would wait for ever.
void pl_request_await(lua_State *L, pl_request *request);
bool pl_request_cancel(pl_request *request);

// Moves every listed request on as far as it can go now.
void pl_advance();
// How many times that has begun.
extern unsigned pl_round;
// While they are paused, that does nothing.
void pl_pause_requests(bool paused);
// Comes before MPI ends.
void pl_finish_requests();

extern pl_request *pl_oldest_request;
static inline bool pl_has_requests() { return pl_oldest_request != nullptr; }
// Whether a blocking call of MPI's would leave no request unattended.
static inline bool pl_may_block() { return pl_mpi.calls_back || !pl_has_requests(); }

// ---- wait.c: handles

// Pushes the handle of a new request.
pl_request *pl_push_request(lua_State *L, const pl_request_kind *kind, pl_comm *comm,
                            const char *name);
// Waits for the handle's request, and pushes its two results or raises its error.
void pl_push_results(lua_State *L, int index);
// Raises the error of a request that is done, if it has one.
void pl_check_outcome(lua_State *L, pl_request *request);
// Takes the request, if there still is one. Its handle then counts as done, with no results.
pl_request *pl_take_request(lua_State *L, int index);
// Sets the functions on lists of requests in the table on top.
void pl_open_requests(lua_State *L);
