// Lua 5.4's bytecode, as lua_dump writes it. A function typed at the prompt has no other source.
#pragma once

#include "compile/arena.h"
#include "compile/compile.h"

// In the order of Lua's own numbers.
typedef enum {
  // clang-format off
  OP_MOVE, OP_LOADI, OP_LOADF, OP_LOADK, OP_LOADKX, OP_LOADFALSE, OP_LFALSESKIP, OP_LOADTRUE,
  OP_LOADNIL, OP_GETUPVAL, OP_SETUPVAL, OP_GETTABUP, OP_GETTABLE, OP_GETI, OP_GETFIELD,
  OP_SETTABUP, OP_SETTABLE, OP_SETI, OP_SETFIELD, OP_NEWTABLE, OP_SELF,
  OP_ADDI, OP_ADDK, OP_SUBK, OP_MULK, OP_MODK, OP_POWK, OP_DIVK, OP_IDIVK, OP_BANDK, OP_BORK,
  OP_BXORK, OP_SHRI, OP_SHLI, OP_ADD, OP_SUB, OP_MUL, OP_MOD, OP_POW, OP_DIV, OP_IDIV, OP_BAND,
  OP_BOR, OP_BXOR, OP_SHL, OP_SHR, OP_MMBIN, OP_MMBINI, OP_MMBINK, OP_UNM, OP_BNOT, OP_NOT, OP_LEN,
  OP_CONCAT, OP_CLOSE, OP_TBC, OP_JMP, OP_EQ, OP_LT, OP_LE, OP_EQK, OP_EQI, OP_LTI, OP_LEI, OP_GTI,
  OP_GEI, OP_TEST, OP_TESTSET, OP_CALL, OP_TAILCALL, OP_RETURN, OP_RETURN0, OP_RETURN1,
  OP_FORLOOP, OP_FORPREP, OP_TFORPREP, OP_TFORCALL, OP_TFORLOOP, OP_SETLIST, OP_CLOSURE,
  OP_VARARG, OP_VARARGPREP, OP_EXTRAARG
  // clang-format on
} pl_opcode;

typedef struct {
  pl_opcode op;
  int a, b, c;
  bool k;
  int wide; // the Bx, sBx or Ax operand; for a jump or a numeric `for`, the pc that it goes to
  int line;
  bool starts_loop; // a later JMP comes back here
} pl_bytecode;

// What the immediate operands sB and sC are stored above.
enum { PL_IMMEDIATE_BIAS = 127 };

typedef struct {
  pl_sort sort;
  pl_scalar number; // or a boolean, or the length of a string
  const char *text;
} pl_literal;

typedef struct {
  bool is_register; // of the enclosing function; otherwise one of its upvalues
  int index;
  const char *name;
} pl_upvalue;

typedef struct pl_prototype {
  const char *file; // as Lua's own messages give it
  int line, parameters, registers;
  int count, upvalues;
  size_t upvalues_at; // where their three bytes each lie, after the header
  pl_bytecode *code;
  pl_literal *literal;
  pl_upvalue *upvalue;
  struct pl_prototype *child;
} pl_prototype;

// It ends with the outermost function's count of upvalues.
enum { PL_BYTECODE_HEADER = 32 };

// nullptr if the bytes are not this version's bytecode.
const pl_prototype *pl_decode(pl_arena *arena, const char *bytes, size_t size);
