// A user's CUDA C: what is learnt from its text, and how it reaches a compiler.
#pragma once

#include "core/file.h"
#include "emu/program.h"

#include <stdio.h>

// A list of strings that it owns. Start from a zeroed one.
typedef struct {
  char **items;
  int count;
} pl_names;

pl_status pl_names_add(pl_names *names, const char *format, ...) PL_PRINTF(2);
int pl_names_find(const pl_names *names, const char *name); // or -1
void pl_names_truncate(pl_names *names, int count);
void pl_names_free(pl_names *names);

// Start from a zeroed one, and free it whatever fails.
typedef struct {
  char *name, *text;
  pl_names defines;    // each is a #define line
  pl_names folders;    // absolute, so that a change of directory does no harm
  char *device_text;   // what is compiled; it is made at the first compile
  pl_names host_names; // of what that leaves out
  bool hides_fields;   // whether some struct could not be taken apart, so that none is
  bool aligns_fields;  // whether some field asks for an alignment of its own
} pl_source;

// Takes out a byte-order mark, and ends all lines with \n alone. A zero follows the `size` bytes.
pl_status pl_source_clean(const char *name, char *text, size_t size);
pl_status pl_source_set(pl_source *source, const char *name, const char *text, size_t size);
pl_status pl_source_define(pl_source *source, const char *name, const char *value);
pl_status pl_source_add_folder(pl_source *source, const char *folder);
void pl_source_free(pl_source *source);

// Calls `compile` on a program that has these kernels, and for each of them a variable
// pl_signature_N (see kernels/signature.h). pl_signature_variable describes `variable`, unless that
// is nullptr. Errors come back as "file:line: ...", with the line.
typedef pl_status pl_program_user(void *context, const pl_program *program);
pl_status pl_source_compile(pl_source *source, const pl_names *kernels, const char *variable,
                            pl_program_user *compile, void *context);
// Whether such a message begins with an error in a kernel's name.
bool pl_source_blames_name(const char *message);

// ---- A whole program is cut down to its device code, with every line where it was.

// includes.c. The text with the user's headers put in, and the host's taken out. The caller frees
// it.
pl_status pl_expand_includes(const pl_source *source, char **text);

// host_code.c. Overwrites the host's declarations with spaces, and lists their names.
pl_status pl_blank_host_code(pl_source *source, char *text);

// ---- scan.c reads the text without a preprocessor.

// Adds the kernels that the text plainly defines, with their namespaces. It passes over templates,
// overloads, and all that a macro or an #if decides.
pl_status pl_scan_kernels(const char *text, pl_names *kernels);

// Adds to `key` every file in the source's folders that it may include, and counts them.
pl_status pl_scan_includes(const pl_source *source, pl_key *key, int *count);
