-- Gives a feed another cap, and drops the items beyond it.
--
-- KEYS     as in add.lua
-- ARGV[1]  the cap
-- Reply    nil
-- Retry    safe.
-- include: clock
-- include: types
local has_cap = expect(KEYS[2], 'string') > 0
redis.call('LTRIM', KEYS[1], 0, int(ARGV[1] - 1))
if has_cap then redis.call('SET', KEYS[2], ARGV[1], 'KEEPTTL') end
