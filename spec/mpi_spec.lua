local build = require "spec.c_module"
local mpirun = require "spec.mpirun"
local support = require "spec.support"

local MPICC = "${MPICC:-mpicc}"

local function count(text, output)
  return select(2, output:gsub(text, ""))
end

local function run(script, prefix, env)
  local output, code = support.run(script, { prefix = prefix, env = env })
  assert.equal(0, code, output)
  return output
end

local function remove_later(path)
  finally(function()
    os.remove(path)
  end)
  return path
end

describe("par.mpi", function()
  it("says what to install where it was left out", function()
    local output = support.run [[
      package.cpath = ""
      print(par.mpi.world)
    ]]
    assert.matches(":2: parlua has no MPI: install Open MPI", output)
  end)

  if not package.searchpath("parlua.mpi_core", package.cpath) then
    pending "parlua was built without MPI"
    return
  end

  local function check_all(ranks, options, prelude, devices)
    local mark = os.tmpname()
    os.remove(mark)
    local env = { MARK = mark, DEVICES = devices or table.concat(support.devices, " ") }
    local script = (prelude or "") .. 'dofile "spec/fixtures/mpi/all.lua"'
    local output, code = support.run(script, { prefix = mpirun(ranks, options), env = env })
    os.remove(mark)
    assert.equal(0, code, output)
    assert.equal(ranks, count("passed on communicator %(rank %d of " .. ranks, output), output)
  end

  for _, ranks in ipairs { 1, 2, 3, 5 } do
    it(("makes every call, in a job of %d"):format(ranks), function()
      check_all(ranks)
    end)
  end

  it("makes every call over TCP", function()
    check_all(3, "--mca pml ob1 --mca btl tcp,self --mca btl_tcp_if_include lo", "", "cpu")
  end)

  it("makes every call with a GPU's own addresses, where MPI takes those", function()
    local path = remove_later(build("mpi/cuda_aware", "cc"))
    check_all(2, "", ('assert(package.loadlib(%q, "*"))'):format(path), "emu")
  end)

  it("is one rank without mpirun", function()
    assert.equal("0\t1\n", run("print(par.mpi.world.rank, par.mpi.world.size)", mpirun()))
  end)

  it("works with a C rank in the same job", function()
    local peer = remove_later(os.tmpname())
    assert(os.execute(("%s -o %s spec/fixtures/mpi/peer.c"):format(MPICC, peer)))
    local lua = ("%s spec/fixtures/mpi/mixed.lua"):format(os.getenv "LUA" or "lua5.4")
    -- The C program ignores the arguments that follow it.
    local output = run("", ("%s %s : -np 1 %s"):format(mpirun(2), lua, peer))
    assert.same({ 2, 1 }, { count("Lua passed", output), count("C passed", output) })
  end)

  it("moves more than 2 GiB", function()
    local memory <close> = assert(io.open "/proc/meminfo")
    if tonumber(memory:read("a"):match "MemAvailable:%s*(%d+)") < 7 << 20 then
      pending "it needs 7 GiB of free memory"
    end
    assert.equal(2, count("passed", run('dofile "spec/fixtures/mpi/huge.lua"', mpirun(2))))
  end)

  it("frees the arrays that it has received", function()
    local script = [[
      local world, a = par.mpi.world, par.ones(1 << 19, "f64", "cpu")
      par.use "cpu"
      for _ = 1, 100 do
        world:sendrecv(a, 1 - world.rank)
        world:allreduce(a, "sum")
      end
      assert(par.stats().bytes_peak < 100 << 20, par.stats().bytes_peak)
    ]]
    run(script, mpirun(2))
  end)

  for failure, expected in pairs {
    ['error "a fault"'] = { 1, "a fault\nstack traceback:" },
    ["os.exit(7)"] = { 7 },
    ["world:abort(3)"] = { 3 },
  } do
    it(("ends the job at %s on one rank"):format(failure), function()
      local script = [[
        local world = par.mpi.world
        local request = world:irecv()
        if world.rank == 1 then %s end
        request:wait()
      ]]
      local output, code = support.run(script:format(failure), { prefix = mpirun(2) })
      assert.equal(expected[1], code, output)
      assert.matches("rank 1 of 2 ends the job with status " .. code, output)
      assert.matches(expected[2] or "", output)
    end)
  end

  describe("names a rank that has ended", function()
    local OPTIONS = "--mca mpi_yield_when_idle 1" -- other specs share the cores

    it("in the error of a message that waits for it", function()
      local output = run('dofile "spec/fixtures/mpi/forsaken.lua"', mpirun(3, OPTIONS))
      assert.equal(2, count("passed", output), output)
    end)

    for call, place in pairs {
      ["print(d:sum())"] = ":2: ",
      ["world:barrier()"] = ":2: ",
      ['world:iallreduce(1, "sum")'] = "unfinished, and ",
    } do
      it(("without %s, and ends the job"):format(call), function()
        local script = [[local world = par.mpi.world; local d = world:zeros(6, "f64", "cpu")
          if world.rank < 2 then %s end]]
        local output, code = support.run(script:format(call), { prefix = mpirun(3, OPTIONS) })
        assert.equal(1, code, output)
        assert.matches(place .. "this would wait for ever: rank 2 has ended without", output)
      end)
    end

    it("only if it has not made the call", function()
      local script = [[
        local world = par.mpi.world
        if world.rank == 1 then os.execute "sleep 1" end
        local a = par.ones(1, "f64", "cpu")
        world:reduce(a, "sum", 0, { out = a, check = false })
        if world.rank == 0 then print("sum", a[1]) end
      ]]
      assert.matches("sum\t3.0", run(script, mpirun(3, OPTIONS)))
    end)
  end)

  describe("ranks in different collectives", function()
    local function meet(script)
      script = 'local world = par.mpi.world; local d = world:zeros(6, "f64", "cpu")\n' .. script
      return support.run(script, { prefix = mpirun(3, "--mca mpi_yield_when_idle 1") })
    end

    for _, call in ipairs { "print(d:sum())", "world:bcast(1)" } do
      it(("end the job, with %s and a barrier"):format(call), function()
        local output, code = meet(("if world.rank == 0 then %s end world:barrier()"):format(call))
        assert.equal(1, code, output)
        assert.matches(
          ":2: this would wait for ever: rank %d waits for this one in another",
          output
        )
      end)
    end

    it("go on, if they only wait for a slow one", function()
      local output, code = meet [[
        local pair = world:split(world.rank == 0 and 0 or 1)
        for _ = 1, 2 do
          if world.rank == 2 then os.execute "sleep 0.8" end
          pair:barrier()
          world:allreduce(1, "sum")
        end
      ]]
      assert.equal(0, code, output)
    end)
  end)

  it("delivers what a rank has sent before it ends", function()
    local script = [[
      local world = par.mpi.world
      world:iallreduce(par.ones(100000), "sum")
      if world.rank == 0 then
        world:isend(par.ones(100000), 1)
      else
        os.execute "sleep 0.2"
        print(world:recv():sum())
      end
    ]]
    assert.matches("100000.0\n", run(script, mpirun(2), { PARLUA_DEVICE = "cpu" }))
  end)

  describe("shares the cores", function()
    -- Gives each rank's CPUs and count of threads.
    local function shares(ranks, options, variables)
      local script = [[
        local world, cpus = par.mpi.world, {}
        local list = io.open("/proc/self/status"):read("a"):match "Cpus_allowed_list:%s*(%S+)"
        for first, last in list:gmatch "(%d+)%-?(%d*)" do
          for cpu = tonumber(first), tonumber(last) or tonumber(first) do cpus[#cpus + 1] = cpu end
        end
        cpus[#cpus + 1] = "threads = " .. par.omp.max_threads()
        local all = world:gather("{" .. table.concat(cpus, ",") .. "}")
        if all then print("return " .. table.concat(all, ",")) end
      ]]
      local prefix = ("env -u OMP_NUM_THREADS %s %s"):format(
        variables or "",
        mpirun(ranks, options)
      )
      return assert(load(run(script, prefix):match "return [^\n]*"))()
    end

    local all
    setup(function()
      all = shares()
    end)

    it("so that one rank has them all", function()
      assert.same(all, shares(1))
    end)

    it("so that two ranks have half each", function()
      if #all < 2 then
        pending "it needs two cores"
      end
      local a, b = shares(2)
      assert.same({ #all // 2, #all // 2, #all // 2 }, { #a, a.threads, b.threads })
      local joined = table.move(b, 1, #b, #a + 1, { table.unpack(a) })
      table.sort(joined)
      assert.same({ table.unpack(all) }, joined)
    end)

    it("unless the user binds the ranks, or counts the threads", function()
      local bound = shares(1, "--bind-to hwthread")
      assert.same({ 1, 1 }, { #bound, bound.threads })
      local free = shares(2, "--bind-to none")
      assert.same({ #all, math.max(1, #all // 2) }, { #free, free.threads })
      assert.equal(3, shares(2, "", "OMP_NUM_THREADS=3").threads)
    end)
  end)

  it("reports the launcher of another MPI", function()
    local output, code =
      support.run("print(par.mpi.world)", { prefix = mpirun(), env = { PMI_SIZE = 4 } })
    assert.equal(1, code)
    assert.matches(":1: expected 4 ranks, as PMI_SIZE says.*Use the mpirun of Open MPI", output)
  end)

  it("leaves MPI to a host that started it", function()
    -- Starting or finalising a second time would be fatal.
    local script = [[
      local mpi = par.mpi
      local host = package.loadlib(%q, "luaopen_mpi_host")()
      host.init()
      assert(mpi.world:allreduce(1, "sum") == 2 and host.errors_are_fatal())
      host.finalize()
      print(pcall(mpi.world.barrier, mpi.world))
    ]]
    local path = remove_later(build("mpi/host", MPICC))
    assert.matches("has been finalised", run(script:format(path), mpirun(2)))
  end)
end)
