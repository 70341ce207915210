-- Adding a batch to an outbox. outbox.go describes it.

-- The last stamp is kept in case the clock is set back. It has no TTL, which would let a full server evict it.
local function add_batch(outbox, text)
  local time, last = redis.call('TIME'), outbox .. ':last'
  local stamp = string.format('%d', math.max(time[1] * 1e6 + time[2], (tonumber(redis.call('GET', last) or '0') or 0) + 1))
  redis.call('SET', last, stamp)
  redis.call('ZADD', outbox, stamp, text)
end
