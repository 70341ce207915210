-- Appending to a table's change log. doc.go describes it.
--
-- A table's field in ##clock is four numbers: its head; `since`, which an entry has too (entry.go);
-- the bytes in its log; and the position from which the log should be trimmed.

-- What a sorted set takes for a member beside its text.
local MEMBER_BYTES = 96

-- open_log comes before any write, so that a clock which cannot be used stops the script in time.
-- An entry stays for `age` microseconds, unless the log has more than `bytes`.
local function open_log(clock_key, field, key, shape, age, bytes)
  local state = redis.call('HMGET', clock_key, '##now', field)
  local head, since, size, due = string.match(state[2] or '', '^(%d+) (%d+) (%d+) (%d+)$')
  return {
    clock = clock_key, field = field, key = key, latest = tonumber(state[1] or '0'),
    head = head or '0', since = since or '0', size = tonumber(size or '0'), due = tonumber(due or '0'),
    shape = shape, age = age, bytes = bytes, changes = {},
  }
end

local function next_position(log)
  local time = redis.call('TIME')
  return math.max(time[1] * 1e6 + time[2], log.latest + 1)
end

local function empty_log(log)
  redis.call('UNLINK', log.key)
  log.size = 0
  log.due = 0
end

-- A time that is too far ahead was set under a longer age.
local function is_trim_due(log, position)
  return log.size > log.bytes or log.size > 0 and (log.due <= position or log.due > position + 2 * log.age)
end

-- trim_log looks at the oldest entries, up to a number. It goes a little further than it must,
-- so that the next writes need not.
local function trim_log(log, position, most)
  local entries = log.head + log.age > position and redis.pcall('ZRANGE', log.key, 0, most - 1) or {}
  local count = 0
  for _, entry in ipairs(entries) do
    local ends = (string.match(entry, '^%d+') or 0) + log.age
    log.due = ends + log.age / 10
    if ends > position and log.size <= log.bytes * 15 / 16 then
      break
    end
    count = count + 1
    log.size = math.max(log.size - #entry - MEMBER_BYTES, 1)
  end
  -- Large entries can come faster than small ones go.
  if count == #entries and count < most or log.size > 2 * log.bytes then
    empty_log(log)
  elseif count > 0 then
    redis.call('ZREM', log.key, unpack(entries, 1, count))
  end
end

local function save_log(log, latest)
  local state = string.format('%s %s %d %d', log.head, log.ends and '0' or log.since, log.size, log.due)
  redis.call('HSET', log.clock, '##now', latest, log.field, state)
end

-- append_log comes after the writes, and must not fail. If the log's key is of another type, readers find a gap.
local function append_log(log, position)
  local changes = table.concat(log.changes)
  if is_trim_due(log, position) then
    trim_log(log, position, math.min(32 + math.floor(#changes / 256), 2000))
  end
  local head = string.format('%d', position)
  local entry = head .. ' ' .. log.head .. ' ' .. log.since .. ' ' .. log.shape .. ' ' .. changes
  redis.pcall('ZADD', log.key, head, entry)
  if log.size == 0 then
    log.due = position + log.age
  end
  log.head = head
  log.size = log.size + #entry + MEMBER_BYTES
  save_log(log, head)
end
