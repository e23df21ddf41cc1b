-- The functions of math.h, on floats from 0 to 1.
local size = ... == "cuda" and 24000001 or 1000003

-- parlua's name, and NumPy's where that differs.
local UNARY = [[sqrt cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan asin=arcsin acos=arccos
  atan=arctan sinh cosh tanh asinh=arcsinh atanh=arctanh floor rint isnan signbit]]
local BINARY = "pow=power hypot atan2=arctan2 fmod copysign nextafter fmin minimum"

local cases = {}
for _, names in ipairs { UNARY, BINARY } do
  for name, python in names:gmatch "(%w+)=?(%w*)" do
    for _, dtype in ipairs { "f32", "f64" } do
      local input, is_binary = { shape = { size }, dtype = dtype }, names == BINARY
      local arguments = is_binary and "(a, b)" or "(a)"
      cases[#cases + 1] = {
        name = name .. ", " .. dtype,
        cell = { name, dtype },
        inputs = { a = input, b = is_binary and input or nil },
        parlua = "par." .. name .. arguments,
        python = "xp." .. (python == "" and name or python) .. arguments,
        peers = "NumPy CuPy",
      }
    end
  end
end
return cases
