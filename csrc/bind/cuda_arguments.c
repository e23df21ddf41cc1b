// Checks a launch's arguments against the kernel's signature, and packs its structs.
#include "bind/cuda_call.h"

#include <inttypes.h>
#include <string.h>

// A value on Lua's stack, and the parameter or field that it is for.
typedef struct place {
  int index, position;
  const pl_type *type;
  const struct place *outer; // what it is field `field` of, or nullptr
  unsigned field;
} place;

// ---- Types, in words

static const char *const c_types[PL_TYPE_BITS + 1] = {
    [PL_BOOL] = "bool",    [PL_I8] = "signed char",     [PL_U8] = "unsigned char",
    [PL_I16] = "short",    [PL_U16] = "unsigned short", [PL_I32] = "int",
    [PL_U32] = "unsigned", [PL_I64] = "long long",      [PL_U64] = "unsigned long long",
    [PL_F32] = "float",    [PL_F64] = "double",         [PL_PLAIN_CHAR] = "char",
    [PL_VOID] = "void",    [PL_OTHER_TYPE] = "?"};

static void add_type(luaL_Buffer *text, const pl_type *list, const pl_type *type);

static void add_types(luaL_Buffer *text, const pl_type *list, unsigned first, unsigned count) {
  for (unsigned i = 0; i < count; i++) {
    if (i) luaL_addstring(text, ", ");
    add_type(text, list, &list[first + i]);
  }
}

// The compiler gives no names, so a struct is its fields, and a pointer's target is an array.
static void add_type(luaL_Buffer *text, const pl_type *list, const pl_type *type) {
  if (type->code == PL_STRUCT) {
    luaL_addchar(text, '{');
    add_types(text, list, type->first, type->count);
    luaL_addchar(text, '}');
    return;
  }
  if (type->code == PL_C_ARRAY) {
    add_type(text, list, &list[type->first]);
    lua_pushfstring(text->L, "[%d]", (int)type->count);
    luaL_addvalue(text);
    return;
  }
  unsigned axes = type->code & PL_POINTER ? type->axes : 0;
  if (type->code & PL_CONST) luaL_addstring(text, "const ");
  luaL_addstring(text, c_types[axes ? type->element : type->code & PL_TYPE_BITS]);
  for (unsigned axis = 0; axis < axes && axis < PL_DEEPEST_AXES; axis++) {
    lua_pushfstring(text->L, "[%d]", (int)type->extent[axis]);
    luaL_addvalue(text);
  }
  if (type->code & PL_POINTER) luaL_addstring(text, " *");
}

static const char *push_types(lua_State *L, const pl_type *list, unsigned first, unsigned count) {
  luaL_Buffer text;
  luaL_buffinit(L, &text);
  luaL_addchar(&text, '(');
  add_types(&text, list, first, count);
  luaL_addchar(&text, ')');
  luaL_pushresult(&text);
  return lua_tostring(L, -1);
}

void pl_push_signature(lua_State *L, const pl_signature *signature) {
  push_types(L, signature->parameters, 0, (unsigned)signature->count);
}

static const char *push_path(lua_State *L, const call *self, const place *at) {
  luaL_checkstack(L, LUA_MINSTACK, "too deep a struct");
  if (at->outer)
    return lua_pushfstring(L, "%s[%d]", push_path(L, self, at->outer), (int)at->field + 1);
  return lua_pushfstring(L, "kernel '%s', argument %d", self->kernel->name, at->position + 1);
}

static const char *push_place(lua_State *L, const call *self, const place *at) {
  const pl_type *list = self->signature.parameters;
  const char *path = push_path(L, self, at);
  return lua_pushfstring(L, "%s %s", path, push_types(L, list, (unsigned)(at->type - list), 1));
}

const char *pl_push_place(lua_State *L, const call *self, int position) {
  return push_place(L, self,
                    &(place){.position = position, .type = &self->signature.parameters[position]});
}

[[noreturn]] static void refuse(lua_State *L, const call *self, const place *at,
                                const char *expected) {
  pl_expected(L, at->index, push_place(L, self, at), expected);
}

// ---- The device

static void meet_device(lua_State *L, call *self, int position, pl_device *device) {
  if (device == self->device) return;
  if (self->device && pl_same_device(self->device, device) != PL_OK)
    pl_error(L, "kernel '%s', argument %d: %s", self->kernel->name, position + 1, pl_message());
  self->device = device;
}

// Only lists are searched, and `budget` ends one that holds itself.
static void search(lua_State *L, call *self, int position, int index, int depth, int *budget) {
  const pl_array *array = pl_test_array(L, index);
  const pl_texture *texture = array ? nullptr : pl_test_texture(L, index);
  if (array || texture) meet_device(L, self, position, (array ? array : &texture->memory)->device);
  if (!lua_istable(L, index) || depth == 0) return;
  luaL_checkstack(L, LUA_MINSTACK, "too deep a struct");
  for (int i = 1, count = (int)lua_rawlen(L, index); i <= count && --*budget > 0; i++) {
    lua_rawgeti(L, index, i);
    search(L, self, position, lua_gettop(L), depth - 1, budget);
    lua_pop(L, 1);
  }
}

void pl_find_arrays(lua_State *L, call *self) {
  self->count = self->given = lua_gettop(L) - OPTIONS;
  if (self->count > PL_MAX_PARAMETERS)
    pl_error(L, "kernel '%s': expected at most %d arguments, got %d", self->kernel->name,
             PL_MAX_PARAMETERS, self->count);
  self->device = nullptr;
  for (int i = 0; i < self->count; i++) {
    pl_array *array = self->arguments[i].array = pl_test_array(L, FIRST_ARGUMENT + i);
    if (array)
      meet_device(L, self, i, array->device);
    else if (lua_type(L, FIRST_ARGUMENT + i) >= LUA_TTABLE)
      search(L, self, i, FIRST_ARGUMENT + i, 32, &(int){1 << 20});
  }
  if (!self->device) self->device = pl_default_device(L);
}

// ---- Pointers

[[noreturn]] static void refuse_type(lua_State *L, const call *self, const place *at) {
  pl_error(L,
           "%s: Lua cannot make a value of this type. It makes numbers, arrays, textures, and "
           "structs of up to 32 of them that have no constructor, base, union or bit-field, "
           "and no padding if any field in the source has an alignment of its own",
           push_place(L, self, at));
}

static bool has_last_axes(const pl_shape *shape, const pl_type *type) {
  int first = shape->ndim - (int)type->axes;
  for (unsigned axis = 0; first >= 0 && axis < type->axes; axis++)
    if (shape->extent[first + (int)axis] != type->extent[axis]) return false;
  return first >= 0;
}

[[noreturn]] static void refuse_array(lua_State *L, const call *self, const place *at,
                                      const pl_array *array) {
  const pl_type *type = at->type;
  if (type->size == 0 || type->axes > PL_MAX_DIMS) refuse_type(L, self, at);
  if ((type->code & PL_TYPE_BITS) == PL_VOID) refuse(L, self, at, "an array");
  const char *dtype = type->element == PL_PLAIN_CHAR ? "i8 or u8" : pl_dtype_name(type->element);
  if (type->axes == 0) refuse(L, self, at, lua_pushfstring(L, "an array of %s", dtype));
  pl_shape last = {(int)type->axes, {0}};
  for (int axis = 0; axis < last.ndim; axis++) last.extent[axis] = type->extent[axis];
  const char *wanted = lua_pushfstring(L, "an array of %s with shape {..., %s", dtype,
                                       pl_shape_format(&last).text + 1);
  if (!array) refuse(L, self, at, wanted);
  pl_error(L, "%s: expected %s, got %s with shape %s", push_place(L, self, at), wanted,
           pl_dtype_name(array->dtype), pl_shape_format(&array->layout.shape).text);
}

static inline bool fits_pointer(const pl_array *array, const pl_type *type) {
  if ((type->code & PL_TYPE_BITS) == PL_VOID) return true;
  bool same = type->element == PL_PLAIN_CHAR ? array->dtype == PL_I8 || array->dtype == PL_U8
                                             : array->dtype == type->element;
  return same && type->size > 0 && has_last_axes(&array->layout.shape, type);
}

static inline void check_pointer(lua_State *L, call *self, const place *at, argument *own) {
  pl_array *array = own->array;
  const pl_type *type = at->type;
  if (!array || !fits_pointer(array, type)) refuse_array(L, self, at, array);
  own->written = !(type->code & PL_CONST);
  // A GPU faults on a vector that is not aligned, so such a view goes the way of a strided one.
  bool aligned =
      type->axes == 0 || !array->storage || (uintptr_t)pl_array_data(array) % type->alignment == 0;
  own->dense = aligned && pl_layout_is_dense(&array->layout) ? array : nullptr;
  self->ready &= own->dense && array->storage && !(own->written && has_readers(array));
}

// ---- Numbers and textures

[[noreturn]] static void refuse_number(lua_State *L, const call *self, const place *at,
                                       pl_dtype type) {
  if (type == PL_BOOL) refuse(L, self, at, "true or false");
  if (pl_is_float(type))
    refuse(L, self, at, type == PL_F32 ? "a number that f32 holds" : "a number");
  char range[96];
  snprintf(range, sizeof range, "a whole number from %" PRId64 " to %" PRIu64 "%s",
           pl_dtypes[type].min, pl_dtypes[type].max, type == PL_U64 ? ", or a texture" : "");
  refuse(L, self, at, range);
}

// To the compiler a cudaTextureObject_t is an unsigned long long.
static inline void check_number(lua_State *L, call *self, const place *at, argument *own) {
  pl_dtype type = pl_element_dtype(at->type), given;
  pl_scalar value;
  if (pl_to_scalar(L, at->index, &value, &given) && (given == PL_BOOL) == (type == PL_BOOL) &&
      pl_scalar_fits(value, given, type)) {
    own->number = pl_scalar_cast(value, given, type);
    return;
  }
  if (type != PL_U64 || !(own->texture = pl_test_texture(L, at->index)))
    refuse_number(L, self, at, type);
  own->number.u64 = own->texture->handle;
  own->array = own->dense = &own->texture->memory;
  self->ready = false;
}

static inline void start_argument(argument *own, int position) {
  own->dense = nullptr;
  own->texture = nullptr;
  own->written = own->owns_copy = false;
  own->position = position;
  own->value = &own->number;
}

static inline bool is_single(const pl_type *type) {
  return type->code & PL_POINTER || type->code <= PL_PLAIN_CHAR;
}

static inline void check_single(lua_State *L, call *self, const place *at, argument *own) {
  if (at->type->code & PL_POINTER)
    check_pointer(L, self, at, own);
  else
    check_number(L, self, at, own);
}

// ---- Structs

static void pack_single(lua_State *L, call *self, const place *at, char *bytes) {
  argument own = {.array = pl_test_array(L, at->index), .position = at->position, .value = bytes};
  check_single(L, self, at, &own);
  if (!(at->type->code & PL_POINTER)) memcpy(bytes, &own.number, at->type->size);
  if (!own.array) return;
  if (self->count == PL_MAX_PARAMETERS)
    pl_error(L, "kernel '%s': expected at most %d arguments and arrays in structs, got more",
             self->kernel->name, PL_MAX_PARAMETERS);
  meet_device(L, self, at->position, own.array->device);
  self->arguments[self->count++] = own;
}

static void check_length(lua_State *L, const call *self, const place *at) {
  int wanted = (int)at->type->count, keys = 0;
  bool is_table = lua_istable(L, at->index);
  if (is_table)
    for (lua_pushnil(L); lua_next(L, at->index); lua_pop(L, 1)) keys++;
  if (is_table && keys == wanted && lua_rawlen(L, at->index) == (size_t)wanted) return;
  const char *expected = lua_pushfstring(L, "a list of its %d %s in order", wanted,
                                         at->type->code == PL_STRUCT ? "fields" : "elements");
  if (!is_table) refuse(L, self, at, expected);
  pl_error(L, "%s: expected %s, got %s %d", push_place(L, self, at), expected,
           lua_rawlen(L, at->index) == (size_t)keys ? "a list of"
                                                    : "a table with other keys, in all",
           keys);
}

static void pack(lua_State *L, call *self, const place *at, char *bytes) {
  const pl_type *type = at->type, *fields = &self->signature.parameters[type->first];
  luaL_checkstack(L, LUA_MINSTACK, "too deep a struct");
  if (type->code == PL_OTHER_TYPE) refuse_type(L, self, at);
  check_length(L, self, at);
  for (unsigned i = 0; i < type->count; i++) {
    lua_rawgeti(L, at->index, i + 1);
    bool is_field = type->code == PL_STRUCT;
    place inner = {lua_gettop(L), at->position, is_field ? &fields[i] : fields, at, i};
    size_t offset = is_field ? fields[i].offset : (size_t)i * (type->size / type->count);
    (is_single(inner.type) ? pack_single : pack)(L, self, &inner, bytes + offset);
    lua_pop(L, 1);
  }
}

static void check_struct(lua_State *L, call *self, const place *at, argument *own) {
  size_t step = at->type->alignment, room = at->type->size + step;
  char *bytes = memset(lua_newuserdatauv(L, room, 0), 0, room);
  own->value = bytes + -(uintptr_t)bytes % step;
  pack(L, self, at, own->value);
}

void pl_check_arguments(lua_State *L, call *self) {
  int wanted = self->signature.count;
  if (self->given != wanted)
    pl_error(L, "kernel '%s': expected %d argument%s %s, got %d", self->kernel->name, wanted,
             wanted == 1 ? "" : "s", push_types(L, self->signature.parameters, 0, (unsigned)wanted),
             self->given);
  self->ready = true;
  for (int i = 0; i < wanted; i++) {
    place at = {.index = FIRST_ARGUMENT + i, .position = i, .type = &self->signature.parameters[i]};
    start_argument(&self->arguments[i], i);
    if (is_single(at.type))
      check_single(L, self, &at, &self->arguments[i]);
    else
      check_struct(L, self, &at, &self->arguments[i]);
  }
}
