-- Each operation on arrays beside NumPy's. `draw` is given a type and makes a random case: the
-- variables, a Lua expression, and one for arrays.py. The variables are arrays or plain values,
-- the same on both sides, so Python's expression takes 1 off axes and indices.
--
--   dtypes     those that it takes, if not all
--   rounds     its floats may differ in their last bits; otherwise they must be the same bits
local samples = require "conformance.samples"

local any, one_in, shape_of = samples.any, samples.one_in, samples.shape
local operations = {}

local function add(name, operation, draw)
  operation.name, operation.draw = name, draw
  operations[#operations + 1] = operation
end

---An array `a`, and one of its axes.
local function with_axis(dtype)
  local a = samples.values(shape_of(), dtype)
  return { a = a, axis = math.random(a.ndim) }
end

add("npy", {}, function(dtype)
  return { a = samples.values(one_in(8) and {} or shape_of(), dtype) }, "a", "a"
end)

-- ---- Scans

local function add_scan(name, lua, python)
  add(name, { rounds = true, dtypes = name == "scan" and { "f32", "i64", "f64" } }, function(dtype)
    local v = with_axis(dtype)
    if name == "cumprod" and dtype:find "^f" then -- which would soon be 0 or infinite
      v.a = samples.view(samples.between(v.a.shape, dtype, -9, 9):sin():copysign(v.a) / 64 + 1)
    end
    v.axis, v.exclusive = not one_in(4) and v.axis or nil, one_in(3)
    v.heads = one_in(3) and samples.mask(v.a.shape) or nil
    return v,
      lua .. "axis, { exclusive = exclusive, segments = heads })",
      ("scan(%s, a, %s, exclusive, %s)"):format(
        python,
        v.axis and "axis - 1" or "None",
        v.heads and "heads" or "None"
      )
  end)
end

add_scan("cumsum", "a:cumsum(", "numpy.add, 0")
add_scan("cumprod", "a:cumprod(", "numpy.multiply, 1")
add_scan(
  "scan",
  "par.scan(function(x, y) return (x > y or x ~= x) and x or y end, -2, a, ",
  "numpy.maximum, -2"
)

-- ---- Sorting

add("sort", {}, function(dtype)
  local v = with_axis(dtype)
  v.falls = one_in(3)
  return v,
    "a:sort(axis, { descending = falls }), a:argsort(axis, { descending = falls })",
    "ordered(a, axis - 1, falls)"
end)

add("topk", {}, function(dtype)
  local v = with_axis(dtype)
  local length = v.a.shape[v.axis]
  v.k, v.rises = math.random(0, one_in(3) and length or math.min(length, 20)), one_in(2)
  return v,
    "a:topk(k, axis, { smallest = rises })",
    "tuple(x.take(range(k), axis - 1) for x in ordered(a, axis - 1, not rises))"
end)

add("quantile", { rounds = true }, function(dtype)
  local v = with_axis(dtype)
  v.a = dtype:find "^f" and samples.view(v.a:clamp(-1e3, 1e3)) or v.a -- NumPy subtracts infinities
  v.axes = one_in(2) and (v.axis > 1 and one_in(3) and { 1, v.axis } or { v.axis }) or nil
  v.q, v.keeps = any { 0, 0.5, 1, math.random(), { 0.25, math.random() } }, one_in(4)
  local call = v.q == 0.5 and "a:median(" or "a:quantile(q, "
  return v,
    call .. "axes, { keepdims = keeps })",
    ("quantile(a, q, %s, keeps)"):format(v.axes and "tuple(x - 1 for x in axes)" or "None")
end)

add("unique", {}, function(dtype)
  return { a = samples.values(shape_of(), dtype) },
    "a:unique { counts = true }",
    "(lambda _, at, counts: (a.ravel()[at], counts))(*numpy.unique(a, True, False, True))"
end)

add("searchsorted", {}, function(dtype)
  local list = samples.view(samples.values(shape_of(1), dtype):sort())
  local values = samples.values(shape_of(), one_in(4) and any(samples.TYPES) or dtype)
  return { list = list, values = values, side = any { "left", "right" } },
    "list:searchsorted(values, { side = side })",
    "list.searchsorted(values, side) + 1"
end)

add("bincount", { rounds = true, dtypes = samples.INTEGERS }, function(dtype)
  local a = samples.between(shape_of(), dtype, 0, any { 1, 200, 5000, 400000 })
  local v = { a = a, least = any { 0, 7, 300 } }
  v.weights = one_in(2) and samples.values(a.shape, any { "f32", "f64", "i32" }) or nil
  return v,
    "a:bincount { weights = weights, minlength = least }",
    ("numpy.bincount(a.ravel().astype(int), %s, least).astype(%s)"):format(
      v.weights and "weights.ravel()" or "None",
      v.weights and "float" or "int"
    )
end)

-- ---- Selection

add("nonzero", {}, function(dtype)
  return { a = samples.values(shape_of(), dtype) },
    "a:nonzero()",
    "tuple(x + 1 for x in a.nonzero())"
end)

local function indices_for(a, axis, shape)
  local extent = a.shape[axis]
  local dtype = one_in(3) and any(samples.INTEGERS) or "i64"
  return samples.between(extent > 0 and shape or { 0 }, dtype, 1, extent)
end

---An array `a`, and a key of masks or indices for it in both languages.
local function with_key(dtype)
  local a = samples.values(shape_of(nil, 1 << 19), dtype)
  local way, own = math.random(a.ndim > 1 and 6 or 2), a.shape
  local room = math.max((1 << 19) * math.min(own[1], own[2] or own[1]) // math.max(a.size, 1), 1)
  local shape = shape_of(any { 1, 1, 2 }, room)
  if way == 1 then
    local mask = samples.mask { table.unpack(own, 1, one_in(2) and #own or math.random(#own)) }
    return { a = a, mask = mask }, "mask", "mask"
  elseif way == 2 then
    return { a = a, i = indices_for(a, 1, shape) }, "i", "i - 1"
  elseif way == 3 then
    return { a = a, mask = samples.mask { own[2] } }, "{ {}, mask }", ":, mask"
  elseif way == 4 then
    return { a = a, i = indices_for(a, 2, shape) }, "{ {}, i }", ":, i - 1"
  end
  local other = way == 6 and a.ndim > 2 and 3 or 2
  shape = a.size > 0 and shape or { 0 }
  local v = { a = a, i = indices_for(a, 1, shape), j = indices_for(a, other, { shape[#shape] }) }
  if other == 2 then
    return v, "{ i, j }", "i - 1, j - 1"
  end
  return v, "{ i, {}, j }", "i - 1, :, j - 1"
end

---Values that broadcast to the shape.
local function values_for(shape, dtype)
  local own = { table.unpack(shape, one_in(4) and math.random(#shape + 1) or 1) }
  if #own > 0 and one_in(6) then
    own[math.random(#own)] = 1
  end
  return samples.values(own, dtype)
end

add("read by keys", {}, function(dtype)
  local v, lua, python = with_key(dtype)
  return v, ("a[%s]"):format(lua), ("a[%s]"):format(python)
end)

add("assign by keys", {}, function(dtype)
  local v, lua, python = with_key(dtype)
  local picked = assert(load(("return a[%s]"):format(lua), lua, "t", v))()
  v.values = one_in(6) and 1 or values_for(picked.shape, dtype)
  return v,
    ("(function() a[%s] = values return a end)()"):format(lua),
    ("assigned(a, numpy.s_[%s], values)"):format(python)
end)

add("scatter_add", { rounds = true, dtypes = samples.NUMBERS }, function(dtype)
  local a = samples.values(shape_of(nil, 1 << 19), dtype)
  local i = indices_for(a, 1, shape_of(any { 1, 1, 2 }, (1 << 19) * #a // math.max(a.size, 1) + 1))
  return { a = a, i = i, values = values_for(a[i].shape, dtype) },
    "a:scatter_add(i, values)",
    "added(a, i - 1, values)"
end)

-- ---- Joins

add("concat and stack", {}, function(dtype)
  local v = with_axis(dtype)
  local shape = v.a.shape
  v.b = samples.values(shape, one_in(3) and any(samples.TYPES) or dtype)
  shape[v.axis] = math.random(0, 3)
  v.c, v.new = samples.values(shape, dtype), math.random(#shape + 1)
  return v,
    "par.concat({ a, c, b }, axis), par.stack({ a, b }, new)",
    "numpy.concatenate((a, c, b), axis - 1), numpy.stack((a, b), new - 1)"
end)

add("pad", {}, function(dtype)
  local a, widths = samples.values(shape_of(nil, 10000), dtype), {}
  for axis, extent in ipairs(a.shape) do
    local widest = a.ndim < 3 and math.min(3 * extent, 60) or 2
    widths[axis] = { math.random(0, widest), math.random(0, widest) }
  end
  local border = a.size > 0 and any { "constant", "reflect", "mirror", "nearest", "wrap" }
  return { a = a, widths = widths, border = border or "constant" },
    "a:pad(widths, { border = border })",
    "numpy.pad(a, widths, PADS.get(border, border))"
end)

add("roll", {}, function(dtype)
  local v = with_axis(dtype)
  v.by, v.other = { math.random(-40, 40), math.random(-9999, 9999) }, math.random(v.a.ndim)
  return v,
    "a:roll(by[2]), a:roll(by, { axis, other })",
    "numpy.roll(a, by[1]), numpy.roll(a, by, (axis - 1, other - 1))"
end)

-- ---- Products

add("matmul", { rounds = true }, function(dtype)
  local m, k, n = table.unpack(shape_of(3, 1 << 21))
  local left, right = one_in(6) and { k } or { m, k }, one_in(6) and { k } or { k, n }
  for _, shape in ipairs { left, right } do
    if #shape == 2 and one_in(3) then
      table.insert(shape, 1, any { 1, 3 })
    end
  end
  local other = one_in(4) and any(samples.TYPES) or dtype
  local is_real = (dtype .. other):find "f" or (dtype == "u64") ~= (other == "u64")
  local function matrix(shape, own)
    local has_nan = own:find "^f" and one_in(4)
    return is_real and not has_nan and samples.between(shape, own, -99, 99)
      or samples.values(shape, own)
  end
  return { a = matrix(left, dtype), b = matrix(right, other) }, "a:matmul(b)", "product(a, b)"
end)

return operations
