-- Changes the catalog, unless someone else has, or a fact does not hold.
--
-- KEYS    ##version, a key that never exists, ##catalog
-- ARGV    the version that the change is based on, the number of facts, the facts, and
--         then writes: a key, a field and its value. An empty value removes the field,
--         and an empty field the key. The field ##catalog of ##version gets the next
--         version for any value but the empty one.
-- Reply   the new version, as text; 0 if the version has moved; -1 if a large write has closed
--         a table whose revision would change; or the number of the first fact that does not hold
-- Retry   safe, but the second run answers 0

-- include: facts

local VERSION_FIELD = '##catalog'

-- Versions rise, so that other slots can tell the later of two. Starting from the
-- clock, they do so even after the catalog was emptied.
local function next_version()
  local time = redis.call('TIME')
  return string.format('%d', math.max(time[1] * 1e6 + time[2], (tonumber(ARGV[1]) or 0) + 1))
end

if (redis.call('HGET', KEYS[1], VERSION_FIELD) or '') ~= ARGV[1] then
  return 0
end
local facts = tonumber(ARGV[2])
local untrue = first_untrue(3, facts)
if untrue > 0 then
  return untrue
end

for i = 3 + 3 * facts, #ARGV, 3 do
  if ARGV[i] == KEYS[1] and string.find(redis.call('HGET', KEYS[1], ARGV[i + 1]) or '', ' ') then
    return -1
  end
end

-- This changes nothing. It fails if the key is no hash, and as a first write that
-- frees memory it lets tables be dropped on a full server.
redis.call('HDEL', KEYS[3], '')

for i = 3 + 3 * facts, #ARGV, 3 do
  local key, field, value = ARGV[i], ARGV[i + 1], ARGV[i + 2]
  if field == '' then
    redis.call('UNLINK', key)
  elseif value == '' then
    redis.call('HDEL', key, field)
  elseif key == KEYS[1] and field == VERSION_FIELD then
    redis.call('HSET', key, field, next_version())
  else
    redis.call('HSET', key, field, value)
  end
end
return redis.call('HGET', KEYS[1], VERSION_FIELD) or ''
