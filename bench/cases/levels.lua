-- Histograms, and the filters of levels and regions. In `prepare`, each side makes what it then
-- works on from the random input, outside the time.
local gpu = ... == "cuda"

local function picture(title, dtype, ...)
  return { title = title, shape = { ... }, dtype = dtype }
end

local cases = {}

---Code that times `call`, after the statements `prepare` have run once.
local function in_lua(prepare, call)
  return ("%s\nreturn function() return (%s) end"):format(prepare, call)
end

local function in_python(prepare, call)
  local code = "made = []\ndef run(a):\n    if not made:\n        made.append(%s)\n"
  return (code .. "    a = made[0]\n    return %s"):format(prepare, call)
end

local function add(name, input, case)
  case.name, case.inputs = name .. ", " .. input.title, { a = input }
  case.target = case.target or { speedup = 1 }
  for peer, on_gpu in pairs { OpenCV = false, CuPy = true, CUB = true, NPP = true } do
    case[peer] = on_gpu == gpu and case[peer] or nil
  end
  cases[#cases + 1] = case
end

-- ---- Histograms

local bytes = picture("100 MiB u8", "u8", 10240, 10240)
local floats = picture("100 MiB f32", "f32", 5120, 5120)
local small, grey = picture("512² u8", "u8", 512, 512), picture("4001×3001", "u8", 3001, 4001)
local photo = picture("4001×3001×3 u8", "u8", 3001, 4001, 3)

local CALC_HIST = "cv2.calcHist([a], [%d], None, [%d], [0, %g])"
local OF_BYTES = CALC_HIST:format(0, 256, 256)
local headline = gpu and { share = 0.85 } or { speedup = 1.5 }

add("histogram, random", bytes, {
  parlua = "a:histogram()",
  OpenCV = OF_BYTES,
  CUB = "cub.cu histogram 104857600",
  target = headline,
})
add("histogram, constant", bytes, {
  parlua = in_lua('a = par.full(a.shape, 7, "u8")', "a:histogram()"),
  OpenCV = in_python("numpy.full_like(a, 7)", OF_BYTES),
  CUB = "cub.cu histogram 104857600 7",
  compare = { OpenCV = "none" }, -- its counts are f32
  target = headline,
})
add("histogram", picture("1,024 u8", "u8", 32, 32), {
  parlua = "a:histogram()",
  OpenCV = OF_BYTES,
  CUB = "cub.cu histogram 1024",
})
add("histogram of one channel", photo, {
  parlua = "a[{ {}, {}, 2 }]:histogram()",
  OpenCV = CALC_HIST:format(1, 256, 256),
  CuPy = "xp.bincount(a[:, :, 1].ravel(), minlength=256)",
})
for _, bins in ipairs { 100, 65536, 1 << 20 } do
  add(("histogram of %d bins"):format(bins), floats, {
    parlua = ("a:histogram { bins = %d, min = 0, max = 1 }"):format(bins),
    OpenCV = CALC_HIST:format(0, bins, 1),
    CuPy = ("xp.histogram(a, %d, (0, 1))[0]"):format(bins),
  })
end
add("histogram of 65536 bins", picture("100 MiB u16", "f32", 5120, 10240), {
  parlua = in_lua(
    'a = (a * 65536):astype("u16"):eval()',
    "a:histogram { bins = 65536, min = 0, max = 65536 }"
  ),
  OpenCV = in_python('(a * 65536).astype("uint16")', CALC_HIST:format(0, 65536, 65536)),
  CuPy = in_python('(a * 65536).astype("uint16").ravel()', "xp.bincount(a, minlength=65536)"),
})

-- ---- Levels

local CUPY_OTSU = [[
def run(a):
    counts = xp.bincount(a.ravel(), minlength=256).get()
    dark, moment = counts.cumsum(), (counts * numpy.arange(256.0)).cumsum()
    spread = (moment[-1] * dark - moment * a.size) ** 2 / numpy.maximum(dark * (a.size - dark), 1)
    return spread.argmax()]]

local CUPY_EQUALIZE = [[
def equalize(a):
    sums = xp.bincount(a.ravel(), minlength=256).cumsum()
    return xp.rint((sums - sums[0]) * (255 / (a.size - sums[0]))).astype("uint8")[a]
def run(a):
    return equalize(a) if a.ndim == 2 else xp.dstack([equalize(a[:, :, c]) for c in range(3)])]]

local TABLE = 'table = (numpy.arange(256) * 7 % 256).astype("uint8")\n'
local CUPY_LUT = [[
table = xp.array(table)
look_up = xp.ElementwiseKernel("uint8 a, raw uint8 table", "uint8 b", "b = table[a]")
def run(a):
    return look_up(a, table)]]

for _, input in ipairs { small, photo } do
  add("threshold", input, {
    parlua = "par.image.threshold(a, 100)",
    OpenCV = "cv2.threshold(a, 100, 1, cv2.THRESH_BINARY)[1]",
    CuPy = "a > 100",
  })
  add("Otsu's level", input, {
    parlua = "par.image.otsu(a)",
    OpenCV = "cv2.threshold(a.reshape(len(a), -1), 0, 1, cv2.THRESH_OTSU | cv2.THRESH_DRYRUN)[0]",
    CuPy = CUPY_OTSU,
  })
  add("lut", input, {
    parlua = in_lua('local t = (par.range(0, 255) * 7 % 256):astype "u8"', "par.image.lut(a, t)"),
    OpenCV = TABLE .. "def run(a):\n    return cv2.LUT(a, table)",
    CuPy = TABLE .. CUPY_LUT,
  })
  add("equalize", input, {
    parlua = "par.image.equalize(a)",
    OpenCV = input == small and "cv2.equalizeHist(a)"
      or "cv2.merge([cv2.equalizeHist(c) for c in cv2.split(a)])",
    CuPy = CUPY_EQUALIZE,
    slack = 1,
  })
end

-- ---- Regions

-- Masks, in the row `y` and the column `x` from 0, and the distance `d` from the nearest edge.
local MASKS = {
  { "noise", "a:gt(104)", "a > 104" },
  { "blobs", "((y // 37 + x // 53) % 3):eq(0)", "(y // 37 + x // 53) % 3 == 0" },
  { "one region", "a:ge(0)", "a >= 0" },
  -- Rings, each cut beside its corner and joined there to the next.
  {
    "a spiral",
    "(d % 2):eq(0) ~ (y:eq(x + 1) & x:eq(d))",
    "(d % 2 == 0) ^ ((y == x + 1) & (x == d))",
  },
}

local LUA_MASK = [[
local h, w = table.unpack(a.shape)
local y, x = par.range(0, h - 1):reshape { h, 1 }, par.range(0, w - 1)
local d = par.minimum(par.minimum(y, h - 1 - y), par.minimum(x, w - 1 - x))
a = (%s):eval()]]

local PYTHON_MASK = [[
def mask(a, xp):
    h, w = a.shape
    y, x = xp.arange(h)[:, None], xp.arange(w)
    d = xp.minimum(xp.minimum(y, h - 1 - y), xp.minimum(x, w - 1 - x))
    return %s
]]

local function add_label(mask, input, connectivity)
  local name, lua, python = table.unpack(mask)
  local structure = connectivity == 8 and "numpy.ones((3, 3))" or "None"
  add(("label %s, %d-connected"):format(name, connectivity), input, {
    parlua = in_lua(
      LUA_MASK:format(lua),
      ("par.image.label(a, { connectivity = %d })"):format(connectivity)
    ),
    OpenCV = PYTHON_MASK:format(python) .. in_python(
      'mask(a, numpy).astype("uint8")',
      ("cv2.connectedComponents(a, connectivity=%d)[1]"):format(connectivity)
    ),
    CuPy = PYTHON_MASK:format(python)
      .. in_python("mask(a, xp)", ("ndimage.label(a, %s)[0]"):format(structure)),
    compare = { OpenCV = connectivity == 8 and "sum" or nil }, -- it then goes by pairs of rows
  })
end

add_label(MASKS[1], small, 4)
add_label(MASKS[2], small, 8)
for _, mask in ipairs(MASKS) do
  add_label(mask, grey, 4)
end
add_label(MASKS[1], grey, 8)
add_label(MASKS[2], grey, 8)

-- Noise has edges everywhere. NPP takes the gradient's length, of the grey image.
for _, input in ipairs { small, photo } do
  local height, width, channels = table.unpack(input.shape)
  add("Canny", input, {
    parlua = 'par.image.canny(a, 300, 600, { norm = "l2" })',
    OpenCV = "cv2.Canny(a, 300, 600, L2gradient=True).view(bool)",
    NPP = ("images.cu canny u8 %d %d %d 300 600"):format(height, width, channels or 1),
    compare = { NPP = "none" },
  })
end

return cases
