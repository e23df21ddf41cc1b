-- Every image function, on each of several sizes, types and views that nobody tuned for. OpenCV
-- runs with its own borders and rounding, so its results are not compared; other topics do that.
local n = ... == "cuda" and 3 or 1
local height, width = 1031 * n, 1543 * n

local FORMS = {
  { "small", "u8", { 61, 83 } },
  { "u8", "u8", { height, width } },
  { "u8 × 4", "u8", { height, width, 4 } },
  { "u16", "u16", { height, width } },
  { "f32 × 3", "f32", { height, width, 3 } },
  { "f64", "f64", { height, width } },
  { "transposed", "u8", { height, width }, "a:transpose()", "a.T" },
  { "one of 3", "u8", { height, width, 3 }, "a[{ {}, {}, 2 }]", "a[:, :, 1]" },
}

-- The code sees the form as `x`. Last come the types that OpenCV takes, if not all.
local OPERATIONS = {
  { "Gaussian, sigma 1", "gaussian(x, 1)", "GaussianBlur(x, (9, 9), 1)" },
  { "Gaussian, sigma 5", "gaussian(x, 5)", "GaussianBlur(x, (41, 41), 5)" },
  { "box 9", "box(x, 9)", "blur(x, (9, 9))" },
  { "median 3", "median(x, 3)", "medianBlur(x, 3)", "u8 u16 f32" },
  { "median 7", "median(x, 7)", "medianBlur(x, 7)", "u8" },
  { "erode 3", "erode(x, 3)", "erode(x, numpy.ones((3, 3)))" },
  { "dilate 21", "dilate(x, 21)", "dilate(x, numpy.ones((21, 21)))" },
  {
    "correlate 3",
    "correlate(x, { { 0, 1, 2 }, { 1, -4, 1 }, { -1, 1, 0 } })",
    "filter2D(x, -1, numpy.array([[0.0, 1, 2], [1, -4, 1], [-1, 1, 0]]))",
  },
  {
    "Sobel",
    "sobel(x)",
    "magnitude(*(cv2.Sobel(x, max(cv2.CV_32F, x.itemsize - 2), d, 1 - d) for d in (0, 1)))",
  },
  { "bilateral", "bilateral(x, 1, 30)", "bilateralFilter(x, 0, 30, 1)", "grey" },
  { "Harris", "harris(x)", "cornerHarris(x, 3, 3, 0.04)", "grey" },
  { "Canny", "canny(x, 300, 600)", "Canny(x, 300, 600, L2gradient=True)", "u8" },
  { "resize up", "resize(x, { #x * 2, x.shape[2] * 2 })", "resize(x, None, fx=2, fy=2)" },
  {
    "resize down",
    "resize(x, { #x // 3, x.shape[2] // 3 })",
    "resize(x, None, fx=1 / 3, fy=1 / 3, interpolation=cv2.INTER_AREA)",
  },
  {
    "warp",
    "warp(x, { { 0.9, 0.2, 1 }, { -0.2, 0.9, 9 } })",
    "warpAffine(x, numpy.array([[0.9, 0.2, 1], [-0.2, 0.9, 9]]), x.shape[1::-1])",
  },
  {
    "match 13",
    "match(x, x[{ { 1, 13 }, { 1, 13 } }])",
    "matchTemplate(x, x[:13, :13], cv2.TM_CCOEFF_NORMED)",
    "u8 f32",
  },
  { "threshold", "threshold(x, 0.5)", "threshold(x, 0.5, 1, cv2.THRESH_BINARY)[1]" },
  { "Otsu", "otsu(x)", "threshold(x, 0, 1, cv2.THRESH_OTSU | cv2.THRESH_DRYRUN)[0]", "grey" },
  { "equalize", "equalize(x)", "equalizeHist(x)", "grey" },
  { "convert to f32", 'convert(x, "f32")', "multiply(x, 1 / 255, dtype=cv2.CV_32F)" },
  { "convert to u8", 'convert(x, "u8")', "convertScaleAbs(x, alpha=255)" },
  { "gray", "gray(x)", "cvtColor(x, cv2.COLOR_RGB2GRAY)", "colour" },
}

local function opencv_takes(kinds, form)
  local is_colour = #form[3] == 3 and not form[4]
  return not kinds
    or kinds:find(form[2])
    or kinds == "colour" and is_colour
    or kinds == "grey" and form[2] == "u8" and not is_colour
end

local cases = {}
for _, operation in ipairs(OPERATIONS) do
  for _, form in ipairs(FORMS) do
    local lua, python = form[4] or "a", form[5] or "a"
    cases[#cases + 1] = {
      name = operation[1] .. ", " .. form[1],
      cell = { operation[1], form[1] },
      inputs = { a = { shape = form[3], dtype = form[2] } },
      parlua = ("local x = %s return function() return par.image.%s end"):format(lua, operation[2]),
      OpenCV = opencv_takes(operation[4], form)
        and ("def run(a):\n    x = %s\n    return cv2.%s"):format(python, operation[3]),
      compare = { OpenCV = "none" },
    }
  end
end
return cases
