// Finds the source of a piece of code, through libdw. That is opened at first use, since loading
// it would take longer than loading the rest of parlua.
#include "emu/library.h"

#ifdef PL_HAVE_FIBERS

#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// clang-format off
#define FUNCTIONS(X)                                                                               \
  X(begin) X(end) X(addrdie) X(getsrc_die) X(linesrc) X(lineno) X(getsrcfiles) X(filesrc)          \
  X(child) X(siblingof) X(haspc) X(tag) X(attr) X(formudata) X(formref_die) X(diename)             \
  X(decl_file)
// clang-format on

#define DECLARE(name) typeof(dwarf_##name) *name;
static struct {
  FUNCTIONS(DECLARE)
} dw;

static void open_libdw() {
  void *library = dlopen("libdw.so.1", RTLD_NOW | RTLD_LOCAL);
#define FIND(name) *(void **)&dw.name = dlsym(library, "dwarf_" #name);
  if (library) {
    FUNCTIONS(FIND)
  }
}

typedef struct header {
  struct header *next;
  const char *name;
  pl_bytes contents;
} header;

typedef struct pl_debug {
  int file;
  Dwarf *dwarf;
  header *headers;
} pl_debug;

// The caller of these two holds the library's lock.
static pl_status open_debug(pl_emu_library *library) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, open_libdw);
  if (library->debug) return PL_OK;
  if (!dw.begin) return pl_fail("libdw.so.1 was not found; install libdw-dev");
  pl_debug *debug = calloc(1, sizeof *debug);
  if (!debug) return pl_out_of_memory();
  debug->file = memfd_create("parlua", MFD_CLOEXEC);
  size_t size = library->binary.size;
  if (debug->file >= 0 && write(debug->file, library->binary.data, size) == (ssize_t)size)
    debug->dwarf = dw.begin(debug->file, DWARF_C_READ);
  pl_status status = debug->dwarf ? PL_OK : pl_fail("%s", strerror(errno));
  if (debug->dwarf)
    library->debug = debug;
  else
    pl_debug_free(debug);
  return status;
}

static bool find_unit(pl_emu_library *library, Dwarf_Addr address, Dwarf_Die *unit) {
  return open_debug(library) == PL_OK && dw.addrdie(library->debug->dwarf, address, unit);
}

pl_status pl_debug_open(pl_emu_library *library) {
  pthread_mutex_lock(&library->lock);
  pl_status status = open_debug(library);
  pthread_mutex_unlock(&library->lock);
  if (status != PL_OK) pl_set_message("cannot find the kernel's lines: %s", pl_message());
  return status;
}

void pl_debug_free(pl_debug *debug) {
  if (!debug) return;
  for (header *at = debug->headers, *next; at; at = next) {
    next = at->next;
    free(at->contents.data);
    free(at);
  }
  dw.end(debug->dwarf);
  if (debug->file >= 0) close(debug->file);
  free(debug);
}

// ---- Files

// The user's own text comes in pieces, each after a #line with its name. Finds the last that starts
// at or before `*line`, and gives that line's distance from the #line.
static const char *find_named_text(const pl_emu_library *library, const char *name, int *line) {
  static const char mark[] = "#line ";
  size_t length = strlen(name);
  const char *found = nullptr;
  int wanted = *line;
  for (char *text = (char *)library->program.text; (text = strstr(text, mark));) {
    long first = strtol(text + strlen(mark), &text, 10);
    if (first > wanted || strncmp(text, " \"", 2) != 0 || strncmp(text + 2, name, length) != 0 ||
        text[2 + length] != '"')
      continue;
    found = text;
    *line = wanted - (int)first + 1;
  }
  return found;
}

// A file's name as the user gave it, or nullptr if it is parlua's or the system's. The compiler
// puts its own working folder before a name that has none.
static const char *users_file(const pl_emu_library *library, const char *file) {
  if (!file) return nullptr;
  const char *last = basename(file);
  if (strcmp(last, "parlua") == 0 || strcmp(last, "kernel name") == 0) return nullptr;
  if (find_named_text(library, file, &(int){1})) return file;
  if (find_named_text(library, last, &(int){1})) return last;
  return strstr(file, "/include/c++/") || strstr(file, "/usr/include/") ? nullptr : file;
}

static const char *read_header(pl_debug *debug, const char *name) {
  header *at = debug->headers;
  while (at && strcmp(at->name, name) != 0) at = at->next;
  if (at) return at->contents.data;
  pl_bytes contents;
  if (*name != '/' || pl_file_read(name, &contents) != PL_OK) return nullptr;
  if (!(at = malloc(sizeof *at))) {
    free(contents.data);
    return nullptr;
  }
  *at = (header){debug->headers, name, contents};
  debug->headers = at;
  return contents.data;
}

static const char *find_text(pl_emu_library *library, pl_place place) {
  const char *text = find_named_text(library, place.file, &place.line);
  int skipped = text ? place.line : place.line - 1;
  if (!text) text = read_header(library->debug, place.file);
  while (text && skipped-- > 0)
    if ((text = strchr(text, '\n'))) text++;
  return text ? text : "";
}

// ---- Scopes

#define FOR_CHILDREN(each, parent)                                                                 \
  for (int ended = dw.child(parent, &each); !ended; ended = dw.siblingof(&each, &each))

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  dw.formudata(dw.attr(die, name, &attribute), &value);
  return value;
}

// Finds the innermost call in the user's source among those that were inlined around an address.
static void find_call(const pl_emu_library *library, Dwarf_Die *scope, Dwarf_Addr address,
                      Dwarf_Files *files, pl_place *place) {
  Dwarf_Die child;
  FOR_CHILDREN(child, scope) {
    if (dw.tag(&child) != DW_TAG_namespace && dw.haspc(&child, address) != 1) continue;
    if (dw.tag(&child) == DW_TAG_inlined_subroutine) {
      const char *file = users_file(
          library, dw.filesrc(files, number_of(&child, DW_AT_call_file), nullptr, nullptr));
      if (file) *place = (pl_place){file, (int)number_of(&child, DW_AT_call_line), ""};
    }
    find_call(library, &child, address, files, place);
  }
}

pl_place pl_debug_place(pl_emu_library *library, const void *code) {
  Dwarf_Addr address = (Dwarf_Addr)((const char *)code - library->base - 1);
  pl_place place = {.text = ""};
  Dwarf_Die unit;
  Dwarf_Files *files;
  pthread_mutex_lock(&library->lock);
  if (find_unit(library, address, &unit) && dw.getsrcfiles(&unit, &files, nullptr) == 0) {
    Dwarf_Line *line = dw.getsrc_die(&unit, address);
    const char *file = users_file(library, dw.linesrc(line, nullptr, nullptr));
    if (file && dw.lineno(line, &place.line) == 0)
      place.file = file;
    else
      find_call(library, &unit, address, files, &place);
    if (place.file) place.text = find_text(library, place);
  }
  pthread_mutex_unlock(&library->lock);
  return place;
}

// The kernel is the outermost of the user's functions that were inlined into a scope.
static bool find_kernel(const pl_emu_library *library, Dwarf_Die *scope, Dwarf_Die *kernel) {
  Dwarf_Die child;
  Dwarf_Attribute origin;
  FOR_CHILDREN(child, scope) {
    if (dw.tag(&child) == DW_TAG_inlined_subroutine &&
        dw.formref_die(dw.attr(&child, DW_AT_abstract_origin, &origin), kernel) &&
        users_file(library, dw.decl_file(kernel)))
      return true;
    if (find_kernel(library, &child, kernel)) return true;
  }
  return false;
}

const char *pl_debug_parameter(pl_emu_library *library, const void *code, int position) {
  Dwarf_Addr address = (Dwarf_Addr)((const char *)code - library->base - 1);
  const char *name = nullptr;
  Dwarf_Die unit, function, kernel, child;
  bool found = false;
  pthread_mutex_lock(&library->lock);
  if (find_unit(library, address, &unit)) FOR_CHILDREN(function, &unit) {
      if (dw.haspc(&function, address) == 1) found = find_kernel(library, &function, &kernel);
    }
  if (found) FOR_CHILDREN(child, &kernel) {
      if (dw.tag(&child) == DW_TAG_formal_parameter && position-- == 0) name = dw.diename(&child);
    }
  pthread_mutex_unlock(&library->lock);
  return name;
}

#else

pl_place pl_debug_place(pl_emu_library *library, const void *code) { return (pl_place){}; }
const char *pl_debug_parameter(pl_emu_library *library, const void *code, int position) {
  return nullptr;
}
pl_status pl_debug_open(pl_emu_library *library) { return PL_OK; }
void pl_debug_free(struct pl_debug *debug) {}

#endif
