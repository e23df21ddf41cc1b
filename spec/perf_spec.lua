local json = require "dkjson"
local mpirun = require "spec.mpirun"
local par = require "parlua"
local support = require "spec.support"

local omp, perf = par.omp, par.perf

local function saved(report, ending)
  local path = os.tmpname()
  report:save(path .. ending)
  local file <close> = assert(io.open(path .. ending))
  assert(os.remove(path) and os.remove(path .. ending))
  return file:read "a"
end

--- A second run's rows, as "line kind call count bytes", with lines counted from `fn`'s.
local function listed(fn)
  par.profile(fn)
  local rows = {}
  for _, row in ipairs(par.profile(fn)) do
    if row.kind ~= "transfer" then
      local line = row.line:match "^spec/perf_spec.lua:(%d+)$" - debug.getinfo(fn).linedefined
      rows[#rows + 1] = ("%d %s %s %d %d"):format(line, row.kind, row.call, row.count, row.bytes)
    end
  end
  table.sort(rows)
  return rows
end

describe("par.profile", function()
  support.each_device(function(device)
    it("lists work by the line that made it", function()
      local a, b = par.range(1, 1000):copy(), par.zeros(1000, "f32"):eval()
      local rows = listed(function()
        local squares = a * a
        for _ = 1, 3 do
          a:sum()
        end
        par.parallel_for(1, #b, function(i)
          b[i] = i
        end)
        return squares, a:copy()
      end)
      assert.same({
        "1 map  1 16000",
        "3 reduction sum 3 24024",
        "5 loop parallel_for 1 4000",
        "8 copy copy 1 16000",
      }, rows)
    end)

    it("keeps a compile out of its kernel's time, and gives the share of the limit", function()
      local script = [[
        local a = par.ones(1000):eval()
        for _, row in ipairs(par.profile(function() return a:cbrt() end)) do
          local share = row.share and row.bytes / row.seconds / par.perf.bandwidth() / row.share
          print(row.kind, row.device, share)
        end]]
      local output =
        support.run(script, { env = { PARLUA_CACHE = "/dev/null", PARLUA_DEVICE = device } })
      assert.equal(("compile\tnil\tnil\nmap\t%s\t1.0\n"):format(device), output)
    end)

    it("writes a track for each thread and stream", function()
      local a, stream = par.ones(100):eval(), par.cuda.stream()
      local report = par.profile(function()
        stream:run(function()
          a:assign(a + 1)
        end)
        omp.parallel(function()
          par.ones(10, "f64", "cpu"):sum()
        end, { threads = 2 })
      end)
      local names, counts = {}, {}
      for _, event in ipairs(json.decode(saved(report, ".json")).traceEvents) do
        if event.name == "thread_name" then
          names[event.tid] = event.args.name
        elseif event.cat == "map" or event.cat == "reduction" then
          assert.is_true(event.ts >= 0 and event.ts + event.dur <= report.seconds * 1e6 + 100)
          counts[event.cat .. " on " .. names[event.tid]:gsub("stream %d+", "stream")] = true
        end
      end
      assert.is_true(counts["reduction on thread 0"] and counts["reduction on thread 1"])
      assert.is_true(
        counts[device:find "^cuda" and "map on " .. device .. ", stream" or "map on thread 0"]
      )
    end)
  end)

  for _, threads in ipairs { 1, 4 } do
    it(("finds the tasks' critical path on %d threads"):format(threads), function()
      local a, b = par.zeros(4, "f64", "cpu"), par.zeros(4, "f64", "cpu")
      local took = par.zeros(7, "f64", "cpu")
      local function nap(k, seconds)
        return function()
          local start = omp.wtime()
          par.sleep(seconds)
          took[k] = omp.wtime() - start
        end
      end
      local tasks = par.profile(function()
        omp.parallel(function()
          omp.single(function()
            omp.task(nap(1, 0.05), { writes = a })
            omp.task(nap(2, 0.05), { writes = b }):wait()
            omp.task(nap(3, 0.1), { reads = a })
            omp.task(nap(4, 0.05), { reads = a })
          end)
          omp.single(function()
            omp.task(function()
              local first = omp.task(nap(5, 0.1))
              nap(6, 0.05)()
              first:wait()
              nap(7, 0.05)()
            end)
          end)
        end, { threads = threads })
      end).tasks
      local max = math.max
      local path = max(took[1], took[2]) + max(took[3], took[4]) + max(took[5], took[6]) + took[7]
      assert.equal(6, tasks.count)
      -- The tasks took at least what they measured, and less than if any more had been chained.
      assert.is_true(tasks.work >= took:sum() and tasks.critical_path >= path)
      assert.is_true(tasks.critical_path - path <= tasks.work - took:sum() + 1e-9)
    end)
  end

  it("does not chain tasks whose arrays only had the same address", function()
    local report = par.profile(function()
      omp.parallel(function()
        for _ = 1, 20 do
          local own <close> = par.zeros(4, "f64", "cpu"):eval()
          omp.task(function()
            par.sleep(0.02)
          end, { writes = own })
          collectgarbage()
        end
      end, { threads = 1 })
    end)
    assert.is_true(report.tasks.critical_path < report.tasks.work / 2)
  end)

  it("finds the earlier tasks that clash with one, without looking at them all", function()
    local program = os.tmpname()
    finally(function()
      os.remove(program)
    end)
    local command = "${CC:-cc} -std=c23 -D_GNU_SOURCE -Icsrc -o %s spec/fixtures/history.c "
      .. "csrc/region/history.c csrc/core/hash.c csrc/core/layout.c csrc/core/status.c -lm && %s"
    local pipe <close> = assert(io.popen(command:format(program, program)))
    assert.equal("0 wrong, 0 comparisons\n", pipe:read "a")
  end)

  it("counts work beyond what its trace keeps", function()
    local a = par.zeros(1, "f64", "cpu"):eval()
    local report = par.profile(function()
      for _ = 1, 200100 do
        a:assign(0)
      end
    end)
    assert.same({ 200100, 200000 }, { report[1].count, #report.spans })
  end)

  it("keeps a script's name as text", function()
    local fn = load("local a = ... return function() return a + 1 end", '=<b>"x"&\\\255')
    local report = par.profile(fn(par.ones(4, "f64", "cpu"):eval()))
    assert.matches('<b>"x"&\\\255:1 +map +cpu +1 ', tostring(report))
    assert.matches('>&lt;b&gt;"x"&amp;\\?:1 map on cpu<', saved(report, ".svg"), 1, true)
    local events = json.decode(saved(report, ".json")).traceEvents
    assert.equal('<b>"x"&\\?:1', events[#events].args.line)
  end)

  it("gives back the memory with which it measured the limit", function()
    local script = [[
      par.perf.bandwidth "cpu"
      assert(par.stats().bytes_peak + par.stats().bytes_moved == 0)
      print(io.open("/proc/self/status"):read("a"):match "VmRSS:%s*(%d+)")]]
    local output = support.run(script, { env = { ASAN_OPTIONS = "quarantine_size_mb=1" } })
    assert.is_true(tonumber(output) < 256 * 1024, output)
  end)

  it("numbers the trace's threads in their order", function()
    local report = par.profile(function()
      omp.parallel(function()
        par.sleep(0.01 * (3 - omp.thread_num()))
      end, { threads = 3 })
    end)
    local tracks = {}
    for _, event in ipairs(json.decode(saved(report, ".json")).traceEvents) do
      tracks[event.args.name or ""] = event.tid
    end
    assert.is_true(tracks["thread 0"] < tracks["thread 1"])
    assert.is_true(tracks["thread 1"] < tracks["thread 2"])
  end)

  it("traces each stage of a pipeline, for each item", function()
    local report = par.profile(function()
      omp.pipeline({ 0.01, 0.01, 0.01 }, { math.abs, par.sleep }, { threads = 2 })
    end)
    local counts = {}
    for _, event in ipairs(json.decode(saved(report, ".json")).traceEvents) do
      if event.cat == "stage" then
        counts[event.name] = (counts[event.name] or 0) + 1
        assert.is_true(event.name == "stage 1" or event.dur >= 10000)
      end
    end
    assert.same({ { ["stage 1"] = 3, ["stage 2"] = 3 }, 0 }, { counts, #report })
  end)

  it("passes an error on, and works afterwards", function()
    assert.same({ false, "boom" }, { pcall(par.profile, load 'error("boom", 0)') })
    assert.matches("^no kernel, copy or message\n", tostring(par.profile(function() end)))
  end)

  it("has the messages of all ranks", function()
    local _ = package.searchpath("parlua.mpi_core", package.cpath) or pending "built without MPI"
    local script = [[
      local world = par.mpi.world
      local send = world.send
      local report = par.profile(function()
        if world.rank == 0 then world:send(par.zeros(100, "f32", "cpu"), 1)
        else world:irecv(0):wait() end
      end, { ranks = world })
      local bytes = { [0] = 0, 0 }
      for _, row in ipairs(report) do
        bytes[row.rank] = bytes[row.rank] + (row.kind == "message" and row.bytes or 0)
      end
      assert(world.send == send)
      print(bytes[0] .. " " .. bytes[1])]]
    assert.equal("400 400\n400 400\n", (support.run(script, { prefix = mpirun(2) })))
  end)

  it("has the tasks of all ranks", function()
    local _ = package.searchpath("parlua.mpi_core", package.cpath) or pending "built without MPI"
    local script = [[
      local rank = par.mpi.world.rank
      print(par.profile(function()
        par.omp.parallel(function()
          for _ = 1, 3 * rank do par.omp.task(function() end) end
        end, { threads = 1 })
      end, { ranks = par.mpi.world }).tasks.count)]]
    assert.equal("3\n3\n", (support.run(script, { prefix = mpirun(2) })))
  end)
end)

it("par.time calls a function that sends messages equally often on every rank", function()
  local _ = package.searchpath("parlua.mpi_core", package.cpath) or pending "built without MPI"
  local script = [[
    local calls = 0
    local function pass()
      local world = par.mpi.world
      calls = calls + 1
      if world.rank == 0 then world:send(1, 1) else world:recv(0) par.sleep(0.02) end
    end
    par.time(pass) -- which starts MPI
    par.time(pass)
    par.profile(function() par.time(pass) end)
    print(calls)]]
  assert.equal("48\n48\n", (support.run(script, { prefix = mpirun(2) })))
end)

describe("the models", function()
  --- Calls `fn` with par.time giving what the timed function returns, so the answer is known.
  local function with_exact_times(fn)
    local time = par.time
    par.time = function(timed)
      return timed()
    end
    local succeeds, result = pcall(fn)
    par.time = time
    return assert(succeeds, result) and result
  end

  it("give Amdahl's law", function()
    assert.near(6.4, perf.amdahl(0.9, 16), 1e-12)
    assert.near(10, perf.amdahl(0.9, math.huge), 1e-12)
  end)

  it("find a serial fraction, and predict from it", function()
    local before = omp.max_threads()
    local report = with_exact_times(function()
      return perf.scaling(function()
        return 0.2 + 1.8 / omp.max_threads()
      end, { threads = { 9, 2, 4 } })
    end)
    assert.equal(before, omp.max_threads())
    assert.near(0.1, report.serial, 1e-12)
    assert.near(0.3, report:predict(18), 1e-12)
    assert.equal(
      "threads    time  speed-up  efficiency\n"
        .. "      1     2 s      1.00        100%  ██▎\n"
        .. "      2   1.1 s      1.82         91%  ████\n"
        .. "      4  650 ms      3.08         77%  ██████▉\n"
        .. "      9  400 ms      5.00         56%  ███████████▏\n"
        .. "serial fraction 10.0%, so the speed-up's limit is 10",
      tostring(report)
    )
    assert.equal(4 + 1, select(2, saved(report, ".svg"):gsub("<circle", "")))
  end)

  it("claim no serial fraction from one thread", function()
    local report = perf.scaling(os.time, { threads = { 1 } })
    assert.is_nil(report.serial)
    assert.matches("\none thread cannot show the serial fraction", tostring(report))
    assert.matches("<circle", saved(report, ".svg"))
    support.fails(function()
      report:predict(8)
    end, "predict: one thread cannot show")
  end)

  it("find r_inf and n_half, and predict from them", function()
    local report = with_exact_times(function()
      return perf.hockney(function(n, startup)
        return startup + n / 1e9
      end, { 10, 1e3, 1e5, 1e7 }, {
        setup = function()
          return 5e-6
        end,
      })
    end)
    assert.near(1, report.r_inf / 1e9, 0.01)
    assert.near(1, report.n_half / 5000, 0.01)
    assert.near(1, report:predict(1e9), 0.01)
    assert.equal(4 + 1, select(2, saved(report, ".svg"):gsub("<circle", "")))
  end)

  it("say when the size does not matter", function()
    local report = with_exact_times(function()
      return perf.hockney(function()
        return 0.002
      end, { 1, 2 })
    end)
    assert.matches("start%-up 2 ms; the time does not grow", tostring(report))
  end)

  it("refuse bad arguments", function()
    local function f() end
    support.fails_each({ perf = perf, f = f, report = par.profile(f) }, {
      ["perf.amdahl(1.5, 2)"] = "from 0 to 1",
      ["perf.amdahl(0.5, 0)"] = "above 0",
      ["perf.scaling(1)"] = "scaling: expected a function",
      ["perf.scaling(f, {threads = 4})"] = "threads: expected a list",
      ["perf.scaling(f, {thread = {}})"] = 'unknown option "thread"',
      ["perf.hockney(f, {5, 5})"] = "2 or more different numbers",
      ["perf.hockney(f, {1, 1 / 0})"] = "above 0",
      ["perf.hockney(nil, {1, 2})"] = "expected a function",
      ["perf.bandwidth 'gpu'"] = 'got "gpu"',
      ["par.profile()"] = "expected a function",
      ["par.profile(f, {ranks = true})"] = "a communicator",
      ["par.profile(function() par.profile(f) end)"] = "another profile",
      ["report:save 'plot.png'"] = "ends in .svg or .json",
      ["report.save 'plot.svg'"] = "as in report:save",
      ["report:save '/no/such/folder/plot.svg'"] = "/no/such/folder",
    })
  end)
end)
