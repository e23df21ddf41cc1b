-- What crosses into a region, and back.
local par = require "parlua"
local support = require "spec.support"

local omp, fails = par.omp, support.fails
local team = { threads = 3 }

local function write(path, text)
  local file <close> = assert(io.open(path, "w"))
  file:write(text)
end

--- Runs each line as a chunk of its own, with globals, as the prompt does.
local function at_prompt(lines)
  return support.run(([[
    _G.par, omp = par, par.omp
    for line in (%q):gmatch '[^\n]+' do assert(load(line, '=stdin'))() end
  ]]):format(lines))
end

before_each(function()
  par.use "cpu"
end)

describe("captured values", function()
  it("arrive as they are", function()
    local values =
      { 0, -1, math.mininteger, math.maxinteger, 1.0, -0.0, 1 / 0, 0 / 0, "a\0b", false }
    values.long, values[2.5], values[true], values[-3] = ("x"):rep(5000), 1, 2, 3
    local function describe_all()
      local words = { values.long, values[2.5], values[true], values[-3] }
      for _, value in ipairs(values) do
        words[#words + 1] = ("%q %s"):format(value, tostring(value))
      end
      return table.concat(words, ",")
    end
    assert.equal(describe_all(), omp.parallel(describe_all, team)[3])
  end)

  it("keep cycles, sharing, depth and metatables", function()
    local Point = {}
    Point.__index = Point
    function Point:norm()
      return math.sqrt(self.x ^ 2 + self.y ^ 2)
    end
    local point, chain = setmetatable({ x = 3, y = 4 }, Point), nil
    local graph = { point, point, [point] = "key" }
    graph.self = graph
    for _ = 1, 20000 do
      chain = { chain }
    end
    local results = omp.parallel(function()
      local depth, at = 0, chain
      while at do
        depth, at = depth + 1, at[1]
      end
      local made = setmetatable({ x = 6, y = 8 }, Point)
      return {
        graph.self == graph and graph[1] == point and graph[graph[2]],
        point:norm(),
        depth,
        made,
      }
    end, team)
    assert.same({ "key", 5, 20000, { x = 6, y = 8 } }, results[2])
    assert.equal(Point, getmetatable(results[2][4]))
  end)

  it("include recursive functions, and functions that come back", function()
    local is_odd
    local function is_even(n)
      return n == 0 or is_odd(n - 1)
    end
    function is_odd(n)
      return n ~= 0 and is_even(n - 1)
    end
    local results = omp.parallel(function()
      local k = omp.thread_num()
      return function(n)
        return tostring(is_even(n + k))
      end
    end, team)
    assert.same({ "true", "false" }, { results[1](4), results[2](4) })
  end)

  it("are taken anew for each region", function()
    local n, list = 0, {}
    local function body()
      return n + #list
    end
    for i = 1, 3 do
      n, list[i] = 10 * i, i
      assert.equal(11 * i, omp.parallel(body, team)[2])
    end
  end)

  it("include the libraries' functions and files", function()
    local random, sqrt, format, stdout, gaussian =
      math.random, par.sqrt, string.format, io.stdout, par.image.gaussian
    local results = omp.parallel(function()
      local blurred = gaussian(par.full({ 2, 2 }, 9, "u8"), 1)
      return format("%d %g %s", random(1, 1), sqrt(blurred):max(), io.type(stdout))
    end, team)
    assert.equal("1 3 file", results[3])
  end)

  it("include globals, as at the prompt", function()
    local output = at_prompt [[
      n, total, names = 10, 0, { "a", "b" }
      function square(x) return x * x end
      function report() return total .. names[2] end
      unused = io.tmpfile()
      function add(i) total = total + square(i) end
      r = omp.parallel(function() omp.loop(1, n, add) return report() end, {threads = 2})
      print(total, r[1], r[2])
      unused = nil
      print(omp.parallel(function() return _G["na" .. "mes"][1] .. _ENV["n" .. ""] end)[1])
      print(omp.parallel(load(string.dump(function() return square(n) end, true)))[1])
      print(select(2, pcall(omp.parallel, function() scratch = 1 end)), scratch)
      log = io.tmpfile()
      print(select(2, pcall(omp.parallel, function() log:write "x" end)))
      setmetatable(_G, { __index = function(_, name) error("no " .. name) end })
      print(omp.parallel(function() return n > 0 or undefined end)[1])]]
    assert.matches(
      "^385\t385b\t385b\na10\n100\nstdin:1: [^\n]*own copy of scratch[^\n]*\tnil\n"
        .. "stdin:1: log is a file[^\n]*\ntrue\n$",
      output
    )
  end)

  it("that cannot cross are named", function()
    local file <close> = io.tmpfile()
    local names = {
      omp = omp,
      file = file,
      config = { logs = { 1, file } },
      co = coroutine.create(print),
      words = ("a b"):gmatch "%a",
      guard = setmetatable({}, { __gc = function() end }),
      stream = par.cuda.stream(),
    }
    support.fails_each(names, {
      ["omp.parallel(function() return file end)"] = "file is a file, which cannot cross",
      ["omp.parallel(function() return config end)"] = "config.logs[2] is a file",
      ["omp.parallel(function() return co end)"] = "co is a coroutine",
      ["omp.parallel(function() return words end)"] = "words is a C function",
      ["omp.parallel(function() return guard end)"] = "guard is a table with a finalizer",
      ["omp.parallel(function() return stream end)"] = "stream is a parlua.stream",
      ["omp.parallel(function() return {f = io.tmpfile()} end)"] = "the result.f is a file",
    })
    fails(function()
      omp.parallel(function()
        return file
      end)
    end, ": file is a file")
  end)
end)

describe("what was copied in", function()
  local Point, NONE = {}, {}
  local function make()
    return setmetatable({}, Point), NONE
  end

  it("comes back from single and sections as the original", function()
    local agree = omp.parallel(function()
      local point, none = omp.single(make)
      return getmetatable(point) == Point and none == NONE
    end, team)
    assert.same({ true, true, true }, agree)
    local point, none = omp.sections(make, function()
      return NONE
    end)
    assert.equal(Point, getmetatable(point))
    assert.equal(NONE, none)
  end)

  it("comes back in an error as the original", function()
    local function raise()
      error { make() }
    end
    local function raise_in_single()
      omp.single(raise)
    end
    for _, body in ipairs { raise, raise_in_single } do
      local _, thrown = pcall(omp.parallel, body, team)
      assert.equal(Point, getmetatable(thrown[1]))
      assert.equal(NONE, thrown[2])
    end
  end)

  it("comes back from a task as it was then, but with the maker's metatables", function()
    local function tree(depth)
      local below = depth > 0 and omp.task(function()
        return tree(depth - 1)
      end)
      collectgarbage "step"
      return setmetatable({ below = below and below:wait() }, Point)
    end
    local node, board = table.unpack(omp.parallel(function()
      local own = { 1 }
      local future = omp.task(function()
        return own
      end)
      own[1] = 2
      return { tree(5), future:wait() }
    end, team)[2])
    assert.same({ 1 }, board)
    for _ = 0, 5 do
      assert.equal(Point, getmetatable(node))
      node = node.below
    end
  end)
end)

describe("a change to a copy", function()
  it("is an error that names it, and leaves the original", function()
    local names =
      { omp = omp, count = 0, list = { 1 }, deep = { a = { b = 1 } }, x = par.range(1, 4) }
    local cases = {}
    for statement, name in pairs {
      ["count = count + 1"] = "count",
      ["count = 0.0"] = "count",
      ["list[#list + 1] = 2"] = "list[2]",
      ["list[1] = nil"] = "list[1]",
      ["list[1], list.x = nil, 1"] = "list[1]",
      ["deep.a.b = 2"] = "deep.a.b",
      ["setmetatable(list, {})"] = "list",
      ["omp.critical(function() count = 1 end)"] = "count",
      ["par.parallel_for(1, 4, function(i) count = count + x[i] end)"] = "count",
      ["omp.loop(1, 4, function(i) count = count + i end) count = count // 2"] = "count",
      ["omp.loop(1, 4, function(i) count = count + i end, {ordered = true})"] = "count",
      ["omp.parallel(function() omp.loop(1, 4, function(i) count = count + i end) end)"] = "count",
    } do
      for _, when in ipairs { "true", "false" } do
        local call = ("omp.parallel(function() %s end, {when = %s})"):format(statement, when)
        cases[call] = ("own copy of %s, so"):format(name)
      end
    end
    support.fails_each(names, cases)
    assert.same({ 0, { 1 }, { a = { b = 1 } } }, { names.count, names.list, names.deep })
  end)

  it("to an upvalue says what to use instead", function()
    local done = false
    fails(function()
      omp.parallel(function()
        done = done or omp.thread_num() == 1
        while not done do -- luacheck: ignore
        end
      end, team)
    end, "own copy of done", "in an array")
  end)
end)

describe("a reduction's start", function()
  local change, is_found = 0, false
  for name, step in pairs {
    sum = function(i, round)
      change = change + i / round
    end,
    maximum = function(i, round)
      change = math.max(change, 55 * i / 10 / round)
    end,
  } do
    local function iterate(reset)
      omp.parallel(function()
        for round = 1, 2 do
          reset(function()
            change = 0
          end)
          omp.loop(1, 10, function(i)
            step(i, round)
          end)
        end
      end, team)
    end

    it(("of a %s must be the same on every thread"):format(name), function()
      iterate(pcall)
      assert.equal(27.5, change)
      fails(function()
        iterate(omp.master)
      end, "start the reduction of 'change' from the same value")
      assert.equal(27.5, change)
    end)
  end

  it("is checked for a boolean, but not for NaN or a lastprivate variable", function()
    fails(function()
      omp.parallel(function()
        is_found = omp.thread_num() == 1
        omp.loop(1, 10, function(i)
          is_found = is_found or i > 10
        end)
      end, team)
    end, "'is_found'", "threads 0 and 1 differ")
    local lasts = omp.parallel(function()
      local sum, last = 0 / 0, omp.thread_num()
      omp.loop(1, 10, function(i)
        sum, last = sum + i, i
      end, { lastprivate = { "last" } })
      return sum ~= sum and last
    end, team)
    assert.same({ 10, 10, 10 }, lasts)
  end)
end)

describe("modules", function()
  local folder, path
  before_each(function()
    folder, path = os.tmpname(), package.path
    package.path = folder .. "?.lua;" .. path
  end)
  after_each(function()
    package.path, package.loaded.counter, package.preload.counter = path, nil, nil
    os.remove(folder .. "counter.lua")
    os.remove(folder)
  end)

  it("are required afresh in each thread, and stay warm", function()
    write(folder .. "counter.lua", "return { n = 0 }")
    local counter = require "counter"
    counter.n = 100
    local function count()
      counter.n = counter.n + 1
      return require("counter").n
    end
    assert.same({ 1, 1, 1 }, omp.parallel(count, team))
    assert.same({ 2, 2, 2 }, omp.parallel(count, team))
    assert.equal(100, counter.n)

    write(folder .. "counter.lua", "return { n = 50 }")
    package.loaded.counter = nil
    counter = require "counter"
    assert.same({ 51, 51, 51 }, omp.parallel(count, team))
  end)

  it("may be preloaded", function()
    package.preload.counter = load "return { n = 7 }"
    local counter = require "counter"
    assert.same(
      { 7, 7, 7 },
      omp.parallel(function()
        return counter.n
      end, team)
    )
  end)

  it("may be preloaded when the threads are warm", function()
    local function read()
      return select(2, pcall(require, "counter")).n
    end
    assert.same({}, omp.parallel(read, team))
    package.preload.counter = load "return { n = 8 }"
    assert.same({ 8, 8, 8 }, omp.parallel(read, team))
  end)

  it("may define globals that the body and its tasks use", function()
    write(folder .. "counter.lua", "function seven() return 7 end")
    local output = at_prompt(([[
      function body() dofile %q return seven() + omp.task(function() return seven() end):wait() end
      print(omp.parallel(body, { threads = 2 })[2], seven)
      print(omp.parallel(load("return seven or print", "", "t", {}))[1])
    ]]):format(folder .. "counter.lua"))
    assert.equal("14\tnil\nnil\n", output)
  end)

  it("that a thread cannot find are named", function()
    local counter = {}
    package.loaded.counter = counter
    fails(function()
      omp.parallel(function()
        return counter.n
      end)
    end, "requires the module 'counter' afresh")
  end)

  it("may keep a shared array", function()
    write(folder .. "counter.lua", "return {}")
    local a = par.zeros(3, "i64")
    omp.parallel(function()
      require("counter").kept = a
    end, team)
    local before = a + 1
    omp.parallel(function()
      require("counter").kept[omp.thread_num() + 1] = 5
    end, team)
    assert.same({ { 1, 1, 1 }, { 5, 5, 5 } }, { before:totable(), a:totable() })
  end)
end)

describe("arrays", function()
  support.each_device(function(device)
    it("are shared, views and expressions too", function()
      local grid = par.zeros({ 3, 4 }, "i64")
      local before, lazy, column = grid + 1, par.range(1, 4) * 2, grid[{ {}, 1 }]
      local results = omp.parallel(function()
        local k = omp.thread_num() + 1
        grid[k] = lazy * k
        omp.barrier()
        return { par.device(), column:sum(), grid[k] + 1, grid }
      end, team)
      assert.same({ { 2, 4, 6, 8 }, { 4, 8, 12, 16 }, { 6, 12, 18, 24 } }, grid:totable())
      assert.equal(12, before:sum())
      assert.same(
        { device, 12, { 7, 13, 19, 25 } },
        { results[3][1], results[3][2], results[3][3]:totable() }
      )
      assert.is_true(rawequal(grid, results[2][4]))
    end)

    it("lose nothing when every thread's long loop adds to them", function()
      local bins = par.zeros(4, "i64")
      omp.parallel(function()
        par.parallel_for(1, 400000, function(i)
          par.atomic.add(bins, i % 4 + 1, 1)
        end)
      end, team)
      assert.same({ 300000, 300000, 300000, 300000 }, bins:totable())
    end)
  end)

  local function fuses(a)
    local launches = par.stats().launches
    local _ = (a * 2 + a * 3):eval()
    return par.stats().launches == launches + 1
  end

  it("fuse again afterwards", function()
    local a, file = par.ones { 8, 8 }, io.stdin
    local results = omp.parallel(function()
      local row = a[1]
      for _ = 1, 3 do
        collectgarbage()
      end
      return omp
        .task(function()
          return row + 1
        end)
        :wait()
    end, team)
    assert.is_true(fuses(a) and fuses(results[1]))
    for _, body in ipairs {
      function()
        error(a[1])
      end,
      function()
        return a, file:lines()
      end,
    } do
      pcall(omp.parallel, body, team)
      assert.is_true(fuses(a))
    end
  end)

  it("that threads drop are freed when the region ends", function()
    collectgarbage()
    collectgarbage()
    local before = par.stats().bytes_in_use
    omp.parallel(function()
      return par.ones(100000):eval()[1]
    end, team)
    assert.equal(before, par.stats().bytes_in_use)
  end)
end)

describe("CUDA modules and kernels", function()
  it("are shared", function()
    local source = "__global__ void set(long long *a, int v) { a[threadIdx.x] = v; }"
    local works, module = pcall(par.cuda.compile, source)
    local _ = works or pending "built without the emulator"
    local kernel, grid = module.set, par.zeros({ 3, 2 }, "i64")
    local compiles = par.stats().compiles
    omp.parallel(function()
      local k = omp.thread_num() + 1
      local launched = k == 2 and module.set or kernel
      launched:launch({ grid = 1, block = 2, check = false }, grid[k], k)
    end, team)
    assert.same({ { 1, 1 }, { 2, 2 }, { 3, 3 } }, grid:totable())
    assert.is_true(par.stats().compiles <= compiles + 1)
  end)
end)
