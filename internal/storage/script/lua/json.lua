-- The json layout. cjson would round numbers and reorder members, so the object
-- is cut into its members as text, and only those that change are encoded again.
-- t.shapes has a letter per column; see Shape in protocol.go.

-- skip_string returns the position after the string that starts at `position`. A plain
-- search for its quotes is many times as fast as a pattern.
local function skip_string(text, position)
  while true do
    position = find(text, '"', position + 1, true) or error('an unclosed string in JSON')
    local before = position - 1
    while byte(text, before) == BYTE_BACKSLASH do
      before = before - 1
    end
    meter.work = meter.work + position - before - 1
    -- An even number of backslashes escape only each other.
    if (position - before) % 2 == 1 then
      return position + 1
    end
  end
end

-- skip_value returns the position of the comma or brace that ends a member.
local function skip_value(text, position)
  local level = 0
  while true do
    local from = position
    position = find(text, '[",{}%[%]]', from) or error('an unclosed object in JSON')
    -- A row's own members are bounded with the rows.
    meter.work = meter.work + (level > 0 and 2 or 0) + (position - from) / SEARCHED_PER_WORK
    local c = byte(text, position)
    if c == BYTE_QUOTE then
      position = skip_string(text, position)
    elseif level == 0 and (c == BYTE_COMMA or c == BYTE_CLOSE_BRACE) then
      return position
    else
      local change = c == BYTE_COMMA and 0 or (c == BYTE_OPEN_BRACE or c == BYTE_OPEN_BRACKET) and 1 or -1
      level, position = level + change, position + 1
    end
  end
end

local function json_trim(token)
  if find(token, '^%s') or find(token, '^%s', -1) then
    return match(token, '^%s*(.*%S)')
  end
  return token
end

local function json_text(token)
  token = json_trim(token)
  -- Without the position, the embedded engine would return every byte, and overflow its stack.
  if byte(token, 1) == BYTE_QUOTE then
    return find(token, '\\', 1, true) and cjson.decode('[' .. token .. ']')[1] or sub(token, 2, -2)
  end
  return token ~= 'null' and (token == 'true' and '1' or token == 'false' and '0' or token)
end

-- From this length on cjson encodes a string. It is far faster, but also escapes each slash.
local LONG_STRING = 65536

local function json_string(text)
  if #text >= LONG_STRING then
    meter.work = meter.work + #text / ENCODED_PER_WORK
    return cjson.encode(text)
  end
  meter.work = meter.work + #text / SEARCHED_PER_WORK
  if find(text, '[%c"\\]') then
    text = replace(text, '[%c"\\]', function(c)
      local short = find('"\\\n\r\t', c, 1, true)
      return short and '\\' .. sub('"\\nrt', short, short) or format('\\u%04x', byte(c))
    end)
  end
  return '"' .. text .. '"'
end

local function json_flag(text)
  return text == '1' and 'true' or text == '0' and 'false' or text
end

-- json_token encodes a value. A number keeps the JSON type of the token that it replaces,
-- on which the program that wrote it may count.
local function json_token(shape, text, replaced)
  if shape == SHAPE_DOCUMENT or shape == SHAPE_SPACED then
    return text
  end
  local start = match(replaced or 'null', '%S')
  if shape == SHAPE_STRING or start == '"' then
    return json_string(text)
  elseif start == 't' or start == 'f' or start == 'n' and shape == SHAPE_FLAG then
    return json_flag(text)
  end
  return text
end

local function read_json(t, probe)
  at = t.name(probe)
  local text = call('GET', at)
  if not text then
    return nil
  end
  local row, members, columns = {}, {}, {}
  for column, field in ipairs(t.fields) do
    row[column], columns[field] = false, column
  end
  local _, position = find(text, '^%s*{')
  while byte(text, position or error('not a JSON object')) ~= BYTE_CLOSE_BRACE do
    local start = find(text, '%S', position + 1)
    if byte(text, start) == BYTE_CLOSE_BRACE then
      break
    end
    local colon = find(text, ':', skip_string(text, start), true)
    position = skip_value(text, colon + 1)
    local label, token = sub(text, start, colon - 1), sub(text, colon + 1, position - 1)
    local column = columns[json_text(label)]
    if column then
      local shape = byte(t.shapes, column)
      row[column] = shape == SHAPE_DOCUMENT and token or shape == SHAPE_SPACED and json_trim(token) or json_text(token)
    end
    members[#members + 1] = {label, token, column, column and row[column]}
  end
  row.original, row.whole = text, members
  return complete(t, row, probe)
end

local function taken_json(t, probe)
  return taken_hash(t, probe)
end

local function json_object(t, row)
  local out, written = {}, {}
  for _, member in ipairs(row.whole or {}) do
    local column = member[3]
    if not column or row[column] == member[4] then
      out[#out + 1] = member[1] .. ':' .. member[2]
    elseif row[column] then
      out[#out + 1] = member[1] .. ':' .. json_token(byte(t.shapes, column), row[column], member[2])
    end
    written[column or 0] = true
  end
  for column, field in ipairs(t.fields) do
    if row[column] and not written[column] then
      out[#out + 1] = json_string(field) .. ':' .. json_token(byte(t.shapes, column), row[column])
    end
  end
  return '{' .. table.concat(out, ',') .. '}'
end

local function write_json(t, key, _, new)
  at = key
  if new then
    call('SET', key, new.original or json_object(t, new))
  else
    call('UNLINK', key)
  end
end
