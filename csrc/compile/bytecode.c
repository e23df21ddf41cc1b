// The bytes come from the running interpreter, which has already accepted the function.
#include "compile/bytecode.h"

#include <string.h>

typedef struct {
  pl_arena *arena;
  const unsigned char *start, *at, *end;
  bool cut_off;
} reader;

static const void *take(reader *in, size_t size) {
  static const char zeros[8];
  if (size > (size_t)(in->end - in->at)) {
    in->cut_off = true;
    return zeros;
  }
  in->at += size;
  return in->at - size;
}

static int read_byte(reader *in) { return *(const unsigned char *)take(in, 1); }

// Seven bits a byte, the highest first; the last byte has its top bit set.
static int read_number(reader *in) {
  unsigned number = 0, byte = 0;
  while (byte < 128 && !in->cut_off) {
    byte = (unsigned)read_byte(in);
    number = number << 7 | (byte & 127);
  }
  return (int)(number & INT32_MAX);
}

// Each thing counted takes a byte at least.
static int read_count(reader *in) {
  int count = read_number(in);
  in->cut_off |= count > in->end - in->at + 1;
  return in->cut_off ? 0 : count;
}

static const char *read_string(reader *in) {
  int size = read_count(in);
  if (size == 0) return nullptr;
  const char *text = take(in, (size_t)size - 1);
  return in->cut_off ? "" : pl_arena_text(in->arena, "%.*s", size - 1, text);
}

static const char *short_source(pl_arena *arena, const char *source) {
  enum { LONGEST = 59, QUOTED = 45 };
  size_t length = strlen(source), line = strcspn(source, "\n");
  if (*source == '=' || (*source == '@' && length - 1 <= LONGEST))
    return pl_arena_text(arena, "%.*s", LONGEST, source + 1);
  if (*source == '@') return pl_arena_text(arena, "...%s", source + length - (LONGEST - 3));
  return pl_arena_text(arena, "[string \"%.*s%s\"]", (int)(line < QUOTED ? line : QUOTED), source,
                       length < QUOTED && line == length ? "" : "...");
}

static pl_bytecode decode(uint32_t word, int pc) {
  pl_bytecode out = {word & 127, word >> 7 & 255, word >> 16 & 255,
                     word >> 24, word >> 15 & 1,  .wide = (int)(word >> 15)};
  switch (out.op) {
  case OP_LOADI:
  case OP_LOADF: out.wide -= 0xffff; break;
  case OP_JMP: out.wide = pc + 1 + (int)(word >> 7) - 0xffffff; break;
  case OP_FORPREP: out.wide += pc + 2; break;
  case OP_FORLOOP: out.wide = pc + 1 - out.wide; break;
  case OP_EXTRAARG: out.wide = (int)(word >> 7); break;
  default: break;
  }
  return out;
}

static void read_code(reader *in, pl_prototype *out) {
  out->count = read_count(in);
  out->code = PL_TAKE(in->arena, pl_bytecode, out->count);
  for (int pc = 0; pc < out->count; pc++) {
    pl_bytecode *it = &out->code[pc];
    *it = decode(pl_scalar_load(take(in, 4), PL_U32).u32, pc);
    if (it->op == OP_JMP && it->wide >= 0 && it->wide <= pc) out->code[it->wide].starts_loop = true;
  }
}

static pl_literal read_literal(reader *in) {
  enum { BOOLEAN = 1, NUMBER = 3, STRING = 4, VARIANT = 16 };
  int tag = read_byte(in);
  switch (tag % VARIANT) {
  case BOOLEAN: return (pl_literal){PL_IS_BOOLEAN, {tag > VARIANT}, nullptr};
  case NUMBER:
    return (pl_literal){tag > VARIANT ? PL_IS_FLOAT : PL_IS_INTEGER,
                        pl_scalar_load(take(in, 8), PL_U64), nullptr};
  case STRING: {
    reader ahead = *in;
    return (pl_literal){PL_IS_STRING, {read_count(&ahead) - 1}, read_string(in)};
  }
  default: return (pl_literal){PL_IS_NIL, {0}, nullptr};
  }
}

// Each line is given as a step from the one before, or else in a list of whole numbers.
static void read_lines(reader *in, pl_prototype *out) {
  int steps = read_count(in);
  const signed char *step = take(in, (size_t)steps);
  for (int whole = read_count(in); whole > 0; whole--) {
    int pc = read_number(in), line = read_number(in);
    if (pc < out->count) out->code[pc].line = line;
  }
  for (int pc = 0, line = out->line; !in->cut_off && pc < steps && pc < out->count; pc++)
    out->code[pc].line = line = step[pc] == -128 ? out->code[pc].line : line + step[pc];
}

static void read_function(reader *in, pl_prototype *out, const char *file) {
  const char *source = read_string(in);
  out->file = source ? short_source(in->arena, source) : file;
  out->line = read_number(in);
  read_number(in); // the last line
  out->parameters = read_byte(in);
  read_byte(in); // whether it takes more
  out->registers = read_byte(in);
  read_code(in, out);

  int count = read_count(in);
  out->literal = PL_TAKE(in->arena, pl_literal, count);
  for (int i = 0; i < count; i++) out->literal[i] = read_literal(in);

  out->upvalues = read_count(in);
  out->upvalues_at = (size_t)(in->at - in->start);
  out->upvalue = PL_TAKE(in->arena, pl_upvalue, out->upvalues);
  for (int i = 0; i < out->upvalues; i++) {
    const unsigned char *bytes = take(in, 3);
    out->upvalue[i] = (pl_upvalue){bytes[0], bytes[1], "?"};
  }

  count = read_count(in);
  out->child = PL_TAKE(in->arena, pl_prototype, count);
  for (int i = 0; i < count; i++) read_function(in, &out->child[i], out->file);

  read_lines(in, out);
  for (int locals = read_count(in); locals > 0; locals--) {
    read_string(in);
    read_number(in);
    read_number(in);
  }
  for (int i = 0, names = read_count(in); i < names && i < out->upvalues; i++) {
    const char *name = read_string(in);
    if (name) out->upvalue[i].name = name;
  }
}

const pl_prototype *pl_decode(pl_arena *arena, const char *bytes, size_t size) {
  // The version and format; a test of line endings; the sizes of an instruction and of numbers.
  static const char header[] = "\x1bLua\x54\0\x19\x93\r\n\x1a\n\4\10\10";
  if (size <= PL_BYTECODE_HEADER || memcmp(bytes, header, sizeof header - 1) != 0) return nullptr;
  const unsigned char *start = (const unsigned char *)bytes + PL_BYTECODE_HEADER;
  reader in = {arena, start, start, (const unsigned char *)bytes + size, false};
  pl_prototype *function = PL_TAKE(arena, pl_prototype, 1);
  read_function(&in, function, "?");
  return in.cut_off ? nullptr : function;
}
