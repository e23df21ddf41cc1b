-- par.perf.scaling, and Amdahl's law.

local core = require "parlua.core"
local par = require "parlua"
local report = require "parlua.perf.report"
local svg = require "parlua.perf.svg"

local omp = core.omp

local scaling = {}

---@param p number
---@param n number
---@return number
function scaling.amdahl(p, n)
  if type(p) ~= "number" or not (p >= 0 and p <= 1) then
    core.expected(p, "amdahl", "a parallel fraction from 0 to 1")
  end
  return 1 / ((1 - p) + p / report.check_positive(n, "threads", math.huge))
end

---@param self parlua.Scaling
---@return string
local function summary(self)
  if not self.serial then
    return "one thread cannot show the serial fraction; give { threads = { 1, 2 } } or more"
  end
  local limit = self.serial > 0 and ("%.3g"):format(1 / self.serial) or "unbounded"
  return ("serial fraction %.1f%%, so the speed-up's limit is %s"):format(100 * self.serial, limit)
end

---@param self parlua.Scaling
---@return string
local function text(self)
  local rows = { { "threads", "time", "speed-up", "efficiency" } }
  for i, row in ipairs(self) do
    rows[i + 1] = {
      tostring(row.threads),
      report.time(row.seconds),
      ("%.2f"):format(row.speedup),
      report.percent(row.efficiency),
      report.bar(row.speedup / self[#self].threads),
    }
  end
  return report.table(">>>><", rows) .. "\n" .. summary(self)
end

---@param self parlua.Scaling
---@return string
local function plot(self)
  local points, most, highest = {}, math.max(self[#self].threads, 2), 0
  for i, row in ipairs(self) do
    points[i], highest = { row.threads, row.speedup }, math.max(highest, row.speedup)
  end
  local function fitted(threads)
    return self.serial and threads >= 1 and scaling.amdahl(1 - self.serial, threads) or -1
  end
  return svg.plot(
    summary(self),
    { name = "threads", low = 0, high = most, least_step = 1, format = report.count },
    { name = "speed-up", low = 0, high = math.max(most, highest), format = report.count },
    {
      { name = "measured", points = points },
      { name = "Amdahl's law", curve = fitted },
      { name = "ideal", curve = tonumber },
    }
  )
end

local class = report.class("scaling", text, { svg = plot }, {
  predict = function(self, threads)
    if not self.serial then
      core.raise("predict: " .. summary(self))
    end
    local speedup = scaling.amdahl(1 - self.serial, threads)
    return self[1].seconds / speedup, speedup
  end,
})

---@return integer[] 1, 2, 4 and so on, and then all
local function usual_counts()
  local counts, most = {}, omp.max_threads()
  for power = 0, math.ceil(math.log(most, 2)) do
    counts[power + 1] = math.min(1 << power, most)
  end
  return counts
end

--- The least squares fit of time = serial + (1 - serial) / threads, in units of one thread's time.
---@param rows parlua.Scaling
---@return number?
local function fit_serial(rows)
  local products, squares = 0, 0
  for _, row in ipairs(rows) do
    local slope = 1 - 1 / row.threads
    products, squares = products + slope * (1 / row.speedup - 1 / row.threads), squares + slope ^ 2
  end
  return squares > 0 and math.min(math.max(products / squares, 0), 1) or nil
end

---@param fn function
---@param counts integer[]
---@param setup function?
---@return table rows
local function time_each(fn, counts, setup)
  local before = omp.max_threads()
  local _ <close> = setmetatable({}, {
    __close = function()
      omp.set_num_threads(before)
    end,
  })
  local rows = {}
  for i, threads in ipairs(counts) do
    omp.set_num_threads(threads)
    local seconds = par.time(fn, { setup = setup })
    local speedup = (i > 1 and rows[1].seconds or seconds) / seconds
    rows[i] =
      { threads = threads, seconds = seconds, speedup = speedup, efficiency = speedup / threads }
  end
  return rows
end

---@param fn function
---@param options parlua.ScalingOptions?
---@return parlua.Scaling
function scaling.measure(fn, options)
  if type(fn) ~= "function" then
    core.expected(fn, "scaling", "a function")
  end
  core.check_options(options, "threads", "setup")
  options = options or {}
  local counts = report.check_sizes(options.threads or usual_counts(), "threads", 1)
  if counts[1] ~= 1 then
    table.insert(counts, 1, 1)
  end
  local rows = core.call(time_each, fn, counts, options.setup)
  rows.serial = fit_serial(rows)
  return setmetatable(rows, class)
end

return scaling
