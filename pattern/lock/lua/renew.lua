-- Starts the owner's lease afresh. A + after the owner means that others wait.
--
-- KEYS   the lock; the leases (see acquire.lua)
-- ARGV   owner; lease in ms
-- Reply  1, or 0 if the lock is not the owner's
-- Retry  safe
-- include: clock

local lock, leases, owner, now = KEYS[1], KEYS[2], ARGV[1], now_ms()
local holder, listed = redis.call('GET', lock), redis.call('ZSCORE', leases, owner)
local evicted = not holder and listed and tonumber(listed) >= now
if holder ~= owner and holder ~= owner .. '+' and not evicted then return 0 end

-- A full server would refuse either of the others as the first write.
local lease_end = int(now + ARGV[2])
redis.call('PEXPIREAT', lock, lease_end)
-- The waiters' mark may have gone with the key.
if evicted then redis.call('SET', lock, owner .. '+', 'PXAT', lease_end) end
redis.call('ZADD', leases, lease_end, lock, lease_end, owner)
return 1
