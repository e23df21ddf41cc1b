-- k-means: finds the centres of eight clouds of points.
--
--   lua5.4 examples/kmeans.lua [POINTS]
local par = require "parlua"

local count, k = tonumber(arg[1]) or 1000000, 8
par.random.seed(1)
local angles = par.range(1, k) * (2 * math.pi / k)
local truth = 10 * par.stack({ angles:cos(), angles:sin() }, 2)
local points = truth[par.random.integers(1, k, count)] + par.random.normal { count, 2 }

-- The squared distance from each point to each centre. It is never stored: it fuses with the sum.
local function distances(centres)
  return ((points:reshape { count, 1, 2 } - centres) ^ 2):sum(3)
end

local start = par.clock()
-- Each centre starts at the point that is furthest from those before it.
local centres = points[{ { 1, 1 } }]
for _ = 2, k do
  local furthest = distances(centres):min(2):argmax()
  centres = par.concat({ centres, points[{ { furthest, furthest } }] }, 1)
end

local steps = 0
repeat
  local belongs = distances(centres):argmin(2):reshape({ count, 1 }):eq(par.range(1, k))
  local sums = (belongs:reshape { count, k, 1 } * points:reshape { count, 1, 2 }):sum(1)
  local old = centres
  centres, steps = sums / belongs:sum(1):reshape { k, 1 }, steps + 1
until par.allclose(centres, old) or steps == 100
local seconds = par.clock() - start

local misses = ((truth:reshape { k, 1, 2 } - centres) ^ 2):sum(3):min(2):sqrt()
print(("every true centre has one within %.4f"):format(misses:max()))
print(("%d points and %d steps in %.3f s"):format(count, steps, seconds))
