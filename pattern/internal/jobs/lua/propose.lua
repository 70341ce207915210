-- Stores the number of shards in one shard, unless it has another.
--
-- KEYS   see job.lua
-- ARGV   the number; how long to keep it in ms
-- Reply  the number that the shard has now
-- Retry  safe
-- include: job

local count = stored_shards()
if count == 0 then count = tonumber(ARGV[1]) end
redis.call('SET', SHARDS, int(count), 'PX', ARGV[2])
return count
