-- Filters that follow connected pixels.
local color = require "parlua.image.color"
local core = require "parlua.core"
local par = require "parlua"
local channels_of, native = core.open_image().channels, core.open_levels()

local abs, min, max = math.abs, math.min, math.max
local regions = {}

---@param mask parlua.Array
---@param options? parlua.LabelOptions
---@return parlua.Array labels
---@return integer count
function regions.label(mask, options)
  local channels = channels_of(mask)
  core.check_options(options, "connectivity")
  local connectivity = options and options.connectivity
  if connectivity ~= nil and connectivity ~= 4 and connectivity ~= 8 then
    core.expected(connectivity, "connectivity", "4 or 8")
  end
  if mask.ndim == 3 then
    mask = channels == 1 and mask[{ {}, {}, 1 }] or color.split_alpha(mask):any(3)
  end
  return native.label(mask.dtype == "bool" and mask or mask:ne(0), connectivity == 8)
end

-- ---- Canny

-- The directions of a gradient, to the nearest eighth of a turn.
local ACROSS <const> = 0
local DOWN <const> = 1
local FALLING <const> = 2
local RISING <const> = 3
-- The tangents of 22.5 and 67.5 degrees in units of 2^-15, as OpenCV has them.
local ONE <const> = 32768
local SHALLOW <const> = 13573
local STEEP <const> = 79109

---Sobel's gradient in the channel where it is largest. For `u8` it is one integer, four times the
---size plus the direction, and otherwise two channels.
---@param img parlua.Array
---@param is_l2 boolean whether the size is the sum of the squares, or else of the magnitudes
---@param options table?
---@return parlua.Array
local function gradients_of(img, is_l2, options)
  local channels, is_packed = channels_of(img), img.dtype == "u8"
  local two, three, four = channels > 1, channels > 2, channels > 3
  local function steeper(p, c, best, best_dy, best_dx)
    local falling, rising = p(1, 1, c) - p(-1, -1, c), p(-1, 1, c) - p(1, -1, c)
    local dy = falling - rising + 2 * (p(1, 0, c) - p(-1, 0, c))
    local dx = falling + rising + 2 * (p(0, 1, c) - p(0, -1, c))
    local size = is_l2 and dy * dy + dx * dx or abs(dy) + abs(dx)
    if best and best >= size then
      return best, best_dy, best_dx
    end
    return size, dy, dx
  end
  local function gradient(p)
    local size, dy, dx = steeper(p, 1)
    if two then
      size, dy, dx = steeper(p, 2, size, dy, dx)
    end
    if three then
      size, dy, dx = steeper(p, 3, size, dy, dx)
    end
    if four then
      size, dy, dx = steeper(p, 4, size, dy, dx)
    end
    local rise, run = abs(dy) * ONE, abs(dx)
    local direction = dy * dx < 0 and RISING or FALLING
    direction = rise > run * STEEP and DOWN or direction
    direction = rise < run * SHALLOW and ACROSS or direction
    if is_packed then
      return 4 * size + direction
    end
    return size, direction
  end
  img = is_packed and img or color.as_float(img)
  return par.stencil(gradient, img, {
    border = options and options.border,
    fill = options and options.fill,
    float = img.dtype == "f64" and "f64" or "f32",
    dtype = is_packed and (is_l2 and "i32" or "u16") or img.dtype,
  })
end

---Marks the pixels whose gradient is above `low` and a peak along its direction: 3 if it is above
---`high` too, and otherwise 1.
---@param gradients parlua.Array
---@param low number
---@param high number
---@return parlua.Array
local function thin(gradients, low, high)
  local is_packed = not color.is_float(gradients.dtype)
  local function mark(p)
    local function at(dy, dx)
      return is_packed and p(dy, dx, 1) & 0xffffff or p(dy, dx, 1) -- differences then fit 32 bits
    end
    local own = at(0, 0)
    local direction = is_packed and own & 3 or p(0, 0, 2)
    local size = is_packed and own - direction or own
    -- Margins take the place of tests, which would keep the kernel out of vectors.
    local function margin(wanted, dy, dx)
      local after = size - at(dy, dx)
      if wanted <= DOWN then -- of two equal neighbours in a row or a column, the first is the peak
        after = after + (is_packed and 4 or 2 ^ -126)
      end
      return min(size - at(-dy, -dx), after, 1 - abs(direction - wanted))
    end
    local peak =
      max(margin(ACROSS, 0, 1), margin(DOWN, 1, 0), margin(FALLING, 1, 1), margin(RISING, 1, -1))
    return min(peak, size - low) > 0 and (size > high and 3 or 1) or 0
  end
  local float = gradients.dtype == "f64" and "f64" or "f32"
  return par.stencil(mark, gradients, { border = "constant", float = float, dtype = "u8" })
end

---The gradient that a threshold stands for.
---@param threshold any
---@param name string
---@param img parlua.Array
---@param is_l2 boolean
---@return number
local function size_for(threshold, name, img, is_l2)
  if not (type(threshold) == "number" and threshold >= 0) then
    core.expected(threshold, name, "a number, 0 or more")
  end
  local size = is_l2 and threshold ^ 2 or threshold + 0.0
  return img.dtype == "u8" and 4 * math.floor(min(size, 2 ^ 24)) or size
end

---@param img parlua.Array
---@param low number
---@param high number
---@param options? parlua.CannyOptions
---@return parlua.Array
function regions.canny(img, low, high, options)
  channels_of(img)
  core.check_options(options, "norm", "border", "fill")
  local norm = options and options.norm
  if norm ~= nil and norm ~= "l1" and norm ~= "l2" then
    core.expected(norm, "norm", '"l1" or "l2"')
  end
  local is_l2 = norm == "l2"
  low, high = size_for(low, "low", img, is_l2), size_for(high, "high", img, is_l2)
  local gradients <close> = gradients_of(img, is_l2, options)
  local marks <close> = thin(gradients, min(low, high), max(low, high))
  return native.keep_seeded(marks.ndim == 2 and marks or marks[{ {}, {}, 1 }])
end

return regions
