local par = require "parlua"
local support = require "spec.support"

local image = par.image
local nan, inf = 0 / 0, math.huge
local RANGE = { u8 = { 0, 255 }, u16 = { 0, 65535 }, i16 = { -32768, 32767 } }
local BORDERS = { "reflect", "mirror", "nearest", "wrap", "constant" }

---A picture is a function of the row, the column and the channel.
local function drawn(shape, dtype, picture)
  local values = {}
  for r = 1, shape[1] do
    for c = 1, shape[2] do
      for k = 1, shape[3] or 1 do
        values[#values + 1] = picture(r, c, k)
      end
    end
  end
  return par.array(values, dtype):reshape(shape)
end

local function noise(shape, dtype)
  return drawn(shape, dtype, function()
    return RANGE[dtype] and math.random(table.unpack(RANGE[dtype])) or math.random()
  end)
end

local function picture_of(img)
  local rows = img:totable()
  return function(r, c, k)
    return img.ndim == 2 and rows[r][c] or rows[r][c][k]
  end
end

local function agrees(img, shape, dtype, expected, what)
  assert.same({ shape, dtype }, { img.shape, img.dtype }, what)
  local actual, range = picture_of(img), RANGE[dtype]
  local tolerance = range and 0.55 or dtype == "f32" and 2e-6 or 1e-9
  for r = 1, shape[1] do
    for c = 1, shape[2] do
      for k = 1, shape[3] or 1 do
        local got, wanted = actual(r, c, k), expected(r, c, k)
        wanted = range and math.min(math.max(wanted, range[1]), range[2]) or wanted
        if not (math.abs(got - wanted) <= tolerance or got ~= got and wanted ~= wanted) then
          error(("%s: [%d][%d][%d] is %s, not %s"):format(what, r, c, k, got, wanted))
        end
      end
    end
  end
end

local WEIGHT = {
  linear = function(d)
    return math.max(1 - d, 0)
  end,
  cubic = function(d)
    return d < 1 and 1.5 * d ^ 3 - 2.5 * d ^ 2 + 1
      or d < 2 and -0.5 * d ^ 3 + 2.5 * d ^ 2 - 4 * d + 2
      or 0
  end,
}

-- ---- The references

---For each index of the result, the weights by index of the image.
local function windows(from, to, method)
  local scale, all = from / to, {}
  for i = 1, to do
    local window, sum = { [(2 * i - 1) * from // (2 * to) + 1] = 1 }, 0
    for j = 1, method == "nearest" and 0 or from do
      local weight = WEIGHT[method](math.abs(j - 0.5 - (i - 0.5) * scale) / math.max(scale, 1))
      window[j], sum = weight ~= 0 and weight or nil, sum + weight
    end
    for j, weight in pairs(window) do
      window[j] = method == "nearest" and 1 or weight / sum
    end
    all[i] = window
  end
  return all
end

local function check_resize(img, h, w, method)
  local shape, at = img.shape, picture_of(img)
  local rows, columns = windows(shape[1], h, method), windows(shape[2], w, method)
  local resized = image.resize(img, { h, w }, { method = method })
  agrees(resized, { h, w, shape[3] }, img.dtype, function(r, c, k)
    local sum = 0
    for y, a in pairs(rows[r]) do
      for x, b in pairs(columns[c]) do
        sum = sum + a * b * at(y, x, k)
      end
    end
    return sum
  end, ("%s, %s to %dx%d"):format(method, table.concat(shape, "x"), h, w))
end

local function beyond(i, n, border)
  while i < 1 or i > n do
    if border == "constant" then
      return nil
    elseif border == "nearest" or n == 1 then
      return i < 1 and 1 or n
    end
    local shift = border == "mirror" and 1 or 0
    i = border == "wrap" and (i - 1) % n + 1 or i < 1 and 1 + shift - i or 2 * n + 1 - shift - i
  end
  return i
end

local function taps(position, method)
  local found = method == "nearest" and { [math.floor(position + 0.5)] = 1 } or {}
  for i = math.floor(position) - 1, method == "nearest" and -inf or position + 2 do
    found[i] = WEIGHT[method](math.abs(position - i))
  end
  return found
end

local function check_warp(img, matrix, options)
  local shape, at = img.shape, picture_of(img)
  local function apply(i, r, c)
    local row = matrix[i] or { 0, 0, 1 }
    return row[1] * r + row[2] * c + row[3]
  end
  local size = { options.shape[1], options.shape[2], shape[3] }
  agrees(image.warp(img, matrix, options), size, img.dtype, function(r, c, k)
    local sum, columns = 0, taps(apply(2, r, c) / apply(3, r, c), options.method)
    for i, a in pairs(taps(apply(1, r, c) / apply(3, r, c), options.method)) do
      for j, b in pairs(columns) do
        local y, x = beyond(i, shape[1], options.border), beyond(j, shape[2], options.border)
        sum = sum + a * b * (y and x and at(y, x, k) or options.fill)
      end
    end
    return sum
  end, ("%s, %s, %s"):format(options.method, options.border, table.concat(shape, "x")))
end

---The samples of a window, less their channels' means, and the sum of their squares.
local function centred(at, top, left, shape)
  local values, energy, area = {}, 0, shape[1] * shape[2]
  for k = 1, shape[3] or 1 do
    local start, mean, base = #values, 0, at(top, left, k)
    for i = 0, area - 1 do
      values[start + i + 1] = at(top + i // shape[2], left + i % shape[2], k) - base
      mean = mean + values[start + i + 1] / area
    end
    for i = start + 1, #values do
      values[i] = values[i] - mean
      energy = energy + values[i] ^ 2
    end
  end
  return values, energy
end

local function check_match(img, pattern)
  local at, shape = picture_of(img), pattern.shape
  local weights, energy = centred(picture_of(pattern), 1, 1, shape)
  local size = { #img - shape[1] + 1, img.shape[2] - shape[2] + 1 }
  agrees(image.match(img, pattern), size, img.dtype == "f64" and "f64" or "f32", function(r, c)
    local values, own = centred(at, r, c, shape)
    local sum = 0
    for i, value in ipairs(values) do
      sum = sum + value * weights[i]
    end
    return own * energy == 0 and 0 or sum / math.sqrt(own * energy)
  end, ("%s in %s"):format(table.concat(shape, "x"), table.concat(img.shape, "x")))
end

-- Each type, number of channels and method is a kernel, so the cases pair them sparingly.
support.each_device(function()
  before_each(function()
    math.randomseed(5)
  end)

  describe("image.resize", function()
    it("enlarges and shrinks, over several tiles", function()
      check_resize(noise({ 11, 350, 3 }, "u8"), 17, 521, "linear")
      check_resize(noise({ 14, 1100 }, "u16"), 5, 420, "cubic")
      check_resize(noise({ 9, 40, 2 }, "f64"), 20, 17, "cubic")
      check_resize(noise({ 40, 9, 4 }, "f32"), 11, 9, "linear")
    end)

    it("gives the same in tall tiles", function()
      local img = noise({ 5, 3, 3 }, "u8")
      local large = image.resize(img, { 5 * 301, 3 * 2501 }):to "cpu"
      local narrow = image.resize(img, { 5 * 301, 3 }):to "cpu"
      assert.is_true(large[{ {}, { 1251, -1, 2501 } }]:tobytes() == narrow:tobytes())
    end)

    it("shrinks by any factor", function()
      local img = noise({ 150, 360, 3 }, "u8")
      check_resize(img, 1, 1, "linear")
      check_resize(img[{ { 1, 5 }, { 2, -2 } }], 9, 7, "linear")
    end)

    it("takes the nearest pixel, whatever its type", function()
      local img = noise({ 17, 90, 3 }, "u8")
      for _, size in ipairs { { 40, 200 }, { 5, 45 }, { 1, 1 }, { 17, 90 } } do
        check_resize(img, size[1], size[2], "nearest")
      end
      local a, b = math.maxinteger, -3
      local labels = image.resize(par.array { { a, b } }, { 1, 4 }, { method = "nearest" })
      assert.same({ { a, a, b, b } }, labels:totable())
    end)

    it("takes the smallest images, views and expressions", function()
      local img = noise({ 6, 7, 3 }, "u8")
      check_resize(img[{ { 1, 1 }, { 1, 1 } }], 3, 4, "linear")
      check_resize(img[{ { 1, 2 }, { 2, 3 } }], 3, 4, "linear")
      check_resize(img:flip(1):flip(2), 9, 11, "linear")
      local expected = image.resize((~img):copy(), { 9, 11 }):totable()
      assert.same(expected, image.resize(~img, { 9, 11, 3 }):totable())
    end)

    it("sets a mask where at least half is set", function()
      local mask = par.array { { true, true, true, false, true, false, false, false } }
      assert.same({ { true, false } }, image.resize(mask, { 1, 2 }):totable())
    end)

    it("spreads a NaN only as far as its weight", function()
      check_resize(
        drawn({ 40, 9, 4 }, "f32", function(r, c)
          return r == 20 and c == 4 and nan or r / 40
        end),
        11,
        9,
        "linear"
      )
    end)
  end)

  describe("image.warp", function()
    local TURN = { { 0.8137, -0.2311, 1.3719 }, { 0.5723, 0.9341, -9.2113 } }
    local TILT =
      { { 1.317, 0.213, -30.1237 }, { -0.131, 2.713, -20.771 }, { 0.071, -0.013, 0.3123 } }

    for _, case in ipairs {
      { "nearest", "u8", 3 },
      { "linear", "u8", 3 },
      { "linear", "i16" },
      { "linear", "f64", 2 },
      { "cubic", "u16", 4 },
      { "cubic", "f32" },
    } do
      local method, dtype, channels = table.unpack(case)
      it(("reads %s samples of %s, with every border"):format(method, dtype), function()
        local large = noise({ 24, 80, channels }, dtype)
        local inside = { method = method, border = "reflect", shape = { 18, 100 } }
        check_warp(large, { { 0.71, 0.071, 2.613 }, { -0.031, 0.81, 3.8717 } }, inside)
        for _, border in ipairs(BORDERS) do
          local options = { method = method, border = border, fill = 1, shape = { 3, 20 } }
          check_warp(large[{ { 2, 9 }, { 3, 14 } }], TURN, options)
          check_warp(large, { { 1, 0.01, -7.3 }, { 0.02, 1, 60.7 } }, options)
          check_warp(large, { { 1, 0.01, 26.1 }, { 0.02, 1, 3.7 } }, options)
          check_warp(large[{ { 1, 3 }, { 1, 2 } }], TILT, options)
          check_warp(large[{ { 24, 24 }, { 80, 80 } }], TURN, options)
        end
      end)
    end

    it("counts rows and columns from 1, and takes an array for the matrix", function()
      local img = noise({ 5, 7, 3 }, "u8")
      assert.same(img:flip(2):totable(), image.warp(img, { { 1, 0, 0 }, { 0, -1, 8 } }):totable())
      local swap = par.array({ { 0, 2, 0 }, { 2, 0, 0 }, { 0, 0, 2 } }, "f32", "cpu")
      assert.same(img[3][6]:totable(), image.warp(img, swap, { shape = { 7, 5 } })[6][3]:totable())
    end)

    it("keeps a NaN from its neighbours when it moves by whole pixels", function()
      local img = par.array({ { 1, nan, 3, 4 } }, "f32")
      local options = { method = "cubic", border = "constant", fill = nan }
      agrees(image.warp(img, { { 1, 0, 0 }, { 0, 1, 1 } }, options), { 1, 4 }, "f32", function(_, c)
        return ({ nan, 3, 4, nan })[c]
      end, "a shift")
    end)

    it("fills points at infinity, and stays inside for any matrix", function()
      local img = par.full({ 9, 70, 3 }, 7, "u8")
      for _, border in ipairs(BORDERS) do
        for _, method in ipairs { "nearest", "linear" } do
          local options = { method = method, border = border, fill = 300 }
          local function levels(matrix)
            return image.warp(img, matrix, options):tobytes()
          end
          assert.equal(("\255"):rep(img.size), levels { { 1, 0, 0 }, { 0, 0, 0 }, { 0, 0, 0 } })
          assert.equal(("\7"):rep(img.size), levels { { 0, 0, 2 }, { 0, 0, 3 } })
          local horizon = levels { { 0, 5, -149 }, { 0, 5, -150 }, { 0, 1, -30 } }
          assert.equal("\7\255\255\255\7", horizon:sub(87, 91))
          for _, large in ipairs { 2 ^ 31, -2 ^ 63, 1e308 } do
            assert.is_nil(levels({ { large, 3, 1 }, { 5, -large, large } }):find "[^\7\255]")
          end
        end
      end
    end)

    it("takes a large image in tall tiles, with or without a divisor", function()
      local img = par.range(1, 800 * 720 * 3):reshape({ 800, 720, 3 }) % 251
      img = img:astype "u8"
      for _, method in ipairs { "nearest", "linear" } do
        for _, scale in ipairs { 1, -2 } do
          local swap = { { 0, scale, 0 }, { scale, 0, 0 }, { 0, 0, scale } }
          local turned = image.warp(img, swap, { method = method, shape = { 720, 800 } })
          assert.is_true(turned:tobytes() == img:transpose({ 2, 1, 3 }):tobytes())
        end
      end
    end)

    it("reaches all of a very long image", function()
      local n = 2 ^ 20 + 3
      local ramp = par.range(1, n):reshape({ 1, n }):astype "f32"
      local options = { shape = { 1, 3 }, border = "nearest" }
      local last = image.warp(ramp, { { 1, 0, 0 }, { 0, 1, n - 2.5 } }, options)
      assert.same({ { n - 1.5, n - 0.5, n } }, last:totable())
    end)
  end)

  describe("image.match", function()
    it("scores small patterns", function()
      local img = noise({ 14, 140, 3 }, "u8")
      check_match(img, img[{ { 2, 4 }, { 100, 104 } }])
      check_match(img[{ {}, { 1, 19 } }], noise({ 14, 16, 3 }, "u8"))
      check_match(img[{ { 1, 1 }, { 1, 1 } }], noise({ 1, 1, 3 }, "u8"))
    end)

    it("scores large patterns, and those of another type", function()
      local img = noise({ 40, 290, 3 }, "u8")
      check_match(img[{ {}, { 1, 22 } }], img[{ { 3, 20 }, { 2, 18 } }])
      check_match(img[{ { 1, 2 } }], noise({ 1, 17, 3 }, "u8"))
      check_match(img[{ {}, { 1, 5 } }], noise({ 3, 2, 3 }, "f64"))
      check_match(img[{ { 1, 6 }, { 1, 173 } }], noise({ 6, 171, 3 }, "u8"))
    end)

    it("is exact beside bright, flat, faint and missing samples", function()
      local img = drawn({ 30, 64 }, "f32", function(r, c)
        if c <= 16 then
          return 4096 + (r > 20 and math.random(0, 1) / 2048 or 0)
        end
        return c <= 40 and math.random() * 1e-20 or r == 25 and c == 60 and nan or math.random()
      end)
      for _, pattern in ipairs { img[{ { 20, 23 }, { 1, 4 } }], img[{ { 12, 28 }, { 2, 6 } }] } do
        check_match(img, pattern)
        check_match(img[{ {}, { 1, 45 } }], par.full(pattern.shape, 0.1, "f32"))
      end
    end)

    it("gives the same over many slabs of rows", function()
      local tile = noise({ 20, 30, 3 }, "u8")
      local pattern, rows =
        tile[{ { 4, 20 }, { 6, 12 } }], ({ cpu = 500, emu = 60 })[par.device()] or 1700
      local img = par.zeros({ rows // 20, 20, 1500 // 30, 30, 3 }, "u8")
      img:assign(tile:reshape { 1, 20, 1, 30, 3 })
      local scores = image.match(img:reshape { rows, 1500, 3 }, pattern):to "cpu"
      assert.near(1, scores[rows - 16][1476], 1e-6)
      assert.is_true(par.abs(scores[{ { 1, -21 } }] - scores[{ { 21, -1 } }]):max() < 1e-6)
    end)
  end)

  it("follows its inputs in a graph and in a stream", function()
    local img, turn = noise({ 12, 14, 3 }, "u8"), { { 0.9, 0.1, 0 }, { -0.1, 0.9, 2 } }
    local function scores()
      local large = image.warp(image.resize(img:flip(2), { 20, 25 }), turn)
      return image.match(large, large[{ { 2, 18 }, { 3, 6 } }])
    end
    local out = par.zeros({ 4, 22 }, "f32")
    local graph <close> = par.cuda.graph(function()
      out:assign(scores())
    end)
    local stream <close> = par.cuda.stream()
    for _ = 1, 2 do
      local fresh, streamed = noise(img.shape, "u8"), nil
      stream:run(function()
        img:assign(fresh)
        streamed = scores()
      end)
      graph:launch()
      assert.same({ scores():totable(), out:totable() }, { out:totable(), streamed:totable() })
    end
  end)
end)

describe("resize, warp and match", function()
  it("refuse bad arguments", function()
    local img = par.zeros({ 4, 6, 3 }, "u8", "cpu")
    support.fails_each({ image = image, img = img, same = { { 1, 0, 0 }, { 0, 1, 0 } } }, {
      ["image.resize(5, {2, 2})"] = "image: expected an array",
      ["image.resize(img[1][1], {2, 2})"] = "expected the shape {h, w}",
      ["image.resize(par.zeros{0, 3}, {2, 2})"] = "image: expected a height and a width from 1",
      ["image.resize(img, 0.5)"] = "shape: expected {h, w}, got 0.5",
      ["image.resize(img, {2, 2, 4})"] = "shape: expected {h, w}, got {2, 2, 4}",
      ["image.resize(img, {2.5, 2})"] = "shape: expected a whole number, got 2.5",
      ["image.resize(img, {0, 2})"] = "got {0, 2}",
      ["image.resize(img, {2, 2^40})"] = "from 1 to 268435456",
      ["image.resize(img, {2, 2}, {method = 'area'})"] = 'or "cubic", got "area"',
      ["image.resize(img, {2, 2}, {order = 1})"] = 'unknown option "order"',
      ["image.warp(img)"] = "matrix: expected 2 or 3 rows of 3 numbers",
      ["image.warp(img, {1, 0, 0, 0, 1, 0})"] = "got a list of 6",
      ["image.warp(img, {{1, 0}, {0, 1}})"] = "got a row of 2",
      ["image.warp(img, {{1, 0, 0}, 1})"] = "expected a row of 3 numbers, got 1",
      ["image.warp(img, img)"] = "got the shape {4, 6, 3}",
      ["image.warp(img, {{1, 0, 0}, {0, 1, 1/0}})"] = "matrix: expected a finite number",
      ["image.warp(img, same, {border = 'zero'})"] = 'border: expected "reflect"',
      ["image.warp(img, same, {fill = {0, 0, 0}})"] = "fill: expected a number",
      ["image.warp(img, same, {fill = 0/0})"] = "fill: expected a finite number",
      ["image.warp(img, same, {shape = {3}})"] = "shape: expected {h, w}",
      ["image.match(img, {{1}})"] = "pattern: expected an array",
      ["image.match(img, img[{{}, {}, 1}])"] = "pattern: expected the channels of the image",
      ["image.match(img[{{1, 2}}], img)"] = "at most its size, {2, 6, 3}, got {4, 6, 3}",
    })
  end)
end)
