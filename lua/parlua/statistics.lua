-- Medians, quantiles and distinct values.
local choose = require "parlua.choose"
local core = require "parlua.core"
local native = core.open_selection()

local op, make = core.methods, core.functions
local statistics = {}

local ALL_BUT_FIRST, ALL_BUT_LAST = { { 2, -1 } }, { { 1, -2 } }
local NAN = math.abs(0 / 0) -- whose sign is clear, so that it prints as "nan"

-- A few quantiles of so many elements are found sooner by narrowing them down than by a sort.
local LONG_ON_CPU, LONG_ON_GPU, FEW_QUANTILES = 1 << 14, 1 << 21, 5

---@param a any
---@param name string
local function check_array(a, name)
  if not core.is_array(a) then
    core.expected(a, name, "an array")
  end
end

---Gives a row for each result of a reduction, and the results' shape.
---@param a parlua.Array
---@param axes integer a bit for each, from the lowest
---@param keeps_dims boolean
---@return parlua.Array rows
---@return integer[] shape
local function as_rows(a, axes, keeps_dims)
  local order, shape, kept, rows, length = {}, {}, 0, 1, 1
  for axis, extent in ipairs(a.shape) do
    if axes >> axis - 1 & 1 == 1 then
      length, order[axis], shape[#shape + 1] = length * extent, axis, keeps_dims and 1 or nil
    else
      rows, kept, shape[#shape + 1] = rows * extent, kept + 1, extent
      table.insert(order, kept, axis)
    end
  end
  return (kept > 0 and a:transpose(order) or a):reshape { rows, length }, shape
end

---The quantile of so many sorted elements, which are numbers, or arrays with one for each row.
---@param element fun(rank: integer): any
---@param length integer
---@param q number
---@return any
local function interpolate(element, length, q)
  local below, t = math.modf(q * (length - 1))
  local value = element(below + 1)
  if t > 0 then
    local low, high = value, element(below + 2)
    -- These forms are exact between equals, but may overflow on the way.
    value = t == 0.5 and (low + high) * t
      or t < 0.5 and low + (high - low) * t
      or high - (high - low) * (1 - t)
    value = choose(op.isfinite(value), value, low * (1 - t) + high * t)
  end
  return value
end

---@param sorted parlua.Array rows
---@param q number
---@param dtype parlua.Dtype
---@return parlua.Array
local function of_each_row(sorted, q, dtype)
  local length = sorted.shape[2]
  if length == 0 then
    return make.full(#sorted, NAN, dtype, sorted.device)
  end
  local function column(index)
    local view = sorted[{ {}, index }]
    return view.dtype == dtype and view or view:astype(dtype)
  end
  local value = interpolate(column, length, q)
  return op.where(op.isnan(column(length)) | op.isnan(value), NAN, value)
end

---Sorts the elements that a sample puts near the quantile, and any NaN. Gives nothing if it misled.
---@param list parlua.Array
---@param q number
---@return parlua.Array? sorted
---@return integer? skipped how many elements precede those
local function sort_near(list, q)
  local length = #list
  local sample = list[{ { 1, length, math.floor(length ^ (1 / 3)) | 1 } }]:sort()
  local margin = 2 * math.sqrt(#sample) -- four standard deviations at least
  local first, last = math.floor(q * #sample - margin), math.ceil(q * #sample + margin)
  local is_below = first >= 1 and list:lt(sample[{ { first, first } }])
  local is_above = last <= #sample and list:gt(sample[{ { last, last } }])
  local skipped = is_below and is_below:sum() or 0
  local near = list[~(is_below and is_above and is_below | is_above or is_below or is_above)]
  local rank = q * (length - 1)
  if skipped <= math.floor(rank) and math.ceil(rank) < skipped + #near then
    return near:sort(), skipped
  end
end

---The quantiles of all the elements, as Lua numbers.
---@param a parlua.Array
---@param fractions number[]
---@return number[]
local function of_whole(a, fractions)
  local length, values, whole = a.size, {}, nil
  local list = a.ndim == 1 and a or a:reshape { length }
  local narrows = length >= (a.device == "cpu" and LONG_ON_CPU or LONG_ON_GPU)
    and #fractions <= FEW_QUANTILES
  for i, q in ipairs(fractions) do
    local sorted, skipped
    if narrows and not whole then
      sorted, skipped = sort_near(list, q)
    end
    whole = whole or not sorted and list:sort()
    sorted, skipped = sorted or whole, skipped or 0
    local function element(rank)
      local value = sorted[rank - skipped]
      return value == true and 1.0 or value and value * 1.0 or 0.0
    end
    local last = length > 0 and element(skipped + #sorted) or NAN
    local value = last == last and interpolate(element, length, q) or NAN
    value = a.dtype == "f32" and ("f"):unpack(("f"):pack(value)) or value
    values[i] = value == value and value or NAN
  end
  return values
end

---@param q any
local function check_fraction(q)
  if not (type(q) == "number" and q >= 0 and q <= 1) then
    core.expected(q, "quantile", "a number from 0 to 1, or a list of them")
  end
end

---@param a parlua.Array
---@param q any
---@param axes any
---@param options? parlua.QuantileOptions
---@return any
function statistics.quantile(a, q, axes, options)
  check_array(a, "quantile")
  q = core.is_array(q) and q:totable() or q
  local is_list = type(q) == "table" and (#q > 0 or next(q) == nil)
  if is_list then
    for i = 1, native.check_list(q, "quantile") do
      check_fraction(q[i])
    end
  else
    check_fraction(q)
  end
  local gives_array, named, keeps_dims = native.check_reduction(a, axes, options)
  local dtype = a.dtype == "f32" and "f32" or "f64"
  if not gives_array and not (is_list and native.is_recording()) then
    local values = of_whole(a, is_list and q or { q })
    return is_list and make.array(values, dtype, a.device) or values[1]
  end
  local rows, shape = as_rows(a, named, keeps_dims)
  local sorted = rows:sort()
  if not is_list then
    return of_each_row(sorted, q, dtype):eval():reshape(shape)
  end
  local values = make.zeros({ #q, #rows }, dtype, a.device)
  for i, fraction in ipairs(q) do
    values[i] = of_each_row(sorted, fraction, dtype)
  end
  return values:reshape { #q, table.unpack(shape) }
end

---@param a parlua.Array
---@param axes any
---@param options? parlua.QuantileOptions
---@return any
function statistics.median(a, axes, options)
  check_array(a, "median")
  return statistics.quantile(a, 0.5, axes, options)
end

---@param a parlua.Array
---@param options? parlua.UniqueOptions
---@return parlua.Array values
---@return parlua.Array? counts
function statistics.unique(a, options)
  check_array(a, "unique")
  local wants_counts, size = native.check_switch(options, "counts"), a.size
  local sorted = (a.ndim == 1 and a or a:reshape { size }):sort()
  local is_first = native.mark_firsts(sorted)
  local values = sorted[is_first]
  if not wants_counts then
    return values
  end
  local starts = is_first:nonzero()
  local ends = make.full(#starts, size + 1, "i64", a.device)
  if #starts > 1 then
    ends[ALL_BUT_LAST] = starts[ALL_BUT_FIRST]
  end
  return values, ends - starts
end

return statistics
