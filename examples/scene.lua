-- Draws a sunset with array expressions, for want of a photo.
--
--   lua5.4 examples/scene.lua OUTPUT
local par = require "parlua"

local output = arg[1] or error "expected the name of the picture to write"
local h, w = 720, 1080

-- Expressions broadcast, and are fused into a kernel when their result is needed.
local function mix(a, b, share)
  return a + (b - a) * par.clamp(share, 0, 1)
end

local function rgb(r, g, b)
  return par.array({ r, g, b }, "f32")
end

local y = par.linspace(0, 1, h, "f32"):reshape { h, 1, 1 }
local x = par.linspace(0, w / h, w, "f32"):reshape { 1, w, 1 }
local from_sun = par.hypot(x - 0.9, y - 0.3)
local scene = mix(rgb(0.3, 0.5, 0.85), rgb(1, 0.62, 0.35), y * 1.7)
scene = mix(scene, rgb(1, 0.85, 0.5), 0.012 / (from_sun * from_sun + 0.015))
scene = mix(scene, rgb(1, 1, 0.95), (0.09 - from_sun) * h)
for k = 1, 4 do
  local trees = 0.008 * (k - 1) * par.abs(x * (70 - 10 * k) % 2 - 1)
  local ridge = 0.36 + 0.12 * k + 0.06 * par.sin(x * (7 - k) + 2 * k) - trees
  scene = mix(scene, rgb(0.7, 0.42, 0.65) * (1.1 - 0.22 * k + (y - ridge) / 3), (y - ridge) * h)
end
par.image.save(output, scene)
