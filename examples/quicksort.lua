-- Quicksort with no recursion: each round splits every unsorted stretch at once, by scans.
--
--   lua5.4 examples/quicksort.lua [COUNT]
local par = require "parlua"

local count = tonumber(arg[1]) or 1000000
par.random.seed(1)
local input = par.random.integers(1, count, count)

local start = par.clock()
-- Each key knows the first and last places of its stretch.
local keys, first, last = input, par.ones(count, "i64"), par.full(count, count)

-- For each key: how many of its stretch have the mask, up to itself and in all.
local function tally(mask)
  local so_far = mask:cumsum()
  local before = (so_far - mask)[first]
  return so_far - before, so_far[last] - before
end

local function moved(values, places)
  local result = par.zeros(count, values.dtype)
  result[places] = values
  return result
end

local rounds = 0
while first:lt(last):any() do
  local pivot = keys[(first + last) // 2]
  local is_less, is_more = keys:lt(pivot), keys:gt(pivot)
  local nth_less, lesser = tally(is_less)
  local nth_more, greater = tally(is_more)
  local middle, upper = first + lesser, last - greater + 1 -- where the equal and the greater start
  local nth_equal = par.range(1, count) - first + 1 - nth_less - nth_more

  local function by_side(less, equal, more)
    return par.where(is_less, less, par.where(is_more, more, equal))
  end
  local places = by_side(first + nth_less, middle + nth_equal, upper + nth_more) - 1
  -- A key that equals its pivot has arrived, and is a stretch of its own.
  keys, first, last =
    moved(keys, places),
    moved(by_side(first, places, upper), places),
    moved(by_side(middle - 1, places, last), places)
  rounds = rounds + 1
end
local seconds = par.clock() - start

local descents = keys[{ { 2, -1 } }]:lt(keys[{ { 1, -2 } }]):sum()
print(
  ("%d keys out of order; their squares' sum changed by %d"):format(
    descents,
    (keys * keys - input * input):sum()
  )
)
print(("%d keys and %d rounds in %.3f s"):format(count, rounds, seconds))
