// par.files, and the bytes that the engine hands over.
#include "bind/bind.h"
#include "io/folder.h"

#include <stdlib.h>
#include <string.h>

static int free_bytes(lua_State *L) {
  pl_bytes *bytes = lua_touserdata(L, 1);
  free(bytes->data);
  *bytes = (pl_bytes){};
  return 0;
}

pl_bytes *pl_push_bytes(lua_State *L) {
  pl_bytes *bytes = lua_newuserdatauv(L, sizeof *bytes, 0);
  *bytes = (pl_bytes){};
  if (pl_start_metatable(L, "parlua.bytes")) {
    luaL_setfuncs(L, (const luaL_Reg[]){{"__close", free_bytes}, {"__gc", free_bytes}, {}}, 0);
    pl_finish_metatable(L, "parlua.bytes");
  }
  lua_setmetatable(L, -2);
  lua_toclose(L, -1);
  return bytes;
}

int pl_list_files(lua_State *L) {
  const char *pattern = pl_check_text(L, 1, "pattern");
  pl_bytes *paths = pl_push_bytes(L);
  pl_check(L, pl_folder_list(pattern, paths));
  lua_newtable(L);
  lua_Integer count = 0;
  for (size_t at = 0; at < paths->size; at += strlen(paths->data + at) + 1) {
    lua_pushstring(L, paths->data + at);
    lua_rawseti(L, -2, ++count);
  }
  return 1;
}
