-- The connected regions of a mask, as a union-find that all threads share.
--
-- Each row is packed into words of 32 pixels, and a node is a run of set pixels within one word. A
-- word has room for 16 runs, so nodes are numbered in raster order. A node's parent is always a
-- lower one, which makes a region's root its first run. Words count from 0.
local core = require "parlua.core"
local par = require "parlua"
local sums_before = require "parlua.image.sums"
local native = core.open_levels()

local cas, min, max = par.atomic.cas, math.min, math.max
local forest = {}

local RUNS <const> = 16
local GROUND <const> = 1 -- the node before all runs, in which seeds take root
local MOST_WORDS <const> = (1 << 27) - 1 -- so that a node fits in an i32
local SHARED = { independent = true }

-- ---- Parts of kernels

---How many of 32 bits are set.
---@param bits integer
---@return integer
local function count_bits(bits)
  bits = (bits & 0x55555555) + (bits >> 1 & 0x55555555)
  bits = (bits & 0x33333333) + (bits >> 2 & 0x33333333)
  bits = bits + (bits >> 4) & 0x0f0f0f0f
  bits = bits + (bits >> 8)
  return bits + (bits >> 16) & 63
end

---The first pixel of each run.
---@param bits integer
---@return integer
local function starts_of(bits)
  return bits & ~(bits << 1)
end

---@param bits integer
---@return integer
local function first_run(bits)
  return bits & ~(bits + (bits & -bits))
end

---@param word integer
---@param run integer from 1
---@return integer
local function node_of(word, run)
  return GROUND + word * RUNS + run
end

---An index that is in range anyway, in a form that shows it. The host need not wait for a GPU loop
---that has no check left.
---@param list parlua.Array
---@param index integer
---@return integer
local function within(list, index)
  return min(max(index, 1), #list)
end

---Halves the path on the way. A parent that is out of date is still an ancestor.
---@param parents parlua.Array
---@param node integer
---@return integer
local function find_root(parents, node)
  local parent = parents[within(parents, node)]
  while parent < node do
    local above = parents[within(parents, parent)]
    if above < parent then
      parents[within(parents, node)] = above
    end
    node, parent = parent, above
  end
  return node
end

---@param parents parlua.Array
---@param a integer
---@param b integer
local function unite(parents, a, b)
  repeat
    a, b = find_root(parents, a), find_root(parents, b)
    local later = max(a, b)
    a = min(a, b)
    -- Where another thread has just given it a parent, that one is still to be joined.
    b = a < later and cas(parents, within(parents, later), later, a) or later
  until b == later
end

---The node of the last run that starts among some first `pixels` of a word, or else before them.
---@param word integer
---@param bits integer
---@param left integer the word before
---@param pixels integer
---@return integer
local function latest_node(word, bits, left, pixels)
  local run = count_bits(starts_of(bits) & pixels)
  return run > 0 and node_of(word, run) or node_of(word - 1, count_bits(starts_of(left)))
end

-- ---- Passes

---@class parlua.Forest
---@field height integer
---@field width integer
---@field across integer how many words a row has
---@field words parlua.Array
---@field parents parlua.Array

---Makes each run a region, apart from those with a seed.
---@param marks parlua.Array a mask, or `u8`: 0 for the background, 1 for a pixel and 3 for a seed
---@return parlua.Forest
local function plant(marks)
  local height, width = table.unpack(marks.shape)
  local across, has_seeds = (width + 31) // 32, marks.dtype ~= "bool"
  if height * across > MOST_WORDS then
    core.raise(("image: expected under 2^32 pixels, got %d by %d"):format(height, width))
  end
  local words = native.blank(height * across, "u32", marks.device)
  local parents = native.blank(node_of(height * across, 0), "i32", marks.device)
  par.parallel_for({ height, across }, function(y, column)
    local word, first = (y - 1) * across + column - 1, (column - 1) * 32
    local bits, seeds = 0, 0
    for x = 0, 31 do
      local mark = marks[y][min(first + x + 1, width)]
      if has_seeds then
        bits, seeds = bits | (mark & 1) << x, seeds | (mark >> 1 & 1) << x
      else
        bits = bits | (mark and 1 or 0) << x
      end
    end
    bits = bits & (1 << min(width - first, 32)) - 1
    words[word + 1] = bits
    if word == 0 then
      parents[GROUND] = GROUND
    end
    for run = 1, RUNS do
      if bits == 0 then
        break
      end
      local pixels, node = first_run(bits), node_of(word, run)
      parents[node] = pixels & seeds ~= 0 and GROUND or node
      bits = bits ~ pixels
    end
  end)
  return { height = height, width = width, across = across, words = words, parents = parents }
end

---Unites each run with those that it touches, to the left and above.
---@param self parlua.Forest
---@param reach integer 1 if corners touch, and else 0
local function link(self, reach)
  local across, words, parents = self.across, self.words, self.parents
  local function bits_at(y, column)
    return y > 0 and column > 0 and words[(y - 1) * across + column] or 0
  end
  par.parallel_for({ self.height, across }, function(y, column)
    local word = (y - 1) * across + column - 1
    local bits, left = bits_at(y, column), bits_at(y, column - 1)
    local upper, upper_left = bits_at(y - 1, column), bits_at(y - 1, column - 1)
    local before, upper_before = bits << 1 | left >> 31, upper << 1 | upper_left >> 31
    if bits & before & 1 ~= 0 then
      unite(parents, node_of(word, 1), latest_node(word, bits, left, 0))
    end
    -- Two runs first meet where the later one starts.
    local meetings = bits
      & ~before
      & (upper | upper_before * reach)
      | upper
      & ~upper_before
      & (bits | before * reach)
    while meetings ~= 0 do
      local pixels = meetings ~ meetings - 1
      local above = latest_node(word - across, upper, upper_left, pixels)
      unite(parents, latest_node(word, bits, left, pixels), above)
      meetings = meetings & ~pixels
    end
  end, SHARED)
end

---An image that has `value(word, bits, x)` for pixel `x` of each word. It ends the forest.
---@param self parlua.Forest
---@param dtype string
---@param value function
---@return parlua.Array
local function paint(self, dtype, value)
  local width, across, words = self.width, self.across, self.words
  local img = native.blank({ self.height, width }, dtype, words.device)
  -- A CPU's vectors, or a GPU's neighbouring threads, write neighbouring pixels.
  local span = words.device == "cpu" and 32 or dtype == "bool" and 4 or 1
  par.parallel_for({ self.height, (width + span - 1) // span }, function(y, piece)
    local first = (piece - 1) * span
    local word = (y - 1) * across + (first >> 5)
    local bits = words[word + 1]
    for x = first, min(first + span, width) - 1 do
      img[y][x + 1] = value(word, bits, x & 31)
    end
  end)
  words:close()
  self.parents:close()
  return img
end

---Finds the runs that are roots.
---@param self parlua.Forest
---@return parlua.Array roots a bit for each run of each word
---@return parlua.Array earlier how many lie before each word, and last how many there are
local function find_roots(self)
  local words, parents = self.words, self.parents
  local roots = native.blank(#words, "u16", words.device)
  local counts <close> = native.blank(#words, "u32", words.device)
  par.parallel_for(0, #words - 1, function(word)
    local found = 0
    for run = 1, min(count_bits(starts_of(words[word + 1])), RUNS) do
      found = found | (parents[node_of(word, run)] == node_of(word, run) and 1 or 0) << run - 1
    end
    roots[word + 1], counts[word + 1] = found, count_bits(found)
  end)
  return roots, sums_before(counts)
end

---Numbers the regions in raster order.
---@param mask parlua.Array of two axes, and not empty
---@param corners boolean whether pixels touch at their corners
---@return parlua.Array labels
---@return integer count
function forest.label(mask, corners)
  local self = plant(mask)
  link(self, corners and 1 or 0)
  local words, parents = self.words, self.parents
  local roots, earlier = find_roots(self)
  local numbers <close> = native.blank(#parents, "i32", words.device)
  par.parallel_for(0, #words - 1, function(word)
    for run = 1, min(count_bits(starts_of(words[word + 1])), RUNS) do
      local root = find_root(parents, node_of(word, run)) - node_of(0, 1)
      local home = within(roots, root // RUNS + 1)
      numbers[node_of(word, run)] = earlier[home] + count_bits(roots[home] & (2 << root % RUNS) - 1)
    end
  end, SHARED)
  local labels = paint(self, "i32", function(word, bits, x)
    local run = min(count_bits(starts_of(bits) & (2 << x) - 1), RUNS)
    return numbers[node_of(word, run)] * (bits >> x & 1)
  end)
  local count = earlier[#earlier]
  roots:close()
  earlier:close()
  return labels, count
end

---A mask of the regions that hold a seed. Pixels touch at their corners too.
---@param marks parlua.Array as `plant` takes them
---@return parlua.Array
function forest.seeded(marks)
  local self = plant(marks)
  link(self, 1)
  local words, parents = self.words, self.parents
  par.parallel_for(0, #words - 1, function(word)
    local rest, kept, run = words[word + 1], 0, 1
    while rest ~= 0 do
      local pixels = first_run(rest)
      kept = kept | (find_root(parents, node_of(word, run)) == GROUND and pixels or 0)
      rest, run = rest ~ pixels, run + 1
    end
    words[word + 1] = kept
  end, SHARED)
  return paint(self, "bool", function(_, bits, x)
    return bits >> x & 1 ~= 0
  end)
end

return forest
