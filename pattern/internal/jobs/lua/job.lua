-- The keys of one shard, and the steps that several scripts take on a job.
--
--   DUE    sorted set: id to the Unix ms at which it may be taken
--   TAKEN  sorted set: id to the end of its lease
--   DEAD   sorted set: the ids that ran out of attempts, all with score 0
--   DATA   hash: id to payload
--   STATE  hash: id to "attempts receipt due interval reason"
--   READY  list of the ids that were never taken; only a queue has it
--   SHARDS the number of shards (see shards.go); timers have it in place of READY
--
-- A job is in exactly one of DUE, TAKEN, DEAD and READY. Scripts that work jobs
-- off start with a removal, so that a full server can be drained.
-- include: clock
-- include: types
-- include: wake

local DUE, TAKEN, DEAD, DATA, STATE, LAST = unpack(KEYS)
local READY = LAST:sub(-6) == ':ready' and LAST
local SHARDS = not READY and LAST
local MAX_SHARDS = 256
-- STATE has this field, which is no job's id, while a queue is paused.
local PAUSED = ''

-- stored_shards returns the number of shards, or 0 if this shard does not know it.
local function stored_shards()
  local count = tonumber((redis.call('GET', SHARDS) or ''):match('^%d+$') or '0')
  return count <= MAX_SHARDS and count or 0
end

local function expect_keys()
  expect(DUE, 'zset')
  expect(TAKEN, 'zset')
  expect(DEAD, 'zset')
  expect(DATA, 'hash')
  expect(STATE, 'hash')
end

local function new_job(due, interval)
  return {attempts = 0, receipt = '', due = due, interval = interval, reason = ''}
end

local function parse(text)
  local attempts, receipt, due, interval, reason = (text or ''):match('^(%d+) (%w*) (%d+) (%d+) (.*)$')
  if not attempts then return new_job(0, 0) end
  return {attempts = tonumber(attempts), receipt = receipt, due = tonumber(due), interval = tonumber(interval), reason = reason}
end

local function encode_job(job)
  return string.format('%d %s %d %d ', job.attempts, job.receipt, job.due, job.interval) .. job.reason
end

local function load_job(id)
  return parse(redis.call('HGET', STATE, id))
end

-- former_lease returns the end and the receipt of the lease on a job that this one
-- has replaced, or nothing. See replace.lua.
local function former_lease(job)
  return job.receipt:match('^x(%d+)x(%w+)$')
end

-- next_tick returns a repeating job's first tick after now. Missed ones are skipped.
local function next_tick(job, now)
  return job.due + (math.floor(math.max(now - job.due, 0) / job.interval) + 1) * job.interval
end

-- schedule stores a job that no worker holds. Workers look once a second anyway,
-- so only one that is next and near needs a message.
local function schedule(id, job, at, now, channel)
  job.receipt = ''
  redis.call('HSET', STATE, id, encode_job(job))
  redis.call('ZADD', DUE, int(at), id)
  if at - now < 2000 and redis.call('ZRANK', DUE, id) == 0 then wake(channel, '') end
end

local function schedule_next_tick(id, job, now, channel)
  local tick = next_tick(job, now)
  schedule(id, new_job(tick, job.interval), tick, now, channel)
end

-- give_up makes a dead letter of a job, or skips one tick if the job repeats.
local function give_up(id, job, now, channel)
  if job.interval > 0 then return schedule_next_tick(id, job, now, channel) end
  job.receipt = ''
  redis.call('HSET', STATE, id, encode_job(job))
  redis.call('ZADD', DEAD, 0, id)
end

-- ms_until_work returns how long until a job is due or a lease ends, which is
-- negative if that has passed, and an hour at most.
local function ms_until_work(now)
  local soonest = 3600000
  for _, key in ipairs({DUE, TAKEN}) do
    local first = redis.call('ZRANGE', key, 0, 0, 'WITHSCORES')[2]
    if first then soonest = math.min(soonest, tonumber(first) - now) end
  end
  return soonest
end
