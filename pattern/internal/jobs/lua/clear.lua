-- Removes a page of a shard's timers. One that a handler has is cancelled as in move.lua.
-- The shard's keys go with its last timer.
--
-- KEYS   see job.lua
-- ARGV   channel; the sorted set to go through, as 'due', 'dead' or 'taken'; its cursor
-- Reply  the next cursor, which is 0 at the end
-- Retry  safe
-- include: replace

local PAGE = 500

-- Keys of a wrong type are cleared too.
if not pcall(expect_keys) then
  redis.call('UNLINK', unpack(KEYS))
  return '0'
end

local set = ({due = DUE, dead = DEAD, taken = TAKEN})[ARGV[2]]
local cursor, scored_ids = unpack(redis.call('ZSCAN', set, ARGV[3], 'COUNT', PAGE))
local now, idle = now_ms(), {}
for i = 1, #scored_ids, 2 do
  local id = scored_ids[i]
  local receipt, lease_end = lease_of(id, load_job(id), now)
  if receipt then
    redis.call('HDEL', DATA, id)
    place(id, new_job(0, 0), now, ARGV[1], receipt, lease_end)
  else
    idle[#idle + 1] = id
  end
end

-- ZSCAN may return more than it was asked for.
for first = 1, #idle, PAGE do
  local last = math.min(first + PAGE - 1, #idle)
  for _, key in ipairs({DATA, STATE}) do redis.call('HDEL', key, unpack(idle, first, last)) end
  for _, key in ipairs({DUE, TAKEN, DEAD}) do redis.call('ZREM', key, unpack(idle, first, last)) end
end
if redis.call('EXISTS', DUE, TAKEN, DEAD) == 0 then redis.call('UNLINK', unpack(KEYS)) end
return cursor
