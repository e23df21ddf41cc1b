-- A radial-basis network with three distances, on classes that lie in thin, slanted bands. Only
-- Mahalanobis's distance knows of the slant.
--
--   lua5.4 examples/radial.lua [POINTS]
local par = require "parlua"
local random = par.random

local count, units, classes = tonumber(arg[1]) or 200000, 24, 3
random.seed(1)

local function sample(n)
  local class = par.range(1, n) % classes + 1
  local along, across = 5 * random.normal(n), 0.3 * (class + 0.2 * random.normal(n))
  return par.stack({ along + across, along - across }, 2), class
end

local centres, centre_class = sample(units)
local points, class = sample(count)

local offsets = points - points:mean(1)
local a, b, _, d =
  table.unpack((par.matmul(offsets:transpose(), offsets) / count):reshape({ 4 }):totable())
local inverse_covariance = par.array { { d, -b }, { -b, a } } / (a * d - b * b)

-- Each takes the differences between all points and all centres, as {count, units, 2}.
local distances = {
  {
    "Manhattan",
    function(difference)
      return difference:abs():sum(3)
    end,
  },
  {
    "Euclidean",
    function(difference)
      return (difference ^ 2):sum(3):sqrt()
    end,
  },
  {
    "Mahalanobis",
    function(difference)
      return (par.matmul(difference, inverse_covariance) * difference):sum(3):sqrt()
    end,
  },
}

-- Each unit votes for the class of its centre, the more strongly the nearer that is.
local votes = centre_class:reshape({ units, 1 }):eq(par.range(1, classes)):astype "f64"

local start = par.clock()
for _, entry in ipairs(distances) do
  local distance = entry[2](points:reshape { count, 1, 2 } - centres)
  local width = distance:min(2):mean()
  local guess = par.matmul(par.exp(-(distance / width) ^ 2), votes):argmax(2)
  print(("%-12s %.1f%% right"):format(entry[1], 100 * guess:eq(class):mean()))
end
print(("%d points in %.3f s"):format(count, par.clock() - start))
