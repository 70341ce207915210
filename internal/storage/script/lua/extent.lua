-- Extents: the parts of indexes that a transaction has read or locked. They come from
-- Footprint.Outline in package index, and may include more than it.

local function unpack_extents(text)
  local extents, from = {}, 1
  while from <= #text do
    local cells, after = unpack_cells(text, from, 5)
    extents[#extents + 1] = {index = tonumber(cells[1]), events = tonumber(cells[2]), kind = cells[3], lo = cells[4], hi = cells[5]}
    from = after
  end
  return extents
end

-- Lua's own < follows the server's locale.
local function sorts_before(a, b)
  for i = 1, math.min(#a, #b) do
    local x, y = byte(a, i), byte(b, i)
    if x ~= y then
      return x < y
    end
  end
  return #a < #b
end

-- An empty end is open.
local function extent_has(extent, event, entry)
  local kind, lo, hi = extent.kind, extent.lo, extent.hi
  if not flagged(extent.events, event) then
    return false
  elseif kind == 'key' then
    return entry == lo
  elseif kind == 'members' then
    return not sorts_before(entry, lo) and (hi == '' or sorts_before(entry, hi))
  elseif kind == 'scores' then
    local score = entry and to_float(entry) or -1 / 0
    return (lo == '' or score >= to_float(lo)) and (hi == '' or score <= to_float(hi))
  end
  return true
end

-- disturbs says whether a change of a row counts in any extent. The twin of Footprint.Disturbed.
local function disturbs(t, extents, old, new)
  local index, was, is
  for _, extent in ipairs(extents) do
    if extent.index ~= index then
      index = extent.index
      local entry_of = t.entries[index + 1]
      was = old and entry_of(old) or false
      is = new and entry_of(new) or false
    end
    local stays = old and new and was == is
    if old and extent_has(extent, stays and EVENT_CHANGES or EVENT_LEAVES, was) then
      return true
    elseif new and not stays and extent_has(extent, EVENT_ENTERS, is) then
      return true
    end
  end
  return false
end
