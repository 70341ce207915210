-- Changes the catalog, unless someone else has.
--
-- KEYS    ##version, a key that never exists, ##catalog
-- ARGV    the version that the change is based on, then triples. First conditions:
--         'holder' or 'position' with a follower's KEY and that field's VALUE, and
--         'empty' KEY ''. Then 'unlink' KEY '', and 'version' or
--         'catalog' FIELD VALUE, where an empty value removes the field
--         ('version' '##catalog' gets the next version, whatever the value)
-- Reply   1 if it was applied, 0 if the version has moved or a key is not empty,
--         -1 if the follower's field has another value
-- Retry   safe, but the second run answers 0

if (redis.call('HGET', KEYS[1], '##catalog') or '') ~= ARGV[1] then
  return 0
end
-- This changes nothing. It fails if the key is no hash, and as a first write that
-- frees memory it lets tables be dropped on a full server.
redis.call('HDEL', KEYS[3], '')

for i = 2, #ARGV, 3 do
  local what, name, text = ARGV[i], ARGV[i + 1], ARGV[i + 2]
  local hash = what == 'version' and KEYS[1] or KEYS[3]
  if what == 'holder' or what == 'position' then
    if redis.call('HGET', name, what) ~= text then
      return -1
    end
  elseif what == 'empty' then
    if redis.call('EXISTS', name) == 1 then
      return 0
    end
  elseif what == 'unlink' then
    redis.call('UNLINK', name)
  elseif text == '' then
    redis.call('HDEL', hash, name)
  elseif what == 'version' and name == '##catalog' then
    -- Versions rise, so that other slots can tell the later of two. Starting from
    -- the clock, they do so even after the catalog was emptied.
    local time = redis.call('TIME')
    redis.call('HSET', hash, name, string.format('%d', math.max(time[1] * 1e6 + time[2], (tonumber(ARGV[1]) or 0) + 1)))
  else
    redis.call('HSET', hash, name, text)
  end
end
return 1
