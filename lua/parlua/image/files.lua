-- Picture files: the options of load and save, around the codecs.
local color = require "parlua.image.color"
local core = require "parlua.core"
local quantize = require "parlua.image.quantize"
local native = core.open_image()

local files = {}

-- The codec for each name of a format.
local FORMATS =
  { png = "png", jpg = "jpeg", jpeg = "jpeg", pnm = "pnm", pbm = "pnm", pgm = "pnm", ppm = "pnm" }
local DEFAULT_QUALITY = 90

---@param value any
---@param what string
---@param high integer
---@return integer?
function files.optional_count(value, what, high)
  local count = math.type(value) and math.tointeger(value)
  if value ~= nil and not (count and count >= 1 and count <= high) then
    core.expected(value, what, "an integer from 1 to " .. high)
  end
  return count
end

---@param decoder fun(source: string, device: string?): parlua.Array
---@param source string
---@param options table?
---@return parlua.Array
local function read(decoder, source, options)
  core.check_options(options, "channels", "dtype", "device")
  options = options or {}
  local channels = files.optional_count(options.channels, "channels", 4)
  local img = decoder(source, options.device)
  if options.dtype ~= nil and options.dtype ~= img.dtype then
    img = color.convert(img, options.dtype)
  end
  return (channels and color.with_channels(img, channels) or img):eval()
end

---@param path string
---@param options table?
---@return parlua.Array
function files.load(path, options)
  return read(native.load, path, options)
end

---@param bytes string
---@param options table?
---@return parlua.Array
function files.decode(bytes, options)
  return read(native.decode, bytes, options)
end

---@param img parlua.Array u8 or u16
---@param format string
---@return parlua.Array
local function without_alpha(img, format)
  local colors, alpha = color.split_alpha(img)
  if alpha and alpha:min() < color.white(img.dtype) then
    core.raise(
      ("expected an opaque image for %s, got one with transparency: "):format(format:upper())
        .. ("use PNG, or drop it with img[{{}, {}, {1, %d}}]"):format(colors.shape[3])
    )
  end
  return colors
end

---Other programs take the kind of a PNM file from its name, so the samples must fit that.
---@param samples parlua.Array u8 or u16, with no alpha
---@param kind "pbm"|"pgm"|"ppm"|"pnm"
---@return parlua.Array
local function as_kind(samples, kind)
  if kind == "pnm" then
    return samples
  elseif kind == "ppm" then
    return color.with_channels(samples, 3)
  elseif native.channels(samples) == 3 then
    core.raise(
      ("expected a grey image for %s, got colours: use PPM or image.gray"):format(kind:upper())
    )
  elseif kind == "pgm" then
    return samples
  elseif (samples:gt(0) & samples:lt(color.white(samples.dtype))):any() then
    core.raise "expected black and white for PBM, got greys: use PGM or image.threshold"
  end
  return samples:gt(0)
end

---@param img parlua.Array
---@param name any the format's
---@param options table
---@param ... string the path, for a file
---@return string? bytes if there is no path
local function write(img, name, options, ...)
  local format = FORMATS[name]
    or core.expected(name, "format", '"png", "jpeg", "pnm", "pbm", "pgm" or "ppm"')
  local quality = files.optional_count(options.quality, "quality", 100) or DEFAULT_QUALITY
  if options.text ~= nil and type(options.text) ~= "boolean" then
    core.expected(options.text, "text", "true or false")
  elseif options.text and format ~= "pnm" then
    core.raise(("text: expected a PNM format, got %s"):format(format:upper()))
  end
  native.channels(img)
  local deep = img.dtype == "u16" and format ~= "jpeg"
  local samples = quantize(img, options.range, deep and "u16" or "u8")
  samples = format == "png" and samples or without_alpha(samples, format)
  samples = format == "pnm" and as_kind(samples, name) or samples
  return native.write(samples, format, quality, options.text, ...)
end

---@param img parlua.Array
---@param format string
---@param options table?
---@return string
function files.encode(img, format, options)
  core.check_options(options, "quality", "range", "text")
  return write(img, format, options or {}) --[[@as string]]
end

---@param path string
---@param img parlua.Array
---@param options table?
function files.save(path, img, options)
  if type(path) ~= "string" then
    core.expected(path, "path", "a string")
  end
  core.check_options(options, "format", "quality", "range", "text")
  options = options or {}
  local format = options.format
  if format == nil then
    format = path:lower():match "%.(%w+)$"
    if not FORMATS[format] then
      core.raise(
        ("cannot save '%s': expected a name that ends in .png, .jpg, .jpeg, "):format(path)
          .. ".pnm, .pbm, .pgm or .ppm, or the option format"
      )
    end
  end
  write(img, format, options, path)
end

return files
