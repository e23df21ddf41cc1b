// Values on their way to another thread's Lua state. Functions are copied with their variables and
// the globals that they name, modules go by name, and userdata that can be shared is.
#pragma once

#include "state/serial.h"
#include "state/sharing.h"

typedef struct {
  const pl_sharing *sharing;
  void *token;
} pl_hold;

// It starts zeroed, which is a parcel of no values. Any number of threads may unpack it at once.
typedef struct {
  char *bytes;
  size_t size;
  int values, holds;
  pl_hold *hold;
  int (*kin)[2];   // see pl_parcel_note_classes; it ends with zeros
  bool can_change; // it has a table, or a function that assigns outside itself
} pl_parcel;

// `origins` is 0 or a stack index, which may hold nil. A reply that is packed with the objects of
// an unpacked parcel, and unpacked with those of the packed one or of another unpacking, has those
// in place of copies.

// Replaces the top `count` values by their objects or, if it fails, by the reason. Either way the
// parcel must be released.
bool pl_parcel_pack(lua_State *L, pl_parcel *parcel, int count, const char *subject, int origins);
// Pushes the objects and then the values. It may raise.
void pl_parcel_unpack(lua_State *L, const pl_parcel *parcel, int origins);
void pl_parcel_release(pl_parcel *parcel);

// A task's maker goes on and may change its tables, so results are copies. Only their metatables
// are the originals. The first follows packing, and the second unpacking, with the objects.
void pl_parcel_note_classes(lua_State *L, pl_parcel *parcel, int objects, int origins);
void pl_parcel_restore_classes(lua_State *L, const pl_parcel *parcel, int objects, int origins);

// ---- A change to a copy would be lost, unless it is sent back.

// The value on top is about to be stored in an upvalue of the function at `holder` or, given a
// field, in the table there. Notes that in the table at `allowed`.
void pl_allow_change(lua_State *L, int allowed, int holder, int upvalue, const char *field);
// Compares unpacked objects with their parcel. Pushes the list of allowed changes, or nil if there
// are none. For any other it pushes the variable's name and returns false. `allowed` may hold nil.
bool pl_parcel_check(lua_State *L, const pl_parcel *parcel, int objects, int allowed);
// Makes the changes to the objects that were packed.
void pl_make_changes(lua_State *L, int objects, int changes);
