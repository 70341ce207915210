-- The keys of one shard, and the steps that several scripts take on a job.
--
--   DUE    sorted set: id to the Unix ms at which it may be taken
--   TAKEN  sorted set: id to the end of its lease
--   DEAD   sorted set: the ids that ran out of attempts, all with score 0
--   DATA   hash: id to payload
--   STATE  hash: id to "attempts receipt due interval reason". Extras may follow the attempts, each a
--          comma and a letter: p and a priority (rank.lua), k and the digest of a unique key, c and
--          cron text (cron.go). The field "=DIGEST" has the id of the job that holds a unique key.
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

local function new_job(due, interval, extra)
  return {attempts = 0, extra = extra or '', receipt = '', due = due, interval = interval, reason = ''}
end

local function parse(text)
  local attempts, extra, receipt, due, interval, reason = (text or ''):match('^(%d+)(%S*) (%w*) (%d+) (%d+) (.*)$')
  if not attempts then return new_job(0, 0) end
  return {
    attempts = tonumber(attempts), extra = extra, receipt = receipt,
    due = tonumber(due), interval = tonumber(interval), reason = reason,
  }
end

local function encode_job(job)
  return string.format('%d%s %s %d %d ', job.attempts, job.extra, job.receipt, job.due, job.interval) .. job.reason
end

local function load_job(id)
  return parse(redis.call('HGET', STATE, id))
end

local function has_cron(job)
  return job.extra ~= '' and job.extra:sub(1, 2) == ',c'
end

local function repeats(job)
  return job.interval > 0 or has_cron(job)
end

local function unique_field(job)
  local digest = job.extra ~= '' and job.extra:match(',k(%x+)')
  return digest and '=' .. digest
end

-- free_unique lets another job have the unique key of one that is done or dead.
local function free_unique(id, job)
  local field = unique_field(job)
  if field and redis.call('HGET', STATE, field) == id then redis.call('HDEL', STATE, field) end
end

-- after_delay counts from the end of the present millisecond, which has begun.
local function after_delay(now, delay)
  return now + delay + math.min(delay, 1)
end

-- former_lease returns the end and the receipt of the lease on a job that this one
-- has replaced, or nothing. See replace.lua.
local function former_lease(job)
  return job.receipt:match('^x(%d+)x(%w+)$')
end

-- next_tick returns a repeating job's first tick after now. Missed ones are skipped. That of
-- cron text comes from the caller, as job.next.
local function next_tick(job, now)
  if job.next then return job.next end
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
  schedule(id, new_job(tick, job.interval, job.extra), tick, now, channel)
end

-- give_up makes a dead letter of a job, or skips one tick if the job repeats. Beyond
-- max_dead letters, unless that is nil or 0, it removes some of those that were pushed first.
local function give_up(id, job, now, channel, max_dead)
  if repeats(job) then return schedule_next_tick(id, job, now, channel) end
  job.receipt = ''
  redis.call('HSET', STATE, id, encode_job(job))
  redis.call('ZADD', DEAD, 0, id)
  free_unique(id, job)
  local excess = max_dead and max_dead > 0 and redis.call('ZCARD', DEAD) - max_dead or 0
  if excess > 0 then
    local oldest = redis.call('ZRANGE', DEAD, 0, math.min(excess, 100) - 1)
    redis.call('ZREM', DEAD, unpack(oldest))
    redis.call('HDEL', DATA, unpack(oldest))
    redis.call('HDEL', STATE, unpack(oldest))
  end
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
