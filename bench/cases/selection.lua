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
    peers = input == matrix and axis == 1 and "CuPy" or nil, -- NumPy takes seconds
    compare = input == large and { NumPy = "none" } or nil,
  })
end

add("cumsum, 2^28 f32", { shape = { 1 << 28 }, dtype = "f32" }, {
  device = "cuda",
  parlua = "a:cumsum()",
  python = "xp.cumsum(a, 0)",
  peers = "PyTorch",
  CUB = "cub.cu scan " .. (1 << 28),
  tolerance = 1e-2, -- the peers add in f32
})
add_cumsum("1,000 f32", small, 1)
add_cumsum("2^26 f32", large, 1)
add_cumsum("the columns of 8192² f32", matrix, 1)
add_cumsum("the rows of 8192² f32", matrix, 2)

local INDICES = {
  parlua = 'local i = ((a:astype "f64" * #a):astype "i64" + 1):eval()',
  python = "(a.astype(xp.float64) * a.size).astype(xp.int64)",
}

---Times the statements, which see random indices `i` and leave a `result`.
local function with_indices(in_lua, in_python)
  local python = "made = []\ndef run(a):\n    if not made:\n        made.append(%s)\n"
  return {
    parlua = ("%s\nreturn function() %s return result end"):format(INDICES.parlua, in_lua),
    python = (python .. "    i = made[0]\n    %s\n    return result"):format(
      INDICES.python,
      in_python
    ),
  }
end

for _, input in ipairs { small, large } do
  local title = input == small and ", 1,000 f32" or ", 2^26 f32"
  for _, row in ipairs {
    { "read by a mask", { parlua = "a[a:gt(0.5)]", python = "a[a > 0.5]" } },
    { "nonzero", { parlua = "a:gt(0.5):nonzero()", python = "xp.nonzero(a > 0.5)[0]" } },
    { "read by indices", with_indices("local result = a[i]", "result = a[i]") },
    {
      "assign by indices",
      with_indices(
        'local result = par.zeros(#a, "f32"); result[i] = 1',
        "result = xp.zeros_like(a); result[i] = 1"
      ),
    },
    {
      "scatter-add",
      with_indices(
        'local result = par.zeros(#a, "f32"):scatter_add(i, a)',
        "result = xp.zeros_like(a); xp.add.at(result, i, a)"
      ),
    },
  } do
    local name, case = row[1], row[2]
    -- NumPy takes seconds.
    case.peers = input == large and case.parlua:find "result" and "CuPy" or nil
    case.slack = name == "nonzero" and 1 or nil -- Python counts from 0
    case.tolerance = name == "nonzero" and 1e-2 or nil
    add(name .. title, input, case)
  end
end

return cases
