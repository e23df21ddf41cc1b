-- A profile in Chrome's trace format, which Perfetto opens. A rank is a process there.

---@param text string
---@return string
local function quote(text)
  text = utf8.len(text) and text or text:gsub("[\128-\255]", "?")
  return '"'
    .. text:gsub('[%c"\\]', function(c)
      return ("\\u%04x"):format(c:byte())
    end)
    .. '"'
end

---@param seconds number
---@return string with a decimal point in any locale
local function microseconds(seconds)
  return (("%.3f"):format(seconds * 1e6):gsub(",", "."))
end

-- Viewers list tracks by number. Each rank has so many numbers: threads first, and then streams.
local TRACKS = 100000

local NAME = '{"ph":"M","name":"%s_name","pid":%d,"tid":%d,"args":{"name":%s}}'
local SPAN = '{"ph":"X","name":%s,"cat":%s,"pid":%d,"tid":%d,"ts":%s,"dur":%s,'
  .. '"args":{"line":%s,"bytes":%d}}'

---@param profile parlua.Profile
---@return string
return function(profile)
  local events, tracks = {}, {}
  for _, span in ipairs(profile.spans) do
    local row = span.row
    local rank = row.rank or 0
    local name = span.thread and "thread " .. span.thread
      or ("%s, %s"):format(
        row.device,
        span.stream > 0 and "stream " .. span.stream or "default stream"
      )
    if not tracks[rank] then
      tracks[rank] = { streams = 0 }
      events[#events + 1] = NAME:format("process", rank + 1, 0, quote("rank " .. rank))
    end
    local own = tracks[rank]
    if not own[name] then
      own.streams = own.streams + (span.thread and 0 or 1)
      own[name] = (rank + 1) * TRACKS + (span.thread or TRACKS // 2 + own.streams)
      events[#events + 1] = NAME:format("thread", rank + 1, own[name], quote(name))
    end
    local work = row.call ~= "" and row.call or row.kind
    events[#events + 1] = SPAN:format(
      quote(row.line ~= "" and work .. " " .. row.line or work),
      quote(row.kind),
      rank + 1,
      own[name],
      microseconds(span.start),
      microseconds(span.seconds),
      quote(row.line),
      span.bytes
    )
  end
  return '{"traceEvents":[\n' .. table.concat(events, ",\n") .. "\n]}\n"
end
