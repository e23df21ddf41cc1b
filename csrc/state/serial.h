// Lua values as bytes, for another thread or rank. Both modules link this; it needs only Lua.
//
// The values come first, and then the contents of each *object* that they reach, in the order of
// discovery. So depth costs no stack, and cycles and shared tables arrive as they left. A *dialect*
// carries whatever is not plain data. Every function here fails by raising a Lua error.
#pragma once

#include <lauxlib.h>
#include <lua.h>
#include <stdint.h>

typedef struct pl_packer pl_packer;
typedef struct pl_unpacker pl_unpacker;

// Only the first two are needed. Indices are absolute.
typedef struct {
  // Is offered each new table, function, userdata and coroutine. It writes what `unpack` needs, or
  // calls pl_pack_refuse. For a table that is to be copied it writes nothing and returns false.
  bool (*pack)(pl_packer *packer, int index);
  // Pushes that value.
  void (*unpack)(pl_unpacker *unpacker);
  // What a function holds, which may lead back to it.
  void (*pack_contents)(pl_packer *packer, int index);
  void (*unpack_contents)(pl_unpacker *unpacker, int index);
  // Without this, a table that has a metatable is refused.
  bool has_metatables;
} pl_dialect;

// ---- Packing. Embed the packer in a struct of your own to give the dialect more to work with.

struct pl_packer {
  lua_State *L;
  const pl_dialect *dialect;
  const char *subject; // what errors call the first value, as "value"
  char *bytes;         // `first`, or a userdata on the stack
  size_t size, room;
  // The stack index of a table, or of nil until there is an object. It has each object by its
  // number and each number by object. At a function's negated number the dialect may put what
  // pl_push_globals gives.
  int objects;
  int count;
  int unlisted; // the stack index of pl_pack_sole's table, until it is listed
  char first[1024];
};

// Takes two stack slots, which must stay until the bytes are done with. The caller may now write a
// header of its own.
void pl_pack_start(pl_packer *packer, lua_State *L, const pl_dialect *dialect, const char *subject);
void pl_pack_bytes(pl_packer *packer, const void *bytes, size_t size);
void pl_pack_count(pl_packer *packer, uint64_t count);
void pl_pack_value(pl_packer *packer, int index);
// Writes the objects' contents.
void pl_pack_finish(pl_packer *packer);
// Those two, for the only value. It is faster, and does not offer the dialect a plain table there.
void pl_pack_sole(pl_packer *packer, int index);
// Raises "<where it is, as value.log[2]> <complaint>" for the object that the dialect was offered.
[[noreturn]] void pl_pack_refuse(pl_packer *packer, const char *complaint);

// ---- Unpacking. The bytes are not trusted: damage is an error, and costs memory in proportion.

struct pl_unpacker {
  lua_State *L;
  const pl_dialect *dialect;
  const char *at, *end;
  int objects, count; // as a packer's, but by number only
  int filled;         // the number of the object whose contents are being read
  size_t slots;       // how many more table entries the bytes could hold
  int unlisted;       // as a packer's
  // To check objects that were unpacked from these bytes, put their table at `objects` and set
  // this. Nothing is then stored: it is called for each key of a table that has changed.
  void (*differs)(pl_unpacker *unpacker, int table, int key);
};

// Takes one stack slot. Read in the order of writing.
void pl_unpack_start(pl_unpacker *unpacker, lua_State *L, const pl_dialect *dialect,
                     const void *bytes, size_t size);
// The next `size` bytes, which may not be aligned.
const void *pl_unpack_bytes(pl_unpacker *unpacker, size_t size);
uint64_t pl_unpack_count(pl_unpacker *unpacker);
// Pushes a value. Its tables are empty until pl_unpack_finish.
void pl_unpack_value(pl_unpacker *unpacker);
void pl_unpack_finish(pl_unpacker *unpacker);
// Those two, for the only value.
void pl_unpack_sole(pl_unpacker *unpacker);
[[noreturn]] void pl_unpack_refuse(pl_unpacker *unpacker);

// Whether two values are the very same: NaN is, and 1 and 1.0 are not.
bool pl_is_same(lua_State *L, int a, int b);

// ---- names.c

// Pushes how a program reaches the value from the objects: `config.files[2]`. It starts from a
// function's variable, or else from `subject`. A `key` other than 0 is one more step.
const char *pl_push_path(lua_State *L, int objects, int value, int key, const char *subject);
