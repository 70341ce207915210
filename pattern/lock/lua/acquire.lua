-- Takes a lock if it is free.
--
-- KEYS   the lock; its last fencing number
-- ARGV   owner; lease in ms; 1 if the caller will wait for a release
-- Reply  the fencing number, or minus the ms until the holder's lease ends
-- Retry  not safe: a second run finds the lock held
-- include: clock

-- The clock gives numbers that rise even after the server loses its data. The
-- last one is kept for a while, in case the clock is set back.
local KEEP_FENCE_MS = 60000

local last = tonumber(redis.call('GET', KEYS[2])) or 0
local holder = redis.call('SET', KEYS[1], ARGV[1], 'NX', 'GET', 'PX', ARGV[2])
if holder then
  if ARGV[3] == '1' and holder:sub(-1) ~= '+' then
    redis.call('SET', KEYS[1], holder .. '+', 'KEEPTTL')
  end
  local left = redis.call('PTTL', KEYS[1])
  return -(left >= 0 and left or tonumber(ARGV[2]))
end

local fence = math.max(now_us(), last + 1)
redis.call('SET', KEYS[2], int(fence), 'PXAT', int(math.floor(fence / 1000) + ARGV[2] + KEEP_FENCE_MS))
return fence
