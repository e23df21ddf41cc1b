-- Turns any image into the u8 or u16 samples of a picture.
local color = require "parlua.image.color"
local core = require "parlua.core"
local par = require "parlua"
local native = core.open_image()

---The least and greatest finite samples; black and white if they are the same.
---@param img parlua.Array
---@return number low
---@return number high
local function measure_range(img)
  local levels = color.as_float(img)
  local finite = levels:abs():lt(math.huge)
  local low = par.where(finite, levels, math.huge):min()
  local high = par.where(finite, levels, -math.huge):max()
  if low < high then
    return low, high
  end
  return 0, color.white(img.dtype)
end

---@param range any
---@return number low
---@return number high
local function read_range(range)
  local low, high
  if type(range) == "table" and #range == 2 then
    low, high = range[1], range[2]
  end
  if not (math.type(low) and math.type(high)) then
    core.expected(range, "range", '{low, high} or "auto"')
  elseif not (low ~= high and math.abs(high + 0.0 - low) < math.huge) then
    core.raise(("range: expected two different finite numbers, got {%s, %s}"):format(low, high))
  end
  return low + 0.0, high + 0.0
end

---How many samples lie outside the black and white of their type, by more than rounding error.
---@param img parlua.Array
---@return integer
local function count_clipped(img)
  local white = color.white(img.dtype)
  local levels, slack = color.as_float(img), white / 510
  return (levels:lt(-slack) | levels:gt(white + slack)):sum()
end

---@param img parlua.Array
local function refuse_clipping(img)
  local share = count_clipped(img) / img.size
  if share > 0.5 then
    core.raise(
      ("expected %s samples from 0 to %d, "):format(img.dtype, color.white(img.dtype))
        .. ("got %.0f%% outside that, "):format(100 * share)
        .. 'which would be clipped: give range = {low, high} or "auto"'
    )
  end
end

local NEVER_CLIPS = { bool = true, u8 = true, u16 = true }

---@param img parlua.Array
---@param range any the user's option
---@param dtype "u8"|"u16"
---@return parlua.Array
return function(img, range, dtype)
  local colors, alpha = color.split_alpha(img)
  if img.size == 0 then
    core.raise(("image: expected some pixels, got %d rows of %d"):format(table.unpack(img.shape)))
  end
  if range == nil then
    if not NEVER_CLIPS[img.dtype] then
      refuse_clipping(colors)
    end
    return img.dtype == dtype and img or color.convert(img, dtype)
  end

  local low, high
  if range == "auto" then
    low, high = measure_range(colors)
  else
    low, high = read_range(range)
  end
  -- A stretch of the colours is not meant for the opacity, unless that is off its scale too.
  if alpha and count_clipped(alpha) == 0 then
    local stretched = color.rescale(colors, low, high, dtype)
    return color.join(stretched, color.convert(alpha, dtype), native.channels(img))
  end
  return color.rescale(img, low, high, dtype)
end
