-- Takes each lock that is free.
--
-- KEYS   for each: the lock; its last fencing number
-- ARGV   lease in ms; 1 if the callers will wait for a release; then each one's owner
-- Reply  for each: the fencing number, or minus the ms until the holder's lease ends
-- Retry  not safe: a second run finds the lock held
-- include: clock
-- include: parts

-- The clock gives numbers that rise even after the server loses its data. The
-- last one is kept for a while, in case the clock is set back.
local KEEP_FENCE_MS = 60000

local KEYS, ARGV = KEYS, ARGV
local lease, will_wait, now = ARGV[1], ARGV[2] == '1', now_us()

local function spell(fence)
  return int(fence), int(math.floor(fence / 1000) + lease + KEEP_FENCE_MS)
end

local now_text, now_kept = spell(now)
-- Redis would rewrite PX to this for its replicas, at some cost.
local lease_end = int(math.floor(now / 1000) + lease)

local function refuse(lock)
  local holder = redis.call('GET', lock)
  if will_wait and holder and holder:sub(-1) ~= '+' then
    redis.call('SET', lock, holder .. '+', 'KEEPTTL')
  end
  local left = redis.call('PTTL', lock)
  return -(left >= 0 and left or tonumber(lease))
end

return each_part(#KEYS / 2, 1, function(part)
  local lock, fence = KEYS[2 * part - 1], KEYS[2 * part]
  if not redis.call('SET', lock, ARGV[part + 2], 'NX', 'PXAT', lease_end) then return refuse(lock) end

  -- The clock is nearly always ahead of the last number, so one command does.
  local last = redis.pcall('SET', fence, now_text, 'GET', 'PXAT', now_kept)
  if type(last) == 'table' then
    redis.call('DEL', lock)
    return redis.call('SET', fence, now_text, 'GET', 'PXAT', now_kept) -- This raises the error.
  end
  last = last and tonumber(last) or 0
  if last < now then return now end
  local text, kept = spell(last + 1)
  redis.call('SET', fence, text, 'PXAT', kept)
  return last + 1
end)
