-- Reading an operation's arguments. The twin of encode.go.

local function flagged(flags, bit)
  return flags % (2 * bit) >= bit
end

local function take()
  cursor = cursor + 1
  return ARGV[cursor - 1]
end

-- A row is a mask with 0 for each NULL, empty if there is none, then its texts.
local function take_row(t)
  local mask, row = ARGV[cursor], {unpack(ARGV, cursor + 1, cursor + t.width)}
  cursor = cursor + t.width + 1
  for column = 1, #mask do
    if byte(mask, column) == 48 then
      row[column] = false
    end
  end
  return row
end

local function take_probe(t)
  local probe = {}
  for i, column in ipairs(t.primary) do
    probe[column] = ARGV[cursor + i - 1]
  end
  cursor = cursor + #t.primary
  if t.copy and probe[3] == '' then
    probe[3] = false
  end
  return probe
end

-- A target is 0 and the primary key, or a unique index's number and key name.
local function take_target(t, discard)
  local number = tonumber(take())
  if number == 0 then
    return fetch(t, take_probe(t), discard)
  end
  return fetch_unique(t, number, take(), discard)
end

-- A time to live is in milliseconds, and 0 for none.
local function take_deadline()
  local ttl = tonumber(take())
  return ttl > 0 and format('%d', now() + ttl)
end

-- take_terms skips a counted list of terms and returns where they lie. A term is
-- a sign, a column and a text; a sum has the column's least and greatest value too.
local function take_terms()
  local first = cursor + 1
  cursor = first + tonumber(ARGV[cursor])
  return first, cursor - 1
end

-- figures drops the padding of a number, a date or a time. The twin of figures in loose.go.
local function figures(s)
  s = gsub(gsub(' ' .. trim_fraction(s), '([^.%d])0+(%d)', '%1%2'), '(%d)[-/T: ]', '%1 ')
  while sub(s, -2) == ' 0' do
    s = sub(s, 1, -3)
  end
  return s
end

-- An adopted row may spell a value otherwise: % compares by figures, and ^ as floats.
local function meets(row, first, last)
  for i = first, last, 3 do
    local sign, text = ARGV[i], row[tonumber(ARGV[i + 1])]
    local form = text and (sign == '%' and figures or sign == '^' and to_float)
    if text ~= (sign ~= '!' and ARGV[i + 2]) and not (form and form(text) == form(ARGV[i + 2])) then
      return false
    end
  end
  return true
end

local function differs(t, old, new)
  for column = 1, t.width do
    if old[column] ~= new[column] then
      return true
    end
  end
  return false
end

-- assign returns the row after its terms: = sets, ! clears, ~ (which come last)
-- set only if something has changed, and any other sign names an adder.
local function assign(t, old, i, last)
  local new = copy_row(t, old)
  while i <= last do
    local sign, column, text = ARGV[i], tonumber(ARGV[i + 1]), ARGV[i + 2]
    i = i + 3
    if sign == '=' or sign == '!' then
      new[column] = sign == '=' and text
    elseif sign == '~' then
      new[column] = differs(t, old, new) and text or old[column]
    else
      new[column] = new[column] and (ADDERS[sign](new[column], text, ARGV[i], ARGV[i + 1]) or fail('range', t.slot, column))
      i = i + 2
    end
  end
  return new
end
