-- Requests locks in order, up to the first that is not granted, and renews the lease.
--
-- KEYS    the hash of locks
-- ARGV    the owner; its lease in milliseconds; 'true' if it has been here before; 'true' if
--         it will wait; a note to store once all is granted, or ''; the modes; then each name
-- Reply   {how many were granted, the owners that the next waits for...}; or {-1} if the
--         owner's lease has run out
-- Retry   safe

-- include: edit
-- include: time

local key, owner, returning, waits, note = KEYS[1], ARGV[1], ARGV[3] == 'true', ARGV[4] == 'true', ARGV[5]
local modes, FIRST = ARGV[6], 7

allow_writes(key)
local granted, blockers = enqueue(key, owner, returning, waits, time, ARGV[2], modes, ARGV, FIRST)
if blockers then
  return {granted, unpack(blockers)}
elseif granted and note ~= '' then
  redis.call('HSET', key, 'note ' .. owner, note)
end
return {granted or -1}
