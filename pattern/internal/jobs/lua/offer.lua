-- Adds one job to a queue, with options.
--
-- KEYS   see job.lua
-- ARGV   channel; id; payload; its extras (see job.lua); Unix ms or empty; else ms from now
-- Reply  the id, or that of the job which has its unique key
-- Retry  not safe: the id would be listed twice
-- include: rank

local channel, id, now = ARGV[1], ARGV[2], now_ms()
local job = new_job(0, 0, ARGV[4])
expect_keys()
expect(READY, 'list')

local key = unique_field(job)
local holder = key and redis.call('HGET', STATE, key)
if holder and redis.call('HEXISTS', DATA, holder) == 1 and not redis.call('ZSCORE', DEAD, holder) then return holder end

redis.call('HSET', DATA, id, ARGV[3])
if key then redis.call('HSET', STATE, key, id) end
local at = tonumber(ARGV[5]) or after_delay(now, tonumber(ARGV[6]))
if at > now then
  schedule(id, job, at, now, channel)
  return id
end
redis.call('HSET', STATE, id, encode_job(job))
if job.extra:find(',p') then
  rank(id, job)
else
  redis.call('RPUSH', READY, id)
end
wake(channel, '')
return id
