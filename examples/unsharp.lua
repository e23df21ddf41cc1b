-- Sharpens a photo with an unsharp mask: what a blur takes away is added once more.
--
--   lua5.4 examples/unsharp.lua PHOTO OUTPUT [SIGMA [AMOUNT]]
local par = require "parlua"
local image = par.image

local input, output = arg[1], arg[2] or error "expected a photo, and the name for the result"
local sigma, amount = tonumber(arg[3] or 2), tonumber(arg[4] or 1.5)

local photo = image.load(input, { dtype = "u8" })

-- Bytes widen in arithmetic, so the difference may be negative, and astype saturates.
local function sharpen()
  local detail = photo - image.gaussian(photo, sigma)
  return par.rint(photo + amount * detail):astype "u8"
end

image.save(output, sharpen())
local h, w = table.unpack(photo.shape)
print(("Sharpened %d x %d pixels on %s in %.6f s"):format(w, h, photo.device, par.time(sharpen)))
