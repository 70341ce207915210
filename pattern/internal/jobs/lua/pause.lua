-- Stops or starts the taking of a queue's jobs.
--
-- KEYS   see job.lua
-- ARGV   channel; 1 to pause
-- Reply  1
-- Retry  safe
-- include: job

-- As a first write that frees memory, this lets a full server be paused too.
redis.call('HDEL', STATE, PAUSED)
if ARGV[2] == '1' then
  redis.call('HSET', STATE, PAUSED, '1')
else
  wake(ARGV[1], '')
end
return 1
