// Prints a stencil's functions. A stage computes all the lanes of a patch in one call. Loops that
// every lane goes round alike stay outside the loops over lanes, which is the only form in which a
// compiler puts a nest of loops into vectors.
#include "ir/printer.h"

#include <stdlib.h>

// A *run* is the instructions between two edges of such loops or branches.
typedef struct {
  int run;
  bool is_edge;
  bool varies;  // it is computed for each lane
  bool crosses; // and it is needed in another run, so it is an array
} place;

typedef struct {
  pl_printer printer;
  const pl_instruction *code;
  place *at;
  bool branches;
} stage;

static bool is_label_or_jump(pl_op op) { return op >= PL_OP_LABEL && op <= PL_OP_JUMP_IF; }

// What only some lanes may reach, or several times, stays inside the loop over lanes; unless
// all control flow is to be `shared`.
static void find_runs(stage *self, bool shared) {
  int run = 0, unrolled = 0;
  bool has_branched = false;
  for (pl_value at = self->printer.first; at < self->printer.end; at++) {
    const pl_instruction *it = &self->code[at];
    bool opens = it->op == PL_OP_FOR, closes = it->op == PL_OP_END_FOR;
    unrolled += !shared && opens && it->number & PL_LOOP_UNROLLS;
    bool is_edge = (opens || closes || (shared && is_label_or_jump(it->op))) && unrolled == 0;
    has_branched = !is_edge && (has_branched || is_label_or_jump(it->op));
    bool is_own = it->op == PL_OP_TAP || it->op == PL_OP_PUT || it->op == PL_OP_LOCAL;
    bool is_declared = it->op == PL_OP_VARIABLE || pl_ops[it->op].makes == PL_MAKES_UNIFORM;
    self->at[at] =
        (place){run, is_edge, .varies = !is_declared && (is_own || unrolled > 0 || has_branched)};
    run += is_edge;
    unrolled -= closes && unrolled > 0;
  }
}

static void spread_variation(stage *self) {
  for (bool grew = true; grew;) {
    grew = false;
    for (pl_value at = self->printer.first; at < self->printer.end; at++) {
      const pl_instruction *it = &self->code[at];
      place *own = &self->at[at];
      for (int i = 0; i < pl_ir_arity(it); i++) {
        place *its = &self->at[it->operand[i]];
        own->varies |= its->varies;
        its->crosses |= its->varies && its->run != own->run;
      }
      if ((it->op != PL_OP_SET && it->op != PL_OP_GET) || !own->varies) continue;
      grew |= !self->at[it->operand[0]].varies;
      self->at[it->operand[0]].varies = true;
    }
  }
}

static bool jumps_out_of_run(const stage *self, pl_value jump) {
  for (pl_value at = self->printer.first; at < self->printer.end; at++)
    if (self->code[at].op == PL_OP_LABEL && self->code[at].number == self->code[jump].number)
      return self->at[at].run != self->at[jump].run;
  return false;
}

static bool lanes_keep_together(stage *self, bool shared) {
  find_runs(self, shared);
  spread_variation(self);
  for (pl_value at = self->printer.first; at < self->printer.end; at++) {
    pl_op op = self->code[at].op;
    if (op == PL_OP_LOCAL || (self->at[at].is_edge && self->at[at].varies) ||
        (!shared && is_label_or_jump(op) && jumps_out_of_run(self, at)))
      return false;
  }
  return true;
}

static void declare_values(stage *self) {
  FILE *out = self->printer.out;
  for (pl_value at = self->printer.first; at < self->printer.end; at++) {
    pl_product makes = pl_ops[self->code[at].op].makes;
    if (makes == PL_MAKES_UNIFORM) pl_print_statement(&self->printer, at, true);
    if (makes == PL_MAKES_UNIFORM || makes == PL_MAKES_NOTHING) continue;
    fputs("  ", out);
    pl_print_declarator(&self->printer, at);
    if (self->at[at].crosses)
      fprintf(out, "[lanes];\n#define v%d v%d[lane]\n", at, at);
    else
      fputs(";\n", out);
  }
}

// The parts of a run, in the order that they are printed. A fixed tap is safe anywhere, and a
// branch with no load in it can become a choice between vectors.
typedef enum { DECLARED, SHARED, EARLY_TAP, EACH_LANE } part;

static part part_of(const stage *self, pl_value at) {
  const pl_instruction *it = &self->code[at];
  pl_product makes = pl_ops[it->op].makes;
  if (makes == PL_MAKES_UNIFORM || makes == PL_MAKES_STORAGE) return DECLARED;
  bool is_early = it->op == PL_OP_TAP && self->branches;
  for (int i = 0; is_early && i < 3; i++)
    is_early = self->code[it->operand[i]].op == PL_OP_CONSTANT;
  return is_early ? EARLY_TAP : self->at[at].varies ? EACH_LANE : SHARED;
}

static void print_run(stage *self, pl_value first, pl_value end) {
  pl_printer *printer = &self->printer;
  bool is_open = false;
  for (part wanted = SHARED; wanted <= EACH_LANE; wanted++)
    for (pl_value at = first; at < end; at++) {
      if (part_of(self, at) != wanted) continue;
      if (wanted > SHARED && !is_open)
        fprintf(printer->out, "%*sPL_EACH_LANE {\n", 2 * printer->depth++, "");
      is_open = wanted > SHARED;
      pl_print_statement(printer, at, false);
    }
  if (is_open) fprintf(printer->out, "%*s}\n", 2 * --printer->depth, "");
}

static void print_stage(stage *self, int number, const pl_plane *plane) {
  pl_printer *printer = &self->printer;
  const char *type = pl_c_type(plane->type);
  fprintf(printer->out, "\nPL_STAGE(%d, %s) {\n  PL_BEGIN_STAGE(%d)\n", number, type, number);
  if (plane->compares_only) fprintf(printer->out, "  PL_PACK_LANES(%s)\n", type);
  self->branches = pl_function_uses(printer, PL_OP_JUMP_IF, PL_OP_JUMP_IF);
  bool may_share = plane->loops && self->branches;
  if (plane->is_guarded ||
      !((may_share && lanes_keep_together(self, true)) || lanes_keep_together(self, false)))
    for (pl_value at = printer->first; at < printer->end; at++)
      self->at[at] = (place){.varies = true};
  pl_print_channel_state(printer);
  declare_values(self);
  for (pl_value first = printer->first, at = first; at <= printer->end; at++) {
    if (at < printer->end && !self->at[at].is_edge) continue;
    print_run(self, first, at);
    if (at < printer->end) pl_print_statement(printer, at, false);
    first = at + 1;
  }
  fputs("  return 0;\n}\n", printer->out);
}

pl_status pl_print_planes(FILE *out, const pl_job *job) {
  stage self = {.code = job->ir.code, .at = calloc((size_t)job->ir.count, sizeof(place))};
  if (!self.at) return pl_out_of_memory();
  for (int n = 0; n < job->stencil.planes; n++) {
    const pl_plane *plane = &job->stencil.plane[n];
    self.printer = pl_printer_at(out, &job->ir, self.printer.end);
    if (n >= job->stencil.sources) {
      print_stage(&self, n, plane);
      continue;
    }
    const char *type = pl_c_type(plane->type);
    fprintf(out, "\nPL_SOURCE(%d, %s) {\n  %s result;\n", n, type, type);
    pl_print_body(&self.printer);
  }
  free(self.at);
  return PL_OK;
}

void pl_print_plane_lists(FILE *out, const pl_stencil *stencil) {
  fputs("#define PL_SOURCES(X)", out);
  for (int n = 0; n < stencil->planes; n++)
    fprintf(out, "%s X(%d, %s)", n == stencil->sources ? "\n#define PL_STAGES(X)" : "", n,
            pl_c_type(stencil->plane[n].type));
  fputc('\n', out);
}
