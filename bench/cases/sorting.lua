-- Sorts, and what is built on them. docs/building.md describes a case.
local gpu = ... == "cuda"

local function floats(...)
  return { a = { shape = { ... }, dtype = "f32" } }
end

local function case(name, inputs, parlua, python, target)
  target = target or (gpu and { within = 1 } or { speedup = 2 })
  local peers = "NumPy CuPy"
  return {
    name = name,
    inputs = inputs,
    parlua = parlua,
    python = python,
    peers = peers,
    target = target,
  }
end

-- NumPy takes seconds for these at 2^26.
local power = gpu and 26 or 22
local large, of_large = floats(1 << power), (", 2^%d f32"):format(power)
local labels = { a = large.a, k = { shape = large.a.shape, dtype = "i32" } }
local of_labels = (", 2^%d i32"):format(power)
local stable = "xp.argsort(a, kind='stable') + 1"

local longest =
  case("sort, 2^26 f32", floats(1 << 26), "a:sort()", "xp.sort(a)", gpu and { within = 1.15 })
longest.CUB = "cub.cu sort " .. (1 << 26)

return {
  case("sort, 1,000 f32", floats(1000), "a:sort()", "xp.sort(a)"),
  longest,
  case(
    ("sort, 2^%d f64"):format(power),
    { a = { shape = large.a.shape, dtype = "f64" } },
    "a:sort()",
    "xp.sort(a)"
  ),
  case("sort, 4,096 rows of 1,000 f32", floats(4096, 1000), "a:sort()", "xp.sort(a)"),
  case("sort, 2^17 rows of 32 f32", floats(1 << 17, 32), "a:sort()", "xp.sort(a)"),
  case("argsort, 1,000 f32", floats(1000), "a:argsort()", stable),
  case("argsort" .. of_large, large, "a:argsort()", stable),
  case(
    "top 100" .. of_large,
    large,
    "(a:topk(100))",
    "xp.sort(a[xp.argpartition(a, -100)[-100:]])[::-1]"
  ),
  case(
    "top 10, 1,000 f32",
    floats(1000),
    "(a:topk(10))",
    "xp.sort(a[xp.argpartition(a, -10)[-10:]])[::-1]"
  ),
  case("median, 1,000 f32", floats(1000), "a:median()", "float(xp.median(a))"),
  case("median" .. of_large, large, "a:median()", "float(xp.median(a))"),
  case("unique, 1,000 f32", floats(1000), "a:unique()", "xp.unique(a)"),
  case("unique" .. of_large, large, "a:unique()", "xp.unique(a)"),
  case(
    "searchsorted in 1,000" .. of_large,
    { a = large.a, b = floats(1000).a },
    "b:sort():searchsorted(a)",
    "xp.searchsorted(xp.sort(b), a) + 1"
  ),
  case(
    "searchsorted, 1,000 f32",
    { a = floats(1000).a, b = floats(1000).a },
    "b:sort():searchsorted(a)",
    "xp.searchsorted(xp.sort(b), a) + 1"
  ),
  case(
    "bincount, 1,000 i32",
    { k = { shape = { 1000 }, dtype = "i32" } },
    "k:bincount()",
    "xp.bincount(k)"
  ),
  case("bincount" .. of_labels, labels, "k:bincount()", "xp.bincount(k)"),
  case("weighted bincount" .. of_labels, labels, "k:bincount { weights = a }", "xp.bincount(k, a)"),
}
