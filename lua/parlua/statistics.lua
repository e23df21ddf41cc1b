-- Medians, quantiles, distinct values and their counts.
local core = require "parlua.core"

local op, make = core.methods, core.functions
local statistics = {}

local MAX_BINS = 1 << 30
local NO_OPTIONS = {}

---@param a any
---@param name string
local function check_array(a, name)
  if not core.is_array(a) then
    core.expected(a, name, "an array")
  end
end

---Checks options that are one switch, and gives it.
---@param options table?
---@param name string
---@return boolean
local function check_switch(options, name)
  core.check_options(options, name)
  local value = (options or NO_OPTIONS)[name]
  if value ~= nil and type(value) ~= "boolean" then
    core.expected(value, name, "true or false")
  end
  return value == true
end

---The set of the axes that are named, counted from 1.
---@param axes any
---@param ndim integer
---@return table<integer, boolean>
local function check_axes(axes, ndim)
  local named = {}
  for key, given in pairs(type(axes) == "table" and axes or { axes }) do
    local axis = type(given) == "number" and math.tointeger(given)
    if math.type(key) ~= "integer" then
      core.raise("axes: expected a list, got a table with the key " .. core.describe(key))
    elseif not axis then
      core.expected(given, "axis", "a whole number")
    elseif axis == 0 or axis > ndim or axis < -ndim then
      core.raise(("axis %d is out of range: the array has %d, counted from 1"):format(axis, ndim))
    end
    ---@cast axis integer
    axis = axis < 0 and axis + ndim + 1 or axis
    if named[axis] then
      core.raise(("axes: axis %d is named twice"):format(axis))
    end
    named[axis] = true
  end
  return named
end

---Gives a row for each result of a reduction, and the results' shape.
---@param a parlua.Array
---@param axes any
---@param keeps_dims boolean
---@return parlua.Array rows
---@return integer[] shape
local function as_rows(a, axes, keeps_dims)
  local named = axes ~= nil and check_axes(axes, a.ndim)
  local order, shape, kept, rows, length = {}, {}, 0, 1, 1
  for axis, extent in ipairs(a.shape) do
    if not named or named[axis] then
      length, order[axis], shape[#shape + 1] = length * extent, axis, keeps_dims and 1 or nil
    else
      rows, kept, shape[#shape + 1] = rows * extent, kept + 1, extent
      table.insert(order, kept, axis)
    end
  end
  return (named and a:transpose(order) or a):reshape { rows, length }, shape
end

---The quantile of each sorted row.
---@param sorted parlua.Array
---@param q number
---@param dtype parlua.Dtype
---@return parlua.Array
local function interpolate(sorted, q, dtype)
  local length = sorted.shape[2]
  if length == 0 then
    return make.full(#sorted, 0 / 0, dtype, sorted.device)
  end
  local function column(index)
    local view = sorted[{ {}, index }]
    return view.dtype == dtype and view or view:astype(dtype)
  end
  local below, t = math.modf(q * (length - 1))
  local value = column(below + 1)
  if t > 0 then
    local low, high = value, column(below + 2)
    value = low * (1 - t) + high * t
    if t ~= 0.5 then
      -- This form is exact between equals, but cannot take an infinite step.
      local step = high - low
      value =
        op.where(op.isfinite(step), t < 0.5 and low + step * t or high - step * (1 - t), value)
    end
  end
  local last = column(length)
  return op.where(op.isnan(last), last, value)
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
  for _, fraction in pairs(is_list and q or { q or false }) do
    check_fraction(fraction or q)
  end
  if type(axes) == "table" and #axes == 0 and options == nil then
    axes, options = nil, axes
  end
  local keeps_dims = check_switch(options, "keepdims")
  local rows, shape = as_rows(a, axes, keeps_dims)
  local sorted, dtype = rows:sort(), a.dtype == "f32" and "f32" or "f64"
  if not is_list then
    local values = interpolate(sorted, q, dtype)
    return (axes or keeps_dims) and values:eval():reshape(shape) or values:item()
  end
  local values = make.zeros({ #q, #rows }, dtype, a.device)
  for i, fraction in ipairs(q) do
    values[i] = interpolate(sorted, fraction, dtype)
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
  local wants_counts, size = check_switch(options, "counts"), a.size
  local sorted = a:reshape({ size }):sort()
  local is_first = make.ones(size, "bool", a.device)
  if size > 1 then
    local earlier, later = sorted[{ { 1, -2 } }], sorted[{ { 2, -1 } }]
    is_first[{ { 2, -1 } }] = later:ne(earlier) & earlier:eq(earlier) -- only NaN follows NaN
  end
  local values = sorted[is_first]
  if not wants_counts then
    return values
  end
  local starts = is_first:nonzero()
  local ends = make.full(#starts, size + 1, "i64", a.device)
  if #starts > 1 then
    ends[{ { 1, -2 } }] = starts[{ { 2, -1 } }]
  end
  return values, ends - starts
end

---How many bins the elements need.
---@param a parlua.Array
---@return integer
local function bins_for(a)
  if a.size == 0 then
    return 0
  elseif a.dtype == "bool" then
    return a:any() and 2 or 1
  end
  local least, greatest = a.dtype:find "^i" and a:min() or 0, a:max()
  if least < 0 or greatest >= MAX_BINS then
    core.expected(least < 0 and least or greatest, "bincount", "elements from 0 to 2^30 - 1")
  end
  return greatest + 1
end

---@param a parlua.Array
---@param options? parlua.BincountOptions
---@return parlua.Array
function statistics.bincount(a, options)
  if not core.is_array(a) or a.dtype:find "^f" then
    core.expected(a, "bincount", "an array of integers")
  end
  core.check_options(options, "weights", "minlength")
  local weights, least = (options or NO_OPTIONS).weights, (options or NO_OPTIONS).minlength
  if
    least ~= nil
    and not (type(least) == "number" and least % 1 == 0 and least >= 0 and least <= MAX_BINS)
  then
    core.expected(least, "minlength", "a whole number from 0 to 2^30")
  end
  if weights ~= nil then
    check_array(weights, "weights")
    local own, given = table.concat(a.shape, ", "), table.concat(weights.shape, ", ")
    if own ~= given then
      core.raise(("weights: expected the shape {%s}, got {%s}"):format(own, given))
    end
  end
  local bins = math.max(bins_for(a), math.floor(least or 0))
  if a.size == 0 then
    return make.zeros(bins, weights and "f64" or "i64", a.device)
  elseif weights then
    return make.zeros(bins, "f64", a.device):scatter_add(a:astype "i32" + 1, weights)
  end
  return a:histogram { bins = bins, min = 0, max = bins }
end

return statistics
