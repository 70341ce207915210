-- Starts a job's lease afresh.
--
-- KEYS   see job.lua
-- ARGV   channel; id; receipt; lease in ms
-- Reply  1, or 0 if the receipt is no longer the job's
-- Retry  safe
-- include: job

local id = ARGV[2]
if load_job(id).receipt ~= ARGV[3] then return 0 end
-- A full server would refuse ZADD as the first write.
redis.call('ZREM', TAKEN, id)
redis.call('ZADD', TAKEN, int(now_ms() + ARGV[4]), id)
return 1
