-- Requests locks in order, up to the first that is not granted, and renews the lease.
--
-- KEYS    the hash of locks
-- ARGV    the owner; its lease in milliseconds; 'true' if it has been here before; 'true' if
--         it will wait; a note to store once all is granted, or ''; then each mode and name
-- Reply   {how many were granted, the owners that the next waits for...}; or {-1} if the
--         owner's lease has run out
-- Retry   safe

-- include: edit

local owner, returning, waits, note = ARGV[1], ARGV[3] == 'true', ARGV[4] == 'true', ARGV[5]
local FIRST = 6

if returning and not is_alive(key, owner, time) then
  return {-1}
end
renew(owner, ARGV[2])

for i = FIRST, #ARGV do
  local mode, name = string.sub(ARGV[i], 1, 1), string.sub(ARGV[i], 2)
  local blockers, queued, met_dead = blockers_of(key, name, owner, mode, time)
  if met_dead then
    drop_dead(name)
  end
  if not queued and (waits or not blockers[1]) then
    redis.call('HSET', key, name, (redis.call('HGET', key, name) or '') .. mode .. owner .. ' ')
  end
  if blockers[1] then
    return {i - FIRST, unpack(blockers)}
  end
end
if note ~= '' then
  redis.call('HSET', key, 'note ' .. owner, note)
end
return {#ARGV - FIRST + 1}
