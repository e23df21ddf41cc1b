local model = require "spec.model"
local par = require "parlua"
local support = require "spec.support"

local exp, log, sqrt, nan, inf = math.exp, math.log, math.sqrt, 0 / 0, math.huge

local function erf(x)
  local sum, term = 0, x
  for n = 0, 60 do
    sum, term = sum + term / (2 * n + 1), -term * x * x / (n + 1)
  end
  return sum * 2 / sqrt(math.pi)
end

-- Stirling's series, after moving the argument far enough out for it.
local function lgamma(x)
  if x < 30 then
    return lgamma(x + 1) - log(x)
  end
  local tail = 1 / (12 * x) - 1 / (360 * x ^ 3) + 1 / (1260 * x ^ 5)
  return (x - 0.5) * log(x) - x + log(2 * math.pi) / 2 + tail
end

-- Each function as Lua says it, for 0.1 < x < 0.9 and 1.1 < y < 2.9.
local definitions = {
  ["acos(x)"] = "math.acos(x)",
  ["acosh(y)"] = "log(y + sqrt(y * y - 1))",
  ["asin(x)"] = "math.asin(x)",
  ["asinh(x)"] = "log(x + sqrt(x * x + 1))",
  ["atan(x)"] = "math.atan(x)",
  ["atan2(x, -y)"] = "math.atan(x, -y)",
  ["atanh(x)"] = "log((1 + x) / (1 - x)) / 2",
  ["cbrt(-x)"] = "-x ^ (1 / 3)",
  ["copysign(x, -y)"] = "-x",
  ["cos(x)"] = "math.cos(x)",
  ["cosh(x)"] = "(exp(x) + exp(-x)) / 2",
  ["erf(x)"] = "erf(x)",
  ["erfc(x)"] = "1 - erf(x)",
  ["exp(x)"] = "exp(x)",
  ["exp2(x)"] = "2 ^ x",
  ["expm1(x)"] = "exp(x) - 1",
  ["fabs(-x)"] = "x",
  ["fdim(y, x)"] = "y - x",
  ["fma(x, y, x)"] = "x * y + x",
  ["fmax(x, y)"] = "y",
  ["fmin(x, y)"] = "x",
  ["fmod(y, x)"] = "math.fmod(y, x)",
  ["hypot(x, y)"] = "sqrt(x * x + y * y)",
  ["ldexp(x, 5)"] = "x * 32",
  ["lgamma(x)"] = "lgamma(x)",
  ["log(x)"] = "log(x)",
  ["log10(x)"] = "log(x, 10)",
  ["log1p(x)"] = "log(1 + x)",
  ["log2(x)"] = "log(x, 2)",
  ["logb(x)"] = "log(x, 2) // 1",
  ["pow(x, y)"] = "x ^ y",
  ["remainder(y, x)"] = "y - x * ((y / x + 0.5) // 1)",
  ["sin(x)"] = "math.sin(x)",
  ["sinh(x)"] = "(exp(x) - exp(-x)) / 2",
  ["sqrt(x)"] = "sqrt(x)",
  ["tan(x)"] = "math.tan(x)",
  ["tanh(x)"] = "1 - 2 / (exp(2 * x) + 1)",
  ["tgamma(y)"] = "exp(lgamma(y))",
}

local in_lua = { math = math, exp = exp, log = log, sqrt = sqrt, erf = erf, lgamma = lgamma }

local function compile(source, env)
  return assert(load("local x, y = ...; return " .. source, source, "t", env))
end

--- Computes the expressions as the rows of one array, to spare compiles.
local function as_rows(expressions)
  local row, all = par.range(1, #expressions):reshape { -1, 1 }, expressions[1]
  for i = 2, #expressions do
    all = par.where(row:eq(i), expressions[i], all)
  end
  return all:totable()
end

describe("maths functions", function()
  support.each_device(function()
    for dtype, tolerance in pairs { f32 = 1e-6, f64 = 1e-12 } do
      it("agree with their definitions in " .. dtype, function()
        local x, y = par.linspace(0.1, 0.9, 37, dtype), par.linspace(2.893, 1.107, 37, dtype)
        local calls, expressions = {}, {}
        for call in pairs(definitions) do
          table.insert(calls, call)
        end
        table.sort(calls)
        for i, call in ipairs(calls) do
          expressions[i] = compile(call, par)(x, y)
          assert.equal(dtype, expressions[i].dtype, call)
        end
        local xs, ys = x:totable(), y:totable()
        for i, row in ipairs(as_rows(expressions)) do
          local definition = compile(definitions[calls[i]], in_lua)
          for j, actual in ipairs(row) do
            local expected = definition(xs[j], ys[j])
            assert.near(expected, actual, tolerance * math.max(math.abs(expected), 1), calls[i])
          end
        end
      end)

      it("give exact remainders, and pass NaN on or over, in " .. dtype, function()
        math.randomseed(1)
        local edges = { 0.0, -0.0, 1, -3, 0.1, 0.3, 2 ^ -149, 2 ^ 23, 2 ^ 53, 1e38, inf, -inf, nan }
        local xs, ys = {}, {}
        for i = 0, 3999 do
          local is_edge, y = i < #edges * #edges, math.random() - 0.5
          ys[i + 1] = is_edge and edges[i % #edges + 1] or y
          xs[i + 1] = is_edge and edges[i // #edges + 1] or y * math.random(1 << i % 60)
        end
        local x, y = par.array(xs, dtype), par.array(ys, dtype)
        xs, ys = x:totable(), y:totable()
        local rows = as_rows { x:fmod(y), x:fmin(y), x:fmax(y), x:fdim(y):isnan() * 1.0 }
        local clamped = x:clamp(-1, y):totable()
        for i, a in ipairs(xs) do
          local b, has_nan = ys[i], a ~= a or ys[i] ~= ys[i]
          local other = a ~= a and b or a
          local expected = {
            math.fmod(a, b),
            has_nan and other or math.min(a, b),
            has_nan and other or math.max(a, b),
            has_nan and 1 or 0,
          }
          for k, value in ipairs(expected) do
            local got = rows[k][i]
            assert(got == value or got ~= got and value ~= value, ("%d: %a, %a"):format(k, a, b))
          end
          assert(has_nan and clamped[i] ~= clamped[i] or clamped[i] == math.min(math.max(a, -1), b))
        end
      end)

      it("round and classify " .. dtype, function()
        local a = par.array({ -2.5, -0.5, 1.5, 2.7 }, dtype)
        assert.same({
          { -3, -1, 1, 2 },
          { -2, 0, 2, 3 },
          { -2, 0, 1, 2 },
          { -3, -1, 2, 3 },
          { -2, 0, 2, 3 },
          { -2, 0, 2, 3 },
        }, as_rows { a:floor(), a:ceil(), a:trunc(), a:round(), a:rint(), a:nearbyint() })

        local b = par.array({ 1, -0.0, -inf, nan }, dtype)
        assert.same({
          { false, false, false, true },
          { false, false, true, false },
          { true, true, false, false },
          { true, false, false, false },
          { false, true, true, false },
        }, as_rows { b:isnan(), b:isinf(), b:isfinite(), b:isnormal(), b:signbit() & b:eq(b) })
        assert.equal(1 + 2.0 ^ (dtype == "f32" and -23 or -52), b:nextafter(2)[1])
      end)
    end

    it("give integers and pairs where C does", function()
      local a = par.array { 10.0, -2.5, 0.0 }
      local fraction, exponent = a:frexp()
      assert.same({ { 0.625, -0.625, 0 }, { 4, 2, 0 } }, { fraction:totable(), exponent:totable() })
      local part, whole = a:modf()
      assert.same({ { 0, -0.5, 0 }, { 10, -2, 0 } }, { part:totable(), whole:totable() })
      assert.same(
        { { 10, -3, 0 }, { 10, -2, 0 }, { 3, 1, math.mininteger } },
        as_rows { a:lround(), a:lrint(), a:ilogb() }
      )
      assert.equal(40, a:scalbn(2)[1])
    end)

    it("fuse a multiply and an add only when asked", function()
      local x = par.full(5000, 1 + 2 ^ -30)
      assert.equal(2 ^ -29, (x * x - 1)[4000])
      assert.equal(2 ^ -29 + 2 ^ -60, par.fma(x, x, -1)[4000])
    end)

    it("tell close arrays from others", function()
      local a = par.array { 1, 1e9, inf }
      assert.is_true(par.allclose(a, a * (1 + 1e-6)))
      assert.is_false(par.allclose(a, a * (1 + 1e-6), { rtol = 1e-7 }))
      assert.is_false(par.allclose(par.array { 1, 1e9, 1 }, a))
      assert.is_false(par.allclose(par.array { nan, 1, 1 }, par.array { nan, 1, 1 }))
    end)
  end)

  it("take Lua numbers too", function()
    model.assert_value(5.0, par.hypot(3, 4), "hypot")
    assert.same({ 0.5, 4 }, { par.frexp(8) })
    assert.is_true(par.allclose(1, 1 + 1e-9))
  end)
end)
