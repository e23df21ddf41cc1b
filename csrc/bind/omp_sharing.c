// Arrays that several threads have. Only one thread may keep a list of a buffer's pending readers,
// so shared storage is fixed. The caller gets it back when its own references are all that remain.
#include "bind/omp.h"

#include <stdlib.h>

typedef struct {
  pl_array view;
  bool is_first; // until this, one state had all the handles
} token;

static void *hold(lua_State *L, int index) {
  pl_array *array = pl_check_array(L, index, "share");
  if (array->pending) PL_CALL(L, array->device, pl_array_eval(array));
  bool is_first = !array->storage->is_shared;
  if (is_first) {
    pl_shed_readers(L, array);
    PL_CALL(L, array->device, pl_array_fix(array));
    array->storage->is_shared = true;
  }
  token *made = malloc(sizeof *made);
  if (!made) pl_error(L, "out of memory");
  *made = (token){*array, is_first};
  pl_storage_retain(array->storage);
  return made;
}

static void push(lua_State *L, void *held) {
  pl_array *array = pl_push_array(L);
  *array = ((token *)held)->view;
  pl_storage_retain(array->storage);
}

static void release(void *held) {
  pl_array_release(&((token *)held)->view);
  free(held);
}

const pl_sharing pl_array_sharing = {hold, push, release};

static token *next_array(const pl_parcel *parcel, int *at) {
  while (*at < parcel->holds)
    if (parcel->hold[(*at)++].sharing == &pl_array_sharing) return parcel->hold[*at - 1].token;
  return nullptr;
}

void pl_count_own_handles(const pl_parcel *body) {
  token *held;
  for (int at = 0; (held = next_array(body, &at));)
    if (held->is_first) held->view.storage->at_home = held->view.storage->references;
}

void pl_count_returned_handles(const pl_parcel *reply) {
  token *held;
  for (int at = 0; (held = next_array(reply, &at));) held->view.storage->at_home++;
}

// What a module on some thread has kept stays shared.
void pl_stop_sharing(const pl_parcel *parcel) {
  token *held;
  for (int at = 0; (held = next_array(parcel, &at));) {
    pl_storage *storage = held->view.storage;
    if (storage->at_home == storage->references) {
      storage->is_shared = false;
      pl_array_unfix(&held->view);
    }
    storage->at_home = 0;
  }
}

void *pl_push_shared_object(lua_State *L, const char *name, const luaL_Reg *methods,
                            const luaL_Reg *events, const pl_sharing *sharing) {
  void **object = lua_newuserdatauv(L, sizeof *object, 2);
  *object = nullptr;
  if (pl_start_metatable(L, name)) {
    luaL_setfuncs(L, events, 0);
    pl_set_sharing(L, sharing);
    lua_newtable(L);
    luaL_setfuncs(L, methods, 0);
    lua_setfield(L, -2, "__index");
    pl_finish_metatable(L, name);
  }
  lua_setmetatable(L, -2);
  return (void *)object;
}
