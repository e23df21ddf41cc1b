local par = require "parlua"
local pictures = require "spec.pictures"
local support = require "spec.support"

local image, fails, chunk = par.image, support.fails, pictures.chunk

local function built_with(format)
  local ok, message = pcall(image.encode, par.zeros({ 1, 1 }, "u8", "cpu"), format)
  return ok or not message:find("built without", 1, true)
end

if not (built_with "png" and built_with "jpeg") then
  pending "picture files: parlua was built without libpng or libjpeg"
  return
end

local function holds(dtype, values, img)
  assert.same(values, img:totable())
  assert.equal(dtype, img.dtype)
end

local function png(spec, options)
  return image.decode(pictures.png(spec), options)
end

-- One pixel from each square of 8 by 8.
local function squares(bytes)
  return image.decode(bytes)[{ { 4, -1, 8 }, { 4, -1, 8 } }]
end

local function saved(img, options)
  return image.decode(image.encode(img, "png", options))
end

local function contents(path)
  local file <close> = assert(io.open(path, "rb"))
  return file:read "a"
end

describe("picture files", function()
  local device, folder

  setup(function()
    device = par.device()
    par.use "cpu"
    folder = os.tmpname()
    assert(os.remove(folder) and os.execute("mkdir " .. folder))
  end)

  teardown(function()
    par.use(device)
    os.execute("rm -r " .. folder)
  end)

  local function put(name, bytes)
    local file <close> = assert(io.open(folder .. "/" .. name, "wb"))
    file:write(bytes)
    return folder .. "/" .. name
  end

  describe("PNG", function()
    it("reads each colour type", function()
      holds("u8", { { 1, 2 }, { 3, 4 } }, png { width = 2, rows = { "\1\2", "\3\4" } })
      holds("u8", { { { 1, 2 } } }, png { width = 1, color = 4, rows = { "\1\2" } })
      holds("u8", { { { 1, 2, 3 } } }, png { width = 1, color = 2, rows = { "\1\2\3" } })
      holds("u8", { { { 1, 2, 3, 0 } } }, png { width = 1, color = 6, rows = { "\1\2\3\0" } })
    end)

    it("keeps 16 bits and expands fewer than 8", function()
      holds("u16", { { 0x0102, 0xfffe } }, png { width = 2, depth = 16, rows = { "\1\2\xff\xfe" } })
      holds("u8", { { 255, 0, 255 } }, png { width = 3, depth = 1, rows = { "\xa0" } })
      holds("u8", { { 0, 85, 170, 255 } }, png { width = 4, depth = 2, rows = { "\x1b" } })
    end)

    it("expands palettes and transparency keys", function()
      local spec = { width = 2, depth = 4, color = 3, rows = { "\x10" } }
      spec.chunks = { chunk("PLTE", "\1\2\3\4\5\6") }
      holds("u8", { { { 4, 5, 6 }, { 1, 2, 3 } } }, png(spec))
      spec.chunks[2] = chunk("tRNS", "\9")
      holds("u8", { { { 4, 5, 6, 255 }, { 1, 2, 3, 9 } } }, png(spec))
      spec = { width = 2, rows = { "\7\8" }, chunks = { chunk("tRNS", "\0\7") } }
      holds("u8", { { { 7, 0 }, { 8, 255 } } }, png(spec))
    end)

    it("joins interlaced passes and applies no gamma", function()
      local spec = { width = 2, height = 2, interlace = 1, rows = { "\10", "\20", "\30\40" } }
      spec.chunks = { chunk("gAMA", (">I4"):pack(25000)) }
      holds("u8", { { 10, 20 }, { 30, 40 } }, png(spec))
    end)

    it("writes every sample as it is", function()
      for _, dtype in ipairs { "u8", "u16" } do
        for channels, color in ipairs { 0, 4, 2, 6 } do
          local shape = { 5, 7, channels > 1 and channels or nil }
          local values = par.range(1, 35 * channels) * 4099 % (dtype == "u8" and 256 or 65536)
          local img = values:astype(dtype):reshape(shape)
          local bytes = image.encode(img, "png")
          local width, height, depth, kind = (">I4I4BB"):unpack(bytes, 17)
          assert.same({ 7, 5, dtype == "u8" and 8 or 16, color }, { width, height, depth, kind })
          holds(dtype, img:totable(), image.decode(bytes))
        end
      end
    end)

    it("writes a picture of many pieces, wherever in a row they end", function()
      local noise = par.range(1, 1 << 19) ^ 2 * 0.7 % 65536
      for _, shape in ipairs { { 2048, 127 }, { 3, 131070 }, { 301, 211, 3 }, { 5, 52427 } } do
        for _, img in ipairs { (noise % 256):astype "u8", noise:astype "u16" } do
          img = img[{ { 1, shape[1] * shape[2] * (shape[3] or 1) } }]:reshape(shape)
          assert.is_true(img:tobytes() == saved(img):tobytes())
        end
      end
    end)

    it("takes a side of over a million pixels", function()
      assert.same({ 1, 1000001 }, saved(par.zeros({ 1, 1000001 }, "u8")).shape)
    end)
  end)

  describe("JPEG", function()
    local grey = { { { 10 }, { 20 }, { 30 } }, { { 40 }, { 50 }, { 250 } } }
    local levels = { { 10, 20, 30 }, { 40, 50, 250 } }

    it("reads grey, colour and CMYK, sequential or progressive", function()
      for _, spec in ipairs { {}, { progressive = true } } do
        holds("u8", levels, squares(pictures.jpeg(grey, spec)))
        -- R = Y + 1.402 Cr, G = Y - 0.344 Cb - 0.714 Cr, B = Y + 1.772 Cb
        holds("u8", { { { 170, 75, 47 } } }, squares(pictures.jpeg({ { { 100, 98, 178 } } }, spec)))
        spec.segments = pictures.segment(0xee, "Adobe\0\100\0\0\0\0\0")
        local inks = { { { 255, 0, 100, 255 }, { 255, 200, 100, 51 } } }
        holds("u8", { { { 255, 0, 100 }, { 51, 40, 20 } } }, squares(pictures.jpeg(inks, spec)))
      end
    end)

    it("turns each EXIF orientation upright, as PNG does", function()
      for orientation, upright in ipairs {
        levels,
        { { 30, 20, 10 }, { 250, 50, 40 } },
        { { 250, 50, 40 }, { 30, 20, 10 } },
        { { 40, 50, 250 }, { 10, 20, 30 } },
        { { 10, 40 }, { 20, 50 }, { 30, 250 } },
        { { 40, 10 }, { 50, 20 }, { 250, 30 } },
        { { 250, 30 }, { 50, 20 }, { 40, 10 } },
        { { 30, 250 }, { 20, 50 }, { 10, 40 } },
      } do
        local segments = pictures.segment(0xe1, "http://ns.adobe.com/xap/1.0/\0")
          .. pictures.segment(0xe1, "Exif\0\0" .. pictures.exif(orientation, "<"))
        holds("u8", upright, squares(pictures.jpeg(grey, { segments = segments })))
        local chunks = { chunk("eXIf", pictures.exif(orientation, ">")) }
        holds(
          "u8",
          upright,
          png { width = 3, rows = { "\10\20\30", "\40\50\250" }, chunks = chunks }
        )
      end
    end)

    it("passes over broken EXIF, padding and trailing data", function()
      for _, exif in ipairs { "", pictures.exif(6, ">"):sub(1, 26), pictures.exif(9, "<") } do
        local segments = pictures.segment(0xe1, "Exif\0\0" .. exif) .. "stray"
        local bytes = pictures.jpeg(grey, { segments = segments, padding = ("\0"):rep(300) })
        holds("u8", levels, squares(bytes .. "a video"))
      end
    end)

    it("trades size for error by quality", function()
      local img = (par.range(1, 48 * 64 * 3) * 0.01):sin():reshape { 48, 64, 3 } * 0.4 + 0.5
      local function size_and_error(quality)
        local bytes = image.encode(img, "jpeg", { quality = quality })
        return #bytes, (image.decode(bytes, { dtype = "f64" }) - img):abs():max()
      end
      local small, coarse = size_and_error(10)
      local large, fine = size_and_error(100)
      assert.is_true(small < large and fine < 6 / 255 and coarse > 20 / 255)
    end)

    it("joins the bands of a large picture into what its parts give alone", function()
      local noise = (par.range(1, 1 << 21) ^ 2 * 0.7 % 256):astype "u8"
      for _, case in ipairs { { 521, 1, 90 }, { 512, 3, 90 }, { 513, 3, 95 } } do
        local h, channels, quality = table.unpack(case)
        local img = noise[{ { 1, h * 601 * channels } }]:reshape { h, 601, channels }
        local function left_edge(part)
          local bytes = image.encode(part, "jpeg", { quality = quality })
          return image.decode(bytes)[{ {}, { 1, 48 } }]:tobytes()
        end
        assert.is_true(left_edge(img[{ {}, { 1, 64 } }]) == left_edge(img))
      end
    end)

    it("takes 16 bits and opaque alpha, and refuses transparency", function()
      holds("u8", { { 100 } }, squares(image.encode(par.full({ 8, 8 }, 25700, "u16"), "jpg")))
      local img = par.full({ 8, 8, 4 }, 255, "u8")
      holds("u8", { { { 255, 255, 255 } } }, squares(image.encode(img, "jpeg")))
      img[1][1][4] = 254
      fails(function()
        image.encode(img, "jpeg")
      end, "transparency", "PNG")
    end)
  end)

  describe("PNM", function()
    local decode = image.decode

    it("reads each kind", function()
      local mask = { { 255, 0, 0 }, { 0, 255, 255 } }
      holds("u8", mask, decode "P1 3 2 011 1 0\n0")
      holds("u8", mask, decode "P4 3 2\n\x7f\x80")
      holds("u8", { { 1, 255 } }, decode "P2 2 1 255 1 255")
      holds("u8", { { 1, 255 } }, decode "P5 2 1 255 \1\255")
      holds("u8", { { { 1, 2, 3 } } }, decode "P3 1 1 255 1 2 003\n")
      holds("u8", { { { 1, 2, 3 } } }, decode "P6\n1 1\n255\n\1\2\3")
    end)

    it("scales any maximum value to white", function()
      holds("u8", { { 0, 255 } }, decode "P5 2 1 1\n\0\1")
      holds("u8", { { 3, 128, 255 } }, decode "P2 3 1 100 1 50 100")
      holds("u16", { { 256, 65535 } }, decode "P5 2 1 256\n\0\1\1\0")
      holds("u16", { { 64, 65535 } }, decode "P2 2 1 1023 1 1023")
      holds("u16", { { 0x0102 } }, decode "P5 1 1 65535\n\1\2")
    end)

    it("passes over comments, CRLF, a byte-order mark and further pictures", function()
      local text = "\u{feff}P2# 9\r\n#\r\n\t2 # 9\r1\r\n255\r\n7# 9\r\n8\r\n# end\26"
      holds("u8", { { 7, 8 } }, decode(text))
      holds("u8", { { 7 } }, decode "P5 1 1 255\n\7P5 1 1 255\n\8")
    end)

    it("tells the header's last line from samples that look like it", function()
      local endings = { "\n", "\r\n", "\r", " ", " \n", " # x\r\n", "\n# x\n", "\r\n#\r\n# y\r\n" }
      for _, samples in ipairs { "\n\n", "\r\n", "  ", "#\n", " x", "x\n" } do
        for _, ending in ipairs(endings) do
          holds("u8", { { samples:byte(1, 2) } }, decode("P5 2 1 255" .. ending .. samples))
        end
        holds("u8", { { samples:byte(1, 2) } }, decode("P5 2 1 255\n" .. samples .. "\n"))
      end
    end)

    it("says what is wrong with a damaged file", function()
      for bytes, text in pairs {
        ["P2 2 1 255\n7\n-1"] = "a sample from 0 to 255 on line 3, got '-1'",
        ["P2 2 1 255 7 1.5"] = "'1.5'",
        ["P2 1 1 15 16"] = "0 to 15",
        ["P5 1 1 15 \16"] = "0 to 15, got 16",
        ["P1 2 1 02"] = "0 to 1",
        ["P2 2 1 255 7   "] = "cut off",
        ["P5\r\n2 1\r\n255\r\nx"] = "cut off",
        ["P6 30000 30000 255 x"] = "cut off",
        ["P6 40000 40000 255 x"] = "1073741824 pixels",
        ["P5 0 1 255 "] = "a width",
        ["P5 1 99999999999999999999999 255 "] = "a height",
        ["P5 1 1 65536 xx"] = "a maximum value",
        ["P5 1 1 0 x"] = "a maximum value",
        ["P5 2 1 255\r\n\r\nx"] = "1 more bytes",
        ["P2 1 1 255 7 8"] = "more bytes",
        ["\xff\xfeP\0002\0"] = "UTF-16",
      } do
        fails(function()
          decode(bytes)
        end, text)
      end
    end)

    it("writes the kind that is asked for, as bytes or text", function()
      local mask = par.array { { true, false, false }, { false, true, true } }
      local deep, rgba = par.array({ { 258, 3 } }, "u16"), par.array { { { 1, 2, 3, 255 } } }
      for _, case in ipairs {
        { mask, "pbm", "P4\n3 2\n\x60\x80", "P1\n3 2\n0 1 1\n1 0 0\n" },
        { mask[{ { 1, 1 } }], "pgm", "P5\n3 1\n255\n\255\0\0", "P2\n3 1\n255\n255 0 0\n" },
        { deep, "pnm", "P5\n2 1\n65535\n\1\2\0\3", "P2\n2 1\n65535\n258 3\n" },
        { rgba, "pnm", "P6\n1 1\n255\n\1\2\3", "P3\n1 1\n255\n1 2 3\n" },
        { par.array { { 0.2 } }, "ppm", "P6\n1 1\n255\n333", "P3\n1 1\n255\n51 51 51\n" },
      } do
        assert.equal(case[3], image.encode(case[1], case[2]))
        assert.equal(case[4], image.encode(case[1], case[2], { text = true }))
      end
      image.save(folder .. "/mask.PBM", mask)
      assert.equal("P4", contents(folder .. "/mask.PBM"):sub(1, 2))
    end)

    it("refuses what the kind cannot hold", function()
      local names = { encode = image.encode, rgb = par.ones({ 1, 1, 3 }, "u8") }
      support.fails_each(names, {
        ['encode(rgb, "pgm")'] = "image.gray",
        ['encode(rgb[1], "pbm")'] = "image.threshold",
        ['encode(par.full({ 1, 1, 2 }, 255, "u16"), "pnm")'] = "transparency",
        ['encode(rgb, "png", { text = true })'] = "PNM",
        ['encode(rgb, "ppm", { text = 1 })'] = "true or false",
      })
    end)
  end)

  describe("par.files", function()
    local odd

    setup(function()
      odd = folder .. "/it's [1*]\\/"
      assert(os.execute("mkdir -p " .. support.quote(odd .. "folder.png")))
      for _, name in ipairs { "b.png", "B.png", "a 2.png", "a\n.jpg", ".c.png", "[x].pgm" } do
        assert(io.open(odd .. name, "w")):close()
      end
    end)

    local function lists(pattern, ...)
      local paths = { ... }
      for i, name in ipairs(paths) do
        paths[i] = odd .. name
      end
      assert.same(paths, par.files(pattern))
    end

    it("gives the files that match in order, whatever the folder's name", function()
      lists(odd .. "*.png", "B.png", "a 2.png", "b.png")
      lists(odd .. "[ab]?*.??g", "a\n.jpg", "a 2.png")
      lists(odd .. ".*", ".c.png")
      lists(odd .. "[x].pgm", "[x].pgm")
      lists(odd .. "*.gif")
      assert.same({ "Makefile" }, par.files "Makef*")
    end)

    it("gives all the files of a folder that is named alone", function()
      lists(odd, "B.png", "[x].pgm", "a\n.jpg", "a 2.png", "b.png")
      assert.same(par.files(odd), par.files(odd:sub(1, -2)))
    end)

    it("refuses a folder that it cannot read", function()
      support.fails_each({ folder = folder }, {
        ['par.files(folder .. "/absent/*.png")'] = "/absent/': No such file",
        ['par.files(folder .. "/*/b.png")'] = "only the last part",
        ['par.files ""'] = "pattern",
        ["par.files()"] = "pattern",
      })
    end)
  end)

  describe("load", function()
    local rgba = { width = 1, color = 6, rows = { "\255\0\0\51" } }
    local grey = { width = 1, rows = { "\51" } }

    it("knows a file by its contents", function()
      holds("u8", { { 51 } }, image.load(put("really a png.jpg", pictures.png(grey))))
    end)

    it("gives the channels and the type asked for", function()
      holds("u8", { { 76 } }, png(rgba, { channels = 1 }))
      holds("u8", { { { 76, 51 } } }, png(rgba, { channels = 2 }))
      holds("u8", { { { 255, 0, 0 } } }, png(rgba, { channels = 3 }))
      holds("u8", { { { 51, 255 } } }, png(grey, { channels = 2 }))
      holds("u16", { { { 13107, 13107, 13107 } } }, png(grey, { channels = 3, dtype = "u16" }))
      holds("f64", { { { 0.2, 0.2, 0.2, 1 } } }, png(grey, { channels = 4, dtype = "f64" }))
    end)

    it("refuses a file cut off anywhere", function()
      for _, bytes in ipairs {
        pictures.png(rgba),
        "P6\r\n# x\r\n2 1\n1000\n" .. ("\1"):rep(12),
        pictures.jpeg { { { 1 }, { 200 } } },
        pictures.jpeg({ { { 1, 2, 3 } } }, { progressive = true }),
      } do
        for size = 4, #bytes - 1 do
          fails(function()
            image.decode(bytes:sub(1, size))
          end, "cut off")
        end
      end
    end)

    it("refuses a PNG with any byte changed", function()
      local bytes = pictures.png { width = 1, rows = { "\7" }, chunks = { chunk("tRNS", "\0\7") } }
      for at = 5, #bytes do
        local changed = bytes:sub(1, at - 1) .. string.char(bytes:byte(at) ~ 1) .. bytes:sub(at + 1)
        fails(function()
          image.decode(changed)
        end, "damaged PNG")
      end
    end)

    it("names a file that it cannot load", function()
      for _, case in ipairs {
        { folder .. "/absent.png", "No such file" },
        { folder, "directory" },
        { put("empty.png", ""), "no bytes" },
        { put("text.png", "hello"), "expected a PNG, JPEG or PNM" },
        { put("short.png", pictures.png { width = 1, height = 2, rows = { "\1" } }), "damaged" },
        { put("short.jpg", pictures.jpeg({ { { 1 } } }, { height = 800 })), "damaged" },
        { put("long.jpg", pictures.jpeg({ { { 1 } } }, { padding = ("x"):rep(99) })), "damaged" },
        {
          put("huge.png", pictures.png { width = 1 << 30, rows = { "", "" } }),
          "1073741824 pixels",
        },
        {
          put("huge.jpg", pictures.jpeg({ { { 1 } } }, { height = 65000, width = 65000 })),
          "65000",
        },
      } do
        fails(function()
          image.load(case[1])
        end, case[1], case[2])
      end
    end)

    it("refuses bad arguments", function()
      fails(function()
        png(grey, { chanels = 1 })
      end, "chanels")
      fails(function()
        png(grey, { channels = 5 })
      end, "channels", "1 to 4", "5")
      fails(function()
        png(grey, { dtype = "float" })
      end, "dtype", "float")
      fails(function()
        image.decode(7)
      end, "expected a string")
      fails(function()
        image.load()
      end, "path")
    end)
  end)

  describe("save", function()
    it("chooses the format by name or by option", function()
      local img = par.ones { 2, 2 }
      image.save(folder .. "/a.PNG", img)
      image.save(folder .. "/a.jpg", img)
      image.save(folder .. "/a", img, { format = "png" })
      assert.equal("\x89PNG", contents(folder .. "/a.PNG"):sub(1, 4))
      assert.equal("\xff\xd8", contents(folder .. "/a.jpg"):sub(1, 2))
      assert.equal("\x89PNG", contents(folder .. "/a"):sub(1, 4))
    end)

    it("rounds and clamps each type on its own scale", function()
      local floats = par.array { { -3, 0.2, 0.999, 1.001, 7, 0 / 0 } }
      holds("u8", { { 0, 51, 255, 255, 255, 0 } }, saved(floats))
      holds("u8", { { 0, 0, 77, 255 } }, saved(par.array { { -1, 0, 77, 256 } }))
      holds("u8", { { 255, 0 } }, saved(par.array({ { true, false } }, "bool")))
    end)

    it("asks for a range where most samples would be clipped", function()
      local img = par.array { { 10.0, 20, 60, math.huge, 0 / 0 } }
      fails(function()
        saved(img)
      end, "0 to 1", "80%", "range")
      holds("u8", { { 0, 51, 255, 255, 0 } }, saved(img, { range = "auto" }))
      holds("u8", { { 51, 102, 255, 255, 0 } }, saved(img, { range = { 0, 50 } }))
      holds("u8", { { 255 } }, saved(par.array { { 9.0 } }, { range = "auto" }))
      holds("u16", { { 0, 65535 } }, saved(par.array({ { 5, 9 } }, "u16"), { range = "auto" }))
    end)

    it("stretches alpha only if it is off its scale", function()
      local img = par.array { { { 0.0, 0.2 }, { 1000, 1 } } }
      holds("u8", { { { 0, 51 }, { 255, 255 } } }, saved(img, { range = "auto" }))
      img = par.array { { { 7.0, 51 } } }
      holds("u8", { { { 7, 51 } } }, saved(img, { range = { 0, 255 } }))
    end)

    it("leaves the old file as it was when it fails", function()
      local path, img = put("old.jpg", "old"), par.ones { 2, 2 }
      for _, case in ipairs {
        { par.zeros({ 1, 70000 }, "u8"), nil, "65500" },
        { par.zeros { 0, 3 }, nil, "0 rows" },
        { par.zeros { 2, 2, 5 }, nil, "{2, 2, 5}" },
        { par.zeros(4), nil, "{4}" },
        { {}, nil, "array" },
        { img, { quality = 0 }, "1 to 100" },
        { img, { format = "gif" }, "gif" },
        { img, { range = { 1, 1 } }, "different" },
        { img, { range = "full" }, "auto" },
        { img, { qualty = 1 }, "qualty" },
      } do
        fails(function()
          image.save(path, case[1], case[2])
        end, case[3])
      end
      assert.equal("old", contents(path))
      fails(function()
        image.save(folder .. "/a.gif", img)
      end, "a.gif", ".png")
      fails(function()
        image.save(folder .. "/no/a.png", img)
      end, "no/a.png", "No such file")
    end)

    it("leaves the old file as it was when the disk takes only a part", function()
      local path = put("kept.png", "old")
      local output = support.run(
        ([[
        local bytes = {}
        for i = 1, 40000 do bytes[i] = string.char(math.random(0, 255)) end
        par.image.save(%q, par.frombytes(table.concat(bytes), "u8", {200, 200}, "cpu"))
      ]]):format(path),
        { prefix = [[sh -c 'trap "" XFSZ; ulimit -f 8; exec "$@"' sh]] }
      )
      assert.matches("File too large", output)
      assert.equal("old", contents(path))
    end)
  end)

  it("converts between every level of u8 and the other types", function()
    local img = par.range(0, 255, 1, "u8"):reshape { 16, 16 }
    for dtype, white in pairs { u16 = 65535, i32 = 255, f32 = 1, f64 = 1 } do
      local converted = image.convert(img, dtype)
      assert.equal(white, converted[16][16])
      holds("u8", img:totable(), image.convert(converted, "u8"))
    end
    holds("u8", { { 0, 1 } }, image.convert(par.array({ { 128, 129 } }, "u16"), "u8"))
    holds("bool", { { false, true } }, image.convert(par.array({ { 127, 128 } }, "u8"), "bool"))
  end)
end)

support.each_device(function(device)
  it("loads, greys and saves an image", function()
    local bytes = pictures.png { width = 3, color = 2, rows = { "\255\0\0\0\255\0\9\9\9" } }
    local img = image.decode(bytes)
    assert.equal(device, img.device)
    assert.equal(device, image.decode(bytes, { device = device, channels = 4 }).device)
    assert.equal("cpu", image.decode(bytes, { device = "cpu" }).device)
    holds("u8", { { 76, 150, 9 } }, saved(image.gray(img)))
    holds("u8", { { 9, 0, 0 } }, saved(img:flip(2)[{ {}, {}, 3 }]))
  end)
end)
