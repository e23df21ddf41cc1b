// parlua's arrays, for a C or C++ host or another Lua module. There is nothing to link to.
//
//   const parlua_api *parlua = parlua_open(L);
//   DLManagedTensor *loan = parlua->borrow(L, 1);
//   ... read or write loan->dl_tensor ...
//   loan->deleter(loan);
//
// As in Lua's own interface, a function that takes a lua_State fails by raising a Lua error.
#ifndef PARLUA_H
#define PARLUA_H

#include <dlpack/dlpack.h>

#ifdef __cplusplus
extern "C" {
#endif

#include <lauxlib.h>
#include <lua.h>

// Later versions only add to the end of parlua_api.
#define PARLUA_API_VERSION 2
#define PARLUA_API_KEY "parlua.api"

#define PARLUA_MAX_DIMS 8

// The type code of "bool", whose elements are bytes of 0 or 1. DLPack calls it kDLBool from 0.8 on.
#define PARLUA_DL_BOOL 6

// What `peek` and `hold` are asked for.
enum {
  PARLUA_READ = 1,
  PARLUA_WRITE = 2,
  PARLUA_ON_GPU = 4, // the caller can use a GPU's addresses, and the emulator's
  PARLUA_COPY = 8,
};

// It lasts as long as the process, and serves every Lua state that has loaded parlua.
typedef struct parlua_api {
  int version;

  int (*is_array)(lua_State *L, int index);

  // Pushes a row-major array with undefined contents. `device` is a name such as "cpu" or "cuda",
  // or NULL for par.device().
  void (*new_array)(lua_State *L, DLDataType dtype, int ndim, const int64_t *shape,
                    const char *device);

  // Lends the array's own elements, to read and write, once all work on them has ended. Strides
  // are always given and may be negative; `byte_offset` is 0. Arrays on "emu" appear as kDLCPU.
  //
  // Until the tensor's deleter is called the elements stay where they are, and an expression that
  // reads them takes their values as it is built. Call the deleter once, when your own GPU work on
  // them has ended: from any thread, even after the Lua state has closed.
  DLManagedTensor *(*borrow)(lua_State *L, int index);

  // Lends the array's values for reading only, row-major in the host's memory. They are a copy
  // only where the array is not laid out so already.
  DLManagedTensor *(*borrow_packed)(lua_State *L, int index);

  // ---- From version 2

  // Describes an array, or returns 0 for another value. With PARLUA_READ or PARLUA_WRITE, `data` is
  // set if the elements lie row-major in the host's memory; otherwise it is NULL. This costs less
  // than a loan, and the description lasts only until Lua or parlua next runs in this state.
  int (*peek)(lua_State *L, int index, int flags, DLTensor *tensor);

  // As borrow_packed, but the array is left free to move: the values last until it is next written.
  // With PARLUA_COPY they are always a copy. It takes PARLUA_ON_GPU too.
  DLManagedTensor *(*hold)(lua_State *L, int index, int flags);

  // Bytes of the host's memory from parlua's pool, or NULL. Any thread may call it.
  DLManagedTensor *(*allocate)(int64_t bytes);

  // Pushes a row-major array made of what `allocate` gave, or `hold` copied. That takes no copy if
  // `device` is the CPU. Call the block's deleter as before, and leave its bytes alone.
  void (*adopt)(lua_State *L, DLManagedTensor *block, DLDataType dtype, int ndim,
                const int64_t *shape, const char *device);

  // As luaL_where, for the nearest line that is not in parlua's own Lua files.
  void (*where)(lua_State *L);

  // Pushes an array over the caller's own memory, on the host or a GPU, with no copy. Strides may
  // be NULL or negative. Your own work on it must have ended whenever Lua runs, and parlua's has
  // after par.sync(). Lend a range once, and take views of that: parlua cannot tell that two lent
  // arrays overlap. An expression that reads it takes its values as it is built.
  //
  // parlua calls the deleter, if there is one, when no array uses the memory, perhaps on another
  // thread. If this raises, the tensor is still the caller's.
  void (*lend)(lua_State *L, DLManagedTensor *tensor);
} parlua_api;

// Loads parlua into the state if it is not there yet. The stack is left as it was.
static inline const parlua_api *parlua_open(lua_State *L) {
  if (lua_getfield(L, LUA_REGISTRYINDEX, PARLUA_API_KEY) == LUA_TNIL) {
    lua_getglobal(L, "require");
    lua_pushliteral(L, "parlua");
    lua_call(L, 1, 0);
    lua_pop(L, 1);
    lua_getfield(L, LUA_REGISTRYINDEX, PARLUA_API_KEY);
  }
  const parlua_api *api = (const parlua_api *)lua_touserdata(L, -1);
  lua_pop(L, 1);
  int version = api ? api->version : 0;
  if (version < PARLUA_API_VERSION)
    luaL_error(L, "expected version %d or later of parlua's C interface, got %d",
               PARLUA_API_VERSION, version);
  return api;
}

#ifdef __cplusplus
}
#endif

#endif
