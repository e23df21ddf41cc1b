local build = require "spec.c_module"
local support = require "spec.support"

-- Open MPI leaks from plug-ins that it has unloaded, which no suppression can name.
local ALONE = "env LSAN_OPTIONS=detect_leaks=0 timeout 120"

local function mpirun(ranks)
  local as_root = os.execute '[ "$(id -u)" = 0 ]'
    and "OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1"
  return ("env %s %s mpirun --oversubscribe -np %d"):format(as_root or "", ALONE, ranks)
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

  local function check_allreduce(ranks, prefix)
    local mark = os.tmpname()
    os.remove(mark)
    local env = { MARK = mark, DEVICES = table.concat(support.devices, " ") }
    local output, code =
      support.run('dofile "spec/fixtures/mpi/all.lua"', { prefix = prefix, env = env })
    os.remove(mark)
    assert.equal(0, code, output)
    for rank = 0, ranks - 1 do
      assert.matches(
        ("passed on communicator (rank %d of %d)"):format(rank, ranks),
        output,
        1,
        true
      )
    end
  end

  it("is one rank without mpirun", function()
    check_allreduce(1, ALONE)
  end)

  it("reduces over three ranks", function()
    check_allreduce(3, mpirun(3))
  end)

  it("ends the job when one rank fails", function()
    for failure, status in pairs { ['error "a fault"'] = 1, ['print "a fault" os.exit(7)'] = 7 } do
      local output, code = support.run(
        ([[
        local world = par.mpi.world
        if world.rank == 1 then %s end
        world:barrier()
      ]]):format(failure),
        { prefix = mpirun(2) }
      )
      assert.equal(status, code, output)
      assert.matches("a fault", output)
    end
  end)

  it("leaves MPI to a host that started it", function()
    local path = build("mpi_host", "${MPICC:-mpicc}")
    -- Starting or finalising a second time would be fatal.
    local output, code = support.run(
      ([[
      local mpi = par.mpi
      local host = package.loadlib(%q, "luaopen_mpi_host")()
      host.init()
      assert(mpi.world:allreduce(1, "sum") == 2 and host.errors_are_fatal())
      host.finalize()
      print(pcall(mpi.world.barrier, mpi.world))
    ]]):format(path),
      { prefix = mpirun(2) }
    )
    os.remove(path)
    assert.equal(0, code, output)
    assert.matches("has been finalised", output)
  end)
end)
