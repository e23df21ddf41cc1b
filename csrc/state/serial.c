#include "state/serial.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

typedef enum {
  NIL, // as a key, it ends a table's entries
  IS_FALSE,
  IS_TRUE,
  INTEGER,
  FLOAT,
  STRING,
  TABLE,
  FOREIGN, // the dialect's
  SEEN,
  NEXT_INDEX, // a key: one more than the last such
} tag;

enum { STACK_NEEDED = LUA_MINSTACK };

// Gives the value on top the next number. Plain numbers and strings cost no table.
static int list_object(lua_State *L, int objects, int *count, int keys) {
  if (*count == INT_MAX) luaL_error(L, "expected at most %d tables, got more", INT_MAX);
  if (lua_isnil(L, objects)) {
    lua_createtable(L, 8, keys);
    lua_replace(L, objects);
  }
  lua_pushvalue(L, -1);
  lua_rawseti(L, objects, ++*count);
  return *count;
}

// A table that the dialect carries has no contents to follow.
static void mark_foreign(lua_State *L, int objects, int number) {
  lua_pushboolean(L, true);
  lua_rawseti(L, objects, -number);
}

static bool is_foreign(lua_State *L, int objects, int number) {
  bool is_marked = lua_rawgeti(L, objects, -number) != LUA_TNIL;
  lua_pop(L, 1);
  return is_marked;
}

bool pl_is_same(lua_State *L, int a, int b) {
  if (lua_type(L, a) != LUA_TNUMBER || lua_type(L, b) != LUA_TNUMBER) return lua_rawequal(L, a, b);
  lua_Number x = lua_tonumber(L, a), y = lua_tonumber(L, b);
  return lua_isinteger(L, a) == lua_isinteger(L, b) &&
         (lua_rawequal(L, a, b) || (x != x && y != y));
}

// ---- Packing

void pl_pack_start(pl_packer *packer, lua_State *L, const pl_dialect *dialect,
                   const char *subject) {
  luaL_checkstack(L, STACK_NEEDED, nullptr);
  lua_pushnil(L);
  lua_pushnil(L);
  packer->L = L;
  packer->dialect = dialect;
  packer->subject = subject;
  packer->bytes = packer->first;
  packer->size = 0;
  packer->room = sizeof packer->first;
  packer->objects = lua_gettop(L);
  packer->count = 0;
  packer->unlisted = 0;
}

static __attribute__((noinline)) void grow(pl_packer *packer, size_t more) {
  size_t room = 2 * packer->room + more;
  packer->bytes = memcpy(lua_newuserdatauv(packer->L, room, 0), packer->bytes, packer->size);
  packer->room = room;
  lua_replace(packer->L, packer->objects - 1);
}

void pl_pack_bytes(pl_packer *packer, const void *bytes, size_t size) {
  if (size > packer->room - packer->size) grow(packer, size);
  memcpy(packer->bytes + packer->size, bytes, size);
  packer->size += size;
}

// Seven bits a byte, the lowest first.
void pl_pack_count(pl_packer *packer, uint64_t count) {
  enum { LONGEST = 10 };
  if (packer->room - packer->size < LONGEST) grow(packer, LONGEST);
  unsigned char *at = (unsigned char *)packer->bytes + packer->size;
  for (; count >= 128; count >>= 7) *at++ = (unsigned char)(count | 128);
  *at++ = (unsigned char)count;
  packer->size = (size_t)((char *)at - packer->bytes);
}

void pl_pack_refuse(pl_packer *packer, const char *complaint) {
  lua_State *L = packer->L;
  lua_rawgeti(L, packer->objects, packer->count);
  luaL_error(L, "%s %s", pl_push_path(L, packer->objects, lua_gettop(L), 0, packer->subject),
             complaint);
  abort(); // Lua does not declare that it never returns
}

static bool is_index(lua_State *L, int key, lua_Integer index) {
  return lua_isinteger(L, key) && lua_tointeger(L, key) == index;
}

// The sizes spare the other side from growing the table.
static void pack_table_sizes(pl_packer *packer, int table) {
  lua_State *L = packer->L;
  if (!packer->dialect->has_metatables && lua_getmetatable(L, table))
    pl_pack_refuse(packer, "has a metatable, which cannot be sent");
  lua_Integer listed = 0, others = 0;
  for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1))
    *(is_index(L, -2, listed + 1) ? &listed : &others) += 1;
  pl_pack_count(packer, TABLE);
  pl_pack_count(packer, (uint64_t)listed);
  pl_pack_count(packer, (uint64_t)others);
}

static void list_sole_table(pl_packer *packer) {
  lua_pushvalue(packer->L, packer->unlisted);
  lua_pushinteger(packer->L, list_object(packer->L, packer->objects, &packer->count, 4));
  lua_rawset(packer->L, packer->objects);
  packer->unlisted = 0;
}

static void pack_object(pl_packer *packer, int index) {
  lua_State *L = packer->L;
  if (packer->unlisted) list_sole_table(packer);
  lua_pushvalue(L, index);
  if (packer->count > 0) {
    lua_rawget(L, packer->objects);
    lua_Integer seen = lua_tointeger(L, -1);
    lua_copy(L, index, -1);
    if (seen > 0) {
      lua_pop(L, 1);
      pl_pack_count(packer, SEEN);
      pl_pack_count(packer, (uint64_t)seen);
      return;
    }
  }
  int number =
      list_object(L, packer->objects, &packer->count, packer->dialect->pack_contents ? 16 : 4);
  lua_pushinteger(L, number);
  lua_rawset(L, packer->objects);

  size_t before = packer->size;
  pl_pack_count(packer, FOREIGN);
  if (!packer->dialect->pack(packer, index)) {
    packer->size = before;
    pack_table_sizes(packer, index);
  } else if (lua_istable(L, index)) {
    mark_foreign(L, packer->objects, number);
  }
}

void pl_pack_value(pl_packer *packer, int index) {
  lua_State *L = packer->L;
  switch (lua_type(L, index)) {
  case LUA_TNONE:
  case LUA_TNIL: pl_pack_count(packer, NIL); break;
  case LUA_TBOOLEAN: pl_pack_count(packer, lua_toboolean(L, index) ? IS_TRUE : IS_FALSE); break;
  case LUA_TNUMBER:
    if (lua_isinteger(L, index)) {
      lua_Integer value = lua_tointeger(L, index);
      pl_pack_count(packer, INTEGER);
      pl_pack_count(packer, value < 0 ? ~((uint64_t)value << 1) : (uint64_t)value << 1);
    } else {
      pl_pack_count(packer, FLOAT);
      pl_pack_bytes(packer, &(lua_Number){lua_tonumber(L, index)}, sizeof(lua_Number));
    }
    break;
  case LUA_TSTRING: {
    size_t size;
    const char *text = lua_tolstring(L, index, &size);
    pl_pack_count(packer, STRING);
    pl_pack_count(packer, size);
    pl_pack_bytes(packer, text, size);
    break;
  }
  default: pack_object(packer, lua_absindex(L, index));
  }
}

// Gives how many of them are not part of its list.
static lua_Integer pack_entries(pl_packer *packer, int table) {
  lua_State *L = packer->L;
  lua_Integer listed = 0, others = 0;
  for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1)) {
    if (is_index(L, -2, listed + 1)) {
      listed++;
      pl_pack_count(packer, NEXT_INDEX);
    } else {
      others++;
      pl_pack_value(packer, -2);
    }
    pl_pack_value(packer, -1);
  }
  pl_pack_count(packer, NIL);
  if (!packer->dialect->has_metatables) return others;
  if (!lua_getmetatable(L, table)) lua_pushnil(L);
  pl_pack_value(packer, -1);
  lua_pop(L, 1);
  return others;
}

static void pack_contents(pl_packer *packer, int done) {
  lua_State *L = packer->L;
  int top = lua_gettop(L);
  for (; done < packer->count; done++, lua_settop(L, top)) {
    int type = lua_rawgeti(L, packer->objects, done + 1);
    if (type == LUA_TTABLE && !is_foreign(L, packer->objects, done + 1))
      pack_entries(packer, top + 1);
    else if (type == LUA_TFUNCTION && packer->dialect->pack_contents)
      packer->dialect->pack_contents(packer, top + 1);
  }
}

void pl_pack_finish(pl_packer *packer) { pack_contents(packer, 0); }

// The table of objects would cost more than all the rest of a small record, so it waits for a
// second object. The entries are walked once, and the size of one byte is filled in afterwards.
void pl_pack_sole(pl_packer *packer, int index) {
  lua_State *L = packer->L;
  int top = lua_gettop(L);
  bool is_plain_table = lua_istable(L, index) && !lua_getmetatable(L, index);
  lua_settop(L, top);
  if (is_plain_table) {
    packer->unlisted = lua_absindex(L, index);
    pl_pack_count(packer, TABLE);
    pl_pack_count(packer, lua_rawlen(L, index));
    size_t place = packer->size;
    pl_pack_count(packer, 0);
    lua_Integer others = pack_entries(packer, packer->unlisted);
    packer->bytes[place] = (char)(others < 127 ? others : 127);
  } else {
    pl_pack_value(packer, index);
  }
  pack_contents(packer, is_plain_table);
}

// ---- Unpacking

void pl_unpack_start(pl_unpacker *unpacker, lua_State *L, const pl_dialect *dialect,
                     const void *bytes, size_t size) {
  luaL_checkstack(L, STACK_NEEDED, nullptr);
  lua_pushnil(L);
  *unpacker = (pl_unpacker){
      L, dialect, bytes, (const char *)bytes + size, lua_gettop(L), .slots = size / 2};
}

void pl_unpack_refuse(pl_unpacker *unpacker) {
  lua_State *L = unpacker->L;
  // The caller may be a protected call in C, which has no line.
  luaL_where(L, 1);
  if (lua_rawlen(L, -1) == 0) luaL_where(L, 2);
  lua_pushliteral(L, "expected the bytes of a Lua value, got damaged ones");
  lua_concat(L, 2);
  lua_error(L);
  abort();
}

const void *pl_unpack_bytes(pl_unpacker *unpacker, size_t size) {
  if (size > (size_t)(unpacker->end - unpacker->at)) pl_unpack_refuse(unpacker);
  unpacker->at += size;
  return unpacker->at - size;
}

uint64_t pl_unpack_count(pl_unpacker *unpacker) {
  uint64_t count = 0;
  for (int shift = 0; shift < 64 && unpacker->at < unpacker->end; shift += 7) {
    unsigned char byte = (unsigned char)*unpacker->at++;
    count |= (uint64_t)(byte & 127) << shift;
    if (byte < 128) return count;
  }
  pl_unpack_refuse(unpacker);
}

static int unpack_table_size(pl_unpacker *unpacker) {
  uint64_t size = pl_unpack_count(unpacker);
  if (size > unpacker->slots || size > INT_MAX / 2) return 0;
  unpacker->slots -= size;
  return (int)size;
}

static void unpack_table(pl_unpacker *unpacker) {
  int listed = unpack_table_size(unpacker), others = unpack_table_size(unpacker);
  if (unpacker->differs) {
    lua_rawgeti(unpacker->L, unpacker->objects, ++unpacker->count);
    return;
  }
  lua_createtable(unpacker->L, listed, others);
  list_object(unpacker->L, unpacker->objects, &unpacker->count, 0);
}

static void unpack_foreign(pl_unpacker *unpacker) {
  lua_State *L = unpacker->L;
  unpacker->dialect->unpack(unpacker);
  if (unpacker->differs) {
    unpacker->count++;
    return;
  }
  int number = list_object(L, unpacker->objects, &unpacker->count, 4);
  if (lua_istable(L, -1)) mark_foreign(L, unpacker->objects, number);
}

static void unpack_tagged(pl_unpacker *unpacker, uint64_t kind) {
  lua_State *L = unpacker->L;
  uint64_t count;
  lua_Number number;
  if (unpacker->unlisted && kind >= TABLE) {
    lua_pushvalue(L, unpacker->unlisted);
    unpacker->filled = list_object(L, unpacker->objects, &unpacker->count, 0);
    lua_pop(L, 1);
    unpacker->unlisted = 0;
  }
  switch (kind) {
  case NIL: lua_pushnil(L); break;
  case IS_FALSE:
  case IS_TRUE: lua_pushboolean(L, kind == IS_TRUE); break;
  case INTEGER:
    count = pl_unpack_count(unpacker);
    lua_pushinteger(L, (lua_Integer)(count & 1 ? ~(count >> 1) : count >> 1));
    break;
  case FLOAT:
    memcpy(&number, pl_unpack_bytes(unpacker, sizeof number), sizeof number);
    lua_pushnumber(L, number);
    break;
  case STRING:
    count = pl_unpack_count(unpacker);
    lua_pushlstring(L, pl_unpack_bytes(unpacker, count), count);
    break;
  case TABLE: unpack_table(unpacker); break;
  case FOREIGN: unpack_foreign(unpacker); break;
  case SEEN:
    count = pl_unpack_count(unpacker);
    if (count < 1 || count > (uint64_t)unpacker->count) pl_unpack_refuse(unpacker);
    lua_rawgeti(L, unpacker->objects, (lua_Integer)count);
    break;
  default: pl_unpack_refuse(unpacker);
  }
}

void pl_unpack_value(pl_unpacker *unpacker) {
  luaL_checkstack(unpacker->L, STACK_NEEDED, "too many values");
  unpack_tagged(unpacker, pl_unpack_count(unpacker));
}

// Pushes a key and its value, unless the table has ended.
static bool unpack_entry(pl_unpacker *unpacker, lua_Integer *listed) {
  uint64_t kind = pl_unpack_count(unpacker);
  if (kind == NIL) return false;
  if (kind == NEXT_INDEX)
    lua_pushinteger(unpacker->L, ++*listed);
  else
    unpack_tagged(unpacker, kind);
  // No table has NaN as a key.
  if (kind == FLOAT && !lua_rawequal(unpacker->L, -1, -1)) pl_unpack_refuse(unpacker);
  unpack_tagged(unpacker, pl_unpack_count(unpacker));
  return true;
}

static void unpack_entries(pl_unpacker *unpacker, int table) {
  for (lua_Integer listed = 0; unpack_entry(unpacker, &listed);) lua_rawset(unpacker->L, table);
  if (!unpacker->dialect->has_metatables) return;
  pl_unpack_value(unpacker);
  lua_setmetatable(unpacker->L, table);
}

// The table has more keys than it came with, so this reads its entries again to find those.
static void find_new_keys(pl_unpacker *unpacker, pl_unpacker again, int table) {
  lua_State *L = unpacker->L;
  lua_newtable(L);
  int old = lua_gettop(L);
  for (lua_Integer listed = 0; unpack_entry(&again, &listed);) lua_rawset(L, old);
  for (lua_pushnil(L); lua_next(L, table); lua_settop(L, old + 1)) {
    lua_copy(L, -2, -1);
    if (lua_rawget(L, old) == LUA_TNIL) unpacker->differs(unpacker, table, old + 1);
  }
}

static void compare_entries(pl_unpacker *unpacker, int table) {
  lua_State *L = unpacker->L;
  pl_unpacker start = *unpacker;
  lua_Integer more = 0;
  for (lua_Integer listed = 0; unpack_entry(unpacker, &listed); lua_settop(L, table)) {
    lua_pushvalue(L, -2);
    more -= lua_rawget(L, table) != LUA_TNIL;
    if (!pl_is_same(L, -1, -2)) unpacker->differs(unpacker, table, table + 1);
  }
  for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1)) more++;
  if (more > 0) find_new_keys(unpacker, start, table);
  if (!unpacker->dialect->has_metatables) return;
  pl_unpack_value(unpacker);
  if (!lua_getmetatable(L, table)) lua_pushnil(L);
  if (!lua_rawequal(L, -1, -2)) unpacker->differs(unpacker, table, 0);
}

void pl_unpack_finish(pl_unpacker *unpacker) {
  lua_State *L = unpacker->L;
  luaL_checkstack(L, STACK_NEEDED, nullptr);
  int top = lua_gettop(L);
  for (; unpacker->filled < unpacker->count; lua_settop(L, top)) {
    int type = lua_rawgeti(L, unpacker->objects, ++unpacker->filled);
    if (type == LUA_TTABLE && !is_foreign(L, unpacker->objects, unpacker->filled))
      (unpacker->differs ? compare_entries : unpack_entries)(unpacker, top + 1);
    else if (type == LUA_TFUNCTION && unpacker->dialect->unpack_contents)
      unpacker->dialect->unpack_contents(unpacker, top + 1);
  }
}

void pl_unpack_sole(pl_unpacker *unpacker) {
  lua_State *L = unpacker->L;
  uint64_t kind = pl_unpack_count(unpacker);
  if (kind == TABLE) {
    int listed = unpack_table_size(unpacker), others = unpack_table_size(unpacker);
    lua_createtable(L, listed, others);
    unpacker->unlisted = lua_gettop(L);
    unpack_entries(unpacker, unpacker->unlisted);
  } else {
    unpack_tagged(unpacker, kind);
  }
  if (unpacker->count > 0) pl_unpack_finish(unpacker);
}
