-- `parlua -n`. This process starts mpirun and marks its output. At the prompt it also reads the
-- lines, and hands them to each rank through a named pipe, on which an idle rank sleeps.

local core = require "parlua.core"
local shell = require "parlua.command.shell"

local ranks = {}

local DONE = "\3" -- a rank writes this line to both streams when it is ready for a statement
local INTERRUPTED = 130 -- the status that shells give for Ctrl-C
local TAG = "%[%d+,(%d+)%]<stdout>:"

-- mpirun drops output that its tags more than double, and may cut into one stream with the other.
-- So a rank's two streams reach it as one, in records: a label that is longer than a tag, and a
-- line or a piece of one, which is short enough for a single write. A piece ends in \1.
local RECORD = "^(%a%a%a)_+:(.-)(\1?)$"
local WRITE_RECORDS = [[
records() {
  trap '' TERM
  export LC_ALL=C
  stdbuf -oL sed 's/.\{900\}/&\x01\n/g' | grep -aH --line-buffered --label="$1________________" ''
}
exec "$@" 2> >(records err) > >(records out)]]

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
    io.stderr:write(DONE, "\n"):flush()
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
  local unfinished, pieces = {}, {}
  local function take_record(rank, record)
    local stream, text, goes_on = record:match(RECORD)
    if not stream then
      return take(tonumber(rank), "err", record)
    end
    local own = pieces[rank .. stream] or {}
    own[#own + 1], pieces[rank .. stream] = text, goes_on ~= "" and own or nil
    if goes_on == "" then
      take(tonumber(rank), stream, table.concat(own))
    end
  end
  return function()
    local line = job:read "l"
    if not line then
      for key, own in pairs(pieces) do
        take(tonumber(key:match "%d+"), key:match "%a+", table.concat(own))
      end
      pieces = {}
      return false
    end
    local _, last, rank = line:find("^" .. TAG)
    if not last then
      take(nil, "err", line)
    end
    while last do
      local first, next_last, next_rank = line:find(TAG, last + 1)
      local record = (unfinished[rank] or "") .. line:sub(last + 1, first and first - 1)
      unfinished[rank] = first and record or nil
      local _ = first or take_record(rank, record)
      last, rank = next_last, next_rank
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
---@param remove_folder fun()
local function converse(count, job, folder, remove_folder)
  local pipes, held, ended, showing = {}, {}, {}, 0
  local read = reader(job, function(rank, stream, line)
    if rank and line:sub(-1) == DONE then
      ended[rank], line = (ended[rank] or 0) + 1, line:sub(1, -2)
      if line == "" then
        return
      end
    end
    if rank and stream == "out" then
      table.insert(held[rank], line)
    else
      show(rank, stream, line)
    end
  end)
  local function drain()
    repeat
    until not read()
  end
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
    __close = function(_, problem)
      -- After Ctrl-C mpirun is ending the ranks, and crashes if they also end by themselves.
      if tostring(problem):find "interrupted!$" then
        drain()
      end
      for rank = 0, count - 1 do
        pipes[rank]:close()
      end
      drain()
      for rank = 0, count - 1 do
        show_held(rank)
      end
    end,
  })
  while read() do
    show_held(showing)
    while ended[showing] == 2 do
      showing = showing + 1
      show_held(showing)
    end
    if showing == count then
      remove_folder() -- every rank has its pipe open, and a terminal may close without warning
      local statement = read_statement()
      if not statement then
        return
      end
      for rank = 0, count - 1 do
        pipes[rank]:write(#statement + 1, "\n", statement, "\n"):flush()
      end
      ended, showing = {}, 0
    end
  end
end

---@param count integer
---@return string folder with a named pipe for each rank
---@return fun() remove_folder
local function make_pipes(count)
  local command = 'd=$(mktemp -d) && cd "$d" && mkfifo $(seq 0 %d) && pwd'
  local maker <close> = assert(io.popen(command:format(count - 1)))
  local folder = assert(maker:read "l", "cannot make a temporary folder")
  local is_gone = false
  return folder,
    function()
      is_gone = is_gone or os.execute("rm -r " .. shell.quote(folder)) or false
    end
end

---@param count integer
---@param arguments string[] for each rank's interpreter
---@param redirection string
---@return file* job
local function launch(count, arguments, redirection)
  local launcher = { "mpirun", "--oversubscribe", "--tag-output", "-np", tostring(count) }
  table.move({ "bash", "-c", WRITE_RECORDS, "parlua" }, 1, 4, #launcher + 1, launcher)
  local words = { "-e", "io.stdout:setvbuf 'line'", table.unpack(arguments) }
  return assert(io.popen(("%s %s 2>&1"):format(shell.command(launcher, words), redirection)))
end

--- Runs `attend`, which reads the job's output, and waits for the job's end.
---@param job file*
---@param attend fun()
---@return integer status
local function supervise(job, attend)
  local succeeds, problem = pcall(attend)
  local is_interrupted = not succeeds and tostring(problem):find "interrupted!$"
  if not succeeds then
    show(nil, "err", "parlua: " .. (is_interrupted and "interrupted!" or tostring(problem)))
  end
  local _ = job:read "a" -- a closed pipe would kill mpirun before it has cleaned up
  local status = shell.status(job:close())
  return is_interrupted and INTERRUPTED or status
end

---@param count integer
---@param words string[] a script and its arguments, or none
---@return integer status
function ranks.start(count, words)
  if not package.searchpath("parlua.mpi_core", package.cpath) then
    show(nil, "err", "parlua: -n needs MPI; `parlua info` says what to install")
    return 1
  elseif words[1] then
    local job = launch(count, { arg[0], table.unpack(words) }, "")
    return supervise(job, function()
      local read = reader(job, show)
      repeat
      until not read()
    end)
  end
  core.tune_prompt()
  local folder, remove_folder = make_pipes(count)
  local serve = ("require('parlua.command.ranks').serve(%q)"):format(folder)
  local job = launch(count, { "-e", serve }, "</dev/null")
  local status = supervise(job, function()
    converse(count, job, folder, remove_folder)
  end)
  remove_folder()
  return status
end

return ranks
