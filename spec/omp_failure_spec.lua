-- Errors in regions, and waits that could never end.
local par = require "parlua"
local support = require "spec.support"

local omp, fails = par.omp, support.fails
local team = { threads = 4 }

local function in_team(body)
  return function()
    omp.parallel(body, team)
  end
end

before_each(function()
  par.use "cpu"
end)

after_each(function()
  assert.same({ 0, 1, 2, 3 }, omp.parallel(omp.thread_num, team))
end)

describe("an error on one thread", function()
  local lock, flag = omp.lock(), par.array { 0 }
  local function idle() end
  local function explode()
    par.sleep(0.005)
    error "boom"
  end

  for name, wait in pairs {
    ["at a barrier"] = omp.barrier,
    ["at the end"] = idle,
    ["for a lock"] = function()
      lock:run(idle)
    end,
    ["for a critical section"] = function()
      omp.critical(idle)
    end,
    ["after a loop"] = function()
      omp.loop(1, 10, idle)
    end,
    ["for a turn"] = function()
      omp.loop(1, 10, function()
        omp.ordered(idle)
      end, { ordered = true })
    end,
    ["asleep"] = function()
      par.sleep(1000)
    end,
    ["in a loop that catches errors"] = function()
      while flag[1] == 0 do
        pcall(par.sleep, 0.01)
      end
    end,
    ["in coroutines"] = function()
      coroutine.wrap(function()
        coroutine.wrap(idle)()
        while true do
          coroutine.resume(coroutine.create(function()
            repeat
            until false
          end))
        end
      end)()
    end,
    ["in a compiled loop"] = function()
      par.parallel_for(1, 1, function(i)
        while flag[1] == 0 do
          i = i + 1
        end
      end)
    end,
  } do
    it("reaches the caller while the others wait " .. name, function()
      local ready = par.array { 0 }
      local message = fails(
        in_team(function()
          if omp.thread_num() == 2 then
            lock:set()
            omp.critical(function()
              par.atomic.add(ready, 1, 1)
              explode()
            end)
          end
          while par.atomic.add(ready, 1, 0) == 0 do
            par.sleep(0.001)
          end
          wait()
        end),
        "boom",
        "thread 2's stack traceback"
      )
      assert.matches("in upvalue 'explode'", message)
      assert.is_true(lock:test())
      lock:unset()
    end)
  end

  it("stops a loop that was still being compiled", function()
    local script = [[
      local omp, flag = par.omp, par.zeros(1, "i64", "cpu")
      print(pcall(omp.parallel, function()
        omp.barrier()
        omp.master(function() error("boom", 0) end)
        par.parallel_for(1, 1, function(i) while flag[1] == 0 do i = i + 1 end end)
      end, { threads = 2 }))]]
    local compiler = os.tmpname()
    finally(function()
      os.remove(compiler)
    end)
    assert(io.open(compiler, "w")):write('#!/bin/sh\nsleep 0.3; exec cc "$@"\n'):close()
    assert(os.execute("chmod +x " .. compiler))
    assert.matches("^false\tboom", (support.run(script, { env = { PARLUA_CC = compiler } })))
  end)

  it("may be any value", function()
    local _, value = pcall(in_team(function()
      error { code = 7 }
    end))
    assert.same({ code = 7 }, value)
    _, value = pcall(in_team(error))
    assert.is_nil(value)
  end)

  it("may come from a compiled loop", function()
    local a = par.zeros(10)
    fails(
      in_team(function()
        omp.loop(1, 11, function(i)
          a[i] = i
        end)
      end),
      "11"
    )
  end)

  it("may be caught there, and leaves a critical section", function()
    local results = omp.parallel(function()
      return select(
        2,
        pcall(omp.critical, function()
          error("caught", 0)
        end)
      )
    end, team)
    assert.same({ "caught", "caught", "caught", "caught" }, results)
  end)

  it("cannot be caught outside work that the team shares", function()
    fails(
      in_team(function()
        pcall(omp.single, explode)
      end),
      "boom"
    )
  end)

  it("may be a stack overflow", function()
    local function deeper()
      return omp.task(deeper):wait()
    end
    assert.matches("stack overflow", select(2, pcall(omp.parallel, deeper, { threads = 1 })))
  end)
end)

describe("a wait that could never end", function()
  local a, b = omp.lock(), omp.lock()
  local function idle() end
  for text, body in pairs {
    ["thread 0 waits at the region's end, threads 1 to 3 wait at a barrier"] = function()
      if omp.thread_num() > 0 then
        omp.barrier()
      end
    end,
    ["threads 0 to 1 wait for a lock or critical section, threads 2 to 3 wait at the"] = function()
      local first, second = table.unpack(({ { a, b }, { b, a } })[omp.thread_num() + 1] or {})
      local _ = first and first:set()
      omp.barrier()
      local _ = second and second:set()
    end,
    ["omp.barrier needs the whole team, so it cannot be inside omp.critical"] = function()
      omp.critical(omp.barrier)
    end,
    ["omp.loop needs the whole team, so it cannot be inside omp.single"] = function()
      omp.single(function()
        omp.loop(1, 2, idle)
      end)
    end,
    ["omp.single needs the whole team, so it cannot be inside a task"] = function()
      omp.task(function()
        omp.single(idle)
      end)
    end,
    ["inside one of that name already"] = function()
      omp.critical("x", function()
        omp.critical("x", idle)
      end)
    end,
    ["expected every thread to come to each loop"] = function()
      if omp.thread_num() == 3 then
        omp.loop(1, 8, idle, { nowait = true })
      end
    end,
    ["to give omp.loop the same arguments"] = function()
      omp.loop(1, 8 + omp.thread_num(), idle)
    end,
    ["to come to the same construct"] = function()
      (omp.thread_num() == 0 and omp.single or omp.sections)(idle)
    end,
    ["expected one call an iteration"] = function()
      omp.loop(1, 8, function()
        omp.ordered(idle)
        omp.ordered(idle)
      end, { ordered = true })
    end,
    ["got one that another has"] = function()
      omp.master(function()
        a:set()
      end)
      omp.barrier()
      local _ = omp.thread_num() == 1 and a:unset()
    end,
  } do
    it("is the error: " .. text, function()
      fails(in_team(body), text)
    end)
  end

  it("includes one for a lock that the caller has", function()
    a:run(function()
      fails(
        in_team(function()
          a:set()
        end),
        "threads 0 to 3 wait for a lock"
      )
    end)
  end)
end)

describe("Ctrl-C", function()
  it("ends a region, and the next one works", function()
    local output = support.run [[
      local omp, pid = par.omp, io.open("/proc/self/stat"):read "n"
      print(pcall(omp.parallel, function()
        omp.barrier()
        omp.master(function() io.popen("kill -INT " .. pid):close() end)
        -- ThreadSanitizer holds a signal back until its thread next calls the C library.
        while omp.thread_num() < 2 do os.time() end
        omp.barrier()
      end, { threads = 3 }))
      print(#omp.parallel(omp.thread_num, { threads = 3 }))]]
    assert.matches("^false\t[^\n]*interrupted!\n3\n$", output)
  end)
end)

describe("2,000 regions with random failures", function()
  it("neither hang nor leak", function()
    local lock, a = omp.lock(), par.zeros(64, "i64")
    local function trial(seed, threads)
      math.randomseed(seed)
      local culprit, step = math.random(0, threads), math.random(7)
      local failed = par.array { 0 }
      local ok, message = pcall(omp.parallel, function()
        local own = par.ones(100) + 1
        local function maybe(here)
          if here == step and omp.thread_num() == culprit then
            par.atomic.add(failed, 1, 1)
            error "planned"
          end
          return own
        end
        maybe(1)
        omp.loop(1, #a, function(i)
          a[i] = i
        end, { nowait = seed % 2 == 0 })
        omp.critical(function()
          maybe(2)
        end)
        lock:set()
        maybe(3)
        lock:unset()
        omp.single(function()
          return maybe(4)
        end)
        omp.loop(1, 6, function()
          omp.ordered(function()
            maybe(5)
          end)
        end, { ordered = true })
        for _ = 1, 2 do
          omp.task(function()
            return maybe(6)
          end, { writes = { a } })
        end
        return maybe(7)
      end, { threads = threads })
      assert.equal(failed[1] == 0, ok, message)
      assert.is_truthy(ok or message:find "planned", message)
      return ok and 0 or 1
    end
    local function held()
      collectgarbage()
      collectgarbage()
      local heaps = omp.parallel(function()
        collectgarbage()
        collectgarbage()
        return collectgarbage "count"
      end, { threads = 5 })
      return par.stats().bytes_in_use, math.max(table.unpack(heaps))
    end
    local failures, bytes, heap = 0, nil, nil
    for seed = 1, 2000 do
      failures = failures + trial(seed, seed % 5 + 1)
      if seed == 200 then
        bytes, heap = held()
      end
    end
    local bytes_after, heap_after = held()
    assert.is_true(failures > 800 and failures < 1800)
    assert.equal(bytes, bytes_after)
    assert.is_true(heap_after < heap + 32)
  end)
end)
