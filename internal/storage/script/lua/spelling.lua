-- Numbers that another program writes as True, false or ''. These wrap a layout's functions,
-- so that all other code sees digits and NULL. Each of t.spellings is a column, and then what
-- is written for 1, 0 and NULL.

local NUMBER_WORDS = {['true'] = '1', ['false'] = '0'}

-- The twin of Unspell in package schema.
local function unspell(text, is_json)
  return text ~= '' and text and (not is_json and NUMBER_WORDS[string.lower(text)] or text)
end

local function read_spelled(read)
  return function(t, probe)
    local row, unkeyed = read(t, probe)
    for _, spelling in ipairs(row and t.spellings or {}) do
      row[spelling[1]] = unspell(row[spelling[1]], row.original)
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
    local text = row[spelling[1]]
    out[spelling[1]] = text == '1' and spelling[2] or text == '0' and spelling[3] or text or spelling[4]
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
