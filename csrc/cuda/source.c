#include "cuda/source.h"

#include "core/util.h"
#include "cuda/tokens.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

const char pl_cuda_types_text[] = {
#embed "cuda/kernels/types.h" suffix(, 0)
};
const char pl_cuda_signature_text[] = {
#embed "cuda/kernels/signature.h" suffix(, 0)
};

// ---- Lists of names

pl_status pl_names_add(pl_names *names, const char *format, ...) {
  char **items = realloc(names->items, ((size_t)names->count + 1) * sizeof *items);
  if (!items) return pl_out_of_memory();
  names->items = items;
  va_list arguments;
  va_start(arguments, format);
  int length = vasprintf(&items[names->count], format, arguments);
  va_end(arguments);
  if (length < 0) return pl_out_of_memory();
  names->count++;
  return PL_OK;
}

int pl_names_find(const pl_names *names, const char *name) {
  for (int i = 0; i < names->count; i++)
    if (strcmp(names->items[i], name) == 0) return i;
  return -1;
}

void pl_names_truncate(pl_names *names, int count) {
  while (names->count > count) free(names->items[--names->count]);
}

void pl_names_free(pl_names *names) {
  pl_names_truncate(names, 0);
  free(names->items);
  names->items = nullptr;
}

// ---- The parts of a source

pl_status pl_source_clean(const char *name, char *text, size_t size) {
  if (memchr(text, 0, size))
    return pl_fail("%s: expected CUDA C in ASCII or UTF-8, got a zero byte, as UTF-16 has", name);
  const char *from = text + (strncmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0);
  for (; *from; from++)
    if (from[0] != '\r' || from[1] != '\n') *text++ = *from == '\r' ? '\n' : *from;
  *text = '\0';
  return PL_OK;
}

pl_status pl_source_set(pl_source *source, const char *name, const char *text, size_t size) {
  for (const char *at = name; *at; at++)
    if (iscntrl((unsigned char)*at))
      return pl_fail("name: expected a file's name, got text with a control character");
  source->name = strdup(name);
  source->text = calloc(size + 1, 1);
  if (!source->name || !source->text) return pl_out_of_memory();
  return pl_source_clean(name, memcpy(source->text, text, size), size);
}

pl_status pl_source_define(pl_source *source, const char *name, const char *value) {
  const char *end = name;
  while (isalnum((unsigned char)*end) || *end == '_') end++;
  if (*end || end == name || isdigit((unsigned char)*name))
    return pl_fail("defines: expected a C identifier as a key, got \"%s\"", name);
  if (strpbrk(value, "\r\n") || strstr(value, "/*"))
    return pl_fail("defines.%s: expected one line with no comment, got more", name);
  // The empty line takes up a closing backslash.
  pl_names *lines = &source->defines;
  PL_TRY(pl_names_add(lines, "#define %s %s\n\n", name, value));
  // In order, since the text is a key and a Lua table has no order.
  for (char **at = &lines->items[lines->count - 1]; at > lines->items; at--) {
    if (strcmp(at[-1], at[0]) < 0) break;
    char *moved = at[0];
    at[0] = at[-1];
    at[-1] = moved;
  }
  return PL_OK;
}

pl_status pl_source_add_folder(pl_source *source, const char *folder) {
  char path[PATH_MAX];
  struct stat info;
  if (!realpath(folder, path) || stat(path, &info) != 0)
    return pl_fail("include: cannot open the folder '%s': %s", folder, strerror(errno));
  if (!S_ISDIR(info.st_mode))
    return pl_fail("include: expected a folder, got the file '%s'", folder);
  return pl_names_add(&source->folders, "%s", path);
}

void pl_source_free(pl_source *source) {
  free(source->name);
  free(source->text);
  free(source->device_text);
  pl_names_free(&source->host_names);
  pl_names_free(&source->defines);
  pl_names_free(&source->folders);
  *source = (pl_source){};
}

// ---- Compilers' messages. NVRTC writes "file(3): error" and quotes the line. g++ writes
// "file:3:7: error", and would quote whatever file on the disk has the source's name.

static void quote_line(FILE *out, const char *text, long number) {
  while (text && --number > 0)
    if ((text = strchr(text, '\n'))) text++;
  if (!text) return;
  text += strspn(text, " \t");
  fprintf(out, "  %.*s\n", (int)pl_min(200, (int64_t)strcspn(text, "\r\n")), text);
}

// Cuts a closing `<mark><number>` off the text that ends at `*end`.
static long cut_number(const char *start, char **end, char mark) {
  char *at = *end;
  while (at > start && isdigit((unsigned char)at[-1])) at--;
  if (at == *end || at == start || at[-1] != mark) return 0;
  *end = at - 1;
  return strtol(at, nullptr, 10);
}

static void print_log_line(FILE *out, const pl_source *source, char *line) {
  char *rest = strstr(line, ": error");
  if (!rest) rest = strstr(line, ": fatal error");
  if (!rest) rest = strstr(line, ": catastrophic error");
  bool quoted = rest && rest > line && rest[-1] == ')';
  char *end = rest ? rest - quoted : line;
  long number = cut_number(line, &end, quoted ? '(' : ':');
  if (quoted && number) {
    fprintf(out, "%.*s:%ld%s\n", (int)(end - line), line, number, rest);
    return;
  }
  fprintf(out, "%s\n", line);
  if (!number || !(number = cut_number(line, &end, ':'))) return;
  *end = '\0';
  pl_bytes header;
  if (strcmp(line, source->name) == 0) {
    quote_line(out, source->text, number);
  } else if (*line == '/' && pl_file_read(line, &header) == PL_OK) {
    quote_line(out, header.data, number);
    free(header.data);
  }
}

// A compiler says only that such a name is unknown.
static void explain_host_names(FILE *out, const pl_source *source, const char *rest) {
  if (!rest || (!strstr(rest, "not declared") && !strstr(rest, "is undefined"))) return;
  for (token at = first_token(rest); *at.start; at = next_token(at)) {
    bool quoted = *at.start == '"' || *at.start == '\'';
    if (!quoted && isascii(at.start[-1])) continue; // g++ may use Unicode's quotes
    char name[128];
    snprintf(name, sizeof name, "%.*s", length_of(at) - 2 * quoted, at.start + quoted);
    if (pl_names_find(&source->host_names, name) >= 0)
      fprintf(out,
              "note: '%s' is host code; kernels can use only what is __device__, __constant__ or "
              "constexpr\n",
              name);
  }
}

static pl_status fail_with_tidy_log(const pl_source *source) {
  char *log = strdup(pl_message());
  pl_bytes tidy;
  FILE *out = log ? pl_open_bytes(&tidy) : nullptr;
  if (out) {
    for (char *rest, *line = strtok_r(log, "\n", &rest); line;
         line = strtok_r(nullptr, "\n", &rest)) {
      if (strstr(line, "detected in the compilation of")) continue;
      const char *complaint = strstr(line, ": error");
      print_log_line(out, source, line);
      explain_host_names(out, source, complaint);
    }
    if (fclose(out) == 0 && tidy.size > 0) pl_set_message("%.*s", (int)tidy.size - 1, tidy.data);
    free(tidy.data);
  }
  free(log);
  return PL_FAILED;
}

// ---- Compiling

// What compilers call the lines that follow the user's.
#define NAMES_FILE "kernel name"
#define TYPES_FILE "parameter types"

static bool blames(const char *message, const char *file) {
  const char *line = strstr(message, ": error");
  while (line && line > message && line[-1] != '\n') line--;
  return line && strncmp(line, file, strlen(file)) == 0;
}

bool pl_source_blames_name(const char *message) { return blames(message, NAMES_FILE); }

static void print_program(FILE *out, const pl_source *source, const pl_names *kernels,
                          const char *variable) {
  bool describes = kernels->count > 0 || variable;
  if (describes)
    fprintf(
        out,
        "#define PL_OPEN_STRUCTS %d\n#define PL_ALIGNS_FIELDS %d\n#line 1 \"" TYPES_FILE "\"\n%s%s",
        !source->hides_fields, source->aligns_fields, pl_cuda_types_text, pl_cuda_signature_text);
  fprintf(out, "#ifdef PL_EMU\n#define asm PL_INLINE_PTX\n#endif\n%s\n\n#undef asm\n",
          source->device_text);
  if (describes) fputs("#line 1 \"" NAMES_FILE "\"\nextern \"C\" {\n", out);
  for (int i = 0; i < kernels->count; i++)
    fprintf(out, "__device__ auto pl_signature_%d = pl_signature<decltype(&%s)>::pl_make();\n", i,
            kernels->items[i]);
  if (variable)
    fprintf(out, "__device__ auto pl_signature_variable = pl_variable_type(&%s);\n", variable);
  if (describes) fputs("}\n", out);
}

static pl_status compile_once(const pl_source *source, const pl_names *kernels,
                              const char *variable, pl_program_user *compile, void *context) {
  pl_program program = {.kernels = (const char *const *)kernels->items,
                        .kernel_count = kernels->count,
                        .folders = (const char *const *)source->folders.items};
  int included;
  PL_TRY(pl_scan_includes(source, &program.includes, &included));
  // Folders that give nothing stay out of the key, which then holds in any directory.
  program.folder_count = included > 0 ? source->folders.count : 0;

  pl_bytes text;
  FILE *out = pl_open_bytes(&text);
  if (!out) return pl_out_of_memory();
  print_program(out, source, kernels, variable);
  pl_status status = fclose(out) ? pl_out_of_memory() : PL_OK;
  program.text = text.data;
  if (status == PL_OK) status = compile(context, &program);
  free(text.data);
  return status == PL_FAILED ? fail_with_tidy_log(source) : status;
}

static pl_status find_device_text(pl_source *source) {
  char *text = nullptr;
  PL_TRY(pl_expand_includes(source, &text));
  pl_status status = pl_blank_host_code(source, text);
  if (status == PL_OK)
    source->device_text = text;
  else
    free(text);
  return status;
}

pl_status pl_source_compile(pl_source *source, const pl_names *kernels, const char *variable,
                            pl_program_user *compile, void *context) {
  if (!source->device_text) PL_TRY(find_device_text(source));
  pl_status status = compile_once(source, kernels, variable, compile, context);
  if (status != PL_FAILED || source->hides_fields || !blames(pl_message(), TYPES_FILE))
    return status;
  source->hides_fields = true;
  return compile_once(source, kernels, variable, compile, context);
}
