local par = require "parlua"
local support = require "spec.support"

local NAN = 0 / 0
local RANGES = {
  u8 = { 0, 255 },
  i8 = { -128, 127 },
  i16 = { -32768, 32767 },
  u16 = { 0, 65535 },
  i32 = { -(1 << 31), (1 << 31) - 1 },
  u32 = { 0, (1 << 32) - 1 },
  i64 = { math.mininteger, math.maxinteger },
  u64 = { 0, math.maxinteger },
}
local ODD_FLOATS = { NAN, -NAN, 0.0, -0.0, math.huge, -math.huge, 1.0, -1.0, 1e-40 }

local function random_element(dtype)
  if dtype == "bool" then
    return math.random(2) == 1
  elseif RANGES[dtype] then
    return math.random(8) == 1 and RANGES[dtype][math.random(2)]
      or math.random(table.unpack(RANGES[dtype]))
  end
  return math.random(8) == 1 and ODD_FLOATS[math.random(#ODD_FLOATS)] or math.random() * 200 - 100
end

local function random_rows(rows, length, dtype, element)
  local list = {}
  for i = 1, rows * length do
    list[i] = (element or random_element)(dtype)
  end
  return par.array(list, dtype):reshape { rows, length }
end

local function as_number(x)
  return x == true and 1 or x or 0
end

local function precedes(x, y, descending)
  x, y = as_number(x), as_number(y)
  if x ~= x or y ~= y then
    return x == x
  end
  return descending and x > y or not descending and x < y
end

local function model_order(row, descending)
  local order = {}
  for i = 1, #row do
    order[i] = i
  end
  table.sort(order, function(i, j)
    return precedes(row[i], row[j], descending)
      or i < j and not precedes(row[j], row[i], descending)
  end)
  return order
end

-- The bytes are compared, so zeros and NaNs must keep their signs.
local function check_sorts(a, descending)
  local options = { descending = descending }
  local sorted, order = a:sort(options):to "cpu", a:argsort(options):totable()
  for r, row in ipairs(a:totable()) do
    local expected, values = model_order(row, descending), {}
    for i, from in ipairs(expected) do
      values[i] = row[from]
    end
    local case = ("%s, row %d of %d elements"):format(a.dtype, r, #row)
    assert.is_true(table.concat(expected, " ") == table.concat(order[r], " "), case)
    assert.is_true(par.array(values, a.dtype, "cpu"):tobytes() == sorted[r]:tobytes(), case)
  end
end

support.each_device(function(device)
  before_each(function()
    math.randomseed(6)
  end)

  describe("sort and argsort", function()
    it("are stable for very short rows", function()
      for _, shape in ipairs { { 1, 1 }, { 700, 3 }, { 41, 64 } } do
        check_sorts(random_rows(shape[1], shape[2], "f32"), shape[2] == 3)
      end
      check_sorts(random_rows(9, 17, "i64"), true)
    end)

    it("are stable for rows that one team sorts", function()
      check_sorts(random_rows(3, 257, "f32"), true)
      check_sorts(random_rows(2, 1024, "f32"), false)
      check_sorts(random_rows(2, 1000, "i16"), true)
      check_sorts(random_rows(1, 8192, "f32"), false)
      check_sorts(random_rows(1, 8193, "f32"), false)
    end)

    it("are stable for rows in many pieces", function()
      check_sorts(random_rows(1, 24001, "f32"), true)
      check_sorts(random_rows(2, device == "cpu" and 16385 or 10240, "f32"), false)
    end)

    it("pass over the digits in which no keys differ", function()
      for _, mask in ipairs { 0, 0xff00, 0x0f00000000000f0f } do
        check_sorts(random_rows(1, device == "cpu" and 17000 or 6200, "i64", function()
          return math.random(0) & mask
        end))
      end
    end)

    it("tell close keys apart beside far ones", function()
      for _, length in ipairs { 20, 1000 } do
        check_sorts(random_rows(2, length, "i64", function()
          return math.random(5) == 1 and math.mininteger or math.random(4000)
        end))
      end
    end)

    it("order every type", function()
      -- Keys are the same on all devices, and the emulator is slow to compile.
      local all = "bool u8 i8 u16 i32 u32 u64 f64"
      for dtype in (device == "emu" and "f64" or all):gmatch "%S+" do
        check_sorts(random_rows(1, device == "cuda" and 7000 or 300, dtype), #dtype == 2)
      end
    end)

    it("work along any axis of views and expressions", function()
      local a = par.array({ { { 5, 1 }, { 2, 8 }, { 2, 0 } }, { { 4, 3 }, { 9, 7 }, { 1, 6 } } })
      assert.same({ { 2, 0 }, { 2, 1 }, { 5, 8 } }, a:sort(2)[1]:totable())
      assert.same({ { 2, 3 }, { 3, 1 }, { 1, 2 } }, a:argsort(-2)[1]:totable())
      assert.same({ { 5, 3 }, { 9, 8 }, { 2, 6 } }, a:sort(1, { descending = true })[1]:totable())
      assert.same({ -8, -1, 0 }, (-a[{ 1, {}, 2 }]):sort():totable())
      assert.same({ 1, 2, 3 }, a[{ 1, {}, 1 }]:flip(1):argsort():totable())
      assert.same({ 5, 1 }, a[1][1]:totable())
    end)

    it("keep the shape of an empty array", function()
      assert.same({ 3, 0 }, par.zeros({ 3, 0 }):sort().shape)
      assert.same({ 3, 0 }, par.zeros({ 3, 0 }):argsort(1).shape)
    end)

    it("start afresh at each launch of a graph", function()
      local a = par.zeros(20000, "f32")
      local out = a:copy()
      local graph = par.cuda.graph(function()
        out:assign(a:sort())
      end)
      for step = 1, 2 do
        local rising = par.range(step, 20000 * step, step, "f32")
        a:assign(rising:flip(1))
        graph:launch()
        assert.is_true(rising:tobytes() == out:tobytes())
      end
    end)
  end)

  describe("topk", function()
    it("takes the first of equals, and NaN last", function()
      local a = par.array({ { 5, NAN, 9, 5 }, { 1, 2, 3, 4 } }, "f32")
      local values, indices = a:topk(2)
      assert.same({ { 9, 5 }, { 4, 3 } }, values:totable())
      assert.same({ { 3, 1 }, { 4, 3 } }, indices:totable())
      values, indices = a:topk(1, 1, { smallest = true })
      assert.same({ { 1, 2, 3, 4 } }, values:totable())
      assert.same({ { 2, 2, 2, 2 } }, indices:totable())
      assert.same({ 2, 0 }, a:topk(0).shape)
    end)

    it("gives the start of a sort for long rows", function()
      local a = random_rows(4, 9001, "f32")
      a[2], a[3] = NAN, par.range(1, 9001)
      a[2][9001] = 1
      for _, k in ipairs { 7, 32, 33, 40 } do
        local smallest = k % 2 == 0
        local values, indices = a:topk(k, { smallest = smallest })
        local options, start = { descending = not smallest }, { {}, { 1, k } }
        assert.same(a:argsort(options)[start]:totable(), indices:totable())
        assert.equal(a:sort(options)[start]:tobytes(), values:tobytes())
      end
    end)
  end)

  describe("median and quantile", function()
    it("give NumPy's values", function()
      local a = par.array { { 10, 7, 4 }, { 3, 2, 1 } }
      assert.equal(3.5, a:median())
      assert.same({ 6.5, 4.5, 2.5 }, a:median(1):totable())
      assert.same({ { 7 }, { 2 } }, a:median(-1, { keepdims = true }):totable())
      assert.same({ 1, 2.25, 6.25, 10 }, a:quantile({ 0, 0.25, 0.75, 1 }):totable())
      assert.same({ { 5.5, 1.5 }, { 10, 3 } }, a:quantile(par.array { 0.25, 1 }, 2):totable())
      assert.same(
        { 5, 8, 11 },
        (par.range(1, 18):reshape { 2, 3, 3 }:median { 1, 3 } - 1.5):totable()
      )
    end)

    it("lose nothing at the ends of the range, and give a NaN that has no sign", function()
      local a = par.array { { 5e-324, 5e-324 }, { 1.7e308, 1.7e308 }, { 1, NAN }, { 1, -NAN } }
      for row, text in ipairs { tostring(5e-324), "1.7e+308", "nan", "nan" } do
        assert.equal(text, tostring(a[row]:median()))
        assert.equal(text, tostring(a:median(2)[row]))
      end
    end)

    it("take NaN, infinities and no elements", function()
      local a = par.array({ { 1, NAN, 2 }, { 1, 2, math.huge } }, "f32")
      local values = a:quantile(0.625, 2)
      assert.equal("f32", values.dtype)
      assert.is_true(values[1] ~= values[1])
      assert.equal(math.huge, values[2])
      local none = par.zeros(0):median()
      assert.is_true(none ~= none)
      assert.same({ 0 }, par.zeros({ 0, 3 }):median(2).shape)
    end)
  end)

  describe("unique", function()
    it("counts each value, and all NaNs as one", function()
      local a = par.array({ { 2, NAN, -0.0, 2 }, { 0, 2, NAN, -1 } }, "f32")
      local values, counts = a:unique { counts = true }
      assert.same({ -1, 0, 2 }, values[{ { 1, -2 } }]:totable())
      assert.is_true(values[4] ~= values[4])
      assert.same({ 1, 2, 3, 2 }, counts:totable())
      assert.same({ 2 }, a[{ 1, { 1, 1 } }]:unique():totable())
      values, counts = par.zeros(0, "f32"):unique { counts = true }
      assert.same({ 0, 0 }, { #values, #counts })
    end)
  end)

  describe("searchsorted", function()
    it("agrees with a linear search", function()
      local values = random_rows(1, 1100, "f32")[1]
      local list = values[{ { 1, 77 } }]:sort()
      local entries = list:totable()
      local left = list:searchsorted(values):totable()
      local right = list:searchsorted(values, { side = "right" }):totable()
      for i, value in ipairs(values:totable()) do
        local below, above = 0, 0
        for _, entry in ipairs(entries) do
          below = below + as_number(precedes(entry, value))
          above = above + as_number(precedes(value, entry))
        end
        assert.is_true(left[i] == below + 1 and right[i] == #entries - above + 1)
      end
    end)

    it("compares in a type that holds both, and takes views", function()
      local list = par.array({ 200, 0, 100, 0, 3 }, "u8")[{ { 5, 1, -2 } }]
      assert.same(
        { { 1 }, { 2 }, { 4 } },
        list:searchsorted(par.array { { -1 }, { 3.5 }, { 300 } }):totable()
      )
      assert.equal(2, list:searchsorted(3.5))
      assert.equal(1, par.zeros(0):searchsorted(7))
      assert.same({ 0 }, list:searchsorted(par.zeros(0)).shape)
    end)
  end)

  describe("bincount", function()
    it("counts, and adds weights", function()
      local keys, weights, counts, sums = {}, {}, {}, {}
      for bin = 1, 40 do
        counts[bin], sums[bin] = 0, 0
      end
      for i = 1, 3000 do
        keys[i], weights[i] = math.random(0, 36), math.random(100) / 4
        counts[keys[i] + 1], sums[keys[i] + 1] =
          counts[keys[i] + 1] + 1, sums[keys[i] + 1] + weights[i]
      end
      local a = par.array(keys, "i32")
      assert.same({ table.unpack(counts, 1, 37) }, a:bincount():totable())
      assert.same(
        sums,
        a:bincount({ weights = par.array(weights, "f32"), minlength = 40 }):totable()
      )
      assert.same({ 3000 }, a:lt(0):bincount():totable())
      assert.same({ 0 }, par.zeros(0, "u8"):bincount().shape)
      assert.same({ 0, 0 }, par.zeros(0, "u8"):bincount({ minlength = 2 }):totable())
    end)
  end)
end)

describe("long rows on the CPU", function()
  before_each(function()
    par.use "cpu"
    math.randomseed(6)
  end)

  -- One that is sorted, stable and a permutation is the only answer, and is quick to recognise.
  local function check_order(a, descending)
    local options = { descending = descending }
    local values, order, seen = a:totable(), a:argsort(options), {}
    assert.is_true(a[order]:tobytes() == a:sort(options):tobytes())
    order = order:totable()
    for place, i in ipairs(order) do
      local j = order[place + 1]
      local is_ordered = not j
        or precedes(values[i], values[j], descending)
        or i < j and not precedes(values[j], values[i], descending)
      if seen[i] or not is_ordered then
        error(("%s: place %d has element %d"):format(a.dtype, place, i))
      end
      seen[i] = true
    end
  end

  it("are dealt into buckets, however their keys lie", function()
    check_order(random_rows(1, 140001, "f32")[1], true)
    for _, element in ipairs {
      random_element,
      function() -- clusters, whose keys tie in their leading bits
        return math.random(40) << 50 | math.random(3) << 25 | math.random(1000)
      end,
      function() -- outliers that a sample misses
        return math.random(20000) == 1 and math.random(0) or math.random(1 << 20)
      end,
      function() -- mostly one value
        return math.random(4) == 1 and math.random(0) or 7
      end,
    } do
      check_order(random_rows(1, 50001, "i64", element)[1], false)
    end
    check_sorts(random_rows(2, 41000, "i64"), true)
  end)

  it("give quantiles from the elements near them, also where a sample misleads", function()
    local length = 27001 -- so that every 31st is sampled
    for _, element in ipairs {
      function()
        return math.random()
      end,
      function()
        return math.random(3)
      end,
      function(i)
        return i % 31 == 1 and -i or i
      end,
    } do
      local values = {}
      for i = 1, length do
        values[i] = element(i)
      end
      local a = par.array(values, "f64")
      table.sort(values)
      assert.same(
        { values[1], values[6751], values[13501], values[length] },
        a:quantile({ 0, 0.25, 0.5, 1 }):totable()
      )
      a[2] = NAN
      assert.equal("nan", tostring(a:median()))
    end
  end)
end)

describe("sorting", function()
  it("cites the line of a tail call", function()
    support.fails(function()
      return par.array({ -1 }):bincount()
    end, ":" .. debug.getinfo(1, "l").currentline - 1 .. ":")
  end)

  it("says what is wrong with its arguments", function()
    support.fails_each({ a = par.zeros({ 2, 3 }, "f32", "cpu") }, {
      ["par.sort { 2, 1 }"] = "sort: expected an array",
      ["par.array(1):argsort()"] = "argsort: expected an array with an axis",
      ["a:topk(4)"] = "k: expected 0 to 3, got 4",
      ["a:quantile(50)"] = "quantile: expected a number from 0 to 1",
      ["a:quantile()"] = "quantile: expected a number from 0 to 1",
      ["a:quantile { 0.5, nil, 1 }"] = "or a list of them, got nil",
      ["a:sort(math.max)"] = "sort: expected an axis or options, got a function",
      ["a:median { 1, -2 }"] = "axis 1 is named twice",
      ["a:median(3)"] = "axis 3 is out of range",
      ["a:unique { counts = 1 }"] = "counts: expected true or false",
      ["a:searchsorted(1)"] = "expected a sorted array of one axis, got 2 axes",
      ["a[1]:searchsorted(1, { side = 'up' })"] = 'side: expected "left" or "right"',
      ["a:bincount()"] = "bincount: expected an array of integers",
      ["(a - 1):astype('i8'):bincount()"] = "expected elements from 0 to 2^30 - 1, got -1",
      ["par.array({ 1 << 30 }, 'u32', 'cpu'):bincount()"] = "2^30 - 1, got 1073741824",
      ["a:astype('i8'):bincount { weights = a[1] }"] = "expected the shape {2, 3}, got {3}",
      ["a:sort(3)"] = "axis 3 is out of range",
      ["a:sort { reverse = true }"] = 'unknown option "reverse"',
      ["a:sort(1, { descending = 1 })"] = "descending: expected true or false",
    })
  end)
end)
