-- Copies the revisions of the tables in another hash slot to that slot's ##version.
--
-- KEYS    that ##version, and a key that never exists
-- ARGV    the catalog's version, then pairs of a field and a revision
-- Reply   1; 0 if the slot has a later version; or -1 if a large write has closed one of its tables
-- Retry   safe; a version older than the one that is there changes nothing

if tonumber(redis.call('HGET', KEYS[1], '##catalog') or '0') > tonumber(ARGV[1]) then
  return 0
end
local stored = redis.call('HGETALL', KEYS[1])
for i = 2, #stored, 2 do
  if string.find(stored[i], ' ') then
    return -1
  end
end
redis.call('UNLINK', KEYS[1])
redis.call('HSET', KEYS[1], '##catalog', ARGV[1])
for i = 2, #ARGV, 2 do
  redis.call('HSET', KEYS[1], ARGV[i], ARGV[i + 1])
end
-- With no tables left, the version stays only to turn away a copy that is still on its way.
if #ARGV == 1 then
  redis.call('EXPIRE', KEYS[1], '600')
end
return 1
