-- Removes what dead owners have left.
--
-- KEYS    the hash of locks
-- Reply   1
-- Retry   safe

-- include: edit
-- include: time

local key = KEYS[1]

allow_writes(key)
drop_dead(key, 'ranges', queue_of(key, 'ranges'), time)
if drop_dead(key, 'table', queue_of(key, 'table'), time) == '' then
  redis.call('UNLINK', key)
end
return 1
