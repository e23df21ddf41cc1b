// What the printer's two files share.
#pragma once

#include "ir/job.h"

// One function of the IR, whose instructions are [first, end).
typedef struct {
  FILE *out;
  const pl_ir *ir;
  pl_role role;
  pl_value first, end;
  int depth;
} pl_printer;

const char *pl_c_type(pl_dtype type);
pl_printer pl_printer_at(FILE *out, const pl_ir *ir, pl_value head);
bool pl_function_uses(const pl_printer *self, pl_op first, pl_op last);
// The variables that messages and polls need.
void pl_print_channel_state(const pl_printer *self);
void pl_print_declarator(const pl_printer *self, pl_value at);
void pl_print_statement(pl_printer *self, pl_value at, bool declares);
// All the function's statements, and its end.
void pl_print_body(pl_printer *self);

// ---- print_planes.c

// The macros PL_SOURCES and PL_STAGES, with ` X(number, type)` for each plane.
void pl_print_plane_lists(FILE *out, const pl_stencil *stencil);
pl_status pl_print_planes(FILE *out, const pl_job *job);
