// Reads CUDA C just well enough to find its kernels and the files that it includes.
#include "cuda/tokens.h"

#include <stdlib.h>
#include <sys/random.h>
#include <sys/stat.h>

// ---- Kernels

enum { DEEPEST = 16 };

typedef struct {
  pl_names *kernels, overloaded;
  char scope[1024];       // "outer::inner::"
  size_t marks[DEEPEST];  // its length outside each open brace
  int depth, parentheses; // how many braces and parentheses are open
  int conditions;         // how many #if
  // Of the declaration so far:
  bool is_kernel, is_template, is_namespace;
  token name, previous;
  size_t outer; // the scope's length where it began
} scanner;

static token skip_directive(scanner *self, token at) {
  at = next_token(at);
  if (strncmp(at.start, "if", 2) == 0) self->conditions++;
  if (is(at, "endif")) self->conditions--;
  return end_of_line(at);
}

static pl_status add_kernel(scanner *self) {
  char name[2 * sizeof self->scope];
  snprintf(name, sizeof name, "%s%.*s", self->scope, length_of(self->name), self->name.start);
  bool unusable = self->is_template || pl_names_find(self->kernels, name) >= 0;
  return pl_names_add(unusable ? &self->overloaded : self->kernels, "%s", name);
}

static pl_status end_declaration(scanner *self, char mark) {
  if (mark == '{') {
    if (self->is_kernel && self->name.start && !self->conditions) PL_TRY(add_kernel(self));
    if (self->depth >= 0 && self->depth < DEEPEST) self->marks[self->depth] = self->outer;
    self->depth++;
  } else {
    if (mark == '}' && --self->depth >= 0 && self->depth < DEEPEST)
      self->outer = self->marks[self->depth];
    self->scope[self->outer] = '\0';
  }
  self->outer = strlen(self->scope);
  self->is_kernel = self->is_template = self->is_namespace = false;
  self->name = (token){};
  self->parentheses = 0;
  return PL_OK;
}

static pl_status scan_token(scanner *self, token at) {
  if (strchr("{};", *at.start)) return end_declaration(self, *at.start);
  if (self->is_namespace && is_word_part(*at.start)) {
    size_t used = strlen(self->scope);
    snprintf(self->scope + used, sizeof self->scope - used, "%.*s::", length_of(at), at.start);
  }
  self->is_namespace |= is(at, "namespace");
  self->is_template |= is(at, "template");
  self->is_kernel |= is(at, "__global__");
  // The last outer parenthesis, after those of any attributes, follows the name.
  if (*at.start == '(' && self->parentheses++ == 0 && self->is_kernel) {
    token before = self->previous;
    bool plain = is_word_part(*before.start) && before.start[-1] != ':';
    self->name = plain ? before : (token){};
  }
  self->parentheses -= *at.start == ')';
  self->previous = at;
  return PL_OK;
}

static void drop_overloaded(scanner *self) {
  char **items = self->kernels->items;
  int kept = 0;
  for (int i = 0; i < self->kernels->count; i++) {
    if (pl_names_find(&self->overloaded, items[i]) < 0)
      items[kept++] = items[i];
    else
      free(items[i]);
  }
  self->kernels->count = kept;
}

pl_status pl_scan_kernels(const char *text, pl_names *kernels) {
  scanner self = {.kernels = kernels, .previous = first_token(text)};
  pl_status status = PL_OK;
  for (token at = first_token(text); *at.start && status == PL_OK; at = next_token(at)) {
    if (*at.start == '#')
      at = skip_directive(&self, at);
    else if (*at.start != '\n')
      status = scan_token(&self, at);
  }
  drop_overloaded(&self);
  pl_names_free(&self.overloaded);
  return status;
}

// ---- Included files

typedef struct {
  const pl_names *folders;
  pl_names files; // all that were found; each is read in its turn
  pl_key *key;
  bool computed; // whether a macro names some file
} finder;

// Returns whether the file exists there. Its folder is resolved, so that a cycle ends, but a link
// to the file is not: what it includes lies beside the link.
static bool locate(token folder, token name, char path[PL_PATH_BYTES]) {
  char joined[PATH_MAX];
  struct stat info;
  snprintf(joined, sizeof joined, "%.*s/%.*s", *name.start == '/' ? 0 : length_of(folder),
           folder.start, length_of(name), name.start);
  if (stat(joined, &info) != 0 || !S_ISREG(info.st_mode)) return false;
  char *slash = strrchr(joined, '/');
  *slash = '\0';
  if (!realpath(*joined ? joined : "/", path)) return false;
  snprintf(strchr(path, '\0'), NAME_MAX + 2, "/%s", slash + 1);
  return true;
}

bool pl_find_include(const pl_names *folders, const char *includer, token at,
                     char path[PL_PATH_BYTES]) {
  token name = included_name(at);
  bool found =
      includer && *at.start == '"' && locate((token){includer, strrchr(includer, '/')}, name, path);
  for (int i = 0; !found && i < folders->count; i++) {
    const char *folder = folders->items[i];
    found = locate((token){folder, strchr(folder, '\0')}, name, path);
  }
  return found;
}

static pl_status add_include(finder *self, const char *includer, token at) {
  if (*at.start != '"' && *at.start != '<') {
    self->computed = true;
    return PL_OK;
  }
  char path[PL_PATH_BYTES];
  bool found = pl_find_include(self->folders, includer, at, path);
  // What is not found is the system's, or is not needed, or will stop the compiler.
  if (!found || pl_names_find(&self->files, path) >= 0) return PL_OK;
  return pl_names_add(&self->files, "%s", path);
}

static pl_status add_includes(finder *self, const char *path, const char *text) {
  for (token at = first_token(text); *at.start; at = next_token(at)) {
    bool includes = *at.start == '#' ? is(next_token(at), "include") : is(at, "__has_include");
    if (includes && (*at.start == '#' || is(next_token(at), "(")))
      PL_TRY(add_include(self, path, next_token(next_token(at))));
  }
  return PL_OK;
}

static pl_status read_file(finder *self, const char *path) {
  pl_bytes file;
  PL_TRY(pl_file_read(path, &file));
  pl_key_add_text(self->key, path);
  pl_key_add(self->key, file.data, file.size);
  pl_status status = add_includes(self, path, file.data);
  free(file.data);
  return status;
}

pl_status pl_scan_includes(const pl_source *source, pl_key *key, int *count) {
  finder self = {.folders = &source->folders, .key = key};
  pl_status status = add_includes(&self, nullptr, source->text);
  for (int i = 0; i < self.files.count && status == PL_OK; i++)
    status = read_file(&self, self.files.items[i]);
  *count = self.files.count + self.computed;
  pl_names_free(&self.files);
  // No key can stand for an unknown file, so such a source gets one that never comes again.
  if (self.computed && getrandom(key, sizeof *key, 0) < 0) return pl_fail("no random numbers");
  return status;
}
