-- Leases jobs: first those whose lease has ended, then those that are due, by their
-- priorities, then those that are ready.
--
-- KEYS   see job.lua
-- ARGV   channel; most jobs; lease in ms; receipt; most attempts; LPOP or RPOP; most dead letters
-- Reply  {ms until there may be more, then id, attempt, due, interval, payload for each job}.
--        A payload that is lost is nil. A job with cron text has its extras for an interval.
-- Retry  harmless: the jobs of a lost reply come back when their lease ends
-- include: rank

-- This also checks the type of STATE. Resuming wakes those who wait.
if redis.call('HEXISTS', STATE, PAUSED) == 1 then return {3600000} end

local now, room, ids = now_ms(), tonumber(ARGV[2]), {}

local function gather(found)
  for _, id in ipairs(found) do ids[#ids + 1] = id end
  room = room - #found
  return found
end

local function reached(key)
  return redis.call('ZRANGEBYSCORE', key, '-inf', int(now), 'LIMIT', 0, math.max(room, 0))
end

local lapsed = gather(reached(TAKEN))
local due = reached(DUE)
if #lapsed > 0 then expect(DEAD, 'zset') end
expect(DATA, 'hash')
-- Priorities matter only if some that are due must stay.
if READY and room > 0 and #due == room then
  expect(READY, 'list')
  if rank_due(now) then due = reached(DUE) end
end
gather(due)
if READY and room > 0 then
  gather(redis.call(ARGV[6], READY, room) or {})
elseif READY then
  expect(READY, 'list')
end
if #ids == 0 then return {ms_until_work(now)} end
if #lapsed > 0 then redis.call('ZREM', TAKEN, unpack(lapsed)) end
if #due > 0 then redis.call('ZREM', DUE, unpack(due)) end

local payloads, states = redis.call('HMGET', DATA, unpack(ids)), redis.call('HMGET', STATE, unpack(ids))
local reply, leases, changes, deadline = {0}, {}, {}, int(now + ARGV[3])
for i, id in ipairs(ids) do
  local job = states[i] and parse(states[i]) or new_job(0, 0)
  if not payloads[i] and former_lease(job) then
    -- The timer was cancelled, and its last handler has died.
    redis.call('HDEL', STATE, id)
  elseif i <= #lapsed and job.attempts >= tonumber(ARGV[5]) and not has_cron(job) then
    job.reason = 'the lease ended without a word from the worker'
    give_up(id, job, now, ARGV[1], tonumber(ARGV[7]))
  else
    job.attempts, job.receipt = job.attempts + 1, ARGV[4]
    local n, r = #leases, #reply
    leases[n + 1], leases[n + 2] = deadline, id
    changes[n + 1], changes[n + 2] = id, encode_job(job)
    reply[r + 1], reply[r + 2], reply[r + 3], reply[r + 4], reply[r + 5] = id, job.attempts, job.due, job.interval, payloads[i]
    if has_cron(job) then reply[r + 4] = job.extra end
  end
end
if #leases > 0 then
  redis.call('ZADD', TAKEN, unpack(leases))
  redis.call('HSET', STATE, unpack(changes))
end
return reply
