-- include: clock

-- keep_until makes a key expire at deadline, in Unix ms, or never if that is empty.
-- A later deadline stands, since another writer counts on it.
local function keep_until(key, deadline)
  if deadline == '' then
    redis.call('PERSIST', key)
  elseif redis.call('PEXPIREAT', key, deadline, 'GT') == 0 then
    -- GT takes a key without a TTL for one that has the latest.
    redis.call('PEXPIREAT', key, deadline, 'NX')
  end
end

-- deadline_in returns the deadline for a TTL in ms, where '0' is none.
local function deadline_in(ttl)
  return ttl == '0' and '' or int(now_ms() + ttl)
end
