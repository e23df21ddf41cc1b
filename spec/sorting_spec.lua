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
      check_sorts(random_rows(1, 53001, "f32"), true)
      check_sorts(random_rows(2, device == "cpu" and 32769 or 10240, "f32"), false)
    end)

    it("pass over the digits in which no keys differ", function()
      for _, mask in ipairs { 0, 0xff00, 0x0f00000000000f0f } do
        check_sorts(random_rows(1, device == "cpu" and 33000 or 6200, "i64", function()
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
      local a = par.zeros(40000, "f32")
      local out = a:copy()
      local graph = par.cuda.graph(function()
        out:assign(a:sort())
      end)
      for step = 1, 2 do
        local rising = par.range(step, 40000 * step, step, "f32")
        a:assign(rising:flip(1))
        graph:launch()
        assert.is_true(rising:tobytes() == out:tobytes())
      end
    end)
  end)
end)

describe("sorting", function()
  it("says what is wrong with its arguments", function()
    support.fails_each({ a = par.zeros({ 2, 3 }, "f32", "cpu") }, {
      ["par.sort { 2, 1 }"] = "sort: expected an array",
      ["par.array(1):argsort()"] = "argsort: expected an array with an axis",
      ["a:sort(3)"] = "axis 3 is out of range",
      ["a:sort { reverse = true }"] = 'unknown option "reverse"',
      ["a:sort(1, { descending = 1 })"] = "descending: expected true or false",
    })
  end)
end)
