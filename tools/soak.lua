-- soak.lua SECONDS FOLDER: repeats mixed work on par.device(), and fails if anything that the
-- process holds has grown since the warm-up. `make soak` runs it.

local par = require "parlua"
local image, omp = par.image, par.omp

local seconds, folder = tonumber(arg[1]), arg[2]
assert(seconds and folder, "usage: soak.lua SECONDS FOLDER")
local device = par.device()
local queued = device == "cpu" and "emu" or device
local random = math.random
math.randomseed(1)

local function close_to(got, expected)
  assert(
    math.abs(got - expected) <= 1e-9 * math.max(1, math.abs(expected)),
    got .. " ~= " .. expected
  )
end

-- Sizes change all the time, but among few kinds of layout, so that only new work compiles.
local function some_size()
  return 4096 * random(2, 64) + 3
end

local function some_picture()
  return par.random.integers(0, 255, { random(100, 300), 4 * random(25, 75) + 1, 3 }, "u8")
end

-- An expression that no round has had, as a function of numbers or of arrays.
local function new_formula()
  local steps = { "(%s + x)", "(%s - 3)", "(%s * 0.5)", "(x - %s)", "(%s / 7)", "(-%s)" }
  local text = "x"
  for _ = 1, 12 do
    text = steps[random(#steps)]:format(text)
  end
  return assert(load("return function(x) return " .. text .. " end"))()
end

local SOURCE = [[
  __device__ int calls;
  __global__ void total(const int *x, int *sum, int n) {
    __shared__ int part;
    if (threadIdx.x == 0) part = 0, atomicAdd(&calls, 1);
    __syncthreads();
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) atomicAdd(&part, x[i]);
    __syncthreads();
    if (threadIdx.x == 0) atomicAdd(sum, part);
  }
  __global__ void sample(cudaTextureObject_t t, float *out) { *out = tex2D<float>(t, 1.5f, 1.5f); }
  __global__ void overrun(int *x, int n) { x[n] = 1; }
]]

local work = {}

function work.new_kernels(round)
  local formula, x = new_formula(), par.full(some_size(), 1.5)
  local kind = round % 3
  if kind == 0 then
    close_to(formula(x)[1], formula(1.5))
  elseif kind == 1 then
    close_to(par.map(formula, x):max(), formula(1.5))
  else
    par.parallel_for(1, #x, function(i)
      x[i] = formula(x[i])
    end)
    close_to(x[#x], formula(1.5))
  end
end

function work.arrays()
  local n = some_size()
  local u = par.ones(n)
  local before = u + 1
  for _ = 1, 20 do
    u[{ { 2, -2 } }] = (u[{ { 1, -3 } }] + u[{ { 3, -1 } }]) / 2
  end
  close_to(u:sum() + before:sum(), 3 * n)
  local x = par.random.uniform(n, "f32")
  assert(x:sort()[n] == x:max() and #x[x:ge(0)] == n)
  close_to(par.concat({ u, u }):cumsum()[2 * n], 2 * n)
  local square = par.ones({ 96, 96 }, "f32")
  close_to(par.matmul(square, square)[{ 1, 1 }], 96)
end

function work.loops()
  local x, sum = par.range(1, some_size()), 0
  par.parallel_for(1, #x, function(i)
    sum = sum + x[i]
  end)
  assert(sum == #x * (#x + 1) // 2 and par.reduce(math.max, 0, x) == #x)
end

function work.raw_kernels(round)
  for _, place in ipairs { "cpu", device } do
    par.use(place)
    local module = par.cuda.compile(SOURCE) -- left to the collector
    local x, sum, out = par.ones(2000, "i32"), par.zeros(1, "i32"), par.zeros(1, "f32")
    module.total:launch({ threads = #x, block = 64, check = round % 2 == 0 }, x, sum, #x)
    module.sample:launch({ threads = 1 }, par.cuda.texture(par.ones({ 8, 9 }, "f32")), out)
    assert(sum[1] == #x and out[1] == 1 and par.cuda.symbol(module, "calls")[1] == 32)
    assert(not pcall(module.overrun.launch, module.overrun, { threads = 1, check = true }, x, #x))
  end
end

function work.filters()
  local img = some_picture()
  local gray = image.gray(image.median(image.gaussian(img, 1.5), 3))
  assert(image.resize(gray, { 64, 64 }):histogram():sum() == 64 * 64)
  assert(image.label(image.sobel(gray):gt(40)).size == gray.size)
end

function work.files()
  local img = some_picture()
  for _, kind in ipairs { "png", "ppm", "jpg" } do
    image.save(folder .. "/picture." .. kind, img)
    local loaded = image.load(folder .. "/picture." .. kind)
    assert(kind == "jpg" and loaded.size == img.size or loaded:eq(img):all())
  end
  par.save(folder .. "/array.npy", img)
  assert(par.load(folder .. "/array.npy"):eq(img):all() and #par.files(folder .. "/*") == 4)
end

function work.regions()
  local counts, lock, sum = par.zeros(100, "i64", "cpu"), omp.lock(), 0
  local shared = par.ones(some_size())
  local totals = omp.parallel(function()
    omp.loop(1, #counts, function(i)
      sum = sum + i
    end)
    lock:run(function()
      counts[1] = counts[1] + 1
    end)
    return shared:sum()
  end, { threads = 3 })
  assert(sum == 5050 and counts[1] == 3 and totals[3] == #shared)
end

function work.tasks()
  local rows = par.zeros({ 8, 100 }, "i64", "cpu")
  omp.parallel(function()
    omp.single(function()
      for i = 0, 63 do
        local row = rows[i % 8 + 1]
        omp.task(function()
          row:assign(row + 1)
        end, { writes = { row } })
      end
    end)
  end, { threads = 3 })
  assert(rows:sum() == 6400)
  assert(#omp.pipeline({ 5000, 6000, 7000 }, { par.ones, par.sum }) == 3)
end

function work.streams()
  local s, t = par.cuda.stream(queued), par.cuda.stream(queued)
  local host, x = par.cuda.pinned(8192, "f32", queued), par.ones(8192, "f32", queued)
  local event, graph = par.cuda.event(queued), par.cuda.graph(function()
    x:assign(x * 2)
  end)
  graph:launch { stream = s }
  event:record(s)
  t:wait(event)
  t:run(function()
    host:assign(x + 1)
  end)
  assert(host:max() == 3)
end

function work.profiles()
  assert(#par.profile(work.loops) > 0)
end

function work.errors(round)
  local x = par.range(1, some_size())
  for number, mistake in ipairs {
    function()
      return (x // (x - 5)):sum()
    end,
    function()
      par.parallel_for(1, #x, function(i)
        x[i + 1] = 0
      end)
    end,
    function()
      par.map(function(v)
        return v .. "text"
      end, x)
    end,
    function()
      omp.parallel(function()
        assert(omp.thread_num() ~= 1 and x, "one thread fails")
        omp.barrier()
      end, { threads = 3 })
    end,
    function()
      image.decode(image.encode(some_picture(), round % 2 == 0 and "png" or "jpeg"):sub(1, 999))
    end,
    function()
      par.load(folder .. "/picture.png")
    end,
    function()
      par.cuda.graph(function()
        return (par.ones(99, "f32", queued) * 2):sum()
      end)
    end,
    function()
      par.cuda.compile(round % 20 == 0 and "__global__ void broken() { x; }" or {})
    end,
  } do
    assert(not pcall(mistake), "no error from mistake " .. number)
  end
end

local ORDER = "new_kernels arrays loops raw_kernels filters files"
  .. " regions tasks streams profiles errors"

-- ---- What the process holds

local function read(path)
  local file <close> = assert(io.open(path))
  return file:read "a"
end

local function status(field)
  return tonumber(read("/proc/self/status"):match(field .. ":%s*(%d+)"))
end

local function open_files()
  local listing <close> = assert(io.popen "ls /proc/$PPID/fd")
  return select(2, listing:read("a"):gsub("\n", ""))
end

-- `slack` is how far a measure may stand above its greatest in the warm-up.
local MEASURES = {
  {
    name = "host KiB",
    slack = 16384,
    take = function()
      return status "RssAnon"
    end,
  },
  {
    name = "peak KiB",
    slack = 65536,
    take = function()
      local peak = status "VmHWM"
      assert(io.open("/proc/self/clear_refs", "w")):write("5"):close() -- starts the next peak
      return peak
    end,
  },
  {
    name = "Lua KiB",
    slack = 4096,
    take = function()
      return math.floor(collectgarbage "count")
    end,
  },
  {
    name = "array KiB",
    slack = 0,
    take = function()
      return par.stats().bytes_in_use >> 10
    end,
  },
  {
    name = "GPU KiB",
    slack = 8192,
    take = function()
      if not device:find "^cuda" then
        return 0
      end
      local gpu = par.cuda.properties()
      return (gpu.memory - gpu.free_memory) >> 10
    end,
  },
  { name = "files", slack = 1, take = open_files },
  {
    name = "mappings",
    slack = 64,
    take = function()
      return select(2, read("/proc/self/maps"):gsub("\n", ""))
    end,
  },
  {
    name = "threads",
    slack = 2,
    take = function()
      return status "Threads"
    end,
  },
  {
    name = "kernels",
    slack = 0,
    take = function()
      return par.stats().kernels_loaded
    end,
  },
}

local function measure()
  par.sync()
  collectgarbage()
  collectgarbage()
  par.trim()
  local sample = {}
  for i, measure_of in ipairs(MEASURES) do
    sample[i] = measure_of.take()
  end
  return sample
end

local function show(...)
  print(("%11s"):rep(select("#", ...)):format(...))
  io.stdout:flush()
end

-- ---- The run

local SAMPLES, WARM_UP, ENDING = 20, 6, 3
local names, samples, rounds = {}, {}, 0
for i, measure_of in ipairs(MEASURES) do
  names[i] = measure_of.name
end

local function run_round()
  rounds = rounds + 1
  for name in ORDER:gmatch "%S+" do
    par.use(device)
    work[name](rounds)
  end
end

-- The clock starts once no more kernels may be loaded, so that each new one drives another out.
local limit = tonumber(os.getenv "PARLUA_LOADED_KERNELS") or error "set PARLUA_LOADED_KERNELS"
run_round()
while par.stats().kernels_loaded < limit do
  par.use(device)
  work.new_kernels(random(3))
end

print(("%d s of mixed work on %s"):format(seconds // 1, device))
measure()
show("seconds", "rounds", "compiles", table.unpack(names))
local start = omp.wtime()
for i = 1, SAMPLES do
  repeat
    run_round()
  until omp.wtime() - start >= seconds * i / SAMPLES
  samples[i] = measure()
  show(math.floor(omp.wtime() - start), rounds, par.stats().compiles, table.unpack(samples[i]))
end

local function extreme(pick, column, first, last)
  local found = samples[first][column]
  for i = first + 1, last do
    found = pick(found, samples[i][column])
  end
  return found
end

local is_flat = true
for i, measure_of in ipairs(MEASURES) do
  local warm, final =
    extreme(math.max, i, 1, WARM_UP), extreme(math.min, i, SAMPLES - ENDING + 1, SAMPLES)
  if final > warm + measure_of.slack then
    print(("%s grew from %d to %d"):format(measure_of.name, warm, final))
    is_flat = false
  end
end
print(is_flat and "All is flat." or "FAILED")
os.exit(is_flat, true)
