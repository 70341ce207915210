-- Reading an operation's arguments. Package store encodes them.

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
    if byte(mask, column) == BYTE_ZERO then
      row[column] = false
    end
  end
  return row
end

local function take_probe(t)
  local probe = {}
  for i = 1, #t.primary do
    probe[t.primary[i]] = ARGV[cursor + i - 1]
  end
  cursor = cursor + #t.primary
  if t.copy and probe[3] == '' then
    probe[3] = false
  end
  return probe
end

-- A target is 0 and the primary key, or a unique index's number and key name. A primary
-- key beyond the limit has ? and its member of ##rows for the 0, so that Lua has to
-- encode it only if there is such a row.
local function take_target(t, discard)
  local number = ARGV[cursor]
  if number == '?' then
    cursor, at = cursor + 2, t.rows
    local listed = call('ZSCORE', at, ARGV[cursor - 1])
    local probe = take_probe(t)
    return listed and fetch(t, probe, discard) or nil
  elseif number == '0' then
    cursor = cursor + 1
    return fetch(t, take_probe(t), discard)
  end
  cursor = cursor + 2
  local key = ARGV[cursor - 1]
  local row = fetch_unique(t, number + 0, key, discard)
  -- An expired holder has just been discarded with its key, so one that is left leads nowhere.
  if discard and not row and call('GET', key) then
    fail('misleading', t.slot, 0, {key})
  end
  return row
end

-- A time to live is in milliseconds, and 0 for none.
local function take_deadline()
  local ttl = tonumber(take())
  if ttl < 0 then
    return format('%d', -ttl)
  end
  return ttl > 0 and format('%d', now() + ttl)
end

-- take_terms skips a counted list of terms and returns where they lie. A term is a
-- head and a text; a sum has the column's least and greatest value too. A head is a
-- sign, then the column as two digits of base 64 that start at '0'.
local function take_terms()
  local first = cursor + 1
  cursor = ARGV[cursor] == '0' and first or first + ARGV[cursor]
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

-- meets tests conditions, of which a formula comes last. It returns nil if that is undecided.
-- An adopted row may hold a value in another format, hence the looser signs.
local function meets(row, first, last, compute)
  for i = first, last, 2 do
    local sign, high, low = byte(ARGV[i], 1, 3)
    if sign == SIGN_FORMULA then
      local truth = compute(row, i + 2, last)
      if truth == true then
        return nil
      end
      return truth == '1'
    end
    local text = row[COLUMN_BASE * (high - BYTE_ZERO) + low - BYTE_ZERO]
    local form = text and (sign == SIGN_DIGITS and figures or sign == SIGN_FLOAT and to_float)
    if text ~= (sign ~= SIGN_NULL and ARGV[i + 1]) and not (form and form(text) == form(ARGV[i + 1])) then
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

-- assign returns the row after its terms. A sign that protocol.go does not list names an adder.
local function assign(t, old, i, last)
  local new = copy_row(t, old)
  while i <= last do
    local sign, high, low = byte(ARGV[i], 1, 3)
    local column, text = COLUMN_BASE * (high - BYTE_ZERO) + low - BYTE_ZERO, ARGV[i + 1]
    i = i + 2
    if sign == SIGN_VALUE or sign == SIGN_NULL then
      new[column] = sign == SIGN_VALUE and text
    elseif sign == SIGN_FORMULA then
      new[column] = t.compute(new, i, i + text - 1)
      if new[column] == true then
        fail('undecided', t.slot)
      end
      i = i + text
    elseif sign == SIGN_OVERSIZED then
      new[column] = text == old[column] and text or fail('excess', t.slot, column)
    elseif sign == SIGN_FORBIDDEN then
      if new[column] == text then
        fail('forbidden', t.slot, column, new)
      end
    elseif sign == SIGN_IF_NULL then
      new[column] = new[column] or text
    elseif sign == SIGN_NULL_IF_ZERO then
      new[column] = find(new[column], '[1-9]') and new[column] or false
    elseif sign == SIGN_TOUCH then
      new[column] = differs(t, old, new) and text or old[column]
    else
      if new[column] then
        new[column] = ADDERS[sign](new[column], text, ARGV[i], ARGV[i + 1]) or fail('range', t.slot, column)
      end
      i = i + 2
    end
  end
  return new
end
