local mpirun = require "spec.mpirun"
local support = require "spec.support"

--- Runs `parlua` with the input, and gives its output, its errors and its status.
local function parlua(arguments, input, env)
  local errors = os.tmpname()
  local command = ("printf %%s %s | %s env %s parlua %s 2>%s"):format(
    support.quote(input or ""),
    (mpirun(1):gsub("mpirun.*", "")),
    env or "",
    arguments,
    errors
  )
  local pipe = assert(io.popen(command))
  local output, status = pipe:read "a", select(3, pipe:close())
  local file <close> = assert(io.open(errors))
  os.remove(errors)
  return output, file:read "a", status
end

describe("parlua", function()
  local script = os.tmpname()
  local function write(text)
    assert(io.open(script, "w")):write(text):close()
  end
  teardown(function()
    os.remove(script)
  end)

  it("runs its input, or a script with its arguments, with par loaded", function()
    assert.same({ "6\n", "", 0 }, { parlua("", "print(par.range(1, 3):sum())") })
    write "print(par.ones(2):sum(), arg[0], #arg, ...)"
    assert.same(
      { "2.0\t" .. script .. "\t2\t-n\ta 'b\n", "", 0 },
      { parlua(script .. [[ -n "a 'b"]]) }
    )
  end)

  it("reports a script's error with its traceback", function()
    write "local function f() error 'boom' end\nf()"
    local _, errors, status = parlua(script)
    assert.matches(":1: boom\nstack traceback:.*:2: in main chunk\n$", errors)
    assert.equal(1, status)
    assert.matches("cannot open missing.lua", (select(2, parlua "missing.lua")))
  end)

  it("refuses what it does not know", function()
    for arguments, text in pairs {
      ["-n"] = "got nothing",
      ["-n 0"] = "got 0",
      ["-x"] = "unknown option -x",
    } do
      local _, errors, status = parlua(arguments)
      assert.matches(text .. "\nusage: ", errors, 1, true)
      assert.equal(2, status)
    end
  end)

  it("info says what works, and what the rest needs", function()
    assert.matches("^CPU +yes +%d+ OpenMP threads", (parlua "info"))
    local output = parlua("info", "", "PARLUA_CC=absent PARLUA_DEVICE=cpu")
    assert.matches("^CPU +no +no C compiler: [^\n]*install gcc", output)
    assert.matches("New arrays go to cpu.\n$", output)
  end)

  if not package.searchpath("parlua.mpi_core", package.cpath) then
    pending "-n: parlua was built without MPI"
    return
  end

  it("-n marks each line of a script's output with its rank", function()
    write [[
      local rank = par.mpi.world.rank
      io.write(..., " "):flush()
      par.mpi.world:barrier()
      print(rank)
      io.stderr:write("note ", rank, "\n")
      par.mpi.world:barrier()
      io.write "end"]]
    local output, errors, status = parlua("-n 2 " .. script .. " 'a b'")
    local function sorted(text)
      local lines = {}
      for line in text:gmatch "[^\n]+" do
        lines[#lines + 1] = line
      end
      table.sort(lines)
      return lines
    end
    assert.same({ "[0] a b 0", "[0] end", "[1] a b 1", "[1] end" }, sorted(output))
    assert.same({ { "[0] note 0", "[1] note 1" }, 0 }, { sorted(errors), status })
  end)

  it("-n gives a failing rank's status", function()
    write "if par.mpi.world.rank == 1 then os.exit(7) end par.mpi.world:barrier()"
    assert.equal(7, select(3, parlua("-n 2 " .. script)))
  end)

  it("-n runs each line on every rank, and goes on after errors", function()
    local output, errors, status = parlua(
      "-n 3",
      [[
world = par.mpi.world

for i = 1, 2 do
  io.write(world.rank)
end
1 +* 2
assert(world.rank ~= 1, "boom") and nil
world:allreduce(world.rank, "sum")
]]
    )
    assert.equal("[0] 00\n[1] 11\n[2] 22\n[0] nil\n[2] nil\n[0] 3\n[1] 3\n[2] 3\n", output)
    assert.matches("^stdin:1: unexpected symbol[^\n]*\n%[1%] stdin:1: boom\n$", errors)
    assert.equal(0, status)
  end)
end)
