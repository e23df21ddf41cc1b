-- Filters that take each sample by its level alone.
local color = require "parlua.image.color"
local core = require "parlua.core"
local histogram = require "parlua.histogram"
local lookup = require "parlua.image.lookup"
local par = require "parlua"
local sums_before = require "parlua.image.sums"
local blank, channels_of = core.open_levels().blank, core.open_image().channels

local min, max = math.min, math.max
local levels = {}

local LEVELS = lookup.LEVELS
local FINE <const> = 65536 -- the steps into which other types are cut

---@param img parlua.Array
---@param level number|parlua.Array
---@return parlua.Array
function levels.threshold(img, level)
  channels_of(img)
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
  local bins, low, high = 4096, histogram.finite_range(samples)
  if histogram.is_too_narrow(low, high, bins) then
    return high
  elseif not color.is_float(img.dtype) and high + 0.0 - low < FINE then
    return low + split(low, high + 1, high + 1 - low)
  end
  return low + (split(low, high, bins) + 1) * ((high + 0.0 - low) / bins)
end

-- ---- Equalizing

---For each level of each channel, the share of the samples that are no brighter, from black to
---white. The darkest samples do not count, so that they become black.
---@param keys parlua.Array each sample's level, plus `count` times its channel
---@param count integer of levels
---@param channels integer
---@param dtype string
---@return parlua.Array ranks of shape `{count, channels}`
local function ranks_of(keys, count, channels, dtype)
  local bins, white = count * channels, color.white(dtype)
  local counts <close> = keys:histogram { bins = bins, min = 0, max = bins }
  local sums <close> = sums_before(counts)
  local colors, rounds = channels - 1 + channels % 2, not color.is_float(dtype)
  local ranks = blank({ count, channels }, dtype, keys.device)
  par.parallel_for({ channels, count }, function(channel, level)
    local function up_to(last)
      return sums[(channel - 1) * count + min(max(last, 0), count) + 1]
    end
    local unused = 0 -- the levels below the darkest
    for power = count > 256 and 15 or 7, 0, -1 do
      unused = up_to(unused + (1 << power)) == up_to(0) and unused + (1 << power) or unused
    end
    local dark = up_to(unused + 1)
    local others = up_to(count) - dark
    local rank = max(up_to(level) - dark, 0) * (white / others)
    if others == 0 or channel > colors then
      rank = (level - 1) * (white / (count - 1))
    end
    ranks[level][channel] = rounds and par.rint(rank) or rank
  end, { float = dtype == "u8" and "f32" or "f64" }) -- as OpenCV rounds
  return ranks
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
  local scales = ((FINE - 1) / (highs:astype "f64" - lows)):eval()
  local steps = par.rint((values - lows) * scales):astype "u16"
  local numbers = lookup.channel_numbers(channels, img.device)
  local is_number = values:eq(values)
  local keys = par.where(is_number, steps:astype "i32" + numbers * FINE, -1)
  local ranks = ranks_of(keys, FINE, channels, img.dtype)
  local varies = lows:lt(highs)
  if channels % 2 == 0 then
    varies = varies & par.lt(numbers, channels - 1)
  end
  return par.where(is_number & varies, lookup.exactly(steps, ranks), img)
end

---@param img parlua.Array
---@return parlua.Array
function levels.equalize(img)
  local channels, dtype = channels_of(img), img.dtype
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
  return lookup.exactly(img, ranks_of(keys, count, channels, dtype))
end

return levels
