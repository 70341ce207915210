-- Adds each owner to the holders of a semaphore or a read-write lock, if there is room.
--
-- KEYS   for each: the holders; their last fencing number; the leases, the same for all
-- ARGV   lease in ms; 1 if the callers will wait for a release; the most holders; then each one's owner
-- Reply  for each: the fencing number, or minus the ms until a holder's lease ends
-- Retry  not safe: a second run may find the lock held
-- include: holders
-- include: parts
-- include: types

-- As in acquire.lua.
local KEEP_FENCE_MS = 60000
local SWEEP = 100
-- A writer that waits asks again every second.
local KEEP_WAITING_MS = 2500

local lease, will_wait, limit, leases = tonumber(ARGV[1]), ARGV[2] == '1', tonumber(ARGV[3]), KEYS[3]
local micros = now_us()
local now = math.floor(micros / 1000)

-- obstacle returns when the first lease ends, if the role must wait. A writer holds alone,
-- so the first two members show it.
local function obstacle(holders, role)
  local first = redis.call('ZRANGEBYSCORE', holders, int(now), '+inf', 'WITHSCORES', 'LIMIT', 0, 2)
  local blocked = role == 's' and redis.call('ZCOUNT', holders, int(now), '+inf') >= limit
  for i = 1, #first, 2 do
    local other = first[i]:sub(1, 1)
    if role == 'w' and other ~= WAITING or role == 'r' and other == 'w' then blocked = true end
  end
  if role == 'r' and tonumber(redis.call('ZSCORE', holders, WAITING) or '0') >= now then blocked = true end
  if blocked then return tonumber(first[2]) end
  return nil
end

expect(leases, 'zset')
local granted = false
local replies = each_part(#KEYS / 3, 1, function(part)
  local holders, fence_key, owner = KEYS[3 * part - 2], KEYS[3 * part - 1], ARGV[part + 3]
  local role = owner:sub(1, 1)
  local ends = obstacle(holders, role)
  if ends then
    if role == 'w' and will_wait then hold(holders, leases, WAITING, now + KEEP_WAITING_MS) end
    return now - ends
  end
  local fence = math.max(micros, (tonumber(redis.call('GET', fence_key) or '0') or 0) + 1)
  redis.call('SET', fence_key, int(fence), 'PXAT', int(math.floor(fence / 1000) + lease + KEEP_FENCE_MS))
  redis.call('ZREMRANGEBYSCORE', holders, '-inf', int(now - 1))
  redis.call('ZREM', holders, WAITING)
  hold(holders, leases, owner, now + lease)
  granted = true
  return fence
end)

local ended = granted and redis.call('ZRANGEBYSCORE', leases, '-inf', int(now - 1), 'LIMIT', 0, SWEEP) or {}
if #ended > 0 then
  redis.call('ZREM', leases, unpack(ended))
  redis.call('DEL', unpack(ended))
end
return replies
