-- Starting other interpreters, and reporting as the stock one does.

local shell = {}

---@param word string
---@return string
function shell.quote(word)
  return "'" .. word:gsub("'", [['\'']]) .. "'"
end

--- A command that runs this same interpreter, which then finds modules where this one does.
---@param launcher string[] the words before it
---@param arguments string[]
---@return string
function shell.command(launcher, arguments)
  local lowest = 0
  while arg[lowest - 1] do
    lowest = lowest - 1
  end
  local words = { "env", "LUA_PATH_5_4=" .. package.path, "LUA_CPATH_5_4=" .. package.cpath }
  for _, list in ipairs { launcher, { arg[lowest] }, arguments } do
    table.move(list, 1, #list, #words + 1, words)
  end
  for i, word in ipairs(words) do
    words[i] = shell.quote(word)
  end
  return "exec " .. table.concat(words, " ")
end

--- An exit status, from the results of os.execute.
---@param _ boolean?
---@param how string?
---@param code integer?
---@return integer
function shell.status(_, how, code)
  return (how == "signal" and 128 or 0) + (code or 1)
end

--- A message handler whose traceback ends at the user's chunk.
---@param problem any
---@return string
function shell.traceback(problem)
  local text = debug.traceback(tostring(problem), 2)
  return text:match "^(.*)\n\t%[C%]: in function 'xpcall'" or text
end

return shell
