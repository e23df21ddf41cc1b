-- Matrix products beside a direct call of the same library, and joining beside NumPy and CuPy.
local gpu = ... == "cuda"

local function array(...)
  return { shape = { ... }, dtype = "f32" }
end

local function beside_blas(m, k, n, turned)
  local sizes = ("%d %d %d%s"):format(m, k, n, turned and " turned" or "")
  return {
    name = ("matmul, %d×%d by %d×%d f32%s"):format(m, k, k, n, turned and ", transposed" or ""),
    inputs = { a = array(m, k), b = turned and array(n, k) or array(k, n) },
    parlua = turned and "a:matmul(b:transpose())" or "a:matmul(b)",
    OpenBLAS = "matmul.c " .. sizes,
    cuBLAS = "matmul.cu " .. sizes,
    target = { within = 1.03 },
  }
end

local function beside_python(name, a, b)
  local inputs = { a = a, b = b }
  return {
    name = name,
    inputs = inputs,
    parlua = "a:matmul(b)",
    python = "a @ b",
    peers = "NumPy CuPy",
  }
end

local side = gpu and 4096 or 2048
local integers = { shape = { side // 4, side // 4 }, dtype = "i32" }
local cases = {
  beside_blas(side, side, side),
  beside_blas(1000, 784, 300, true),
  beside_python("matmul, 32² f32", array(32, 32), array(32, 32)),
  beside_python("matmul, 4096² f32 by a vector", array(4096, 4096), array(4096)),
  beside_python("matmul, 4,096 pairs of 32² f32", array(4096, 32, 32), array(4096, 32, 32)),
  beside_python(("matmul, %d² i32"):format(side // 4), integers, integers),
}

for _, size in ipairs { { "1,000", 25, 40 }, { "2^26", 8192, 8192 } } do
  local label, rows, columns = table.unpack(size)
  local whole = { a = array(rows, columns) }
  local halves = { a = array(rows, columns // 2), b = array(rows, columns // 2) }
  for _, row in ipairs {
    { "concat", halves, "par.concat({ a, b }, 2)", "xp.concatenate((a, b), 1)" },
    { "stack", halves, "par.stack { a, b }", "xp.stack((a, b))" },
    { "pad", whole, "a:pad(2, { border = 'mirror' })", "xp.pad(a, 2, 'reflect')" },
    { "roll", whole, "a:roll(3, 2)", "xp.roll(a, 3, 1)" },
  } do
    cases[#cases + 1] = {
      name = ("%s, %s f32"):format(row[1], label),
      inputs = row[2],
      parlua = row[3],
      python = row[4],
      peers = "NumPy CuPy",
      target = { speedup = gpu and 1 or 2 },
    }
  end
end

return cases
