-- A lease is its holder's token, a space, and a deadline in Unix milliseconds. It has
-- no TTL, which would let a full server evict it.

-- read_lease returns the holder's token, or '' if the lease is free, and the time.
local function read_lease(key)
  local time = redis.call('TIME')
  local now = time[1] * 1000 + math.floor(time[2] / 1000)
  local holder, deadline = string.match(redis.call('GET', key) or '', '^(%S*) ?(%d*)')
  -- A token with no deadline is in a key that expires.
  if deadline ~= '' and tonumber(deadline) <= now then
    return '', now
  end
  return holder, now
end
