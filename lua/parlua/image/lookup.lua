-- Looking an image's levels up in a table.
local color = require "parlua.image.color"
local core = require "parlua.core"
local par = require "parlua"
local channels_of = core.open_image().channels
local native = core.open_levels()

local min, max = math.min, math.max
local lookup = {}

-- The types whose levels can all be listed, and how many each has.
lookup.LEVELS = { bool = 2, u8 = 256, u16 = 65536 }

---0, 1, ... along the channels, or 0 where there is only one.
---@param count integer
---@param device string
---@return parlua.Array|integer
function lookup.channel_numbers(count, device)
  return count > 1 and par.range(0, count - 1, 1, "u8", device) or 0
end

---A level beyond the table gets the nearest entry, so the kernel needs no check.
---@param img parlua.Array of integers
---@param entries parlua.Array with one column, or one for each channel
---@return parlua.Array
function lookup.exactly(img, entries)
  local columns = entries.shape[2] or 1
  local are_bytes = img.dtype == "u8" and entries.dtype == "u8" and #entries == 256
  if are_bytes and (columns == 1 or columns == img.shape[3]) then
    return native.look_up_bytes(img, entries)
  end
  local flat, last, is_shared = entries:reshape { entries.size }, #entries - 1, columns == 1
  local function entry(level, column)
    level = min(max(level, 0), last)
    return flat[(is_shared and level or level * columns + min(column, columns - 1)) + 1]
  end
  local numbers = lookup.channel_numbers(columns, img.device)
  return (par.map(entry, img, numbers, { dtype = entries.dtype }))
end

---@param img parlua.Array of floats, from 0 at the first entry to 1 at the last
---@param entries parlua.Array
---@return parlua.Array
local function blend(img, entries)
  local dtype, last = entries.dtype, #entries - 1
  local place = par.clamp(img, 0, 1) * last
  local index_type = last < 65535 and "u16" or "i64"
  if dtype == "bool" then
    return lookup.exactly((place + 0.5):astype(index_type), entries)
  end
  local part = place - par.floor(place)
  local low = lookup.exactly(place:astype(index_type), entries)
  local high = lookup.exactly(par.ceil(place):astype(index_type), entries)
  local value = par.where(part:eq(0), low, low * (1 - part) + high * part)
  return (color.is_float(dtype) and value or par.rint(value)):astype(dtype)
end

---@param list table whose first level is at 0 or at 1
---@param img parlua.Array
---@return parlua.Array
local function from_list(list, img)
  local values =
    par.array(list[0] == nil and list or table.move(list, 0, #list, 1, {}), nil, img.device)
  if values.dtype ~= "bool" then
    local dtype = img.dtype == "bool" and "u8" or img.dtype
    values = (color.is_float(dtype) and values or par.rint(values)):astype(dtype):eval()
  end
  return values
end

---@param entries table|parlua.Array
---@param img parlua.Array
---@return parlua.Array
local function check_entries(entries, img)
  local channels = channels_of(img)
  if type(entries) == "table" then
    entries = from_list(entries, img)
  elseif not core.is_array(entries) then
    core.expected(entries, "lut", "a table or an array")
  end
  local shape = entries.shape
  local fits = #shape == 1
    or #shape == 2 and (shape[2] == channels or channels == 1 and shape[2] <= 4)
  if not fits or entries.size == 0 then
    local expected = "lut: expected the shape {levels} or {levels, %s}, got {%s}"
    core.raise(expected:format(channels > 1 and channels or "1 to 4", table.concat(shape, ", ")))
  end
  return entries --[[@as parlua.Array]]
end

---@param img parlua.Array of integers
---@param count integer of the table's levels
local function check_covered(img, count)
  if count < (lookup.LEVELS[img.dtype] or math.huge) and img.size > 0 then
    local levels = img.dtype == "bool" and img:astype "u8" or img
    local low, high = levels:min(), levels:max()
    if low < 0 or high >= count then
      local expected = "lut: expected levels from 0 to %d, as in the table, got %s"
      core.raise(expected:format(count - 1, low < 0 and low or high))
    end
  end
end

---@param img parlua.Array
---@param entries table|parlua.Array
---@return parlua.Array
function lookup.lut(img, entries)
  entries = check_entries(entries, img)
  if img.ndim == 2 and (entries.shape[2] or 1) > 1 then
    img = img:reshape { img.shape[1], img.shape[2], 1 }
  end
  if color.is_float(img.dtype) then
    return blend(img, entries)
  end
  check_covered(img, #entries)
  return lookup.exactly(img.dtype == "bool" and img:astype "u8" or img, entries)
end

return lookup
