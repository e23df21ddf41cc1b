-- Plots as SVG.

local svg = {}

local WIDTH, INK, GRID = 720, "#222", "#ddd"
local COLORS = { "#1f6fb4", "#e07b1a", "#888", "#2e9147", "#8d5bb5", "#c23b3b" }

---@param text string
---@return string
local function escape(text)
  local entities = { ["&"] = "&amp;", ["<"] = "&lt;", [">"] = "&gt;" }
  return (
    (utf8.len(text) and text or text:gsub("[\128-\255]", "?")):gsub("[&<>%c]", function(c)
      return entities[c] or " "
    end)
  )
end

--- As string.format with `%s`, but numbers get a decimal point in any locale.
---@param template string
---@param ... string|number
---@return string
local function fill(template, ...)
  local values = { ... }
  for i, value in ipairs(values) do
    values[i] = type(value) == "number" and ("%.1f"):format(value):gsub(",", ".") or value
  end
  return template:format(table.unpack(values))
end

---@param x number
---@param y number
---@param anchor "start"|"middle"|"end"
---@param text string
---@return string
local function label(x, y, anchor, text)
  return fill('<text x="%s" y="%s" text-anchor="%s">%s</text>', x, y, anchor, escape(text))
end

---@param title string
---@param height number
---@param parts string[]
---@return string
local function document(title, height, parts)
  return table.concat({
    fill('<svg xmlns="http://www.w3.org/2000/svg" width="%s" height="%s"', WIDTH, height),
    fill('  font-family="sans-serif" font-size="13" fill="%s">', INK),
    '<rect width="100%" height="100%" fill="white"/>',
    fill('<g font-size="15" font-weight="bold">%s</g>', label(WIDTH / 2, 26, "middle", title)),
    table.concat(parts, "\n"),
    "</svg>\n",
  }, "\n")
end

---@class parlua.perf.Axis
---@field name string
---@field low number
---@field high number
---@field is_log boolean?
---@field least_step number?
---@field format fun(value: number): string

--- Widens the axis to round numbers, and gives those.
---@param axis parlua.perf.Axis
---@return number[]
local function ticks_of(axis)
  local ticks = {}
  if axis.is_log then
    local first, last = math.floor(math.log(axis.low, 10)), math.ceil(math.log(axis.high, 10))
    for power = first, math.max(last, first + 1) do
      ticks[#ticks + 1] = 10.0 ^ power
    end
  else
    local rough = math.max((axis.high - axis.low) / 8, axis.least_step or 0)
    local step = 10.0 ^ math.floor(math.log(rough, 10))
    step = step * (rough <= step and 1 or rough <= 2 * step and 2 or rough <= 5 * step and 5 or 10)
    for i = math.floor(axis.low / step), math.ceil(axis.high / step) do
      ticks[#ticks + 1] = i * step
    end
  end
  axis.low, axis.high = ticks[1], ticks[#ticks]
  return ticks
end

---@param axis parlua.perf.Axis
---@param from number
---@param to number
---@return fun(value: number): number
local function placer(axis, from, to)
  local warp = axis.is_log and math.log or tonumber
  return function(value)
    return from + (to - from) * (warp(value) - warp(axis.low)) / (warp(axis.high) - warp(axis.low))
  end
end

---@class parlua.perf.Series
---@field name string
---@field points number[][]? measurements, as pairs
---@field curve (fun(x: number): number)? or else a line across the plot

---@param title string
---@param x parlua.perf.Axis
---@param y parlua.perf.Axis
---@param series parlua.perf.Series[]
---@return string
function svg.plot(title, x, y, series)
  local left, right, top, bottom, steps = 84, WIDTH - 30, 72, 400, 200
  local x_ticks, y_ticks, parts = ticks_of(x), ticks_of(y), {}
  local across, up = placer(x, left, right), placer(y, bottom, top)
  local function add(...)
    parts[#parts + 1] = fill(...)
  end
  for _, tick in ipairs(x_ticks) do
    add('<path d="M%s %sV%s" stroke="%s"/>', across(tick), top, bottom, GRID)
    add("%s", label(across(tick), bottom + 20, "middle", x.format(tick)))
  end
  for _, tick in ipairs(y_ticks) do
    add('<path d="M%s %sH%s" stroke="%s"/>', left, up(tick), right, GRID)
    add("%s", label(left - 8, up(tick) + 4, "end", y.format(tick)))
  end
  add("%s", label((left + right) / 2, bottom + 44, "middle", x.name))
  add('<g transform="rotate(-90)">%s</g>', label(-(top + bottom) / 2, 20, "middle", y.name))

  local dot = '<circle cx="%s" cy="%s" r="4.5" fill="%s"/>'
  local line = '<polyline points="%s" fill="none" stroke="%s" stroke-width="2"/>'
  for i = #series, 1, -1 do -- the first lies on top
    local one, color, key = series[i], COLORS[i], left + (i - 1) * 190
    for _, point in ipairs(one.points or {}) do
      add(dot, across(point[1]), up(point[2]), color)
    end
    local corners = {}
    for step = 0, one.curve and steps or -1 do
      local share = step / steps
      local at = x.is_log and x.low * (x.high / x.low) ^ share or x.low + (x.high - x.low) * share
      local value = one.curve(at)
      if value >= y.low and value <= y.high then
        corners[#corners + 1] = fill("%s,%s", across(at), up(value))
      end
    end
    if one.curve then
      add(line, table.concat(corners, " "), color)
      add(line, fill("%s,50 %s,50", key, key + 20), color)
    else
      add(dot, key + 10, 50, color)
    end
    add("%s", label(key + 26, 54, "start", one.name))
  end
  return document(title, bottom + 60, parts)
end

---@param title string
---@param bars { name: string, length: number, note: string, group: string }[] the longest first
---@return string
function svg.bars(title, bars)
  local left, longest, row, most_letters = 300, 250, 24, 42
  local parts, color_of, groups = {}, {}, 0
  for i, bar in ipairs(bars) do
    if not color_of[bar.group] then
      color_of[bar.group], groups = COLORS[groups % #COLORS + 1], groups + 1
    end
    local top, length = 24 + i * row, bar.length > 0 and longest * bar.length / bars[1].length or 0
    local cut = (utf8.len(bar.name) or 0) > most_letters and utf8.offset(bar.name, -most_letters)
    parts[i] = label(left - 8, top + 13, "end", cut and "…" .. bar.name:sub(cut) or bar.name)
      .. fill(
        '<rect x="%s" y="%s" width="%s" height="17" fill="%s"/>',
        left,
        top,
        math.max(length, 1),
        color_of[bar.group]
      )
      .. label(left + length + 8, top + 13, "start", bar.note)
  end
  return document(title, 64 + #bars * row, parts)
end

return svg
