local par = require "parlua"
local support = require "spec.support"

local function add(a, b)
  return a + b
end

local function flat(a)
  return a:reshape({ a.size }):totable()
end

local function random(shape, dtype, low, high)
  local values, size = {}, 1
  for _, extent in ipairs(shape) do
    size = size * extent
  end
  for i = 1, size do
    values[i] = math.random(low, high)
  end
  return par.array(values, dtype):reshape(shape)
end

-- The scan, an element at a time.
local function expected(fn, start, a, axis, options)
  local values, heads = flat(a), options.segments and flat(options.segments) or {}
  local length, stride, states, results = axis and a.shape[axis] or a.size, 1, {}, {}
  for later = (axis or a.ndim) + 1, a.ndim do
    stride = stride * a.shape[later]
  end
  for i, value in ipairs(values) do
    local before = states[i - stride]
    if heads[i] or (i - 1) // stride % length == 0 then
      before = start
    end
    states[i] = before and fn(before, value) or value
    results[i] = options.exclusive and before or states[i]
  end
  return results
end

local function agrees(got, wanted)
  got = flat(got)
  assert.equal(#wanted, #got)
  for i = 1, #wanted do
    if got[i] ~= wanted[i] then
      assert.equal(wanted[i], got[i], "element " .. i)
    end
  end
end

local function check_sums(a, axis, options)
  agrees(a:cumsum(axis, options), expected(add, 0, a, axis, options or {}))
end

describe("scans", function()
  before_each(function()
    math.randomseed(6)
  end)

  support.each_device(function(device)
    it("sum lists of any length", function()
      for _, size in ipairs { 1, 2, 33, 1023, 8192, 8193, 290001 } do
        check_sums(random({ size }, "f32", -9, 9))
      end
    end)

    it("carry sums across more than a thousand tiles", function()
      local count = par.range(1, 4300001)
      assert.is_true(count:cumsum():eq(count * (count + 1) // 2):all())
    end)

    it("run along each axis, or through all", function()
      for _, shape in ipairs { { 1100, 70 }, { 9, 9000 }, { 24000, 3 } } do
        local a = random(shape, "i32", -99, 99)
        check_sums(a, 1)
        check_sums(a, 2)
        assert.same(shape, a:cumsum(-1).shape)
      end
      local a = random({ 4, 5, 6 }, "i32", -99, 99)
      check_sums(a, 2)
      check_sums(a:transpose():flip(2))
      check_sums(random({ 1100, 70 }, "i32", -99, 99):transpose(), 2) -- which the CPU copies first
      check_sums(a:reshape { 120, 1 }, 2)
      assert.same({ 120 }, a:cumsum().shape)
    end)

    it("are exclusive and segmented, and fuse with expressions", function()
      local a = random({ 70, 1001 }, "f64", -999, 999)
      for axis = 0, 1 do
        check_sums(a * 2, axis == 1 and 1 or nil, { exclusive = true, segments = a:gt(990) })
      end
      local small = a[1][{ { 1, 9 } }]
      local launches = par.stats().launches
      par.cumsum(small * small, { segments = small:gt(0) })
      assert.equal(launches + 1, par.stats().launches)
    end)

    it("widen integers", function()
      local sums = par.full(70000, 255, "u8"):cumsum()
      assert.same({ "u64", 255 * 70000 }, { sums.dtype, sums[70000] })
      assert.same({ 1, 1, 2 }, par.array({ true, false, true }):cumsum():totable())
      assert.equal(2432902008176640000, par.range(1, 20, 1, "i8"):cumprod()[20])
    end)

    it("do not drift", function()
      local a = par.full(100001, 1, "f32")
      a[1] = 2 ^ 24
      assert.equal(2 ^ 24 + 100000, a:cumsum()[#a])
      assert.equal(10000, par.full(100000, 0.1):cumsum()[100000])
    end)

    it("keep a product at 0 where a later part overflows", function()
      local a = par.range(0.0, 69999)
      a[69999] = math.huge
      local products = a:cumprod()
      assert.equal(69998, products:eq(0):sum())
      assert.is_true(products[70000] ~= products[70000])
    end)

    it("join in order with a Lua function", function()
      local function last_set(a, b)
        return b ~= 0 and b or a
      end
      local a = random({ 70001 }, "i64", 0, 9)
      a = par.where(a:gt(7), par.range(1, #a), 0):eval()
      agrees(par.scan(last_set, nil, a), expected(last_set, nil, a, nil, {}))
      local grid = random({ 50, 40 }, "i64", 0, 9)
      local options = { exclusive = true, segments = grid:eq(3) }
      agrees(par.scan(add, 100, grid, 2, options), expected(add, 100, grid, 2, options))
    end)

    it("take empty arrays", function()
      assert.same({ 0 }, par.zeros({ 3, 0 }):cumsum().shape)
      assert.same({ 3, 0 }, par.scan(add, 0, par.zeros { 3, 0 }, 1).shape)
    end)

    it("run again in a graph", function()
      local a, sums = par.full(20000, 1, "f32"), par.zeros(20000, "f32")
      local graph = par.cuda.graph(function()
        sums:assign(a:cumsum())
      end)
      for value = 2, 3 do
        a:assign(value)
        graph:launch()
        assert.equal(20000 * value, sums[20000], device)
      end
      graph:close()
    end)
  end)

  it("have the same bits on any number of threads", function()
    local script = "print(('%a'):format(par.range(1.0, 3e5):sin():cumsum():sum()))"
    local function with(threads)
      return support.run(script, { env = { OMP_NUM_THREADS = threads, PARLUA_DEVICE = "cpu" } })
    end
    assert.matches("^%-?0x", (with "1"))
    assert.equal((with "1"), (with "3"))
  end)

  it("refuse bad arguments", function()
    support.fails_each({ a = par.range(1, 4), add = add }, {
      ["a:cumsum(2)"] = "axis",
      ["a:cumsum { inclusive = true }"] = "inclusive",
      ["a:cumsum { segments = a }"] = "a mask that is true where a segment starts",
      ["a:cumsum { segments = par.zeros(3, 'bool') }"] = "{3}",
      ["par.scan(add, nil, a, { exclusive = true })"] = "start",
      ["par.scan(function(x, y) return x - y end, 0, a)"] = "scan: expected an associative",
    })
  end)
end)
