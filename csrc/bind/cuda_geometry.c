// The options of a launch: grid, block, threads and shared.
#include "bind/cuda.h"

#include <inttypes.h>
#include <string.h>

// Every GPU since 2012 has these limits.
static const int64_t max_grid[3] = {INT32_MAX, 65535, 65535}, max_block[3] = {1024, 1024, 64};

static inline int64_t check_size(lua_State *L, const char *what) {
  lua_Integer size = pl_check_integer(L, -1, what);
  if (size < 0 || size > PL_MAX_ELEMENTS) pl_expected(L, -1, what, "a size from 0 to 2^56");
  return size;
}

static bool check_switch(lua_State *L, const char *what) {
  if (!lua_isboolean(L, -1)) pl_expected(L, -1, what, "true or false");
  return lua_toboolean(L, -1);
}

// Reads the value on top of the stack.
static void read_sizes(lua_State *L, const char *what, int64_t sizes[3]) {
  sizes[1] = sizes[2] = 1;
  if (lua_type(L, -1) == LUA_TNUMBER) {
    sizes[0] = check_size(L, what);
    return;
  }
  int count = lua_istable(L, -1) ? pl_check_list(L, -1, what, 3) : 0;
  if (count == 0) pl_expected(L, -1, what, "a number, or a list of 1 to 3 numbers");
  for (int axis = 0; axis < count; axis++) {
    lua_rawgeti(L, -1, axis + 1);
    sizes[axis] = check_size(L, what);
    lua_pop(L, 1);
  }
}

// One pass over the table, as a launch has no time for more.
void pl_check_launch_options(lua_State *L, int index, pl_launch_options *options) {
  static const char *const known[] = {"grid",   "block", "threads", "shared",
                                      "stream", "check", nullptr};
  if (!lua_istable(L, index))
    pl_expected(L, index, "launch", "options such as {threads = n} or {grid = g, block = b} first");
  options->grid[0] = options->block[0] = options->threads[0] = -1;
  options->shared = 0;
  options->has_stream = false;
  options->check = -1;
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
    size_t length = 0;
    const char *key = lua_type(L, -2) == LUA_TSTRING ? lua_tolstring(L, -2, &length) : "";
#define IS(name) (length == sizeof name - 1 && memcmp(key, name, sizeof name - 1) == 0)
    if (IS("grid"))
      read_sizes(L, key, options->grid);
    else if (IS("block"))
      read_sizes(L, key, options->block);
    else if (IS("threads"))
      read_sizes(L, key, options->threads);
    else if (IS("shared"))
      options->shared = check_size(L, key);
    else if (IS("stream"))
      options->has_stream = true;
    else if (IS("check"))
      options->check = check_switch(L, key);
    else
      pl_check_options(L, index, known);
#undef IS
  }
  bool has_grid = options->grid[0] >= 0, has_threads = options->threads[0] >= 0;
  if (has_grid == has_threads || (has_grid && options->block[0] < 0))
    pl_error(L, "launch: expected either threads, or grid and block, got %s",
             has_threads ? "threads and grid"
             : has_grid  ? "grid alone"
                         : "neither");
}

// Up to 256 threads, with a whole warp along x where the other axes need room.
static void choose_block(const int64_t threads[3], int64_t most, int64_t block[3]) {
  int64_t room = pl_min(256, most);
  for (int axis = 0; axis < 3; axis++) {
    bool more_axes = (axis < 1 && threads[1] > 1) || (axis < 2 && threads[2] > 1);
    int64_t share = !more_axes ? max_block[axis] : axis == 0 ? PL_WARP_SIZE : 4;
    block[axis] = pl_max(1, pl_min(threads[axis], pl_min(room, share)));
    room /= block[axis];
  }
}

static inline void check_limits(lua_State *L, const char *kernel, const char *what,
                                const int64_t sizes[3], int64_t least, const int64_t most[3]) {
  for (int axis = 0; axis < 3; axis++)
    if (sizes[axis] < least || sizes[axis] > most[axis])
      pl_error(L, "kernel '%s': expected a %s of %" PRId64 " to %" PRId64 " along %c, got %" PRId64,
               kernel, what, least, most[axis], "xyz"[axis], sizes[axis]);
}

bool pl_check_geometry(lua_State *L, pl_launch_options *options, const char *kernel,
                       const pl_signature *signature, pl_geometry *geometry) {
  int64_t *grid = options->grid, *block = options->block;
  if (block[0] < 0) choose_block(options->threads, signature->max_threads, block);
  check_limits(L, kernel, "block", block, 1, max_block);
  if (block[0] * block[1] * block[2] > signature->max_threads)
    pl_error(L, "kernel '%s': expected at most %u threads in a block, got %" PRId64, kernel,
             signature->max_threads, block[0] * block[1] * block[2]);
  if (grid[0] < 0)
    for (int axis = 0; axis < 3; axis++) {
      int64_t threads = options->threads[axis];
      grid[axis] = threads == 1 ? 1 : pl_ceil_div(threads, block[axis]); // dividing is slow
    }
  check_limits(L, kernel, "grid", grid, 0, max_grid);
  if (options->shared > signature->max_shared)
    pl_error(L, "kernel '%s': expected at most %u bytes of dynamic shared memory, got %" PRId64,
             kernel, signature->max_shared, options->shared);
  for (int axis = 0; axis < 3; axis++) {
    geometry->grid[axis] = (unsigned)grid[axis];
    geometry->block[axis] = (unsigned)block[axis];
  }
  geometry->shared = (unsigned)options->shared;
  geometry->options = nullptr;
  return grid[0] && grid[1] && grid[2];
}
