local par = require "parlua"
local support = require "spec.support"

local function random(count, low, high)
  local values = {}
  for i = 1, count do
    values[i] = math.random(low, high)
  end
  return values
end

local function agrees(got, wanted)
  assert.is_true(table.concat(wanted, " ") == table.concat(got:astype("i64"):totable(), " "))
end

local function grid()
  return par.range(1, 12):reshape { 3, 4 }
end

describe("selection", function()
  before_each(function()
    math.randomseed(6)
  end)

  support.each_device(function(device)
    it("reads by a mask, and finds its indices", function()
      for _, size in ipairs { 0, 1, 1000, 8192, 290001 } do
        local values, chosen, places = random(size, 0, 9), {}, {}
        for i, value in ipairs(values) do
          if value > 3 then
            chosen[#chosen + 1], places[#places + 1] = value, i
          end
        end
        local a = par.array(values, "f32")
        agrees(a[a:gt(3)], chosen)
        agrees(a:gt(3):nonzero(), places)
        assert.same({ 0, size }, { #a[a:gt(9)], #a[a:gt(-1)] })
      end
    end)

    it("takes masks of views, expressions and rows", function()
      local a = grid():transpose()
      assert.same({ 18, 12, 6, 24 }, (a * 2)[(a % 3):eq(0)]:totable())
      assert.same({ { 2, 6, 10 } }, a[par.array { false, true, false, false }]:totable())
      local rows, columns = (a // 11):nonzero()
      assert.same({ { 3, 4 }, { 3, 3 } }, { rows:totable(), columns:totable() })
      assert.same({ 11, 12 }, a[{ rows, columns }]:totable())
    end)

    it("assigns by a mask", function()
      local a = grid()
      local before = a + 0
      a[a:gt(6)] = 0
      a[a:eq(1) | a:eq(5)] = { -1, -5 }
      a[par.array { false, false, true }] = par.range(1, 4)
      assert.same({ { -1, 2, 3, 4 }, { -5, 6, 0, 0 }, { 1, 2, 3, 4 } }, a:totable())
      assert.same(grid():totable(), before:totable())
      local bytes = par.array({ 1, 2 }, "u8")
      bytes[bytes:eq(2)] = 300
      assert.same({ 1, 255 }, bytes:totable())
    end)

    it("reads and assigns by indices", function()
      local size = 20011
      local values, order, gathered, scattered = random(size, 0, 999), {}, {}, {}
      for i = 1, size do
        order[i] = i * 7919 % size + 1
        gathered[i], scattered[order[i]] = values[order[i]], values[i]
      end
      local a, indices = par.array(values, "f32"), par.array(order, "i32")
      agrees(a[indices], gathered)
      a[indices] = a
      agrees(a, scattered)
      local own = par.array { 2, 3, 1 }
      own[own] = { 10, 20, 30 }
      assert.same({ 30, 10, 20 }, own:totable())
    end)

    it("picks along any axes", function()
      local a, pair = grid(), par.array { 3, 1 }
      assert.same({ { 1, 2, 3, 4 }, { 9, 10, 11, 12 } }, a:flip(1)[pair]:totable())
      assert.same({ { 7, 5 }, { 11, 9 } }, a[{ { 2, 3 }, pair }]:totable())
      assert.same({ { 11, 9 }, { 3, 1 } }, a[{ pair:reshape { 2, 1 }, pair }]:totable())
      assert.same(
        { { 15, 18 }, { 1, 4 } },
        par.range(1, 18):reshape({ 3, 2, 3 })[{ pair, {}, pair }]:totable()
      )
      assert.same({ 0, 4 }, a[par.zeros(0, "i64")].shape)
      a[{ 2, pair }] = 0
      assert.same({ 0, 6, 0, 8 }, a[2]:totable())
    end)

    it("adds at indices that repeat", function()
      for _, size in ipairs { 7, 90000 } do
        local indices, values, sums = random(9000, 1, size), random(9000, -9, 9), random(size, 0, 9)
        local a = par.array(sums, "f32")
        for i, index in ipairs(indices) do
          sums[index] = sums[index] + values[i]
        end
        agrees(a:scatter_add(par.array(indices), par.array(values, "f32")), sums)
      end
      local twice = par.array { 2, 2 }
      assert.same({ 7, 10, 13, 16 }, grid():scatter_add(twice, par.range(1, 4))[2]:totable())
      assert.same({ 0, 255 }, par.zeros(2, "u8"):scatter_add(twice, 200):totable())
      assert.equal(2 ^ 24 + 2, par.full(2, 2 ^ 24, "f32"):scatter_add(twice, 1)[2])
      assert.equal(math.maxinteger, par.ones(2, "u64"):scatter_add(twice, (1 << 62) - 1)[2])
    end)

    -- Few rows, as many as indices, and far more: each has a way of its own.
    local SIZES = { { 5, 40000 }, { 3000, 3000 }, { 300000, 40000 }, { 900000, 100 } }

    it("keeps the last value of an index that repeats", function()
      for _, sizes in ipairs(SIZES) do
        local size, count = table.unpack(sizes)
        local indices, wanted = random(count, 1, size), par.zeros(size, "i64", "cpu")
        indices[count] = indices[1]
        for i, index in ipairs(indices) do
          wanted[index] = i
        end
        local a = par.zeros(size, "f32")
        a[par.array(indices)] = par.range(1, count)
        assert.is_true(a:to("cpu"):eq(wanted):all())
      end
      local a, again = grid(), par.array { 3, 1, 3 }
      a[again] = -grid()
      assert.same({ -5, 5, -9 }, a[{ {}, 1 }]:totable())
      a[{ {}, again }] = { 1, 2, 3 }
      assert.same({ 2, 6, 3, 8 }, a[2]:totable())
      a[{ again, again }] = { 10, 20, 30 }
      assert.same({ 20, 30 }, { a[1][1], a[3][3] })
      a:transpose()[{ again, again }] = { 40, 50, 60 }
      assert.same({ 50, 60 }, { a[1][1], a[3][3] })
    end)

    it("assigns to many rising indices", function()
      local a, odd = par.zeros(300000, "i64"), par.range(1, 300000, 2)
      a[odd] = odd
      local all = par.range(1, #a)
      assert.is_true(a:eq(all * (all % 2)):all())
    end)

    it("adds floats accurately", function()
      for _, sizes in ipairs(SIZES) do
        local size, count = table.unpack(sizes)
        local indices, values, wanted = random(count, 1, size), {}, par.zeros(size, "f64", "cpu")
        for i, index in ipairs(indices) do
          values[i] = math.random() * 10 ^ math.random(-3, 3)
          wanted[index] = wanted[index] + values[i]
        end
        local sums = par.zeros(size):scatter_add(par.array(indices), par.array(values))
        assert.is_true(par.allclose(sums:to "cpu", wanted, { rtol = 1e-12, atol = 0 }))
      end
    end)

    it("adds floats with the same bits on any number of threads", function()
      local script = [[
        par.random.seed(1)
        for _, size in ipairs { 5, 300000 } do
          local at = par.random.integers(1, math.min(size, 999), 70000) * (size // 1000 + 1) % size
          local sums = par.zeros(size):scatter_add(at + 1, par.random.normal(#at))
          io.write(("%a"):rep(5, " "):format(table.unpack(sums[sums:ne(0)]:totable(), 1, 5)))
        end]]
      local outputs = {}
      for i, threads in ipairs { 1, 3 } do
        local env = { OMP_NUM_THREADS = threads, PARLUA_DEVICE = device }
        outputs[i] = { support.run(script, { env = env }) }
      end
      assert.same({ outputs[1][1], 0 }, outputs[2])
    end)

    it("adds to views, and leaves other rows alone", function()
      local twice, whole = par.array { 2, 2 }, par.zeros({ 2, 3, 3 }, "f32")
      whole[{ {}, { 1, 2 }, { 2, 3 } }]:scatter_add(twice, par.array { 1, 2 })
      assert.same({ { 0, 2, 4 }, { 0, 2, 4 }, { 0, 0, 0 } }, whole[2]:totable())
      assert.equal(12, whole:sum())
      assert.equal(-math.huge, 1 / par.array({ -0.0, 1 }):scatter_add(twice, 1)[1])
      local own = par.array { 2, 2, 1 }
      assert.same({ 3, 6, 1 }, own:scatter_add(own, own):totable())
    end)

    it("names the first bad index, and writes nothing", function()
      local a = grid()
      support.fails_each({ a = a, bad = par.array { 1, 0, 9 } }, {
        ["a[bad]"] = "index 0, at {2} of the indices, is out of range: axis 1 runs from 1 to 3",
        ["a[{ 1, bad + 1 }] = 0"] = "index 10, at {3} of the indices, is out of range: axis 2",
        ["a:scatter_add(-bad, 1)"] = "index -1, at {1}",
        ["a[bad:gt(0)] = { 1, 2, 3 }"] = "cannot assign shape {3} to shape {2, 4}",
      })
      assert.same(grid():totable(), a:totable())
    end)

    it("keeps its order in streams and graphs", function()
      local a, reversed = par.range(1, 3000), par.range(3000, 1, -1)
      local first <close> = par.cuda.stream()
      local second <close> = par.cuda.stream()
      first:run(function()
        a[reversed] = a * 2
      end)
      second:run(function()
        a = a[reversed]
      end)
      local graph <close> = par.cuda.graph(function()
        a[a:gt(4)] = 0
      end)
      graph:launch()
      assert.same({ 2, 4 }, a[a:gt(0)]:totable())
    end)
  end)

  it("refuses bad keys and values", function()
    par.use "cpu"
    support.fails_each({ a = grid(), one = par.array { 1 } }, {
      ["a[one * 1.0]"] = "a mask or an array of integers",
      ["a[one:gt(0)]"] = "expected a mask of shape {3}, got one of shape {1}",
      ["a[{ {}, a:gt(0) }]"] = "a mask with one axis",
      ["a[one:to 'emu']"] = ":to",
      ["a[one] = 'x'"] = "assign",
      ["a:scatter_add(one, 0.5)"] = "expected integers to add to i64",
      ["a:scatter_add({ 1 }, 1)"] = "an array of integers",
      ["par.atomic.add(a, one, 1)"] = "index",
    })
  end)
end)
