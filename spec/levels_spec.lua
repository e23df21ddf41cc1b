local par = require "parlua"
local support = require "spec.support"

local image = par.image
local nan, inf = 0 / 0, math.huge

local function samples(img)
  return img:to("cpu"):reshape({ img.size }):totable()
end

-- An image whose samples come from `draw(index)`.
local function drawn(shape, dtype, draw)
  local values = {}
  for i = 1, shape[1] * shape[2] * (shape[3] or 1) do
    values[i] = draw(i)
  end
  return par.array(values, dtype):reshape(shape)
end

local function noise(shape, dtype, low, high)
  return drawn(shape, dtype, function()
    return math.random(low, high)
  end)
end

-- Tries each level, and measures the spread within the two classes.
local function otsu_by_loop(values)
  local function spread(level, is_above)
    local count, sum, squares = 0, 0, 0
    for _, value in ipairs(values) do
      if (value > level) == is_above then
        count, sum, squares = count + 1, sum + value, squares + value * value
      end
    end
    return squares - sum * sum / count
  end
  local best, least = nil, inf
  for _, level in ipairs(values) do
    local within = spread(level, false) + spread(level, true)
    if within < least then
      best, least = level, within
    end
  end
  return best
end

-- The share of the samples that are no brighter than each, leaving out the darkest.
local function shares_by_loop(values)
  local sorted, place, shares = { table.unpack(values) }, {}, {}
  table.sort(sorted)
  for i, value in ipairs(sorted) do
    place[value] = i
  end
  local dark = place[sorted[1]]
  for i, value in ipairs(values) do
    shares[i] = (place[value] - dark) / (#values - dark)
  end
  return shares
end

local function check_equalized(img, result, channel, white, slack)
  local got = samples(result[{ {}, {}, channel }])
  for i, share in ipairs(shares_by_loop(samples(img[{ {}, {}, channel }]))) do
    assert(math.abs(got[i] - share * white) <= slack, ("%s for %s"):format(got[i], share * white))
  end
end

describe("levels", function()
  before_each(function()
    math.randomseed(11)
  end)

  support.each_device(function()
    it("thresholds at Otsu's level", function()
      local img = drawn({ 20, 30 }, "u8", function(i)
        return math.random(0, 60) + math.random(0, 60) + (i % 3 == 0 and 90 or 0)
      end)
      local values, level = samples(img), image.otsu(img)
      local expected, best = {}, otsu_by_loop(values)
      for i, value in ipairs(values) do
        expected[i] = value > best
      end
      assert.same(expected, samples(image.threshold(img, level)))
    end)

    it("looks bytes up in one table, or in one for each channel", function()
      for _, columns in ipairs { 1, 3 } do
        local entries = noise({ 256, columns }, "u8", 0, 255)
        local img = noise({ 71, 67, 3 }, "u8", 0, 255)[{ { 2, -1 } }]
        local expected, list = {}, entries:totable()
        for i, level in ipairs(samples(img)) do
          expected[i] = list[level + 1][(i - 1) % columns + 1]
        end
        assert.same(
          expected,
          samples(image.lut(img, columns == 1 and entries[{ {}, 1 }] or entries))
        )
      end
    end)

    it("equalizes each colour of bytes, and leaves alpha alone", function()
      local img = noise({ 20, 31, 4 }, "u8", 40, 90)
      img[{ {}, {}, 3 }] = 77
      local result = image.equalize(img)
      assert.same({ "u8", img.shape }, { result.dtype, result.shape })
      check_equalized(img, result, 1, 255, 0.5001)
      check_equalized(img, result, 2, 255, 0.5001)
      assert.same(samples(img[{ {}, {}, { 3, 4 } }]), samples(result[{ {}, {}, { 3, 4 } }]))
    end)

    it("equalizes anew at each launch of a graph", function()
      local img, result = par.zeros({ 1, 4 }, "u8"), nil
      local graph = par.cuda.graph(function()
        result = image.equalize(img)
      end)
      img:assign { { 50, 60, 52, 51 } }
      graph:launch()
      assert.same({ { 0, 255, 170, 85 } }, result:totable())
    end)
  end)

  it("finds Otsu's level for other types", function()
    local img = noise({ 15, 20 }, "u16", 0, 3000) + noise({ 15, 20 }, "u16", 0, 1) * 2500
    local mask = samples(img:gt(otsu_by_loop(samples(img))))
    for _, other in ipairs { img:astype "u16", img - 4000, img / 7 - 100 } do
      assert.same(mask, samples(image.threshold(other, image.otsu(other))))
    end
    assert.equal(0, image.otsu(par.full({ 2, 2 }, 9, "u8")))
    assert.equal(0.25, image.otsu(par.array { { 0.25, nan, inf } }))
    assert.equal(1 + 2 ^ -52, image.otsu(par.array { { 1, 1 + 2 ^ -52 } }))
    local with_alpha = par.array({ { { 10, 255 }, { 20, 255 } } }, "u8")
    assert.equal(10, image.otsu(with_alpha))
  end)

  it("takes a Lua table from level 0 or 1, and rounds it to the image's type", function()
    local img = par.array({ { 0, 1, 2 } }, "u8")
    assert.same({ { 0, 8, 255 } }, image.lut(img, { -4, 7.6, 300 }):totable())
    assert.same({ { 5, 6, 7 } }, image.lut(img, { [0] = 5, 6, 7 }):totable())
  end)

  it("gives labels colours", function()
    local palette = par.array({ { 0, 0, 0 }, { 9, 8, 7 } }, "u8")
    local colored = image.lut(par.array({ { 1, 0 } }, "i32"), palette)
    assert.same({ "u8", { { { 9, 8, 7 }, { 0, 0, 0 } } } }, { colored.dtype, colored:totable() })
  end)

  it("blends a table's entries for floats", function()
    local img = par.array({ { -1, 0.25, 0.5, 0.875, inf, nan } }, "f32")
    local result = samples(image.lut(img, { 0, 10, 2 }))
    local last = table.remove(result)
    assert.same({ 0, 5, 10, 4, 2 }, result)
    assert.is_true(last ~= last)
  end)

  it("equalizes 16 bits and floats", function()
    local img = noise({ 20, 30, 2 }, "u16", 100, 9000)
    check_equalized(img, image.equalize(img), 1, 65535, 0.5001)
    local floats = (img / 3 - 500):eval()
    local result = image.equalize(floats)
    check_equalized(floats, result, 1, 1, 1e-6)
    assert.same(samples(floats[{ {}, {}, 2 }]), samples(result[{ {}, {}, 2 }]))
    local odd = image.equalize(par.array({ { { 3, 1 }, { nan, 1 }, { 4, 1 }, { inf, 1 } } }, "f32"))
    assert.same({ 0, true, 1 }, { odd[1][1][1], odd[1][2][1] ~= odd[1][2][1], odd[1][4][1] })
  end)

  it("refuses what it cannot use", function()
    local names = { image = image, img = par.full({ 2, 2, 3 }, 5, "u8") }
    support.fails_each(names, {
      ["image.threshold(img)"] = "level: expected a number or an array, got n",
      ["image.threshold(img, 0 / 0)"] = "level: expected",
      ["image.otsu(par.ones(3))"] = "expected the shape {h, w}",
      ["image.equalize(7)"] = "expected an array",
      ["image.lut(img, print)"] = "lut: expected a table or an array",
      ["image.lut(img, {})"] = "lut: expected the shape {levels} or {levels, 3}, got {0}",
      ["image.lut(img, { { 1, 2 } })"] = "got {1, 2}",
      ["image.lut(img, { 1, 2 })"] = "expected levels from 0 to 1, as in the table, got 5",
    })
  end)
end)
