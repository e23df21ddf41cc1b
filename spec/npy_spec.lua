local par = require "parlua"
local support = require "spec.support"

describe(".npy files", function()
  local path
  before_each(function()
    path = os.tmpname()
  end)
  after_each(function()
    os.remove(path)
  end)

  local function put(bytes)
    assert(io.open(path, "wb")):write(bytes):close()
  end

  local function file_of(header, elements, version)
    return "\x93NUMPY"
      .. string.pack(version and "<BBs4" or "<BBs2", version or 1, 0, header)
      .. elements
  end

  local function header_of(descr, shape, is_fortran)
    return ("{'descr': '%s', 'fortran_order': %s, 'shape': (%s), }\n"):format(
      descr,
      is_fortran and "True" or "False",
      shape
    )
  end

  support.each_device(function(device)
    it("hold any type, view and shape", function()
      for dtype in ("bool i8 u8 i16 u16 i32 u32 i64 u64 f32 f64"):gmatch "%S+" do
        for _, values in ipairs { 1, {}, { { 1, 0, 1 }, { 0, 0, 1 } } } do
          local array = par.array(values, dtype)
          par.save(path, array)
          local loaded = par.load(path)
          assert.same({ dtype, device, array.shape }, { loaded.dtype, loaded.device, loaded.shape })
          assert.equal(array:tobytes(), loaded:tobytes())
        end
      end
      par.save(path, par.array({ { 1, 2 }, { 3, 4 } }):transpose())
      assert.same({ { 1, 3 }, { 2, 4 } }, par.load(path):totable())
    end)
  end)

  it("are written as NumPy writes them", function()
    par.save(path, par.array({ 1, -2, 3 }, "i16"))
    local header = header_of("<i2", "3,"):gsub("\n", "")
    local file <close> = assert(io.open(path, "rb"))
    assert.equal(
      file_of(header .. (" "):rep(117 - #header) .. "\n", string.pack("<hhh", 1, -2, 3)),
      file:read "a"
    )
  end)

  it("are read in each version, byte order and axis order", function()
    for descr, code in pairs { [">i2"] = ">h", [">f4"] = ">f", [">u8"] = ">I8", ["<f8"] = "<d" } do
      local elements = ""
      for value = 1, 6 do
        elements = elements .. string.pack(code, value)
      end
      put(file_of(header_of(descr, "2L, 3L"), elements))
      assert.same({ { 1, 2, 3 }, { 4, 5, 6 } }, par.load(path):totable())
      put(file_of(header_of(descr, "2, 1, 3", true), elements, 2))
      assert.same({ { { 1, 3, 5 } }, { { 2, 4, 6 } } }, par.load(path):totable())
    end
    put(file_of('{"shape":(3,),"fortran_order":False,"descr":"|b1"}', "\0\1\7", 3))
    assert.equal(2, par.load(path):sum())
  end)

  it("are refused, by name, where they cannot be read", function()
    local whole = file_of(header_of("<i4", "2,"), ("\0"):rep(8))
    local cases = {
      [whole:sub(1, -2)] = "expected 8 bytes of elements, got 7",
      [file_of(header_of("<f8", "1000000, 1000000"), "")] = "cut off",
      [file_of(header_of("<f8", "99999999999999999999, 4"), "")] = "2^56",
      [file_of(header_of("<c16", "1,"), "")] = "the type '<c16'",
      [file_of(header_of("<f2", "1,"), "")] = "the type '<f2'",
      [file_of(header_of("|O", "1,"), "")] = "the type '|O'",
      [file_of("{'descr': [('a', '<i4')]}", "")] = "records",
      [file_of(header_of("<i4", ("1,"):rep(9)), "")] = "at most 8 axes",
      [file_of(header_of("<i4", "-1,"), "")] = "damaged",
      [file_of("{'descr': '<i4'}", "")] = "damaged",
      [file_of("", "", 4)] = "version",
      ["PK\3\4"] = ".npz",
      ["1,2,3\n"] = "not a .npy file",
    }
    for length = 0, #whole - 2 do
      cases[whole:sub(1, length)] = length < 6 and "not a .npy file" or "cut off"
    end
    for bytes, text in pairs(cases) do
      put(bytes)
      support.fails(function()
        par.load(path)
      end, path, text)
    end
    support.fails_each({}, {
      ["par.load '/no/such.npy'"] = "cannot load '/no/such.npy'",
      ["par.save('/no/such.npy', par.ones(1))"] = "cannot write '/no/such.npy'",
      ["par.save(par.ones(1), 'x.npy')"] = "path",
    })
  end)
end)
