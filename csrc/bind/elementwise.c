// Operators and element-wise functions.
#include "bind/compiled.h"
#include "bind/cuda_object.h"
#include "omp/cpu.h"

#include <ctype.h>

static const char comparison_advice[] =
    "Lua's comparisons cannot give a mask; write a:eq(b), a:lt(b), a:le(b), a:gt(b), a:ge(b) or "
    "a:ne(b)";

void pl_refuse_boolean(lua_State *L, int index, const char *what) {
  if (lua_isboolean(L, index))
    pl_error(L, "%s: got the boolean %s where an array belongs. %s", what, pl_describe(L, index),
             comparison_advice);
}

// A function's first upvalue, which spares it trips to the registry. Its second is the metatable.
typedef struct {
  pl_op op;
  pl_context *context;
} binding;

static const binding *own_binding(lua_State *L) { return lua_touserdata(L, lua_upvalueindex(1)); }

static pl_array *push_expression(lua_State *L, const binding *own) {
  return pl_push_array_with(L, own->context, lua_upvalueindex(2));
}

static void push_result(lua_State *L, const binding *own, const pl_operand *operands,
                        pl_device *device) {
  pl_site site;
  if (pl_needs_site(own->op, operands)) site = pl_user_site(L);
  pl_array *out = push_expression(L, own);
  PL_CALL(L, device, pl_array_apply(out, own->op, operands, site.text));
  pl_note_expression(L, own->context, -1, out);
}

// With no array among the operands the result is a Lua value, computed by the same kernel.
static void push_for_numbers(lua_State *L, const binding *own, pl_operand *operands) {
  pl_device *cpu = pl_cpu_device();
  for (int i = 0; i < pl_ops[own->op].arity; i++)
    operands[i].array = pl_push_from_table(L, i + 1, PL_DTYPE_COUNT, cpu);
  push_result(L, own, operands, cpu);
  pl_array *result = pl_test_array(L, -1);
  pl_scalar value;
  PL_CALL(L, cpu, pl_array_eval(result));
  pl_check(L, pl_array_get(result, 0, &value));
  pl_push_scalar(L, value, result->dtype);
}

static int apply(lua_State *L, const binding *own) {
  pl_op op = own->op;
  const pl_op_info *info = &pl_ops[op];
  pl_operand operands[3];
  pl_device *device = nullptr;
  for (int i = 0; i < info->arity; i++) {
    pl_operand *it = &operands[i];
    it->array = pl_test_array(L, i + 1);
    if (it->array)
      device = it->array->device;
    else if (!pl_to_scalar(L, i + 1, &it->value, &it->type))
      return pl_hand_over(L, i + 1, info->name, "an array or a number");
    else if (it->type == PL_BOOL && op != PL_OP_EQ && op != PL_OP_NE && (op != PL_OP_WHERE || !i))
      pl_refuse_boolean(L, i + 1, info->name);
    if (op == PL_OP_WHERE && i == 0 && !(it->array && it->array->dtype == PL_BOOL))
      pl_expected(L, 1, "where", "a mask, such as a:ne(0) gives");
  }
  if (!device && pl_is_recording()) return pl_call_again_in(L, (pl_aside){});
  if (device)
    push_result(L, own, operands, device);
  else
    push_for_numbers(L, own, operands);
  return 1;
}

// Lua passes a unary operator its operand twice, so only a function can count its arguments.
static int call_operator(lua_State *L) { return apply(L, own_binding(L)); }

static int call_function(lua_State *L) {
  const binding *own = own_binding(L);
  const pl_op_info *info = &pl_ops[own->op];
  if (lua_gettop(L) > info->arity)
    pl_error(L, "%s: expected %d argument%s, got %d", info->name, info->arity,
             info->arity > 1 ? "s" : "", lua_gettop(L));
  return apply(L, own);
}

static int array_astype(lua_State *L) {
  pl_array *array = pl_check_array(L, 1, "astype");
  if (lua_isnoneornil(L, 2)) pl_expected(L, 2, "astype", "a type such as \"f32\"");
  pl_dtype dtype = pl_opt_dtype(L, 2, PL_F64);
  pl_array *out = push_expression(L, own_binding(L));
  PL_CALL(L, array->device, pl_array_cast(out, array, dtype));
  pl_note_expression(L, own_binding(L)->context, -1, out);
  return 1;
}

int pl_operation_of(lua_State *L, int index) {
  lua_CFunction function = lua_tocfunction(L, index);
  if (function != call_function && function != array_astype) return -1;
  lua_getupvalue(L, index, 1);
  const binding *own = lua_touserdata(L, -1);
  lua_pop(L, 1);
  return (int)own->op;
}

bool pl_is_elementwise(lua_State *L, int index) {
  return lua_tocfunction(L, index) == call_operator || pl_operation_of(L, index) >= 0;
}

static void set_closure(lua_State *L, const char *name, lua_CFunction function, pl_op op) {
  pl_context *context = pl_context_of(L);
  *(binding *)lua_newuserdatauv(L, sizeof(binding), 0) = (binding){op, context};
  pl_push_array_metatable(L);
  lua_pushcclosure(L, function, 2);
  lua_setfield(L, -2, name);
}

void pl_add_elementwise(lua_State *L) {
  for (pl_op op = 0; op < PL_TABLE_OPS; op++)
    if (isalpha((unsigned char)*pl_ops[op].name))
      set_closure(L, pl_ops[op].name, call_function, op);
  set_closure(L, "astype", array_astype, PL_OP_CAST);
}

static int refuse_comparison(lua_State *L) { pl_error(L, "%s", comparison_advice); }

void pl_add_operators(lua_State *L) {
  static const struct {
    const char *event;
    pl_op op;
  } operators[] = {{"__add", PL_OP_ADD}, {"__sub", PL_OP_SUB},   {"__mul", PL_OP_MUL},
                   {"__div", PL_OP_DIV}, {"__idiv", PL_OP_IDIV}, {"__mod", PL_OP_MOD},
                   {"__pow", PL_OP_POW}, {"__unm", PL_OP_NEG},   {"__band", PL_OP_AND},
                   {"__bor", PL_OP_OR},  {"__bxor", PL_OP_XOR},  {"__bnot", PL_OP_NOT},
                   {"__shl", PL_OP_SHL}, {"__shr", PL_OP_SHR}};
  static const luaL_Reg refused[] = {{"__lt", refuse_comparison}, {"__le", refuse_comparison}, {}};
  for (int i = 0; i < PL_COUNT(operators); i++)
    set_closure(L, operators[i].event, call_operator, operators[i].op);
  luaL_setfuncs(L, refused, 0);
}
