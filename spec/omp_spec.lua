-- Regions and their constructs. omp_values_spec has what crosses into them.
local par = require "parlua"
local support = require "spec.support"

local omp, fails = par.omp, support.fails

local function counting(first, last)
  local list = {}
  for i = first, last do
    list[#list + 1] = i
  end
  return list
end

local function repeated(value, count)
  local list = {}
  for i = 1, count do
    list[i] = value
  end
  return list
end

before_each(function()
  par.use "cpu"
end)

for _, threads in ipairs { 1, 4, 3 * omp.num_procs() + 1 } do
  local team = { threads = threads }

  describe(("a team of %d"):format(threads), function()
    it("lists each thread's value", function()
      assert.same(counting(0, threads - 1), omp.parallel(omp.thread_num, team))
      assert.same(repeated(threads, threads), omp.parallel(omp.num_threads, team))
      assert.same(repeated(threads > 1, threads), omp.parallel(omp.in_parallel, team))
      assert.same({}, omp.parallel(function() end, team))
    end)

    it("holds all at a barrier until all have come", function()
      local marks = par.zeros(threads, "i64")
      local sums = omp.parallel(function()
        local seen = {}
        for round = 1, 30 do
          marks[omp.thread_num() + 1] = round
          omp.barrier()
          seen[round] = marks:sum() // threads
          omp.barrier()
        end
        return seen
      end, team)
      assert.same(repeated(counting(1, 30), threads), sums)
    end)

    it("lets one thread at a time into a critical section", function()
      local shared = par.array({ 1 }, "f64")
      omp.parallel(function()
        omp.critical(function()
          local old = shared[1]
          par.sleep(0.001)
          shared[1] = old * 2
        end)
      end, team)
      assert.equal(2 ^ threads, shared[1])
    end)

    it("loses no update under a lock or an atomic", function()
      local lock, counts = omp.lock(), par.zeros(4, "i64")
      omp.parallel(function()
        for _ = 1, 200 do
          lock:set()
          counts[1] = counts[1] + 1
          lock:unset()
          lock:run(function()
            counts[2] = counts[2] + 1
          end)
          while not lock:test() do
            par.sleep(1e-5)
          end
          counts[3] = counts[3] + 1
          lock:unset()
          par.atomic.add(counts, 4, 1)
        end
      end, team)
      assert.same(repeated(200 * threads, 4), counts:totable())
    end)

    it("runs single once, and gives all its results", function()
      local runs = par.array { 0 }
      local results = omp.parallel(function()
        for _ = 1, 50 do
          omp.single(function()
            par.atomic.add(runs, 1, 1)
          end, { nowait = true })
        end
        return table.pack(omp.single(function()
          return par.atomic.add(runs, 1, 1) >= 0, nil, { "x" }
        end))
      end, team)
      assert.equal(51, runs[1])
      assert.same(repeated({ true, nil, { "x" }, n = 3 }, threads), results)
    end)

    it("runs master on thread 0, and each section once", function()
      local runs = par.zeros(3, "i64")
      local function section(k)
        return function()
          par.atomic.add(runs, k, 1)
          return k ~= 2 and k * 10 or nil
        end
      end
      local results = omp.parallel(function()
        return {
          master = omp.master(omp.thread_num),
          omp.sections(section(1), section(2), section(3)),
        }
      end, team)
      local expected = repeated({ 10, nil, 30 }, threads)
      expected[1] = { 10, nil, 30, master = 0 }
      assert.same(expected, results)
      assert.same({ 1, 1, 1 }, runs:totable())
    end)

    for _, schedule in ipairs { "static", "dynamic", "guided", "runtime" } do
      it(("does each iteration of a %s loop once"):format(schedule), function()
        local runs, grid = par.zeros(1000, "i64"), par.zeros({ 7, 9 }, "i64")
        omp.parallel(function()
          for _, chunk in ipairs(schedule == "runtime" and { false, false } or { false, 7 }) do
            omp.loop(999, 1, -2, function(i)
              runs[i] = runs[i] + i
            end, { schedule = schedule, chunk = chunk or nil })
          end
          omp.loop({ 7, 9 }, function(r, c)
            grid[r][c] = grid[r][c] + 10 * r + c
          end, { schedule = schedule, nowait = true })
          omp.loop(1, 0, function(i)
            runs[i] = -1
          end)
        end, team)
        local i = par.range(1, 1000)
        assert.same((i % 2 * 2 * i):totable(), runs:totable())
        assert.same(
          (par.range(10, 70, 10):reshape { 7, 1 } + par.range(1, 9)):totable(),
          grid:totable()
        )
      end)

      it(("keeps the order of a %s ordered loop"):format(schedule), function()
        local order, at = par.zeros(40, "i64"), par.array { 0 }
        omp.parallel(function()
          omp.loop(1, 60, function(i)
            par.sleep(math.random() * 1e-4)
            if i % 3 ~= 0 then
              omp.ordered(function()
                at[1] = at[1] + 1
                order[at[1]] = tonumber(tostring(i))
              end)
            end
          end, { ordered = true, schedule = schedule })
        end, team)
        local i = par.range(1, 60)
        assert.same(i[(i % 3):ne(0)]:totable(), order:totable())
      end)
    end

    it("gives a loop's reductions to every thread and to the caller", function()
      local x = par.array { 3, 9, 1, 9, 1, 4 }
      local sum, best, at, last, product = 100, math.huge, 0, 0, 1
      local function report()
        return { sum, best, at, last, product }
      end
      local seen = omp.parallel(function()
        local own = 0
        for _ = 1, 2 do
          omp.loop(1, #x, function(i)
            sum, own = sum + x[i], own + 1
            product = product * 2
            if x[i] < best then
              best, at = x[i], i
            end
            last = i * 2
          end, { lastprivate = { "last" }, schedule = "dynamic", nowait = true })
        end
        return { own, report() }
      end, team)
      assert.same({ 154, 1, 3, 12, 4096 }, report())
      assert.same(repeated({ 12, report() }, threads), seen)
    end)

    it("loses nothing when long loops add to one small array", function()
      local bins, n = par.zeros(8, "i32"), 3000000
      omp.parallel(function()
        omp.loop(1, n, function(i)
          bins[i % 8 + 1] = bins[i % 8 + 1] + 1
        end)
        par.parallel_for(1, n, function(i)
          par.atomic.add(bins, i % 8 + 1, 1)
        end)
      end, team)
      assert.same(repeated(n // 8 * (1 + threads), 8), bins:totable())
    end)

    it("runs a nested region on one thread", function()
      local results = omp.parallel(function()
        local outer = omp.thread_num()
        local inner = omp.parallel(function()
          omp.barrier()
          return { outer, omp.thread_num(), omp.num_threads() }
        end, { threads = 4 })
        assert(omp.thread_num() == outer)
        return inner
      end, team)
      for k = 1, threads do
        assert.same({ { k - 1, 0, 1 } }, results[k])
      end
    end)
  end)
end

describe("a loop's schedule", function()
  local function owners(n, options)
    local owner = par.zeros(n, "i64")
    omp.parallel(function()
      omp.loop(1, n, function(i)
        owner[i] = omp.thread_num()
      end, options)
    end, { threads = 4 })
    return table.concat(owner:totable(), " ")
  end

  it("deals static chunks in turn", function()
    local classic = "0 0 0 1 1 1 2 2 2 3 3 3 0 0 0 1 1 1"
    assert.equal(classic, owners(18, { schedule = "static", chunk = 3 }))
    assert.equal("0 0 0 1 1 1 2 2 3 3", owners(10))
  end)

  it("follows omp.set_schedule", function()
    local kind, chunk = omp.schedule()
    finally(function()
      omp.set_schedule(kind, chunk)
    end)
    omp.set_schedule("static", 2)
    assert.same({ "static", 2 }, { omp.schedule() })
    assert.equal("0 0 1 1 2 2 3 3 0 0", owners(10, { schedule = "runtime" }))
  end)

  it("follows OMP_SCHEDULE and OMP_NUM_THREADS", function()
    local script = [[
      local omp, owner = par.omp, par.zeros(8, "i64", "cpu")
      omp.parallel(function()
        omp.loop(1, 8, function(i) owner[i] = omp.thread_num() end, { schedule = "runtime" })
      end)
      print(omp.max_threads(), table.concat(owner:totable(), " "))]]
    local output = support.run(script, { env = { OMP_SCHEDULE = "static,2", OMP_NUM_THREADS = 3 } })
    assert.equal("3\t0 0 1 1 2 2 0 0\n", output)
  end)

  it("lets a thread go on with nowait", function()
    local passed = par.array { 0 }
    omp.parallel(function()
      omp.loop(1, 2, function(i)
        while i == 2 and par.atomic.add(passed, 1, 0) == 0 do
          par.sleep(0.001)
        end
      end, { ordered = true, nowait = true })
      par.atomic.add(passed, 1, 1)
    end, { threads = 2 })
    assert.equal(2, passed[1])
  end)
end)

describe("the routines", function()
  it("set the size of later teams", function()
    local before = omp.max_threads()
    finally(function()
      omp.set_num_threads(before)
      omp.set_dynamic(false)
    end)
    omp.set_num_threads(5)
    assert.equal(5, #omp.parallel(omp.thread_num))
    assert.equal(1, #omp.parallel(omp.thread_num, { threads = 4, when = false }))
    omp.set_dynamic(true)
    assert.is_true(omp.dynamic())
    local sizes = omp.parallel(function()
      omp.barrier()
      return omp.num_threads()
    end, { threads = 4 * omp.num_procs() })
    assert.same(repeated(#sizes, #sizes), sizes)
  end)

  it("sleep for the time given", function()
    local start = omp.wtime()
    par.sleep(0.03)
    assert.is_true(omp.wtime() - start >= 0.03 - omp.wtick())
  end)
end)

describe("outside a region", function()
  it("the caller is a team of one", function()
    local sum, order = 0, {}
    omp.barrier()
    omp.taskwait()
    omp.loop(1, 4, function(i)
      sum = sum + i * omp.num_threads()
    end)
    omp.loop({ 2, 2 }, function(r, c)
      omp.ordered(function()
        order[#order + 1] = r .. c
      end)
    end, { ordered = true })
    assert.same({ 10, { "11", "12", "21", "22" } }, { sum, order })
    local function two()
      return 1, 2
    end
    for _, construct in ipairs { omp.single, omp.master, omp.critical } do
      assert.same({ 1, 2 }, { construct(two) })
    end
    assert.same({ 1, 2 }, { omp.critical("name", two) })
  end)

  it("sections start one", function()
    local there = par.zeros(2, "i64")
    local function meet(k)
      return function()
        par.atomic.add(there, k, 1)
        while par.atomic.add(there, 3 - k, 0) == 0 do
          par.sleep(0.001)
        end
        return k
      end
    end
    assert.same({ 1, 2 }, { omp.sections(meet(1), meet(2), { threads = 2 }) })
  end)
end)

describe("print", function()
  it("keeps lines whole", function()
    local output = support.run [[
      par.omp.parallel(function()
        for i = 1, 300 do print("a", i, "b") end
        par.omp.loop(1, 300, function(i) print("a", i, "b") end)
      end, { threads = 6 })]]
    assert.same({ "", 7 * 300 }, { output:gsub("a\t%d+\tb\n", "") })
  end)
end)

describe("a construct in a compiled loop", function()
  it("is refused, with what to write instead", function()
    support.fails(function()
      omp.loop(1, 4, function()
        omp.critical(print)
      end)
    end, "cannot compile a call of 'omp.critical'", "par.atomic", "ordered = true")
  end)
end)

describe("bad arguments", function()
  it("are refused", function()
    support.fails_each({ omp = omp, f = function() end }, {
      ["omp.parallel(1)"] = "body: expected a function, got 1",
      ["omp.parallel(f, {threads = 0})"] = "threads: expected a number from 1 to 1024, got 0",
      ["omp.parallel(f, {thread = 2})"] = 'unknown option "thread"',
      ["omp.parallel(f, {when = 1})"] = "when: expected true or false",
      ["omp.loop(1, 2, f, {threads = 2})"] = 'unknown option "threads"',
      ["omp.loop(1, 2, f, {ordered = true, float = 'f32'})"] = "are for compiled loops",
      ["omp.ordered(f)"] = "ordered = true",
      ["omp.sections()"] = "section: expected a function, got nothing",
      ["omp.sections(f, 2)"] = "section: expected a function, got 2",
      ["omp.critical(f, 'name')"] = "expected the name first",
      ["omp.critical('name')"] = "body: expected a function",
      ["omp.lock():unset()"] = "got one that is not set",
      ["omp.lock().set()"] = "as in lock:set()",
      ["local l = omp.lock() l:set() l:set()"] = "would wait for ever",
      ["local l = omp.lock() l:close() l:test()"] = "the lock has been closed",
      ["omp.set_num_threads(0)"] = "from 1 to 1024",
      ["omp.set_dynamic(1)"] = "true or false",
      ["omp.set_schedule('runtime')"] = 'got "runtime"',
      ["par.sleep(-1)"] = "0 or more",
      ["par.sleep(0/0)"] = "0 or more",
    })
  end)

  it("include GPU arrays in a shared loop", function()
    local works, a = pcall(par.zeros, 4, "f64", "emu")
    local _ = works or pending "built without the emulator"
    fails(function()
      omp.parallel(function()
        omp.loop(1, 4, function(i)
          a[i] = i
        end)
      end)
    end, 'write par.use "cpu"')
  end)
end)
