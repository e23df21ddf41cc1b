local par = require "parlua"
local support = require "spec.support"

local random = par.random

local function words(count)
  return random.integers(0, 0xffffffff, count, "u32"):totable()
end

--- What `draw` gives, and the generator's words from the same place.
local function with_words(count, draw)
  random.seed(9, { position = 0xffffffff - 500 })
  local raw = words(count)
  random.seed(9, { position = 0xffffffff - 500 })
  return draw():totable(), raw
end

support.each_device(function(device)
  describe("par.random", function()
    it("gives the published vectors of Philox4x32-10", function()
      random.seed(0)
      assert.same({ 0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8 }, words(4))
      random.seed(-1, { stream = -1, position = -1 })
      assert.same({ 0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd }, words(4))
      random.seed(
        0x299f31d0a4093822,
        { stream = 0x0370734413198a2e, position = 0x85a308d3243f6a88 }
      )
      assert.same({ 0xd16cfe09, 0x94fdcceb, 0x5001e420 }, words(3))
    end)

    it("makes floats and integers of those words", function()
      local floats, raw = with_words(8198, function()
        return random.uniform(4099, "f32")
      end)
      local doubles = with_words(0, function()
        return random.uniform(4099)
      end)
      local dice = with_words(0, function()
        return random.integers(-3, 6, 4099, "i8")
      end)
      for i = 1, 4099 do
        local low, high = raw[2 * i - 1], raw[2 * i]
        assert(floats[i] == (raw[i] >> 8) / 2 ^ 24)
        assert(doubles[i] == ((high >> 1) << 22 | low >> 10) / 2 ^ 53)
        assert(dice[i] == ((high * 10 + (low * 10 >> 32)) >> 32) - 3)
      end
    end)

    it("spreads integers evenly over ranges too wide for 64 bits to be fair", function()
      random.seed(3)
      local wide = random.integers(math.mininteger, (1 << 62) - 1, 30000)
      assert.near(1 / 3, wide:ge(0):mean(), 0.015)
      assert.near(1 / 3, (wide % 3):eq(0):mean(), 0.015)
      assert.near(0.5, random.integers(math.mininteger, math.maxinteger, 30000):lt(0):mean(), 0.015)
    end)

    it("makes normal numbers by Box and Muller's method", function()
      local normals, raw = with_words(4000, function()
        return random.normal(2000)
      end)
      local function fraction(i)
        return ((raw[i + 1] >> 1) << 22 | raw[i] >> 10) / 2 ^ 53
      end
      for i = 1, 2000, 2 do
        local radius = math.sqrt(-2 * math.log(1 - fraction(2 * i - 1)))
        local x, y = math.abs(normals[i]), math.abs(normals[i + 1])
        local angle = math.abs(fraction(2 * i + 1) - 0.5) * math.pi / 2
        assert.near(radius * math.cos(angle), math.max(x, y), 1e-14)
        assert.near(radius * math.sin(angle), math.min(x, y), 1e-14)
      end
    end)

    it("gives the CPU's normal numbers, with the right spread", function()
      for _, dtype in ipairs { "f32", "f64" } do
        random.seed(5)
        local normals = random.normal(100001, dtype)
        random.seed(5)
        assert.is_true(random.normal(100001, dtype, "cpu"):tobytes() == normals:tobytes())
        assert.equal(device, normals.device)
        local counts = normals:to("cpu"):histogram { bins = 6, min = -3, max = 3 }
        for i, share in ipairs { 0.0214, 0.1359, 0.3413, 0.3413, 0.1359, 0.0214 } do
          assert.near(share, counts[i] / 100001, 0.005)
        end
      end
    end)
  end)
end)

describe("par.random", function()
  it("moves on, resumes, and keeps streams apart", function()
    random.seed(7)
    local first = words(8)
    local seed, options = random.state()
    local second = words(8)
    assert.are_not.same(first, second)
    random.seed(seed, options)
    assert.same(second, words(8))
    random.seed(7, { stream = 1 })
    assert.are_not.same(first, words(8))
    assert.same({ 0, 3 }, random.uniform({ 0, 3 }).shape)
  end)

  it("depends on the seed and not on the threads", function()
    local function sum(script, threads)
      return (
        support.run(
          script .. 'print(par.random.integers(1, 1e9, 1e6, "i64", "cpu"):sum())',
          { env = { OMP_NUM_THREADS = threads } }
        )
      )
    end
    assert.equal(sum("par.random.seed(1) ", 1), sum("par.random.seed(1) ", 5))
    assert.are_not.equal(sum("", 1), sum("", 1))
  end)

  it("says what is wrong with a call", function()
    support.fails_each({ random = random }, {
      ["random.seed(1.5)"] = "seed",
      ["random.seed(1, {rank = 2})"] = "rank",
      ["random.uniform(2, 3)"] = "the sizes in one table",
      ["random.normal(3, 'i32')"] = '"f32" or "f64"',
      ["random.integers(1, 6, 3, 'f32')"] = "an integer type",
      ["random.integers(6, 1, 3)"] = "low <= high",
      ["random.integers(0, 256, 3, 'u8')"] = "high",
      ["par.cuda.graph(function() random.uniform(3) end)"] = "every launch would",
    })
  end)
end)
