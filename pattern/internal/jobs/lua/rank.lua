-- The priorities of a queue's jobs.
--
-- A job that is ready and has a priority lies in DUE, with a score below zero. Each priority
-- has a band of scores, the highest the lowest, in which its jobs line up.
-- include: job

local BAND = 2 ^ 40

-- rank puts a job behind the others of its priority.
local function rank(id, job)
  local first = -(tonumber(job.extra:match(',p(%d+)') or '0') + 1) * BAND
  local last = redis.call('ZREVRANGEBYSCORE', DUE, int(first + BAND - 1), int(first), 'WITHSCORES', 'LIMIT', 0, 1)[2]
  redis.call('ZADD', DUE, int(last and last + 1 or first), id)
end

-- rank_due ranks some of the jobs whose delay or back-off has ended, and reports whether there were any.
local function rank_due(now)
  local ids = redis.call('ZRANGEBYSCORE', DUE, 0, int(now), 'LIMIT', 0, 100)
  if #ids == 0 then return false end
  local states = redis.call('HMGET', STATE, unpack(ids))
  redis.call('ZREM', DUE, unpack(ids))
  for i, id in ipairs(ids) do rank(id, parse(states[i])) end
  return true
end
