local par = require "parlua"
local support = require "spec.support"

local nan, inf = 0 / 0, math.huge

local function as_f32(x)
  return (string.unpack("f", string.pack("f", x)))
end

-- NumPy's edges, searched by bisection. Gives the bins that are not empty.
local function by_loop(a, bins, low, high)
  local round = a.dtype == "f32" and as_f32 or tonumber
  local function edge(k)
    return round(k == bins and high or k * ((high - low) / bins) + low)
  end
  local counts = {}
  for _, value in ipairs(a:to("cpu"):reshape({ a.size }):totable()) do
    if value >= edge(0) and value <= edge(bins) then
      local first, last = 1, bins
      while first < last do
        local middle = (first + last) // 2
        if value < edge(middle) then
          last = middle
        else
          first = middle + 1
        end
      end
      counts[first] = (counts[first] or 0) + 1
    end
  end
  return counts
end

local function filled_bins(counts)
  local filled = {}
  for bin, count in ipairs(counts:totable()) do
    filled[bin] = count ~= 0 and count or nil
  end
  return filled
end

local function check(a, bins, low, high)
  local counts = a:histogram { bins = bins, min = low, max = high }
  assert.same({ "i64", a.device, { bins } }, { counts.dtype, counts.device, counts.shape })
  assert.same(by_loop(a, bins, low, high), filled_bins(counts))
end

local function random_integers(count, low, high, dtype)
  local values = {}
  for i = 1, count do
    values[i] = math.random(low, high)
  end
  return par.array(values, dtype)
end

describe("histogram", function()
  before_each(function()
    math.randomseed(5)
  end)

  support.each_device(function(device)
    it("counts each value of a u8, in noise and in flat stretches", function()
      local a = random_integers(100003, 0, 255, "u8")
      a[{ { 1000, 30000 } }] = 7
      assert.same(by_loop(a, 256, 0, 256), filled_bins(a:histogram()))
    end)

    it("takes views, and fuses with an expression", function()
      local img = random_integers(70 * 151 * 3, 0, 255, "u8"):reshape { 70, 151, 3 }
      check(img[{ { 2, -1 }, { 1, -3 }, 2 }]:transpose(), 256, 0, 256)
      local difference = img - img:flip(1)
      local launches = par.stats().launches
      difference:histogram { bins = 50, min = -100, max = 100 }
      assert.equal(launches + 1, par.stats().launches)
      check(difference, 50, -100, 100)
    end)

    it("puts floats on and beside each edge where NumPy does", function()
      for dtype, unit in pairs { f32 = 2 ^ -24, f64 = 2 ^ -53 } do
        for _, case in ipairs { { 10, 0, 1 }, { 77, -3.7, 0.3 }, { 255, 1000.1, 1255.3 } } do
          local bins, low, high = table.unpack(case)
          local values = { nan, inf, -inf }
          for i = 1, 5000 do
            local edge = math.random(-1, bins + 1) * ((high - low) / bins) + low
            values[i + 3] = edge * (1 + math.random(-2, 2) * unit)
          end
          check(par.array(values, dtype), bins, low, high)
        end
      end
    end)

    it("has any number of bins", function()
      local a = random_integers(3000, -10, 300000, "i32")
      check(a, 1 << 18, 0, 1 << 18)
      local levels = (par.range(0, 10 * 65536 - 1, 1, "i32", "cpu") // 10):to(device)
      local counts = levels:histogram { bins = 65536, min = 0, max = 65536 }
      assert.same({ 10, 10 }, { counts:to("cpu"):min(), counts:to("cpu"):max() })
    end)

    it("is counted anew by each launch of a graph", function()
      local a, counts = par.array({ 1, 1, 2 }, "u8"), nil
      local graph = par.cuda.graph(function()
        counts = a:histogram()
      end)
      graph:launch()
      a:assign { 0, 2, 2 }
      graph:launch()
      assert.same({ [1] = 1, [3] = 2 }, filled_bins(counts))
    end)
  end)

  it("counts millions of bytes, some of them very common", function()
    local row = random_integers(4099, 0, 255, "u8")
    row[{ { 1, -1, 3 } }], row[{ { 2, -1, 3 } }] = 9, 200
    local rows, expected = 4096, by_loop(row, 256, 0, 256)
    for bin, count in pairs(expected) do
      expected[bin] = count * rows
    end
    assert.same(expected, filled_bins(row:broadcast({ rows, #row }):histogram()))
  end)

  it("has NumPy's bins for integers of every type", function()
    for _, dtype in ipairs { "i8", "u16", "u32", "i64", "u64" } do
      local a = random_integers(500, dtype:find "^i" and -128 or 0, 127, dtype)
      check(a, 16, 4, 68)
      check(a, 30, 0.5, 100)
    end
    check(par.array { math.mininteger, -1, 1 << 32, 3, math.maxinteger }, 4, 0, 4)
    check(random_integers(500, 0, 255, "u8"), 64, 0, 256)
  end)

  it("has NumPy's bins where they are as fine as the floats", function()
    check((random_integers(500, -2, 170) / 16 + 1e6):astype "f32", 100, 1e6, 1e6 + 10)
  end)

  it("spans the finite elements by default, or all values of a small type", function()
    local a = par.array { 2, nan, 3, -inf, 6, inf }
    assert.same({ 2, 1 }, a:histogram({ bins = 2 }):totable())
    assert.same({ 1, 2 }, a:histogram({ bins = 2, min = 0 }):totable())
    assert.same({ 0, 0, 0 }, a:histogram({ bins = 3, max = 1 }):totable())
    assert.same({ [1] = 1, [65] = 1, [256] = 1 }, filled_bins(a:histogram()))
    assert.same({ 0, 2, 0 }, par.full(2, 7.0):histogram({ bins = 3 }):totable())
    assert.equal(2, par.array({ 1, 1 + 2 ^ -52 }):histogram():sum())
    assert.equal(2, par.full(2, 1e300):histogram():sum())
    assert.same({ 0, 0 }, par.full(2, nan):histogram({ bins = 2 }):totable())
    assert.same({ 0, 0 }, par.zeros(0):histogram({ bins = 2 }):totable())
    assert.same({ 1, 2 }, par.array({ true, false, true }):histogram():totable())
    assert.same({ [1] = 1, [256] = 1 }, filled_bins(par.array({ -128, 127 }, "i8"):histogram()))
    assert.same({ 2, 0 }, par.array({ 0, 127 }, "u8"):histogram({ bins = 2 }):totable())
  end)

  it("refuses bad options, and passes on the failure of an expression", function()
    support.fails_each({ a = par.array { 1.0, 2.0 }, n = par.array { 1, 0 } }, {
      ["par.histogram {}"] = "histogram: expected an array",
      ["a:histogram { bin = 3 }"] = "bin",
      ["a:histogram { bins = 0 }"] = "bins: expected 1 to 2^30, got 0",
      ["a:histogram { bins = 2.5 }"] = "bins: expected",
      ["a:histogram { min = 0 / 0 }"] = "min: expected a finite number",
      ["a:histogram { max = '1' }"] = "max: expected a finite number",
      ["a:histogram { min = 2, max = 1 }"] = "expected min <= max",
      ["a:histogram { min = 1, max = 1 + 1e-15 }"] = "bins that f64 can tell apart",
      ["(n // n):histogram { min = 0, max = 4 }"] = "zero",
    })
  end)
end)
