-- Looks after one table's change log.
--
-- KEYS    the ##version hash, and a key that never exists
-- ARGV    the task: 'trim', 'break', 'reload' or 'remove'; then ##clock, the table's field there, its log,
--         and the numbers that open_log takes
-- Reply   1, or 0 if a large write is in the way of a reload
-- Retry   safe

-- include: append

local task, log = ARGV[1], open_log(ARGV[2], ARGV[3], ARGV[4], ARGV[5], tonumber(ARGV[6]), tonumber(ARGV[7]))
local position = next_position(log)

if task == 'break' then
  empty_log(log)
  log.head = string.format('%d', position)
  save_log(log, log.head)
elseif task == 'reload' then
  -- An empty entry would end a large write, so one that is under way gets none.
  if log.since ~= '0' then
    return 0
  end
  -- This changes nothing. A full server allows it, and then the writes that follow.
  redis.call('HDEL', log.clock, '')
  append_log(log, position)
elseif task == 'remove' then
  empty_log(log)
  redis.call('HDEL', log.clock, log.field)
  if #redis.call('HKEYS', log.clock) == 1 then
    redis.call('UNLINK', log.clock)
  end
elseif is_trim_due(log, position) then
  -- This changes nothing. A full server allows it, and then the writes that follow.
  redis.call('HDEL', log.clock, '')
  trim_log(log, position, 2000)
  save_log(log, string.format('%d', log.latest))
end
return 1
