-- Gives a job a new due time and all its attempts, or removes it. A worker that
-- holds the job loses it.
--
-- KEYS   see job.lua
-- ARGV   channel; id; 1 to touch only a dead letter; Unix ms, or empty to remove
-- Reply  1, or 0 if there is no such job
-- Retry  not safe: the job may have run in between
-- include: job

local id, at = ARGV[2], tonumber(ARGV[4])
expect_keys()
if ARGV[3] == '1' and not redis.call('ZSCORE', DEAD, id) or redis.call('HEXISTS', DATA, id) == 0 then
  return 0
end

redis.call('ZREM', TAKEN, id)
redis.call('ZREM', DEAD, id)
if at then
  schedule(id, new_job(at, load_job(id).interval), at, now_ms(), ARGV[1])
else
  redis.call('ZREM', DUE, id)
  redis.call('HDEL', DATA, id)
  redis.call('HDEL', STATE, id)
end
return 1
