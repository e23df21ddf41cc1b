-- The kinds of fault that `make sweep` has found, quickly enough for every run.
local par = require "parlua"
local support = require "spec.support"

local function in_finalizer(action)
  setmetatable({}, { __gc = action })
  collectgarbage()
end

describe("an object", function()
  setup(function()
    par.use "cpu"
  end)

  local makers = {
    array = function()
      return par.zeros(3)
    end,
    lock = par.omp.lock,
    future = function()
      return par.omp.task(os.time)
    end,
    stream = par.cuda.stream,
    event = par.cuda.event,
  }

  for name, make in pairs(makers) do
    it("stays open, as " .. name .. ", if it is closed in the middle of a call", function()
      local object = make()
      local function close()
        object:close()
        getmetatable(object).__gc(object)
      end
      in_finalizer(close)
      par.stats(setmetatable({}, { __index = close }))
      assert.not_matches("closed", tostring(object))
      close()
      assert.matches("closed", tostring(object))
    end)
  end

  it("is not taken from a call by the metamethod of its options", function()
    local a = par.array { 3, 1, 2 }
    local options = setmetatable({}, {
      __index = function()
        coroutine.wrap(a.close)(a)
      end,
    })
    assert.same({ 1, 2, 3 }, a:sort(1, options):totable())
  end)

  it("can be closed again after such a metamethod has failed", function()
    local a = par.zeros(3)
    assert.has_error(function()
      par.stats(setmetatable({}, { __index = error }))
    end)
    a:close()
    assert.equal("closed array", tostring(a))
  end)

  it("is freed by the collector, if a finalizer's close had no effect", function()
    collectgarbage()
    local before, a = par.stats().bytes_in_use, par.zeros(1000)
    in_finalizer(function()
      a:close()
      a = nil
    end)
    collectgarbage()
    collectgarbage()
    assert.is_true(par.stats().bytes_in_use <= before)
  end)
end)

describe("a dead object that is taken back from a weak table", function()
  it("is not closed during a call that takes it", function()
    local output, code = support.run [[
      collectgarbage("incremental", 100, 100, 8)
      local function try(fn, ...)
        local ok, message = pcall(fn, ...)
        assert(ok or message:find "closed", message)
      end
      for _ = 1, 300 do
        local weak = setmetatable({}, { __mode = "k" })
        for _ = 1, 30 do weak[par.zeros(3, "f64", "cpu")] = true end
        for a in pairs(weak) do try(par.copy, a) try(par.concat, { a, a }) end
      end]]
    assert.same({ "", 0 }, { output, code })
  end)
end)

describe("a table that describes far more than it holds", function()
  it("is refused at once", function()
    local sparse, wide = {}, {}
    for power = 62, 0, -1 do
      sparse[1 << power] = par.zeros(1)
    end
    for _ = 1, 7 do
      local level = {}
      for i = 1, 100 do
        level[i] = wide
      end
      wide = level
    end
    support.fails_each({ sparse = sparse, wide = wide }, {
      ["par.sum(sparse)"] = "expected an array",
      ["par.array(wide)"] = "the tables have the shape {100, 100,",
    })
  end)
end)

describe("Ctrl-C while a loop is compiled", function()
  it("ends that loop", function()
    local compiler = os.tmpname()
    finally(function()
      os.remove(compiler)
    end)
    assert(io.open(compiler, "w")):write('#!/bin/sh\nkill -INT $PPID\nexec cc "$@"\n'):close()
    assert(os.execute("chmod +x " .. compiler))
    local script = "par.parallel_for(1, 2, function(i) while i > 0 do i = i % 5 + 1 end end)"
    local env = { PARLUA_CC = compiler, PARLUA_CACHE = "/dev/null/none" }
    assert.matches("interrupted!", (support.run(script, { env = env, prefix = "timeout 60" })))
  end)
end)

describe("an error in a function that has no line", function()
  it("cites the caller's", function()
    support.fails_each({}, {
      ["par.map(os.time, par.zeros(1))"] = "written in C",
      ["par.omp.pipeline({ 1 }, { par.load })"] = "path: expected a string, got 1",
      ["par.sum(setmetatable({}, { __parlua = 1 }))"] = "expected an array",
    })
  end)
end)
