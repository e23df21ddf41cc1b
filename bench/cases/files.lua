-- Picture files in memory, with each library's default compression and JPEG's quality at 90. The
-- picture is a ramp with a little noise, and each side decodes the file that it made.
local photo = { shape = { 3001, 4001, 3 }, dtype = "u8" }

local PARLUA = [[
local ramp = par.range(0, 4000):reshape { 4001, 1 } // 17
local img = (a // 32 + ramp):astype("u8"):eval()
local function encode() return par.image.encode(img, "%s") end
local bytes = encode()
return function() return %s end]]

local PYTHON = [[
import functools, io
@functools.cache
def prepare():
    ramp = (numpy.arange(4001) // 17).astype(numpy.uint8)[:, None]
    img = source // 32 + ramp
    return img, encode(img)
def encode(img):
    %s
def run(a):
    global source
    source = a
    img, data = prepare()
    return %s]]

local cases = {}
for _, format in ipairs { "png", "jpeg", "ppm" } do
  local settings = format == "jpeg" and "[cv2.IMWRITE_JPEG_QUALITY, 90]" or "[]"
  local opencv = ('return cv2.imencode(".%s", img, %s)[1]'):format(format, settings)
  local pillow = "file = io.BytesIO(); Image.fromarray(img).save(file, %q, quality=90); "
    .. "return file.getvalue()"
  local function add(verb, ours, in_opencv, in_pillow, compare)
    cases[#cases + 1] = {
      name = ("%s %s, 4001×3001×3"):format(verb, format:upper()),
      device = "cpu",
      inputs = { a = photo },
      parlua = PARLUA:format(format, ours),
      OpenCV = PYTHON:format(opencv, in_opencv),
      -- Pillow's PNG takes seconds to make.
      Pillow = format ~= "png" and PYTHON:format(pillow:format(format), in_pillow) or nil,
      compare = { OpenCV = compare, Pillow = compare },
      target = { speedup = 1 },
    }
  end
  add("encode", "#encode()", "len(encode(img))", "len(encode(img))", "none")
  add(
    "decode",
    "par.image.decode(bytes)",
    "cv2.imdecode(data, cv2.IMREAD_UNCHANGED)",
    "numpy.asarray(Image.open(io.BytesIO(data)))",
    format == "jpeg" and "sum" or nil
  )
end
return cases
