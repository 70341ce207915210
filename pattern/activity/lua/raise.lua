-- Notes that a chunk is in use.
--
-- KEYS[1]  the number of the highest chunk in use
-- ARGV     the chunk's number; its deadline in Unix ms or empty
-- Reply    nil
-- Retry    safe.
-- include: expire
local highest = tonumber(redis.call('GET', KEYS[1]) or '0') or 0
if tonumber(ARGV[1]) > highest then redis.call('SET', KEYS[1], ARGV[1], 'KEEPTTL') end
keep_until(KEYS[1], ARGV[2])
