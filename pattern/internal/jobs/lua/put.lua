-- Sets a timer, in place of any with the same id. A repeating timer that is set
-- again with the same ticks only gets the new payload.
--
-- KEYS   see job.lua
-- ARGV   channel; id; payload; Unix ms or empty; else ms from now; interval in ms or 0;
--        extras (see job.lua); see shards.lua
-- Reply  1, or the refusal of shards.lua
-- Retry  not safe: the timer may have fired in between
-- include: shards
-- include: replace

local refusal = wrong_shard()
if refusal then return refusal end

local channel, id, at, interval = ARGV[1], ARGV[2], tonumber(ARGV[4]), tonumber(ARGV[6])
local now = now_ms()

local function has_these_ticks(job)
  if ARGV[7] ~= '' then return job.extra == ARGV[7] end
  if interval == 0 or job.interval ~= interval then return false end
  if not at then return true end
  if at > now then return job.due == at end
  return job.due >= at and (job.due - at) % interval == 0 and job.due - interval <= now
end

expect(DUE, 'zset')
expect(TAKEN, 'zset')
expect(DEAD, 'zset')
local old = redis.call('HGET', STATE, id)
redis.call('HSET', DATA, id, ARGV[3])

if old and has_these_ticks(parse(old)) then return 1 end

local job = new_job(at or after_delay(now, tonumber(ARGV[5])), interval, ARGV[7])
if interval > 0 and job.due < now then job.due = next_tick(job, now) end
if old then
  place(id, job, now, channel, lease_of(id, parse(old), now))
else
  schedule(id, job, job.due, now, channel)
end
return 1
