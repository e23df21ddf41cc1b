-- A build with no optional part computes on the CPU, and each absent part says what to install.
local par = require "parlua"

assert(par.device() == "cpu" and not par.cuda.available())
assert((par.range(1, 1000) * 2):sum() == 1001000)
assert(par.matmul(par.ones { 20, 30 }, par.ones { 30, 40 }):sum() == 24000)

local function says(text, action)
  local ok, message = pcall(action)
  assert(not ok and message:find(text, 1, true), ("expected '%s' in: %s"):format(text, message))
end

local picture = par.zeros({ 2, 2 }, "u8")
says("CUDA toolkit", function()
  par.zeros(1, "f32", "cuda")
end)
says("libpng", function()
  par.image.save("build/bare/picture.png", picture)
end)
says("jpeg", function()
  par.image.save("build/bare/picture.jpg", picture)
end)
assert(par.image.decode(par.image.encode(picture, "pgm")).size == 4)
says("MPI", function()
  return par.mpi.world
end)
