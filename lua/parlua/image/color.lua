-- An image's levels and channels. These are expressions, so they fuse with their neighbours.
local core = require "parlua.core"
local par = require "parlua"
local native = core.open_image()

local color = {}

-- The level of white in each type. Black is 0.
local WHITE = { bool = 1, u16 = 65535, f32 = 1, f64 = 1 }
for _, dtype in ipairs { "i8", "u8", "i16", "i32", "u32", "i64", "u64" } do
  WHITE[dtype] = 255
end

local EXCEEDS_F32 = { i32 = true, u32 = true, i64 = true, u64 = true, f64 = true }

---@param dtype string
---@return integer
function color.white(dtype)
  return WHITE[dtype] or core.expected(dtype, "dtype", 'a type such as "u8" or "f32"')
end

---@param dtype string
---@return boolean
function color.is_float(dtype)
  return dtype == "f32" or dtype == "f64"
end

---The samples in a float type that holds them.
---@param img parlua.Array
---@return parlua.Array
function color.as_float(img)
  return img:astype(EXCEEDS_F32[img.dtype] and "f64" or "f32")
end

---@param levels parlua.Array floats
---@param dtype string
---@return parlua.Array
local function round_to(levels, dtype)
  if dtype == "bool" then
    return levels:ge(0.5)
  end
  return (color.is_float(dtype) and levels or par.rint(levels)):astype(dtype)
end

---Takes `black` and `white` to the black and white of `dtype`.
---@param img parlua.Array
---@param black number
---@param white number
---@param dtype string
---@return parlua.Array
function color.rescale(img, black, white, dtype)
  local levels = dtype == "f64" and img:astype "f64" or color.as_float(img)
  if math.abs(white - black + 0.0) == math.huge then
    levels, black, white = levels / 2, black / 2, white / 2
  end
  return round_to((levels - black) / (white - black) * WHITE[dtype], dtype)
end

---@param img parlua.Array
---@param dtype string
---@return parlua.Array
function color.convert(img, dtype)
  native.channels(img)
  if color.white(dtype) == WHITE[img.dtype] and (dtype ~= "bool" or img.dtype == "bool") then
    return img:astype(dtype)
  end
  return color.rescale(img, 0, WHITE[img.dtype], dtype)
end

---A view of one channel, or of a range of them.
---@param img parlua.Array
---@param which integer|integer[]
---@return parlua.Array
local function channel(img, which)
  return img[{ {}, {}, which }]
end

---Views of the colours and, if there is one, of the alpha channel.
---@param img parlua.Array
---@return parlua.Array colors
---@return parlua.Array? alpha
function color.split_alpha(img)
  local count = native.channels(img)
  if count % 2 == 1 then
    return img, nil
  end
  return channel(img, { 1, count - 1 }), channel(img, count)
end

---@param img parlua.Array
---@return parlua.Array
function color.gray(img)
  if native.channels(img) < 3 then
    return (img.ndim == 2 and img or channel(img, 1)):astype(img.dtype)
  end
  local red = color.as_float(channel(img, 1))
  local green = color.as_float(channel(img, 2))
  local blue = color.as_float(channel(img, 3))
  -- The weights of Rec. 601, applied so that a grey pixel keeps its level exactly.
  return round_to(green + (red - green) * 0.299 + (blue - green) * 0.114, img.dtype)
end

---An image of `count` channels, from colours or a grey that is repeated, and alpha if it needs one.
---@param colors parlua.Array
---@param alpha parlua.Array? opaque if nil
---@param count integer from 2 to 4
---@return parlua.Array
function color.join(colors, alpha, count)
  local h, w = table.unpack(colors.shape)
  local img = par.zeros({ h, w, count }, colors.dtype, colors.device)
  local to_colors, to_alpha = color.split_alpha(img)
  to_colors:assign(colors.ndim == 2 and colors:reshape { h, w, 1 } or colors)
  if to_alpha then
    to_alpha:assign(alpha or WHITE[img.dtype])
  end
  return img
end

---@param img parlua.Array
---@param count integer
---@return parlua.Array
function color.with_channels(img, count)
  if count == native.channels(img) then
    return img
  elseif count == 1 then
    return color.gray(img)
  end
  local colors, alpha = color.split_alpha(img)
  return color.join(count == 2 and color.gray(img) or colors, alpha, count)
end

return color
