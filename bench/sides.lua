-- parlua and its peers, and how each is run: in a process of its own, one at a time.
local clock = require("parlua").clock
local json = require "dkjson"

local LUA, PYTHON = os.getenv "LUA" or "lua5.4", os.getenv "PYTHON" or "python3"
local FOLDER = (os.getenv "BUILD" or "build") .. "/bench"
local LOG = FOLDER .. "/log"
local BATCH = os.getenv "QUICK" == "yes" and 0.002 or 0.02 -- seconds

---@class bench.Outcome
---@field seconds? number
---@field digest? number[]
---@field output? { size: integer, dtype: string }
---@field error? string

---@class bench.Task
---@field peer string
---@field code string
---@field inputs table[]
---@field process? "whole"|"net"
---@field ranks? integer

local sides = {}

---Each library's peers, with the devices that they are run on. `module` is what Python imports.
---A library with `link` is run as programs of bench/c, which are built with those flags.
sides.libraries = {
  {
    name = "parlua",
    peers = {
      parlua = "cpu cuda",
      ["array expression"] = "cpu cuda",
      ["queued directly"] = "cuda",
      ["built in"] = "cpu cuda",
      ["serial loop"] = "cpu",
      ["CPU alone"] = "cuda",
      ["GPU alone"] = "cuda",
    },
  },
  { name = "c", link = "", peers = { C = "cpu cuda" } },
  { name = "cub", link = "", peers = { CUB = "cuda" } },
  { name = "openblas", link = "-lopenblas", peers = { OpenBLAS = "cpu" } },
  { name = "cublas", link = "-lcublas", peers = { cuBLAS = "cuda" } },
  {
    name = "npp",
    link = "-lnppif -lnppig -lnppim -lnppist -lnppicc -lnppc",
    peers = { NPP = "cuda" },
  },
  { name = "numpy", module = "numpy", peers = { NumPy = "cpu" } },
  { name = "numba", module = "numba", peers = { Numba = "cpu" } },
  { name = "scipy", module = "scipy", peers = { SciPy = "cpu" } },
  { name = "opencv", module = "cv2", peers = { OpenCV = "cpu" } },
  { name = "pillow", module = "PIL.Image", peers = { Pillow = "cpu" } },
  { name = "mpi4py", module = "mpi4py.MPI", peers = { mpi4py = "cpu" } },
  { name = "cupy", module = "cupy", peers = { CuPy = "cuda", ["cupy.fuse"] = "cuda" } },
  {
    name = "torch",
    module = "torch",
    peers = { PyTorch = "cpu cuda", ["torch.compile"] = "cuda" },
  },
  { name = "jax", module = "jax.numpy", peers = { JAX = "cpu cuda" } },
}

local function quote(word)
  return "'" .. word:gsub("'", [['\'']]) .. "'"
end

local function start(...)
  local words = { ... }
  for i, word in ipairs(words) do
    words[i] = quote(word)
  end
  local command = "exec timeout --foreground 900 %s 2>%s"
  return assert(io.popen(command:format(table.concat(words, " "), quote(LOG))))
end

---Waits for a process.
---@return string? problem how it ended and its last words, if it failed
local function finish(pipe)
  local _ = pipe:read "a"
  local ok, how, code = pipe:close()
  if not ok then
    local log <close> = assert(io.open(LOG))
    return ("%s %d: %s"):format(how, code, log:read("a"):sub(-300):match "([^\n]*)%s*$")
  end
end

local function words_of(text)
  local words = {}
  for word in text:gmatch "%S+" do
    words[#words + 1] = word
  end
  return words
end

---Starts a program, under mpirun if there are `ranks`.
local function launch(ranks, ...)
  if not ranks then
    return start(...)
  end
  local as_root = os.execute '[ "$(id -u)" = 0 ]' and "--allow-run-as-root" or ""
  local words = words_of(("mpirun %s --oversubscribe -np %d"):format(as_root, ranks))
  return start(table.unpack(table.move({ ... }, 1, select("#", ...), #words + 1, words)))
end

-- Floats are treated as in parlua's own kernels.
local COMPILE = {
  c = "cc -O3 -march=native -fopenmp -ffp-contract=off -fno-math-errno -fno-trapping-math",
  cu = "nvcc -O3 -arch=native --fmad=false -lcuda",
}

local built, build_problem

---Builds and runs a program of bench/c.
---@param command string its file, and any arguments
---@param link? string the linker's flags
---@param ranks? integer for a program that uses MPI
---@return table outcome the JSON that it prints, or `error`
function sides.run_program(command, link, ranks)
  local arguments, program = words_of(command), FOLDER .. "/program"
  local file = table.remove(arguments, 1)
  if built ~= file then
    local compiler = COMPILE[file:match "%a+$"]
    if ranks then
      compiler = compiler:gsub("^cc", (os.getenv "MPICC" or "mpicc") .. " -DWITH_MPI")
    end
    local compile = words_of(("%s bench/c/%s %s -lm -o"):format(compiler, file, link or ""))
    compile[#compile + 1] = program
    built, build_problem = file, finish(start(table.unpack(compile)))
  end
  if build_problem then
    return { error = build_problem }
  end
  local pipe = launch(ranks, program, table.unpack(arguments))
  local outcome = json.decode(pipe:read "a")
  local problem = finish(pipe)
  return not problem and outcome or { error = problem or "it printed no result" }
end

---Times a script from the start of its process to the number that it prints.
local function time_process(library, device, script)
  local words = library.module and { PYTHON, "-c", ("import %s as xp\n"):format(library.module) }
    or { "env", "PARLUA_DEVICE=" .. device, LUA, "-e", "" }
  words[#words] = words[#words] .. script
  local times, spent, line = {}, 0, nil
  for round = 0, 21 do -- round 0 fills the caches
    local started = clock()
    local pipe = start(table.unpack(words))
    line = pipe:read "l"
    times[round] = clock() - started
    local problem = finish(pipe)
    if problem then
      return { error = problem }
    end
    spent = spent + times[round]
    if round >= 3 and spent > 1 then
      break
    end
  end
  table.sort(times)
  return { seconds = times[#times // 2 + 1], digest = { tonumber(line) } }
end

local function run_process_task(library, device, task)
  local outcome = time_process(library, device, task.code)
  if outcome.seconds and task.process == "net" then
    outcome.seconds = outcome.seconds - time_process(library, device, "print(0)").seconds
  end
  return outcome
end

local function run_worker(library, device, tasks, deliver)
  local path = FOLDER .. "/job.json"
  local ranks = tasks[1].ranks
  local job = json.encode { module = library.module, device = device, tasks = tasks, batch = BATCH }
  assert(io.open(path, "w")):write(job):close()
  local pipe = library.module and launch(ranks, PYTHON, "bench/worker.py", path)
    or launch(ranks, LUA, "bench/worker.lua", path)
  local done = 0
  for line in pipe:lines() do
    local outcome = line:find "^{" and json.decode(line)
    if outcome and outcome.task == done + 1 then
      done = done + 1
      deliver(tasks[done], outcome)
    end
  end
  local problem = finish(pipe)
  for index = done + 1, #tasks do
    deliver(tasks[index], { error = "its process ended early, by " .. (problem or "exit 0") })
  end
end

---@param library table one of `sides.libraries`
---@param device string
---@param tasks bench.Task[]
---@param deliver fun(task: bench.Task, outcome: bench.Outcome)
function sides.run(library, device, tasks, deliver)
  local shared = {}
  for _, task in ipairs(tasks) do
    if library.link then
      deliver(task, sides.run_program(task.code, library.link, task.ranks))
    elseif task.process then
      deliver(task, run_process_task(library, device, task))
    elseif task.ranks then
      run_worker(library, device, { task }, deliver)
    else
      shared[#shared + 1] = task
    end
  end
  if #shared > 0 then
    run_worker(library, device, shared, deliver)
  end
end

---@param library table
---@return boolean
function sides.is_installed(library)
  local probe = "import importlib.util as u; assert u.find_spec('%s')"
  local package = library.module and library.module:match "[^.]+"
  return not package or not finish(start(PYTHON, "-c", probe:format(package)))
end

---Asks another process, so that this one holds no CUDA context while others are timed.
---@return boolean
function sides.has_gpu()
  return not finish(start(LUA, "-e", 'assert(require("parlua").cuda.available())'))
end

assert(os.execute("mkdir -p " .. quote(FOLDER)))

return sides
