// par.cuda.graph
#include "array/queued.h"
#include "bind/context.h"
#include "bind/cuda_object.h"
#include "omp/cpu.h"
#include "queue/graph.h"

// Its user value is the set of Lua objects that its launches need.
typedef struct {
  pl_device *device;
  pl_graph *graph;
} handle;

// The registry's key for that set, while the graph is recorded.
static const char anchors_key;
static const char made_key; // and for the weak set of arrays made meanwhile
static const pl_class graph_class;

void pl_anchor_in_graph(lua_State *L) {
  int top = lua_gettop(L);
  luaL_checkstack(L, 3, nullptr);
  lua_rawgetp(L, LUA_REGISTRYINDEX, &anchors_key);
  for (int i = 1; i <= top && lua_istable(L, -1); i++) {
    if (!lua_isuserdata(L, i) && !lua_istable(L, i)) continue;
    lua_pushvalue(L, i);
    lua_pushboolean(L, true);
    lua_rawset(L, -3);
  }
  lua_pop(L, 1);
}

void pl_note_made_in_graph(lua_State *L) {
  luaL_checkstack(L, 4, nullptr);
  pl_push_weak_table(L, &made_key);
  lua_pushvalue(L, -2);
  lua_pushboolean(L, true);
  lua_rawset(L, -3);
  lua_pop(L, 1);
}

static bool was_made_in_graph(lua_State *L, int index) {
  luaL_checkstack(L, 4, nullptr);
  lua_pushvalue(L, index);
  pl_push_weak_table(L, &made_key);
  lua_insert(L, -2);
  bool found = lua_rawget(L, -2) != LUA_TNIL;
  lua_pop(L, 2);
  return found;
}

void pl_enlist_in_graph(lua_State *L, int index) {
  pl_array *array = pl_to_handle(L, index);
  if (array->storage || !was_made_in_graph(L, index))
    PL_CALL(L, array->device, pl_array_enlist(array));
}

// Calls its argument. Expressions that outlive the call are results, which each launch renews.
static int record(lua_State *L) {
  lua_call(L, 0, 0);
  lua_gc(L, LUA_GCCOLLECT);
  pl_push_weak_table(L, &made_key);
  for (lua_pushnil(L); lua_next(L, 1); lua_pop(L, 1)) {
    pl_array *array = pl_to_handle(L, -2);
    if (array->pending) PL_CALL(L, array->device, pl_array_eval(array));
  }
  return 0;
}

static void forget(lua_State *L, const void *key) {
  lua_pushnil(L);
  lua_rawsetp(L, LUA_REGISTRYINDEX, key);
}

static int graph_launch(lua_State *L) {
  static const char *const known[] = {"stream", nullptr};
  const handle *self = pl_check_object(L, 1, "launch", &graph_class);
  pl_check_options(L, 2, known);
  pl_stream own = pl_thread_stream;
  if (pl_push_option(L, 2, "stream")) pl_thread_stream = *pl_check_stream_object(L, -1, "stream");
  pl_status status = pl_graph_launch(self->graph);
  pl_thread_stream = own;
  pl_check(L, status);
  return 0;
}

static void close_graph(void *self) { pl_graph_free(((handle *)self)->graph); }

static void push_details(lua_State *L, const void *self) {
  int steps = pl_graph_steps(((const handle *)self)->graph);
  lua_pushfstring(L, ", %d step%s", steps, steps == 1 ? "" : "s");
}

static const luaL_Reg methods[] = {{"launch", graph_launch}, {}};
static const pl_class graph_class = {"parlua.graph", "a graph",   sizeof(handle),
                                     methods,        close_graph, push_details};

static int cuda_graph(lua_State *L) {
  if (!lua_isfunction(L, 1)) pl_expected(L, 1, "graph", "a function");
  lua_settop(L, 1);
  handle *self = pl_push_object(L, &graph_class);
  pl_check(L, pl_graph_new(&self->graph));
  self->device = pl_cpu_device();
  lua_newtable(L);
  lua_pushvalue(L, -1);
  lua_setiuservalue(L, 2, 1);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &anchors_key);

  lua_pushcfunction(L, record);
  lua_pushvalue(L, 1);
  pl_thread_keeper = pl_graph_keeper(self->graph);
  int status = lua_pcall(L, 1, 0, 0);
  pl_thread_keeper = nullptr;
  forget(L, &anchors_key);
  forget(L, &made_key);
  if (status != LUA_OK) {
    close_graph(self); // now, so that its arrays are not fixed until a collection
    self->device = nullptr;
    lua_error(L);
  }
  self->device = pl_graph_device(self->graph) ? pl_graph_device(self->graph) : pl_default_device(L);
  return 1;
}

void pl_add_graphs(lua_State *L) {
  pl_open_class(L, &graph_class);
  lua_pushcfunction(L, cuda_graph);
  lua_setfield(L, -2, "graph");
}
