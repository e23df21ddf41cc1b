-- Chooses a device for each item of a pipeline, from how long the latest items took there.

local core = require "parlua.core"
local par = require "parlua"

local omp = core.omp

local dealer = {}

---@class parlua.omp.Board
---@field names string[]
---@field busy parlua.Array how many items each device has now
---@field done parlua.Array how many it has finished
---@field seconds parlua.Array that an item takes there, waiting for others included
---@field lock parlua.Lock

---@class parlua.omp.Deal
---@field number integer
---@field device string
---@field start number

---@param devices any[]
---@return parlua.omp.Board
function dealer.new(devices)
  local names = {}
  for i = 1, math.max(#devices, 1) do
    if type(devices[i]) ~= "string" then
      core.expected(devices[i], "devices", "a list of devices' names")
    end
    names[i] = par.zeros(0, "u8", devices[i]).device
  end
  return {
    names = names,
    busy = par.zeros(#names, "i64", "cpu"),
    done = par.zeros(#names, "i64", "cpu"),
    seconds = par.zeros(#names, "f64", "cpu"),
    lock = omp.lock(),
  }
end

--- A free device gets the item, unless the others would then have to wait for it at the end. With
--- none free, the thread does best where it will be done soonest.
---@param board parlua.omp.Board
---@param left integer how many items follow
---@return integer
local function choose(board, left)
  local busy, done, seconds = board.busy, board.done, board.seconds
  local function cost(i)
    return done[i] > 0 and seconds[i] or 1e9 + busy[i] -- until one is timed, they take turns
  end
  local fastest = 1
  for i = 2, #board.names do
    fastest = cost(i) < cost(fastest) and i or fastest
  end
  local time_left = seconds[fastest] * left / math.max(omp.num_threads() - 1, 1)
  -- A lone thread frees every device, and gains nothing from a slower one.
  local shares = omp.num_threads() > 1
  for i = 1, #board.names do
    local is_free = busy[i] == 0 and (i == fastest or (shares and busy[fastest] > 0))
    -- A device's first item also compiles its kernels, so it is tried twice.
    if (busy[i] == 0 and done[i] < 2) or (is_free and seconds[i] <= time_left) then
      return i
    end
  end
  return fastest
end

--- Makes the chosen device the thread's default.
---@param board parlua.omp.Board
---@param left integer how many items follow
---@return parlua.omp.Deal
function dealer.take(board, left)
  board.lock:set()
  local number = choose(board, left)
  board.busy[number] = board.busy[number] + 1
  board.lock:unset()
  par.use(board.names[number])
  return { number = number, device = board.names[number], start = omp.wtime() }
end

---@param board parlua.omp.Board
---@param deal parlua.omp.Deal
function dealer.finish(board, deal)
  local i, taken = deal.number, omp.wtime() - deal.start
  board.lock:set()
  board.seconds[i] = board.done[i] < 2 and taken or (board.seconds[i] + taken) / 2
  board.busy[i], board.done[i] = board.busy[i] - 1, board.done[i] + 1
  board.lock:unset()
end

return dealer
