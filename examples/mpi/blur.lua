-- Blurs a photo on all ranks. Each gets a band of rows, and the filter fetches what it needs of its
-- neighbours' bands.
--
--   mpirun -np 4 lua5.4 examples/mpi/blur.lua PHOTO OUTPUT [SIGMA]
local par = require "parlua"
local image, world = par.image, par.mpi.world

local input, output = arg[1], arg[2] or error "expected a photo, and the name for the result"
local sigma = tonumber(arg[3] or 3)

local photo = world:distribute(world.rank == 0 and image.load(input) or nil)

local start = par.clock()
local blurred = image.gaussian(photo, sigma):gather()
local seconds = par.clock() - start

if blurred then
  image.save(output, blurred)
  local h, w = table.unpack(photo.shape)
  print(("Blurred %d x %d pixels on %d ranks in %.6f s"):format(w, h, world.size, seconds))
end
