-- Types the `console` blocks of a page at a real prompt.
local mpirun = require "spec.mpirun"
local support = require "spec.support"

local transcripts = {}

local MARK = "--next--"

--- The command that starts the prompt, and a list of what is typed and what it should print.
function transcripts.read(markdown)
  local command, steps = nil, {}
  for block in markdown:gmatch "```console\n(.-)```" do
    for line in block:gmatch "(.-)\n" do
      local prompt, text = line:match "^([$>]>?) (.*)"
      if prompt == "$" then
        command = text
      elseif prompt == ">" then
        steps[#steps + 1] = { typed = text, shown = "" }
      elseif prompt == ">>" then
        steps[#steps].typed = steps[#steps].typed .. "\n" .. text
      else
        steps[#steps].shown = steps[#steps].shown .. line .. "\n"
      end
    end
  end
  return command, steps
end

--- What each step prints, in a folder of its own.
function transcripts.run(command, steps)
  local lines = {}
  for _, step in ipairs(steps) do
    lines[#lines + 1] = ("%s\nprint(%q)\n"):format(step.typed, MARK)
  end
  local path = os.tmpname()
  assert(io.open(path, "w")):write(table.concat(lines)):close()
  -- On a pipe, Lua's own prompt has to be asked for.
  local start = command == "parlua" and (os.getenv "LUA" or "lua5.4") .. " -l par=parlua -i"
    or mpirun(1):gsub("mpirun.*", "") .. command
  local script =
    'cd "$(mktemp -d)" && OMP_NUM_THREADS=2 PARLUA_DEVICE=cpu %s <%s 2>&1; rm -r "$PWD" %s'
  local pipe <close> =
    assert(io.popen(script:format(start, support.quote(path), support.quote(path))))
  local outputs = { "" }
  for line in pipe:lines() do
    if
      line == MARK or line == ("[%d] %s"):format((tonumber(command:match "%d+$") or 0) - 1, MARK)
    then
      outputs[#outputs + 1] = ""
    elseif not (line:find "^>>? " or line:find(MARK, 1, true) or line:find "^Lua 5.4") then
      outputs[#outputs] = outputs[#outputs] .. line .. "\n"
    end
  end
  -- AddressSanitizer remarks on a fault that leaves a fiber's stack, which it knows nothing of.
  for i, output in ipairs(outputs) do
    outputs[i] = output:gsub("==%d+==WARNING: ASan is ignoring .-/issues/189\n", "")
  end
  return outputs
end

--- Whether the output is as shown, where `...` stands for anything and lines may be wrapped.
function transcripts.matches(shown, output)
  local function squeeze(text)
    return (text:gsub("%s+", " "):match "^ ?(.-) ?$")
  end
  local pattern = squeeze(shown):gsub("%p", "%%%0"):gsub(" ?%%%.%%%.%%%. ?", ".*")
  return squeeze(output):find("^" .. pattern .. "$") ~= nil
end

return transcripts
