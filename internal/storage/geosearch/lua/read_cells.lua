-- Counts the members of score ranges, and lists those of the leading ranges
-- while they fit a budget. A range of one score may be listed in part.
--
-- KEYS[1]  the geo set
-- ARGV[1]  the most members to list
-- ARGV[2…] four per range: first score, the score after the last, how many of
--          its members were listed before, and the last of those
-- Reply    per range: {members not listed yet, {member, score, ...}}
-- Retry    safe: it only reads.
local key, budget = KEYS[1], tonumber(ARGV[1])

-- Returns how many members at one score come before the first unlisted one.
local function passed(score, first_rank, listed, last)
  if listed == 0 then return 0 end
  local at = redis.call('ZSCORE', key, last)
  if at and tonumber(at) == tonumber(score) then
    return redis.call('ZRANK', key, last) - first_rank + 1
  end
  -- Any number of those may have gone too, so all are listed again.
  return 0
end

local reply = {}
for i = 2, #ARGV, 4 do
  local from, to = ARGV[i], ARGV[i + 1]
  local left, members = redis.call('ZCOUNT', key, from, '(' .. to), {}
  if left > 0 and budget > 0 then
    if left <= budget or tonumber(to) - tonumber(from) == 1 then
      local first = redis.call('ZCOUNT', key, '-inf', '(' .. from)
      local skip = math.min(left, passed(from, first, tonumber(ARGV[i + 2]), ARGV[i + 3]))
      local take = math.min(left - skip, budget)
      if take > 0 then
        members = redis.call('ZRANGE', key, first + skip, first + skip + take - 1, 'WITHSCORES')
      end
      left, budget = left - skip - take, budget - take
    else
      -- The ranges come nearest first: what follows may never be needed.
      budget = 0
    end
  end
  reply[#reply + 1] = {left, members}
end
return reply
