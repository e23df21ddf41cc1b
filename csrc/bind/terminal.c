// The terminal, for progress bars and the prompts of `parlua`.
#include "bind/bind.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

int pl_has_terminal(lua_State *L) {
  lua_pushboolean(L, isatty(STDERR_FILENO));
  return 1;
}

static void (*prepare_terminal)(int);

// Readline puts the terminal back when the line ends, so Ctrl-C still stops a statement.
static void prepare_without_interrupts(int eight_bits) {
  prepare_terminal(eight_bits);
  struct termios modes;
  if (tcgetattr(STDIN_FILENO, &modes) != 0) return;
  modes.c_cc[VINTR] = _POSIX_VDISABLE;
  tcsetattr(STDIN_FILENO, TCSANOW, &modes);
}

// Left alone, readline ends the session at Ctrl-C, and makes one chunk of all pasted lines.
int pl_tune_prompt(lua_State *) {
  int (*configure)(char *) = dlsym(RTLD_DEFAULT, "rl_parse_and_bind");
  void (**prepare)(int) = dlsym(RTLD_DEFAULT, "rl_prep_term_function");
  if (!configure || !prepare || !*prepare || prepare_terminal) return 0;
  char settings[][32] = {"set enable-bracketed-paste off", "set disable-completion on",
                         "Control-c: kill-whole-line"};
  for (size_t i = 0; i < sizeof settings / sizeof *settings; i++) configure(settings[i]);
  prepare_terminal = *prepare;
  *prepare = prepare_without_interrupts;
  return 0;
}

// With the interpreter's own line editor, if it has one, so that both prompts behave alike.
int pl_read_line(lua_State *L) {
  const char *prompt = isatty(STDIN_FILENO) ? luaL_checkstring(L, 1) : nullptr;
  char *(*readline)(const char *) = dlsym(RTLD_DEFAULT, "readline");
  void (*add_history)(const char *) = dlsym(RTLD_DEFAULT, "add_history");
  pl_bytes *line = pl_push_bytes(L);
  if (prompt && readline && add_history) {
    if (!(line->data = readline(prompt))) {
      dprintf(STDOUT_FILENO, "\n"); // the shell's prompt gets a line of its own
      return 0;
    }
    if (*line->data) add_history(line->data);
  } else {
    if (prompt) dprintf(STDOUT_FILENO, "%s", prompt);
    if (getline(&line->data, &line->size, stdin) < 0) return 0;
    line->data[strcspn(line->data, "\n")] = 0;
  }
  lua_pushstring(L, line->data);
  return 1;
}
