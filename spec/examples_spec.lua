local par = require "parlua"
local support = require "spec.support"

support.each_device(function(device)
  --- Gives the numbers that an example prints, in order.
  local function run(name, ...)
    local script = ("arg = { '%s' } dofile 'examples/%s.lua'"):format(
      table.concat({ ... }, "', '"),
      name
    )
    local output, code = support.run(script, { env = { PARLUA_DEVICE = device } })
    assert.equal(0, code, output)
    assert.matches(" in %d+%.%d+ s\n", output)
    local numbers = {}
    for number in output:gmatch "%-?%d[%d.e%-]*" do
      numbers[#numbers + 1] = tonumber(number)
    end
    return table.unpack(numbers)
  end

  it("pi.lua is off by the midpoint rule's error", function()
    assert.near(math.pi + 1 / (12 * 1000 ^ 2), run("pi", 1000), 1e-13)
  end)

  it("mandelbrot.lua finds the points that stay, and the set's area", function()
    local size, limit, expected = 96, 300, 0
    for point = 0, size * size - 1 do
      local re, im =
        -2 + (point % size + 0.5) * (2.5 / size), 1.25 - (point // size + 0.5) * (2.5 / size)
      local x, y = 0.0, 0.0
      for _ = 1, limit do
        x, y = x * x - y * y + re, 2 * x * y + im
      end
      expected = expected + (x * x + y * y <= 4 and 1 or 0)
    end
    local inside, area = run("mandelbrot", size, limit)
    assert.equal(expected, inside)
    assert.near(1.5066, area, 0.04)
  end)

  local has_png = pcall(par.image.encode, par.zeros({ 1, 1 }, "u8", "cpu"), "png")
  it("mandelbrot.lua draws the set in black", function()
    if not has_png then
      pending "parlua was built without libpng"
    end
    local path = os.tmpname()
    finally(function()
      os.remove(path)
      os.remove(path .. ".png")
    end)
    local inside = run("mandelbrot", 96, 300, path .. ".png")
    assert.equal(inside, par.image.load(path .. ".png", { device = "cpu" }):sum(3):eq(0):sum())
  end)

  it("unsharp.lua overshoots at an edge, and saturates where bytes would wrap", function()
    local path = os.tmpname()
    finally(function()
      os.remove(path)
      os.remove(path .. ".pgm")
    end)
    assert(io.open(path, "w")):write("P2 8 1 255  10 10 10 10 250 250 100 100"):close()
    run("unsharp", path, path .. ".pgm", 0.5, 1)
    -- The weights are 0.787, and 0.106 on each side.
    local expected = { { 10, 10, 10, 0, 255, 255, 84, 100 } }
    assert.same(expected, par.image.load(path .. ".pgm", { device = "cpu" }):totable())
  end)

  it("quicksort.lua sorts, in a few rounds", function()
    local descents, change, count, rounds = run("quicksort", 3000)
    assert.same({ 0, 0, 3000 }, { descents, change, count })
    assert.is_true(rounds >= 10 and rounds < 40)
  end)

  it("kmeans.lua finds every cloud", function()
    assert.near(0, run("kmeans", 4000), 0.2)
  end)

  it("perceptron.lua learns the spiral", function()
    assert.is_true(run("perceptron", 256, 300) > 90)
  end)

  it("radial.lua does best with Mahalanobis's distance", function()
    local manhattan, euclidean, mahalanobis = run("radial", 900)
    assert.is_true(mahalanobis > 90 and mahalanobis > math.max(manhattan, euclidean) + 10)
  end)

  it("lenet.lua gives what plain loops give", function()
    par.random.seed(1)
    local layers = {}
    for i, size in ipairs { { 25, 6 }, { 150, 16 }, { 400, 120 }, { 120, 84 }, { 84, 10 } } do
      local weights, biases = par.random.normal(size, "f32"), par.random.normal(size[2], "f32")
      layers[i] = { weights:totable(), biases:totable(), math.sqrt(2 / size[1]) }
    end
    local function apply(layer, inputs)
      local outputs = {}
      for j, bias in ipairs(layer[2]) do
        outputs[j] = bias / 10
        for i, input in ipairs(inputs) do
          outputs[j] = outputs[j] + input * layer[1][i][j] * layer[3]
        end
      end
      return outputs
    end
    local function window(image, top, left)
      local all = {}
      for i = 0, 24 do
        local pixel = image[top + i // 5][left + i % 5]
        table.move(pixel, 1, #pixel, #all + 1, all)
      end
      return all
    end
    local image = par.random.uniform({ 32, 32, 1 }, "f32"):totable()
    for layer = 1, 2 do
      local pooled = {}
      for y = 1, #image - 4 do
        local row = pooled[(y + 1) // 2] or {}
        pooled[(y + 1) // 2] = row
        for x = 1, #image - 4 do
          local pixel = row[(x + 1) // 2] or {}
          row[(x + 1) // 2] = pixel
          for c, value in ipairs(apply(layers[layer], window(image, y, x))) do
            pixel[c] = math.max(pixel[c] or 0, value)
          end
        end
      end
      image = pooled
    end
    local x = window(image, 1, 1)
    for layer = 3, 5 do
      x = apply(layers[layer], x)
      for i = 1, layer < 5 and #x or 0 do
        x[i] = math.max(x[i], 0)
      end
    end
    local digit, chance = run("lenet", 2)
    local total = 0
    for _, score in ipairs(x) do
      total = total + math.exp(score - x[digit + 1])
    end
    assert.equal(math.max(table.unpack(x)), x[digit + 1])
    assert.near(1 / total, chance, 1e-4)
  end)

  it("nbody.lua keeps the energy, and moves a star as small Euler steps do", function()
    local n, steps, parts = 5, 100, 100
    local stars, dt = {}, 0.002 / parts
    for i = 1, n do
      local angle, radius = 2 * math.pi * i / n, 1 + 0.2 * math.sin(i)
      local cos, sin = math.cos(angle), math.sin(angle)
      stars[i] =
        { radius * cos, radius * sin, 0.1 * math.cos(3 * i), v = { -0.7 * sin, 0.7 * cos, 0 } }
    end
    for _ = 1, steps * parts do
      for _, a in ipairs(stars) do
        for _, b in ipairs(stars) do
          local squared = (b[1] - a[1]) ^ 2 + (b[2] - a[2]) ^ 2 + (b[3] - a[3]) ^ 2 + 0.01
          for axis = 1, 3 do
            a.v[axis] = a.v[axis] + dt * (b[axis] - a[axis]) / n / squared ^ 1.5
          end
        end
      end
      for _, star in ipairs(stars) do
        for axis = 1, 3 do
          star[axis] = star[axis] + dt * star.v[axis]
        end
      end
    end
    local before, after, x, y, z = run("nbody", n, steps)
    assert.near(before, after, 1e-7)
    for axis, place in ipairs { x, y, z } do
      assert.near(stars[1][axis], place, 1e-5)
    end
  end)

  it("heat.lua agrees with the sum of the plate's decaying sine waves", function()
    local size, steps, first, last = 20, 75, 6, 15
    local function wave(k, from, to)
      local sum = 0
      for cell = from, to do
        sum = sum + math.sin(math.pi * k * (cell - 1) / (size - 1))
      end
      return sum
    end
    local mean, corner = 0, 0
    for k = 1, size - 2 do
      for l = 1, size - 2 do
        local bend = math.cos(math.pi * k / (size - 1)) + math.cos(math.pi * l / (size - 1)) - 2
        local height = 400 / (size - 1) ^ 2 * wave(k, first, last) * wave(l, first, last)
        height = height * (1 + 0.4 * bend) ^ steps
        mean = mean + height * wave(k, 1, size) * wave(l, 1, size) / size ^ 2
        corner = corner + height * wave(k, first, first) * wave(l, first, first)
      end
    end
    local actual_mean, actual_corner = run("heat", size, steps)
    assert.near(mean, actual_mean, 1e-8)
    assert.near(corner, actual_corner, 1e-8)
  end)
end)

it("the README quotes the whole demo", function()
  local readme <close> = assert(io.open "README.md")
  local demo <close> = assert(io.open "examples/demo.lua")
  assert.is_truthy(readme:read("a"):find(demo:read "a", 1, true))
end)

it("demo.lua shows five steps of what scene.lua draws", function()
  local path = os.tmpname()
  finally(function()
    os.execute(("rm -f %s %s.ppm %s-steps.ppm"):format(path, path, path))
  end)
  local script =
    "arg = { '%s.ppm', '%s-steps.ppm' } dofile 'examples/scene.lua' dofile 'examples/demo.lua'"
  local output, code = support.run(script:format(path, path))
  assert.equal(0, code, output)
  assert.matches("^photo\n.*\nblur\n.*\nedges\n.*\nhistogram\n.*\nthreshold\n", output)
  local sun = par.image.load(path .. ".ppm")[216][648]
  assert.same({ 255, 255, 242 }, sun:totable())
  assert.same({ 134, 5 * 204, 3 }, { table.unpack(par.image.load(path .. "-steps.ppm").shape) })
end)

it("every example is named by a spec that runs its kind", function()
  local specs = {
    [""] = { "examples" },
    ["cuda/"] = { "cuda_examples" },
    ["embed/"] = { "embedding" },
    ["mpi/"] = { "mpi_examples", "distributed" },
    ["omp/"] = { "omp_examples" },
  }
  local unnamed = {}
  local paths <close> = assert(io.popen "find examples -type f")
  for path in paths:lines() do
    local folder, name = path:match "^examples/(.-)([^/]+)%.%w+$"
    local is_named = false
    for _, spec in ipairs(specs[folder] or {}) do
      local file <close> = assert(io.open(("spec/%s_spec.lua"):format(spec)))
      local text = file:read "a"
      for _, form in ipairs { path, ('"%s"'):format(name), (" %s = "):format(name) } do
        is_named = is_named or text:find(form, 1, true) ~= nil
      end
    end
    unnamed[#unnamed + 1] = not is_named and path or nil
  end
  assert.same({}, unnamed)
end)
