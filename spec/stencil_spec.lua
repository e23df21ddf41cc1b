local par = require "parlua"
local support = require "spec.support"
local windows = require "spec.windows"

local random, agree, apply = windows.random, windows.agree, windows.apply

local function lopsided(p)
  return p(-2, 1) - 3 * p(0, -3) + p(1, 0) * p(0, 0)
end

local function smooth(p)
  return (p(-1, 0) + p(1, 0) + p(0, -1) + p(0, 2)) / 4
end

--- Compares the compiled stencil with the interpreted one.
local function check(fn, inputs, options, mixes)
  local arguments = { table.unpack(inputs) }
  arguments[#inputs + 1] = options
  local result = par.stencil(fn, table.unpack(arguments))
  options = setmetatable({ mixes = mixes }, { __index = options })
  agree(apply(fn, inputs, options), result, options.dtype and 0.5 or 1e-12, options.border or "")
  return result
end

local function launches(fn)
  local before = par.stats().launches
  fn()
  return par.stats().launches - before
end

support.each_device(function()
  describe("par.stencil", function()
    before_each(function()
      math.randomseed(5)
    end)

    it("follows each border rule, at any size and under a larger window", function()
      for _, border in ipairs(windows.borders) do
        for _, shape in ipairs { { 2, 3 }, { 3, 2 }, { 37, 135 } } do
          local fill = border == "constant" and 2.5 or nil
          check(lopsided, { random(shape, "f64") }, { border = border, fill = fill })
        end
      end
    end)

    it("filters each channel, of several inputs and numbers", function()
      local colour, grey = random({ 9, 50, 3 }, "u8"), random({ 9, 50 }, "f64")
      local function fn(p, gain, q)
        return p(1, -1) * gain + q(0, 1)
      end
      local expected = apply(function(p, q)
        return fn(p, 3, q)
      end, { colour, grey })
      agree(expected, par.stencil(fn, colour, 3, grey), 0, "two inputs")
    end)

    it("finds its reach from loops, and from what they capture", function()
      local img, weights = random({ 20, 24 }, "u8"), { [-2] = 1, [-1] = 2, [0] = 3, 4, 5 }
      for radius = 1, 2 do
        local result = check(function(p)
          local sum = 0
          for dy = -radius, radius do
            for dx = 1, 2 * radius + 1 do
              sum = sum + weights[dy] * p(dy, dx - radius - 1)
            end
          end
          return sum
        end, { img })
        assert.equal("i64", result.dtype)
      end
    end)

    it("sees each change to a table of weights", function()
      local img, weights = random({ 4, 9 }, "f32"), { 0.5, 1, 1 / 3 }
      local function weighed(p)
        local sum = 0
        for dx = -1, 1 do
          sum = sum + weights[dx + 2] * p(0, dx)
        end
        return sum
      end
      local results, expected = {}, {}
      for i, middle in ipairs { 1, 1, -2.5 } do
        weights[2] = middle
        results[i], expected[i] =
          par.stencil(weighed, img, { float = "f32" }), apply(weighed, { img })
      end
      for i = 1, 3 do
        agree(expected[i], results[i], 1e-6, "weights")
      end
    end)

    it("writes short loops out, with their tables, lists and breaks", function()
      local img, side, offsets = random({ 7, 20 }, "u8"), 3.0, { { -1, 0 }, { 2, 1 }, { 0, -3 } }
      local function fn(p)
        local sorted, sum, i = {}, 0, -2
        for dx = -(side - 1) / 2, (side - 1) / 2 do
          sorted[#sorted + 1] = p(0, dx)
        end
        for last = #sorted - 1, 1, -1 do
          for k = 1, last do
            if sorted[k] > sorted[k + 1] then
              sorted[k], sorted[k + 1] = sorted[k + 1], sorted[k]
            end
          end
        end
        for k = 1, #offsets do
          local step = { offsets[k][1], offsets[k][2] }
          if p(step[1], step[2]) > 200 then
            break
          end
          sum = sum + p(step[2], step[1])
        end
        while i <= 2 do
          sum, i = sum + p(i, 0), i + 1
        end
        return sum / 4 + 1000 * sorted[2]
      end
      check(fn, { img })
      side, offsets[4] = 5.0, { 4, 4 }
      check(fn, { img })
    end)

    it("runs long loops, with branches and early ends", function()
      local img = random({ 12, 40 }, "f64")
      check(function(p)
        local count, sum = 0, 0.0
        for dy = -20, 20 do
          for dx = -90, 90 do
            count = count + 1
            if p(dy, dx) > 0.5 then
              sum = sum + count
            end
          end
        end
        return sum
      end, { img[{ { 1, 3 } }] })
      check(function(p)
        for dx = 1, 200 do
          if p(0, dx) > p(0, 0) then
            return dx
          end
        end
        return 0
      end, { img })
    end)

    it("keeps the values of narrow samples that it only picks among", function()
      for _, dtype in ipairs { "u8", "u16" } do
        check(function(p)
          local most = 7
          for dy = -1, 1 do
            for dx = -1, 1 do
              most = math.max(most, math.min(p(dy, dx), p(dx, 2 * dy)))
            end
          end
          return most
        end, { random({ 21, 30 }, dtype) }, { dtype = dtype })
      end
      check(function(p)
        local a, b = p(0, 1), p(1, 0)
        if a > b then
          a, b = b, a
        end
        return math.min(a, 300) - math.max(b, -1) + (a == b and 1000 or 0)
      end, { random({ 21, 30 }, "u8") })
    end)

    it("takes offsets from the data, within the radius", function()
      local img, shifts = random({ 8, 30 }, "f64"), random({ 8, 30 }, "i32") % 7 - 3
      local function shifted(p, shift)
        return p(shift(0, 0), -shift(0, 1))
      end
      check(shifted, { img, shifts }, { radius = 3 })
      support.fails(function()
        par.stencil(shifted, img, shifts, { radius = 2 }):eval()
      end, "is beyond the radius, 2")
      support.fails(function()
        par.stencil(shifted, img, shifts)
      end, "give the greatest as the option radius")
    end)

    it("reads the inputs at each tap where the window is vast", function()
      check(function(p)
        return p(-5000, 7001) - p(3, -90000)
      end, { random({ 6, 11, 2 }, "f64") }, { border = "mirror" })
    end)

    it("mixes channels, and makes channels of its results", function()
      local colour, grey = random({ 11, 45, 4 }, "u8"), random({ 11, 45 }, "u8")
      local mixed = check(function(p, q)
        local sum = 0
        for c = 1, 4 do
          sum = sum + p(0, 1, c)
        end
        return p(-1, 0, 3), sum / 4, q(1, 1) - 100
      end, { colour, grey }, { dtype = "u8" }, true)
      assert.same({ 11, 45, 3 }, mixed.shape)
      assert.same(
        { 11, 45 },
        check(function(p)
          return p(0, 0, 1) > p(1, 0, 2)
        end, { colour }, nil, true).shape
      )
    end)

    it("gives an array for each result where it names no channel", function()
      local img = random({ 5, 6, 2 }, "f64")
      local first, second = par.stencil(function(p)
        return smooth(p), lopsided(p)
      end, img)
      agree(apply(smooth, { img }), first, 0, "first")
      agree(apply(lopsided, { img }), second, 0, "second")
    end)

    it("works on lines and volumes", function()
      check(function(p)
        return p(-1) - 2 * p(0) + p(3)
      end, { random({ 5000 }, "f64") }, { border = "wrap" })
      local function across(p)
        return p(-1, 0, 0) - p(2, 1, 0) * p(0, 0, -1)
      end
      check(across, { random({ 4, 9, 10 }, "f64") }, { dims = 3, border = "constant", fill = 1 })
      check(function(p)
        return p(1, 0, 0, 2), p(-1, 0, 1, 1)
      end, { random({ 3, 4, 5, 2 }, "f64") }, { dims = 3 }, true)
    end)

    it("reads and writes views", function()
      local all = random({ 70, 66, 4 }, "f64")
      check(smooth, { all[{ { 60, 3, -2 }, {}, { 1, 3 } }] })
      check(smooth, { all[{ {}, {}, 2 }]:transpose() })
      local img = random({ 35, 66 }, "f64")
      all[{ { 1, -1, 2 }, {}, 3 }] = par.stencil(smooth, img)
      agree(apply(smooth, { img }), all[{ { 1, -1, 2 }, {}, 3 }], 0, "into a view")
    end)

    it("joins a chain and the expressions around it in one kernel", function()
      local img = random({ 41, 140, 2 }, "f64"):eval()
      for _, border in ipairs { "reflect", "wrap", "constant" } do
        local options = { border = border, fill = border == "constant" and 3 or nil }
        local inner = par.stencil(lopsided, img * 2, options)
        local result = par.stencil(smooth, inner + 1, options) * inner - img
        assert.equal(
          1,
          launches(function()
            result:eval()
          end)
        )
        local plain_inner = apply(lopsided, { img * 2 }, options)
        local raised = apply(function(p)
          return p(0, 0) + 1
        end, { plain_inner })
        agree(
          apply(function(p, q, r)
            return smooth(p) * q(0, 0) - r(0, 0)
          end, { raised, plain_inner, img }, options),
          result,
          1e-12,
          border
        )
      end
    end)

    it("chains stencils with different borders, and under a reduction", function()
      local img = random({ 37, 135 }, "f64")
      local result = par.stencil(lopsided, par.stencil(lopsided, img, { border = "wrap" }))
      local expected, sum = apply(lopsided, { apply(lopsided, { img }, { border = "wrap" }) }), 0
      for _, value in ipairs(expected.values) do
        sum = sum + math.abs(value)
      end
      assert.near(sum, result:abs():sum(), 1e-8)
      agree(expected, result, 1e-12, "two borders")
    end)

    it("is a value: it reads everything first, and sees no later write", function()
      local grid, table_ = random({ 40, 150 }, "f64"), par.array { 2.0 }
      local expected = windows.plain(grid)
      local earlier = par.stencil(function(p)
        return smooth(p) * table_[1]
      end, grid)
      local doubled = apply(smooth, { grid * 2 })
      table_[1] = 0
      for _ = 1, 3 do
        grid:assign(par.stencil(smooth, grid))
        expected = apply(smooth, { expected })
      end
      agree(expected, grid, 0, "in place")
      agree(doubled, earlier, 0, "earlier")
    end)

    it("steps through time in flat memory", function()
      local grid = random({ 16, 16 }, "f64")
      local expected = windows.plain(grid)
      for _ = 1, 40 do
        grid, expected = par.stencil(smooth, grid), apply(smooth, { expected })
      end
      agree(expected, grid, 0, "40 steps")
    end)

    it("fails only for pixels of the array, and names the line", function()
      local img = par.ones({ 5, 7 }, "i32")
      local function inverse(p)
        return 100 // p(0, 1)
      end
      local options = { border = "nearest" }
      assert.equal(35, par.stencil(inverse, par.stencil(inverse, img, options), options):sum())
      img[3][4] = 0
      support.fails(function()
        par.stencil(inverse, img, options):eval()
      end, "attempt to divide by zero")
    end)

    it("runs a function with side effects at once, and once for each sample", function()
      local img, counts, total = random({ 6, 7, 2 }, "u8"), par.zeros(256, "i64"), 0
      local result = par.stencil(function(p)
        counts[p(-7, 9) + 1] = counts[p(-7, 9) + 1] + 1
        total = total + 1
        return smooth(p)
      end, img, { dtype = "u8" })
      assert.same({ 84, 84 }, { total, counts:sum() })
      agree(apply(smooth, { img }), result, 0.5, "effects")
    end)
  end)
end)

describe("par.stencil", function()
  it("gives side effects the borders and channels of any stencil", function()
    par.use "cpu"
    local img, calls = random({ 3, 4, 2 }, "f64"), 0
    for _, border in ipairs(windows.borders) do
      check(function(p)
        calls = calls + 1
        return p(-4, 1, 2), p(1, 9, 1), p(0, -1, 1)
      end, { img }, { border = border }, true)
    end
    assert.equal(2 * 5 * 12, calls)
    local function bright(p)
      calls = calls + 1
      return p(0, 2) > 0.5
    end
    local ones = par.ones { 1, 2 }
    assert.same({ { 1, 1 } }, par.stencil(bright, ones, { dtype = "u8" }):totable())
    support.fails(function()
      par.stencil(bright, ones, { radius = 1 })
    end, "beyond the radius, 1")
  end)

  it("reads long rows where they lie, on the CPU", function()
    local function reads_in_place(expression)
      return par.source(expression):find "#define PL_IN_PLACE %(1%)" ~= nil
    end
    local function random_on_cpu(shape, dtype)
      return random(shape, dtype):to "cpu"
    end
    for _, border in ipairs(windows.borders) do
      local options = { border = border, fill = border == "constant" and 2.5 or nil }
      -- Whole patches, a ragged end, and two tiles.
      for _, shape in ipairs { { 35, 512 }, { 1, 517 }, { 2, 8193 } } do
        local a = random_on_cpu(shape, "f64")
        assert.is_true(reads_in_place(par.stencil(lopsided, a, options)))
        check(lopsided, { a }, options)
      end
    end
    local wide = random_on_cpu({ 5, 300, 3 }, "f64")
    check(function(p, q)
      return p(1, -4) - q(-1, 1)
    end, { wide[{ {}, { 2, -1 } }], wide:flip(1)[{ {}, { 1, -2 } }] }, { border = "mirror" })

    -- A result that is written around the cache, against tiles, which a reversed row takes.
    local large = par.random.uniform({ 1025, 2051 }, "f64", "cpu")
    local direct, tiled =
      par.stencil(smooth, large), par.stencil(smooth, large:flip(2):copy():flip(2))
    assert.is_true(reads_in_place(direct) and not reads_in_place(tiled))
    assert.is_true(direct:eval():eq(tiled:eval()):all())
  end)

  it("gives an empty array for one", function()
    assert.same({ 0, 3 }, par.stencil(smooth, par.zeros { 0, 3 }):eval().shape)
  end)

  it("says what is wrong with a call", function()
    local function call(fn, ...)
      return par.stencil(load("return function(p, q) return " .. fn .. " end")(), ...)
    end
    local img, colour = par.zeros({ 4, 5 }, "u8"), par.zeros { 4, 5, 3 }
    support.fails_each({ img = img, colour = colour, smooth = smooth }, {
      ["par.stencil(img)"] = "stencil: expected a function",
      ["par.stencil(smooth)"] = "expected at least one array",
      ["par.stencil(smooth, img, img:transpose())"] = "shapes {4, 5} and {5, 4}",
      ["par.stencil(smooth, colour, par.zeros {4, 5, 2})"] = "shapes {4, 5, 3} and {4, 5, 2}",
      ["par.stencil(smooth, img, {dims = 3})"] = "expected an array of 3 axes",
      ["par.stencil(smooth, img, {border = 'clamp'})"] = "reflect",
      ["par.stencil(smooth, img, {fill = 1})"] = 'expected border = "constant"',
      ["par.stencil(smooth, img, {border = 'constant', fill = -1})"] = "fill",
      ["par.stencil(smooth, img, {border = 'constant', fill = (1 << 53) + 1})"] = "holds exactly",
      ["par.stencil(smooth, img, {radius = -1})"] = "radius: expected 0 to",
      ["par.stencil(smooth, img, {reach = 1})"] = "reach",
    })
    for source, text in pairs {
      ["p + 1"] = "call it with offsets",
      ["p(1)"] = "expected p(dy, dx) or p(dy, dx, channel), got 1 argument",
      ["p(0, 0.5)"] = "expected a whole number as an offset",
      ["p(0, 0, 4)"] = "channel 4 is out of range: the input has 3",
      ["p(0, 0, 1) + p(0, 0)"] = "runs once a pixel",
    } do
      local ok, message = pcall(function()
        call(source, colour):eval()
      end)
      assert.is_false(ok, source)
      assert.is_truthy(message:find(text, 1, true), message)
    end
  end)
end)
