-- Ends the lease of a job that was not done.
--
-- KEYS   see job.lua
-- ARGV   channel; id; receipt; "retry", "bury" or "return"; pause in ms; reason; most dead
--        letters; the next tick of cron text. A returned job gets its attempt back.
-- Reply  1, or 0 if the receipt is no longer the job's
-- Retry  harmless, but a second run replies 0
-- include: replace

local channel, id, action = ARGV[1], ARGV[2], ARGV[4]
local job = load_job(id)
if job.receipt ~= ARGV[3] then
  end_former_lease(id, job, ARGV[3], ARGV[1])
  return 0
end
expect_keys()
redis.call('ZREM', TAKEN, id)

local now = now_ms()
if action == 'return' then
  job.attempts = job.attempts - 1
  schedule(id, job, now, now, channel)
  return 1
end

job.reason = ARGV[6]
if has_cron(job) then job.next = tonumber(ARGV[8]) end
local at = now + ARGV[5] + 1
-- A retry never holds up the next tick.
if action == 'bury' or repeats(job) and at >= next_tick(job, now) then
  give_up(id, job, now, channel, tonumber(ARGV[7]))
else
  schedule(id, job, at, now, channel)
end
return 1
