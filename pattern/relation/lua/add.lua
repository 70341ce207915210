-- Makes a link at both of its ends.
--
-- KEYS     the set of the id it comes from, the set of the id it goes to; see options.lua
-- ARGV     those two ids
-- Reply    1 if the link is new, else 0
-- Retry    safe, but then reports 0.
-- include: options
if redis.call('ZSCORE', KEYS[1], ARGV[2]) then return 0 end

-- The score is the time in microseconds, raised above every other in the two
-- sets so that it can serve as a cursor. These reads also check both types.
local at = now_us()
for i = 1, 2 do
  local newest = redis.call('ZREVRANGE', KEYS[i], 0, 0, 'WITHSCORES')[2]
  if newest then at = math.max(at, tonumber(newest) + 1) end
end
redis.call('ZADD', KEYS[1], int(at), ARGV[2])
redis.call('ZADD', KEYS[2], int(at), ARGV[1])
store_options('')
return 1
