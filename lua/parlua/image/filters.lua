-- Window filters. The common ones are native; the rest are stencils like any that a user writes.
local color = require "parlua.image.color"
local core = require "parlua.core"
local par = require "parlua"
local channels_of = core.open_image().channels

local filters = core.open_filters()

local abs, max, fma = math.abs, math.max, par.fma

---@param value any
---@param what string
---@param high number
---@return number
local function check_positive(value, what, high)
  if not (type(value) == "number" and value > 0 and value <= high) then
    core.expected(value, what, ("a number above 0, up to %.0f"):format(high))
  end
  return value
end

---The options of a stencil that computes in a float type which holds the image's samples.
---@param img parlua.Array floats
---@param options table?
---@return table
local function stencil_options(img, options)
  return { border = options and options.border, fill = options and options.fill, float = img.dtype }
end

---e^x for x <= 0, to within 1e-6. It stays in registers, where a call of exp would not.
---@param x number
---@return number
local function rough_decay(x)
  local y = max(x / 16, -1.25)
  y = fma(fma(fma(fma(fma(y, 1 / 120, 1 / 24), y, 1 / 6), y, 0.5), y, 1.0), y, 1.0)
  y = y * y
  y = y * y
  y = y * y
  return max(fma(y, y, -2e-9), 0.0) -- or a vast step would leak through the least weight
end

---@param img parlua.Array
---@param sigma_space number
---@param sigma_range number
---@param options table?
---@return parlua.Array
function filters.bilateral(img, sigma_space, sigma_range, options)
  local channels = channels_of(img)
  check_positive(sigma_space, "sigma_space", 100)
  check_positive(sigma_range, "sigma_range", 2 ^ 60)
  core.check_options(options, "border", "fill")
  local whole, fraction = math.modf(1.5 * sigma_space)
  local radius = math.max(1, math.floor(whole + (fraction == 0.5 and whole % 2 or fraction + 0.5)))
  local by_space = -0.5 / math.max(sigma_space, 0.01) ^ 2
  local by_range = -0.5 / math.max(sigma_range, 2 ^ -60) ^ 2
  local levels = color.as_float(img)
  local decay = levels.dtype == "f32" and rough_decay or math.exp
  local two, three, four = channels > 1, channels > 2, channels > 3

  local function smooth(p)
    local function pixel(dy, dx)
      return p(dy, dx, 1),
        two and p(dy, dx, 2) or 0.0,
        three and p(dy, dx, 3) or 0.0,
        four and p(dy, dx, 4) or 0.0
    end
    local r0, g0, b0, a0 = pixel(0, 0)
    local total, red, green, blue, alpha = 0.0, 0.0, 0.0, 0.0, 0.0
    for dy = -radius, radius do
      local half = 0 -- of this row of the round window
      for dx = 1, radius do
        half = dy * dy + dx * dx <= radius * radius and dx or half
      end
      half = math.min(half, radius) -- which shows the stencil its reach
      for dx = -half, half do
        local square = dy * dy + dx * dx
        local r, g, b, a = pixel(dy, dx)
        r, g, b, a = r - r0, g - g0, b - b0, a - a0
        local distance = abs(r)
        distance = two and distance + abs(g) or distance
        distance = three and distance + abs(b) or distance
        distance = four and distance + abs(a) or distance
        local weight = decay(fma(distance * distance, by_range, square * by_space))
        total = total + weight
        red, green = fma(weight, r, red), fma(weight, g, green)
        blue, alpha = fma(weight, b, blue), fma(weight, a, alpha)
      end
    end
    local scale = 1 / total
    red, green = fma(red, scale, r0), fma(green, scale, g0)
    blue, alpha = fma(blue, scale, b0), fma(alpha, scale, a0)
    if four then
      return red, green, blue, alpha
    elseif three then
      return red, green, blue
    elseif two then
      return red, green
    end
    return red
  end

  options = stencil_options(levels, options)
  options.dtype = img.dtype == "bool" and "f32" or img.dtype
  local result = par.stencil(smooth, levels, options)
  return result.ndim == img.ndim and result or result:reshape(img.shape)
end

local function slopes(p)
  return fma(p(1, 0) - p(-1, 0), 2, (p(1, -1) - p(-1, -1)) + (p(1, 1) - p(-1, 1))),
    fma(p(0, 1) - p(0, -1), 2, (p(-1, 1) - p(-1, -1)) + (p(1, 1) - p(1, -1)))
end

---@param img parlua.Array
---@param options table?
---@return parlua.Array
function filters.harris(img, options)
  channels_of(img)
  core.check_options(options, "size", "k", "border")
  local size = math.tointeger(check_positive(options and options.size or 3, "size", 1000))
    or core.expected(options and options.size, "size", "a whole number")
  local k = options and options.k or 0.04
  if type(k) ~= "number" then
    core.expected(k, "k", "a number")
  end
  local first, last = -(size // 2), (size - 1) // 2
  local scale = (4 * size * color.white(img.dtype)) ^ -2
  local levels = color.as_float(color.gray(img))
  options = stencil_options(levels, options)
  local down, across = par.stencil(slopes, levels, options)
  return (
    par.stencil(function(gy, gx)
      local yy, xy, xx = 0.0, 0.0, 0.0
      for dy = first, last do
        for dx = first, last do
          local y, x = gy(dy, dx), gx(dy, dx)
          yy, xy, xx = fma(y, y, yy), fma(x, y, xy), fma(x, x, xx)
        end
      end
      yy, xy, xx = yy * scale, xy * scale, xx * scale
      return yy * xx - xy * xy - k * (yy + xx) ^ 2
    end, down, across, options)
  )
end

return filters
