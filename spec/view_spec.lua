local model = require "spec.model"
local par = require "parlua"
local support = require "spec.support"

local function counting(shape)
  return par.range(1, model.size(shape)):reshape(shape)
end

describe("views", function()
  support.each_device(function()
    it("give elements as Lua values, and share them with their parent", function()
      local a = counting { 2, 3 }
      local row = a[2]
      row[3] = 70
      a[{ 1, -1 }] = 30
      assert.same({ { 1, 2, 30 }, { 4, 5, 70 } }, a:totable())
      assert.equal("integer", math.type(a[{ 2, 1 }]))
      assert.equal(5, a[4 / 2][2])
    end)

    it("end ipairs", function()
      local seen = {}
      for i, value in ipairs(counting { 3 }) do
        seen[i] = value
      end
      assert.same({ 1, 2, 3 }, seen)
    end)

    it("take ranges from either end, with steps", function()
      local a = counting { 4, 5 }
      assert.same({ { 6, 8, 10 }, { 11, 13, 15 } }, a[{ { 2, -2 }, { 1, 5, 2 } }]:totable())
      assert.same({ 2, 7, 12, 17 }, a[{ {}, 2 }]:totable())
      assert.same({ 20, 18, 16 }, a[{ -1, { -1, 1, -2 } }]:totable())
      assert.same({ 4, 5 }, a[{ 1, { 4 } }]:totable())
      assert.same({ 0, 5 }, a[{ { 1, 0 } }].shape)
      assert.same({ { 5, 4 }, { 10, 9 } }, a:flip(2)[{ { 1, 2 }, { 1, 2 } }]:totable())
    end)

    it("reshape in place wherever strides allow", function()
      local a = counting { 4, 6 }
      a[{ {}, { 1, 4 } }]:reshape({ 2, 2, 2, -1 })[{ 2, 1, 2, 1 }] = 0
      assert.equal(0, a[3][3])
      a[{ {}, { 1, 6, 2 } }]:reshape(12)[12] = 0
      assert.equal(0, a[4][5])
      local copied = a:transpose():reshape(24)
      assert.same({ 1, 7, 13 }, copied[{ { 1, 3 } }]:totable())
      copied[1] = 0
      assert.equal(1, a[1][1])
    end)

    it("are assigned numbers, tables and arrays, broadcast and saturated", function()
      local a = par.zeros({ 3, 3 }, "u8")
      a[1] = { 1.9, -5, 300 }
      a[{ { 2, 3 } }] = par.array { 7, 8, 1000 }
      a[{ { 2, 3 }, 1 }] = 0 / 0
      a[3][2] = 1e9
      assert.equal((1 << 53) + 1, par.zeros(2, "i64"):assign({ (1 << 53) + 1, 0.5 })[1])
      assert.same({ { 1, 0, 255 }, { 0, 8, 255 }, { 0, 255, 255 } }, a:totable())
    end)

    it("are assigned as if everything were read first", function()
      local a = counting { 70, 70 }
      a:assign(a + a:transpose())
      local expected = model.new({ 70, 70 }, "i64", function(index)
        return (index[1] + index[2] - 2) * 71 + 2
      end)
      model.assert_equal(expected, a)

      local b = counting { 6 }
      b[{ { 2, 6 } }] = b[{ { 1, 5 } }]
      assert.same({ 1, 1, 2, 3, 4, 5 }, b:totable())
      b:assign(b:flip())
      assert.same({ 5, 4, 3, 2, 1, 1 }, b:totable())
    end)

    it("are written through any strides as a Lua loop would", function()
      for _ = 1, model.cases(3, 12) do
        local shape, dtype = model.pick(model.shapes), model.pick { "u8", "i16", "f32", "f64" }
        local function draw()
          return model.convert(math.random(0, 255), dtype)
        end
        local _, target = model.random_view(shape, dtype, draw)
        local expected, source = model.random_view(shape, dtype, draw)
        model.assert_equal(expected, target:assign(source), dtype .. model.describe(shape))
      end
    end)
  end)

  it("refuse indices and writes that make no sense", function()
    par.use "cpu"
    local a = counting { 2, 3 }
    support.fails_each({ a = a }, {
      ["a[0]"] = "index 0 is out of range: axis 1 runs from 1 to 2",
      ["a[-1]"] = "write a[{-1}]",
      ["a[4]"] = "out of range",
      ["a[3] = 1"] = "out of range",
      ["a[1.5]"] = "expected a whole number, got 1.5",
      ["a[{ 1, 4 }]"] = "axis 2 runs from 1 to 3",
      ["a[{ {}, { 2, 4 } }]"] = "index 4 is out of range",
      ["a[{ { 0, 1 } }]"] = "index 0 is out of range",
      ["a[{ { 1, 2, 0 } }]"] = "other than 0",
      ["a[{ 1, 1, 1 }]"] = "at most 2 entries",
      ["a[{ nil, 1 }]"] = "got nil",
      ["a[1][1] = nil"] = "got nil",
      ["a[1] = par.zeros(2)"] = "cannot assign shape {2} to shape {3}",
      ["a.shape = { 6 }"] = "cannot set the field",
      ["a:reshape { 4, -1 }"] = "cannot reshape {2, 3} to {4, -1}",
      ["a:reshape(3, 2)"] = "in one table",
      ["a:transpose { 1, 1 }"] = "each of the array's 2 axes once",
      ["a:flip(3)"] = "axis 3 is out of range",
      ["a:broadcast { 2, 4 }"] = "does not broadcast",
      ["a[1]:broadcast({ 2, 3 }):assign(0)"] = "repeats elements",
      ["a[1]:broadcast({ 2, 3 })[{ 1, 1 }] = 0"] = "repeats elements",
      ["a:item()"] = "one element",
    })
    assert.same({ { 1, 2, 3 }, { 4, 5, 6 } }, a:totable())
  end)

  it("are copied whole on the CPU, when the rows are odd and outgrow the cache", function()
    local rows, columns = 1451, 1453
    local a = par.range(1, rows * columns, 1, "i64", "cpu"):reshape { rows, columns }
    local inner, turned = a[{ {}, { 2, -2 } }]:copy(), a:transpose():copy()
    local wrong = 0
    par.parallel_for({ rows, columns - 2 }, function(r, c)
      local value = (r - 1) * columns + c
      wrong = wrong + ((inner[r][c] ~= value + 1 or turned[c][r] ~= value) and 1 or 0)
    end)
    assert.equal(0, wrong)
  end)
end)
