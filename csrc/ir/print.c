// The one printer: IR to functions in the part of C that CUDA shares, for a schedule to call.
#include "core/file.h"
#include "core/util.h"
#include "ir/printer.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

const char pl_abi_text[] = {
#embed "ir/kernels/abi.h" suffix(, 0)
};
const char pl_prelude_text[] = {
#embed "ir/kernels/prelude.h" suffix(, 0)
};
const char pl_atomics_text[] = {
#embed "ir/kernels/atomics.h" suffix(, 0)
};
const char pl_interface_text[] = {
#embed "ir/kernels/interface.h" suffix(, 0)
};

#if defined __GLIBC__ && defined __x86_64__
enum { VECTOR_MATHS_VERSION = __GLIBC_MINOR__ };
#else
enum { VECTOR_MATHS_VERSION = 0 };
#endif

const char *pl_c_type(pl_dtype type) { return type == PL_BOOL ? "b8" : pl_dtype_name(type); }
static const char *libm_suffix(pl_dtype type) { return type == PL_F32 ? "f" : ""; }

// An integer times a power of two: exact, and with no decimal point for a locale to change.
static void print_float(FILE *out, double value, pl_dtype type) {
  if (!isfinite(value)) {
    fprintf(out, "(%s)%s", pl_c_type(type),
            isnan(value) ? "PL_NAN"
            : value < 0  ? "-PL_INFINITY"
                         : "PL_INFINITY");
    return;
  }
  int exponent;
  uint64_t digits = (uint64_t)ldexp(frexp(fabs(value), &exponent), 53);
  int zeros = digits ? __builtin_ctzll(digits) : 53;
  fprintf(out, "%s0x%" PRIx64 "p%d%s", signbit(value) ? "-" : "", digits >> zeros,
          exponent - 53 + zeros, libm_suffix(type));
}

static void print_constant(FILE *out, pl_scalar value, pl_dtype type) {
  int64_t integer = pl_scalar_cast(value, type, PL_I64).i64;
  if (pl_is_float(type))
    print_float(out, pl_scalar_cast(value, type, PL_F64).f64, type);
  else if (type == PL_U64 && value.u64 > INT64_MAX)
    fprintf(out, "%" PRIu64 "u", value.u64);
  else if (integer == INT64_MIN || integer == INT32_MIN) // as literals they would be wider
    fprintf(out, "(%" PRId64 " - 1)", integer + 1);
  else
    fprintf(out, "%" PRId64 "%s", integer, type == PL_U32 ? "u" : "");
}

// The limit of `to` on one side, as a constant of the type `as`.
static void print_limit(FILE *out, double side, pl_dtype to, pl_dtype as) {
  pl_scalar limit = pl_scalar_cast((pl_scalar){.f64 = side}, PL_F64, to);
  fputs(", ", out);
  print_constant(out, pl_scalar_cast(limit, to, as), as);
}

static void print_cast(FILE *out, pl_value value, pl_dtype from, pl_dtype to) {
  if (to == PL_BOOL) {
    fprintf(out, "v%d != 0", value);
  } else if (pl_is_float(to) || pl_promote(from, to) == to) {
    fprintf(out, "(%s)v%d", pl_c_type(to), value);
  } else {
    bool exact = !pl_is_float(from) || pl_dtype_size(to) < pl_dtype_size(from);
    if (!exact)
      fprintf(out, "PL_SATURATE(%s, v%d", pl_c_type(to), value);
    else if (pl_is_float(from))
      fprintf(out, "PL_NARROW(%s, %s, v%d", pl_c_type(to), pl_c_type(from), value);
    else
      fprintf(out, "(%s)PL_CLAMP(v%d", pl_c_type(to), value);
    print_limit(out, -INFINITY, to, exact ? from : to);
    print_limit(out, INFINITY, to, exact ? from : to);
    fputc(')', out);
  }
}

static const struct {
  const char *head, *first_lines, *result;
} roles[] = {
    [PL_ELEMENT] = {"pl_output pl_element(const pl_uniforms *uniforms,\n"
                    "    i64 position PL_INPUTS(PL_PARAMETER))",
                    "  pl_output result = 0;\n", "result"},
    [PL_START] = {"pl_state pl_start(const pl_uniforms *uniforms)", "  pl_state state;\n", "state"},
    [PL_STEP] = {"pl_state pl_step(const pl_uniforms *uniforms, pl_state state,\n"
                 "    i64 position PL_INPUTS(PL_PARAMETER))",
                 "", "state"},
    [PL_MERGE] = {"pl_state pl_merge(const pl_uniforms *uniforms, pl_state state, pl_state other)",
                  "  const i64 position = 0;\n", "state"},
    [PL_FINISH] = {"pl_output pl_finish(const pl_uniforms *uniforms, pl_state state)",
                   "  const i64 position = 0;\n  pl_output result = 0;\n", "result"},
    [PL_SOURCE] = {.result = "result"},
    [PL_STAGE] = {.result = "0"},
};

pl_printer pl_printer_at(FILE *out, const pl_ir *ir, pl_value head) {
  pl_printer self = {out, ir, ir->code[head].number, head + 1, head + 1, .depth = 1};
  while (self.end < ir->count && ir->code[self.end].op != PL_OP_FUNCTION) self.end++;
  return self;
}

bool pl_function_uses(const pl_printer *self, pl_op first, pl_op last) {
  return pl_ir_uses(&(pl_ir){self->ir->code + self->first, .count = self->end - self->first}, first,
                    last);
}

static pl_dtype operand_type(const pl_ir *ir, const pl_instruction *instruction) {
  int arity = pl_ir_arity(instruction);
  return arity ? pl_ir_type(ir, instruction->operand[arity - 1]) : instruction->type;
}

static void print_template(const pl_printer *self, const pl_instruction *instruction) {
  const pl_op_info *info = &pl_ops[instruction->op];
  pl_dtype type = operand_type(self->ir, instruction);
  FILE *out = self->out;
  for (const char *at = pl_is_float(type) ? info->for_floats : info->for_integers; *at; at++) {
    if (*at == '#') {
      pl_value value = instruction->operand[*++at - '0'];
      fprintf(out, pl_is_float(pl_ir_type(self->ir, value)) ? "pl_bits_of(v%d)" : "(u64)v%d",
              value);
    } else if (*at != '$') {
      fputc(*at, out);
    } else {
      switch (*++at) {
      case 'T': fputs(pl_c_type(type), out); break;
      case 'F': fputs(libm_suffix(type), out); break;
      case 'R': fputs(pl_c_type(instruction->type), out); break;
      case 'N': fprintf(out, "%d", instruction->number); break;
      case 'X': fputs(roles[self->role].result, out); break;
      default: fprintf(out, "v%d", instruction->operand[*at - '0']);
      }
    }
  }
}

void pl_print_declarator(const pl_printer *self, pl_value at) {
  const pl_instruction *instruction = &self->ir->code[at];
  pl_op op = instruction->op;
  bool points = op == PL_OP_ADDRESS || op == PL_OP_ARRAY || op == PL_OP_ARRAY_ALONE;
  fprintf(self->out, "%s %sv%d", pl_c_type(instruction->type), points ? "*" : "", at);
  if (op == PL_OP_LOCAL) fprintf(self->out, "[%d]", instruction->number);
}

static void print_loop_edge(pl_printer *self, pl_value at) {
  const pl_instruction *code = self->ir->code;
  bool opens = code[at].op == PL_OP_FOR;
  for (int open = !opens; open > 0;
       open += (code[at].op == PL_OP_END_FOR) - (code[at].op == PL_OP_FOR))
    at--;
  const pl_value *bounds = code[at].operand;
  const char *test = code[at].number & PL_LOOP_FALLS ? ">=" : "<=";
  self->depth += opens;
  if (opens && code[at].number & PL_LOOP_UNROLLS) fputs("PL_UNROLLED ", self->out);
  // A test before the first round would keep a loop around this one out of vectors.
  if (code[at].number & PL_LOOP_RUNS && opens)
    fprintf(self->out, "v%d = v%d; do {\n", at, bounds[0]);
  else if (code[at].number & PL_LOOP_RUNS)
    fprintf(self->out, "} while ((v%d += v%d) %s v%d);\n", at, bounds[2], test, bounds[1]);
  else if (opens)
    fprintf(self->out, "for (v%d = v%d; v%d %s v%d; v%d += v%d) {\n", at, bounds[0], at, test,
            bounds[1], at, bounds[2]);
  else
    fputs("}\n", self->out);
}

void pl_print_statement(pl_printer *self, pl_value at, bool declares) {
  const pl_instruction *instruction = &self->ir->code[at];
  const pl_value *operand = instruction->operand;
  pl_op op = instruction->op;
  FILE *out = self->out;
  self->depth -= op == PL_OP_END_FOR;
  fprintf(out, "%*s", 2 * self->depth - (op == PL_OP_LABEL), "");
  if (op == PL_OP_FOR || op == PL_OP_END_FOR) {
    print_loop_edge(self, at);
    return;
  }
  bool makes_value = pl_ops[op].makes != PL_MAKES_NOTHING;
  if (makes_value && declares) pl_print_declarator(self, at);
  if (makes_value) fprintf(out, declares ? " = " : "v%d = ", at);
  if (op == PL_OP_CONSTANT)
    print_constant(out, pl_ir_bits(instruction), instruction->type);
  else if (op == PL_OP_CAST)
    print_cast(out, operand[0], operand_type(self->ir, instruction), instruction->type);
  else
    print_template(self, instruction);
  fputs(makes_value ? ";\n" : "\n", out);
}

static void print_declarations(pl_printer *self) {
  for (pl_value at = self->first; at < self->end; at++) {
    pl_product makes = pl_ops[self->ir->code[at].op].makes;
    if (makes == PL_MAKES_UNIFORM) pl_print_statement(self, at, true);
    if (makes == PL_MAKES_UNIFORM || makes == PL_MAKES_NOTHING) continue;
    fputs("  ", self->out);
    pl_print_declarator(self, at);
    fputs(";\n", self->out);
  }
}

void pl_print_channel_state(const pl_printer *self) {
  if (pl_function_uses(self, PL_OP_FAIL, PL_OP_PRINT))
    fputs("  u64 notes[PL_MAX_NOTES];\n", self->out);
  if (pl_function_uses(self, PL_OP_POLL, PL_OP_POLL)) fputs("  i64 fuel = PL_FUEL;\n", self->out);
}

void pl_print_body(pl_printer *self) {
  // C++ lets no jump pass a declaration, so all values are then declared first.
  bool jumps = pl_function_uses(self, PL_OP_VARIABLE, PL_OP_END_FOR) ||
               pl_function_uses(self, PL_OP_LOCAL, PL_OP_LOCAL);
  pl_print_channel_state(self);
  if (jumps) print_declarations(self);
  for (pl_value at = self->first; at < self->end; at++) {
    pl_product makes = pl_ops[self->ir->code[at].op].makes;
    if (!jumps || (makes != PL_MAKES_UNIFORM && makes != PL_MAKES_STORAGE))
      pl_print_statement(self, at, !jumps);
  }
  fprintf(self->out, "  return %s;\n}\n", roles[self->role].result);
}

static void print_functions(FILE *out, const pl_ir *ir) {
  for (pl_printer self = {.end = 0}; self.end < ir->count;) {
    self = pl_printer_at(out, ir, self.end);
    fprintf(out, "\nPL_FUNCTION %s {\n%s", roles[self.role].head, roles[self.role].first_lines);
    pl_print_body(&self);
  }
}

// Where a loop will use no vectors, the scalar functions are both faster and closer to Lua.
static void print_prototypes(FILE *out, const pl_job *job, const pl_variant *variant) {
  const pl_ir *ir = &job->ir;
  const char *preface =
      job->is_loop && job->traits & PL_SCALAR_ONLY ? nullptr : variant->vector_maths;
  bool printed[PL_TABLE_OPS][PL_DTYPE_COUNT] = {}, has_preface = false;
  for (const pl_instruction *it = ir->code; it < ir->code + ir->count; it++) {
    if (it->op >= PL_TABLE_OPS || !pl_ops[it->op].in_libm || printed[it->op][it->type]) continue;
    printed[it->op][it->type] = true;
    const pl_op_info *info = &pl_ops[it->op];
    const char *type = pl_c_type(it->type), *suffix = libm_suffix(it->type);
    if (preface && info->vector_since && info->vector_since <= VECTOR_MATHS_VERSION) {
      fprintf(out, "%sPL_VECTOR_LIBM(%s, %s%s, %d)\n", has_preface ? "" : preface, type, info->name,
              suffix, info->arity);
      has_preface = true;
      continue;
    }
    fprintf(out, "PL_LIBM(%s %s%s(", type, info->name, suffix);
    for (int i = 0; i < info->arity; i++) fprintf(out, "%s%s", i ? ", " : "", type);
    fputs("))\n", out);
  }
}

// A list macro with ` X(number, type)` for each number that instructions of one kind use.
// Arrays' addresses count as scalars.
static void print_list(FILE *out, const pl_ir *ir, const char *name, pl_op op, int first, int end) {
  fprintf(out, "#define %s(X)", name);
  for (int number = first; number < end; number++) {
    const pl_instruction *found = &(pl_instruction){.type = PL_I64};
    for (const pl_instruction *it = ir->code; it < ir->code + ir->count; it++) {
      bool is_array = it->op == PL_OP_ARRAY || it->op == PL_OP_ARRAY_ALONE;
      if ((is_array ? PL_OP_SCALAR : it->op) == op && it->number == number) found = it;
    }
    const char *pointer = found->op == PL_OP_ARRAY_ALONE ? " *PL_ALONE" : " *";
    fprintf(out, " X(%d, %s%s)", number, pl_c_type(found->type),
            found->op == PL_OP_ARRAY || found->op == PL_OP_ARRAY_ALONE ? pointer : "");
  }
  fputc('\n', out);
}

static void print_settings(FILE *out, const pl_variant *variant) {
  const int32_t *number = variant->number;
  for (int i = 0; i < variant->count; i++) {
    int length = variant->setting[i].length;
    fprintf(out, "#define %s%s (", variant->setting[i].name, length ? "(k)" : "");
    for (int k = 0; k < length - 1; k++) fprintf(out, "k == %d ? %d : ", k, *number++);
    fprintf(out, "%d)\n", *number++);
  }
}

pl_status pl_job_print(const pl_job *job, const pl_variant *variant, FILE *out) {
  const pl_ir *ir = &job->ir;
  PL_TRY(pl_ir_check(ir));
  bool is_atomic = pl_ir_uses(ir, PL_OP_TRY_SWAP, PL_OP_FETCH_ADD);
  fprintf(out, "%s\n%s\n%s\n%s\n// ---- This kernel\n\n", pl_abi_text, pl_prelude_text,
          variant->schedule[0], is_atomic ? pl_atomics_text : "");
  fprintf(out, "typedef %s pl_output;\n#define PL_OPERANDS %d\n#define PL_REDUCES %d\n",
          pl_c_type(job->type[PL_OUTPUT]), job->operands, job->fields > 0);
  fprintf(out, "#define PL_VECTORS %d\n", !(job->traits & (PL_SCALAR_ONLY | PL_IN_PLACE)));
  print_list(out, ir, "PL_INPUTS", PL_OP_INPUT, PL_FIRST_INPUT, job->operands);
  print_list(out, ir, "PL_SCALARS", PL_OP_SCALAR, 0, job->scalars);
  print_list(out, ir, "PL_FIELDS", PL_OP_SET_FIELD, 0, job->fields);
  print_prototypes(out, job, variant);
  fprintf(out, "\n%s", pl_interface_text);
  if (job->stencil.planes)
    pl_print_plane_lists(out, &job->stencil);
  else
    print_functions(out, ir);
  fputs("\n// ---- Its schedule\n\n", out);
  print_settings(out, variant);
  for (const char *const *text = variant->schedule + 1; *text; text++) fprintf(out, "\n%s", *text);
  if (job->stencil.planes) PL_TRY(pl_print_planes(out, job)); // these use the schedule's macros
  return ferror(out) ? pl_out_of_memory() : PL_OK;
}

pl_status pl_job_source(const pl_job *job, const pl_variant *variant, char **source) {
  pl_bytes text;
  FILE *out = pl_open_bytes(&text);
  if (!out) return pl_out_of_memory();
  pl_status status = pl_job_print(job, variant, out);
  if (fclose(out) != 0) status = pl_out_of_memory();
  if (status == PL_OK)
    *source = text.data;
  else
    free(text.data);
  return status;
}
