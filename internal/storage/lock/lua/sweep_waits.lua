-- Removes the waiters that have died, or whose last call was lost.
--
-- KEYS    ##waits
-- Reply   1
-- Retry   safe

-- include: time

local waits = redis.call('HGETALL', KEYS[1])
for i = 1, #waits, 2 do
  if tonumber(string.match(waits[i + 1], '^%d+')) <= time then
    redis.call('HDEL', KEYS[1], waits[i])
  end
end
return 1
