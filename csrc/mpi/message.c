#include "mpi/message.h"

#include "mpi/arguments.h"

#include <limits.h>
#include <stdckdint.h>
#include <stdlib.h>
#include <string.h>

// Its last digit is the version of the format.
#define MAGIC UINT64_C(0xf7a16c7072e19d01)

// Up to this size an array lies among the serialised bytes.
enum { SMALL_ARRAY = PL_ENVELOPE_BYTES - 128 };

void pl_message_release(pl_message *message) {
  for (int i = 0; i < message->parts; i++) pl_block_release(&message->part[i]);
  free(message->part);
  free(message->envelope);
  *message = (pl_message){};
}

bool pl_message_make_room(pl_message *message) {
  if (message->parts < message->room) return true;
  int room = 2 * message->room + 1;
  pl_block **larger = realloc(message->part, (size_t)room * sizeof *larger);
  if (!larger) return false;
  message->part = larger;
  message->room = room;
  return true;
}

bool pl_message_add(pl_message *message, pl_block *block) {
  if (block && !pl_message_make_room(message)) pl_block_release(&block);
  if (block) message->part[message->parts++] = block;
  return block != nullptr;
}

bool pl_message_set_envelope(pl_message *message, const char *bytes, int size) {
  message->envelope = malloc((size_t)size);
  message->size = size;
  return message->envelope && memcpy(message->envelope, bytes, (size_t)size);
}

// ---- The dialect: arrays, and nothing else

static void pack_small_array(pl_packer *packer, int index, size_t bytes) {
  char elements[SMALL_ARRAY];
  DLTensor tensor;
  pl_mpi.arrays->peek(packer->L, index, PARLUA_READ, &tensor);
  if (!tensor.data) {
    pl_block *block = pl_mpi.arrays->hold(packer->L, index, 0);
    tensor.data = memcpy(elements, pl_block_data(block), bytes);
    pl_block_release(&block);
  }
  pl_pack_bytes(packer, tensor.data, bytes);
}

static bool pack_array(pl_packer *packer, int index) {
  lua_State *L = packer->L;
  pl_parcel *parcel = (pl_parcel *)packer;
  DLTensor tensor;
  if (lua_istable(L, index)) return false;
  if (!pl_mpi.arrays->peek(L, index, 0, &tensor)) {
    bool is_named = luaL_getmetafield(L, index, "__name") == LUA_TSTRING;
    pl_pack_refuse(packer,
                   lua_pushfstring(L,
                                   "is a %s, which cannot be sent; expected a number, a "
                                   "boolean, a string, a table or an array",
                                   is_named ? lua_tostring(L, -1) : luaL_typename(L, index)));
  }
  const uint8_t head[] = {tensor.dtype.code, tensor.dtype.bits, (uint8_t)tensor.ndim};
  pl_pack_bytes(packer, head, sizeof head);
  for (int axis = 0; axis < tensor.ndim; axis++)
    pl_pack_count(packer, (uint64_t)tensor.shape[axis]);
  int64_t bytes = pl_tensor_bytes(&tensor);
  if (bytes <= SMALL_ARRAY) {
    pack_small_array(packer, index, (size_t)bytes);
    return true;
  }
  if (parcel->parts == 0) {
    lua_newtable(L);
    lua_replace(L, parcel->arrays);
  }
  lua_pushvalue(L, index);
  lua_rawseti(L, parcel->arrays, ++parcel->parts);
  return true;
}

typedef struct {
  pl_unpacker unpacker;
  pl_message *message;
  int used, arrays; // parts
} reader;

// Gives the array's bytes. parlua checks the type and the shape again when it adopts them.
static int64_t unpack_form(pl_unpacker *unpacker, pl_form *form) {
  const uint8_t *head = pl_unpack_bytes(unpacker, 3);
  *form = (pl_form){.dtype = {head[0], head[1], 1}, .ndim = head[2]};
  if (form->ndim > PARLUA_MAX_DIMS) pl_unpack_refuse(unpacker);
  int64_t bytes = pl_element_bytes(form->dtype);
  for (int axis = 0; axis < form->ndim; axis++) {
    uint64_t extent = pl_unpack_count(unpacker);
    if (extent > INT64_MAX || ckd_mul(&bytes, bytes, (int64_t)extent)) pl_unpack_refuse(unpacker);
    form->shape[axis] = (int64_t)extent;
  }
  return bytes;
}

// Where a small array's block waits, so that an error does not lose it.
static thread_local pl_block *in_hand;

static void unpack_array(pl_unpacker *unpacker) {
  reader *self = (reader *)unpacker;
  pl_form form;
  int64_t bytes = unpack_form(unpacker, &form);
  pl_block **block = &in_hand;
  if (bytes <= SMALL_ARRAY) {
    const void *elements = pl_unpack_bytes(unpacker, (size_t)bytes);
    pl_block_release(block);
    *block = pl_mpi.arrays->allocate(bytes);
    if (!*block) pl_mpi_error(unpacker->L, "out of memory");
    memcpy(pl_block_data(*block), elements, (size_t)bytes);
  } else {
    if (self->used == self->arrays) pl_unpack_refuse(unpacker);
    block = &self->message->part[self->used++];
    if (pl_block_bytes(*block) != bytes) pl_unpack_refuse(unpacker);
  }
  pl_push_block(unpacker->L, *block, &form, nullptr);
  pl_block_release(&in_hand);
}

static const pl_dialect dialect = {.pack = pack_array, .unpack = unpack_array};

// ---- Sending

void pl_parcel_pack(pl_parcel *parcel, lua_State *L, int index, const char *subject) {
  pl_header header = {.magic = MAGIC, .count = 1};
  DLTensor tensor;
  index = lua_absindex(L, index);
  if (lua_isuserdata(L, index) && pl_mpi.arrays->peek(L, index, 0, &tensor))
    header.count = pl_count_elements(tensor.ndim, tensor.shape);
  lua_pushnil(L);
  parcel->arrays = lua_gettop(L);
  parcel->parts = 0;
  pl_pack_start(&parcel->packer, L, &dialect, subject);
  pl_pack_bytes(&parcel->packer, &header, sizeof header);
  pl_pack_sole(&parcel->packer, index);
}

static bool add_body(const pl_packer *packer, pl_message *message) {
  size_t size = packer->size - sizeof(pl_header);
  pl_block *body = pl_mpi.arrays->allocate((int64_t)size);
  if (body) memcpy(pl_block_data(body), packer->bytes + sizeof(pl_header), size);
  return pl_message_add(message, body);
}

void pl_parcel_seal(pl_parcel *parcel, int flags, bool needs_part, pl_message *message) {
  pl_packer *packer = &parcel->packer;
  lua_State *L = packer->L;
  bool fits = true;
  for (int i = 1; i <= parcel->parts && fits; i++, lua_pop(L, 1)) {
    lua_rawgeti(L, parcel->arrays, i);
    fits = pl_message_add(message, pl_mpi.arrays->hold(L, -1, flags));
  }
  bool is_apart = packer->size > PL_ENVELOPE_BYTES || (needs_part && parcel->parts == 0);
  if (is_apart && fits) fits = add_body(packer, message);
  int64_t parts = message->parts;
  memcpy(packer->bytes + offsetof(pl_header, parts), &parts, sizeof parts);
  int size = (int)(is_apart ? sizeof(pl_header) : packer->size);
  if (!fits || !pl_message_set_envelope(message, packer->bytes, size))
    pl_mpi_error(L, "out of memory for a message");
}

void pl_message_pack(lua_State *L, int index, const char *subject, int flags, pl_message *message) {
  int top = lua_gettop(L);
  pl_parcel parcel;
  pl_parcel_pack(&parcel, L, index, subject);
  pl_parcel_seal(&parcel, flags, false, message);
  lua_settop(L, top);
}

// ---- Receiving

bool pl_read_header(const char *bytes, int64_t size, pl_header *header) {
  if (size < (int64_t)sizeof *header || size > PL_ENVELOPE_BYTES) return false;
  memcpy(header, bytes, sizeof *header);
  return header->magic == MAGIC && header->parts >= 0 && header->parts < INT_MAX / 2;
}

void pl_push_message(lua_State *L, pl_message *message) {
  reader self = {.message = message, .arrays = message->parts};
  const char *body = message->envelope + sizeof(pl_header);
  size_t size = (size_t)message->size - sizeof(pl_header);
  if (size == 0 && message->parts > 0) {
    const pl_block *last = message->part[--self.arrays];
    body = pl_block_data(last);
    size = (size_t)pl_block_bytes(last);
  }
  pl_unpack_start(&self.unpacker, L, &dialect, body, size);
  pl_unpack_sole(&self.unpacker);
  if (self.unpacker.at != self.unpacker.end || self.used != self.arrays)
    pl_unpack_refuse(&self.unpacker);
  lua_remove(L, -2);
}
