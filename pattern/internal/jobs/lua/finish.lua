-- Removes a job that was done, or moves a repeating one to its next tick.
--
-- KEYS   see job.lua
-- ARGV   channel; id; receipt; the next tick of cron text
-- Reply  1, or 0 if the receipt is no longer the job's
-- Retry  harmless, but a second run replies 0
-- include: replace

local id = ARGV[2]
local job = load_job(id)
if job.receipt ~= ARGV[3] then
  end_former_lease(id, job, ARGV[3], ARGV[1])
  return 0
end

if repeats(job) then
  if has_cron(job) then job.next = tonumber(ARGV[4]) end
  expect(DUE, 'zset')
  redis.call('ZREM', TAKEN, id)
  schedule_next_tick(id, job, now_ms(), ARGV[1])
else
  expect(DATA, 'hash')
  redis.call('ZREM', TAKEN, id)
  redis.call('HDEL', DATA, id)
  redis.call('HDEL', STATE, id)
  free_unique(id, job)
end
return 1
