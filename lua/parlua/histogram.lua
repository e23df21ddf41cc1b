-- a:histogram, and the range that it takes by default.
local core = require "parlua.core"
local native = core.open_levels()

local op = core.methods
local histogram = {}

-- Types so small that by default each value has a bin: the first, and how many there are.
local VALUES = { bool = { 0, 2 }, u8 = { 0, 256 }, i8 = { -128, 256 } }
local NO_OPTIONS = {}

---The least and the greatest finite element, or 0 and 1 where there is none.
---@param a parlua.Array
---@return number low
---@return number high
function histogram.finite_range(a)
  if a.size == 0 then
    return 0, 1
  end
  local low, high = a:min(), a:max()
  if not (low > -math.huge and high < math.huge) then
    local is_finite = op.isfinite(a)
    low, high = op.where(is_finite, a, math.huge):min(), op.where(is_finite, a, -math.huge):max()
  end
  if low > high then
    return 0, 1
  end
  return low, high
end

---Whether rounding would blur so many bins between these ends.
---@param low number
---@param high number
---@param bins number
---@return boolean
function histogram.is_too_narrow(low, high, bins)
  local magnitude = math.max(math.abs(low + 0.0), math.abs(high + 0.0), 2 ^ -970)
  return high + 0.0 - low < bins * magnitude * 2 ^ -48
end

---@param value any
---@param name string
---@return number?
local function check_end(value, name)
  if value ~= nil and not (type(value) == "number" and math.abs(value + 0.0) < math.huge) then
    core.expected(value, name, "a finite number")
  end
  return value
end

---@param a parlua.Array
---@param options? parlua.HistogramOptions
---@return integer bins
---@return number low
---@return number high
---@return boolean is_measured whether the range is that of the elements
function histogram.binning(a, options)
  core.check_options(options, "bins", "min", "max")
  options = options or NO_OPTIONS
  local bins, low, high = options.bins, check_end(options.min, "min"), check_end(options.max, "max")
  local values = VALUES[a.dtype]
  if bins == nil then
    bins = values and values[2] or 256
  elseif type(bins) ~= "number" then
    core.expected(bins, "bins", "a whole number")
  end
  local are_given = low and high
  local is_measured = not (values or low or high)
  if values then
    low, high = low or values[1], high or values[1] + values[2]
  elseif not are_given then
    local least, greatest = histogram.finite_range(a)
    low = low or math.min(least, high or least)
    high = high or math.max(greatest, low)
  end
  ---@cast low number
  ---@cast high number
  if low > high then
    core.raise(("histogram: expected min <= max, got %s and %s"):format(low, high))
  elseif low == high or not are_given and histogram.is_too_narrow(low, high, bins) then
    -- As in NumPy, but a half must not vanish beside a large number.
    local margin = math.max(0.5, math.abs(low + 0.0) * bins * 2 ^ -47)
    low, high, is_measured = low - margin, high + margin, false
  end
  return bins, low, high, is_measured
end

---@param a parlua.Array
---@param options? parlua.HistogramOptions
---@return parlua.Array
function histogram.of(a, options)
  if not core.is_array(a) then
    core.expected(a, "histogram", "an array")
  end
  return native.count(a, histogram.binning(a, options))
end

return histogram
