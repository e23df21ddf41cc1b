local core = require "parlua.core"
local par = require "parlua"
local support = require "spec.support"

describe("another kind of array", function()
  -- Gives back all that it is handed.
  local echo = setmetatable({}, {
    __parlua = function(name, ...)
      return name == "describe" and "an echo" or table.pack(name, ...)
    end,
  })
  local a = par.array({ 1, 2, 3 }, nil, "cpu")

  it("takes over every method, and every image function", function()
    for prefix, functions in pairs { [""] = core.methods, ["image."] = par.image } do
      for name, fn in pairs(functions) do
        local call = fn(echo)
        assert.equal(prefix .. name, call[1])
        assert.is_function(call[2])
        assert.equal(echo, call[3])
        assert.equal(3, call.n)
      end
    end
  end)

  it("takes over from any place among the arguments", function()
    for name in ("map reduce scan stencil save source"):gmatch "%S+" do
      local call = par[name](1, a, echo)
      assert.same({ name, 1, a, echo }, { call[1], table.unpack(call, 3) })
    end
    assert.equal("concat", par.concat({ a, echo, a })[1])
    assert.equal("where", par.where(a:gt(1), 0, echo)[1])
    local call = a - echo
    assert.same({ "-", 4 }, { call[1], call.n })
    assert.same({ 0, 1, 2 }, call[2](call[3], 1):totable())
  end)

  it("is given the function, to use on ordinary arrays", function()
    assert.equal(6, par.sum(echo)[2](a))
    assert.equal(14, par.dot(echo)[2](a, a))
  end)

  it("describes itself where it cannot take over", function()
    support.fails_each({ echo = echo }, { ["par.range(echo, 2)"] = "got an echo" })
  end)

  it("leaves offered functions compilable", function()
    assert.same({ 2, 2, 3 }, par.map(par.clamp, a, 2, 5):totable())
  end)
end)

describe("rows of an expression", function()
  local rows = core.open_kinds().rows

  support.each_device(function()
    it("are computed alone, from the inputs as they were", function()
      local a, weights = par.range(1, 12):reshape { 4, 3 }, par.array { 5, 6, 7 }
      local function build()
        return par.map(function(x, y)
          return x * weights[2] + y
        end, a:flip(1) * par.array { 1, 2, 3 }, a[{ { 1, 1 } }] + a)
      end
      local expected, whole = build()[{ { 2, 3 } }]:totable(), build()
      local launches = par.stats().launches
      local part = rows(whole, 2, 3)
      assert.equal(launches, par.stats().launches)
      whole:close()
      a:assign(0)
      weights:assign(0)
      assert.same(expected, part:totable())
    end)
  end)
end)
