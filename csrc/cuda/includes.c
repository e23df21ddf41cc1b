// Puts a source and the user's own headers in one text, so that host code can be taken out of all
// of them. #line directives keep each line's file and number.
#include "cuda/tokens.h"

#include <stdlib.h>

// What only host code needs. So too any C++ header, but for those in `device_headers`.
static const char host_headers[] =
    "sys/* unistd.h time.h ctype.h errno.h stdarg.h signal.h fcntl.h getopt.h malloc.h memory.h "
    "strings.h locale.h dirent.h libgen.h pthread.h omp.h mpi.h windows.h Windows.h conio.h "
    "bits/stdc++.h png.h jpeglib.h opencv* GL/* GLFW/* SDL* boost/* thrust/* cublas* cufft* "
    "cusparse* cusolver* cudnn* curand.h npp* nvToolsExt* nvtx3/* cuda_profiler_api.h "
    "cuda_gl_interop.h helper_cuda* helper_functions.h helper_timer.h helper_string.h "
    "helper_image.h helper_gl.h device_functions.h device_atomic_functions.h math_functions.h "
    "vector_types.h vector_functions.h builtin_types.h sm_* ";
static const char device_headers[] =
    "cassert cfloat climits cmath cstddef cstdint cstdio cstdlib cstring limits type_traits ";
// The toolkit's, which the emulator has built in or lacks.
static const char emulated_headers[] =
    "cooperative_groups.h cooperative_groups/reduce.h cooperative_groups/scan.h math_constants.h ";
static const char gpu_headers[] = "cuda_fp* cuda_bf16.h cuda_pipeline* cuda/* cub/* mma.h "
                                  "curand_kernel.h cuComplex.h cooperative_groups/* ";

enum { MOST_HEADERS = 4096, DEEPEST_HEADER = 64 };

typedef struct {
  const pl_source *source;
  FILE *out;
  pl_names seen; // the headers that are to be read only once
  int headers;
} expander;

typedef struct {
  const char *name, *path; // the source itself has no path
  const char *rest;        // what has not been printed
  long line;               // the number of that line
  int depth;
} file;

static void print_line_mark(FILE *out, const char *name, long line) {
  fprintf(out, "\n#line %ld \"", line);
  for (const char *at = name; *at; at++)
    fprintf(out, "%s%c", *at == '"' || *at == '\\' ? "\\" : "", *at);
  fputs("\"\n", out);
}

static void skip_to(file *from, const char *end) {
  for (; from->rest < end; from->rest++) from->line += *from->rest == '\n';
}

static void print_to(expander *self, file *from, const char *end) {
  fwrite(from->rest, 1, (size_t)(end - from->rest), self->out);
  skip_to(from, end);
}

static pl_status expand(expander *self, file from);

// A guard is taken on trust, as it is by anyone who reads the header.
static bool is_read_once(const char *text) {
  token at = first_token(text);
  while (*at.start == '\n') at = next_token(at);
  return *at.start == '#' && is(next_token(at), "ifndef") ? true
                                                          : strstr(text, "pragma once") != nullptr;
}

static pl_status expand_header(expander *self, const char *path, int depth) {
  if (depth > DEEPEST_HEADER || ++self->headers > MOST_HEADERS)
    return pl_fail("%s: expected at most %d includes, %d deep, got more; does it include itself?",
                   path, MOST_HEADERS, DEEPEST_HEADER);
  pl_bytes header;
  PL_TRY(pl_file_read(path, &header));
  pl_status status = pl_source_clean(path, header.data, header.size);
  if (status == PL_OK && is_read_once(header.data)) status = pl_names_add(&self->seen, "%s", path);
  if (status == PL_OK) status = expand(self, (file){path, path, header.data, 1, depth});
  free(header.data);
  return status;
}

static void print_system_include(FILE *out, const file *from, token at) {
  token name = included_name(at);
  int length = length_of(name);
  bool is_library = *at.start == '<' && (int)strcspn(name.start, "./") > length;
  if (is_among(name, host_headers) || (is_library && !is_among(name, device_headers))) {
    fputs("#include <cmath>", out); // for the namespace std
  } else if (is_among(name, emulated_headers) || is_among(name, gpu_headers)) {
    fprintf(out, "#ifndef PL_EMU\n#include <%.*s>\n#else", length, name.start);
    print_line_mark(out, from->name, from->line);
    if (!is_among(name, emulated_headers))
      fprintf(out, "#error \"the CPU cannot run code that needs <%.*s>; it needs a GPU\"\n", length,
              name.start);
    fputs("#endif", out);
  } else {
    fprintf(out, "#include %.*s", length + 1 + (*name.end && *name.end != '\n'), at.start);
  }
}

static pl_status expand_include(expander *self, const file *from, token at) {
  char path[PL_PATH_BYTES];
  if (!pl_find_include(&self->source->folders, from->path, at, path)) {
    print_system_include(self->out, from, at);
    return PL_OK;
  }
  return pl_names_find(&self->seen, path) >= 0 ? PL_OK : expand_header(self, path, from->depth + 1);
}

static pl_status expand_directive(expander *self, file *from, token mark) {
  token word = next_token(mark), operand = next_token(word), end = end_of_line(word);
  bool includes = is(word, "include") && (*operand.start == '"' || *operand.start == '<');
  if (includes || (is(word, "pragma") && is(operand, "once"))) {
    print_to(self, from, mark.start);
    if (includes) PL_TRY(expand_include(self, from, operand));
    skip_to(from, end.end);
  } else if (is_among(word, "else elif* endif ")) { // a #line in a skipped part had no effect
    print_to(self, from, end.end);
  } else {
    return PL_OK;
  }
  print_line_mark(self->out, from->name, from->line);
  return PL_OK;
}

static pl_status expand(expander *self, file from) {
  print_line_mark(self->out, from.name, 1);
  for (token at = first_token(from.rest); *at.start; at = next_token(end_of_line(at)))
    if (*at.start == '#') PL_TRY(expand_directive(self, &from, at));
  print_to(self, &from, strchr(from.rest, '\0'));
  fputc('\n', self->out);
  return PL_OK;
}

pl_status pl_expand_includes(const pl_source *source, char **text) {
  pl_bytes expanded;
  expander self = {source, pl_open_bytes(&expanded), {0}, 0};
  if (!self.out) return pl_out_of_memory();
  print_line_mark(self.out, "defines", 1);
  for (int i = 0; i < source->defines.count; i++) fputs(source->defines.items[i], self.out);
  pl_status status = expand(&self, (file){source->name, nullptr, source->text, 1, 0});
  if (fclose(self.out) != 0 && status == PL_OK) status = pl_out_of_memory();
  if (status == PL_OK)
    *text = expanded.data;
  else
    free(expanded.data);
  pl_names_free(&self.seen);
  return status;
}
