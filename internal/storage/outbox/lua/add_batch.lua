-- Adding a batch to an outbox. outbox.go describes it.

-- The last stamp is kept for this many ms, in case the clock is set back.
local KEEP_STAMP = '3600000'

local function add_batch(outbox, text)
  local time, last = redis.call('TIME'), outbox .. ':last'
  local stamp = string.format('%d', math.max(time[1] * 1e6 + time[2], (tonumber(redis.call('GET', last) or '0') or 0) + 1))
  redis.call('SET', last, stamp, 'PX', KEEP_STAMP)
  redis.call('ZADD', outbox, stamp, text)
end
