-- Deletes links of one id at both of their ends.
--
-- KEYS     the id's set, then the opposite set of each other end; see options.lua
-- ARGV     the id, then each other end
-- Reply    how many links there were
-- Retry    safe, but then reports 0.
-- include: options
-- include: types
for i = 1, #KEYS do expect(KEYS[i], 'zset') end
for i = 2, #KEYS do redis.call('ZREM', KEYS[i], ARGV[1]) end
return redis.call('ZREM', KEYS[1], unpack(ARGV, 2))
