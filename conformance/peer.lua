-- Asks the Python libraries for their answers. They work ahead while parlua compiles.
local json = require "dkjson"
local par = require "parlua"

local FOLDER = (os.getenv "BUILD" or "build") .. "/conformance"

local peer = {}

local function quote(word)
  return "'" .. word:gsub("'", [['\'']]) .. "'"
end

local PYTHON = quote(os.getenv "PYTHON" or "python3")

---@param name string
---@return string path
function peer.path(name)
  return FOLDER .. "/" .. name
end

---@param name string
---@param bytes string
---@return string path
function peer.put(name, bytes)
  local path = peer.path(name)
  assert(assert(io.open(path, "wb")):write(bytes)):close()
  return path
end

---@param tasks table[] as peer.py reads them
---@return fun(): parlua.Array next_answer on the CPU
function peer.start(tasks)
  local job = peer.put("job.json", json.encode(tasks))
  local pipe = assert(io.popen(("%s conformance/peer.py %s"):format(PYTHON, quote(job))))
  return function()
    local shape = json.decode(pipe:read "l" or error "the peer ended early")
    local size = 1
    for _, extent in ipairs(shape) do
      size = size * extent
    end
    return par.frombytes(pipe:read(8 * size), "f64", shape, "cpu")
  end
end

---Starts arrays.py, which ends when the function is closed.
---@return fun(task: table): parlua.Array[] ask gives the answers, on the CPU
function peer.converse()
  local path = peer.path "replies"
  os.remove(path)
  assert(os.execute("mkfifo " .. quote(path)))
  local tasks = assert(io.popen(("%s conformance/arrays.py >%s"):format(PYTHON, quote(path)), "w"))
  local replies = assert(io.open(path))
  return setmetatable({}, {
    __call = function(_, task)
      assert(tasks:write(json.encode(task), "\n")):flush()
      local answers = {}
      for i = 1, tonumber(replies:read "l" or error "the peer ended early") do
        local answer = ("%s-%d.npy"):format(task.answers, i)
        answers[i] = par.load(answer, "cpu")
        os.remove(answer)
      end
      return answers
    end,
    __close = function()
      tasks:close()
      replies:close()
    end,
  }) --[[@as function]]
end

assert(os.execute("mkdir -p " .. quote(FOLDER)))

return peer
