-- Filters that follow connected pixels.
local color = require "parlua.image.color"
local core = require "parlua.core"
local channels_of, native = core.open_image().channels, core.open_levels()

local regions = {}

---@param mask parlua.Array
---@param options? parlua.LabelOptions
---@return parlua.Array labels
---@return integer count
function regions.label(mask, options)
  local channels = channels_of(mask)
  core.check_options(options, "connectivity")
  local connectivity = options and options.connectivity
  if connectivity ~= nil and connectivity ~= 4 and connectivity ~= 8 then
    core.expected(connectivity, "connectivity", "4 or 8")
  end
  if mask.ndim == 3 then
    mask = channels == 1 and mask[{ {}, {}, 1 }] or color.split_alpha(mask):any(3)
  end
  return native.label(mask.dtype == "bool" and mask or mask:ne(0), connectivity == 8)
end

return regions
