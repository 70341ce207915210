-- Starts a job's lease afresh.
--
-- KEYS   see job.lua
-- ARGV   channel; id; receipt; lease in ms
-- Reply  1; 2 if the job has been replaced or cancelled; 0 if the lease is gone
-- Retry  safe
-- include: replace

local id, receipt, now = ARGV[2], ARGV[3], now_ms()
local job = load_job(id)
if is_former_lease(job, receipt) then
  expect_keys()
  place(id, job, now, ARGV[1], receipt, now + ARGV[4])
  return 2
end
if job.receipt ~= receipt then return 0 end
-- A full server would refuse ZADD as the first write.
redis.call('ZREM', TAKEN, id)
redis.call('ZADD', TAKEN, int(now + ARGV[4]), id)
return 1
