// Puts a failed check into words.
#include "emu/checker.h"

#include "core/util.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  char text[512];
} phrase;

PL_PRINTF(1) static phrase say(const char *format, ...) {
  phrase result;
  __builtin_va_list arguments;
  __builtin_va_start(arguments, format);
  vsnprintf(result.text, sizeof result.text, format, arguments);
  __builtin_va_end(arguments);
  return result;
}

// ---- Threads and lines

static phrase name_thread(const pl_checker *self, size_t block, unsigned thread) {
  unsigned b[3], t[3];
  pl_emu_index(self->geometry->grid, block, b);
  pl_emu_index(self->geometry->block, thread, t);
  return say("block (%u, %u, %u), thread (%u, %u, %u)", b[0], b[1], b[2], t[0], t[1], t[2]);
}

static phrase name_place(pl_place place) {
  return place.file ? say("%s:%d", place.file, place.line) : say("an unknown line");
}

void pl_check_describe(pl_checker *self, unsigned thread, const void *code, const char *what) {
  pl_place place = pl_debug_place(self->library, code);
  const char *text = place.text + strspn(place.text, " \t");
  int length = (int)pl_min(200, (int64_t)strcspn(text, "\r\n"));
  pl_set_message("%s: %s: %s%s%.*s", name_place(place).text,
                 name_thread(self, self->order.block_count - 1, thread).text, what,
                 length ? "\n  " : "", length, text);
}

// ---- Arrays

static bool is_letter(char c) { return isalnum((unsigned char)c) || c == '_'; }

// The last of the counted names in a linker's name: "cache" from _ZZ3dotPfE5cache_0.
static phrase name_variable(const char *name) {
  if (strncmp(name, "_Z", 2) != 0) return say("'%s'", name);
  for (const char *at = name; *at; at++) {
    if (*at < '1' || *at > '9') continue;
    char *start;
    size_t length = strtoul(at, &start, 10);
    if (length > strlen(start)) continue;
    const char *rest = start + length;
    if (!*rest || strcmp(rest, "E") == 0 || (*rest == '_' && !rest[strspn(rest, "_0123456789")]))
      return say("'%.*s'", (int)length, start);
  }
  return say("'%s'", name);
}

// The name before a subscript that closes at this column.
static phrase name_subscript(const char *line, size_t column) {
  const char *at = line + column;
  if (column > strcspn(line, "\n") || column == 0 || at[-1] != ']') return say("an array");
  for (int depth = 0; at > line && (depth > 0 || at[-1] == ']' || at[-1] == ' '); at--)
    depth += (at[-1] == ']') - (at[-1] == '[');
  const char *end = at;
  while (at > line && is_letter(at[-1])) at--;
  return at < end ? say("'%.*s'", (int)(end - at), at) : say("an array");
}

typedef struct {
  phrase name;
  const char *start;
  size_t size, element;
} array;

static size_t distance(const char *start, size_t size, const char *address) {
  if (address < start) return (size_t)(start - address);
  return address < start + size ? 0 : (size_t)(address - start) - size + 1;
}

static phrase name_region(const pl_region *region) {
  if (region->space == PL_DEVICE_MEMORY) return say("an array");
  if (strcmp(region->name, "pl_shared") == 0) return say("the dynamic shared memory");
  return say("%s %s", region->space == PL_SHARED ? "the shared array" : "the variable",
             name_variable(region->name).text);
}

static phrase name_argument(pl_checker *self, int position) {
  const char *name = pl_debug_parameter(self->library, self->kernel_code, position);
  return name ? say("'%s' (argument %d)", name, position + 1) : say("argument %d", position + 1);
}

// The array that an access was meant for: the one that its code reached last, else the nearest.
static bool find_array(pl_checker *self, const pl_fault *fault, size_t nearest, array *found) {
  const pl_region *last =
      &self->regions[self->recent[(uintptr_t)fault->code / 4 % PL_RECENT_REGIONS]];
  const char *address = fault->address;
  if (fault->kind == PL_OUTSIDE && last != self->regions) address = last->start;
  found->start = nullptr;
  for (int i = 0; i < self->options->array_count; i++) {
    const pl_emu_array *at = &self->options->arrays[i];
    // Of two that hold the address, the one that may be written is the likelier.
    size_t away = 2 * distance(at->data, at->bytes, address) + !at->written;
    if (away >= nearest) continue;
    nearest = away;
    *found =
        (array){name_argument(self, at->argument), at->data, at->bytes, (size_t)at->element_bytes};
  }
  for (const pl_region *at = self->regions; at < self->regions + self->region_count; at++) {
    size_t away = 2 * distance(at->start, at->size, address);
    if (at->space == PL_ARRAYS || at->space == PL_PRIVATE || away >= nearest) continue;
    nearest = away;
    size_t element = fault->size && fault->size <= 16 ? fault->size : 1;
    *found = (array){name_region(at), at->start, at->size, element};
  }
  return found->start;
}

// "element 7 of 'x' (argument 1)", counting from 0 as the kernel does.
static phrase name_element(const array *in, const char *address, size_t size) {
  int64_t offset = address - in->start, element = (int64_t)in->element;
  int64_t first = offset >= 0 ? offset / element : -pl_ceil_div(-offset, element);
  if (size <= in->element) return say("element %" PRId64 " of %s", first, in->name.text);
  return say("%s %" PRId64 " to %" PRId64 " of %s", element == 1 ? "bytes" : "elements", first,
             first + (int64_t)((size - 1) / in->element), in->name.text);
}

// ---- Faults

static const char *verb(pl_emu_event event, bool past) {
  if (event == PL_EMU_READ || event == PL_EMU_VOLATILE_READ) return past ? "read" : "reads";
  if (event == PL_EMU_WRITE || event == PL_EMU_VOLATILE_WRITE) return past ? "wrote" : "writes";
  if (event == PL_EMU_BAD_POINTER) return "reaches";
  return past ? "atomically updated" : "atomically updates";
}

static phrase word_outside(pl_checker *self, const pl_fault *fault) {
  const char *does = verb(fault->event, false);
  bool by_compiler = fault->kind == PL_EMU_BAD_POINTER;
  array in;
  if ((uintptr_t)fault->address < 4096)
    return say("out of bounds: it %s through a null pointer", does);
  if (!find_array(self, fault, by_compiler ? 64 << 10 : (size_t)1 << 36, &in))
    return by_compiler ? say("out of bounds: it reaches outside a local array")
                       : say("out of bounds: it %s memory that is in none of its arrays", does);
  if (by_compiler && in.element == 1)
    return say("out of bounds: it reaches byte %td of %s, which has %zu", fault->address - in.start,
               in.name.text, in.size);
  return say("out of bounds: it %s %s, which has %zu", does,
             name_element(&in, fault->address, fault->size).text, in.size / in.element);
}

static phrase word_index(pl_checker *self, const pl_fault *fault) {
  const pl_emu_subscript *subscript = (const pl_emu_subscript *)fault->address;
  unsigned unused = 64 - (1U << (unsigned)pl_min(subscript->index->width / 2, 6));
  uint64_t bits = (uint64_t)fault->size << unused;
  int64_t index = subscript->index->width & 1 ? (int64_t)bits >> unused : (int64_t)(bits >> unused);
  const char *line = pl_debug_place(self->library, fault->code).text;
  const char *extent = strchr(subscript->array->name, '[');
  return say("out of bounds: it uses index %" PRId64 " of %s, which has %ld", index,
             name_subscript(line, subscript->column).text,
             extent ? strtol(extent + 1, nullptr, 10) : 0);
}

static phrase word_race(pl_checker *self, const pl_fault *fault, const char *element) {
  pl_stamp other = fault->other;
  const char *code = self->library->base + (size_t)other.code * 4 + 1;
  const char *advice =
      other.time < self->order.block_start
          ? "blocks run in any order, so use atomics, with __threadfence() before any unlock"
      : other.event == PL_EMU_VOLATILE_READ || other.event == PL_EMU_VOLATILE_WRITE
          ? "a warp's lanes need not run in step, so put a __syncwarp() between the two"
          : "put a __syncthreads() between the two, or use atomics";
  return say("race: it %s %s, which %s %s at %s; %s", verb(fault->event, false), element,
             name_thread(self, pl_order_block_at(&self->order, other.time), other.thread).text,
             verb(other.event, true), name_place(pl_debug_place(self->library, code)).text, advice);
}

static phrase word_access(pl_checker *self, const pl_fault *fault) {
  array in;
  phrase element = find_array(self, fault, 2, &in) ? name_element(&in, fault->address, fault->size)
                                                   : say("a constant");
  if (fault->kind == PL_RACE) return word_race(self, fault, element.text);
  if (fault->kind == PL_READ_ONLY)
    return say("it %s %s, which is declared const", verb(fault->event, false), element.text);
  return say("uninitialised: it %s %s, which nothing has written; set it first, and put a "
             "__syncthreads() after that to avoid a race",
             verb(fault->event, false), element.text);
}

static phrase word(pl_checker *self, const pl_fault *fault) {
  switch (fault->kind) {
  case PL_OUTSIDE:
  case PL_EMU_BAD_POINTER: return word_outside(self, fault);
  case PL_EMU_BAD_INDEX: return word_index(self, fault);
  case PL_EMU_BAD_DIVISION:
    return fault->size ? say("integer division of the least number by -1")
                       : say("integer division by zero");
  case PL_EMU_NO_RESULT: return say("this function ends without returning a value");
  case PL_EMU_NO_STACK: return say("stack overflow: its calls need more than 512 KiB");
  case PL_BAD_FREE: return say("it frees memory that is not from malloc, or is free already");
  default: return word_access(self, fault);
  }
}

pl_status pl_check_report(pl_checker *self) {
  const pl_fault *fault = &self->fault;
  if (fault->kind == PL_NO_ROOM)
    return pl_fail("out of memory for the checks; use smaller arrays, or check = false");
  pl_check_describe(self, fault->thread, fault->code, word(self, fault).text);
  return PL_FAILED;
}
