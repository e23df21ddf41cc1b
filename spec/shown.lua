-- Checks the output that an example shows as `print(x) --> text`.
local transcripts = require "spec.transcripts"

local shown = {}

--- The code with each arrow turned into a print of its number, and what the arrows show.
function shown.mark(code, name)
  local lines, expected = {}, {}
  for line in code:gmatch "[^\n]*" do
    local place = ("%s:%d"):format(name, #lines + 1)
    assert(not line:find "print.* %-%- %-?[%d{]", place .. ": write output as `--> text`")
    lines[#lines + 1] = line:gsub("%-%-> (.*)", function(text)
      expected[#expected + 1] = { place = place, text = text }
      return ('print "--> %d"'):format(#expected)
    end)
  end
  return table.concat(lines, "\n"), expected
end

--- Compares each arrow with the print before it, in the output of spec/printer.lua.
function shown.check(expected, output)
  local printed, last = {}, nil
  for text in output:gmatch "\2(.-)\3" do
    local number = tonumber(text:match "^%-%-> (%d+)$")
    if number then
      printed[number] = last
    end
    last = not number and text:gsub("%w+ %b{} on [%w:]+\n", ""):gsub("{ +", "{") or nil
  end
  local wrong = {}
  for i, arrow in ipairs(expected) do
    if not (printed[i] and transcripts.matches(arrow.text, printed[i])) then
      local complaint = "%s: shows %s but printed %s"
      wrong[#wrong + 1] = complaint:format(arrow.place, arrow.text, printed[i] or "nothing")
    end
  end
  assert(#wrong == 0, table.concat(wrong, "\n"))
end

return shown
