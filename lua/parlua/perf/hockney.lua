-- par.perf.hockney

local compute = require "parlua.perf.compute"
local core = require "parlua.core"
local par = require "parlua"
local report = require "parlua.perf.report"
local svg = require "parlua.perf.svg"

---@param self parlua.Hockney
---@param n number
---@return number
local function predict(self, n)
  return self.startup + report.check_positive(n, "size", math.huge) / self.r_inf
end

---@param self parlua.Hockney
---@return string
local function summary(self)
  if self.n_half > 100 * self[#self].size then
    return ("start-up %s; the time does not grow at these sizes"):format(report.time(self.startup))
  end
  return ("r_inf %s/s, n_half %s, start-up %s"):format(
    report.count(self.r_inf),
    report.count(self.n_half),
    report.time(self.startup)
  )
end

---@param self parlua.Hockney
---@return number
local function highest_rate(self)
  local highest = self.n_half < self[#self].size and self.r_inf or 0
  for _, row in ipairs(self) do
    highest = math.max(highest, row.rate)
  end
  return highest
end

---@param self parlua.Hockney
---@return string
local function text(self)
  local rows = { { "size", "time", "model", "rate" } }
  for i, row in ipairs(self) do
    rows[i + 1] = {
      tostring(row.size),
      report.time(row.seconds),
      report.time(predict(self, row.size)),
      report.count(row.rate) .. "/s",
      report.bar(row.rate / highest_rate(self)),
    }
  end
  return report.table(">>>><", rows) .. "\n" .. summary(self)
end

---@param self parlua.Hockney
---@return string
local function plot(self)
  local points = {}
  for i, row in ipairs(self) do
    points[i] = { row.size, row.rate }
  end
  local function fitted(n)
    return n / predict(self, n)
  end
  local function limit()
    return self.r_inf
  end
  return svg.plot(summary(self), {
    name = "size",
    low = self[1].size,
    high = self[#self].size,
    is_log = true,
    format = report.count,
  }, { name = "rate, a second", low = 0, high = highest_rate(self), format = report.count }, {
    { name = "measured", points = points },
    { name = "Hockney's model", curve = fitted },
    { name = "r_inf", curve = limit },
  })
end

local class = report.class("hockney", text, { svg = plot }, { predict = predict })

--- The best r_inf for this n_half, and how badly they fit. Errors are ratios, or the largest size
--- alone would decide.
---@param rows parlua.Hockney
---@param n_half number
---@return number r_inf
---@return number badness
local function fit_rate(rows, n_half)
  local sum, squares = 0, 0
  for _, row in ipairs(rows) do
    local rate = math.log((row.size + n_half) / row.seconds)
    sum, squares = sum + rate, squares + rate * rate
  end
  return math.exp(sum / #rows), squares - sum * sum / #rows
end

---@param rows parlua.Hockney
---@return number r_inf
---@return number n_half to 1%, and within a factor of 1,000 of the sizes
local function fit(rows)
  local best, least, n_half = 0, math.huge, rows[1].size / 1000
  while n_half <= rows[#rows].size * 1000 do
    local _, badness = fit_rate(rows, n_half)
    if badness < least then
      best, least = n_half, badness
    end
    n_half = n_half * 1.01
  end
  return (fit_rate(rows, best)), best
end

---@param fn function
---@param sizes number[]
---@param options parlua.HockneyOptions?
---@return parlua.Hockney
return function(fn, sizes, options)
  core.check_options(options, "setup")
  local setup = options and options.setup or function() end
  for what, value in pairs { hockney = fn or false, setup = setup } do
    if type(value) ~= "function" then
      core.expected(value or nil, what, "a function")
    end
  end
  local rows = {}
  for i, size in ipairs(report.check_sizes(sizes, "sizes", 2)) do
    local inputs = table.pack(setup(size))
    compute(inputs, {})
    local seconds = par.time(function()
      return fn(size, table.unpack(inputs, 1, inputs.n))
    end)
    rows[i] = { size = size, seconds = seconds, rate = size / seconds }
  end
  rows.r_inf, rows.n_half = fit(rows)
  rows.startup = rows.n_half / rows.r_inf
  return setmetatable(rows, class)
end
