-- Adds jobs to the end of a queue.
--
-- KEYS   DATA; READY (see job.lua)
-- ARGV   channel; then an id and a payload for each job
-- Reply  the length of READY
-- Retry  not safe: the ids would be listed twice
-- include: wake

local before = redis.call('LLEN', KEYS[2])
local ids = {}
for i = 2, #ARGV, 2 do ids[i / 2] = ARGV[i] end
redis.call('HSET', KEYS[1], unpack(ARGV, 2))
local length = redis.call('RPUSH', KEYS[2], unpack(ids))
-- Only those who found the list empty are waiting.
if before == 0 then wake(ARGV[1], '') end
return length
