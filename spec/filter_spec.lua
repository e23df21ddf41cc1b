local par = require "parlua"
local support = require "spec.support"
local windows = require "spec.windows"

local image, random, agree = par.image, windows.random, windows.agree

local TOLERANCE = { u8 = 0.501, u16 = 0.55, i16 = 0.501, f32 = 1e-6, f64 = 1e-13 }
local IS_EXACT = { erode = true, dilate = true, median = true }

local function weights(rows, columns)
  return (random({ rows, columns }, "f64") * (3 / (rows * columns))):totable()
end

local function check(name, parameter, img, border)
  local options = { border = border, fill = border == "constant" and 1 or nil }
  local result = image[name](img, parameter, options)
  assert.equal(img.dtype, result.dtype)
  local tolerance = IS_EXACT[name] and 0 or TOLERANCE[img.dtype]
  agree(windows[name](img, parameter, options), result, tolerance, name .. " " .. (border or ""))
end

support.each_device(function()
  describe("window filters", function()
    before_each(function()
      math.randomseed(7)
    end)

    -- Each case is another kernel, so types, channels and borders take turns.
    local turn = 0
    local function check_in_turn(name, parameters)
      for _, parameter in ipairs(parameters) do
        turn = turn + 1
        local dtype = ({ "u8", "f32", "u16", "f64" })[turn % 4 + 1]
        local channels = ({ false, 3, false, 2, 1, 4, 3 })[turn % 7 + 1] or nil
        local width = turn % 3 == 0 and 68 or 45
        for _, shape in ipairs { { 19, width, channels }, { 2, 4 - width % 2, channels } } do
          check(name, parameter, random(shape, dtype), windows.borders[turn % 5 + 1])
        end
      end
    end

    it("blur", function()
      check_in_turn("gaussian", { 2, 0.6, { 0, 1.3 }, 4.5, { 22, 0.1 } })
      check_in_turn("box", { 3, { 4, 7 }, { 1, 170 } })
      check("box", { 23, 67 }, random({ 9, 70 }, "u8") | 240)
      check("box", 5, random({ 9, 70, 3 }, "u8"), "nearest")
    end)

    it("weigh, with even windows placed as SciPy does", function()
      check_in_turn("convolve", { weights(5, 5), weights(2, 4), weights(12, 11) })
      check_in_turn("correlate", { weights(4, 3), weights(1, 1) })
    end)

    it("erode and dilate", function()
      check_in_turn("erode", { 3, { 2, 9 }, 4 })
      check_in_turn("dilate", { 7, { 6, 1 }, 2 })
    end)

    it("take medians", function()
      check_in_turn("median", { 3, 5, { 2, 3 }, 10 })
      check("median", 3, random({ 33, 70 }, "u8"))
      check("median", 5, random({ 17, 35, 3 }, "u8"))
      check("median", { 8, 11 }, random({ 6, 9 }, "i16"))
      check("median", 17, random({ 6, 9 }, "u8"))
    end)

    it("take a single pixel", function()
      check("gaussian", 1, random({ 1, 1, 3 }, "u8"), "mirror")
      check("median", 3, random({ 1, 1 }, "f32"), "constant")
    end)

    it("spread NaN over the window, but not through a weight of zero", function()
      local img = random({ 14, 16 }, "f32")
      img[3][4], img[12][12], img[13][2] = 0 / 0, math.huge, -math.huge
      check("median", 3, img)
      check("median", { 7, 12 }, img)
      check("erode", 3, img)
      check("correlate", { { 0, 1, 0 }, { 1, 0, 1 }, { 0, 1, 0 } }, img)
    end)

    it("give the gradient's magnitude as floats", function()
      for dtype, result in pairs { u8 = "f32", f64 = "f64" } do
        local img = random({ 18, 37, 2 }, dtype)
        local edges = image.sobel(img)
        assert.equal(result, edges.dtype)
        agree(windows.sobel(img), edges, 2e-4, "sobel")
      end
    end)

    it("smooth within regions", function()
      local colour, grey = random({ 9, 20, 3 }, "u8"), random({ 9, 20 }, "f32")
      agree(
        windows.bilateral(colour, 2, 1.5, 90),
        image.bilateral(colour, 1.5, 90),
        0.501,
        "colour"
      )
      local options = { border = "mirror" }
      local expected = windows.bilateral(grey, 4, 3, 0.2, options)
      agree(expected, image.bilateral(grey, 3, 0.2, options), 1e-6, "grey")
      grey[4][7] = 1e30
      agree(
        windows.bilateral(grey, 4, 3, 0.2, options),
        image.bilateral(grey, 3, 0.2, options),
        1e-6,
        "step"
      )
    end)

    it("find corners", function()
      local img = random({ 15, 21, 3 }, "u8")
      local expected = windows.harris(image.gray(img), 2, 0.06, 255, { border = "mirror" })
      agree(expected, image.harris(img, { size = 2, k = 0.06, border = "mirror" }), 1e-7, "harris")
    end)

    it("run as one kernel with what comes before and after, and keep nothing between", function()
      local img = random({ 64, 96, 3 }, "u8"):eval()
      local edges = image.sobel(image.gaussian(image.gray(img), 1)):gt(40)
      collectgarbage()
      local before = par.stats { reset = true }.bytes_in_use
      edges:eval()
      assert.equal(1, par.stats().launches)
      if img.device ~= "cpu" then -- whose tiles count too
        assert.equal(edges.size, par.stats().bytes_peak - before)
      end
      local blurred = image.gaussian(image.gray(img):eval(), 1):eval()
      assert.same(image.sobel(blurred):eval():gt(40):totable(), edges:totable())
    end)

    it("run in a graph, and at once on memory that others may write", function()
      local img = random({ 19, 44 }, "u8"):eval()
      local blurred, expected = par.zeros(img.shape, "u8"), windows.gaussian(img ~ 255, 2)
      local graph <close> = par.cuda.graph(function()
        blurred:assign(image.gaussian(img, 2))
      end)
      img:assign(img ~ 255)
      graph:launch()
      agree(expected, blurred, 0.501, "graph")

      local shifted, wide = par.zeros(img.shape, "u8"), par.zeros(img.shape, "u8")
      par.cuda
        .graph(function()
          shifted:assign(image.correlate(img, { { 0, 0, 1 } }))
          wide:assign(image.gaussian(img, { 0, 16 }))
        end)
        :launch()
      agree(windows.correlate(img, { { 0, 0, 1 } }), shifted, 0, "weights in a graph")
      agree(windows.gaussian(img, { 0, 16 }), wide, 0.501, "a table in a graph")

      par.stats { reset = true }
      local again = image.gaussian(img, 2) -- of storage that the graph holds
      assert.equal(1, par.stats().launches)
      img:assign(0)
      agree(expected, again, 0.501, "fixed")
    end)

    it("keep masks as masks, or blur them into floats", function()
      local mask = random({ 12, 20 }, "bool")
      local levels = mask:astype "u8"
      assert.equal("bool", image.dilate(mask, 3).dtype)
      agree(windows.dilate(levels, 3), image.dilate(mask, 3):astype "u8", 0, "dilate")
      agree(windows.box(levels, 3), image.box(mask, 3), 1e-6, "box")
    end)
  end)
end)

describe("window filters", function()
  it("give the values that SciPy does", function()
    par.use "cpu"
    local row = par.array { { 1.0, 2, 4, 8 } }
    assert.same(
      { { 1, 12, 24, 40 } },
      image.correlate(row, { { 10, 0, 0.5 } }, { border = "constant" }):totable()
    )
    assert.same({ { 12, 24, 48, 88 } }, image.convolve(row, par.array { { 1, 10 } }):totable())
    assert.same({ { 1, 1, 2, 4 } }, image.erode(row, 2):totable())
    assert.same({ { 2, 4, 8, 8 } }, image.dilate(row, 2):totable())
  end)

  it("say what is wrong with a call", function()
    support.fails_each({ image = image, img = par.zeros({ 4, 5 }, "u8") }, {
      ["image.gaussian({}, 1)"] = "gaussian: expected an array",
      ["image.gaussian(par.zeros(3), 1)"] = "expected the shape {h, w}",
      ["image.gaussian(img)"] = "sigma: expected a number",
      ["image.gaussian(img, -1)"] = "sigma: expected 0 to",
      ["image.gaussian(img, 0 / 0)"] = "sigma: expected 0 to",
      ["image.gaussian(img, {1, 2, 3})"] = "sigma",
      ["image.gaussian(img, 1, {mode = 'wrap'})"] = "mode",
      ["image.box(img, 0)"] = "size: expected 1 to",
      ["image.box(img, 2.5)"] = "size",
      ["image.erode(img, 3, 3)"] = "options",
      ["image.median(img, 257)"] = "at most 65025 samples",
      ["image.sobel(img, {border = 'zero'})"] = "constant",
      ["image.convolve(img, {1, 2, 1})"] = "as in {{1, 2, 1}}",
      ["image.convolve(img, 3)"] = "weights: expected a table",
      ["image.bilateral(img, 2)"] = "sigma_range",
      ["image.harris(img, {size = 1.5})"] = "size: expected a whole number",
    })
  end)
end)
