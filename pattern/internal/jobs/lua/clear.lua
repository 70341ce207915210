-- Removes a page of a shard's timers. One that a handler has is cancelled as in move.lua.
-- After the last page the shard's keys go, unless such a lease is left.
--
-- KEYS   see job.lua
-- ARGV   channel; the cursor, which is 0 at first
-- Reply  the next cursor, which is 0 at the end
-- Retry  safe
-- include: replace

local PAGE = 500

-- Keys of a wrong type are cleared too.
if not pcall(expect_keys) then
  redis.call('UNLINK', unpack(KEYS))
  return '0'
end

local cursor, states = unpack(redis.call('HSCAN', STATE, ARGV[2], 'COUNT', PAGE))
local now, idle = now_ms(), {}
for i = 1, #states, 2 do
  local id = states[i]
  local receipt, lease_end = lease_of(id, parse(states[i + 1]), now)
  if receipt then
    redis.call('HDEL', DATA, id)
    place(id, new_job(0, 0), now, ARGV[1], receipt, lease_end)
  else
    idle[#idle + 1] = id
  end
end

-- HSCAN may return more than it was asked for.
for first = 1, #idle, PAGE do
  local last = math.min(first + PAGE - 1, #idle)
  for _, key in ipairs({DATA, STATE}) do redis.call('HDEL', key, unpack(idle, first, last)) end
  for _, key in ipairs({DUE, TAKEN, DEAD}) do redis.call('ZREM', key, unpack(idle, first, last)) end
end
if redis.call('EXISTS', STATE) == 0 then redis.call('UNLINK', unpack(KEYS)) end
return cursor
