-- Seeded random arrays for the cases in operations.lua: empty ones, long axes, views, ties and NaN.
local par = require "parlua"

local samples = {}

samples.INTEGERS = { "i64", "u8", "i32", "u64", "i8", "u16", "u32", "i16" }
samples.NUMBERS = { "f32", "i64", "f64", table.unpack(samples.INTEGERS, 2) }
samples.TYPES = { "f32", "i64", "f64", "bool", table.unpack(samples.INTEGERS, 2) }

-- Around the sizes at which the schedules change.
local SHORT = { 1, 1, 2, 3, 5, 8, 17, 33 }
local LONG = { 100, 256, 257, 1000, 4097, 8192, 8193, 20000, 70001, 300007 }
local MOST_ELEMENTS = 1 << 20
local SPECIAL = { 0 / 0, -(0 / 0), math.huge, -math.huge, 0.0, -0.0 }

---@generic T
---@param list T[]
---@return T
function samples.any(list)
  return list[math.random(#list)]
end

---@param odds integer
---@return boolean
function samples.one_in(odds)
  return math.random(odds) == 1
end

local any, one_in = samples.any, samples.one_in

---@param shape integer[]
---@return integer
local function size_of(shape)
  local size = 1
  for _, extent in ipairs(shape) do
    size = size * extent
  end
  return size
end

---@param ndim? integer
---@param most? integer elements
---@return integer[]
function samples.shape(ndim, most)
  local shape = {}
  for axis = 1, ndim or any { 1, 1, 2, 2, 3, 4 } do
    shape[axis] = any(SHORT)
  end
  shape[math.random(#shape)] = one_in(8) and 0 or any(one_in(3) and SHORT or LONG)
  return size_of(shape) <= (most or MOST_ELEMENTS) and shape or samples.shape(ndim, most)
end

---The same values, as they are or as a reversed, strided or transposed view.
---@param a parlua.Array
---@return parlua.Array
function samples.view(a)
  local way, axis, shape = math.random(6), math.random(math.max(a.ndim, 1)), a.shape
  if way > 3 or a.ndim == 0 then
    return a
  elseif way == 1 then
    return a:flip(axis):copy():flip(axis)
  elseif way == 2 then
    return a:transpose():copy():transpose()
  end
  local key = {}
  for i = 1, axis do
    key[i] = {}
  end
  shape[axis], key[axis] = 2 * shape[axis] + 1, { 2, 2 * shape[axis], 2 }
  return par.zeros(shape, a.dtype)[key]:assign(a)
end

local FORMATS = { f32 = "f", f64 = "d", bool = "B" }

---An array whose elements repeat those that `element` gives, in a shuffled order.
---@param shape integer[]
---@param dtype parlua.Dtype
---@param element fun(): number
---@return parlua.Array
local function build(shape, dtype, element)
  local format = FORMATS[dtype] or ("i" .. tonumber(dtype:sub(2)) // 8)
  format = dtype:find "^u[^6]" and format:upper() or format
  local size, stock, parts = size_of(shape), {}, {}
  for i = 1, math.min(size, 20011) do
    stock[i] = format:pack(element())
  end
  for i = 1, size do
    parts[i] = stock[i] or stock[math.random(#stock)]
  end
  return samples.view(par.frombytes(table.concat(parts), dtype, shape))
end

---@param shape integer[]
---@param dtype parlua.Dtype
---@param low integer
---@param high integer
---@return parlua.Array
function samples.between(shape, dtype, low, high)
  local bits = dtype == "bool" and 1 or tonumber(dtype:sub(2)) - (dtype:find "^u" and 0 or 1)
  low = dtype:find "^[ub]" and math.max(low, 0) or low
  high = bits < 63 and math.min(high, (1 << bits) - 1) or high
  low = bits < 63 and math.max(low, -(1 << bits)) or low
  return build(shape, dtype, function()
    return math.random(low, high)
  end)
end

---Any values of the type, or only a few different ones. Floats may be NaN, infinite or either zero.
---@param shape integer[]
---@param dtype parlua.Dtype
---@return parlua.Array
function samples.values(shape, dtype)
  if not dtype:find "^f" then
    local reach = any { 3, 1000, math.maxinteger }
    local is_full = dtype == "u64" and reach == math.maxinteger
    return is_full and build(shape, dtype, function()
      return math.random(0)
    end) or samples.between(shape, dtype, -reach, reach)
  end
  local has_ties, odds = one_in(3), any { 4, math.max(size_of(shape) // 2, 1), 1 << 40, 1 << 40 }
  return build(shape, dtype, function()
    return one_in(odds) and any(SPECIAL)
      or has_ties and math.random(-3, 3)
      or (math.random() - 0.5) * 10 ^ math.random(-2, 2)
  end)
end

---@param shape integer[]
---@return parlua.Array
function samples.mask(shape)
  local share = any { 0, 0.01, 0.5, 0.5, 0.99, 1 }
  return build(shape, "bool", function()
    return math.random() < share and 1 or 0
  end)
end

return samples
