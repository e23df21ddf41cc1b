// The recording behind par.profile. lua/parlua/perf makes its report.
#include "bind/context.h"

#include "queue/trace.h"
#include "queue/work.h"

#include <string.h>

const char *pl_origin_text(const char *file, int line, const char *call) {
  char text[sizeof(pl_site) + 64];
  snprintf(text, sizeof text, "%s:%d\n%s", file, line, call);
  return pl_trace_text(text);
}

static const char *locate(void *context) {
  lua_State *L = context;
  lua_Debug frame, called;
  int level = pl_user_frame(L, 0, &frame);
  if (level < 0) return pl_trace_text("\n");
  bool is_named = level > 0 && lua_getstack(L, level - 1, &called) &&
                  lua_getinfo(L, "n", &called) && called.name &&
                  strcmp(called.namewhat, "metamethod") != 0;
  return pl_origin_text(frame.short_src, frame.currentline, is_named ? called.name : "");
}

pl_tracer pl_tracer_for(lua_State *L, pl_trace *trace, int thread) {
  return (pl_tracer){trace, thread, locate, L, .bytes = -1};
}

static void set_number(lua_State *L, const char *key, double value) {
  lua_pushnumber(L, value);
  lua_setfield(L, -2, key);
}

static void set_integer(lua_State *L, const char *key, int64_t value) {
  lua_pushinteger(L, value);
  lua_setfield(L, -2, key);
}

static void push_row(lua_State *L, const pl_trace_row *row) {
  lua_createtable(L, 0, 8);
  size_t line = strrchr(row->origin, '\n') ? (size_t)(strrchr(row->origin, '\n') - row->origin) : 0;
  lua_pushlstring(L, row->origin, line);
  lua_setfield(L, -2, "line");
  lua_pushstring(L, row->origin + line + (*row->origin != 0));
  lua_setfield(L, -2, "call");
  lua_pushstring(L, row->kind);
  lua_setfield(L, -2, "kind");
  lua_pushstring(L, row->device ? row->device->name : nullptr);
  lua_setfield(L, -2, "device");
  set_integer(L, "count", row->count);
  set_integer(L, "bytes", row->bytes);
  set_number(L, "seconds", row->seconds);
}

// Gives the rows and the spans.
static int push_trace(lua_State *L) {
  enum { TRACE = 1, ROW_BY_ADDRESS, ROWS, SPANS };
  pl_trace *trace = lua_touserdata(L, TRACE);
  pl_check(L, pl_trace_end(trace));
  for (int i = ROW_BY_ADDRESS; i <= SPANS; i++) lua_newtable(L);
  const pl_trace_row *row;
  for (int i = 0; (row = pl_trace_row_at(trace, i)); i++) {
    push_row(L, row);
    lua_pushvalue(L, -1);
    lua_rawsetp(L, ROW_BY_ADDRESS, row);
    lua_rawseti(L, ROWS, i + 1);
  }
  int count;
  const pl_trace_span *span = pl_trace_spans(trace, &count);
  for (int i = 1; i <= count; i++, span++) {
    lua_createtable(L, 0, 6);
    lua_rawgetp(L, ROW_BY_ADDRESS, span->row);
    lua_setfield(L, -2, "row");
    set_number(L, "start", span->start);
    set_number(L, "seconds", span->seconds);
    set_integer(L, "bytes", span->bytes);
    set_integer(L, span->lane < 0 ? "thread" : "stream",
                span->lane < 0 ? span->thread : span->lane);
    lua_rawseti(L, SPANS, i);
  }
  return 2;
}

// Calls the function, and gives the rows, the spans, and the tasks' totals if there were any.
static int run_traced(lua_State *L) {
  if (pl_is_tracing()) pl_error(L, "profile: another profile is being taken");
  pl_check(L, pl_refuse_recording("take a profile"));
  lua_settop(L, 1);
  pl_trace *trace = pl_trace_new();
  if (!trace) pl_error(L, "out of memory");
  pl_thread_tracer = pl_tracer_for(L, trace, 0);
  pl_task_totals tasks = {};
  pl_context_of(L)->task_totals = &tasks;
  int status = lua_pcall(L, 0, 0, 0);
  pl_context_of(L)->task_totals = nullptr;
  pl_thread_tracer = (pl_tracer){};
  if (status == LUA_OK) {
    lua_pushcfunction(L, push_trace);
    lua_pushlightuserdata(L, trace);
    status = lua_pcall(L, 1, 2, 0);
  }
  pl_trace_free(trace);
  if (status != LUA_OK) return lua_error(L);
  if (tasks.count == 0) return 2;
  lua_newtable(L);
  set_integer(L, "count", tasks.count);
  set_number(L, "work", tasks.work);
  set_number(L, "critical_path", tasks.critical_path);
  return 3;
}

// Takes a kind, a start by par.clock, and bytes.
static int note(lua_State *L) {
  if (pl_is_tracing())
    pl_trace_note(nullptr, luaL_checkstring(L, 1), luaL_checknumber(L, 2), luaL_checkinteger(L, 3));
  return 0;
}

// Takes a pipeline stage's number, and its start by par.clock.
int pl_note_stage(lua_State *L) {
  if (!pl_is_tracing()) return 0;
  const char *origin = lua_pushfstring(L, "\nstage %I", luaL_checkinteger(L, 1));
  pl_trace_note(pl_trace_text(origin), "stage", luaL_checknumber(L, 2), 0);
  return 0;
}

static int write_file(lua_State *L) {
  size_t size;
  const char *path = pl_check_text(L, 1, "path"), *text = luaL_checklstring(L, 2, &size);
  pl_check(L, pl_file_write(path, text, size));
  return 0;
}

int pl_open_profiling(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"run", run_traced}, {"note", note}, {"write_file", write_file}, {}};
  luaL_newlib(L, functions);
  return 1;
}
