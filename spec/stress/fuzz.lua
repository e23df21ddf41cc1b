-- Gives damaged copies of valid input to what parlua parses itself. Each is read or refused.
local examples = require "spec.stress.examples"
local par = require "parlua"
local pictures = require "spec.pictures"
local trials = require "spec.stress.trials"

local fuzz =
  { parts = { "bytecode", "npy", "pnm", "exif", examples.has_mpi and "messages" or nil } }

-- ---- Damage

local function pick(list)
  return list[math.random(#list)]
end

local NUMERALS = {}
for word in
  ([[0 1 -1 255 256 65535 65536 2147483647 2147483648 4294967297 9223372036854775807
  9223372036854775808 99999999999999999999999 1e9 0x10]]):gmatch "%S+"
do
  NUMERALS[#NUMERALS + 1] = word
end
local EDGES =
  { "\0", "\1", "\127", "\128", "\255", "\255\255", "\255\255\255\127", ("\255"):rep(9) }

-- Each is given the bytes, a place in them, and the other seeds. It gives what to put at the place,
-- and how many bytes to take out.
local DAMAGE = {
  function(bytes, at)
    return string.char((bytes:byte(at) or 0) ~ 1 << math.random(0, 7)), 1
  end,
  function()
    return string.char(math.random(0, pick { 12, 255 })), math.random(0, 1)
  end,
  function()
    local edge = pick(EDGES)
    return edge, pick { 1, #edge }
  end,
  function(bytes, at)
    return pick(NUMERALS), #bytes:match("^%d*", at)
  end,
  function(bytes)
    return "", pick { 1, 2, 8, #bytes }
  end,
  function(_, _, seeds)
    local other = pick(seeds)
    local from = math.random(#other)
    return other:sub(from, from + math.random(12)):rep(pick { 1, 1, 1, 9, 300 }), math.random(0, 4)
  end,
}

local function damaged(seeds)
  local bytes = pick(seeds)
  for _ = 1, pick { 1, 1, 2, 4 } do
    local at = math.random(#bytes + 1)
    local new, gone = pick(DAMAGE)(bytes, at, seeds)
    bytes = bytes:sub(1, at - 1) .. new .. bytes:sub(at + gone)
  end
  return bytes
end

local function shown(bytes)
  return (
    bytes:sub(1, 1000):gsub('[%c"\\\128-\255]', function(byte)
      return ("\\x%02x"):format(byte:byte())
    end)
  )
end

-- `read` gives an array or nothing, or raises an error that matches `refusal`.
local function case(name, count, seeds, refusal, read)
  local function run()
    local accepted = 0
    for _, seed in ipairs(seeds) do
      read(seed)
    end
    for _ = 1, count * trials.scale do
      local bytes = damaged(seeds)
      trials.begin(('of "%s"'):format(shown(bytes)))
      local ok, result = pcall(read, bytes)
      accepted = accepted + (ok and 1 or 0)
      if not ok and not tostring(result):find(refusal) then
        trials.fail(tostring(result))
      end
    end
    -- Were none accepted, only the first check would have been tried.
    assert(accepted > 0, "every damaged copy was refused")
  end
  return { name = name, run = run }
end

local OWN_ERROR = "^[^:]*fuzz.lua:%d+: "
local cases = {}

-- ---- Files

function cases.npy()
  local headers = {}
  local shapes = { ["<f8"] = "2, 3", [">i2"] = "4L,", ["|b1"] = "", ["=u4"] = "1, 0, 2" }
  for descr, shape in pairs(shapes) do
    for _, order in ipairs { "False", "True" } do
      local header = "{'descr': '%s', 'fortran_order': %s, \"shape\": (%s), }  \n"
      headers[#headers + 1] = header:format(descr, order, shape)
    end
  end
  table.sort(headers)
  local function file_of(header)
    return "\x93NUMPY" .. ("<BBs4"):pack(2, 0, header) .. ("\1\2\3"):rep(16)
  end
  local function load(bytes)
    assert(io.open("fuzz.npy", "wb")):write(bytes):close()
    local a = par.load "fuzz.npy"
    assert(#a:tobytes() <= #bytes)
  end
  local files =
    { "\x93NUMPY" .. ("<BBs2"):pack(1, 0, headers[1]) .. ("x"):rep(48), file_of(headers[3]) }
  return {
    case("a file", 5000, files, OWN_ERROR .. "cannot load", load),
    case("a header", 15000, headers, OWN_ERROR .. "cannot load", function(header)
      load(file_of(header))
    end),
  }
end

function cases.pnm()
  local seeds = {
    "P1\n# a comment\n3 2\n010\n1 1 0\n",
    "P2 2 2 1000 0 1 999 1000\n",
    "\xef\xbb\xbfP3\r\n1 2\r\n255\r\n1 2 3\r\n4 5 6\r\n\x1a",
    "P4 9 2\n\1\128\255\0",
    "P5 3 1 7 #late\n\0\3\7",
    "P5\r\n2 1\r\n65535\r\n\1\2\3\4",
    "P6 1 2 255\nabcdefP6 1 1 255\nabc",
  }
  return {
    case("a picture", 60000, seeds, OWN_ERROR .. ".*expected", function(bytes)
      local ok, picture = pcall(par.image.decode, bytes)
      assert(ok and picture.size <= 8 * #bytes or picture:find "damaged" or error(picture, 0))
    end),
  }
end

function cases.exif()
  local seeds = { pictures.exif(6, "<"), pictures.exif(3, ">") }
  local function check(file, size)
    assert(par.image.decode(file).size == size)
  end
  return {
    case("in JPEG", 15000, seeds, "never", function(exif)
      local segments = pictures.segment(0xe1, "Exif\0\0" .. exif)
      check(pictures.jpeg({ { { 1 }, { 2 } } }, { segments = segments }), 128)
    end),
    case("in PNG", 5000, seeds, "damaged PNG", function(exif)
      check(
        pictures.png { width = 2, rows = { "ab" }, chunks = { pictures.chunk("eXIf", exif) } },
        2
      )
    end),
  }
end

-- ---- Messages

function cases.messages()
  local comm = par.mpi.self
  -- As csrc/mpi/message.c and csrc/state/serial.c write them.
  local header = ("=i8i8i8"):pack(0xf7a16c7072e19d01, 1, 0)
  local bodies = {
    "\3\153\1",
    "\5\4text",
    "\7\2\64\0" .. ("d"):pack(1.5),
    "\6\1\2" .. "\9\3\10" .. "\5\1a\7\0\16\1\2abcd" .. "\2\8\1" .. "\0",
    "\6\2\1"
      .. "\9\6\1\0"
      .. "\9\7\6\8\2\1\2\1\0"
      .. "\8\2\4"
      .. ("d"):pack(2)
      .. "\0"
      .. "\9\8\3\0",
  }
  local function receive(bytes)
    comm:send_from(par.frombytes(bytes, "u8", { #bytes }), 0)
    local value = comm:recv()
    local _ = type(value) == "userdata" and value:totable()
  end
  return {
    case("a value", 60000, bodies, OWN_ERROR, function(body)
      receive(header .. body)
    end),
  }
end

-- ---- Bytecode

-- Lua does not check bytecode, and can itself crash on what its compiler would not write. So the
-- damage is to the source, word by word, and whatever still loads is translated, and copied.
local VOCABULARY = [[
  nil true false 0 1 -1 0.5 1e308 0x7fffffffffffffff "x" {} {1,2} ... i a t _ENV math print + -
  * / // % ^ .. & | ~ << >> < <= == ~= and or not # = , ; ( ) [ ] . : end else do then return
  break goto::l:: ::l:: local function() a[i] t.x t[i] #t a.shape math.max(i) select(1,...)
  <close> <const> pairs(t) error() string.format("%d",i) a:sum() f f(i) par.sqrt
  par.atomic.add(a,i,1)
]]
local WORDS = {}
for word in VOCABULARY:gmatch "%S+" do
  WORDS[#WORDS + 1] = word
end

local BODIES = {
  "a[i] = math.floor(i / 2) + t[i % 2 + 1] * f(i, 2)",
  "local x, y = f(i, i) if x > 1 and not y then s = s + x elseif i == 2 then s = s + 1 end",
  "local k = 0 for j = 1, #a, 2 do k = k + j if k > 3 then break end end a[i] = k",
  "local k = i while k < 9 do k = k * 2 end repeat k = k - 1 until k < 3 a[i] = k",
  "local v = { i, 2, x = 3 } v[1] = v.x + #v a[i] = v[i % 2 + 1]",
  'if i > 9 then error("i is " .. i) end assert(i > 0, ("%d"):format(i)) a[i] = t.x',
  "local function g(x, ...) return x + i end if i == 1 then goto on end a[i] = g(1) ::on::",
  "par.atomic.add(a, 1, i) s = math.max(s, m[i][1])",
}

local function damaged_source()
  local words = {}
  for word, mark in pick(BODIES):gmatch "([%w_]*)([^%w_]?)" do
    words[#words + 1] = word ~= "" and word or nil
    words[#words + 1] = mark ~= "" and mark or nil
  end
  for _ = 1, pick { 1, 1, 2, 3 } do
    local at = math.random(#words)
    local word = " " .. pick(pick { WORDS, WORDS, words }) .. " "
    words[at] = pick { word, word, words[at] .. word, word .. pick(WORDS) .. " " .. words[at], "" }
  end
  return table.concat(words)
end

local AROUND = [[
  local par, a, m = ...
  local s, t = 0, { 1, 2, x = 3 }
  local function f(x, y) return x + y, x > y end
  return function(i, ...) %s end]]

function cases.bytecode()
  local function run()
    local loaded = 0
    while loaded < 6000 * trials.scale do
      local source = damaged_source()
      local chunk = load(AROUND:format(source), "=fuzzed")
      if chunk then
        loaded = loaded + 1
        trials.begin("of " .. source)
        chunk = loaded % 4 == 0 and load(string.dump(chunk, true)) or chunk
        local body = chunk(par, par.zeros(4), par.zeros { 4, 2 })
        -- With no iterations it is translated and fitted, and no C compiler runs.
        local ok, message = pcall(par.parallel_for, 1, 0, body)
        if not ok and not message:find "^[^:]*:%-?%d+: " then
          trials.fail(message)
        end
        par.omp.parallel(function()
          return type(body)
        end, { threads = 1 })
      end
    end
  end
  return { { name = "a function", run = run } }
end

function fuzz.cases(part)
  return cases[part]()
end

return fuzz
