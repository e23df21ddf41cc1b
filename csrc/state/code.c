#include "state/code.h"

#include "compile/bytecode.h"

#include <lauxlib.h>
#include <string.h>

// ---- The caches. Each has its size at 0.

static const char globals_cache, factory_cache;

pl_code pl_code_of(const char *bytes, size_t size) {
  pl_key key = {};
  pl_key_add(&key, bytes, size);
  return (pl_code){bytes, size, (lua_Integer)(key.low | 1)};
}

static bool recall(lua_State *L, const char *cache, pl_code code) {
  int top = lua_gettop(L);
  bool is_known = lua_rawgetp(L, LUA_REGISTRYINDEX, cache) == LUA_TTABLE &&
                  lua_rawgeti(L, -1, code.key) != LUA_TNIL;
  lua_copy(L, -1, top + 1);
  lua_settop(L, top + is_known);
  return is_known;
}

// Keeps the value on top. A cache starts afresh when it is full.
static void remember(lua_State *L, const char *cache, pl_code code) {
  enum { MOST = 1024 };
  int top = lua_gettop(L);
  lua_Integer size = MOST;
  if (lua_rawgetp(L, LUA_REGISTRYINDEX, cache) == LUA_TTABLE) {
    lua_rawgeti(L, -1, 0);
    size = lua_tointeger(L, -1);
    lua_pop(L, 1);
  }
  if (size == MOST) {
    lua_newtable(L);
    lua_pushvalue(L, -1);
    lua_rawsetp(L, LUA_REGISTRYINDEX, cache);
  }
  lua_pushinteger(L, size % MOST + 1);
  lua_rawseti(L, -2, 0);
  lua_pushvalue(L, top);
  lua_rawseti(L, -2, code.key);
  lua_settop(L, top);
}

static const pl_prototype *decode(pl_arena *arena, pl_code code, const char **failure) {
  jmp_buf escape;
  arena->escape = &escape;
  *failure = "out of memory";
  // NOLINTNEXTLINE(clang-analyzer-core.StackAddressEscape): the caller only releases the arena
  if (setjmp(escape)) return nullptr;
  const pl_prototype *function = pl_decode(arena, code.bytes, code.size);
  *failure = "cannot read a function's bytecode";
  return function;
}

// Pushes and remembers what `student` gives for the decoded function and the code.
static void study(lua_State *L, lua_CFunction student, const char *cache, pl_code code) {
  pl_arena arena = {};
  const char *failure;
  const pl_prototype *function = decode(&arena, code, &failure);
  lua_pushcfunction(L, student);
  lua_pushlightuserdata(L, (void *)function);
  lua_pushlightuserdata(L, &code);
  int status = function ? lua_pcall(L, 2, 1, 0) : LUA_OK;
  pl_arena_release(&arena);
  if (!function) luaL_error(L, "%s", failure);
  if (status != LUA_OK) lua_error(L);
  remember(L, cache, code);
}

// ---- Globals

// The list is on top.
static void add_name(lua_State *L, const char *name) {
  if (lua_getfield(L, -1, name) == LUA_TNIL) {
    lua_pushstring(L, name);
    lua_rawseti(L, -3, (lua_Integer)lua_rawlen(L, -3) + 1);
    lua_pushboolean(L, true);
    lua_setfield(L, -3, name);
  }
  lua_pop(L, 1);
}

// False if the upvalue is used as a value, so that any name may be looked up.
static bool add_names(lua_State *L, const pl_prototype *function, int upvalue) {
  for (const pl_bytecode *it = function->code; it < function->code + function->count; it++) {
    if (it->op == OP_GETTABUP && it->b == upvalue) add_name(L, function->literal[it->c].text);
    if (it->op == OP_SETTABUP && it->a == upvalue) add_name(L, function->literal[it->b].text);
    if ((it->op == OP_GETUPVAL || it->op == OP_SETUPVAL) && it->b == upvalue) return false;
    const pl_prototype *child = it->op == OP_CLOSURE ? &function->child[it->wide] : nullptr;
    for (int i = 0; child && i < child->upvalues; i++)
      if (!child->upvalue[i].is_register && child->upvalue[i].index == upvalue &&
          !add_names(L, child, i))
        return false;
  }
  return true;
}

// It counts a function inside that assigns to a local of this one.
static bool assigns(const pl_prototype *function) {
  for (const pl_bytecode *it = function->code; it < function->code + function->count; it++)
    if (it->op == OP_SETUPVAL || it->op == OP_SETTABUP ||
        (it->op == OP_CLOSURE && assigns(&function->child[it->wide])))
      return true;
  return false;
}

static int push_lists(lua_State *L) {
  const pl_prototype *function = lua_touserdata(L, 1);
  lua_newtable(L);
  lua_replace(L, 2);
  lua_pushboolean(L, assigns(function));
  lua_rawseti(L, 2, 0);
  for (int i = 0; i < function->upvalues; i++, lua_settop(L, 2)) {
    const char *name = function->upvalue[i].name;
    if (strcmp(name, "_ENV") != 0 && strcmp(name, "?") != 0) continue;
    lua_newtable(L);
    if (add_names(L, function, i)) lua_rawseti(L, 2, i + 1);
  }
  return 1;
}

bool pl_push_known_globals(lua_State *L, pl_code code) { return recall(L, &globals_cache, code); }
void pl_push_globals(lua_State *L, pl_code code) { study(L, push_lists, &globals_cache, code); }

// ---- Closures. Loading bytecode takes longer than a small task, and Lua's interface cannot make a
// closure of a loaded function. So this wraps one in `function(a, b, ...) return <function> end`.

static void add_bytes(luaL_Buffer *out, const void *bytes, size_t size) {
  luaL_addlstring(out, bytes, size);
}

static void add_instruction(luaL_Buffer *out, pl_opcode op, uint32_t operands) {
  add_bytes(out, &(uint32_t){op | operands}, sizeof operands);
}

static int push_factory(lua_State *L) {
  enum { ZERO = 0x80, ONE, TWO, CLOSES_UPVALUES = 1 << 15, ONE_RESULT = 2 << 16 };
  const pl_prototype *function = lua_touserdata(L, 1);
  const pl_code *code = lua_touserdata(L, 2);
  uint8_t upvalues = (uint8_t)function->upvalues;
  luaL_Buffer out;
  luaL_buffinit(L, &out);
  luaL_addlstring(&out, code->bytes, PL_BYTECODE_HEADER - 1);
  // No upvalues, source or lines; its parameters, no more than those, its registers, and its code.
  add_bytes(&out, (const uint8_t[]){0, ZERO, ZERO, ZERO, upvalues, 0, upvalues | 2, TWO}, 8);
  add_instruction(&out, OP_CLOSURE, 0);
  add_instruction(&out, OP_RETURN, CLOSES_UPVALUES | ONE_RESULT);
  add_bytes(&out, (const uint8_t[]){ZERO, ZERO, ONE}, 3); // constants, upvalues and functions
  size_t upvalues_at = luaL_bufflen(&out) + function->upvalues_at;
  luaL_addlstring(&out, code->bytes + PL_BYTECODE_HEADER, code->size - PL_BYTECODE_HEADER);
  add_bytes(&out, (const uint8_t[]){ZERO, ZERO, ZERO, ZERO}, 4); // no debugging information
  for (int i = 0; i < function->upvalues; i++)
    memcpy(luaL_buffaddr(&out) + upvalues_at + 3 * (size_t)i, (const char[]){true, (char)i}, 2);
  if (luaL_loadbufferx(L, luaL_buffaddr(&out), luaL_bufflen(&out), "=copy", "b") != LUA_OK)
    lua_error(L);
  return 1;
}

void pl_push_closure(lua_State *L, pl_code code) {
  if (!recall(L, &factory_cache, code)) study(L, push_factory, &factory_cache, code);
  lua_call(L, 0, 1);
}
