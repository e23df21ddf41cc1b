local par = require "parlua"
local support = require "spec.support"

local image = par.image

local function grid(height, width, value)
  local rows = {}
  for y = 1, height do
    rows[y] = {}
    for x = 1, width do
      rows[y][x] = value(y, x)
    end
  end
  return rows
end

-- Floods each region from its first pixel.
local function label_by_loop(mask, connectivity)
  local count, labels = 0, grid(#mask, #mask[1], function()
    return 0
  end)
  local function flood(waiting)
    while #waiting > 0 do
      local y, x = table.unpack(table.remove(waiting))
      if mask[y] and mask[y][x] and labels[y][x] == 0 then
        labels[y][x] = count
        for k = 0, 8 do
          if connectivity == 8 or k % 2 == 1 then
            waiting[#waiting + 1] = { y + k // 3 - 1, x + k % 3 - 1 }
          end
        end
      end
    end
  end
  grid(#mask, #mask[1], function(y, x)
    if mask[y][x] and labels[y][x] == 0 then
      count = count + 1
      flood { { y, x } }
    end
  end)
  return labels, count
end

-- Sobel's gradient in the steepest channel: its size, and the step to the pixel that it points at.
local function gradient_by_loop(img, y, x, norm)
  local best = { size = -1 }
  for c = 1, #img[1][1] do
    local dy, dx = 0, 0
    for k = 0, 8 do
      local v, u = k // 3 - 1, k % 3 - 1
      local row = img[y + v] or img[y]
      local sample = (row[x + u] or row[x])[c]
      dy, dx = dy + sample * v * (2 - math.abs(u)), dx + sample * u * (2 - math.abs(v))
    end
    local size = norm == "l2" and math.sqrt(dy * dy + dx * dx) or math.abs(dy) + math.abs(dx)
    if size > best.size then
      local eighths = (math.atan(dy, dx) / (math.pi / 4) + 0.5) // 1 % 4
      best = { size = size, step = ({ { 0, 1 }, { 1, 1 }, { 1, 0 }, { 1, -1 } })[eighths + 1] }
    end
  end
  return best
end

local function canny_by_loop(img, low, high, norm)
  local height, width = #img, #img[1]
  local gradients = grid(height, width, function(y, x)
    return gradient_by_loop(img, y, x, norm)
  end)
  local function size(y, x)
    return gradients[y] and gradients[y][x] and gradients[y][x].size or 0
  end
  local labels = label_by_loop(
    grid(height, width, function(y, x)
      local v, u = table.unpack(gradients[y][x].step)
      local own, before, after = size(y, x), size(y - v, x - u), size(y + v, x + u)
      return own > low and own > before and (own > after or own == after and v * u == 0)
    end),
    8
  )
  local is_strong = {}
  grid(height, width, function(y, x)
    is_strong[labels[y][x]] = is_strong[labels[y][x]] or labels[y][x] > 0 and size(y, x) > high
  end)
  return grid(height, width, function(y, x)
    return is_strong[labels[y][x]]
  end)
end

-- Blocks of 5 pixels, with a little noise.
local function mosaic(height, width, channels)
  local img = par.array(
    grid(height, width, function(y, x)
      local pixel = {}
      for c = 1, channels do
        pixel[c] = (y // 5 * 37 + x // 5 * 11 + c) ^ 2 % 97 + math.random(0, 6)
      end
      return pixel
    end),
    "u8"
  )
  return img
end

local function check_labels(mask)
  for _, connectivity in ipairs { 4, 8 } do
    local labels, count = image.label(mask, { connectivity = connectivity })
    assert.equal("i32", labels.dtype)
    assert.same({ label_by_loop(mask:totable(), connectivity) }, { labels:totable(), count })
  end
end

local function noise(height, width, share)
  return par.array(grid(height, width, function()
    return math.random() < share
  end))
end

describe("regions", function()
  before_each(function()
    math.randomseed(3)
  end)

  support.each_device(function()
    it("are numbered in raster order, at any size and density", function()
      local sizes = { { 1, 1 }, { 1, 9000 }, { 600, 1 }, { 9, 32 }, { 7, 64 }, { 150, 131 } }
      for _, size in ipairs(sizes) do
        for _, share in ipairs { 0.4, 0.6, 0.99 } do
          check_labels(noise(size[1], size[2], share))
        end
      end
    end)

    it("may be a spiral, a comb, a chequerboard, everything or nothing", function()
      local height, width = 140, 129
      for _, shape in ipairs {
        function(y, x)
          local depth = math.min(y, x, height + 1 - y, width + 1 - x)
          return (depth % 2 == 1) ~= (y == x + 1 and x == depth)
        end,
        function(y, x)
          return x % 2 == 1 or y == height
        end,
        function(y, x)
          return (y + x) % 2 == 0
        end,
      } do
        check_labels(par.array(grid(height, width, shape)))
      end
      check_labels(noise(70, 130, 1))
      check_labels(noise(70, 130, 0))
    end)

    it("are found in views", function()
      local mask = noise(40, 100, 0.55)
      check_labels(mask[{ { 2, -1, 2 }, { 4, -2 } }])
      check_labels(mask:transpose())
    end)

    it("of Canny's edges are kept where they have a strong pixel", function()
      for channels, norm in pairs { [1] = "l1", [3] = "l2" } do
        local img = mosaic(140, 75, channels)
        local edges = image.canny(img, 90.5, 330, { norm = norm })
        assert.same(canny_by_loop(img:totable(), 90.5, 330, norm), edges:totable())
      end
    end)
  end)

  it("are made of pixels that are not black, whatever their alpha", function()
    assert.same({ { 1, 0, 2 } }, image.label(par.array { { 0.5, 0, -2 } }):totable())
    local colors = par.array({ { { 0, 3, 0, 0 }, { 0, 0, 0, 255 }, { 1, 0, 0, 9 } } }, "u8")
    assert.same({ { 1, 0, 2 } }, image.label(colors):totable())
    local labels, count = image.label(par.zeros({ 0, 5 }, "bool"))
    assert.same({ { 0, 5 }, 0 }, { labels.shape, count })
  end)

  it("of Canny's edges are found in any type and size, with thresholds in its levels", function()
    local img = mosaic(30, 41, 2)
    local expected = canny_by_loop(img:totable(), 90, 330)
    assert.same(expected, image.canny((img * 16):astype "u16", 90 * 16, 330 * 16):totable())
    assert.same(expected, image.canny(img:astype "f64" / 256, 330 / 256, 90 / 256):totable())
    assert.same({ { false } }, image.canny(par.ones({ 1, 1 }, "u8"), 0, 0):totable())
  end)

  it("refuse what they cannot use", function()
    support.fails_each({ image = image, mask = par.ones({ 2, 2 }, "bool") }, {
      ["image.label(mask, { connectivity = 6 })"] = "connectivity: expected 4 or 8, got 6",
      ["image.label(mask, { corners = true })"] = "corners",
      ["image.canny(mask, 1)"] = "high: expected a number, 0 or more",
      ["image.canny(mask, -1, 2)"] = "low: expected a number, 0 or more, got -1",
      ["image.canny(mask, 1, 2, { norm = 2 })"] = 'norm: expected "l1" or "l2", got 2',
      ["image.label(mask[1])"] = "expected the shape {h, w}",
      ["image.label(mask[1][{ { 1, 1 } }]:broadcast { 50000, 50000 })"] = "under 2^31 pixels",
    })
  end)
end)
