local par = require "parlua"
local support = require "spec.support"
local products = require "spec.products"

describe("par.matmul", function()
  support.each_device(function(device)
    it("multiplies matrices and vectors", function()
      local a, v = par.array { { 1, 2, 3 }, { 4, 5, 6.0 } }, par.array { 1, 0, -2.0 }
      assert.same({ { 14, 32 }, { 32, 77 } }, par.matmul(a, a:transpose()):totable())
      assert.same({ -5, -8 }, a:matmul(v):totable())
      assert.same({ -5, -8 }, v:matmul(a:transpose()):totable())
      assert.equal(5, v:matmul(v))
      assert.equal(device, a:matmul(v).device)
    end)

    it("agrees with plain loops on views and batches of floats", function()
      products.check_all(device == "emu" and { "f64" } or { "f32", "f64" })
    end)

    it("agrees with plain loops across the edges of tiles", function()
      for _, dtype in ipairs { "f32", "i32", "i64" } do
        products.check(products.random({ 101, 131 }, dtype), products.random({ 131, 135 }, dtype))
      end
    end)

    it("sums a long way into a small result", function()
      products.check(products.random({ 5, 5000 }, "i64"), products.random({ 5000, 6 }, "i64"))
    end)

    it("gives the type of a * b, and wraps", function()
      for _, size in ipairs { 2, 6 } do -- summed, and tiled
        local bytes = par.full({ size, size }, 255, "u8")
        local large = par.full({ size, size }, 46340, "i32")
        assert.equal("i32", bytes:matmul(bytes).dtype)
        assert.equal(size * 255 * 255, bytes:matmul(bytes)[2][1])
        local wrapped = (size * 46340 * 46340 + (1 << 31)) % (1 << 32) - (1 << 31)
        assert.equal(wrapped, large:matmul(large)[2][2])
      end
      local mask = par.ones({ 6, 6 }, "bool")
      assert.equal(6, mask:matmul(mask)[1][1])
      assert.equal("f32", mask:matmul(par.ones({ 6, 6 }, "f32")).dtype)
    end)

    it("keeps every bit of an f32, and passes NaN on", function()
      local a, identity = par.full({ 64, 64 }, 1 + 2 ^ -23, "f32"), par.zeros({ 64, 64 }, "f32")
      identity:reshape(-1)[{ { 1, -1, 65 } }] = 1
      assert.equal(a:tobytes(), a:matmul(identity):tobytes())
      a[2][3] = 0 / 0
      local result = a:matmul(identity):totable()
      assert.is_true(result[2][64] ~= result[2][64] and result[3][3] == 1 + 2 ^ -23)
    end)

    it("takes empty arrays", function()
      assert.same({ { 0 }, { 0 } }, par.matmul(par.ones { 2, 0 }, par.ones { 0, 1 }):totable())
      assert.same({ 0, 2, 4 }, par.matmul(par.ones { 0, 2, 3 }, par.ones { 3, 4 }).shape)
      assert.equal(0, par.matmul(par.ones(0), par.ones(0)))
    end)

    it("copies no transposed view", function()
      local a = products.random({ 40, 30 }, "f64")
      local turned, before = a:transpose(), par.stats().launches
      turned:matmul(a)
      a:matmul(turned)
      assert.equal(before + 2, par.stats().launches)
    end)

    it("keeps its place in streams and graphs", function()
      local a, square, cube = par.full({ 8, 8 }, 1.0), nil, nil
      local graph <close> = par.cuda.graph(function()
        square = a:matmul(a + 0)
        cube = square:matmul(a[1])
      end)
      local stream <close> = par.cuda.stream()
      for value = 2, 3 do
        a:assign(value)
        stream:run(function()
          graph:launch()
          a:assign(square:matmul(a))
        end)
        assert.same({ 64 * value ^ 3, 64 * value ^ 3 }, { cube[8], a[8][8] })
      end
    end)
  end)

  it("works where OpenBLAS cannot be loaded", function()
    local folder = os.tmpname()
    os.remove(folder)
    local library = support.quote(folder .. "/libopenblas.so.0")
    assert(os.execute(("mkdir %s && touch %s"):format(support.quote(folder), library)))
    local script = [[
      require("spec.products").check_all { "f32" }
      print(io.open("/proc/self/maps"):read("a"):find "libopenblas")
    ]]
    local path = folder .. ":" .. (os.getenv "LD_LIBRARY_PATH" or folder)
    local output = support.run(script, { env = { LD_LIBRARY_PATH = path, PARLUA_DEVICE = "cpu" } })
    os.execute("rm -r " .. support.quote(folder))
    assert.equal("nil\n", output)
  end)

  it("says what is wrong with its arguments", function()
    support.fails_each({ a = par.zeros({ 2, 3 }, "f32", "cpu") }, {
      ["a:matmul(a)"] = "as rows on the right, got the shapes {2, 3} and {2, 3}",
      ["a:matmul(2)"] = "expected an array, got 2",
      ["a:matmul(a, a)"] = "expected two arrays",
      ["a:matmul(par.array(1, 'f32', 'cpu'))"] = "at least one axis",
      ["a:reshape { 2, 1, 3 }:matmul(a[1]:reshape { 3, 1 }:broadcast { 3, 3, 1 })"] = "broadcast",
    })
  end)
end)
