-- Takes each lock that is free.
--
-- A lock is held while its key exists or its lease is listed. The key has a TTL, so a
-- volatile-* policy may evict it. The list of leases has none. It is a sorted set in
-- which the lock's key and its owner both have the lease's end, in Unix ms, as their score.
--
-- KEYS   for each: the lock; its last fencing number; the leases, the same for all
-- ARGV   lease in ms; 1 if the callers will wait for a release; then each one's owner
-- Reply  for each: the fencing number, or minus the ms until the holder's lease ends
-- Retry  not safe: a second run finds the lock held
-- include: clock
-- include: parts

-- The clock gives numbers that rise even after the server loses its data. The
-- last one is kept for a while, in case the clock is set back.
local KEEP_FENCE_MS = 60000
local KEYS_PER_LOCK = 3
-- The most entries of dead holders that one call removes from the leases.
local SWEEP = '1000'

local KEYS, ARGV = KEYS, ARGV
local lease, will_wait, now = ARGV[1], ARGV[2] == '1', now_us()
local leases, parts, millis = KEYS[3], #KEYS / KEYS_PER_LOCK, math.floor(now / 1000)

local function fence_and_expiry(fence)
  return int(fence), int(math.floor(fence / 1000) + lease + KEEP_FENCE_MS)
end

local now_text, now_kept = fence_and_expiry(now)
-- Redis would rewrite PX to this for its replicas, at some cost.
local lease_end = int(millis + lease)

local function refuse(lock, listed_left)
  local holder = redis.call('GET', lock)
  if not holder then return -math.max(listed_left, 0) end
  if will_wait and holder:sub(-1) ~= '+' then redis.call('SET', lock, holder .. '+', 'KEEPTTL') end
  local left = redis.call('PTTL', lock)
  return -(left >= 0 and left or tonumber(lease))
end

local function next_fence(lock, fence)
  -- The clock is nearly always ahead of the last number, so one command does.
  local last = redis.pcall('SET', fence, now_text, 'GET', 'PXAT', now_kept)
  if type(last) == 'table' then
    redis.call('DEL', lock)
    return redis.call('SET', fence, now_text, 'GET', 'PXAT', now_kept) -- This raises the error.
  end
  last = last and tonumber(last) or 0
  if last < now then return now end
  local text, kept = fence_and_expiry(last + 1)
  redis.call('SET', fence, text, 'PXAT', kept)
  return last + 1
end

local locks, granted = {}, {}
for part = 1, parts do locks[part] = KEYS[KEYS_PER_LOCK * part - 2] end
local listed = redis.call('ZMSCORE', leases, unpack(locks))

local replies = each_part(parts, 1, function(part)
  local lock, owner = locks[part], ARGV[part + 2]
  local listed_left = listed[part] and listed[part] - millis or -1
  if listed_left >= 0 or not redis.call('SET', lock, owner, 'NX', 'PXAT', lease_end) then
    return refuse(lock, listed_left)
  end
  local fence = next_fence(lock, KEYS[KEYS_PER_LOCK * part - 1])
  local n = #granted
  granted[n + 1], granted[n + 2], granted[n + 3], granted[n + 4] = lease_end, lock, lease_end, owner
  return fence
end)

if #granted > 0 then
  local ended = redis.call('ZRANGEBYSCORE', leases, '-inf', int(millis - 1), 'LIMIT', '0', SWEEP)
  if #ended > 0 then redis.call('ZREM', leases, unpack(ended)) end
  redis.call('ZADD', leases, unpack(granted))
end
return replies
