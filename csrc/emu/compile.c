// Wraps CUDA C in the headers that make it C++, and loads it.
#include "emu/library.h"

#include "core/native.h"
#include "core/util.h"
#include "emu/elf.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char pl_emu_abi_text[] = {
#embed "emu/kernels/abi.h" suffix(, 0)
};
const char pl_emu_core_text[] = {
#embed "emu/kernels/core.h" suffix(, 0)
};
const char pl_emu_maths_text[] = {
#embed "emu/kernels/maths.h" suffix(, 0)
};
const char pl_emu_intrinsics_text[] = {
#embed "emu/kernels/intrinsics.h" suffix(, 0)
};
const char pl_emu_sampler_text[] = {
#embed "emu/kernels/sampler.h" suffix(, 0)
};
const char pl_emu_texture_text[] = {
#embed "emu/kernels/texture.h" suffix(, 0)
};
const char pl_emu_extras_text[] = {
#embed "emu/kernels/extras.h" suffix(, 0)
};
const char pl_emu_groups_text[] = {
#embed "emu/kernels/groups.h" suffix(, 0)
};
const char pl_emu_hooks_text[] = {
#embed "emu/kernels/hooks.h" suffix(, 0)
};
const char pl_emu_loops_text[] = {
#embed "emu/kernels/loops.h" suffix(, 0)
};

// threadIdx is thread-local. TLS descriptors, the default elsewhere, reach it several times faster.
#ifdef __x86_64__
#define TLS_FLAGS "-mtls-dialect=gnu2",
#else
#define TLS_FLAGS
#endif

// clang-format off
static const char *const common_flags[] = {
    "-std=c++17", "-fvisibility=hidden", "-fno-exceptions", "-fno-math-errno",
    "-fno-strict-aliasing", "-ffp-contract=off", "-fwrapv", nullptr};

// Linking the standard libraries would take as long as the rest.
static const char *const generated_flags[] = {"-w", "-DPL_KERNEL_LINKAGE=inline", "-nostdlib", "-lm", "-lgcc", nullptr};

static const char *const user_flags[] = {
    "-Wno-attributes", "-DPL_KERNEL_LINKAGE=", "-fno-diagnostics-show-caret", "-fsigned-char",
    TLS_FLAGS
    "-fno-extern-tls-init",             // for `extern __shared__`
    "-Werror=frame-larger-than=524288", // a GPU's limit, which the fibers' stacks allow for
    nullptr};

static const char *const plain_flags[] = {
    "-O3", "-DPL_PLAIN", "-funroll-loops",
    "-fno-tree-slp-vectorize",    // it would take threadIdx's address, and so keep it in memory
    "-fno-tree-loop-if-convert", // masked stores are slower than `if (i < n)`
    nullptr};

// The sanitizers put in the calls, and kernels/hooks.h stands in for their libraries.
static const char *const checked_flags[] = {
    "-O1", "-DPL_CHECKED", "-g", "-fno-var-tracking", "-U_FORTIFY_SOURCE", "-fno-stack-protector",
    "-fsanitize=thread,bounds,object-size,integer-divide-by-zero,signed-integer-overflow,return",
    "-fsanitize-coverage=trace-pc,trace-cmp",
    "--param=tsan-instrument-func-entry-exit=0", "--param=tsan-distinguish-volatile=1",
    // Each access and branch of the source stays one of its own, where it was written.
    "-fno-tree-loop-im", "-fno-tree-sink", "-fno-tree-sra", "-fno-tree-ch", "-fno-thread-jumps",
    "-fno-ipa-reference-addressable", "-fno-builtin-printf",
    "-fno-toplevel-reorder", // keeps threadIdx first, and variables that only a later kernel reads
    "-nodefaultlibs", "-lstdc++", "-lm", "-lc", "-lgcc",
    ("-Wl,--wrap=printf,--wrap=malloc,--wrap=free,--wrap=_Znwm,--wrap=_Znam,--wrap=_ZdlPv,"
     "--wrap=_ZdaPv,--wrap=_ZdlPvm,--wrap=_ZdaPvm"),
    nullptr};
// clang-format on

static const char *const toolkit_headers[] = {PL_TOOLKIT_HEADERS, nullptr};

// g++ can only be asked whether an attribute has a certain value, and not of a template.
static void print_bound(FILE *out, const char *name, int index) {
  fprintf(out, "unsigned pl_signature_bound_%d = 0", index);
  for (int threads = PL_WARP_SIZE; threads < PL_MAX_BLOCK_THREADS; threads += PL_WARP_SIZE)
    fprintf(out, " + %d * __builtin_has_attribute(%s, patchable_function_entry(%d))", threads, name,
            threads);
  fputs(";\n", out);
}

static void print_entry(FILE *out, const pl_program *program, int index) {
  const char *name = program->kernels[index];
  if (!program->generated && !strchr(name, '<') && strstr(program->text, "__launch_bounds__"))
    print_bound(out, name, index);
  // g++ cannot answer this for a template.
  if (!program->generated && !strchr(name, '<'))
    fprintf(out, "static_assert(__builtin_has_attribute(%s, always_inline), \"not __global__\");\n",
            name);
  fprintf(out,
          "extern \"C\" __attribute__((visibility(\"default\"))) PL_UNSEEN void pl_entry_%d("
          "pl_emu_block *pl_at) { pl_enter(pl_at); pl_run<(&%s)>(pl_at, &%s); }\n",
          index, name, name);
}

// Each `extern __shared__` array that an earlier build left undefined names one block of memory.
static void print_dynamic_shared(FILE *out, const pl_bytes *earlier) {
  fprintf(out,
          "__attribute__((used, aligned(64))) static __shared__ char pl_shared[%d] "
          "asm(\"pl_shared\");\n",
          PL_EMU_SHARED_BYTES);
  pl_symbol symbol;
  for (size_t i = 0; pl_elf_symbol(earlier, i, &symbol); i++)
    if (symbol.kind == PL_SYMBOL_UNDEFINED_PER_THREAD)
      fprintf(out, "asm(\".set %s, pl_shared\");\n", symbol.name);
}

static bool needs_dynamic_shared(const pl_bytes *binary) {
  pl_symbol symbol;
  for (size_t i = 0; pl_elf_symbol(binary, i, &symbol); i++)
    if (symbol.kind == PL_SYMBOL_UNDEFINED_PER_THREAD) return true;
  return false;
}

static const char **add_flags(const char **next, const char *const *flags) {
  while (*flags) *next++ = *flags++;
  return next;
}

static pl_status compile(const pl_program *program, bool checked, const char *text,
                         pl_bytes *binary) {
  size_t most = PL_COUNT(common_flags) + PL_COUNT(user_flags) + PL_COUNT(checked_flags);
  const char **flags = calloc(most + 2 * (size_t)program->folder_count, sizeof *flags);
  if (!flags) return pl_out_of_memory();
  const char **next = add_flags(flags, common_flags);
  next = add_flags(next, program->generated ? generated_flags : user_flags);
  if (checked)
    next = add_flags(next, checked_flags);
  else if (program->generated)
    *next++ = "-O1";
  else
    next = add_flags(next, plain_flags);
  for (int i = 0; i < program->folder_count; i++) {
    *next++ = "-I";
    *next++ = program->folders[i];
  }
  pl_native_source source = {.language = PL_LANGUAGE_CXX, .source = text, .flags = flags};
  source.includes = program->includes;
  if (!program->generated) source.empty_headers = toolkit_headers;
  pl_status status = pl_native_build(&source, binary);
  free(flags);
  return status;
}

static void print_language(FILE *out, const pl_program *program) {
  fprintf(out, "%s%s%s", pl_emu_maths_text, pl_emu_intrinsics_text, pl_emu_extras_text);
  fprintf(out, "%s%s", pl_emu_sampler_text, pl_emu_texture_text);
  if (strstr(program->text, "cooperative_groups")) fputs(pl_emu_groups_text, out);
}

static pl_status build(const pl_program *program, bool checked, bool marks_loops,
                       const pl_bytes *earlier, pl_bytes *binary) {
  pl_bytes text;
  FILE *out = pl_open_bytes(&text);
  if (!out) return pl_out_of_memory();
  fprintf(out, "#line 1 \"parlua\"\n%s%s", pl_emu_abi_text, pl_emu_core_text);
  if (!program->generated) print_language(out, program);
  if (checked) fputs(pl_emu_hooks_text, out);
  if (marks_loops) fputs(pl_emu_loops_text, out);
  fprintf(out, "#line 1 \"kernel\"\n%s\n", program->text);
  for (int i = 0; i < program->kernel_count; i++) print_entry(out, program, i);
  if (earlier && needs_dynamic_shared(earlier)) print_dynamic_shared(out, earlier);
  pl_status status =
      fclose(out) ? pl_out_of_memory() : compile(program, checked, text.data, binary);
  free(text.data);
  return status;
}

// The first build shows what more a second needs.
static pl_status build_again(const pl_program *program, bool checked, const pl_bytes *earlier,
                             pl_bytes *binary) {
  // A source that cannot take the marks does without.
  if (checked && pl_elf_has_empty_loop(earlier) &&
      build(program, checked, true, earlier, binary) == PL_OK)
    return PL_OK;
  return build(program, checked, false, earlier, binary);
}

pl_status pl_emu_compile(const pl_program *program, bool checked, pl_bytes *binary,
                         void **library) {
  PL_TRY(build(program, checked, false, nullptr, binary));
  if (needs_dynamic_shared(binary) || (checked && pl_elf_has_empty_loop(binary))) {
    pl_bytes earlier = *binary;
    pl_status status = build_again(program, checked, &earlier, binary);
    free(earlier.data);
    PL_TRY(status);
  }
  pl_status status = pl_native_open(binary, library);
  if (status != PL_OK) free(binary->data);
  return status;
}

void *pl_emu_find_kernel(void *library, int kernel) {
  char name[32];
  snprintf(name, sizeof name, "pl_entry_%d", kernel);
  return dlsym(library, name);
}
