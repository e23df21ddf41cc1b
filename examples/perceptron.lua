-- Trains a multi-layer perceptron, by back-propagation, to tell the two arms of a spiral apart.
--
--   lua5.4 examples/perceptron.lua [POINTS [EPOCHS]]
local par = require "parlua"
local random = par.random

local count, epochs = tonumber(arg[1]) or 4096, tonumber(arg[2]) or 1000
random.seed(1)

local function spiral()
  local arm = random.integers(0, 1, { count, 1 }):astype "f32"
  local radius = 0.3 + 1.7 * random.uniform({ count, 1 }, "f32")
  local angle = 3 * radius + math.pi * arm
  local noise = 0.05 * random.normal({ count, 2 }, "f32")
  return (radius * par.concat({ angle:cos(), angle:sin() }, 2) + noise):eval(), arm
end

-- A parameter has a value and, for momentum, a velocity.
local function parameter(value)
  return { value = value:eval(), velocity = par.zeros(value.shape, "f32") }
end

local function descend(it, gradient)
  it.velocity:assign(0.9 * it.velocity - 0.1 * gradient)
  it.value:assign(it.value + it.velocity)
end

local sizes, layers = { 2, 32, 32, 1 }, {}
for i = 1, #sizes - 1 do
  layers[i] = {
    weights = parameter(random.normal({ sizes[i], sizes[i + 1] }, "f32") / math.sqrt(sizes[i])),
    biases = parameter(random.normal(sizes[i + 1], "f32") / 2),
  }
end

-- Gives the chance of the second arm, and what went into each layer.
local function forward(x)
  local inputs = {}
  for i, layer in ipairs(layers) do
    inputs[i] = x:eval()
    x = par.matmul(x, layer.weights.value) + layer.biases.value
    x = i < #layers and x:tanh() or 1 / (1 + par.exp(-x))
  end
  return x, inputs
end

local points, arms = spiral()
local start = par.clock()
for _ = 1, epochs do
  local chance, inputs = forward(points)
  local slope = (chance - arms) / count -- of the mean cross-entropy, before the last squashing
  for i = #layers, 1, -1 do
    local layer, input = layers[i], inputs[i]
    local earlier = i > 1 and par.matmul(slope, layer.weights.value:transpose()) * (1 - input ^ 2)
    descend(layer.weights, par.matmul(input:transpose(), slope))
    descend(layer.biases, slope:sum(1))
    slope = earlier
  end
end
par.sync()
local seconds = par.clock() - start

points, arms = spiral()
print(
  ("%.1f%% of new points are put on the right arm"):format(
    100 * forward(points):round():eq(arms):mean()
  )
)
print(("%d epochs of %d points in %.3f s"):format(epochs, count, seconds))
