-- Rows whose keys have a Redis TTL, so that they vanish on time for other programs too. Their
-- values are still needed then, to clean the indexes, and so ##copies has them. These wrap a
-- layout's functions, so that all other code sees an ordinary row that has expired.
-- The twin of lifetime.go in package store.

-- A copy names its columns, since their positions may change.
local function pack_copy(t, row)
  local parts = {}
  for column, name in ipairs(t.stored) do
    if row[column] then
      parts[#parts + 1] = #name .. ' ' .. #row[column] .. ' ' .. name .. row[column]
    end
  end
  return table.concat(parts)
end

local function unpack_copy(t, text)
  local texts, row, from = {}, {}, 1
  while from <= #text do
    local _, stop, name_size, size = find(text, '^(%d+) (%d+) ', from)
    local start = stop + tonumber(name_size) + 1
    from = start + tonumber(size)
    texts[sub(text, stop + 1, start - 1)] = sub(text, start, from - 1)
  end
  for column, name in ipairs(t.stored) do
    row[column] = texts[name] or false
  end
  return row
end

-- A key that has gone well before its deadline was lost, and its copy must not stand in for it.
local function read_or_copy(read)
  return function(t, probe)
    local row, unkeyed = read(t, probe)
    if row then
      return row, unkeyed
    end
    local id, SLACK_MILLIS = t.identify(probe), 1000
    at = t.expiry
    local deadline = call('ZSCORE', at, id)
    at = t.copies
    local copy = deadline and tonumber(deadline) <= now() + SLACK_MILLIS and call('HGET', at, id)
    if copy then
      local vanished = unpack_copy(t, copy)
      vanished.vanished = true
      return complete(t, vanished, probe)
    end
  end
end

local function write_with_copy(write)
  return function(t, key, old, new)
    local stored = old and not old.vanished and old
    if stored or new then
      write(t, key, stored, new)
    end
    local name, id = type(key) == 'table' and key[1] or key, t.identify(new or old)
    at = t.copies
    if new and new.deadline then
      call('HSET', at, id, pack_copy(t, new))
      call('PEXPIRE', name, format('%d', tonumber(new.deadline) - now()))
    else
      call('HDEL', at, id)
      call('PERSIST', name)
    end
  end
end
