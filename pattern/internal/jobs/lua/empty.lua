-- Removes all of a queue's jobs. A pause lasts.
--
-- KEYS   see job.lua
-- Reply  1
-- Retry  not safe: jobs may have been pushed in between
-- include: job

-- Keys of a wrong type are cleared too.
local paused = redis.pcall('HEXISTS', STATE, PAUSED) == 1
redis.call('UNLINK', unpack(KEYS))
if paused then redis.call('HSET', STATE, PAUSED, '1') end
return 1
