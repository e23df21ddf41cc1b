-- Regions, tasks and pipelines. docs/building.md describes a case.
local cores = require("parlua").omp.max_threads()

local words = [[
  local omp = par.omp
  local function count_words(seed)
    local counts, distinct = {}, 0
    for i = 1, 20000 do
      local word = ("w%d"):format((i * i + seed) % 4999)
      distinct, counts[word] = distinct + (counts[word] and 0 or 1), (counts[word] or 0) + 1
    end
    return distinct
  end
  local found = par.zeros(256, "i64")
  local function piece(i) found[i] = count_words(i) end
]]

-- Smooth shapes and some noise, so that the files are about as large as photos of that size.
local photos = [[
  local image, folder = par.image, (os.getenv "BUILD" or "build") .. "/bench"
  local paths = {}
  for i = 1, 200 do
    paths[i] = ("%s/photo-%d.jpg"):format(folder, i)
    local noise = par.random.uniform({ 768, 1024, 3 }, "f32")
    local photo = image.resize(par.random.uniform({ 24, 32, 3 }, "f32"), { 768, 1024 })
    image.save(paths[i], photo * 0.9 + noise * 0.1)
  end
  local stages = {
    function(path) return image.load(path) end,
    function(photo) return image.gaussian(photo, 2) end,
    function(blurred, path) image.save(path .. ".out.jpg", blurred) return blurred.size end,
  }
]]

local function batch(devices)
  return ([[
    local items = {}
    for i = 1, #a do items[i] = a[i]:to "cpu" end
    local stages = { function(photo) return par.image.median(photo, 7):mean() end }
    return function() return par.array(par.omp.pipeline(items, stages, { devices = { %s } })) end
  ]]):format(devices)
end

return {
  {
    name = "entering a warm region",
    device = "cpu",
    parlua = "#par.omp.parallel(function() end)",
    target = { seconds = 10e-6 },
  },
  {
    name = "a region that writes to a shared array",
    device = "cpu",
    parlua = [[
      local omp, a = par.omp, par.zeros(1024)
      return function()
        omp.parallel(function() a[8 * omp.thread_num() % 1024 + 1] = 1 end)
        return a[1]
      end]],
  },
  {
    name = "a barrier",
    repeats = 1000,
    device = "cpu",
    parlua = "#par.omp.parallel(function() for _ = 1, 1000 do par.omp.barrier() end end)",
  },
  {
    name = "a small task",
    repeats = 1000,
    device = "cpu",
    parlua = [[
      local omp = par.omp
      local function make()
        for i = 1, 1000 do omp.task(function() return i * i end) end
      end
      return function() return #omp.parallel(function() omp.single(make) end) end]],
    target = { seconds = 5e-6 },
  },
  {
    name = "256 pieces of work in plain Lua",
    device = "cpu",
    parlua = words .. [[
      return function()
        local options = { ordered = true, schedule = "dynamic" }
        omp.parallel(function() omp.loop(1, #found, piece, options) end)
        return found
      end]],
    ["serial loop"] = words
      .. "return function() for i = 1, #found do piece(i) end return found end",
    target = { speedup = cores * 14 / 16 },
  },
  {
    name = "load, blur and save 200 JPEGs of 1024 x 768",
    device = "cpu",
    parlua = photos .. "return function() return par.array(par.omp.pipeline(paths, stages)) end",
    ["serial loop"] = photos
      .. [[
      return function()
        local sizes = {}
        for i, path in ipairs(paths) do sizes[i] = stages[3](stages[2](stages[1](path)), path) end
        return par.array(sizes)
      end]],
    target = { speedup = cores * 10 / 16 },
  },
  {
    name = "200 medians of 1024² dealt to the CPU and the GPU",
    device = "cuda",
    inputs = { a = { shape = { 200, 1024, 1024 }, dtype = "u8" } },
    parlua = batch '"cpu", "cuda"',
    ["CPU alone"] = batch '"cpu"',
    ["GPU alone"] = batch '"cuda"',
    target = { within = 1 },
  },
}
