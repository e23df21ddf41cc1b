// par.atomic in the interpreter. Compiled code has its own form of each.
#include "array/queued.h"
#include "bind/compiled.h"

enum { ARRAY = 1, INDEX, VALUE, REPLACEMENT };

// Pushes the element's new value, from the old one on top of the stack.
typedef void updater(lua_State *L, pl_dtype type);

// Stores `value` if the element is still `*old`, and otherwise puts what it is there.
static pl_status swap(pl_array *element, pl_scalar *old, pl_scalar value, bool *swapped) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  PL_TRY(pl_array_will_write(element));
  if (element->device->addressable) {
    if (pl_uses_queues()) PL_TRY(pl_array_await(element, true));
    *swapped = pl_scalar_swap(pl_array_data(element), pl_dtype_size(element->dtype), old, value);
    return PL_OK;
  }
  pl_scalar expected = *old;
  pthread_mutex_lock(&lock);
  pl_status status = pl_array_get(element, element->layout.offset, old);
  *swapped = old->u64 == expected.u64;
  if (status == PL_OK && *swapped) status = pl_array_set(element, element->layout.offset, value);
  pthread_mutex_unlock(&lock);
  return status;
}

static pl_scalar as_element(lua_State *L, int index, pl_dtype dtype) {
  pl_scalar value;
  pl_dtype type;
  if (!pl_to_scalar(L, index, &value, &type))
    pl_expected(L, index, "value", "a number or a boolean");
  return pl_scalar_cast(value, type, dtype);
}

static int update(lua_State *L, updater *next) {
  pl_array element = pl_check_indexed_element(L);
  pl_scalar old = {}; // a guess, which a swap that fails puts right
  for (bool swapped = false; !swapped;) {
    lua_settop(L, REPLACEMENT);
    pl_push_scalar(L, old, element.dtype);
    next(L, element.dtype);
    PL_CALL(L, element.device, swap(&element, &old, as_element(L, -1, element.dtype), &swapped));
  }
  pl_push_scalar(L, old, element.dtype);
  return 1;
}

static void push_operand(lua_State *L, pl_dtype type) {
  if (type == PL_BOOL) pl_expected(L, ARRAY, "array", "an array of numbers");
  pl_check_number(L, VALUE, "value");
  lua_pushvalue(L, VALUE);
}

static void next_sum(lua_State *L, pl_dtype type) {
  push_operand(L, type);
  lua_arith(L, LUA_OPADD);
}

static void next_least(lua_State *L, pl_dtype type) {
  push_operand(L, type);
  if (!lua_compare(L, -1, -2, LUA_OPLT)) lua_pop(L, 1);
}

static void next_greatest(lua_State *L, pl_dtype type) {
  push_operand(L, type);
  if (!lua_compare(L, -2, -1, LUA_OPLT)) lua_pop(L, 1);
}

static void next_given(lua_State *L, pl_dtype type) { lua_pushvalue(L, VALUE); }

static void next_if_expected(lua_State *L, pl_dtype type) {
  as_element(L, REPLACEMENT, type);
  pl_push_scalar(L, as_element(L, VALUE, type), type);
  lua_pushvalue(L, lua_rawequal(L, -1, -2) ? REPLACEMENT : -2);
}

static int atomic_add(lua_State *L) { return update(L, next_sum); }
static int atomic_min(lua_State *L) { return update(L, next_least); }
static int atomic_max(lua_State *L) { return update(L, next_greatest); }
static int atomic_exchange_value(lua_State *L) { return update(L, next_given); }
static int atomic_cas(lua_State *L) { return update(L, next_if_expected); }

const luaL_Reg pl_atomic_functions[] = {{"add", atomic_add}, {"min", atomic_min},
                                        {"max", atomic_max}, {"exchange", atomic_exchange_value},
                                        {"cas", atomic_cas}, {}};
