#include "bind/context.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int pl_user_frame(lua_State *L, int level, lua_Debug *frame) {
  const char *library = pl_context_of(L)->library;
  for (; lua_getstack(L, level, frame); level++) {
    lua_getinfo(L, "Sl", frame);
    bool is_own = *library && strncmp(frame->source, library, strlen(library)) == 0;
    if (frame->currentline > 0 && !is_own) return level;
  }
  return -1;
}

pl_site pl_user_site(lua_State *L) {
  pl_site site = {""};
  lua_Debug frame;
  if (pl_user_frame(L, 1, &frame) >= 0)
    snprintf(site.text, sizeof site.text, "%s:%d", frame.short_src, frame.currentline);
  return site;
}

[[noreturn]] static void raise_text(lua_State *L, const char *text) {
  pl_site site = pl_user_site(L);
  lua_pushfstring(L, "%s%s%s", site.text, *site.text ? ": " : "", text);
  lua_error(L);
  abort(); // Lua does not declare that lua_error never returns
}

void pl_error(lua_State *L, const char *format, ...) {
  char text[8192];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  raise_text(L, text);
}

// The stock interpreter answers Ctrl-C by setting a hook, so parlua needs no signal of its own.
static uintptr_t look_at_hook(void *main_thread) {
  return (uintptr_t)lua_gethook(main_thread) + (uintptr_t)lua_gethookcount(main_thread);
}

pl_watch pl_watch_hook(lua_State *L) {
  lua_rawgeti(L, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
  pl_watch watch = {look_at_hook, lua_tothread(L, -1)};
  lua_pop(L, 1);
  return watch;
}

static int do_nothing(lua_State *L) { return 0; }

void pl_call_nothing(lua_State *L) {
  lua_pushcfunction(L, do_nothing);
  lua_call(L, 0, 0);
}

void pl_check(lua_State *L, pl_status status) {
  if (status == PL_OK) return;
  if (status == PL_INTERRUPTED) {
    // The host's hook is waiting for the next call, and raises the error in its own way.
    pl_call_nothing(L);
    raise_text(L, "interrupted!");
  }
  if (status != PL_FAILED_THERE) raise_text(L, pl_message());
  lua_pushstring(L, pl_message());
  lua_error(L);
}

const char *pl_describe(lua_State *L, int index) {
  enum { LONGEST = 40 };
  const pl_array *array = pl_test_array(L, index);
  if (array) {
    const char *type = pl_dtype_name(array->dtype);
    return lua_pushfstring(L, "%s %s array", strchr("if", *type) ? "an" : "a", type);
  }
  const char *other = pl_describe_other_kind(L, index);
  if (other) return other;
  switch (lua_type(L, index)) {
  case LUA_TNONE: return lua_pushliteral(L, "nothing");
  case LUA_TNIL:
  case LUA_TBOOLEAN:
  case LUA_TNUMBER: return luaL_tolstring(L, index, nullptr);
  case LUA_TSTRING:
    if (lua_rawlen(L, index) > LONGEST) return lua_pushliteral(L, "a long string");
    return lua_pushfstring(L, "\"%s\"", lua_tostring(L, index));
  default: return lua_pushfstring(L, "a %s", luaL_typename(L, index));
  }
}

void pl_expected(lua_State *L, int index, const char *what, const char *expected) {
  pl_error(L, "%s: expected %s, got %s", what, expected, pl_describe(L, index));
}
