-- Numbers that another program writes as True, false or ''. These wrap a layout's functions,
-- so that all other code sees digits and NULL. Each of t.spellings is a column, then what
-- is written for 1, 0 and NULL, and whether a new member of a JSON object is a string.

local NUMBER_WORDS = {['true'] = '1', ['false'] = '0'}

-- The twin of Unspell in package schema.
local function unspell(text)
  return text ~= '' and text and (NUMBER_WORDS[string.lower(text)] or text)
end

local function spell_number(spelling, text)
  return text == '1' and spelling[2] or text == '0' and spelling[3] or text or spelling[4]
end

local function read_spelled(read)
  return function(t, probe)
    local row, unkeyed = read(t, probe)
    for _, spelling in ipairs(row and t.spellings or {}) do
      row[spelling[1]] = unspell(row[spelling[1]])
    end
    -- A member of a JSON object stays as it is while its column has this value.
    for _, member in ipairs(row and row.whole or {}) do
      member[4] = member[3] and row[member[3]]
    end
    return row, unkeyed
  end
end

local function spell_row(t, row)
  local out = copy_row(t, row)
  for _, spelling in ipairs(t.spellings) do
    out[spelling[1]] = spell_number(spelling, row[spelling[1]])
  end
  return out
end

local function write_spelled(write)
  return function(t, key, old, new)
    local before = old and spell_row(t, old)
    write(t, key, before, new and spell_row(t, new))
    if old then
      old.whole = before.whole
    end
  end
end

-- spelled_token returns the JSON string for a value, or nil if it is not to be one. A value
-- keeps the JSON type of the token that it replaces, unless that stood for NULL.
local function spelled_token(spelling, text, member)
  local quoted = spelling[5]
  if member and member[4] then
    quoted = match(member[2], '%S') == '"'
  end
  local spelled = (quoted or not text) and spell_number(spelling, text)
  return spelled and json_string(spelled) or nil
end

-- spell_members returns a row whose members, as read_json lists them, already have their new
-- strings. json_object leaves those as they are.
local function spell_members(t, row)
  local out, members, places = copy_row(t, row), {}, {}
  for place, member in ipairs(row.whole or {}) do
    members[place], places[member[3] or 0] = member, place
  end
  for _, spelling in ipairs(t.spellings) do
    local column = spelling[1]
    local text, place = row[column] or false, places[column] or #members + 1
    local member = members[place]
    local changed = not member or member[4] ~= text
    local token = changed and spelled_token(spelling, text, member)
    if token then
      members[place] = {member and member[1] or json_string(t.fields[column]), token, column, text}
    elseif changed and member and not member[4] then
      members[place] = {member[1], 'null', column, false}
    end
    out[column] = text
  end
  out.whole = members
  return out
end

local function write_spelled_json(write)
  return function(t, key, old, new)
    write(t, key, old, new and not new.original and spell_members(t, new) or new)
  end
end
