local lfs = require "lfs"
local mpirun = require "spec.mpirun"
local par = require "parlua"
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

--- Runs `parlua` at a terminal. Each step is text to wait for, and then keys to type. Gives what
--- was shown, the status, and what was in the temporary folder at the last step and at the end.
local function at_terminal(arguments, steps)
  local folder, log = os.tmpname(), os.tmpname()
  assert(os.remove(folder) and lfs.mkdir(folder))
  local function listing()
    local pipe <close> = assert(io.popen("ls -A " .. folder))
    return pipe:read "a"
  end
  local function screen()
    local file <close> = assert(io.open(log))
    return (file:read("a"):gsub("\r", ""))
  end
  local command = "%s env TMPDIR=%s TERM=xterm INPUTRC=/dev/null script -qec %s /dev/null >%s"
  local start, line = mpirun(1):gsub("mpirun.*", ""), support.quote("exec parlua " .. arguments)
  local keys, seen, during = assert(io.popen(command:format(start, folder, line, log), "w")), 0, nil
  for _, step in ipairs(steps) do
    local deadline = par.clock() + 60
    local last
    repeat
      par.sleep(0.02)
      last = select(2, screen():find(step[1], seen + 1))
    until last or par.clock() > deadline
    if not last then
      keys:write("\28"):flush() -- Ctrl-\, or a failed test would leave it running
      error(("expected %q in:\n%s"):format(step[1], screen():sub(-2000)))
    end
    seen, during = last, listing()
    keys:write(step[2]):flush()
  end
  local status = select(3, keys:close())
  local shown, after = screen(), listing()
  os.execute(("rm -r %s %s"):format(folder, log))
  return shown, status, during, after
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

  --- Ctrl-C drops a half-typed line, and the session goes on.
  local function keeps_session(arguments)
    local shown, status, during = at_terminal(arguments, {
      { "> ", "x = 6\n" },
      { "> ", "x = 1000" },
      { "1000", "\3x * 7\n" },
      { "42\n.*> ", "\4" },
    })
    assert.equal(0, status, shown)
    assert.matches("> \n$", shown)
    assert.not_matches("\27[?2004h", shown, 1, true) -- a paste would then be one chunk
    return during
  end

  it("keeps its session at Ctrl-C, and takes pasted lines one by one", function()
    keeps_session ""
  end)

  it("stops a statement at Ctrl-C", function()
    local shown, status = at_terminal("", {
      { "> ", "print(6 * 7) par.sleep(100)\n" },
      { "42\n", "\3" },
      { "interrupted!.*> ", "\4" },
    })
    assert.equal(0, status, shown)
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

  it("info says when mpirun would refuse the user", function()
    local is_root = os.execute '[ "$(id -u)" = 0 ]'
    local output = parlua("info", "", "OMPI_ALLOW_RUN_AS_ROOT=")
    assert.matches(is_root and "\nMPI +no +mpirun refuses root" or "\nMPI +yes", output)
  end)

  it("-n keeps its session at Ctrl-C, with no folder of its own left to remove", function()
    assert.not_matches("tmp%.", keeps_session "-n 2")
  end)

  it("-n ends a deadlock at Ctrl-C, and leaves nothing behind", function()
    local deadlock = "print(6 * 7) io.flush() par.mpi.world:recv(1 - par.mpi.world.rank)\n"
    write(deadlock)
    for arguments, steps in pairs {
      ["-n 2"] = { { "> ", deadlock }, { "42\n", "\3" } },
      ["-n 2 " .. script] = { { "42\n.*42\n", "\3" } },
    } do
      steps[#steps + 1] = { "parlua: interrupted!\n", "" }
      local shown, status, _, after = at_terminal(arguments, steps)
      assert.same({ 130, "" }, { status, after }, shown)
      assert.not_matches("traceback", shown)
    end
  end)

  it("-n shows a statement's errors before the next prompt", function()
    local shown = at_terminal("-n 2", {
      { "> ", "io.stderr:write(('x\\n'):rep(5000), 6 * 7, '\\n') and nil\n" },
      { "nil\n.*> ", "\4" },
    })
    assert.matches("%[0%] 42\n.*> ", shown)
    assert.matches("%[1%] 42\n.*> ", shown)
  end)

  it("-n loses none of a burst of short lines", function()
    write "io.write(('x\\n'):rep(5000)) io.stderr:write(('\\n'):rep(5000))"
    local output, errors = parlua("-n 2 " .. script)
    for rank = 0, 1 do
      assert.equal(5000, select(2, output:gsub("%[" .. rank .. "%] x\n", "")))
      assert.equal(5000, select(2, errors:gsub("%[" .. rank .. "%] \n", "")))
    end
  end)

  it("-n keeps long lines whole", function()
    write "io.stderr:write(('é'):rep(20000), '\\n') print(('x'):rep(900)) io.write(('y'):rep(9000))"
    local output, errors = parlua("-n 1 " .. script)
    assert.equal(("[0] %s\n[0] %s\n"):format(("x"):rep(900), ("y"):rep(9000)), output)
    assert.equal(("[0] %s\n"):format(("é"):rep(20000)), errors)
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
