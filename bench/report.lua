-- Judges the outcomes of cases, and prints them as Markdown.
local report = {}

---@param seconds number
---@return string
function report.time(seconds)
  for _, unit in ipairs { { 1e-6, "µs" }, { 1e-3, "ms" } } do
    if seconds < 999.5 * unit[1] then
      return ("%.3g %s"):format(seconds / unit[1], unit[2])
    end
  end
  return ("%.3g s"):format(seconds)
end

---@return string? how a peer's digest differs from ours by more than the case allows
local function difference(case, peer, ours, theirs)
  local tolerance, slack, places = case.tolerance or 1e-4, case.slack or 0, math.max(#ours, #theirs)
  local likeness = case.compare and case.compare[peer]
  if likeness == "none" then
    return nil
  elseif likeness == "sum" then
    tolerance, places = math.max(tolerance, 0.02), math.min(places, 2)
  end
  for i = 1, places do
    local a, b = ours[i], theirs[i]
    local elements = i == 2 and ours[1] or i == 1 and #ours > 1 and 0 or 1 -- in this place
    if not (a and b and math.abs(a - b) <= tolerance * math.abs(b) + slack * elements) then
      return ("%s against parlua's %s, at place %d of the digest"):format(b, a, i)
    end
  end
end

local function bytes(array)
  return array and array.size * (tonumber(array.dtype:match "%d+") or 8) // 8 or 0
end

---The share of the bandwidth that parlua reached, where the case is large enough for it to count.
local function share_of(case, bandwidth)
  local ours, read = case.outcomes.parlua, 0
  for _, input in ipairs(case.inputs) do
    read = read + bytes(input)
  end
  if case.ranks then
    return nil
  end
  local written = bytes(ours.output)
  local limit = written < read / 100 and bandwidth.read or bandwidth.copy
  return limit and read > 1 << 22 and (read + written) / ours.seconds / limit or nil
end

---@return string wanted
---@return boolean? met nil where what it is measured against is missing
local function judge(target, seconds, ratio, share)
  if target.share then
    return ("%d%%"):format(math.floor(target.share * 100 + 0.5)), share and share >= target.share
  elseif target.speedup then
    return ("%g×"):format(target.speedup), ratio and ratio >= target.speedup
  elseif target.within then
    return ("within %g×"):format(target.within), ratio and ratio * target.within >= 1
  end
  return report.time(target.seconds), seconds < target.seconds
end

---The peers that finished, fastest first.
local function ranking(case)
  local names = {}
  for name, outcome in pairs(case.outcomes) do
    names[#names + 1] = name ~= "parlua" and outcome.seconds and name or nil
  end
  table.sort(names, function(a, b)
    return case.outcomes[a].seconds < case.outcomes[b].seconds
  end)
  return names
end

---Adds a case's failures and disagreements to `notes`.
---@return boolean sound whether parlua gave a result, which no peer contradicts
local function check(case, notes)
  local ours = case.outcomes.parlua
  local sound = not ours.error
  for name, outcome in pairs(case.outcomes) do
    local differs = ours.digest
      and outcome.digest
      and difference(case, name, ours.digest, outcome.digest)
    if outcome.error or differs then
      local text = differs and "disagrees: " .. differs or "failed: " .. outcome.error
      notes[#notes + 1] = ("- %s: %s %s"):format(case.name, name, text:gsub("%s+", " "):sub(1, 300))
    end
    sound = sound and not differs
  end
  return sound
end

local function cells(case, device, bandwidth, sound)
  local seconds, peers = case.outcomes.parlua.seconds, ranking(case)
  local times = {}
  for i, name in ipairs(peers) do
    times[i] = name .. " " .. report.time(case.outcomes[name].seconds)
  end
  local best, others = times[1] or "", table.concat(times, ", ", 2)
  if not seconds then
    return { case.name, "failed", best, "", "", "", "no", others }
  end
  local ratio = peers[1] and case.outcomes[peers[1]].seconds / seconds
  local share = share_of(case, bandwidth)
  local wanted, verdict = "", ""
  if case.target then
    local met
    local rival = case.outcomes[case.target.of or peers[1]] or {}
    wanted, met = judge(case.target, seconds, rival.seconds and rival.seconds / seconds, share)
    wanted = wanted .. (case.target.of and " of " .. case.target.of or "")
    -- No program can be asked to outrun the CPU's memory.
    met = device == "cpu" and share and share >= 0.9 or met
    verdict = met and "yes" or met == false and "no" or "?"
  end
  return {
    case.name,
    report.time(seconds),
    best,
    ratio and ("%.2f×"):format(ratio) or "",
    share and ("%.1f%%"):format(share * 100) or "",
    wanted,
    sound and verdict or "disagrees",
    others,
  }
end

local function print_row(row)
  print("| " .. table.concat(row, " | ") .. " |")
end

local function print_list(cases, device, bandwidth, sound)
  print_row { cases[1].topic, "parlua | best peer | ratio | bandwidth | target | met | others" }
  print "|---|--:|---|--:|--:|--:|---|---|"
  for _, case in ipairs(cases) do
    print_row(cells(case, device, bandwidth, sound[case]))
  end
end

---A cell has parlua's time, and its ratio to the best peer: in bold where parlua is behind.
local function print_grid(cases)
  local rows, row_of, column_of = { { cases[1].topic } }, {}, {}
  for _, case in ipairs(cases) do
    local name, column = table.unpack(case.cell)
    if not column_of[column] then
      table.insert(rows[1], column)
      column_of[column] = #rows[1]
    end
    if not row_of[name] then
      row_of[name] = { name }
      table.insert(rows, row_of[name])
    end
    local seconds, peer = case.outcomes.parlua.seconds, case.outcomes[ranking(case)[1]]
    local ratio = seconds and peer and peer.seconds / seconds
    local versus = ratio and (ratio < 0.95 and ", **%.1f×**" or ", %.1f×"):format(ratio) or ""
    row_of[name][column_of[column]] = seconds and report.time(seconds) .. versus or "failed"
  end
  for i, row in ipairs(rows) do
    for column = 1, #rows[1] do
      row[column] = row[column] or ""
    end
    print_row(row)
    io.write(i == 1 and "|---|" .. ("--:|"):rep(#row - 1) .. "\n" or "")
  end
end

---@param device string
---@param bandwidth { name: string?, copy: number?, read: number?, error: string? }
---@param cases table[] each with its `topic`, and its `outcomes` by peer
---@return boolean sound whether parlua gave every result, and the peers agree
function report.print(device, bandwidth, cases)
  local heading = "\n### " .. (bandwidth.name or device)
  for _, kind in ipairs { "copy", "read" } do
    heading = heading
      .. (bandwidth[kind] and (", %s %.1f GB/s"):format(kind, bandwidth[kind] / 1e9) or "")
  end
  print(heading)
  local notes = { bandwidth.error and "- Measuring the bandwidth failed: " .. bandwidth.error }
  local all_sound, sound, topic = true, {}, {}
  for i, case in ipairs(cases) do
    sound[case] = check(case, notes)
    all_sound, topic[#topic + 1] = all_sound and sound[case], case
    if i == #cases or cases[i + 1].topic ~= case.topic then
      print()
      local print_table = case.cell and print_grid or print_list
      print_table(topic, device, bandwidth, sound)
      topic = {}
    end
  end
  table.sort(notes)
  io.write(#notes > 0 and "\n" .. table.concat(notes, "\n") .. "\n" or ""):flush()
  return all_sound
end

return report
