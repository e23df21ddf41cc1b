local model = require "spec.model"
local par = require "parlua"
local support = require "spec.support"

local MiB = 1 << 20

--- What the counters gain while `fn` runs, with the peak counted from the start.
local function measured(fn)
  collectgarbage()
  local before = par.stats({ reset = true }).bytes_in_use
  fn()
  local stats = par.stats()
  stats.bytes_peak = stats.bytes_peak - before
  return stats
end

local function assert_below(limit, value, what)
  assert.is_true(value <= limit, ("%s: expected at most %s, got %s"):format(what, limit, value))
end

-- A random program keeps each array beside a model that computes at once.
local function random_part(whole, shape)
  local ranges = {}
  for axis, extent in ipairs(shape) do
    ranges[axis] = model.random_range(extent, whole.model.shape[axis])
  end
  local part = { model = model.slice(whole.model, ranges), array = whole.array[ranges] }
  if shape[1] == shape[2] and math.random(4) == 1 then
    return { model = model.transpose(part.model, { 2, 1 }), array = part.array:transpose() }
  end
  return part
end

local function difference(a, b)
  local computed = model.new(a.model.shape, "i64", function(index)
    return a.model.get(index) * 3 - b.model.get(index)
  end)
  return { model = computed, array = a.array * 3 - b.array }
end

local function assign(target, source)
  local values = model.values(source.model)
  model.each(target.model.shape, function(index, position)
    target.model.set(index, values[position])
  end)
  target.array:assign(source.array)
end

local function run_random_program(side, steps)
  local stored, kept = {}, {}
  for i = 1, 2 do
    local values = model.new({ side, side }, "i64", function()
      return math.random(1000)
    end)
    stored[i] = { model = values, array = model.array(values) }
  end
  for step = 1, steps do
    local sizes = { 1, side // 2, side - 2, side }
    local shape = { model.pick(sizes), model.pick(sizes) }
    local target, other =
      random_part(model.pick(stored), shape), random_part(model.pick(stored), shape)
    local action = math.random(7)
    if action <= 2 then
      kept[math.random(6)] = difference(target, other)
    elseif action == 3 then
      assign(target, other)
    elseif action <= 5 then
      local value = difference(target, action == 4 and target or other)
      assign(target, value)
      kept[math.random(6)] = value
    elseif action == 6 then
      target.model.set({ 1, 1 }, step)
      target.array[1][1] = step
    else
      collectgarbage()
    end
    local checked = kept[math.random(12)]
    if checked then
      model.assert_equal(checked.model, checked.array, "step " .. step)
      checked.model.set({ 1, 1 }, 0)
      checked.array[1][1] = 0
    end
  end
  for _, whole in ipairs(stored) do
    model.assert_equal(whole.model, whole.array)
  end
end

describe("laziness", function()
  support.each_device(function(device)
    it("cannot be seen after an input is written, by any route", function()
      for _, write in ipairs {
        "x:assign(0)",
        "x:assign(x * 2)",
        "x[2] = 0",
        "x[2][2] = 0",
        "x[{ {}, 2 }] = x[{ {}, 1 }]",
        "x:transpose():flip()[1] = 0",
        "x:close()",
      } do
        local x = par.array { { 1, 2 }, { 3, 4 } }
        local y = x + 1
        local z = y * 2
        assert(load("local x = ...; " .. write))(x)
        assert.same({ { 2, 3 }, { 4, 5 } }, y:totable(), write)
        y:assign(0)
        assert.same({ { 4, 6 }, { 8, 10 } }, z:totable(), write)
      end
    end)

    it("cannot be seen in random programs", function()
      for _ = 1, model.cases(4, 4) do
        run_random_program(8, 150)
      end
    end)

    it("keeps a long chain to few kernels and little memory", function()
      local x, y = par.zeros(2000), par.ones(2000)
      local stats = measured(function()
        for _ = 1, 10000 do
          x = x + y
        end
        assert.equal(10000, x[2000])
      end)
      assert_below(5, stats.compiles, "compiles")
      assert_below(300, stats.launches, "launches")
      assert_below(8 * MiB, stats.bytes_peak, "peak")
    end)

    it("does not compute a growing chain again at every look", function()
      local x, y = par.zeros(100), par.ones(100)
      local stats = measured(function()
        for i = 1, 300 do
          x = x + y
          assert.equal(100 * i, x:sum())
        end
      end)
      assert_below(16, stats.compiles, "compiles")
    end)

    it("takes more inputs than one kernel can", function()
      local total = par.zeros(3)
      for i = 1, 50 do
        total = total + par.full(3, i)
      end
      assert.equal(50 * 51 / 2, total[3])
    end)

    it("copes when computing its parts gives an expression more inputs", function()
      local x, parts, total = par.range(1, 4), {}, 0
      for i = 1, 20 do
        parts[i] = x * i
        total = total + parts[i]
      end
      for _, part in ipairs(parts) do
        part:eval()
      end
      assert.equal(2 * 210, total[2])
    end)

    it("does not compile for ever in a loop that branches", function()
      math.randomseed(5)
      local x, y, expected = par.ones(100), par.ones(100), 1.0
      local stats = measured(function()
        for _ = 1, 4000 do
          if math.random() < 0.5 then
            x, expected = x + y, expected + 1
          else
            x, expected = x * 0.5, expected * 0.5
          end
        end
      end)
      assert_below(12, stats.compiles, "compiles")
      assert.equal(expected, x[1])
    end)

    it("does not let small results keep large inputs alive", function()
      local x, rows = par.ones { 1024, 1024 }, {}
      local stats = measured(function()
        for i = 1, 100 do
          x = x + 1
          rows[i] = x[512]:astype "f32"
        end
      end)
      assert_below(400 * MiB, stats.bytes_peak, "peak")
      assert.equal(8, rows[7][1])
    end)

    it("gives an element one value however it is computed", function()
      for _, dtype in ipairs { "f32", "f64" } do
        local x = par.linspace(0.1, 1.3, 37 * 101, dtype):reshape({ 37, 101 }):transpose()
        local y = x:sin() ^ x
        assert.is_false(y:ne(y:copy()):any())
        assert.is_true(y:eq(y:max()):any())
      end
    end)

    it("keeps no temporaries for a fused pipeline", function()
      local a, b = par.ones(MiB, "f32"), par.ones(MiB, "f32")
      local stats = measured(function()
        assert.equal(6, (par.sqrt(a * a * 9 + b * b * 16) + a)[MiB])
      end)
      assert.equal(1, stats.launches)
      assert.equal(4 * MiB, stats.bytes_peak)
    end)

    it("moves a matrix once when its rows are updated one by one", function()
      local side = 8192
      local m <close> = par.ones({ side, side }, "f32")
      local stats = measured(function()
        for i = 1, side do
          m[i] = m[i] * 2
        end
      end)
      assert.same({ 2 * 4 * side * side, 0 }, { stats.bytes_moved, stats.bytes_peak })
      assert.equal(2 * side * side, m:sum())
    end)

    it("does not collect at each write beside an expression that lives on", function()
      local a, collections = par.ones(1 << 23):eval(), 0
      local kept = a[{ { 1, 100 } }] + 1
      for i = 101, 200 do
        local canary = setmetatable({ {} }, { __mode = "v" })
        a[i] = 0
        collections = collections + (canary[1] and 0 or 1)
      end
      assert_below(10, collections, "collections")
      assert.equal(200, kept:sum())
    end)

    it("makes one pass for each step that writes a slice", function()
      local side, inner = 1024, { 2, -2 }
      local u = par.zeros { side, side }
      u[1] = 1
      local stats = measured(function()
        for _ = 1, 10 do
          u[{ inner, inner }] = (u[{ { 1, -3 }, inner }] + u[{ { 3, -1 }, inner }]) / 2
        end
      end)
      assert.equal(2 ^ -10, u[11][500])
      -- A GPU copies a matrix this small sooner than it starts the kernels for its edges.
      assert_below(10 * (device == "cuda" and 5 or 3.1) * 8 * side ^ 2, stats.bytes_moved, "bytes")
    end)

    for _, mode in ipairs { "incremental", "generational" } do
      it("frees dropped arrays by itself under the " .. mode .. " collector", function()
        -- The emulator would take minutes over the whole of it.
        local rounds = device == "emu" and 60 or 1000
        local output = support.run(
          ([[
            collectgarbage(%q)
            local heap = {}
            for i = 1, 1e5 do heap[i] = {i} end
            local n = 2^23
            local oldest, middle, newest = par.zeros(n), par.full(n, 1.0), par.full(n, 2.0)
            for _ = 1, %d do
              oldest, middle, newest = middle, newest, (newest + middle - oldest):eval()
            end
            print(newest[n], par.stats().compiles, par.stats().bytes_peak >> 26, #heap)
          ]]):format(mode, rounds),
          { env = { PARLUA_DEVICE = device } }
        )
        local value, compiles, arrays = output:match "^(%S+)\t(%d+)\t(%d+)"
        assert.equal(rounds + 2, tonumber(value), output)
        assert_below(3, tonumber(compiles), "compiles")
        assert_below(10, tonumber(arrays), "arrays at the peak")
      end)
    end

    it("bounds a rotation that never asks for a result", function()
      local before, now = par.zeros(2 ^ 16), par.ones(2 ^ 16)
      local stats = measured(function()
        for _ = 1, 1000 do
          before, now = now, 2 * now - before
        end
        assert.equal(1001, now[1])
      end)
      assert_below(12, stats.compiles, "compiles")
      assert_below(160 * MiB, stats.bytes_peak, "peak")
    end)
  end)
end)
