-- Filters whose result has another size than the image, or other places for its pixels.
local core = require "parlua.core"
local par = require "parlua"
local native = core.open_geometry()

local geometry = { resize = native.resize, warp = native.warp }

-- The types whose faintest windows are still far above the rounding errors of a transform.
local IS_SHORT = { bool = true, i8 = true, u8 = true, i16 = true, u16 = true }

local PLANE = { 1, 2 }

---The pattern less each channel's mean. Taking a pixel off first leaves a flat one exactly 0.
---@param pattern parlua.Array
---@return parlua.Array
local function centre(pattern)
  local shifted = pattern:astype "f64" - pattern[{ { 1, 1 }, { 1, 1 } }]
  return (shifted - shifted:mean(PLANE)):eval()
end

---@param a parlua.Array
---@return integer[]
local function all_axes(a)
  return a.ndim == 2 and PLANE or { 1, 2, 3 }
end

---@param img parlua.Array
---@return parlua.Array
local function largest_finite(img)
  local size = par.abs(img:astype "f64")
  return par.where(size:lt(math.huge), size, 0):max(all_axes(img))
end

---@param img parlua.Array
---@param pattern parlua.Array
---@return parlua.Array
function geometry.match(img, pattern)
  if native.suits_direct_sum(img, pattern) then
    return native.match(img, pattern)
  end
  local centred = centre(pattern)
  local energy = (centred * centred):sum(all_axes(centred))
  return native.match(img, centred, energy, not IS_SHORT[img.dtype] and largest_finite(img) or nil)
end

return geometry
