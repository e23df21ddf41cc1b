-- Random numbers, and arrays to and from Lua's own values.
local gpu = ... == "cuda"
local cases = {}

local PYTHON = [[
generator = xp.random.default_rng(1)
def run():
    return generator.%s]]

local DRAWS = {
  { "uniform f32", 'uniform(N, "f32")', "random(N, dtype=xp.float32)" },
  { "uniform f64", "uniform(N)", "random(N)" },
  { "normal f32", 'normal(N, "f32")', "standard_normal(N, dtype=xp.float32)" },
  { "normal f64", "normal(N)", "standard_normal(N)" },
  { "integers", "integers(1, 1000, N)", "integers(1, 1001, N)" },
}

for _, size in ipairs { { "1,000", 1000 }, { "2^26", 1 << 26 } } do
  for _, draw in ipairs(DRAWS) do
    cases[#cases + 1] = {
      name = ("random: %s, %s"):format(draw[1], size[1]),
      parlua = "par.random." .. draw[2]:gsub("N", size[2]),
      python = PYTHON:format((draw[3]:gsub("N", size[2]))),
      peers = "NumPy CuPy",
      compare = { NumPy = "none", CuPy = "none" }, -- their generators differ
      target = { speedup = gpu and 1 or 2 },
    }
  end
end

local million = { shape = { 1000000 }, dtype = "f64" }
cases[#cases + 1] = {
  name = "totable, 10^6 f64",
  device = "cpu",
  inputs = { a = million },
  parlua = "#a:totable()",
  NumPy = "len(a.tolist())",
  target = { speedup = 2 },
}
cases[#cases + 1] = {
  name = "from a table, 10^6 f64",
  device = "cpu",
  inputs = { a = million },
  parlua = "local values = a:totable()\nreturn function() return par.array(values) end",
  NumPy = [=[
lists = []
def run(a):
    lists[:] = lists or [a.tolist()]
    return xp.array(lists[0])]=],
  target = { speedup = 2 },
}

return cases
