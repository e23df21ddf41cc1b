-- lua5.4 demo.lua PHOTO [OUTPUT]: five steps, shown in the terminal and saved side by side.
local par = require "parlua"
local image = par.image

-- Arrays are on the GPU, if there is one.
local photo = image.load(arg[1] or "photo.jpg", { channels = 3, dtype = "f32" })
local side = math.max(photo.shape[1], photo.shape[2])

local blur = image.gaussian(photo, side / 200)
local gray = image.gray(blur)
local edges = image.sobel(gray)
local counts = gray:histogram { bins = 128, min = 0, max = 1 }
local mask = image.threshold(gray, image.otsu(gray))

local heights = par.linspace(1, 0, 200):reshape { 200, 1 }
local steps = {
  { "photo", photo },
  { "blur", blur },
  { "edges", edges / (4 * edges:mean()) },
  { "histogram", heights:lt(counts / counts:max()) },
  { "threshold", mask },
}

local h, w = math.ceil(photo.shape[1] * 200 / side), math.ceil(photo.shape[2] * 200 / side)
local sheet = par.full({ h, #steps, w + 4, 3 }, 128, "u8")
for i, step in ipairs(steps) do
  local small = image.resize(image.convert(step[2], "u8"), { h, w })
  print(step[1])
  image.show(small, { height = 16 })
  sheet[{ {}, i, { 3, -3 } }] = small:reshape { h, w, -1 }
end
image.save(arg[2] or "demo.png", sheet:reshape { h, -1, 3 })
