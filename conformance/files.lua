-- Real picture files: PngSuite against its list of sums, and photos against Pillow.
local par = require "parlua"
local peer = require "conformance.peer"

local image = par.image

---The fields of a line of expected.tsv after the name.
local function describe(img)
  local samples = img:to("cpu"):reshape({ img.size }):astype "i64"
  local weighted = (samples * par.range(1, img.size, 1, "i64", "cpu")):sum()
  local h, w, channels = table.unpack(img.shape)
  return table.concat({ h, w, channels or 1, img.dtype, samples:sum(), weighted }, "\t")
end

local function check_pngsuite(folder, report)
  local count, faults = 0, {}
  for line in io.lines(folder .. "/expected.tsv") do
    local name, expected = line:match "^(%S+%.png)\t(.-)%s*$"
    if name then
      count = count + 1
      local ok, img = pcall(image.load, folder .. "/" .. name)
      local found = ok and describe(img) or img
      if found ~= expected then
        faults[#faults + 1] = ("%s: expected %s, got %s"):format(name, expected, found)
      elseif describe(image.decode(image.encode(img, "png"))) ~= expected then
        faults[#faults + 1] = name .. ": it changes when it is saved"
      end
    end
  end
  report("PngSuite", count, faults)
end

local function difference(a, b)
  local same_shape = table.concat(a.shape, " ") == table.concat(b.shape, " ")
  return same_shape and (a:to("cpu"):astype "f64" - b:to "cpu"):abs() or par.full(1, 255)
end

-- Builds of libjpeg may round differently.
local function check_photos(name, paths, report)
  local tasks, faults = {}, {}
  for i, path in ipairs(paths) do
    tasks[i] = { code = "ImageOps.exif_transpose(Image.open(path))", path = path }
  end
  local next_answer = peer.start(tasks)
  for _, path in ipairs(paths) do
    local worst = difference(image.load(path), next_answer()):max()
    if worst > (path:find "%.jpg$" and 1 or 0) then
      faults[#faults + 1] = ("%s: %g levels from Pillow"):format(path, worst)
    end
  end
  report(name, #paths, faults)
end

-- They differ in a printed digit and in JPEG's noise.
local function check_alike(paths, report)
  local first, faults = image.load(paths[1]), {}
  for i = 2, #paths do
    local mean = difference(first, image.load(paths[i])):mean()
    if mean > 4 then
      faults[#faults + 1] = ("%s: on average %g levels from the first"):format(paths[i], mean)
    end
  end
  report("orientations are alike", #paths - 1, faults)
end

---@param data string the folder
---@param report fun(name: string, count: integer, faults: string[])
return function(data, report)
  local turned = par.files(data .. "/orientation/*.jpg")
  check_pngsuite(data .. "/pngsuite", report)
  check_photos("photos", par.files(data .. "/photos/*.??g"), report)
  check_photos("orientations", turned, report)
  check_alike(turned, report)
end
