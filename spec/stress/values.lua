-- What the sweep puts in an argument's place. Each is Lua source, which also names it in reports,
-- and is run anew for each call. `spoil` closes the call's other arguments.
local values = {}

local function lines(text)
  local list = {}
  for line in text:gmatch "%S[^\n]*" do
    list[#list + 1] = line
  end
  return list
end

values.plain = lines [[
  nil
  true
  false
  0
  1
  -1
  2
  3
  -3
  9
  0.5
  -0.0
  1e-300
  1e300
  0 / 0
  math.huge
  -math.huge
  (1 << 31) - 1
  1 << 31
  -(1 << 31)
  (1 << 32) + 1
  1 << 53
  1 << 62
  math.maxinteger
  math.mininteger
  2.0 ^ 63
  ""
  "x"
  "1"
  "a\0b"
  "%s%n%1"
  ("x"):rep(20000)
  "u8"
  "cpu"
  "cuda:99999999999"
  {}
  { 0 }
  { 1, 1 }
  { -1, 2 }
  { 2, nil, 2 }
  { 0 / 0, 0.5 }
  { "x" }
  { {} }
  { { 1, 2 }, { 3 } }
  { x = 1 }
  { [{}] = 1 }
  { [1 << 40] = 1 }
  { 1 << 31, 1 << 31 }
  { math.maxinteger, math.maxinteger, math.maxinteger }
  { math.mininteger, math.mininteger, math.mininteger }
  { 0, math.maxinteger }
  { 1, 1, 1, 1, 1, 1, 1, 1, 1 }
  { ("x"):rep(300):byte(1, -1) }
  cycle()
  deep()
  wide()
  sparse()
  { sparse() }
  setmetatable({}, { __index = fail, __len = fail, __tostring = fail, __pairs = fail })
  setmetatable({}, { __len = function() return math.maxinteger end })
  setmetatable({}, { __index = spoil })
  setmetatable({}, { __parlua = 1 })
  setmetatable({}, { __parlua = fail, __name = 1 })
  io.stdin
  coroutine.create(print)
  math.abs
  function() end
  function(...) return ... end
  function() return {}, "x" end
  fail
  spoil
  function() spoil() return par.ones(3):cumsum() end
  function() coroutine.yield() end
]]

values.arrays = lines [[
  par.array(2)
  par.ones(1)
  par.zeros(0)
  par.zeros { 0, 3 }
  par.zeros { 3, 0 }
  par.zeros { 3, 3, 0 }
  par.zeros { 0, 1 << 40 }
  par.zeros { 1 << 40, 0 }
  par.ones { 1, 1 }
  par.ones { 1, 2, 1, 1, 1, 1, 1, 2 }
  par.array { 0 / 0, math.huge, -math.huge }
  par.array { { 0 / 0, 1e300, -1e300 }, { math.huge, 0, -math.huge } }
  par.array { math.maxinteger, math.mininteger, 0 }
  par.array { { true, false }, { false, true } }
  par.ones({ 3, 4, 3 }, "u8"):flip(2)
  par.ones({ 3, 2 }):transpose() + 1
  par.broadcast(par.ones(1), { 2, 3 })
  par.zeros(0, "f64", "emu")
  closed(par.ones(3))
]]

values.objects = lines [[
  par.omp.lock()
  closed(par.omp.lock())
  par.cuda.stream()
  closed(par.cuda.stream())
  par.cuda.event()
  closed(par.cuda.event())
  setmetatable({}, getmetatable(par.ones(1)))
]]

values.mpi = lines [[
  par.mpi.self
  closed(par.mpi.self:dup())
  closed(par.mpi.self:irecv())
  par.mpi.world:ones { 2, 3 }
  par.mpi.world:zeros(0)
  closed(par.mpi.world:ones(3))
]]

return values
