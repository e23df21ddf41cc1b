-- par.image
local color = require "parlua.image.color"
local files = require "parlua.image.files"
local geometry = require "parlua.image.geometry"
local levels = require "parlua.image.levels"
local lookup = require "parlua.image.lookup"
local regions = require "parlua.image.regions"

return {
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
  threshold = levels.threshold,
  warp = geometry.warp,
}
