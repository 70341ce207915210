-- Tells what a shard knows of the number of shards.
--
-- KEYS   see job.lua
-- Reply  {the stored number or 0, then some of its ids}
-- Retry  safe
-- include: job

-- Each id rules out a wrong number at least every other time.
local SAMPLE = 40
local reply = {int(stored_shards())}
for _, key in ipairs({DUE, TAKEN, DEAD}) do
  for _, id in ipairs(redis.call('ZRANGE', key, 0, SAMPLE - 1)) do reply[#reply + 1] = id end
end
return reply
