// The request object: wait, test, close, and their forms for lists.
#include "mpi/arguments.h"
#include "mpi/request.h"

#include <stdlib.h>

#define REQUEST_TYPE "parlua.request"

// The user values of a handle, after PL_KEPT.
enum { FIRST_RESULT = 2, SECOND_RESULT };

// Its address marks a handle, as a communicator's is marked.
static const char handle_tag;

typedef struct {
  const void *tag;
  pl_request *request; // nullptr once the results are in the user values
  enum { OPEN, DETACHED, DELIVERED, FAILED, CLOSED } state;
} handle;

pl_request *pl_push_request(lua_State *L, const pl_request_kind *kind, pl_comm *comm,
                            const char *name) {
  handle *made = lua_newuserdatauv(L, sizeof *made, SECOND_RESULT);
  *made = (handle){.tag = &handle_tag};
  luaL_setmetatable(L, REQUEST_TYPE);
  made->request = pl_request_new(kind, comm, name);
  if (!made->request) pl_mpi_error(L, "%s: out of memory", name);
  return made->request;
}

static void let_go(handle *self, int state) {
  pl_request_drop(self->request);
  self->request = nullptr;
  self->state = state;
}

pl_request *pl_take_request(lua_State *L, int index) {
  handle *self = lua_touserdata(L, index);
  pl_request *request = self->request;
  self->request = nullptr;
  self->state = DETACHED;
  return request;
}

void pl_check_outcome(lua_State *L, pl_request *request) {
  if (request->failure) {
    const char *text = lua_pushstring(L, request->failure);
    free(request->failure);
    request->failure = nullptr;
    pl_mpi_error(L, "%s: %s", request->name, text);
  }
  pl_mpi_check(L, request->code);
}

void pl_push_results(lua_State *L, int index) {
  handle *self = lua_touserdata(L, index);
  if (self->state == FAILED) pl_mpi_error(L, "the request has already failed");
  if (self->state == CLOSED) pl_mpi_error(L, "the request has been closed");
  if (self->state == OPEN) {
    pl_request *request = self->request;
    pl_request_await(L, request);
    self->state = FAILED; // unless nothing below raises
    pl_check_outcome(L, request);
    if (request->kind->deliver) {
      int top = lua_gettop(L);
      request->kind->deliver(L, request, index);
      lua_setiuservalue(L, index, SECOND_RESULT);
      lua_setiuservalue(L, index, FIRST_RESULT);
      lua_settop(L, top);
    }
  }
  let_go(self, DELIVERED);
  lua_getiuservalue(L, index, FIRST_RESULT);
  lua_getiuservalue(L, index, SECOND_RESULT);
}

static bool is_done(const handle *self) { return !self->request || self->request->is_done; }

static handle *to_handle(lua_State *L, int index) {
  handle *found = lua_touserdata(L, index);
  return found && lua_rawlen(L, index) == sizeof *found && found->tag == &handle_tag ? found
                                                                                     : nullptr;
}

static handle *check_handle(lua_State *L) {
  handle *self = to_handle(L, 1);
  if (!self)
    pl_mpi_error(L, "expected a request, got %s; call methods with a colon, as request:wait()",
                 luaL_typename(L, 1));
  return self;
}

static int request_wait(lua_State *L) {
  check_handle(L);
  pl_mpi_check_usable(L);
  pl_push_results(L, 1);
  return 2;
}

static int request_test(lua_State *L) {
  const handle *self = check_handle(L);
  pl_mpi_check_usable(L);
  pl_advance();
  lua_pushboolean(L, is_done(self));
  if (!is_done(self)) return 1;
  pl_push_results(L, 1);
  return 3;
}

static int request_cancel(lua_State *L) {
  handle *self = check_handle(L);
  pl_mpi_check_usable(L);
  bool is_cancelled = self->request && pl_request_cancel(self->request);
  if (is_cancelled) let_go(self, CLOSED);
  lua_pushboolean(L, is_cancelled);
  return 1;
}

// It does not cancel, or the collector's timing would decide who gets a message.
static int request_collect(lua_State *L) {
  handle *self = check_handle(L);
  if (pl_may_release(L)) let_go(self, CLOSED);
  return 0;
}

static int request_close(lua_State *L) {
  handle *self = check_handle(L);
  if (self->request && pl_mpi_is_usable() && pl_may_release(L)) pl_request_cancel(self->request);
  return request_collect(L);
}

static int request_tostring(lua_State *L) {
  static const char *const states[] = {"pending", "done", "done", "failed", "closed"};
  const handle *self = check_handle(L);
  lua_pushfstring(L, "request (%s)",
                  states[self->state == OPEN && is_done(self) ? DELIVERED : self->state]);
  return 1;
}

// ---- Lists

static handle *push_member(lua_State *L, lua_Integer position) {
  lua_rawgeti(L, 1, position);
  handle *member = to_handle(L, -1);
  if (!member) {
    int index = lua_gettop(L);
    pl_mpi_expected(L, index, lua_pushfstring(L, "requests[%I]", position), "a request");
  }
  return member;
}

static lua_Integer check_requests(lua_State *L) {
  if (!lua_istable(L, 1)) pl_mpi_expected(L, 1, "requests", "a list of requests");
  lua_Integer count = (lua_Integer)lua_rawlen(L, 1);
  lua_settop(L, 1);
  if (count > 0) pl_mpi_check_usable(L);
  return count;
}

static int wait_all(lua_State *L) {
  lua_Integer count = check_requests(L);
  for (lua_Integer i = 1; i <= count; i++, lua_pop(L, 1)) push_member(L, i);
  lua_newtable(L);
  lua_newtable(L);
  for (lua_Integer i = 1; i <= count; i++, lua_settop(L, 3)) {
    push_member(L, i);
    pl_push_results(L, 4);
    lua_rawseti(L, 3, i);
    lua_rawseti(L, 2, i);
  }
  return 2;
}

// Gives the position of a request to wait for, which is then on top; 0 if none is left, or -1.
static lua_Integer find_ready(lua_State *L, lua_Integer count, bool looks_up) {
  lua_Integer hopeless = 0;
  bool has_hope = false;
  for (lua_Integer i = 1; i <= count; i++, lua_pop(L, 1)) {
    const handle *member = push_member(L, i);
    if (member->state > DETACHED) continue;
    if (is_done(member)) return i;
    const pl_request *request = member->request;
    has_hope = has_hope || !(request->is_lonely ||
                             (looks_up && pl_why_forsaken(request->comm, request->awaited)));
    hopeless = i;
  }
  if (has_hope) return -1;
  if (hopeless) push_member(L, hopeless);
  return hopeless;
}

static int wait_any(lua_State *L) {
  lua_Integer count = check_requests(L), ready;
  if (count > 0) pl_advance();
  for (pl_vigil vigil = {}; (ready = find_ready(L, count, pl_looks_up(&vigil))) < 0;) pl_advance();
  if (ready == 0) {
    lua_pushnil(L);
    return 1;
  }
  lua_pushinteger(L, ready);
  pl_push_results(L, 2);
  return 3;
}

void pl_open_requests(lua_State *L) {
  static const luaL_Reg functions[] = {{"waitall", wait_all}, {"waitany", wait_any}, {}};
  static const luaL_Reg methods[] = {{"wait", request_wait},
                                     {"test", request_test},
                                     {"cancel", request_cancel},
                                     {"close", request_close},
                                     {}};
  static const luaL_Reg metamethods[] = {
      {"__gc", request_collect}, {"__close", request_close}, {"__tostring", request_tostring}, {}};
  luaL_setfuncs(L, functions, 0);
  if (pl_start_metatable(L, REQUEST_TYPE)) {
    luaL_setfuncs(L, metamethods, 0);
    luaL_newlib(L, methods);
    lua_setfield(L, -2, "__index");
    pl_finish_metatable(L, REQUEST_TYPE);
  }
  lua_pop(L, 1);
}
