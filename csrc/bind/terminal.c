// The terminal, for progress bars and the prompt of `parlua -n`.
#include "bind/bind.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int pl_has_terminal(lua_State *L) {
  lua_pushboolean(L, isatty(STDERR_FILENO));
  return 1;
}

// With the interpreter's own line editor, if it has one, so that both prompts behave alike.
int pl_read_line(lua_State *L) {
  const char *prompt = isatty(STDIN_FILENO) ? luaL_checkstring(L, 1) : nullptr;
  char *(*readline)(const char *) = dlsym(RTLD_DEFAULT, "readline");
  void (*add_history)(const char *) = dlsym(RTLD_DEFAULT, "add_history");
  pl_bytes *line = pl_push_bytes(L);
  if (prompt && readline && add_history) {
    if (!(line->data = readline(prompt))) return 0;
    if (*line->data) add_history(line->data);
  } else {
    if (prompt) dprintf(STDOUT_FILENO, "%s", prompt);
    if (getline(&line->data, &line->size, stdin) < 0) return 0;
    line->data[strcspn(line->data, "\n")] = 0;
  }
  lua_pushstring(L, line->data);
  return 1;
}
