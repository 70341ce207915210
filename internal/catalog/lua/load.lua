-- Reads the catalog at one moment.
--
-- KEYS    ##version, a key that never exists, ##catalog
-- ARGV    the version that the caller has, or '?'
-- Reply   {version} if that is current; else {version, revisions, catalog, the
--         commands of the write path that the ACL denies to this user}
-- Retry   safe

local version = redis.call('HGET', KEYS[1], '##catalog') or ''
if version == ARGV[1] then
  return {version}
end

local denied, key = {}, KEYS[3]
for _, command in ipairs(redis.acl_check_cmd and {
  {'GET', key}, {'MGET', key}, {'SET', key, ''}, {'INCR', key}, {'DECR', key}, {'UNLINK', key},
  {'HMGET', key, ''}, {'HSET', key, '', ''}, {'HDEL', key, ''}, {'SADD', key, ''}, {'SREM', key, ''},
  {'SETBIT', key, '0', '0'}, {'GETBIT', key, '0'}, {'BITCOUNT', key},
  {'ZADD', key, '0', ''}, {'ZREM', key, ''}, {'ZREVRANGEBYLEX', key, '+', '-'},
} or {}) do
  if not redis.acl_check_cmd(unpack(command)) then
    denied[#denied + 1] = command[1]
  end
end
return {version, redis.call('HGETALL', KEYS[1]), redis.call('HGETALL', KEYS[3]), denied}
