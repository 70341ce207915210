-- The hash, columns and link layouts. For each layout:
--   read_*(t, probe)          returns the stored row, or nil
--   taken_*(t, probe)         says whether any key of such a row exists; a link has none
--   write_*(t, key, old, new) replaces the row's own keys

-- complete takes from the probe the key columns that are stored only in the key name.
-- It also returns whether there were any.
local function complete(t, row, probe)
  local primary, unkeyed = t.primary, false
  for i = 1, #primary do
    if not row[primary[i]] then
      row[primary[i]] = probe[primary[i]]
      unkeyed = true
    end
  end
  return row, unkeyed
end

local function read_hash(t, probe)
  at = t.name(probe)
  local row = call('HMGET', at, unpack(t.fields))
  for column = 1, t.width do
    if row[column] then
      return complete(t, row, probe)
    end
  end
end

local function taken_hash(t, probe)
  return call('EXISTS', t.name(probe)) == 1
end

-- has_values says whether a row has any value beside its primary key.
local function has_values(t, row)
  local count = 0
  for column = 1, t.width do
    count = count + (row[column] and 1 or 0)
  end
  return count > #t.primary
end

local hash_words = {}

-- A hash may have fields that no column describes. `whole` keeps them when the
-- row moves to another key, or a delete is undone.
local function write_hash(t, key, old, new)
  at = key
  if not new then
    old.whole = call('HGETALL', key)
    call('UNLINK', key)
    return
  end
  local restored = not old and new.whole
  if restored then
    for i = 1, #restored, 2 do
      call('HSET', key, restored[i], restored[i + 1])
    end
  end
  local fields, words, count, nulls = t.fields, hash_words, 0, nil
  for column = 1, #fields do
    local text = new[column]
    if text and (not old or old[column] ~= text) then
      words[count + 1], words[count + 2], count = fields[column], text, count + 2
    elseif not text and (restored or old and old[column]) then
      nulls = nulls or {}
      nulls[#nulls + 1] = fields[column]
    end
  end
  if count > 0 then
    call('HSET', key, unpack(words, 1, count))
  end
  if nulls then
    call('HDEL', key, unpack(nulls))
    -- An adopted hash may lack its key column, and must not vanish with its last value.
    if count == 0 and not has_values(t, new) then
      call('HSET', key, fields[t.primary[1]], new[t.primary[1]])
    end
  end
end

local function read_columns(t, probe)
  local row, keys, found = {}, t.name(probe), 0
  for column = 1, t.span do
    row[column] = false
  end
  local texts = keys[1] and call('MGET', unpack(keys))
  for i, column in ipairs(t.held) do
    row[column] = texts[i]
    found = found + (texts[i] and 1 or 0)
  end
  -- MGET reads a key of another type as NULL, where GET fails.
  if found < #keys and call('EXISTS', unpack(keys)) > found then
    for _, key in ipairs(keys) do
      at = key
      call('GET', key)
    end
  end
  -- A row whose values may all be NULL needs no key but ##rows.
  if found > 0 or not t.required and is_listed(t, probe) then
    -- An integer of the primary key never has a key in this layout.
    return (complete(t, row, probe))
  end
end

local function taken_columns(t, probe)
  return t.held[1] and call('EXISTS', unpack(t.name(probe))) > 0
end

local function write_columns(t, keys, old, new)
  for i, column in ipairs(t.held) do
    if new and new[column] and (not old or old[column] ~= new[column]) then
      at = keys[i]
      call('SET', at, new[column])
    end
  end
  for i, column in ipairs(t.held) do
    if old and old[column] and not (new and new[column]) then
      at = keys[i]
      call('UNLINK', at)
    end
  end
end

-- A probe with no copy number finds the last copy of its pair.
local function read_link(t, probe)
  if not t.pair then
    return is_listed(t, probe) and {probe[1], probe[2]} or nil
  end
  local member = last_with(t.rows, t.pair(probe) .. (probe[3] and order_number(probe[3]) .. '\t' or ''))
  return member and t.unplace(member)
end

local function next_copy(t, row)
  local last = read_link(t, {row[1], row[2]})
  return format('%d', last and tonumber(last[3]) + 1 or 1)
end
