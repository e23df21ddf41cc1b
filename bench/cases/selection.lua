-- Scans, masks and index arrays.
local gpu = ... == "cuda"

local small = { shape = { 1000 }, dtype = "f32" }
local large = { shape = { 1 << 26 }, dtype = "f32" }
local matrix = { shape = { 8192, 8192 }, dtype = "f32" }

local cases = {}

local function add(name, input, case)
  case.name, case.inputs = name, { a = input }
  case.peers = case.peers or "NumPy CuPy"
  case.target = { speedup = gpu and 1 or 2 }
  cases[#cases + 1] = case
end

-- NumPy's sums of f32 stall at 2^24.
local function add_cumsum(title, input, axis)
  add("cumsum, " .. title, input, {
    parlua = ("a:cumsum(%d)"):format(axis),
    python = ("xp.cumsum(a, %d)"):format(axis - 1),
    compare = input == large and { NumPy = "none" } or nil,
  })
end

add("cumsum, 2^28 f32", { shape = { 1 << 28 }, dtype = "f32" }, {
  device = "cuda",
  parlua = "a:cumsum()",
  python = "xp.cumsum(a, 0)",
  peers = "PyTorch",
  CUB = "scan.cu " .. (1 << 28),
  tolerance = 1e-2, -- the peers add in f32
})
add_cumsum("1,000 f32", small, 1)
add_cumsum("2^26 f32", large, 1)
add_cumsum("the columns of 8192² f32", matrix, 1)
add_cumsum("the rows of 8192² f32", matrix, 2)

return cases
