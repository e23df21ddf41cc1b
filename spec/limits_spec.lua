-- The refusals in the table of limits in docs/reliability.md.
local par = require "parlua"
local support = require "spec.support"

local omp = par.omp

local function many(count, make)
  local items = {}
  for i = 1, count do
    items[i] = make(i)
  end
  return items
end

local function numbered(count, template, separator)
  return table.concat(
    many(count, function(i)
      return (template:gsub("#", i))
    end),
    separator or " "
  )
end

-- Translates a function of `v`, but runs no compiler.
local function translate(body, outside)
  local source = ("%s return function(v) %s return v end"):format(outside or "", body)
  return par.map(assert(load(source))(), par.array { 1.0 })
end

local function refusal(fn, ...)
  local ok, message = pcall(fn, ...)
  assert.is_false(ok)
  return message
end

before_each(function()
  par.use "cpu"
end)

describe("past a limit comes an error", function()
  it("for arrays, stencils, images and teams", function()
    local names = { a = par.zeros { 2, 2 }, image = par.image, omp = omp, many = many }
    support.fails_each(names, {
      ["par.zeros { 1, 1, 1, 1, 1, 1, 1, 1, 1 }"] = "at most 8",
      ["par.zeros { 1 << 29, 1 << 28 }"] = "2^56 elements",
      ["par.zeros(1 << 50)"] = "out of memory",
      ["a:histogram { bins = (1 << 30) + 1, min = 0, max = 1 }"] = "2^30",
      ["par.parallel_for({ 1, 1, 1, 1 }, function() end)"] = "1 to 3 sizes",
      ["par.map(math.max, table.unpack(many(17, par.zeros)))"] = "at most 16 inputs",
      ["par.stencil(function(p) return p(0, 1 << 21) end, a)"] = "limit of 1048576",
      ["par.stencil(math.abs, par.zeros { 1, 1, 1025 })"] = "at most 1024 channels",
      ["image.box(a, (1 << 20) + 1)"] = "2^20",
      ["image.correlate(a, a[{ 1, { 1, 1 } }]:broadcast { 4097, 4097 })"] = "2^24",
      ["image.median(a, 257)"] = "at most 65025",
      ["image.gaussian(a, 100001)"] = "100000",
      ["image.decode 'P5 40000 40000 255 '"] = "at most 1073741824 pixels",
      ["image.resize(a, { 1, (1 << 28) + 1 })"] = "268435456",
      ["par.cuda.texture(par.zeros({ 1, 131073 }, 'f32'))"] = "131072",
      ["omp.parallel(print, { threads = 1025 })"] = "1 to 1024",
      ["omp.task(function() end, { reads = many(1025, par.zeros) })"] = "at most 1024",
    })
  end)

  it("for compiled functions", function()
    assert.matches("20000 steps", refusal(translate, ("v = v * v + 1 "):rep(11000)))
    assert.matches(
      "so many loops",
      refusal(translate, ("for i = 1, 3 do v = v * i end "):rep(1000))
    )
    local function calls(depth)
      local step = "do local g = f; f = function(v) return (g(v)) end end "
      return translate("v = f(v)", "local f = math.abs " .. step:rep(depth))
    end
    calls(100)
    assert.matches("nested so deeply", refusal(calls, 120))
    assert.matches(
      "160",
      refusal(translate, numbered(161, "v = v + t[#]"), "local t = { ('x'):rep(200):byte(1, -1) }")
    )
    assert.matches("1024 fields", refusal(translate, "local t = {} " .. numbered(1025, "t.x# = v")))
  end)

  it("for tasks and regions within others", function()
    local function tasks(depth)
      return depth == 0
        or omp
          .task(function()
            return tasks(depth - 1)
          end)
          :wait()
    end
    local function regions(depth)
      return depth == 0
        or omp.parallel(function()
          return regions(depth - 1)
        end, { threads = 1 })[1]
    end
    assert.same({ true, true }, { tasks(150), regions(80) })
    assert.matches("stack overflow", refusal(tasks, 200))
    assert.matches("stack overflow", refusal(regions, 110))
  end)
end)

describe("a thread that holds a lock", function()
  it("may make any number of tasks, which keep their order", function()
    local rows = par.zeros({ 1000, 1 }, "i64")
    local results = omp.parallel(function()
      return omp.master(function()
        return omp.critical(function()
          local futures = many(3000, function(i)
            local row = rows[i % 1000 + 1]
            return omp.task(function()
              local before = row[1]
              row[1] = i
              return before
            end, { writes = row })
          end)
          return many(3000, function(i)
            return futures[3001 - i]:wait()
          end)
        end)
      end)
    end, { threads = 2 })
    assert.same(
      many(3000, function(i)
        return math.max(2001 - i, 0)
      end),
      results[1]
    )
  end)

  it("may unset many in any order, and each name is a section of its own", function()
    local locks = many(100, omp.lock)
    omp.parallel(function()
      for i, lock in ipairs(locks) do
        lock:set()
        omp.critical("outer " .. i, function()
          omp.critical("inner " .. i, function() end)
        end)
      end
      for i = 1, 50 do
        locks[i * 37 % 100 + 1]:unset()
      end
    end, { threads = 1 })
    for _, lock in ipairs(locks) do
      assert.is_true(lock:test())
    end
  end)
end)
