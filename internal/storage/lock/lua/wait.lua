-- Notes whom an owner waits for, unless that would close a cycle.
--
-- KEYS    ##waits, where each waiter has a deadline and its blockers
-- ARGV    the owner; its lease in milliseconds; its blockers, each behind a space, or '' once it goes on
-- Reply   1 for a deadlock, else 0
-- Retry   safe

-- include: time

local key, owner = KEYS[1], ARGV[1]

-- As a first write that frees memory, this also lets the rest work on a full server.
redis.call('HDEL', key, owner)

local seen, unexplored = {}, {ARGV[3]}
while unexplored[1] do
  for other in string.gmatch(table.remove(unexplored), ' (%w+)') do
    if other == owner then
      return 1
    end
    local wait = not seen[other] and redis.call('HGET', key, other)
    seen[other] = true
    if wait and tonumber(string.match(wait, '^%d+')) > time then
      unexplored[#unexplored + 1] = wait
    elseif wait then
      redis.call('HDEL', key, other)
    end
  end
end
if ARGV[3] ~= '' then
  redis.call('HSET', key, owner, string.format('%d', time + ARGV[2]) .. ARGV[3])
end
return 0
