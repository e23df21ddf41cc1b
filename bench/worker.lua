-- lua5.4 worker.lua JOB: times parlua on the job's tasks, and prints a line of JSON for each.
-- worker.py and c/measure.h make inputs, time and digest in the same way.
local json = require "dkjson"
local par = require "parlua"

local job = json.decode(assert(io.open(arg[1])):read "a")
local world = job.tasks[1].ranks and par.mpi.world
local made = {}

---Values that look random: floats in [0, 1), integers from 0 to 255.
local function make_input(input, seed)
  local key = table.concat({ seed, input.dtype, input.size }, " ")
  if not made[key] then
    local x = (par.range(0, input.size - 1) * 2654435761 + seed * 1013904223) & 0xffffffff
    x = ((x ~ (x >> 15)) * 739982445) & 0xffffffff
    local is_float = input.dtype:find "^f"
    x = is_float and (x >> 8):astype(input.dtype) * 2.0 ^ -24 or (x >> 24):astype(input.dtype)
    made[key] = x:eval()
  end
  return made[key]:reshape(input.shape):eval()
end

---@return function run computes the task's expression, or is what its chunk returns
local function compile(task)
  local names, values = { "par" }, { par }
  for seed, input in ipairs(task.inputs) do
    names[seed + 1], values[seed + 1] = input.name, make_input(input, seed)
  end
  local head = "local " .. table.concat(names, ", ") .. " = ... "
  local chunk = load(head .. "return function() return " .. task.code .. " end", "=case")
  return (chunk or assert(load(head .. task.code, "=case")))(table.unpack(values))
end

local function time_batch(run, gives_array, calls)
  local start = par.clock()
  if gives_array then
    for _ = 1, calls do
      run():eval()
    end
  else
    for _ = 1, calls do
      run()
    end
  end
  par.sync()
  local seconds = par.clock() - start
  return world and world:allreduce(seconds, "max") or seconds -- so the ranks make the same calls
end

---The median over batches of at least `job.batch` seconds. Finding their length is the warm-up.
local function measure(run, gives_array)
  local calls, times, spent = 1, {}, 0
  while #times < 3 or (#times < 9 and spent < 20 * job.batch) do
    local seconds = time_batch(run, gives_array, calls)
    times[#times + 1], spent = seconds / calls, spent + seconds
    if seconds < job.batch then
      calls, times, spent = calls * 2, {}, 0
    end
  end
  table.sort(times)
  return times[#times // 2 + 1]
end

---A number itself; of an array its size, its sum and 16 elements.
local function digest(result)
  if type(result) == "number" then
    return { result }
  end
  local flat = result:reshape { result.size }:astype "f64"
  local values = { flat.size, flat:sum() }
  for k = 1, 16 do
    values[k + 2] = flat[k * 2654435761 % flat.size + 1]
  end
  return values
end

local function perform(task, device)
  par.use(device)
  local run = compile(task)
  local result = run()
  local gives_array = type(result) ~= "number"
  return {
    digest = digest(result),
    output = gives_array and { size = result.size, dtype = result.dtype } or nil,
    seconds = measure(run, gives_array),
  }
end

for index, task in ipairs(job.tasks) do
  local ok, outcome = pcall(perform, task, job.device)
  assert(ok or not world, outcome) -- the other ranks would wait for this one
  outcome = ok and outcome or { error = tostring(outcome) }
  outcome.task = index
  if not world or world.rank == 0 then
    io.write(json.encode(outcome), "\n"):flush()
  end
  collectgarbage()
end
