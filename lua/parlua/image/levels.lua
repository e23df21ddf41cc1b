-- Filters that take each sample by its level alone.
local color = require "parlua.image.color"
local core = require "parlua.core"
local histogram = require "parlua.histogram"
local par = require "parlua"
local sums_before = require "parlua.image.sums"
local native = core.open_image()

local min, max = math.min, math.max
local levels = {}

-- The types whose levels can all be listed, and how many each has.
local LEVELS = { bool = 2, u8 = 256, u16 = 65536 }
-- Other images are cut into so many.
local FINE <const> = 65536

---@param img parlua.Array
---@param level number|parlua.Array
---@return parlua.Array
function levels.threshold(img, level)
  native.channels(img)
  if type(level) ~= "number" and not core.is_array(level) or level ~= level then
    core.expected(level, "level", "a number or an array")
  end
  return img:gt(level)
end

-- ---- Otsu's level

---The last bin of the lower class, from 0. The shares and means are updated in OpenCV's order,
---since rounding decides among the equally good levels of a gap.
---@param counts parlua.Array on the CPU
---@return integer
local function best_split(counts)
  local NEGLIGIBLE <const> = 2 ^ -23
  local best = 0
  par.parallel_for(1, 1, function()
    local total, moment = 0, 0
    for level = 0, #counts - 1 do
      total, moment = total + counts[level + 1], moment + level * counts[level + 1]
    end
    local unit = 1 / total
    local mean, share, lower_mean, widest, split = moment * unit, 0.0, 0.0, 0.0, 0
    for level = 0, #counts - 1 do
      local part, lower_moment = counts[level + 1] * unit, lower_mean * share
      share = share + part
      lower_mean = share > 0 and (lower_moment + level * part) / share or 0.0
      local gap = lower_mean - (mean - share * lower_mean) / (1 - share)
      local spread = share * (1 - share) * gap * gap
      if min(share, 1 - share) >= NEGLIGIBLE and spread > widest then
        widest, split = spread, level
      end
    end
    best = best + split
  end)
  return best
end

---@param img parlua.Array
---@return number
function levels.otsu(img)
  local samples = color.split_alpha(img)
  local function split(low, high, bins)
    local counts <close> = samples:histogram { bins = bins, min = low, max = high }
    return best_split(counts.device == "cpu" and counts or counts:to "cpu")
  end
  local count = LEVELS[img.dtype]
  if count then
    return split(0, count, count)
  end
  local low, high = histogram.finite_range(samples)
  if low == high then
    return low
  elseif not color.is_float(img.dtype) and high + 0.0 - low < FINE then
    return low + split(low, high + 1, high + 1 - low)
  end
  local bins = 4096
  return low + (split(low, high, bins) + 1) * ((high + 0.0 - low) / bins)
end

-- ---- Tables

---0, 1, ... for the channels, or 0 alone to stand for them all.
---@param count integer
---@param device string
---@return parlua.Array|integer
local function channel_numbers(count, device)
  return count > 1 and par.range(0, count - 1, 1, "u8", device) or 0
end

---@param entries table|parlua.Array
---@param img parlua.Array
---@return parlua.Array
local function check_table(entries, img)
  if type(entries) == "table" and not core.is_array(entries) then
    local list = entries[0] == nil and entries or table.move(entries, 0, #entries, 1, {})
    local values = par.array(list, nil, "cpu")
    local dtype = img.dtype == "bool" and "u8" or img.dtype
    if values.dtype ~= "bool" then
      values = (color.is_float(dtype) and values or par.rint(values)):astype(dtype)
    end
    entries = values:to(img.device)
  elseif not core.is_array(entries) then
    core.expected(entries, "lut", "a table or an array")
  end
  local channels, shape = native.channels(img), entries.shape
  local fits = #shape == 1 or #shape == 2 and (shape[2] == channels or channels == 1)
  if not fits or entries.size == 0 or (shape[2] or 1) > 4 then
    local expected = "lut: expected the shape {levels} or {levels, %s}, got {%s}"
    core.raise(expected:format(channels > 1 and channels or "1 to 4", table.concat(shape, ", ")))
  end
  return entries --[[@as parlua.Array]]
end

---@param img parlua.Array of integers
---@param count integer
local function check_covered(img, count)
  if count < (LEVELS[img.dtype] or math.huge) and img.size > 0 then
    local low, high = img:min(), img:max()
    if low < 0 or high >= count then
      local expected = "lut: expected levels from 0 to %d, as in the table, got %d"
      core.raise(expected:format(count - 1, low < 0 and low or high))
    end
  end
end

---@param img parlua.Array
---@param entries table|parlua.Array
---@return parlua.Array
function levels.lut(img, entries)
  native.channels(img)
  entries = check_table(entries, img)
  local count, columns, dtype = #entries, entries.shape[2] or 1, entries.dtype
  local flat = entries:reshape { entries.size }
  if img.ndim == 2 and columns > 1 then
    img = img:reshape { img.shape[1], img.shape[2], 1 }
  end
  local function entry(level, column)
    return flat[min(max(level, 0), count - 1) * columns + min(column, columns - 1) + 1]
  end
  local column_numbers = channel_numbers(columns, img.device)
  if not color.is_float(img.dtype) then
    img = img.dtype == "bool" and img:astype "u8" or img
    check_covered(img, count)
    return (par.map(entry, img, column_numbers, { dtype = dtype }))
  end
  local can_blend, keeps_nan = dtype ~= "bool", color.is_float(dtype)
  return (
    par.map(function(level, column)
      local place = min(1, max(0, level)) * (count - 1)
      local below = math.floor(place)
      if not can_blend then
        return entry(math.floor(place + 0.5), column)
      elseif keeps_nan and level ~= level then
        return level
      end
      local low = entry(below, column)
      return low + (entry(below + 1, column) - low) * (place - below)
    end, img, column_numbers, { dtype = dtype })
  )
end

-- ---- Equalizing

---@param list parlua.Array
---@param keys parlua.Array from 0
---@return parlua.Array
local function look_up(list, keys)
  return (
    par.map(function(key)
      return list[min(max(key, 0), #list - 1) + 1]
    end, keys, { dtype = list.dtype })
  )
end

---For each level of each channel, the share of the samples that are no brighter, from black to
---`white`. The darkest samples do not count, so that they become black.
---@param keys parlua.Array each sample's level, plus `count` times its channel
---@param count integer of levels
---@param channels integer
---@param white number
---@param dtype string
---@return parlua.Array
local function ranks_of(keys, count, channels, white, dtype)
  local bins = count * channels
  local counts <close> = keys:histogram { bins = bins, min = 0, max = bins }
  local sums <close> = sums_before(counts)
  local alpha = channels % 2 == 0 and bins - count or bins
  return par
    .map(
      function(key)
        key = min(max(key, 0), bins - 1)
        local first = key - key % count
        local start, darkest = sums[max(first, 0) + 1], 0
        for power = 15, 0, -1 do
          local further = min(darkest + (1 << power), count)
          darkest = sums[min(max(first + further, 0), bins) + 1] == start and further or darkest
        end
        local dark = sums[min(max(first + darkest + 1, 0), bins) + 1]
        local others = sums[min(max(first + count, 0), bins) + 1] - dark
        if others == 0 or key >= alpha then
          return key % count * (white / (count - 1))
        end
        return (sums[key + 2] - dark) * (white / others)
      end,
      par.range(0, bins - 1, 1, "i32", keys.device),
      { dtype = dtype, float = dtype == "u8" and "f32" or "f64" }
    )
    :eval()
end

---For types with too many levels to list. Each channel's finite range is cut into fine steps.
---@param img parlua.Array
---@param channels integer
---@return parlua.Array
local function equalize_finely(img, channels)
  local values = color.as_float(img)
  local is_finite = par.isfinite(values)
  local lows = par.where(is_finite, values, math.huge):min { 1, 2 }
  local highs = par.where(is_finite, values, -math.huge):max { 1, 2 }
  -- Halves, so that no difference overflows.
  local scales = ((FINE - 1) / (highs:astype "f64" / 2 - lows / 2)):eval()
  local function key_of(value, low, scale, channel)
    local level = min(FINE - 1, max(0, (value / 2 - low / 2) * scale + 0.5))
    return value == value and math.floor(level) + channel * FINE or -1
  end
  local numbers = channel_numbers(channels, img.device)
  local keys = par.map(key_of, values, lows, scales, numbers, { dtype = "i32" })
  local ranks = ranks_of(keys, FINE, channels, color.white(img.dtype), img.dtype)
  local alpha = channels % 2 == 0 and channels - 1 or channels
  local is_changed = keys:ge(0) & keys:lt(alpha * FINE) & lows:lt(highs)
  return par.where(is_changed, look_up(ranks, keys), img)
end

---@param img parlua.Array
---@return parlua.Array
function levels.equalize(img)
  local channels, dtype = native.channels(img), img.dtype
  local count = LEVELS[dtype]
  if dtype == "bool" or img.size == 0 then
    return img:astype(dtype)
  elseif not count then
    return equalize_finely(img, channels)
  end
  local keys = img
  if channels > 1 then
    keys = img + par.range(0, (channels - 1) * count, count, "i32", img.device)
  end
  return look_up(ranks_of(keys, count, channels, color.white(dtype), dtype), keys)
end

return levels
