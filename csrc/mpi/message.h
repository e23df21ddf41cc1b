// A Lua value as it travels: a small *envelope*, and then its *parts* under the same tag, which MPI
// keeps in order. The envelope has a header and the serialised value. Each large array is a part,
// sent from where it lies. If the serialised value is large too, it is the last part.
#pragma once

#include "mpi/buffer.h"
#include "state/serial.h"

// Open MPI sends this much without waiting for the receiver.
enum { PL_ENVELOPE_BYTES = 4000 };

typedef struct {
  uint64_t magic; // tells it from bare elements
  int64_t count;  // for the status
  int64_t parts;
} pl_header;

// It owns all that it points to. Bare elements are one part with no envelope.
typedef struct {
  char *envelope;
  int size; // of the envelope
  int parts, room;
  pl_block **part;
} pl_message;

void pl_message_release(pl_message *message);
// For one more part. False where memory has run out.
bool pl_message_make_room(pl_message *message);
// Takes over the block. False where it is nullptr, or memory has run out.
bool pl_message_add(pl_message *message, pl_block *block);
bool pl_message_set_envelope(pl_message *message, const char *bytes, int size);

// Whether these bytes, which are not trusted, are an envelope.
bool pl_read_header(const char *bytes, int64_t size, pl_header *header);
// Pushes the value. Its large arrays are made of the parts themselves.
void pl_push_message(lua_State *L, pl_message *message);

// A value that has been serialised, on the Lua stack and the C stack.
typedef struct {
  pl_packer packer;
  int arrays; // the stack index of a list of the large ones
  int parts;
} pl_parcel;

// Takes three stack slots. `subject` names the value in errors.
void pl_parcel_pack(pl_parcel *parcel, lua_State *L, int index, const char *subject);
// Whether the packer's bytes are a whole message as they stand.
static inline bool pl_parcel_is_small(const pl_parcel *parcel) {
  return parcel->parts == 0 && parcel->packer.size <= PL_ENVELOPE_BYTES;
}
// Fills an empty message. `flags` are those of parlua's `hold`.
void pl_parcel_seal(pl_parcel *parcel, int flags, bool needs_part, pl_message *message);

// Both of those, leaving the stack as it was.
void pl_message_pack(lua_State *L, int index, const char *subject, int flags, pl_message *message);
