-- Asks the Python libraries for their answers. They work ahead while parlua compiles.
local json = require "dkjson"
local par = require "parlua"

local FOLDER = (os.getenv "BUILD" or "build") .. "/conformance"

local peer = {}

local function quote(word)
  return "'" .. word:gsub("'", [['\'']]) .. "'"
end

---@param name string
---@param bytes string
---@return string path
function peer.put(name, bytes)
  local path = FOLDER .. "/" .. name
  assert(assert(io.open(path, "wb")):write(bytes)):close()
  return path
end

---@param tasks table[] as peer.py reads them
---@return fun(): parlua.Array next_answer on the CPU
function peer.start(tasks)
  local job = peer.put("job.json", json.encode(tasks))
  local python = quote(os.getenv "PYTHON" or "python3")
  local pipe = assert(io.popen(("%s conformance/peer.py %s"):format(python, quote(job))))
  return function()
    local shape = json.decode(pipe:read "l" or error "the peer ended early")
    local size = 1
    for _, extent in ipairs(shape) do
      size = size * extent
    end
    return par.frombytes(pipe:read(8 * size), "f64", shape, "cpu")
  end
end

assert(os.execute("mkdir -p " .. quote(FOLDER)))

return peer
