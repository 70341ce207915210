-- Text under a collation that weighs characters by a table. The twin of package weights,
-- which explains spellings, sort keys and tables. A collation `c` comes from collation.go.

local LOOKUP_WORK = 50

local function code_point(character)
  local point = byte(character) % (#character == 1 and 128 or 2 ^ (7 - #character))
  for i = 2, #character do
    point = point * 64 + byte(character, i) % 64
  end
  return point
end

-- table_line returns the sign and the text of the line for a character, by binary search.
local function table_line(c, character)
  if #character > 1 and not c.whole then
    error('the script lacks its weights')
  end
  meter.work = meter.work + LOOKUP_WORK
  local point, low, high, found = code_point(character), 1, #c.lines, nil
  while low <= high do
    local middle = math.floor((low + high) / 2)
    local start = find(c.lines, '\n', middle, true)
    if start and tonumber(match(sub(c.lines, start + 1, start + 6), '^%x+'), 16) <= point then
      found = start
      low = start + 1
    else
      high = middle - 1
    end
  end
  local stop = find(c.lines, '\n', found + 1, true) or 0
  return match(sub(c.lines, found + 1, stop - 1), '^%x+(.)(.*)$')
end

-- change_case leaves alone what is beyond ASCII, which the embedded engine's would change.
local function change_case(s, ascii)
  return find(s, '[\128-\255]') and replace(s, '[A-Za-z]+', ascii) or ascii(s)
end

local function spell(c, s)
  meter.work = meter.work + #s / SEARCHED_PER_WORK
  if find(s, '^[%w_@.%- ]*$') then
    s = string.lower(s)
  else
    s = replace(change_case(s, string.lower), '[^%w \128-\191][\128-\191]*', memoized(c.spellings, function(character)
      local sign, text = table_line(c, character)
      if sign == '=' then
        return text
      end
      c.keys[character] = text .. character
      return character
    end))
  end
  return c.pads and trim_spaces(s) or s
end

local function sort_key(c, s)
  s = spell(c, s)
  if find(s, '^[%w ]*$') then
    return string.upper(s)
  end
  return replace(change_case(s, string.upper), '[^%w \128-\191][\128-\191]*', memoized(c.keys, function(letter)
    local _, prefix = table_line(c, letter)
    return prefix .. letter
  end))
end

local function from_sort_key(key)
  return replace(key, '(%w?)([\1!{~])[^\128-\191][\128-\191]*([^\128-\191][\128-\191]*)', function(before, lead, letter)
    return lead == '~' and letter or before .. letter
  end)
end
