-- `parlua -n`. This process starts mpirun and marks its output. At the prompt it also reads the
-- lines, and hands them to each rank through a named pipe, on which an idle rank sleeps.

local core = require "parlua.core"
local shell = require "parlua.command.shell"

local ranks = {}

local DONE = "\3" -- a rank writes this line when it is ready for a statement
local TAG = "%[%d+,(%d+)%]<std(%a%a%a)>:"

-- ---- On a rank

---@param text string
---@return function?
---@return string?
local function compile(text)
  local chunk = load("return " .. text, "=stdin")
  if chunk then
    return chunk
  end
  return load(text, "=stdin")
end

---@param text string
local function perform(text)
  local results = table.pack(xpcall(assert(compile(text)), shell.traceback))
  if results[1] and results.n > 1 then
    results = table.pack(pcall(print, table.unpack(results, 2, results.n)))
  end
  if not results[1] then
    io.stderr:write(tostring(results[2]):gsub("\nstack traceback:.*", ""), "\n")
  end
end

---@param folder string of the pipes
function ranks.serve(folder)
  _G.par = require "parlua"
  local pipe <close> = assert(io.open(folder .. "/" .. _G.par.mpi.world.rank))
  repeat
    io.stdout:write(DONE, "\n"):flush()
    local size = tonumber(pipe:read "l")
    local _ = size and perform(pipe:read(size))
  until not size
end

-- ---- In front of them

--- Splits mpirun's output into the ranks' whole lines.
---@param job file*
---@param take fun(rank: integer?, stream: string, line: string) mpirun's own lines have no rank
---@return fun(): boolean read handles one more line, unless the output has ended
local function reader(job, take)
  local unfinished = {}
  return function()
    local line = job:read "l"
    if not line then
      for tag, text in pairs(unfinished) do
        local rank, stream = tag:match "(%d+)(%a+)"
        take(tonumber(rank), stream, text)
      end
      return false
    end
    local _, last, rank, stream = line:find("^" .. TAG)
    if not last then
      take(nil, "err", line)
    end
    while last do
      local first, next_last, next_rank, next_stream = line:find(TAG, last + 1)
      local text = (unfinished[rank .. stream] or "") .. line:sub(last + 1, first and first - 1)
      unfinished[rank .. stream] = first and text or nil
      local _ = first or take(tonumber(rank), stream, text)
      last, rank, stream = next_last, next_rank, next_stream
    end
    return true
  end
end

---@param rank integer?
---@param stream string
---@param line string
local function show(rank, stream, line)
  local file = stream == "out" and io.stdout or io.stderr
  file:write(rank and ("[%d] "):format(rank) or "", line, "\n"):flush()
end

---@return string? statement which compiles; nil at the end of the input
local function read_statement()
  local text = core.read_line "> "
  while text do
    local chunk, problem = compile(text)
    if chunk then
      return text
    end
    local more = problem and problem:find "<eof>$" and core.read_line ">> "
    if not more then
      show(nil, "err", problem or "")
    end
    text = more and text .. "\n" .. more or core.read_line "> "
  end
end

--- A statement's output comes rank by rank. Errors come at once, as the others may never finish.
---@param count integer
---@param job file*
---@param folder string
local function converse(count, job, folder)
  local pipes, held, is_done, showing = {}, {}, {}, 0
  local read = reader(job, function(rank, stream, line)
    if not rank or stream == "err" then
      return show(rank, stream, line)
    end
    is_done[rank] = line:sub(-1) == DONE
    if line ~= DONE then
      table.insert(held[rank], is_done[rank] and line:sub(1, -2) or line)
    end
  end)
  local function show_held(rank)
    for _, line in ipairs(held[rank] or {}) do
      show(rank, "out", line)
    end
    held[rank] = {}
  end
  for rank = 0, count - 1 do
    pipes[rank], held[rank] = assert(io.open(folder .. "/" .. rank, "r+")), {}
  end
  local _ <close> = setmetatable({}, {
    __close = function()
      for rank = 0, count - 1 do
        pipes[rank]:close()
      end
      repeat
      until not read()
      for rank = 0, count - 1 do
        show_held(rank)
      end
    end,
  })
  while read() do
    show_held(showing)
    while is_done[showing] do
      showing = showing + 1
      show_held(showing)
    end
    if showing == count then
      local statement = read_statement()
      if not statement then
        return
      end
      for rank = 0, count - 1 do
        pipes[rank]:write(#statement + 1, "\n", statement, "\n"):flush()
      end
      is_done, showing = {}, 0
    end
  end
end

---@param count integer
---@return string folder with a named pipe for each rank
local function make_pipes(count)
  local command = 'd=$(mktemp -d) && cd "$d" && mkfifo $(seq 0 %d) && pwd'
  local maker <close> = assert(io.popen(command:format(count - 1)))
  return assert(maker:read "l", "cannot make a temporary folder")
end

---@param count integer
---@param words string[] a script and its arguments, or none
---@return integer status
function ranks.start(count, words)
  local launcher = { "mpirun", "--oversubscribe", "--tag-output", "-np", tostring(count) }
  if not package.searchpath("parlua.mpi_core", package.cpath) then
    show(nil, "err", "parlua: -n needs MPI; `parlua info` says what to install")
    return 1
  elseif words[1] then
    local job =
      assert(io.popen(shell.command(launcher, { arg[0], table.unpack(words) }) .. " 2>&1"))
    local read = reader(job, show)
    repeat
    until not read()
    return shell.status(job:close())
  end
  local folder = make_pipes(count)
  local serve = ("require('parlua.command.ranks').serve(%q)"):format(folder)
  local job = assert(io.popen(shell.command(launcher, { "-e", serve }) .. " </dev/null 2>&1"))
  local succeeds, problem = pcall(converse, count, job, folder)
  os.execute("rm -r " .. shell.quote(folder))
  local _ = succeeds
    or show(nil, "err", "parlua: " .. tostring(problem):gsub("^.*: interrupted!$", "interrupted!"))
  return shell.status(job:close())
end

return ranks
