-- Draws an image in the terminal.
local color = require "parlua.image.color"
local core = require "parlua.core"
local files = require "parlua.image.files"
local geometry = require "parlua.image.geometry"
local par = require "parlua"
local quantize = require "parlua.image.quantize"
local native = core.open_image()

local SHADES = " .:-=+*#%@"
local MOST_CELLS = 10000 -- along either side

---The room for the picture in characters, and whether it can have colours.
---@param options table
---@return integer columns
---@return integer lines
---@return boolean in_color
local function read_screen(options)
  local columns, lines = native.terminal()
  local in_color = options.color
  if in_color == nil then
    in_color = columns ~= nil and (os.getenv "NO_COLOR" or "") == "" and os.getenv "TERM" ~= "dumb"
  elseif type(in_color) ~= "boolean" then
    core.expected(in_color, "color", "true or false")
  end
  if (columns or 0) == 0 or lines == 0 then
    columns, lines = 80, 24
  end
  local width = files.optional_count(options.width, "width", MOST_CELLS)
  local height = files.optional_count(options.height, "height", MOST_CELLS)
  -- A line is kept for the prompt.
  return width or columns, height or width and MOST_CELLS or math.max(lines - 1, 1), in_color
end

---Transparent parts show a chequerboard. Weighting by alpha comes first, so that their hidden
---colours do not bleed.
---@param colors parlua.Array u8
---@param alpha parlua.Array u8
---@param shrink fun(img: parlua.Array): parlua.Array
---@return parlua.Array
local function over_squares(colors, alpha, shrink)
  local cover = alpha:reshape { alpha.shape[1], alpha.shape[2], 1 } / 255
  local front, clear = shrink(colors * cover), 1 - shrink(cover)
  local h, w = table.unpack(front.shape)
  local rows = par.range(0, h - 1, 1, "i32", front.device):reshape { h, 1, 1 } // 4
  local columns = par.range(0, w - 1, 1, "i32", front.device):reshape { w, 1 } // 4
  return par.rint(front + clear * (102 + (rows + columns) % 2 * 51)):astype "u8"
end

---@param img parlua.Array u8
---@param shape integer[]
---@return parlua.Array
local function opaque_at(img, shape)
  local enlarged = shape[1] >= img.shape[1] and shape[2] >= img.shape[2]
  local function resize(part)
    return geometry.resize(part, shape, { method = enlarged and "nearest" or "linear" })
  end
  local colors, alpha = color.split_alpha(img)
  return alpha and over_squares(colors, alpha, resize) or resize(img)
end

---A character is an upper half block, coloured as one pixel, on a background coloured as the next.
---@param img parlua.Array u8
---@return string[]
local function color_lines(img)
  local h, w = table.unpack(img.shape)
  local bytes, count = img:tobytes(), native.channels(img)
  local function rgb(y, x)
    local at = ((y - 1) * w + x - 1) * count
    local r, g, b = bytes:byte(at + 1, at + count)
    return ("2;%d;%d;%d"):format(r, g or r, b or r)
  end
  local lines = {}
  for y = 1, h, 2 do
    local cells, previous = {}, nil
    for x = 1, w do
      local pen = ("\27[38;%s%sm"):format(rgb(y, x), y < h and ";48;" .. rgb(y + 1, x) or "")
      cells[x], previous = (pen == previous and "" or pen) .. "▀", pen
    end
    lines[#lines + 1] = table.concat(cells) .. "\27[0m"
  end
  return lines
end

---A character is two pixels, one above the other, and has more ink the brighter they are.
---@param img parlua.Array u8
---@return string[]
local function plain_lines(img)
  local rows, lines = color.gray(img):totable(), {}
  for y = 1, #rows, 2 do
    local cells = {}
    for x, level in ipairs(rows[y]) do
      local shade = ((level + (rows[y + 1] or rows[y])[x]) * (#SHADES - 1) + 255) // 510 + 1
      cells[x] = SHADES:sub(shade, shade)
    end
    lines[#lines + 1] = table.concat(cells)
  end
  return lines
end

---@param img parlua.Array
---@param options table?
return function(img, options)
  core.check_options(options, "color", "height", "range", "width")
  options = options or {}
  local columns, lines, in_color = read_screen(options)
  local samples = quantize(img, options.range, "u8")
  local h, w = table.unpack(img.shape)
  local scale = math.min(columns / w, 2 * lines / h)
  scale = scale > 1 and scale // 1 or scale -- so that enlarged pixels are all one size
  local shape = { math.max((h * scale + 0.5) // 1, 1), math.max((w * scale + 0.5) // 1, 1) }
  print(table.concat((in_color and color_lines or plain_lines)(opaque_at(samples, shape)), "\n"))
end
