-- Filters: the speed targets, users' stencils beside the built-in ones, small and odd images, and
-- parameters that nobody tuned for.
local gpu = ... == "cuda"

local function picture(dtype, height, width, channels)
  local title = height == width and height .. "²" or ("%d×%d"):format(width, height)
  return {
    shape = { height, width, channels },
    dtype = dtype,
    title = ("%s%s %s"):format(title, channels and "×" .. channels or "", dtype),
  }
end

local n = gpu and 8192 or 4096
local floats, bytes = picture("f32", n, n), picture("u8", n, n)
local small, small_floats = picture("u8", 512, 512), picture("f32", 512, 512)
local photo, photo_floats = picture("u8", 3001, 4001, 3), picture("f32", 3001, 4001, 3)

---Weights that are neither symmetric nor separable, and add up to about 1.
---@return string[] rows each as "a, b, c"
local function weight_rows(size)
  local rows = {}
  for y = 1, size do
    local row = {}
    for x = 1, size do
      row[x] = ("%.6f"):format((1 + (3 * y * y + 5 * x + x * y) % 7) / (4 * size * size))
    end
    rows[y] = table.concat(row, ", ")
  end
  return rows
end

local function lua_weights(size)
  return "{ { " .. table.concat(weight_rows(size), " }, { ") .. " } }"
end

local function python_weights(size)
  return "[[" .. table.concat(weight_rows(size), "], [") .. "]]"
end

-- Each filter gives every side's code for an image `a`. `NPP` is the filter's name and numbers in
-- c/images.cu, and `levels` is how far a peer's rounding may take a byte.
local filters = {}

local JAX_GAUSSIAN = [[
radius = int(4 * %g + 0.5)
bell = numpy.exp(-0.5 * (numpy.arange(-radius, radius + 1) / %g) ** 2)
weights = (bell / bell.sum()).tolist()
def run(a):
    h, w = a.shape
    a = xp.pad(a, radius, mode="symmetric")
    a = sum(weight * a[k : k + h] for k, weight in enumerate(weights))
    return sum(weight * a[:, k : k + w] for k, weight in enumerate(weights))]]

local function opencv_gaussian(image, sigma)
  local taps = 2 * math.floor(4 * sigma + 0.5) + 1
  local call = "cv2.GaussianBlur(%s, (%d, %d), %g, borderType=cv2.BORDER_REFLECT)"
  return call:format(image, taps, taps, sigma)
end

function filters.gaussian(sigma)
  return {
    name = "Gaussian, sigma " .. sigma,
    parlua = ("par.image.gaussian(a, %g)"):format(sigma),
    OpenCV = opencv_gaussian("a", sigma),
    CuPy = ("ndimage.gaussian_filter(a, (%g, %g, 0)[: a.ndim])"):format(sigma, sigma),
    JAX = JAX_GAUSSIAN:format(sigma, sigma),
    NPP = { "gaussian", sigma },
    levels = 2,
  }
end

function filters.box(size)
  return {
    name = ("box %d×%d"):format(size, size),
    parlua = ("par.image.box(a, %d)"):format(size),
    OpenCV = ("cv2.blur(a, (%d, %d), borderType=cv2.BORDER_REFLECT)"):format(size, size),
    CuPy = ("ndimage.uniform_filter(a, (%d, %d, 1)[: a.ndim])"):format(size, size),
    NPP = { "box", size },
    levels = 2,
  }
end

function filters.median(size)
  return {
    name = ("median %d×%d"):format(size, size),
    parlua = ("par.image.median(a, %d)"):format(size),
    OpenCV = ("cv2.medianBlur(a, %d)"):format(size),
    NPP = { "median", size },
    compare = { OpenCV = size > 3 and "sum" or nil }, -- it repeats the edge
  }
end

for _, name in ipairs { "erode", "dilate" } do
  filters[name] = function(size)
    return {
      name = ("%s %d×%d"):format(name, size, size),
      parlua = ("par.image.%s(a, %d)"):format(name, size),
      OpenCV = ("cv2.%s(a, numpy.ones((%d, %d), numpy.uint8))"):format(name, size, size),
      NPP = { name, size },
    }
  end
end

local OPENCV_SOBEL = [[
def run(a):
    a = %s
    x = cv2.Sobel(a, cv2.CV_32F, 1, 0, borderType=cv2.BORDER_REFLECT)
    y = cv2.Sobel(a, cv2.CV_32F, 0, 1, borderType=cv2.BORDER_REFLECT)
    return cv2.magnitude(x, y)]]

local CUPY_SOBEL = [[
def run(a):
    a = %s
    return xp.hypot(ndimage.sobel(a, 0), ndimage.sobel(a, 1))]]

local JAX_SOBEL = [[
def run(a):
    a = xp.pad(a.astype(xp.float32), ((1, 1), (1, 1), (0, 0))[: a.ndim], mode="symmetric")
    x, y = a[:, 2:] - a[:, :-2], a[2:] - a[:-2]
    x, y = x[:-2] + 2 * x[1:-1] + x[2:], y[:, :-2] + 2 * y[:, 1:-1] + y[:, 2:]
    return xp.sqrt(x * x + y * y)]]

function filters.sobel()
  return {
    name = "Sobel magnitude",
    parlua = "par.image.sobel(a)",
    OpenCV = OPENCV_SOBEL:format "a",
    CuPy = CUPY_SOBEL:format "a",
    JAX = JAX_SOBEL,
  }
end

function filters.edges(sigma)
  return {
    name = "Sobel of a Gaussian",
    parlua = ("par.image.sobel(par.image.gaussian(a, %g))"):format(sigma),
    OpenCV = OPENCV_SOBEL:format(opencv_gaussian("a", sigma)),
    CuPy = CUPY_SOBEL:format(("ndimage.gaussian_filter(a, %g)"):format(sigma)),
  }
end

function filters.transposed(sigma)
  return {
    name = "Gaussian of a transposed view",
    parlua = ("par.image.gaussian(a:transpose(), %g)"):format(sigma),
    OpenCV = opencv_gaussian("cv2.transpose(a)", sigma),
    CuPy = ("ndimage.gaussian_filter(a.T, %g)"):format(sigma),
  }
end

local function with_weights(size, call)
  return ("local w = %s\nreturn function() return %s end"):format(lua_weights(size), call)
end

local OPENCV_CONVOLVE = [[
w = numpy.flip(numpy.array(%s, numpy.float32)).copy()
def run(a):
    return cv2.filter2D(a, -1, w, borderType=cv2.BORDER_REFLECT)]]

function filters.convolve(size)
  return {
    name = ("convolve %d×%d"):format(size, size),
    parlua = with_weights(size, "par.image.convolve(a, w)"),
    OpenCV = OPENCV_CONVOLVE:format(python_weights(size)),
    NPP = { "convolve", size, (table.concat(weight_rows(size), " "):gsub(",", "")) },
    levels = 1,
  }
end

function filters.bilateral(space, range)
  local call = "cv2.bilateralFilter(a, 0, %g, %g, borderType=cv2.BORDER_REFLECT)"
  return {
    name = "bilateral, sigma " .. space,
    parlua = ("par.image.bilateral(a, %g, %g)"):format(space, range),
    OpenCV = call:format(range, space),
    NPP = { "bilateral", space, range },
    levels = 1,
    tolerance = 1e-3, -- OpenCV takes the weights of floats from a table
  }
end

local OPENCV_HARRIS = [[
def run(a):
    a = cv2.cvtColor(a, cv2.COLOR_RGB2GRAY) if a.ndim == 3 else a
    return cv2.cornerHarris(a, 3, 3, 0.04, borderType=cv2.BORDER_REFLECT)]]

function filters.harris()
  return {
    name = "Harris",
    parlua = "par.image.harris(a)",
    OpenCV = OPENCV_HARRIS,
    NPP = { "harris" },
    compare = { NPP = "none", OpenCV = "sum" }, -- NPP's scale differs, and OpenCV's grey by a level
  }
end

local cases = {}

---@param gpu_peers string those that have a chance of being the best
---@param target? table by default, to be no slower than any peer
local function add(case, input, gpu_peers, target)
  local npp, shape = case.NPP, input.shape
  if npp then
    local image = ("%s %d %d %d"):format(input.dtype, shape[1], shape[2], shape[3] or 1)
    case.NPP = ("images.cu %s %s %s"):format(npp[1], image, table.concat(npp, " ", 2))
  end
  for _, peer in ipairs { "NPP", "CuPy", "JAX" } do
    case[peer] = gpu and gpu_peers:find(peer) and case[peer] or nil
  end
  case.name, case.inputs = case.name .. ", " .. input.title, { a = input }
  case.compare = case.compare or {}
  case.compare.NPP = case.compare.NPP or "sum" -- it repeats the edge, and rounds down
  case.slack = input.dtype == "u8" and case.levels or 1e-6
  case.target = target or { speedup = 1 }
  cases[#cases + 1] = case
end

local function speedup(on_gpu, on_cpu)
  return { speedup = gpu and on_gpu or on_cpu }
end

add(filters.gaussian(2), floats, "NPP JAX", speedup(4, 2))
add(filters.gaussian(2), bytes, "NPP", speedup(8, 2))
add(filters.sobel(), floats, "JAX", speedup(3, 5))
add(filters.convolve(5), floats, "NPP", gpu and { share = 0.85 } or { speedup = 2 })
add(filters.median(3), bytes, "NPP", speedup(3, 3))
add(filters.median(5), bytes, "NPP", speedup(2, 3))
add(filters.dilate(7), bytes, "NPP", speedup(6, 1.5))

local function in_loops(size)
  return ([[
    local sum = 0
    for y = -R, R do
      for x = -R, R do sum = sum + w[y + R + 1][x + R + 1] * p(y, x) end
    end
    return sum]]):gsub("R", size // 2)
end

local function written_out(size)
  local terms, radius = {}, size // 2
  for weight in table.concat(weight_rows(size), " "):gmatch "[%d.]+" do
    local y, x = #terms // size - radius, #terms % size - radius
    terms[#terms + 1] = ("%s * p(%d, %d)"):format(weight, y, x)
  end
  return "return " .. table.concat(terms, " + ")
end

local function add_stencil(style, body, size, input)
  local call = 'par.stencil(function(p) %s end, a, { float = "f32", dtype = a.dtype })'
  local case = {
    name = ("par.stencil %d×%d, %s"):format(size, size, style),
    parlua = with_weights(size, call:format((body(size)))),
    ["built in"] = with_weights(size, "par.image.correlate(a, w)"),
    levels = 1,
  }
  add(case, input, "", { within = 1.25 })
end

for _, size in ipairs { 3, 5 } do
  add_stencil("in loops", in_loops, size, floats)
  add_stencil("written out", written_out, size, floats)
  add_stencil("in loops", in_loops, size, bytes)
end

for _, input in ipairs { small, photo } do
  add(filters.gaussian(2), input, "NPP")
  add(filters.box(5), input, "NPP")
  add(filters.median(5), input, "NPP")
  add(filters.sobel(), input, "JAX")
  add(filters.convolve(5), input, "NPP")
  add(filters.erode(5), input, "NPP")
  add(filters.bilateral(2, 30), input, "NPP")
  add(filters.harris(), input, "NPP")
end
add(filters.gaussian(2), small_floats, "NPP")
add(filters.gaussian(2), photo_floats, "NPP")
add(filters.median(3), photo_floats, "NPP")
add(filters.bilateral(2, 0.1), small_floats, "NPP")

local medium, medium_bytes = picture("f32", n // 2, n // 2), picture("u8", n // 2, n // 2)
add(filters.gaussian(10), medium, "NPP CuPy")
add(filters.box(51), medium_bytes, "CuPy")
add(filters.median(9), medium_bytes, "NPP")
add(filters.convolve(15), medium, "NPP")
add(filters.gaussian(2), picture("f64", n // 2, n // 2), "JAX")
add(filters.transposed(2), medium, "CuPy")
add(filters.edges(2), medium, "CuPy")

return cases
