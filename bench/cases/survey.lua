-- Every kind of array function, on each of several sizes, types and views that nobody tuned for.
local n = ... == "cuda" and 2 or 1

local function form(column, dtype, shape, lua_view, python_view)
  local input = { shape = shape, dtype = dtype }
  return { column = column, input = input, lua = lua_view or "a", python = python_view or "a" }
end

local large = { 2003 * n, 3001 * n }
local FORMS = {
  form("small", "f32", { 37, 29 }),
  form("medium", "f32", { 419, 613 }),
  form("large", "f32", large),
  form("f64", "f64", large),
  form("i16", "i16", large),
  form("u8 × 3", "u8", { 1201 * n, 1601 * n, 3 }),
  form("transposed", "f32", large, "a:transpose()", "a.T"),
  form("stepped", "f32", large, "a[{ { 1, -1, 2 }, { -1, 1, -3 } }]", "a[::2, ::-3]"),
}

-- The code sees the form as `x`, the middle of its values as `mid`, and a shuffle of its rows and
-- of its columns as `rows` and `columns`.
local OPERATIONS = {
  { "copy", "x:copy()", "xp.array(x, order='C')" },
  { "astype f64", 'x:astype "f64"', "x.astype(xp.float64)" },
  { "astype i32", 'x:astype "i32"', "x.astype(xp.int32)" },
  { "x / 3 + x", "x / 3 + x", "x / 3 + x" },
  { "x // 7", "x // 7", "x // 7" },
  { "x % 7", "x % 7", "x % 7" },
  { "x ^ 2.5", "x ^ 2.5", "x ** xp.float32(2.5)" },
  { "where", "par.where(x:gt(mid), x, 0)", "xp.where(x > mid, x, 0)" },
  { "clamp", "x:clamp(0, mid)", "xp.clip(x, 0, mid)" },
  { "allclose", "x:allclose(x) and 1", "int(xp.allclose(x, x))" },
  { "sum", "x:sum()", "x.sum()" },
  { "sum down", "x:sum(1)", "x.sum(0)" },
  { "sum across", "x:sum(-1)", "x.sum(-1)" },
  { "max", "x:max()", "x.max()" },
  { "max down", "x:max(1)", "x.max(0)" },
  { "max across", "x:max(-1)", "x.max(-1)" },
  { "argmax", "(x:argmax())", "xp.argmax(x) // x[0].size + 1" },
  { "argmax down", "x:argmax(1)", "x.argmax(0) + 1" },
  { "argmax across", "x:argmax(-1)", "x.argmax(-1) + 1" },
  { "std", "x:std()", "x.std()" },
  { "std down", "x:std(1)", "x.std(0)" },
  { "std across", "x:std(-1)", "x.std(-1)" },
  { "any", "x:gt(255):any() and 1 or 0", "int((x > 255).any())" },
  {
    "histogram",
    "x:histogram { bins = 64, min = 0, max = 2 * mid }",
    "xp.histogram(x, 64, (0, 2 * mid))[0]",
  },
  { "cumsum down", "x:cumsum(1)", "x.cumsum(0)" },
  { "cumsum across", "x:cumsum(-1)", "x.cumsum(-1)" },
  { "sort down", "x:sort(1)", "xp.sort(x, 0)" },
  { "sort across", "x:sort(-1)", "xp.sort(x, -1)" },
  { "argsort across", "x:argsort(-1)", "xp.argsort(x, -1, kind='stable') + 1" },
  {
    "top 3 across",
    "(x:topk(3, -1))",
    "xp.sort(xp.partition(x, -3, -1)[..., -3:], -1)[..., ::-1]",
  },
  { "median", "x:median()", "xp.median(x)" },
  { "median down", "x:median(1)", "xp.median(x, 0)" },
  { "quantile across", "x:quantile(0.9, -1)", "xp.quantile(x, 0.9, -1)" },
  { "unique", "x:unique()", "xp.unique(x)" },
  { "read by a mask", "x[x:gt(mid)]", "x[x > mid]" },
  { "nonzero", "(x:gt(mid):nonzero())", "xp.nonzero(x > mid)[0] + 1" },
  { "read rows", "x[rows]", "x[rows]" },
  { "read columns", "x[{ {}, columns }]", "x[:, columns]" },
  { "write by a mask", "y[x:gt(mid)] = 0", "y[x > mid] = 0", writes = true },
  { "write rows", "y[rows] = x", "y[rows] = x", writes = true },
  { "write columns", "y[{ {}, columns }] = x", "y[:, columns] = x", writes = true },
  { "concat across", "par.concat({ x, x }, -1)", "xp.concatenate((x, x), -1)" },
  { "stack last", "par.stack({ x, x }, x.ndim + 1)", "xp.stack((x, x), -1)" },
  { "pad", 'x:pad(2, { border = "mirror" })', "xp.pad(x, 2, 'reflect')" },
  { "roll across", "x:roll(1, -1)", "xp.roll(x, 1, -1)" },
  { "flip across", "x:flip(-1):copy()", "xp.flip(x, -1).copy()" },
}

-- The sizes are primes or have large factors only, so a step of 7 visits every place.
local LUA = [[
local x = %s
local y, mid = x:copy(), x.dtype:find "^f" and 0.5 or 128
local rows = (par.range(0, #x - 1) * 7 %% #x + 1):eval()
local columns = (par.range(0, x.shape[2] - 1) * 7 %% x.shape[2] + 1):eval()
return function() %s end]]

local PYTHON = [[
made = []
def run(a):
    if not made:
        x = %s
        made.extend([x, xp.array(x, order='C'), 0.5 if x.dtype.kind == 'f' else 128])
        made.extend(xp.arange(size) * 7 %% size for size in x.shape[:2])
    x, y, mid, rows, columns = made
    %s]]

local cases = {}
for _, operation in ipairs(OPERATIONS) do
  local body = operation.writes and "%s; return y" or "return %s"
  for _, how in ipairs(FORMS) do
    cases[#cases + 1] = {
      name = operation[1] .. ", " .. how.column,
      cell = { operation[1], how.column },
      inputs = { a = how.input },
      parlua = LUA:format(how.lua, body:format(operation[2])),
      python = PYTHON:format(how.python, body:format(operation[3])),
      peers = "NumPy CuPy",
    }
  end
end
return cases
