-- Array functions that are expressions of the built-in ones, and fuse as those do.

local choose = require "parlua.choose"
local core = require "parlua.core"

local op = core.methods

---@alias parlua.Derived fun(...): ...

---@type table<string, parlua.Derived>
local derived = {}

---@param name string
---@param value any
local function check_operand(name, value)
  if type(value) ~= "number" and not core.is_array(value) then
    core.expected(value, name, "an array or a number")
  end
end

function derived.clamp(a, low, high)
  check_operand("clamp", a)
  check_operand("clamp: low", low)
  check_operand("clamp: high", high)
  if type(low) == "number" and type(high) == "number" and low > high then
    core.raise(("clamp: expected low <= high, got %s and %s"):format(low, high))
  end
  return op.minimum(op.maximum(a, low), high)
end

--- `a` as floats, whatever it holds.
---@param a any
---@return any
local function as_float(a)
  return core.is_array(a) and a.dtype ~= "f32" and a:astype "f64" or a
end

---@param options table?
---@param name string
---@param default number
---@return number
local function tolerance(options, name, default)
  local value = options and options[name]
  if value ~= nil and not (type(value) == "number" and value >= 0) then
    core.raise(("%s: expected a number, 0 or more, got %s"):format(name, core.describe(value)))
  end
  return value or default
end

function derived.allclose(a, b, options)
  check_operand("allclose", a)
  check_operand("allclose", b)
  core.check_options(options, "rtol", "atol")
  local rtol, atol = tolerance(options, "rtol", 1e-5), tolerance(options, "atol", 1e-8)
  a, b = as_float(a), as_float(b)
  local equal = op.eq(a, b)
  -- An infinite distance must not pass for being within an infinite tolerance.
  local excess = op.abs(a - b) - rtol * op.abs(b)
  if type(equal) == "boolean" then
    return equal or excess <= atol
  end
  return (equal | excess:le(atol)):all()
end

function derived.dot(a, b)
  for _, x in ipairs { a or false, b or false } do
    if not core.is_array(x) or x.ndim ~= 1 then
      local given = core.is_array(x) and x.ndim .. " axes" or core.describe(x or nil)
      core.raise("dot: expected two arrays of one axis, got " .. given)
    end
  end
  if #a ~= #b then
    core.raise(("dot: expected arrays of one length, got %d and %d"):format(#a, #b))
  end
  -- Products of 32-bit integers would wrap before the 64-bit sum could take them.
  if a.dtype:find "^[iu][13]" and not b.dtype:find "^f" and b.dtype ~= "u64" then
    a = a:astype "i64"
  elseif b.dtype:find "^[iu][13]" and not a.dtype:find "^f" and a.dtype ~= "u64" then
    b = b:astype "i64"
  end
  return (a * b):sum()
end

function derived.histogram(a, options)
  return require("parlua.histogram").of(a, options)
end

for _, name in ipairs { "median", "quantile", "unique" } do
  derived[name] = function(...)
    return require("parlua.statistics")[name](...)
  end
end

-- The functions of math.h that give integers or two results.

--- Converts floats that hold whole numbers.
---@param x any
---@return any
local function as_integer(x)
  if core.is_array(x) then
    return x:astype "i64"
  end
  return core.functions.array(x, nil, "cpu"):astype("i64"):item()
end

function derived.lround(a)
  return as_integer(op.round(a))
end

function derived.lrint(a)
  return as_integer(op.rint(a))
end

function derived.ilogb(a)
  return as_integer(op.logb(a))
end

function derived.scalbn(a, exponent)
  return op.ldexp(a, exponent)
end

function derived.frexp(a)
  local power = op.logb(a) -- not finite for 0, infinities and NaN
  local exponent = as_integer(choose(op.isfinite(power), power + 1, 0))
  return op.ldexp(a, -exponent), exponent
end

function derived.modf(a)
  return op.copysign(choose(op.isinf(a), 0.0, op.fmod(a, 1)), a), op.trunc(a)
end

return derived
