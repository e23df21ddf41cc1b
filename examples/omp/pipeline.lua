-- lua5.4 pipeline.lua PATTERN FOLDER: blurs each photo into the folder, as in 'in/*.jpg' out.
local par = require "parlua"
local image = par.image

local pattern, folder = arg[1], arg[2]
assert(pattern and folder, "usage: pipeline.lua PATTERN FOLDER")

local saved = par.omp.pipeline(par.files(pattern), {
  function(path)
    return image.load(path)
  end,
  function(photo)
    return image.gaussian(photo, 2)
  end,
  function(blurred, path)
    local target = ("%s/blurred-%s"):format(folder, path:match "[^/]*$")
    image.save(target, blurred)
    return target
  end,
})
print(#saved .. " photos saved")
