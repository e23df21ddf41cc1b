// The collector sees an array as a small handle, so it is run here by the bytes that arrays hold.
#include "bind/context.h"
#include "core/keeper.h"
#include "core/stats.h"

// A full collection costs about as much as moving 32 bytes for each byte of the Lua heap on a CPU,
// and 1,024 on a GPU.
static int64_t collection_cost(lua_State *L, const pl_device *device) {
  return (int64_t)lua_gc(L, LUA_GCCOUNT) * 1024 * (device->addressable ? 32 : 1024);
}

// Less growth than this is not worth any collection.
static int64_t least_growth(const pl_device *device) {
  return device->addressable ? 4 << 20 : pl_min(128 << 20, device->memory / 32);
}

// False too inside a finalizer, where the collector cannot run.
static bool is_collecting(lua_State *L) { return lua_gc(L, LUA_GCISRUNNING) == 1; }

void pl_push_weak_table(lua_State *L, const void *key) {
  if (lua_rawgetp(L, LUA_REGISTRYINDEX, key) != LUA_TNIL) return;
  lua_pop(L, 1);
  lua_newtable(L);
  lua_pushliteral(L, "k");
  lua_setfield(L, -2, "__mode");
  lua_newtable(L);
  lua_insert(L, -2);
  lua_setmetatable(L, -2);
  lua_pushvalue(L, -1);
  lua_rawsetp(L, LUA_REGISTRYINDEX, key);
}

static const char possible_hoarders;

void pl_note_expression(lua_State *L, pl_context *context, int index, const pl_array *array) {
  context->expressions++;
  context->moved_at_expression =
      atomic_load_explicit(&pl_stats[PL_BYTES_MOVED], memory_order_relaxed);
  if (!pl_array_may_hoard(array)) return;
  index = lua_absindex(L, index);
  pl_push_weak_table(L, &possible_hoarders);
  lua_pushvalue(L, index);
  lua_pushboolean(L, true);
  lua_rawset(L, -3);
  lua_pop(L, 1);
}

// Just after a full collection, an expression that is still pending is one that the program holds.
static void compute_hoarders(lua_State *L) {
  pl_push_weak_table(L, &possible_hoarders);
  for (lua_pushnil(L); lua_next(L, -2);) {
    pl_array *array = pl_to_handle(L, -2);
    pl_array_stop_hoarding(array);
    lua_pop(L, 1);
    if (array->pending) continue;
    lua_pushvalue(L, -1);
    lua_pushnil(L);
    lua_rawset(L, -4);
  }
  lua_pop(L, 1);
}

static void collect_fully(lua_State *L) {
  luaL_checkstack(L, 4, nullptr);
  if (lua_gc(L, LUA_GCCOLLECT) == 0) compute_hoarders(L);
  pl_context *context = pl_context_of(L);
  context->heap_after_full = lua_gc(L, LUA_GCCOUNT);
  const pl_device *device;
  for (int i = 0; (device = pl_device_at(i)); i++)
    context->mark[i].after_step = context->mark[i].after_full = device->pool.in_use;
}

void pl_pace(lua_State *L, pl_device *device) {
  int64_t in_use = device->pool.in_use;
  if (in_use < least_growth(device)) return;
  pl_context *context = pl_context_of(L);
  int64_t *after_step = &context->mark[device->index].after_step;
  int64_t *after_full = &context->mark[device->index].after_full;
  *after_step = pl_min(*after_step, in_use);
  *after_full = pl_min(*after_full, in_use);
  if (in_use - *after_step < least_growth(device) || !is_collecting(L)) return;

  // Steps never free a handle that has grown old. A full collection does, and is due when it is
  // cheap beside the work since the last one, or when arrays have doubled and outweigh the heap.
  int64_t growth = in_use - *after_full, heap = (int64_t)lua_gc(L, LUA_GCCOUNT) * 1024;
  if (growth >= collection_cost(L, device) || growth >= pl_max(*after_full, 2 * heap)) {
    collect_fully(L);
  } else {
    lua_gc(L, LUA_GCSTEP, 0);
    *after_step = device->pool.in_use;
  }
}

// Lua's incremental collector runs finalizers more slowly than a loop can make handles, so the
// heap would grow without end.
void pl_pace_handles(lua_State *L, pl_context *context) {
  enum { SLACK = 256 }; // KiB
  if (!is_collecting(L)) return;
  int heap = lua_gc(L, LUA_GCCOUNT);
  if (heap < context->heap_after_full) context->heap_after_full = heap;
  if (heap - context->heap_after_full < context->heap_after_full + SLACK) return;
  lua_gc(L, LUA_GCCOLLECT); // runs the finalizers; only the next collection frees their handles
  collect_fully(L);
}

void pl_shed_readers(lua_State *L, const pl_array *array) {
  enum { SMALL_HEAP = 4 << 10 }; // KiB
  if (!array->storage || !array->storage->buffer->readers || !is_collecting(L)) return;
  // The readers that outlived one collection would outlive those of a whole loop of writes.
  pl_context *context = pl_context_of(L);
  if (context->shed.buffer == array->storage->buffer &&
      context->shed.expressions == context->expressions && !pl_is_recording())
    return;
  context->shed.buffer = array->storage->buffer;
  context->shed.expressions = context->expressions;
  // A loop's last expression is young, so a step may free it while its buffer is in the cache.
  int64_t bytes = pl_array_bytes(array), cost = collection_cost(L, array->device);
  if (bytes >= cost / (array->device->addressable ? 32 : 8)) lua_gc(L, LUA_GCSTEP, 0);
  if (!array->storage || !array->storage->buffer->readers) return;
  // A graph would repeat the copy at every launch.
  if (bytes >= cost || (pl_is_recording() && lua_gc(L, LUA_GCCOUNT) < SMALL_HEAP)) collect_fully(L);
}

void pl_reclaim(lua_State *L) {
  // Lua drops a finalizer that it has no memory to call. A call leaves it a spare frame for those.
  luaL_checkstack(L, 2 * LUA_MINSTACK, nullptr);
  pl_call_nothing(L);
  collect_fully(L);
  pl_device *device;
  for (int i = 0; (device = pl_device_at(i)); i++) pl_pool_trim(device);
}
