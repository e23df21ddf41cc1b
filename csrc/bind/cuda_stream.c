// par.cuda.stream, par.cuda.event and par.cuda.pinned
#include "array/queued.h"
#include "bind/context.h"
#include "bind/cuda_object.h"
#include "omp/cpu.h"
#include "queue/event.h"

static const pl_class event_class, stream_class;

// ---- Events

static int event_record(lua_State *L) {
  pl_event *event = pl_check_object(L, 1, "record", &event_class);
  pl_stream own = pl_thread_stream;
  if (!lua_isnoneornil(L, 2)) pl_thread_stream = *pl_check_stream_object(L, 2, "record");
  pl_status status = pl_event_record(event);
  pl_thread_stream = own;
  pl_check(L, status);
  lua_settop(L, 1);
  return 1;
}

static int event_sync(lua_State *L) {
  pl_check(L, pl_event_sync(pl_check_object(L, 1, "sync", &event_class)));
  return 0;
}

static int event_elapsed(lua_State *L) {
  const pl_event *earlier = pl_check_object(L, 1, "elapsed", &event_class);
  double seconds = 0;
  pl_check(L, pl_event_elapsed(earlier, pl_check_object(L, 2, "elapsed", &event_class), &seconds));
  lua_pushnumber(L, seconds);
  return 1;
}

static void close_event(void *event) { pl_event_close(event); }

static void push_event_details(lua_State *L, const void *event) {
  lua_pushstring(L, ((const pl_event *)event)->is_recorded ? ", recorded" : ", not recorded");
}

static const luaL_Reg event_methods[] = {
    {"record", event_record}, {"sync", event_sync}, {"elapsed", event_elapsed}, {}};
static const pl_class event_class = {"parlua.event", "an event",  sizeof(pl_event),
                                     event_methods,  close_event, push_event_details};

static int cuda_event(lua_State *L) {
  pl_device *device = pl_opt_device(L, 1);
  pl_check(L, pl_event_open(pl_push_object(L, &event_class), device));
  return 1;
}

// ---- Streams

const pl_stream *pl_check_stream_object(lua_State *L, int index, const char *what) {
  return pl_check_object(L, index, what, &stream_class);
}

// Calls its first argument. An expression that comes back would otherwise run outside the stream.
static int call_and_compute(lua_State *L) {
  lua_call(L, lua_gettop(L) - 1, LUA_MULTRET);
  luaL_checkstack(L, LUA_MINSTACK, nullptr);
  for (int i = 1; i <= lua_gettop(L); i++) {
    pl_array *array = pl_to_handle(L, i);
    if (array && array->pending && pl_is_in_stream(array->device))
      PL_CALL(L, array->device, pl_array_eval(array));
  }
  return lua_gettop(L);
}

static int stream_run(lua_State *L) {
  const pl_stream *stream = pl_check_stream_object(L, 1, "run");
  if (!lua_isfunction(L, 2)) pl_expected(L, 2, "run", "a function");
  lua_pushcfunction(L, call_and_compute);
  lua_insert(L, 2);
  pl_call_in(L, lua_gettop(L) - 2, (pl_aside){pl_thread_keeper, *stream});
  return lua_gettop(L) - 1;
}

static int stream_sync(lua_State *L) {
  pl_check(L, pl_stream_sync(pl_check_stream_object(L, 1, "sync")));
  return 0;
}

static int stream_wait(lua_State *L) {
  const pl_stream *stream = pl_check_stream_object(L, 1, "wait");
  pl_check(L, pl_event_precede(pl_check_object(L, 2, "wait", &event_class), stream));
  return 0;
}

static void close_stream(void *stream) { pl_stream_close(stream); }

static void push_stream_details(lua_State *L, const void *stream) {
  lua_pushfstring(L, ", number %d", ((const pl_stream *)stream)->lane);
}

static const luaL_Reg stream_methods[] = {
    {"run", stream_run}, {"sync", stream_sync}, {"wait", stream_wait}, {}};
static const pl_class stream_class = {"parlua.stream", "a stream",   sizeof(pl_stream),
                                      stream_methods,  close_stream, push_stream_details};

static int cuda_stream(lua_State *L) {
  pl_device *device = pl_opt_device(L, 1);
  pl_check(L, pl_stream_open(pl_push_object(L, &stream_class), device));
  return 1;
}

// ---- Pinned arrays

static int cuda_pinned(lua_State *L) {
  pl_shape shape = pl_check_shape(L, 1);
  pl_dtype dtype = pl_opt_dtype(L, 2, PL_F64);
  pl_device *cpu = pl_cpu_device(), *gpu = pl_opt_device(L, 3);
  pl_array *array = pl_push_array(L);
  PL_CALL(L, cpu, pl_array_pinned(array, cpu, gpu, dtype, &shape));
  return 1;
}

void pl_add_streams(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"event", cuda_event}, {"stream", cuda_stream}, {"pinned", cuda_pinned}, {}};
  pl_open_class(L, &stream_class);
  pl_open_class(L, &event_class);
  luaL_setfuncs(L, functions, 0);
}
