-- Each filter beside its peer. `parlua` is given an image and the options of a border, and `python`
-- is an expression for peer.py.
--
--   borders    whether it is tried with each
--   dtypes     those that the peer has a definition for, if not all
--   gray       the photos are turned grey first
--   exact      no difference is allowed
--   in_f32     the peer has no f64, so an f64 result is held to the tolerance of f32
--   unit       what a float result's tolerance is a share of, if not the image's white: a number,
--              or "peak" for the peer's greatest value
local json = require "dkjson"
local par = require "parlua"

local image = par.image
local cases = {}

local function add(name, case)
  case.name = name
  cases[#cases + 1] = case
end

---A filter that SciPy has under another name, with one argument.
local function like_scipy(name, argument, function_name, python_argument, exact)
  local call = "planes(lambda p: ndimage.%s(p, %s, mode=border, cval=fill), a)"
  add(("%s %s"):format(name, #python_argument < 9 and python_argument or "with weights"), {
    parlua = function(img, options)
      return image[name](img, argument, options)
    end,
    python = call:format(function_name, python_argument),
    borders = true,
    exact = exact,
  })
end

-- Not symmetric, of an even height, and strong enough to saturate.
local WEIGHTS = { { 0.3, -0.5, 0.1 }, { 0.7, 0.9, 0 }, { -0.2, 0.15, -0.4 }, { 0.05, 0.25, -0.1 } }
local PYTHON_WEIGHTS = json.encode(WEIGHTS)

like_scipy("gaussian", 2, "gaussian_filter", "2")
like_scipy("box", { 4, 7 }, "uniform_filter", "(4, 7)")
like_scipy("convolve", WEIGHTS, "convolve", PYTHON_WEIGHTS)
like_scipy("correlate", WEIGHTS, "correlate", PYTHON_WEIGHTS)
like_scipy("median", 3, "median_filter", "3", true)
like_scipy("median", 5, "median_filter", "5", true)
like_scipy("erode", { 4, 7 }, "grey_erosion", "(4, 7)", true)
like_scipy("dilate", { 4, 7 }, "grey_dilation", "(4, 7)", true)

-- SciPy would put the fill around its first pass's differences too, so the image is padded instead.
add("sobel", {
  parlua = image.sobel,
  python = [[(lambda sobel: padded(sobel, a, 1, border, fill) if fill else sobel(a))(
    lambda b: numpy.hypot(*slopes(b, border)))]],
  borders = true,
})

local function white(img)
  return ({ u8 = 255, u16 = 65535 })[img.dtype] or 1
end

add("bilateral", {
  parlua = function(img, options)
    return image.bilateral(img, 2, 0.15 * white(img), options)
  end,
  python = [[padded(lambda p: cv2.bilateralFilter(p, 0, 0.15 * white, 2),
    a.astype(numpy.float32), 3, border, fill)]],
  borders = true,
  in_f32 = true,
})

add("harris", {
  parlua = function(img, options)
    return image.harris(img, { border = options.border })
  end,
  python = [[(lambda p: padded(lambda q: cv2.cornerHarris(q, 3, 3, 0.04), p, 2, border, 0)
    if border == "wrap" else cv2.cornerHarris(p, 3, 3, 0.04, borderType={
      "reflect": cv2.BORDER_REFLECT, "mirror": cv2.BORDER_REFLECT_101,
      "nearest": cv2.BORDER_REPLICATE, "constant": cv2.BORDER_CONSTANT}[border])
    )((a / white).astype(numpy.float32))]],
  borders = true,
  gray = true,
  in_f32 = true,
  unit = "peak",
})

-- OpenCV has it for bytes only, so each type holds the levels 0 to 255.
for _, norm in ipairs { "l1", "l2" } do
  add("canny " .. norm, {
    parlua = function(img, options)
      local levels = image.convert(img, "u8"):astype(img.dtype):eval()
      return image.canny(levels, 60, 150, { border = options.border, norm = norm })
    end,
    python = ([[cv2.Canny(*numpy.int16(slopes(numpy.rint(a / white * 255), border)),
      60, 150, L2gradient="%s" == "l2") > 0]]):format(norm),
    borders = norm == "l1",
    exact = true,
  })
end

-- SciPy's zoom does not average where it shrinks, and its cubic is a spline.
for _, resize in ipairs {
  { "nearest", 3, "NEAREST" }, -- at which no sample lies halfway between two
  { "linear", 1.7 },
  { "linear", 0.37, "BILINEAR" },
  { "cubic", 1.7, "BICUBIC" },
  { "cubic", 0.37, "BICUBIC" },
} do
  local method, factor, pillow = table.unpack(resize)
  local call = pillow
      and ("Image.fromarray(p.astype(numpy.float32)).resize((w, h), Image.%s)"):format(pillow)
    or "ndimage.zoom(p, (h / len(p), w / len(p[0])), order=1, mode='nearest', grid_mode=True)"
  local sizes = ("h=int(len(a) * %g), w=int(len(a[0]) * %g)"):format(factor, factor)
  add(("resize %s, by %g"):format(method, factor), {
    parlua = function(img)
      local h, w = table.unpack(img.shape)
      return image.resize(img, { h * factor // 1, w * factor // 1 }, { method = method })
    end,
    python = ("planes(lambda p, %s: %s, a)"):format(sizes, call),
    in_f32 = pillow ~= nil,
  })
end

-- SciPy counts from 0, and its `grid-` modes are what its filters mean by those borders. With so
-- many digits, no sample lies halfway between two pixels, where rounding errors would choose.
local MATRIX =
  { { 1.09031415927, 0.31072718282, -20.1234 }, { -0.28111414214, 0.95071732051, 12.4321 } }
for order, method in ipairs { "nearest", "linear" } do
  add("warp " .. method, {
    parlua = function(img, options)
      return image.warp(
        img,
        MATRIX,
        { method = method, border = options.border, fill = options.fill }
      )
    end,
    python = ([[planes(lambda p, m=numpy.array(%s):
      ndimage.affine_transform(p, m[:, :2], m.sum(1) - 1, order=%d, cval=fill,
        mode="grid-" * (border in ("wrap", "constant")) + border), a)]]):format(
      json.encode(MATRIX),
      order - 1
    ),
    borders = true,
    exact = method == "nearest",
  })
end

-- OpenCV's sums are too coarse for the tolerance, so this is its formula on SciPy's.
add("match", {
  parlua = function(img)
    return image.match(img, img[{ { 21, 36 }, { 31, 51 } }])
  end,
  python = [[(lambda t, slide: (lambda one: slide(a, t).sum(2) / numpy.sqrt(
      (slide(a * a, one) - slide(a, one) ** 2 / one[..., 0].size).sum(2) * (t * t).sum())
    )(numpy.ones_like(t)))(
      numpy.atleast_3d(a[20:36, 30:51] - a[20:36, 30:51].mean((0, 1))),
      lambda x, t: signal.fftconvolve(numpy.atleast_3d(x), t[::-1, ::-1], "valid", (0, 1)))]],
  in_f32 = true,
  unit = 1,
})

add("gray", {
  parlua = image.gray,
  python = "a @ (0.299, 0.587, 0.114) if a.ndim == 3 else a",
})

add("histogram", {
  parlua = function(img)
    return img:histogram { bins = 100, min = 0, max = white(img) }
  end,
  python = "numpy.histogram(a, 100, (0, white))[0]",
  exact = true,
})

add("threshold", {
  parlua = function(img)
    return image.threshold(img, 0.43 * white(img))
  end,
  python = "cv2.threshold(a, 0.43 * white, 1, cv2.THRESH_BINARY)[1]",
  exact = true,
})

add("otsu", {
  parlua = function(img)
    return par.array { image.otsu(img) }
  end,
  python = "cv2.threshold(raw, 0, 1, cv2.THRESH_OTSU)[0]",
  dtypes = { "u8", "u16" },
  gray = true,
  exact = true,
})

add("equalize", {
  parlua = image.equalize,
  python = "planes(cv2.equalizeHist, raw)",
  dtypes = { "u8" },
  exact = true,
})

add("lut", {
  parlua = function(img)
    local steps = par.linspace(0, 1, math.max(white(img), 255) + 1)
    return image.lut(img, (steps * steps * white(img)):astype(img.dtype))
  end,
  python = [[(lambda x: numpy.interp(a / white, x, (x * x * white).astype(raw.dtype)))(
    numpy.linspace(0, 1, max(white, 255) + 1))]],
})

for _, connectivity in ipairs { 4, 8 } do
  local neighbours = connectivity == 8 and "numpy.ones((3, 3))" or "None"
  add("label " .. connectivity, {
    parlua = function(img)
      return (image.label(img:gt(0.43 * white(img)), { connectivity = connectivity }))
    end,
    python = ("ndimage.label(a > 0.43 * white, %s)[0]"):format(neighbours),
    gray = true,
    exact = true,
  })
end

return cases
