---@meta parlua.levels

---@class parlua.image
local image = {}

---Gives the mask of the samples above `level`, which may be an array that broadcasts.
---
---```lua
---print(par.image.threshold(par.array({ { 10, 100, 101 } }, "u8"), 100)) --> {{false, false, true}}
---```
---@param img parlua.Array
---@param level number|parlua.Array
---@return parlua.Array
function image.threshold(img, level) end

---Finds the level at which `threshold` best parts the samples into a dark and a bright class, by
---Otsu's method. For `u8` and `u16` it is OpenCV's. All colour channels count together.
---
---```lua
---local img = par.array({ { 10, 12, 11, 200, 210 } }, "u8")
---print(par.image.threshold(img, par.image.otsu(img)))
---```
---@param img parlua.Array
---@return number
function image.otsu(img) end

---Replaces each sample by its entry in a table, whose first is for level 0. Floats from 0 to 1 are
---spread over the table, and blend its entries. A table of shape `{levels, channels}` has a column
---for each channel, or gives a grey image colours.
---
---```lua
---local img = par.array({ { 0, 1, 2 } }, "u8")
---print(par.image.lut(img, par.range(255, 0, -1, "u8"))) --> {{255, 254, 253}}
---print(par.image.lut(img, { { 0, 0, 0 }, { 255, 0, 0 }, { 0, 0, 255 } }))
---```
---@param img parlua.Array
---@param entries table|parlua.Array The result has an array's type, or else the image's.
---@return parlua.Array
function image.lut(img, entries) end

---Spreads each colour channel's levels evenly from black to white; for `u8`, as OpenCV's
---`equalizeHist` does. Alpha is left alone.
---
---```lua
---print(par.image.equalize(par.array({ { 50, 51, 52, 60 } }, "u8"))) --> {{0, 85, 170, 255}}
---```
---@param img parlua.Array
---@return parlua.Array
function image.equalize(img) end

---@class parlua.LabelOptions
---@field connectivity? 4|8 With 8, pixels also touch at their corners. The default is 4.

---Numbers the connected regions of the pixels that are not black, from 1 and in the order of their
---first pixels, as `scipy.ndimage.label` does. The background is 0.
---
---```lua
---local mask = par.array { { true, false, true }, { false, true, true } }
---print(par.image.label(mask))
---print(par.image.label(mask, { connectivity = 8 }))
---```
---@param mask parlua.Array
---@param options? parlua.LabelOptions
---@return parlua.Array The labels, as `i32` of shape `{h, w}`.
---@return integer How many regions there are.
function image.label(mask, options) end

---@class parlua.CannyOptions
---@field norm? "l1"|"l2" A gradient's size is the sum of its parts' magnitudes, or else its length.
---@field border? string As for other filters.
---@field fill? number

---Finds thin edges by Canny's method; for `u8` they are those of OpenCV's `Canny`. An edge has a
---Sobel gradient above `low` all along, and above `high` somewhere. Both are in the image's own
---levels, and a step of 1 gives 4. Blur a noisy image first.
---
---```lua
---local img = par.zeros({ 7, 7 }, "u8")
---img[{ { 3, 5 }, { 3, 5 } }] = 200
---print(par.image.canny(img, 50, 150))
---```
---@param img parlua.Array
---@param low number
---@param high number
---@param options? parlua.CannyOptions
---@return parlua.Array A mask of shape `{h, w}`.
function image.canny(img, low, high, options) end
