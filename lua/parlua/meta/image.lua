---@meta parlua.image

---Picture files, and conversions between kinds of image. An image is an array of shape `{h, w}` or
---`{h, w, channels}`: grey, grey and alpha, RGB or RGBA. Black is 0. White is 1 for floats, 65535
---for `u16` and 255 for other integers.
---@class parlua.image
local image = {}

---@class parlua.LoadOptions
---@field channels? integer 1 to 4. Colour becomes grey as in `gray`, and a new alpha is opaque.
---@field dtype? string Rescales, as `convert` does.
---@field device? string The default is `par.device()`.

---@class parlua.EncodeOptions
---@field range? number[]|"auto" The levels to show as black and white; `"auto"` measures them.
---@field quality? integer For JPEG, 1 to 100. The default is 90.
---@field text? boolean For PNM, writes the samples in decimal.

---@class parlua.SaveOptions: parlua.EncodeOptions
---@field format? "png"|"jpeg"|"pnm"|"pbm"|"pgm"|"ppm" The default comes from the file's name.

---@class parlua.ShowOptions
---@field range? number[]|"auto" As for `save`.
---@field width? integer The most characters across. The default is the terminal's, or 80.
---@field height? integer The most lines. Without `width`, the default is what the terminal holds.
---@field color? boolean The default is true on a terminal, unless `NO_COLOR` is set.

---Reads a PNG, JPEG or PNM file, whatever its name, as an upright `u8` image, or `u16` if it has
---more than 8 bits. A damaged file is an error, and so is one of more than 2^30 pixels.
---
---```lua
---local path = os.tmpname()
---par.image.save(path, par.ones({ 4, 6, 3 }), { format = "png" })
---print(par.image.load(path, { channels = 1, dtype = "f32" }))
---os.remove(path)
---```
---@param path string
---@param options? parlua.LoadOptions
---@return parlua.Array
function image.load(path, options) end

---Writes a PNG, JPEG or PNM file, replacing an old one only once the new one is whole. Samples
---beyond black and white are clamped; if most are, it asks for `range`. Only `u16` gives 16 bits.
---
---```lua
---local path = os.tmpname()
---par.image.save(path, par.range(1, 600):reshape { 20, 30 }, { format = "jpeg", range = "auto" })
---os.remove(path)
---```
---@param path string
---@param img parlua.Array
---@param options? parlua.SaveOptions
function image.save(path, img, options) end

---Like `load`, for the bytes of a file.
---
---```lua
---local bytes = par.image.encode(par.array({ { 0, 128, 255 } }, "u8"), "png")
---print(par.image.decode(bytes))
---```
---@param bytes string
---@param options? parlua.LoadOptions
---@return parlua.Array
function image.decode(bytes, options) end

---Like `save`, but returns the bytes of the file.
---
---```lua
---print(#par.image.encode(par.zeros({ 48, 64, 3 }, "u8"), "jpeg", { quality = 75 }))
---```
---@param img parlua.Array
---@param format "png"|"jpeg"|"pnm"|"pbm"|"pgm"|"ppm"
---@param options? parlua.EncodeOptions
---@return string
function image.encode(img, format, options) end

---Prints an image, scaled to fit the terminal: in colour there, and elsewhere as plain characters.
---It takes levels as `save` does. Transparent parts show a chequerboard.
---
---```lua
---local x = par.linspace(-6, 6, 200)
---par.image.show(par.cos(par.hypot(x, x:reshape { 200, 1 })), { range = "auto", width = 40 })
---```
---@param img parlua.Array
---@param options? parlua.ShowOptions
function image.show(img, options) end

---Changes an image's type so that white stays white, rounding to the nearest level. `astype` keeps
---the numbers instead.
---
---```lua
---print(par.image.convert(par.array({ { 0, 51, 255 } }, "u8"), "f32")) --> {{0.0, 0.2, 1.0}}
---```
---@param img parlua.Array
---@param dtype string
---@return parlua.Array
function image.convert(img, dtype) end

---Returns the brightness, 0.299 R + 0.587 G + 0.114 B, with the shape `{h, w}` and the image's own
---type. Alpha is dropped.
---
---```lua
---print(par.image.gray(par.array({ { { 255, 0, 0 }, { 0, 255, 0 } } }, "u8"))) --> {{76, 150}}
---```
---@param img parlua.Array
---@return parlua.Array
function image.gray(img) end

return image
