-- What starve.lua runs beside the manual's examples: larger paths, and data that must survive.
-- A scenario has a name, and a function that gives an action and perhaps a check. The action is
-- starved. The check is told whether it has worked.
local par = require "parlua"

local scenarios = {}

local function add(subject, name, prepare)
  scenarios[subject] = scenarios[subject] or {}
  table.insert(scenarios[subject], { name, prepare })
end

local function equal(expected, got)
  assert(expected == got, ("expected %s, got %s"):format(expected, got))
end

-- An action whose result is known beforehand.
local function gives(subject, name, expected, action)
  add(subject, name, function()
    return function()
      local got = action()
      return got ~= expected and error(("expected %s, got %s"):format(expected, got)) or nil
    end
  end)
end

-- ---- A write either happens or does not, and leaves earlier expressions their values

local function writes(name, sum_after, write)
  add("writes", name, function()
    local a = par.range(1, 600):reshape({ 20, 30 }):copy()
    local whole, part = a * 2, a[{ { 1, 2 } }] + 1
    return function()
      write(a)
    end, function(has_worked)
      local sum = a:sum()
      equal((has_worked or sum ~= 180300) and sum_after or 180300, sum)
      equal(360600, whole:sum())
      equal(1890, part:sum())
    end
  end)
end

writes("all", 0, function(a)
  a:assign(0)
end)
writes("an element", 180299, function(a)
  a[1][1] = 0
end)
writes("overlapping rows", 180300 - 17565 + 465, function(a)
  a[{ { 2, 20 } }] = a[{ { 1, 19 } }]
end)
writes("by mask", 55, function(a)
  a[a:gt(10)] = 0
end)
writes("by index", 180300 - 1830, function(a)
  a[par.array { 2, 1 }] = 0
end)
writes("in a compiled loop", 600, function(a)
  par.parallel_for({ 20, 30 }, function(r, c)
    a[r][c] = 1
  end)
end)
writes("in a region", 0, function(a)
  par.omp.parallel(function()
    a:assign(0)
  end, { threads = 1 })
end)
local module
writes("by CUDA C, through a strided view", 180300 - 5720, function(a)
  module = module or par.cuda.compile "__global__ void clear(long long *x) { x[threadIdx.x] = 0; }"
  module.clear:launch({ threads = 20 }, a[{ {}, 1 }])
end)

for _, name in ipairs { "a.npy", "a.png", "a.jpg", "a.pgm" } do
  local files = name == "a.npy" and par or par.image
  add("files", "replacing " .. name, function()
    local new = par.full({ 300, 300 }, 200, "u8")
    files.save(name, par.full({ 8, 8 }, 100, "u8"))
    return function()
      files.save(name, new)
      equal(200, files.load(name)[300][300])
    end, function(has_worked)
      local found = files.load(name)
      equal((has_worked or #found == 300) and 200 * 90000 or 6400, found:sum())
      equal(0, #par.files ".parlua*")
    end
  end)
end

-- ---- First uses, and paths that only large arrays take

gives("loading", "parlua's parts", 3, function()
  local image, cuda = par.image, par.cuda
  return image.gray(par.full({ 2, 2, 3 }, 3, "u8"))[1][1] + #{ cuda.stream():close() }
end)

local serial = 0
gives("loading", "a kernel that no cache has", 7, function()
  -- One of a few, as a run must be able to end with all that it needs at hand.
  serial = serial > 0 and serial or math.floor(par.clock() * 1e6)
  return par.map(
    load(("return function(x) return x + (%d + 6) - %d end"):format(serial, serial))(),
    par.ones(3)
  )[2]
end)

gives("large", "sorts and scans", 50000 + 1250025000, function()
  local a = par.range(50000, 1, -1)
  return a:argsort()[1] + a:sort():cumsum()[50000]
end)
gives("large", "selection and products", 25000 + 40 * 40 * 40, function()
  local a, m = par.range(1, 50000), par.ones({ 40, 40 }, "i32")
  return #a[a:gt(25000)] + par.matmul(m, m):sum()
end)
gives("large", "a long expression", 301, function()
  local a = par.ones(4)
  for _ = 1, 300 do
    a = a + 1
  end
  return a[1]
end)
gives("large", "a chain of filters", 0, function()
  local image = par.image
  return image.sobel(image.median(image.gaussian(par.full({ 40, 70 }, 9, "u8"), 1), 3)):sum()
end)
gives("large", "a function that fails", true, function()
  local a = par.zeros(4)
  local _, message = pcall(par.parallel_for, 1, 4, function(i)
    a[i * i] = i
  end)
  return message:find "out of range" and true or error(message, 0)
end)
gives("large", "a profile", true, function()
  local report = par.profile(function()
    return par.ones(100):cumsum()
  end)
  return tostring(report):find "launch" or #report > 0 or error(tostring(report))
end)

-- ---- The GPU's back end, on the emulator

gives("emulator", "maps and reductions", 10100, function()
  return (par.range(1, 100, 1, "i32", "emu") * 2):sum()
end)
gives("emulator", "scans", 5050, function()
  return par.range(1, 100, 1, "i32", "emu"):cumsum()[100]
end)
gives("emulator", "a stencil", 4, function()
  return par.stencil(function(p)
    return p(0, 1) + p(1, 0)
  end, par.full({ 5, 5 }, 2, "f32", "emu"))[3][3]
end)
local shared
gives("emulator", "barriers, and a race", true, function()
  shared = shared
    or par.cuda.compile [[__global__ void turn(int *x, bool waits) {
      __shared__ int s[8]; s[threadIdx.x] = x[threadIdx.x];
      if (waits) __syncthreads();
      x[threadIdx.x] = s[7 - threadIdx.x]; }]]
  local x = par.range(1, 8, 1, "i32")
  shared.turn:launch({ threads = 8 }, x, true)
  equal(8, x[1])
  local _, message = pcall(shared.turn.launch, shared.turn, { threads = 8 }, x, false)
  return message:find "race" and true or error(message, 0)
end)

-- ---- Threads

gives("threads", "values of every kind", "3 6 x", function()
  local list, a, lock = { 1, 2, { "x" } }, par.range(1, 3), par.omp.lock()
  return par.omp.parallel(function()
    return lock:run(function()
      return ("%d %d %s"):format(#list, a:sum(), list[3][1])
    end)
  end, { threads = 2 })[2]
end)
gives("threads", "tasks that make tasks", 2, function()
  local omp = par.omp
  local function count(depth)
    return depth == 0 and 1
      or omp
          .task(function()
            return count(depth - 1)
          end)
          :wait()
        + count(0)
        - (depth - 1)
  end
  return omp.parallel(function()
    return omp.single(function()
      return count(2)
    end)
  end, { threads = 2 })[1]
end)
gives("threads", "an error that is a table", 7, function()
  local _, thrown = pcall(par.omp.parallel, function()
    error { code = 7 }
  end, { threads = 2 })
  return thrown.code or error(thrown, 0)
end)

-- ---- Messages, which a failed receive must not lose

local function digest(value)
  if type(value) ~= "table" then
    return type(value) == "userdata" and value:tobytes() or tostring(value)
  end
  local parts = {}
  for key, field in pairs(value) do
    parts[#parts + 1] = key .. "=" .. digest(field)
  end
  table.sort(parts)
  return table.concat(parts)
end

local MESSAGES = {
  { "a number", 7 },
  { "a table", { 7, "text", { x = 1 } } },
  { "a long string", ("x"):rep(9000) },
  { "arrays", { small = par.ones(3), large = par.range(1, 2000), par.ones(999), par.ones(999) } },
}
for _, message in ipairs(MESSAGES) do
  local name, value = table.unpack(message)
  local function check_value(got)
    equal(digest(value), digest(got))
  end
  add("messages", "sending " .. name, function()
    local world, request = par.mpi.world, nil
    return function()
      request = world:isend(value, 0)
    end, function()
      local _ = request and check_value(world:recv())
      equal(nil, world:iprobe())
    end
  end)
  add("messages", "receiving " .. name, function()
    local world = par.mpi.world
    local request, got = world:isend(value, 0), nil
    return function()
      got = world:recv()
    end, function(has_worked)
      check_value(has_worked and got or world:recv())
      equal(nil, world:iprobe())
      request:wait()
    end
  end)
end
gives("messages", "collectives", 2000 + 2 + 3, function()
  local world = par.mpi.world
  local grid <close> = world:cart { dims = { 0 } }
  return world:allreduce(par.ones(2000), "sum"):sum()
    + grid:allgather({ 2 })[1][1]
    + world:ibcast(world:scatter { 3 }):wait()
end)
gives("messages", "distributed arrays", 42, function()
  return (par.mpi.world:distribute(par.range(1, 6)) * 2):allgather():sum()
end)

return scenarios
