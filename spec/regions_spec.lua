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
  end)

  it("are made of pixels that are not black, whatever their alpha", function()
    assert.same({ { 1, 0, 2 } }, image.label(par.array { { 0.5, 0, -2 } }):totable())
    local colors = par.array({ { { 0, 3, 0, 0 }, { 0, 0, 0, 255 }, { 1, 0, 0, 9 } } }, "u8")
    assert.same({ { 1, 0, 2 } }, image.label(colors):totable())
    local labels, count = image.label(par.zeros({ 0, 5 }, "bool"))
    assert.same({ { 0, 5 }, 0 }, { labels.shape, count })
  end)

  it("refuse what they cannot use", function()
    support.fails_each({ image = image, mask = par.ones({ 2, 2 }, "bool") }, {
      ["image.label(mask, { connectivity = 6 })"] = "connectivity: expected 4 or 8, got 6",
      ["image.label(mask, { corners = true })"] = "corners",
      ["image.label(mask[1])"] = "expected the shape {h, w}",
      ["image.label(mask[1][{ { 1, 1 } }]:broadcast { 50000, 50000 })"] = "under 2^31 pixels",
    })
  end)
end)
