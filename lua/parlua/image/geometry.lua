-- Filters whose result has another size than the image, or other places for its pixels.
local core = require "parlua.core"
local native = core.open_geometry()

return { resize = native.resize, warp = native.warp }
