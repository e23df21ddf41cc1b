-- The command `parlua`.

local shell = require "parlua.command.shell"

local USAGE = [=[
usage: parlua [-n RANKS] [SCRIPT [ARGUMENT...]]
       parlua info

With no script it is Lua's prompt. Either way `par` is loaded, and `par.help()` lists its functions.
  -n RANKS  runs the script, or each line typed, on so many MPI ranks
  info      says which back ends work, and what the others need
]=]

---@param problem string
local function refuse(problem)
  io.stderr:write("parlua: ", problem, "\n", USAGE)
  os.exit(2)
end

--- In this process, so that a launcher's signals reach it.
---@param words string[] the script and its arguments
local function run_script(words)
  _G.par = require "parlua"
  _G.arg = table.move(words, 1, #words, 0, { [-1] = arg[0] })
  local chunk, problem = loadfile(words[1] ~= "-" and words[1] or nil)
  local succeeds = false
  if chunk then
    succeeds, problem = xpcall(chunk, shell.traceback, table.unpack(words, 2))
  end
  if not succeeds then
    io.stderr:write("parlua: ", tostring(problem), "\n")
    os.exit(1, true)
  end
end

---@param arguments string[] Lua's `arg`
return function(arguments)
  local words, ranks = { table.unpack(arguments) }, nil
  if words[1] == "-n" then
    table.remove(words, 1)
    local given = table.remove(words, 1) or "nothing"
    ranks = given:find "^%d+$" and math.tointeger(tonumber(given))
    if not ranks or ranks < 1 then
      refuse("-n: expected a number of ranks, got " .. given)
    end
  end
  if words[1] == "-h" or words[1] == "--help" then
    io.write(USAGE)
  elseif words[1] and words[1]:find "^%-." then
    refuse("unknown option " .. words[1])
  elseif words[1] == "info" and not ranks then
    print(require "parlua.command.info"())
  elseif ranks then
    os.exit(require("parlua.command.ranks").start(ranks, words))
  elseif words[1] then
    run_script(words)
  else
    -- Each -l sets a global, so both are given the same one.
    local modules = { "-l", "par=parlua.command.prompt", "-l", "par=parlua" }
    os.exit(shell.status(os.execute(shell.command({}, modules))))
  end
end
