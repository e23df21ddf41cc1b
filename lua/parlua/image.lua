-- par.image
local color = require "parlua.image.color"
local files = require "parlua.image.files"
local geometry = require "parlua.image.geometry"
local filters = require "parlua.image.filters"
local levels = require "parlua.image.levels"
local lookup = require "parlua.image.lookup"
local regions = require "parlua.image.regions"

local image = {
  bilateral = filters.bilateral,
  box = filters.box,
  convolve = filters.convolve,
  correlate = filters.correlate,
  dilate = filters.dilate,
  erode = filters.erode,
  gaussian = filters.gaussian,
  harris = filters.harris,
  median = filters.median,
  sobel = filters.sobel,
  canny = regions.canny,
  convert = color.convert,
  decode = files.decode,
  encode = files.encode,
  equalize = levels.equalize,
  gray = color.gray,
  label = regions.label,
  load = files.load,
  lut = lookup.lut,
  match = geometry.match,
  otsu = levels.otsu,
  resize = geometry.resize,
  save = files.save,
  show = require "parlua.image.show",
  threshold = levels.threshold,
  warp = geometry.warp,
}

local offer = require("parlua.core").open_kinds().offer
for name, fn in pairs(image) do
  image[name] = offer("image." .. name, fn)
end

return image
