-- Tasks and pipelines.
local par = require "parlua"
local support = require "spec.support"

local omp, fails = par.omp, support.fails

local function in_single(threads, fn)
  return omp.parallel(function()
    return omp.single(fn)
  end, { threads = threads })[1]
end

before_each(function()
  par.use "cpu"
end)

for _, threads in ipairs { 1, 4, 3 * omp.num_procs() + 1 } do
  describe(("tasks on %d threads"):format(threads), function()
    it("run once under single, and once a thread without it", function()
      local runs = par.zeros(2, "i64")
      local function make(k)
        for _ = 1, 500 do
          omp.task(function()
            par.atomic.add(runs, k, 1)
          end)
        end
      end
      local seen = omp.parallel(function()
        omp.single(function()
          make(1)
        end)
        local after_single = par.atomic.add(runs, 1, 0)
        make(2)
        return after_single
      end, { threads = threads })
      assert.same({ 500, 500 * threads, 500 }, { runs[1], runs[2], seen[threads] })
    end)

    it("give results through futures, recursively", function()
      local function fibonacci(n)
        if n < 2 then
          return n
        end
        local first = omp.task(function()
          return fibonacci(n - 1)
        end, { when = n > 4 })
        return fibonacci(n - 2) + first:wait()
      end
      assert.equal(
        987,
        in_single(threads, function()
          return fibonacci(16)
        end)
      )
    end)

    it("may wait for each other's futures", function()
      local last = in_single(threads, function()
        local future = omp.task(function()
          return 0
        end)
        for _ = 1, 400 do
          local before = future
          future = omp.task(function()
            return before:wait() + 1, nil, "more"
          end)
        end
        return table.pack(future:wait())
      end)
      assert.same({ 400, nil, "more", n = 3 }, last)
    end)

    it("take their variables' values when they are made", function()
      local squares = par.zeros(20, "i64")
      local sum = in_single(threads, function()
        local at = { i = 0 }
        for _ = 1, 20 do
          at.i = at.i + 1
          omp.task(function()
            squares[at.i] = at.i ^ 2
          end)
        end
        omp.taskwait()
        return squares:sum()
      end)
      assert.equal(2870, sum)
    end)

    it("that declare their arrays give the sequential result", function()
      -- Each step mixes one range into another, or is made of such steps within its own ranges.
      local function run(spawn, source, target, seed, depth)
        for step = 1, depth == 0 and 60 or 4 do
          seed = (seed * 1103515245 + 12345) % 2147483648
          local own, length = seed, (seed >> 8) % math.min(#source, #target, 12) + 1
          local function range(a, bits)
            local first = (own >> bits) % (#a - length + 1) + 1
            return a[{ { first, first + length - 1 } }]
          end
          local from, to = range(source, 12), range(target, 20)
          spawn(function()
            if depth < 2 and own >> 4 & 3 == 0 then
              return run(spawn, from, to, own, depth + 1)
            end
            for i = 1, length do
              to[i] = (to[i] * 3 + from[i] + step) % 1000003
            end
          end, { reads = { from }, writes = to })
        end
      end
      local function at_once(fn)
        fn()
      end
      for seed = 1, 8 do
        local expected, found = par.range(1, 40):copy(), par.range(1, 40):copy()
        run(at_once, expected, expected:flip(1), seed, 0)
        in_single(threads, function()
          run(omp.task, found, found:flip(1), seed, 0)
        end)
        assert.same(expected:totable(), found:totable())
      end
    end)

    it("are ordered across the threads that make them", function()
      local a = par.array { 0 }
      omp.parallel(function()
        for _ = 1, 50 do
          omp.task(function()
            a[1] = a[1] + 1
          end, { writes = { a } })
        end
      end, { threads = threads })
      assert.equal(50 * threads, a[1])
    end)

    it("may be made inside the critical section that they enter", function()
      local a = par.array { 0 }
      omp.parallel(function()
        omp.critical(function()
          for _ = 1, omp.thread_num() == 0 and 1000 or 0 do
            omp.task(function()
              omp.critical(function()
                a[1] = a[1] + 1
              end)
            end)
          end
        end)
      end, { threads = threads })
      assert.equal(1000, a[1])
    end)

    it("carry their errors to the caller, and those after them do not run", function()
      local a = par.array { 0 }
      fails(function()
        in_single(threads, function()
          omp.task(function()
            error "boom"
          end, { writes = { a } })
          omp.task(function()
            a[1] = 1
          end, { writes = { a } })
        end)
      end, "boom", "stack traceback")
      assert.equal(0, a[1])
    end)
  end)
end

describe("a task", function()
  it("runs beside those that only read the same, or use other elements", function()
    local a, there = par.zeros(8), par.array { 0 }
    local function meet()
      par.atomic.add(there, 1, 1)
      while par.atomic.add(there, 1, 0) < 3 do
        par.sleep(0.001)
      end
    end
    in_single(3, function()
      for k = 1, 3 do
        omp.task(meet, { reads = { a[{ { 7, 8 } }] }, writes = { a[{ { k, 6, 3 } }] } })
      end
    end)
    assert.equal(3, there[1])
  end)

  it("may wait for the one before, in a chain of any length", function()
    local function chain()
      local latest = omp.task(function()
        par.sleep(0.05) -- so that the others queue up
        return 0
      end)
      for _ = 1, 1000 do
        local before = latest
        latest = omp.task(function()
          return before:wait() + 1
        end)
      end
      return latest:wait()
    end
    local length = in_single(12, function()
      return omp.task(chain):wait()
    end)
    assert.equal(1000, length)
  end)

  it("may return a future that leads to many more", function()
    local script = [[
      local omp = par.omp
      local list = omp.parallel(function()
        local latest
        for _ = 1, 30000 do
          local before = latest
          latest = omp.task(function() return before end)
        end
        return latest
      end, { threads = 1 })[1]
      print(list:wait())
      collectgarbage()
      list:close()
    ]]
    local output, code = support.run(script, { prefix = "prlimit --stack=524288" })
    assert.same({ "future (finished)\n", 0 }, { output, code })
  end)

  it("that needs a lock is not run by a thread that holds it and waits for another", function()
    local lock, count = omp.lock(), par.array { 0 }
    local value = in_single(1, function()
      lock:set()
      local first = omp.task(function()
        return 7
      end)
      omp.task(function()
        lock:run(function()
          count[1] = count[1] + 1
        end)
      end)
      local got = first:wait()
      lock:unset()
      return got
    end)
    assert.same({ 7, 1 }, { value, count[1] })
  end)

  it("may be awaited under a lock, behind a task of a thread that wants the lock", function()
    local lock, digits, step = omp.lock(), par.array { 0 }, par.array { 0 }
    omp.parallel(function()
      local me = omp.thread_num()
      local function append()
        digits[1] = digits[1] * 10 + me + 1
      end
      local function await(n)
        while par.atomic.add(step, 1, 0) < n do
          par.sleep(0.001)
        end
      end
      if me == 0 then
        await(1)
        omp.task(append, { writes = digits })
        par.atomic.add(step, 1, 1)
        lock:run(function() end)
      else
        lock:run(function()
          par.atomic.add(step, 1, 1)
          await(2)
          omp.task(append, { writes = digits })
          omp.taskwait()
        end)
      end
    end, { threads = 2 })
    assert.equal(12, digits[1])
  end)

  it("outside a region runs at once, on copies", function()
    local n, a = 5, par.array { 0 }
    local future = omp.task(function()
      a[1] = n
      return n + 1, "x"
    end)
    assert.equal(5, a[1])
    assert.same({ 6, "x" }, { future:wait() })
    assert.equal("future (finished)", tostring(future))
    assert.equal(
      6,
      in_single(2, function()
        return future:wait()
      end)
    )
    future:close()
    fails(function()
      future:wait()
    end, "closed")
  end)

  it("may not change its copies", function()
    fails(function()
      in_single(2, function()
        local found
        omp.task(function()
          found = 1
        end)
        omp.taskwait()
        return found
      end)
    end, "the task at spec/omp_task_spec.lua:", "own copy of found", "return the value")
  end)

  it("refuses bad arguments", function()
    support.fails_each({ omp = omp, f = function() end }, {
      ["omp.task(1)"] = "body: expected a function",
      ["omp.task(f, {read = {}})"] = 'unknown option "read"',
      ["omp.task(f, {reads = {1}})"] = "reads: expected an array, got 1",
      ["omp.task(f, {writes = 1})"] = "writes: expected",
      ["omp.task(f).wait()"] = "as in future:wait()",
    })
  end)
end)

describe("a pipeline", function()
  local function counting(count)
    return par.range(1, count):totable()
  end

  it("gives each item's result, in order", function()
    local results = omp.pipeline({ "a", "b", "c", "d", "e" }, {
      function(value, item, index)
        par.sleep(0.002 * (5 - index))
        return coroutine.wrap(function()
          return value .. item .. index
        end)
      end,
      function(value, item)
        return item ~= "d" and value():upper()
      end,
    }, { threads = 3 })
    assert.same({ "AA1", "BB2", "CC3", false, "EE5" }, results)
    assert.same({}, omp.pipeline({}, { print }))
  end)

  it("gives only the value to a C function or one of parlua's", function()
    assert.same({ math.log(8), math.log(10) }, omp.pipeline({ "8", "10" }, { tonumber, math.log }))
    local picture = par.array({ { 1, 2 }, { 3, 4 } }, "u8")
    local bytes = par.image.encode(picture, "png")
    assert.same({ 10 }, omp.pipeline({ bytes }, { par.image.decode, par.sum }))
  end)

  it("says why a stage cannot share a loop", function()
    fails(function()
      omp.pipeline({ 1 }, {
        function()
          omp.loop(1, 2, function() end)
        end,
      })
    end, "cannot be inside omp.loop or a pipeline's stage")
  end)

  it("overlaps its stages, and keeps an ordered one in order", function()
    local started, order = par.array { 0 }, par.array { 0 }
    omp.pipeline(counting(6), {
      function(i)
        par.atomic.add(started, 1, 1)
        return i
      end,
      function(i)
        while par.atomic.add(started, 1, 0) < math.min(i + 1, 6) do
          par.sleep(0.001)
        end
        omp.ordered(function()
          order[1] = order[1] * 10 + i
        end)
      end,
    }, { threads = 2 })
    assert.equal(123456, order[1])
  end)

  it("holds few items' arrays at a time", function()
    local megabyte = 1 << 20
    local before = par.stats({ reset = true }).bytes_in_use
    local sums = omp.pipeline(counting(100), {
      function(i)
        return par.full(4 * megabyte, i, "u8"):eval()
      end,
      function(a)
        return a:max()
      end,
    }, { threads = 3 })
    assert.same(counting(100), sums)
    assert.is_true(par.stats().bytes_peak - before < 80 * megabyte)
  end)

  it("deals items to several devices, and moves their arrays", function()
    local other = support.devices[#support.devices]
    local _ = other ~= "cpu" or pending "there is only one device"
    local items = {}
    for i = 1, 24 do
      items[i] = { image = par.full(5, i) }
    end
    local results = omp.pipeline(items, {
      function(item)
        return item.image + par.ones(5)
      end,
      function(a)
        return { sum = a * 2, device = a.device }
      end,
    }, { devices = { "cpu", other }, threads = 3 })
    local used = {}
    for i, result in ipairs(results) do
      used[result.device] = true
      assert.same({ "cpu", 10 * (i + 1) }, { result.sum.device, result.sum:sum() })
    end
    assert.same({ cpu = true, [other] = true }, used)
  end)

  it("names the item and the stage that failed", function()
    fails(function()
      omp.pipeline({ "a.png", "b.png" }, {
        tostring,
        function(name)
          assert(name ~= "b.png" or error "bad file")
        end,
      })
    end, "bad file", "in stage 2, with item 2 (b.png)", "stack traceback")
  end)

  it("shows progress on a terminal only", function()
    local script = "par.omp.pipeline({0.06, 0.06, 0.06}, {par.sleep}, {threads = 1, progress = %s})"
    assert.matches(
      "^.*%[#+%.*%] %d/3, %d s left\27%[K\r\27%[K$",
      (support.run(script:format "true"))
    )
    assert.equal("", (support.run(script:format "nil")))
  end)

  it("refuses bad arguments", function()
    support.fails_each({ omp = omp }, {
      ["omp.pipeline('in/*.jpg', {print})"] = "items: expected a list",
      ["omp.pipeline({a = 1}, {print})"] = "no entry 1",
      ["omp.pipeline({1}, {})"] = "stage 1: expected a function, got nil",
      ["omp.pipeline({1}, {print, nil, print})"] = "stages: expected a list",
      ["omp.pipeline({1}, print)"] = "stages: expected a list",
      ["omp.pipeline({1}, {print}, {devices = {'gpu'}})"] = 'got "gpu"',
      ["omp.pipeline({1}, {print}, {devices = {}})"] = "devices: expected",
      ["omp.pipeline({1}, {print}, {progress = 1})"] = "true or false",
      ["omp.pipeline({1}, {print}, {threads = 0})"] = "from 1 to 1024",
    })
  end)
end)
