-- lua5.4 bench/run.lua CASE_FILE...: times parlua beside its peers. docs/building.md has the
-- environment's variables ONLY, DEVICE, PEERS and PYTHON.
local report = require "bench.report"
local sides = require "bench.sides"

local function setting(name)
  local value = os.getenv(name)
  return value ~= "" and value or nil
end

local function lists(words, word)
  return (" " .. words:gsub(",", " ") .. " "):find(" " .. word .. " ", 1, true) ~= nil
end

local function stop(format, ...)
  io.stderr:write("bench: ", format:format(...), "\n")
  os.exit(2)
end

---A case's inputs as a list, in the order of their names.
local function list_inputs(named)
  local inputs = {}
  for name, input in pairs(named or {}) do
    local size = 1
    for _, extent in ipairs(input.shape) do
      size = size * extent
    end
    inputs[#inputs + 1] = { name = name, shape = input.shape, dtype = input.dtype, size = size }
  end
  table.sort(inputs, function(a, b)
    return a.name < b.name
  end)
  return inputs
end

local function load_cases(device)
  local cases = {}
  for _, path in ipairs(arg) do
    local topic = path:match "([^/]*)%.lua$"
    for _, case in ipairs(assert(loadfile(path))(device)) do
      local wanted = (topic .. ": " .. case.name):find(setting "ONLY" or "")
      if wanted and (case.device or device) == device then
        case.topic, case.inputs, case.outcomes = topic, list_inputs(case.inputs), {}
        cases[#cases + 1] = case
      end
    end
  end
  return cases
end

local function chosen_libraries()
  local chosen, known = {}, "none"
  for _, library in ipairs(sides.libraries) do
    known = known .. " " .. library.name
    if library.name == "parlua" or lists(setting "PEERS" or library.name, library.name) then
      chosen[#chosen + 1] = library
    end
  end
  for name in (setting "PEERS" or ""):gmatch "[^, ]+" do
    if not lists(known, name) then
      stop("PEERS: expected some of '%s', got '%s'", known, name)
    end
  end
  return chosen
end

---@return bench.Task[] tasks
---@return table<bench.Task, table> case_of
local function tasks_of(library, device, cases)
  local tasks, case_of = {}, {}
  for _, case in ipairs(cases) do
    for peer, devices in pairs(library.peers) do
      local code = case[peer] or lists(case.peers or "", peer) and case.python
      if code and lists(devices, device) then
        local task = { peer = peer, code = code, inputs = case.inputs, process = case.process }
        task.ranks = case.ranks
        tasks[#tasks + 1], case_of[task] = task, case
      end
    end
  end
  return tasks, case_of
end

---Says how it goes on standard error, so that a run which is cut short still tells something.
local function run_library(library, device, cases)
  local tasks, case_of = tasks_of(library, device, cases)
  if #tasks == 0 then
    return
  end
  io.stderr:write(device, ", ", library.name, ":")
  local started = os.time()
  if not sides.is_installed(library) then
    io.stderr:write " not installed\n"
    return
  end
  sides.run(library, device, tasks, function(task, outcome)
    outcome.seconds = outcome.seconds and outcome.seconds / (case_of[task].repeats or 1)
    case_of[task].outcomes[task.peer] = outcome
    io.stderr:write(" ", outcome.seconds and report.time(outcome.seconds) or "failed", ",")
  end)
  io.stderr:write(" in ", os.time() - started, " s\n")
end

local devices = setting "DEVICE" or sides.has_gpu() and "cuda cpu" or "cpu"
local libraries, sound, count = chosen_libraries(), true, 0
for device in devices:gmatch "[^, ]+" do
  if not lists("cpu cuda", device) then
    stop("DEVICE: expected cpu or cuda, got '%s'", device)
  end
  local cases = load_cases(device)
  count = count + #cases
  if #cases > 0 then
    local bandwidth = sides.run_program(device == "cuda" and "bandwidth.cu" or "bandwidth.c")
    for _, library in ipairs(libraries) do
      run_library(library, device, cases)
    end
    sound = report.print(device, bandwidth, cases) and sound
  end
end
if count == 0 then
  stop("no case matches ONLY='%s'", setting "ONLY" or "")
end
os.exit(sound)
