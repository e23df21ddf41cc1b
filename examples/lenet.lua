-- The forward pass of a network in the style of LeNet-5, with random weights, on a batch of random
-- 32×32 images. A convolution is one matrix product, with each pixel's window laid out as a row.
--
--   lua5.4 examples/lenet.lua [IMAGES]
local par = require "parlua"
local random = par.random

local batch = tonumber(arg[1]) or 1024
random.seed(1)

local function dense(inputs, outputs)
  local weights = (random.normal({ inputs, outputs }, "f32") * math.sqrt(2 / inputs)):eval()
  local biases = (random.normal(outputs, "f32") / 10):eval()
  return function(x)
    return par.matmul(x:reshape { -1, inputs }, weights) + biases
  end
end

-- Images are {batch, rows, columns, channels}.
local function convolution(side, inputs, outputs)
  local product = dense(side * side * inputs, outputs)
  return function(x)
    local size, shifted = x.shape[2] - side + 1, {}
    for dy = 0, side - 1 do
      for dx = 0, side - 1 do
        shifted[#shifted + 1] = x[{ {}, { 1 + dy, size + dy }, { 1 + dx, size + dx } }]
      end
    end
    return product(par.concat(shifted, 4)):reshape { batch, size, size, outputs }
  end
end

local function relu(x)
  return par.maximum(x, 0)
end

local function pool(x)
  local half = x.shape[2] // 2
  return x:reshape({ batch, half, 2, half, 2, -1 }):max { 3, 5 }
end

local function softmax(x)
  local weights = par.exp(x - x:max(2):reshape { batch, 1 })
  return weights / weights:sum(2):reshape { batch, 1 }
end

-- stylua: ignore
local network = {
  convolution(5, 1, 6), pool, relu,
  convolution(5, 6, 16), pool, relu,
  dense(5 * 5 * 16, 120), relu,
  dense(120, 84), relu,
  dense(84, 10), softmax,
}

local x = random.uniform({ batch, 32, 32, 1 }, "f32")
local start = par.clock()
for _, layer in ipairs(network) do
  x = layer(x)
end
local digit = x[1]:argmax()
print(("the first image is a %d, with a chance of %.6f"):format(digit - 1, x[1][digit]))
print(("%d images in %.3f s"):format(batch, par.clock() - start))
