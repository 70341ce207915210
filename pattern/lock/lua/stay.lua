-- Starts afresh the lease of one of several holders.
--
-- KEYS   the holders; the leases (see holders.lua)
-- ARGV   owner; lease in ms
-- Reply  1, or 0 if the owner is no holder
-- Retry  safe
-- include: holders
-- include: types

local now = now_ms()
if tonumber(redis.call('ZSCORE', KEYS[1], ARGV[1]) or '0') < now then return 0 end
expect(KEYS[2], 'zset')
-- A full server would refuse ZADD as the first write.
redis.call('ZREM', KEYS[1], ARGV[1])
hold(KEYS[1], KEYS[2], ARGV[1], now + ARGV[2])
return 1
