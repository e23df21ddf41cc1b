local par = require "parlua"
local support = require "spec.support"

local function counting(shape, first)
  local size = 1
  for _, extent in ipairs(shape) do
    size = size * extent
  end
  return par.range(first or 1, (first or 1) + size - 1):reshape(shape)
end

local function tabulate(rows, columns, element)
  local result = {}
  for r = 1, rows do
    result[r] = {}
    for c = 1, columns do
      result[r][c] = element(r, c)
    end
  end
  return result
end

-- The index that stands for i, found by bouncing between the ends.
local function source_index(border, i, size)
  while i < 1 or i > size do
    if border == "constant" then
      return nil
    elseif border == "nearest" or size == 1 then
      i = i < 1 and 1 or size
    elseif border == "wrap" then
      i = i < 1 and i + size or i - size
    else
      local repeated = border == "reflect" and 1 or 0
      i = i < 1 and 2 - repeated - i or 2 * size + repeated - i
    end
  end
  return i
end

describe("joining", function()
  support.each_device(function(device)
    it("concatenates views, expressions, empty arrays and other types", function()
      local a = counting { 2, 2 }
      local joined = par.concat { a, par.zeros({ 0, 2 }, "u8"), a * 10 }
      assert.same({ { 1, 2 }, { 3, 4 }, { 10, 20 }, { 30, 40 } }, joined:totable())
      joined = par.concat({ a:transpose(), par.full({ 2, 1 }, 0.5, "f32") }, -1)
      assert.same({ { 1, 3, 0.5 }, { 2, 4, 0.5 } }, joined:totable())
      assert.same({ "f64", device }, { joined.dtype, joined.device })
    end)

    it("stacks large planes of any kind into channels", function()
      local a = counting { 91, 97 }
      local planes = { a:astype "u8", a:flip(2), a / 2, counting({ 97, 91 }):transpose() }
      for count = 2, 4, 2 do
        local stacked = par.stack({ table.unpack(planes, 1, count) }, 3)
        assert.equal(count == 2 and "i64" or "f64", stacked.dtype)
        for c = 1, count do
          assert.same(planes[c]:totable(), stacked[{ {}, {}, c }]:totable())
        end
      end
    end)

    it("stacks along each axis, and gives a copy", function()
      local a, b = counting { 2, 2 }, counting({ 2, 2 }, 5)
      assert.same({ a:totable(), b:totable() }, par.stack({ a, b }):totable())
      assert.same(
        { { { 1, 2 }, { 5, 6 } }, { { 3, 4 }, { 7, 8 } } },
        par.stack({ a, b }, 2):totable()
      )
      assert.same(
        { { { 1, 5 }, { 2, 6 } }, { { 3, 7 }, { 4, 8 } } },
        par.stack({ a, b }, -1):totable()
      )
      assert.same({ 1, 2 }, par.stack({ par.array(1), par.array(2) }):totable())
      local alone = par.stack { a }
      a:assign(0)
      assert.same({ { { 1, 2 }, { 3, 4 } } }, alone:totable())
    end)

    it("pads with each border, also past the array's own size", function()
      local cases = { { 2, 3, 1, 2, 2, 1 }, { 3, 2, 14, 0, 5, 9 }, { 1, 3, 2, 2, 0, 4 } }
      for _, border in ipairs { "constant", "reflect", "mirror", "nearest", "wrap" } do
        for _, case in ipairs(cases) do
          local h, w, top, bottom, left, right = table.unpack(case)
          local widths = { { top, bottom }, { left, right } }
          local expected = tabulate(top + h + bottom, left + w + right, function(r, c)
            r, c = source_index(border, r - top, h), source_index(border, c - left, w)
            return r and c and (r - 1) * w + c or -7
          end)
          local padded = counting({ h, w }):pad(widths, { border = border, fill = -7 })
          assert.same(expected, padded:totable(), border)
        end
      end
    end)

    it("pads with zeros by default, also an empty array", function()
      assert.same({ 0, 0, 1, 2, 0, 0 }, counting({ 2 }):pad(2):totable())
      assert.same({ { 0 }, { 0 } }, par.zeros({ 0, 1 }, "i64"):pad({ 1, 0 }):totable())
      assert.same({ 0, 5 }, par.zeros({ 0, 3 }):pad({ 0, 1 }, { border = "wrap" }).shape)
    end)

    it("rolls along axes, or flat", function()
      local a = counting { 3, 4 }
      for _, shifts in ipairs { { 0, 0 }, { 1, -1 }, { -7, 9 }, { math.mininteger, 2 } } do
        local expected = tabulate(3, 4, function(r, c)
          return (r - 1 - shifts[1] % 3) % 3 * 4 + (c - 1 - shifts[2]) % 4 + 1
        end)
        assert.same(expected, a:roll(shifts, { 1, 2 }):totable())
      end
      assert.same(a:roll(2, -1):totable(), a:roll(1, { 2, 2 }):totable())
      assert.same({ { 4, 1 }, { 3, 2 } }, counting({ 2, 2 }):transpose():roll(1):totable())
      assert.same({ 2, 0 }, par.zeros({ 2, 0 }):roll(3, 2):roll(1).shape)
    end)

    it("follows its inputs in a graph", function()
      local a, result = counting { 3 }, nil
      local graph <close> = par.cuda.graph(function()
        result = par.concat({ a, a }):roll(1):pad(1, { border = "nearest" })
      end)
      a:assign { 4, 5, 6 }
      graph:launch()
      assert.same({ 6, 6, 4, 5, 6, 4, 5, 5 }, result:totable())
    end)
  end)

  it("says what is wrong with its arguments", function()
    support.fails_each({ a = par.zeros({ 2, 3 }, "u8", "cpu") }, {
      ["par.concat(a, a)"] = "expected a list of arrays",
      ["par.concat {}"] = "at least one array",
      ["par.concat { a, 1 }"] = "expected an array",
      ["par.concat { a, a:transpose() }"] = "got {2, 3} and, as array 2, {3, 2}",
      ["par.concat({ a, a }, 3)"] = "axis 3 is out of range",
      ["par.concat { par.array(1) }"] = "par.stack adds one",
      ["par.stack { a, a[1] }"] = "expected arrays of one shape",
      ["par.stack { a:reshape { 1, 1, 1, 1, 1, 1, 2, 3 } }"] = "fewer than 8 axes",
      ["a:pad(-1)"] = "expected 0 to 2^56, got -1",
      ["a:pad { 1 }"] = "for each axis, so 2, got 1",
      ["a:pad(2^50)"] = "elements",
      ["a:pad(1, { fill = 256 })"] = "u8 cannot hold 256",
      ["a:pad(1, { border = 'edge' })"] = '"nearest"',
      ["par.zeros(0):pad(1, { border = 'wrap' })"] = "axis 1 is empty",
      ["a:roll(0.5)"] = "expected a whole number",
      ["a:roll { 1, 2 }"] = "the axes of the shifts",
      ["a:roll({ 1, 2 }, 1)"] = "so 1, got 2",
    })
  end)
end)
