local par = require "parlua"
local support = require "spec.support"

local function shown(img, options)
  local print, text = _G.print, nil
  _G.print = function(lines)
    text = lines
  end
  local ok, message = pcall(par.image.show, img, options)
  _G.print = print
  return ok and text or error(message, 0)
end

local function bytes(values)
  return par.array(values, "u8", "cpu")
end

describe("image.show", function()
  it("draws two pixels a character, and leaves the colours as they were", function()
    local img = bytes { { { 1, 2, 3 } }, { { 4, 5, 6 } }, { { 7, 8, 9 } } }
    assert.equal(
      "\27[38;2;1;2;3;48;2;4;5;6m▀\27[0m\n\27[38;2;7;8;9m▀\27[0m",
      shown(img, { width = 1, color = true })
    )
  end)

  it("enlarges by a whole factor, and averages where it shrinks", function()
    local mask = par.array({ { true, false } }, "bool", "cpu")
    assert.equal("@@@@    \n@@@@    ", shown(mask, { width = 9, color = false }))
    local stripes = (par.range(1, 40 * 80, 1, "i64", "cpu") % 2 * 226):reshape { 40, 80 }
    assert.equal("========\n========", shown(stripes, { height = 2, color = false }))
    assert.equal("====", shown(stripes[{ { 1, 1 } }], { width = 4, color = false }))
  end)

  it("takes levels as save does", function()
    local img = par.array({ { 100, 500, 1000 } }, "f64", "cpu")
    assert.equal(" =@", shown(img, { range = "auto", width = 3, color = false }))
    support.fails_each({ show = par.image.show, img = img }, {
      ["show(img)"] = "range",
      ["show(img[1])"] = "shape",
      ["show(par.zeros { 0, 3 })"] = "some pixels",
      ["show()"] = "array",
      ["show(img, { width = 0 })"] = "width",
      ["show(img, { color = 1 })"] = "true or false",
      ["show(img, { colour = true })"] = "colour",
    })
  end)

  it("shows a chequerboard where the image is transparent", function()
    local img = bytes { { { 255, 255 }, { 255, 0 }, { 255, 0 } } }
    assert.equal("@@@@++++====\n@@@@++++====", shown(img, { width = 12, color = false }))
  end)

  local SHOW = 'par.image.show(par.ones({ 100, 1000 }, "f32", "cpu"))'

  it("prints 80 plain columns where the output is no terminal", function()
    assert.equal((("@"):rep(80) .. "\n"):rep(4), (support.run(SHOW)))
  end)

  it("fits a terminal, in colour unless NO_COLOR is set", function()
    local function on_terminal(no_color)
      local env = { TERM = "xterm", NO_COLOR = no_color, SHELL = "/bin/sh" }
      local prefix = [[sh -c 'script -qc "stty cols 20 rows 9; $*" /dev/null </dev/null' sh]]
      return (support.run(SHOW, { env = env, prefix = prefix }))
    end
    local white = "\27[38;2;255;255;255;48;2;255;255;255m"
    assert.equal(white .. ("▀"):rep(20) .. "\27[0m\r\n", on_terminal "")
    assert.equal(("@"):rep(20) .. "\r\n", on_terminal "1")
  end)
end)
