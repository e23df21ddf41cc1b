#include "compile/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct pl_arena_block {
  struct pl_arena_block *next;
  max_align_t data[];
} block;

void *pl_arena_take(pl_arena *arena, size_t bytes) {
  block *made = calloc(1, sizeof *made + bytes);
  if (!made) longjmp(*arena->escape, PL_ESCAPE_NO_MEMORY);
  made->next = arena->blocks;
  arena->blocks = made;
  return made->data;
}

char *pl_arena_text(pl_arena *arena, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  size_t size = (size_t)vsnprintf(nullptr, 0, format, arguments) + 1;
  va_end(arguments);
  char *text = pl_arena_take(arena, size);
  va_start(arguments, format);
  vsnprintf(text, size, format, arguments);
  va_end(arguments);
  return text;
}

void *pl_arena_grow(pl_arena *arena, void *list, int count, size_t size) {
  enum { FIRST = 16 };
  bool is_full = count == 0 || (count >= FIRST && (count & (count - 1)) == 0);
  if (!is_full) return list;
  void *larger = pl_arena_take(arena, (size_t)(count ? 2 * count : FIRST) * size);
  return count ? memcpy(larger, list, (size_t)count * size) : larger;
}

void pl_arena_release(pl_arena *arena) {
  while (arena->blocks) {
    block *first = arena->blocks;
    arena->blocks = first->next;
    free(first);
  }
}
