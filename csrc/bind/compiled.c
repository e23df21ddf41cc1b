// From a translation to a kernel that has run.
#include "bind/compiled.h"

#include "core/keeper.h"
#include "omp/cpu.h"
#include "state/parcel.h"

#include <string.h>

void pl_check_lua_function(lua_State *L, int index, const char *what) {
  if (!lua_isfunction(L, index)) pl_expected(L, index, what, "a function");
}

bool pl_opt_single(lua_State *L, int index) {
  static const char *const names[] = {"f64", "f32", nullptr};
  if (!pl_push_option(L, index, "float")) return false;
  bool single = pl_check_choice(L, -1, "float", names);
  lua_pop(L, 1);
  return single;
}

// From the very generator that the function calls, so that math.randomseed repeats a run.
static uint64_t draw_seed(lua_State *L, const pl_compiled *compiled) {
  int random = 0;
  while (compiled->found[random].guard.sort != PL_IS_BUILTIN ||
         compiled->found[random].guard.builtin != PL_BUILTIN_RANDOM)
    random++;
  lua_pushvalue(L, compiled->base + random);
  lua_pushinteger(L, 0);
  lua_call(L, 1, 1);
  uint64_t seed = (uint64_t)lua_tointeger(L, -1);
  lua_pop(L, 1);
  return seed;
}

static pl_array *accessed_array(lua_State *L, const pl_compiled *compiled, int index) {
  const pl_capture *capture = &compiled->translation->capture[index];
  return capture->read || capture->written ? pl_test_array(L, compiled->base + index) : nullptr;
}

static bool hold_the_same(const pl_array *a, const pl_array *b) {
  return a->dtype == b->dtype && pl_shape_equal(&a->layout.shape, &b->layout.shape) &&
         memcmp(pl_array_data(a), pl_array_data(b), (size_t)pl_array_bytes(a)) == 0;
}

// Replaces the array at `index`, which holds a table's numbers, by one on the device. A small
// table keeps its latest copy, as sending one takes longer than a small kernel.
static pl_array *move_table(lua_State *L, int index, int table, pl_device *device) {
  static const char copies;
  pl_array *numbers = pl_test_array(L, index), *moved = nullptr;
  bool keeps = pl_array_bytes(numbers) <= 64 << 10 && !pl_is_recording();
  int top = lua_gettop(L);
  pl_push_weak_table(L, &copies);
  lua_pushvalue(L, table);
  if (keeps && lua_rawget(L, -2) == LUA_TTABLE) {
    lua_rawgeti(L, -1, 1);
    lua_rawgeti(L, -2, 2);
    // While the state closes, a finalizer may find these released.
    const pl_array *sent = pl_to_handle(L, -2);
    moved = pl_to_handle(L, -1);
    if (!sent->storage || !moved->storage || moved->device != device ||
        !hold_the_same(sent, numbers))
      moved = nullptr;
  }
  if (!moved) {
    moved = pl_push_array(L);
    PL_CALL(L, device, pl_array_copy(moved, numbers, device));
    lua_pushvalue(L, table);
    lua_createtable(L, 2, 0);
    for (int i = 1; i <= 2; i++) {
      lua_pushvalue(L, i == 1 ? index : -3);
      lua_rawseti(L, -2, i);
    }
    if (keeps)
      lua_rawset(L, top + 1);
    else
      lua_pop(L, 2);
  }
  lua_replace(L, index);
  lua_settop(L, top);
  return moved;
}

// Computes the arrays, and moves those made from tables to the device.
static void gather_arrays(lua_State *L, pl_compiled *compiled, pl_device *device) {
  pl_array **arrays = compiled->array;
  const pl_translation *translation = compiled->translation;
  for (int i = 0; i < translation->captures; i++) {
    arrays[i] = accessed_array(L, compiled, i);
    if (!arrays[i] || translation->capture[i].origin == PL_FROM_ELEMENTS) continue;
    if (!device) device = arrays[i]->device;
    pl_check(L, pl_same_device(device, arrays[i]->device));
  }
  compiled->device = device = device ? device : pl_cpu_device();
  for (int i = 0; i < translation->captures; i++) {
    if (!arrays[i]) continue;
    if (arrays[i]->pending) PL_CALL(L, device, pl_array_eval(arrays[i]));
    if (arrays[i]->device != device)
      arrays[i] = move_table(L, compiled->base + i, compiled->base + translation->capture[i].parent,
                             device);
    compiled->found[i].layout = &arrays[i]->layout;
    compiled->found[i].identity = arrays[i]->storage;
  }
}

void pl_bind(lua_State *L, pl_compiled *compiled, pl_device *device, const pl_shape *shape) {
  pl_translation *translation = compiled->translation;
  pl_array **arrays = compiled->array;
  gather_arrays(L, compiled, device);
  device = compiled->device;

  pl_call *call = &compiled->call;
  *call = (pl_call){compiled->found, .watch = pl_watch_hook(L)};
  for (int axis = 0; shape && axis < shape->ndim; axis++) call->extent[axis] = shape->extent[axis];
  for (int i = 0; !device->addressable && i < translation->captures; i++)
    call->is_contended |= translation->capture[i].written && arrays[i]->storage->is_shared;
  if (translation->is_random) call->seed = draw_seed(L, compiled);
  pl_bound_routine *bound = &compiled->bound;
  pl_check(L, pl_fit(translation, call, &bound->routine));
  if (bound->routine->traits & PL_ASKS && !device->addressable)
    pl_error(L,
             "the functions of par.omp need CPU arrays, but these are on %s; write par.use \"cpu\"",
             device->name);

  // Readying one array may move another's storage, so addresses come last.
  for (int i = 0; i < translation->captures; i++) {
    if (!translation->capture[i].written) continue;
    pl_shed_readers(L, arrays[i]);
    PL_CALL(L, device, pl_array_will_write(arrays[i]));
  }
  for (int i = 0; i < translation->captures; i++)
    if (arrays[i]) compiled->found[i].data = pl_array_data(arrays[i]);
  // A finalizer may have run this function meanwhile, and replaced the routine.
  pl_check(L, pl_fit(translation, call, &bound->routine));
  pl_call_scalars(translation, call, bound->scalar);
  for (int i = 0; i < bound->routine->scalars; i++) {
    int capture = pl_scalar_array(translation, i);
    bound->array[i] = capture < 0 ? nullptr : arrays[capture];
    bound->written[i] = capture >= 0 && translation->capture[capture].written;
  }
}

static void write_outcome(lua_State *L, const pl_compiled *compiled, const pl_outcome *outcome,
                          const pl_scalar *fields, int allowed) {
  if (outcome->when >= 0 && fields[outcome->when].i64 < 0) return;
  pl_push_scalar(L, pl_scalar_load(&fields[outcome->field], outcome->type), outcome->type);
  if (outcome->combine != PL_OP_COUNT) {
    lua_pushvalue(L, compiled->base + outcome->capture);
    lua_arith(L, outcome->combine == PL_OP_ADD   ? LUA_OPADD
                 : outcome->combine == PL_OP_MUL ? LUA_OPMUL
                                                 : LUA_OPBXOR);
  }
  const pl_capture *variable = &compiled->translation->capture[outcome->capture];
  int holder = compiled->base + variable->parent;
  const char *field = variable->origin == PL_FROM_UPVALUE ? nullptr : variable->name;
  if (allowed) pl_allow_change(L, allowed, holder, (int)variable->index, field);
  if (field)
    lua_setfield(L, holder, field);
  else
    lua_setupvalue(L, holder, (int)variable->index);
}

void pl_write_outcomes(lua_State *L, const pl_compiled *compiled, const pl_scalar *fields,
                       int allowed) {
  const pl_translation *translation = compiled->translation;
  for (int i = 0; i < translation->outcomes; i++)
    write_outcome(L, compiled, &translation->outcome[i], fields, allowed);
}

void pl_run_bound_loop(lua_State *L, pl_compiled *compiled, const pl_shape *shape,
                       pl_dealing dealing) {
  if (pl_shape_size(shape) == 0) return;
  pl_scalar fields[PL_MAX_FIELDS];
  int threads = (int)pl_max(dealing.threads, pl_cpu_threads());
  pl_check(L, pl_run_loop(compiled->device, &compiled->bound, shape, dealing, threads, fields));
  pl_write_outcomes(L, compiled, fields, 0);
}
