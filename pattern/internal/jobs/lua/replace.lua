-- What keeps a timer from running twice at once when it is set again, moved or
-- cancelled while a handler has it.
--
-- The handler's lease outlives the job that it was for. The new job has the receipt
-- "xENDxRECEIPT", where END is when that lease ends, and is not due before then. A
-- cancelled job leaves only such a receipt, and its place in TAKEN.
-- include: job

-- lease_of returns the receipt and the end of a lease on the job that has not ended.
local function lease_of(id, job, now)
  local ends, receipt = former_lease(job)
  if not receipt and job.receipt ~= '' then
    receipt = job.receipt
    ends = redis.call('ZSCORE', TAKEN, id)
  end
  if ends and tonumber(ends) > now then return receipt, tonumber(ends) end
end

-- place stores a job in place of any other with its id, behind the lease with the given
-- receipt if there is one. The payload is in DATA already, unless the job is cancelled.
local function place(id, job, now, channel, receipt, lease_end)
  local cancelled = redis.call('HEXISTS', DATA, id) == 0
  redis.call('ZREM', TAKEN, id)
  redis.call('ZREM', DEAD, id)
  redis.call('ZREM', DUE, id)
  if receipt then
    job.receipt = 'x' .. int(lease_end) .. 'x' .. receipt
    redis.call('HSET', STATE, id, encode_job(job))
    redis.call('ZADD', cancelled and TAKEN or DUE, int(math.max(job.due, lease_end)), id)
  elseif cancelled then
    redis.call('HDEL', STATE, id)
  else
    schedule(id, job, job.due, now, channel)
  end
end

local function is_former_lease(job, receipt)
  local _, former = former_lease(job)
  return former == receipt
end

-- end_former_lease lets the new job run, if the receipt is that of the lease before it.
local function end_former_lease(id, job, receipt, channel)
  if not is_former_lease(job, receipt) then return end
  expect_keys()
  place(id, job, now_ms(), channel)
end
