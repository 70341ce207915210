-- Reads the catalog at one moment.
--
-- KEYS    ##version, a key that never exists, ##catalog
-- ARGV    the version that the caller has, or '?'
-- Reply   {version} if that is current; else {version, revisions, catalog}
-- Retry   safe

local version = redis.call('HGET', KEYS[1], '##catalog') or ''
if version == ARGV[1] then
  return {version}
end

return {version, redis.call('HGETALL', KEYS[1]), redis.call('HGETALL', KEYS[3])}
