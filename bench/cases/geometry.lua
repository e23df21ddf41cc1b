-- Resizing, warping and matching. No peer does quite the same work: OpenCV and NPP shrink by the
-- mean of an area, their cubics differ, NPP's warps have no border, and both match in single
-- precision. So most rows compare only sums; the specs and docs/geometry.md pin the values.

local function picture(dtype, height, width, channels)
  local size = channels and ("%d×%d×%d"):format(width, height, channels) or height .. "²"
  return { shape = { height, width, channels }, dtype = dtype, title = size .. " " .. dtype }
end

local small, small_floats = picture("u8", 512, 512), picture("f32", 512, 512)
local photo, photo_floats = picture("u8", 3001, 4001, 3), picture("f32", 3001, 4001, 3)

local OPENCV = { nearest = "INTER_NEAREST", linear = "INTER_LINEAR", cubic = "INTER_CUBIC" }
local NPP = { nearest = 1, linear = 2, cubic = 4, area = 8 }

local cases = {}

---@param npp any[]? a filter of c/images.cu, and its numbers
local function add(name, input, case, npp)
  local h, w, channels = table.unpack(input.shape)
  if npp then
    local image = ("%s %d %d %d"):format(input.dtype, h, w, channels or 1)
    case.NPP = ("images.cu %s %s %s"):format(npp[1], image, table.concat(npp, " ", 2))
  end
  case.name, case.inputs = name .. ", " .. input.title, { a = input, b = case.pattern }
  case.slack, case.target = input.dtype == "u8" and not case.pattern and 1 or 1e-3, { speedup = 1 }
  cases[#cases + 1] = case
end

local function resize(input, factor, method)
  local h, w = math.floor(input.shape[1] * factor), math.floor(input.shape[2] * factor)
  local averages, is_same = factor < 1 and method ~= "nearest", factor > 1 and method == "linear"
  local flag = averages and "INTER_AREA" or OPENCV[method]
  add(("resize by %g, %s"):format(factor, method), input, {
    parlua = ("par.image.resize(a, { %d, %d }, { method = %q })"):format(h, w, method),
    OpenCV = ("cv2.resize(a, (%d, %d), interpolation=cv2.%s)"):format(w, h, flag),
    compare = { OpenCV = not is_same and "sum" or nil, NPP = "sum" },
  }, { "resize", h, w, NPP[averages and "area" or method] })
end

local OPENCV_WARP = [[
m, size = numpy.array([%s]), (%d, %d)
def run(a):
    return cv2.warp%s(a, m, size, flags=cv2.%s | cv2.WARP_INVERSE_MAP, borderMode=cv2.BORDER_%s)]]

---A turn by 20 degrees about the centre, enlarged until it reads nothing beyond the edge.
local function warp(input, method)
  local h, w = table.unpack(input.shape)
  local cos, sin = 0.7 * math.cos(math.rad(20)), 0.7 * math.sin(math.rad(20))
  local function shifts(a, b, origin)
    local y, x = (h - 1) / 2 + origin, (w - 1) / 2 + origin
    return y - a * y - b * x, x + b * y - a * x
  end
  local down, across = shifts(cos, sin, 1)
  local ours = ("{ %a, %a, %a }, { %a, %a, %a }"):format(cos, sin, down, -sin, cos, across)
  down, across = shifts(cos, sin, 0)
  local theirs = ("[%s, %s, %s], [%s, %s, %s]"):format(cos, -sin, across, sin, cos, down)
  local a, b = cos / 0.49, -sin / 0.49 -- NPP takes the inverse
  down, across = shifts(a, b, 0)
  local call = "local m = { %s } return function() return par.image.warp(a, m, { method = %q }) end"
  add("warp, " .. method, input, {
    parlua = call:format(ours, method),
    OpenCV = OPENCV_WARP:format(theirs, w, h, "Affine", OPENCV[method], "REFLECT"),
    compare = { OpenCV = method ~= "linear" and "sum" or nil, NPP = "sum" },
  }, { "warp", NPP[method], a, -b, across, b, a, down })
end

local CUPY_PERSPECTIVE = [[
def run(a):
    r, c = xp.ogrid[1 : a.shape[0] + 1, 1 : a.shape[1] + 1]
    z = 1e-5 * r + 2e-5 * c + 1
    at = xp.stack([(0.94 * r - 0.34 * c + 100) / z - 1, (0.34 * r + 0.94 * c - 60) / z - 1])
    read = lambda plane: ndimage.map_coordinates(plane, at, order=1, mode="grid-constant")
    return read(a) if a.ndim == 2 else xp.dstack([read(a[..., k]) for k in range(3)])]]

local function perspective(input)
  local h, w = table.unpack(input.shape)
  local theirs =
    "[0.93998, 0.33999, -59.72003], [-0.34002, 0.93999, 99.59997], [2e-5, 1e-5, 1.00003]"
  add("perspective, constant border", input, {
    parlua = [[
      local m = { { 0.94, -0.34, 100 }, { 0.34, 0.94, -60 }, { 1e-5, 2e-5, 1 } }
      return function() return par.image.warp(a, m, { border = "constant" }) end]],
    OpenCV = OPENCV_WARP:format(theirs, w, h, "Perspective", OPENCV.linear, "CONSTANT"),
    CuPy = CUPY_PERSPECTIVE,
  })
end

local CUPY_MATCH = [[
from cupyx.scipy.fft import next_fast_len
def run(a, b):
    a, b = xp.atleast_3d(a).astype("f8"), xp.atleast_3d(b).astype("f8")
    b -= b.mean((0, 1))
    (h, w), (y, x) = a.shape[:2], b.shape[:2]
    size = next_fast_len(h), next_fast_len(w)
    forward = lambda v: xp.fft.rfft2(v.transpose(2, 0, 1), size)
    products = xp.fft.irfft2((forward(a) * forward(b).conj()).sum(0), size)
    def box(v):
        s = xp.pad(v.transpose(2, 0, 1).cumsum(2).cumsum(1), ((0, 0), (1, 0), (1, 0)))
        return s[:, y:, x:] - s[:, :-y, x:] - s[:, y:, :-x] + s[:, :-y, :-x]
    spread = (box(a * a) - box(a) ** 2 / (y * x)).sum(0)
    return (products[: h - y + 1, : w - x + 1] / xp.sqrt(spread * (b * b).sum())).astype("f4")]]

local function match(input, side)
  add(("match %d×%d"):format(side, side), input, {
    pattern = picture(input.dtype, side, side, input.shape[3]),
    parlua = "par.image.match(a, b)",
    OpenCV = "cv2.matchTemplate(a, b, cv2.TM_CCOEFF_NORMED)",
    CuPy = side > 8 and CUPY_MATCH or nil,
    compare = { NPP = "none" }, -- it scores each channel apart
  }, (side <= 32 or input == small) and { "match", side, side } or nil)
end

for _, input in ipairs { small, photo } do
  resize(input, 1.5, "nearest")
  resize(input, 1.5, "linear")
  resize(input, 1.5, "cubic")
  resize(input, 0.375, "linear")
  warp(input, "nearest")
  warp(input, "linear")
  warp(input, "cubic")
  perspective(input)
  match(input, 8)
  match(input, 32)
  match(input, 128)
end
resize(photo, 0.025, "linear")
for _, input in ipairs { small_floats, photo_floats } do
  resize(input, 1.5, "linear")
  resize(input, 0.375, "linear")
  warp(input, "linear")
  match(input, 8)
end

return cases
