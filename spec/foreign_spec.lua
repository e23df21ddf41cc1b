local build = require "spec.c_module"
local par = require "parlua"
local support = require "spec.support"

local DL_CPU, DL_CUDA = 1, 2
local READ, WRITE, COPY = 1, 2, 8
local DL_INT, DL_UINT, DL_FLOAT, DL_BOOL = 0, 1, 2, 6

describe("parlua.h", function()
  local path, c

  setup(function()
    path = build("borrower", "${CC:-cc}")
    c = assert(package.loadlib(path, "luaopen_borrower"))()
  end)

  teardown(function()
    os.remove(path)
  end)

  local function look(array, borrow)
    local loan = (borrow or c.borrow)(array)
    local tensor = c.describe(loan)
    c.release(loan)
    return tensor
  end

  it("compiles as C11 and as C++", function()
    for _, compiler in ipairs { "${CC:-cc} -std=c11 -xc", "${CXX:-c++} -std=c++11 -xc++" } do
      local command = "%s -fsyntax-only -Wall -Werror -pedantic-errors -Iinclude -include parlua.h "
        .. "$(. tools/probes.sh; have_lua_headers; echo -isystem $LUA_INCDIR) /dev/null"
      assert(os.execute(("bash -c '%s'"):format(command:format(compiler))))
    end
  end)

  it("tells arrays from other values", function()
    assert.is_true(c.is_array(par.zeros(1)))
    assert.is_false(c.is_array {} or c.is_array(io.stdout) or c.is_array())
    support.fails(function()
      c.borrow "text"
    end, "expected an array")
  end)

  it("refuses to make what is no array", function()
    support.fails(function()
      c.new_array(DL_FLOAT, 16, 1, 1)
    end, "16 bits")
    support.fails(function()
      c.new_array(DL_FLOAT, 32, -1, 1)
    end, "-1")
    support.fails(function()
      c.new_array(DL_FLOAT, 32, 1, 1, "tpu")
    end, "tpu")
  end)

  it("loads parlua itself, and keeps a loan after the state has closed", function()
    local output, code = support.run(([[
      debug.getregistry()["parlua.api"], package.loaded.parlua, package.loaded["parlua.core"] = nil
      local c = package.loadlib(%q, "luaopen_borrower")()
      local a = c.new_array(0, 64, 1, 9, "cpu")
      a:assign(42)
      c.share(a, true)
    ]]):format(path))
    assert.same({ "last element at exit: 42\n", 0 }, { output, code })
  end)

  support.each_device(function(device)
    local on_gpu = device:find "^cuda"

    it("describes types, views and devices", function()
      for dtype, kind in pairs {
        bool = { DL_BOOL, 8 },
        i16 = { DL_INT, 16 },
        u64 = { DL_UINT, 64 },
        f32 = { DL_FLOAT, 32 },
      } do
        local a = c.new_array(kind[1], kind[2], 3, 4)
        assert.same({ dtype, { 3, 4 }, device }, { a.dtype, a.shape, a.device })
        local whole, view = look(a), look(a:transpose():flip(1))
        assert.same(kind, { view.code, view.bits })
        assert.same({ { 4, 3 }, { -1, 4 } }, { view.shape, view.strides })
        assert.equal(3 * kind[2] // 8, view.address - whole.address)
        assert.equal(on_gpu and DL_CUDA or DL_CPU, view.device)
      end
      assert.same({ 0, 2 }, look(par.zeros { 0, 2 }).shape)
    end)

    it("packs values for reading, with a copy only where it must", function()
      local a = par.array { { 1, 2 }, { 3, 4 } }
      local loan = c.borrow_packed(a:transpose() * 10)
      assert.same({ 10, 30 }, { c.element(loan, 0), c.element(loan, 1) })
      c.release(loan)
      assert.same({ 2, 1 }, look(a:transpose(), c.borrow_packed).strides)
      assert.equal(device == "cpu", look(a).address == look(a, c.borrow_packed).address)
    end)

    it("never moves borrowed storage", function()
      local a = par.range(1, 10000):reshape { 100, 100 }
      local loan = c.borrow(a)
      local reader = a + 1
      a:assign(a + a:transpose())
      assert.equal(c.describe(loan).address, look(a).address)
      assert.same({ 103, 3 }, { a[1][2], reader[1][2] })
      c.release(loan)
    end)

    if on_gpu then
      return -- the rest use the elements from the host
    end

    it("keeps the values of expressions when foreign code writes", function()
      local a = par.array { 1, 2, 3 }
      local before = a * 10
      local loan = c.borrow(a)
      c.element(loan, 0, 5)
      local during = a * 10
      c.element(loan, 0, 7)
      a[2] = 8
      assert.equal(8, c.element(loan, 1))
      c.release(loan)
      assert.same({ 10, 20, 30 }, before:totable())
      assert.same({ 50, 20, 30 }, during:totable())
      assert.same({ 7, 8, 3 }, a:totable())
    end)

    it("shows elements that the host can reach, and keeps expressions from a write", function()
      local a = par.array { 1, 2, 3 }
      local before = a * 10
      assert.is_nil(c.peek(a:flip(1), READ) or c.peek(a, 0) or c.peek("text", READ))
      local is_reached = device == "cpu"
      assert.equal(is_reached and 7 or nil, (c.peek(a, WRITE, 7)))
      assert.same({ is_reached and 7 or 1, 10 }, { a[1], before[1] })
    end)

    it("holds a view's values, and a copy through a write", function()
      local a = par.array { 1, 2, 3 }
      local flipped, copy = c.hold(a:flip(1), 0), c.hold(a, COPY)
      assert.equal(3, c.element(flipped, 0))
      a:assign(0)
      assert.equal(3, c.element(copy, 2))
      c.release(flipped)
      c.release(copy)
    end)

    it("makes an array of a block of the right size", function()
      local block = c.allocate(16)
      c.element(block, 0, 5)
      c.element(block, 1, 6)
      support.fails(function()
        c.adopt(block, 3)
      end, "expected 24 bytes", "got 16")
      local a = c.adopt(block, 2)
      c.release(block)
      assert.same({ { 5, 6 }, device }, { a:totable(), a.device })
    end)

    it("keeps storage alive for a loan, and frees it after", function()
      local loan = c.borrow(par.range(1, 1000) * 2)
      collectgarbage()
      local held = par.stats().bytes_in_use
      assert.equal(2000, c.element(loan, 999))
      c.release(loan)
      assert.equal(8000, held - par.stats().bytes_in_use)
    end)

    it("lets several threads hold and release one storage", function()
      local a = par.zeros(8, "i64")
      c.share(a)
      assert.same({ 200, 200, 200, 200, 200, 200, 200, 200 }, a:totable())
      -- With the last loan returned, expressions on it wait again.
      local launches = par.stats().launches
      local next_count = a + 1
      assert.equal(launches, par.stats().launches)
      assert.equal(201, next_count[1])
    end)
  end)
end)
