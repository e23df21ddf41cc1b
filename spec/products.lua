-- Compares par.matmul with plain loops. The elements are small whole numbers, so both are exact.

local par = require "parlua"

local products = {}

local state = 1
local function random_table(shape, axis)
  if axis > #shape then
    state = state * 48271 % 2147483647
    return state % 19 - 9
  end
  local list = {}
  for i = 1, shape[axis] do
    list[i] = random_table(shape, axis + 1)
  end
  return list
end

function products.random(shape, dtype)
  return par.array(random_table(shape, 1), dtype)
end

-- Takes nested tables, and how many axes each has.
local function multiply(a, a_axes, b, b_axes)
  local result = {}
  if a_axes > 2 or b_axes > 2 then
    local as, bs = a_axes >= b_axes and a or { a }, b_axes >= a_axes and b or { b }
    local axes = math.max(a_axes, b_axes) - 1
    for i = 1, math.max(#as, #bs) do
      local x, y = as[i] or as[1], bs[i] or bs[1]
      result[i] = multiply(x, math.min(a_axes, axes), y, math.min(b_axes, axes))
    end
  elseif a_axes == 2 then
    for i, row in ipairs(a) do
      result[i] = multiply(row, 1, b, b_axes)
    end
  else
    for k, x in ipairs(a) do
      for j, y in ipairs(b_axes == 2 and b[k] or { b[k] }) do
        result[j] = (result[j] or 0) + x * y
      end
    end
    return b_axes == 2 and result or result[1]
  end
  return result
end

local function same(x, y)
  if type(x) ~= "table" or type(y) ~= "table" then
    return x == y
  end
  for i = 1, math.max(#x, #y) do
    if not same(x[i], y[i]) then
      return false
    end
  end
  return true
end

function products.check(a, b, result)
  local expected = multiply(a:totable(), a.ndim, b:totable(), b.ndim)
  local shapes = ("{%s} by {%s}"):format(table.concat(a.shape, ", "), table.concat(b.shape, ", "))
  assert(same(expected, (result or a:matmul(b)):totable()), "a wrong product of " .. shapes)
end

--- Pairs that a BLAS takes as they lie. Each call gives the same.
function products.direct_pairs(dtype)
  state = 1
  local function new(...)
    return products.random({ ... }, dtype)
  end
  local list = {
    { new(9, 7):transpose(), new(9, 3)[{ {}, 2 }] },
    { new(7, 9), new(9) },
    { new(9), new(9, 6) },
    { new(9, 2)[{ {}, 2 }], new(6, 9):transpose() },
    { new(5, 1), new(1, 6) },
    { new(3, 5, 4), new(3, 4, 6) },
    { new(3, 5, 4), new(4, 6) },
    { new(3, 1, 4), new(4, 6) },
    { new(5, 4), new(2, 3, 6, 4):transpose { 1, 2, 4, 3 } },
    { new(4, 1, 5, 2), new(3, 2, 7) },
    { new(2, 5, 3, 4):transpose { 1, 3, 2, 4 }, new(2, 1, 4, 5) },
  }
  local lefts = { new(7, 9), new(9, 7):transpose(), new(8, 12)[{ { 2, 8 }, { 3, 11 } }] }
  local rights = { new(9, 6), new(6, 9):transpose(), new(7, 11):transpose()[{ { 2, 10 } }] }
  for _, a in ipairs(lefts) do
    for _, b in ipairs(rights) do
      table.insert(list, { a, b })
    end
  end
  return list
end

function products.check_all(dtypes)
  for _, dtype in ipairs(dtypes) do
    for _, pair in ipairs(products.direct_pairs(dtype)) do
      products.check(pair[1], pair[2])
    end
    local a, b = products.random({ 3, 6, 10 }, dtype), products.random({ 3, 5, 7 }, dtype)
    products.check(a[{ {}, {}, { 1, -1, 2 } }], b:flip())
    products.check(a[1][1]:broadcast { 5, 10 }, a:flip(1):transpose { 1, 3, 2 } * 2)
    products.check(a[{ {}, { 1, 3 }, { 1, 4 } }], products.random({ 2, 1, 4, 2 }, dtype))
    products.check(products.random({ 100, 131 }, dtype), products.random({ 131, 130 }, dtype))
  end
end

return products
