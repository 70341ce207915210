-- What the scripts of a board share. It replies -1 by itself if the board was
-- filled under another tie policy.
--
-- KEYS[1]  the ranking. Under "earliest" each member has a stamp of 16 digits in
--          front, which puts equal scores in the order of their arrival.
-- KEYS[2]  under "dense": the distinct scores, as a sorted set
-- KEYS[3]  under "earliest": a hash of member to stamp; "" counts the stamps
-- ARGV     the tie policy, "true" if the lowest score is first, the deadline in
--          Unix ms or empty
-- include: period
-- include: options
-- include: clock
-- include: types
local ranking, scores, stamps = KEYS[1], KEYS[2], KEYS[3]
local dense, earliest, lowest_first = ARGV[1] == 'dense', ARGV[1] == 'earliest', ARGV[2] == 'true'
local STAMP_DIGITS = 16

local filled = expect(ranking, 'zset') > 0
local has_scores, has_stamps = expect(scores, 'zset') > 0, expect(stamps, 'hash') > 0
if has_scores ~= (filled and dense) or has_stamps ~= (filled and earliest) then return -1 end

-- Returns a member's name in the ranking and its score, or nothing.
local function find(member)
  if earliest then
    local stamp = redis.call('HGET', stamps, member)
    if not stamp then return nil end
    member = stamp .. member
  end
  local score = redis.call('ZSCORE', ranking, member)
  if score then return member, score end
end

-- Returns the position, from 0, of a name in the ranking.
local function position(name)
  return redis.call(lowest_first and 'ZRANK' or 'ZREVRANK', ranking, name)
end

-- Counts the members of a sorted set whose score is better than score.
local function better(key, score)
  if lowest_first then return redis.call('ZCOUNT', key, '-inf', '(' .. score) end
  return redis.call('ZCOUNT', key, '(' .. score, '+inf')
end

-- Drops a score from the distinct ones once no member has it.
local function release(score)
  if dense and redis.call('ZCOUNT', ranking, score, score) == 0 then
    redis.call('ZREMRANGEBYSCORE', scores, score, score)
  end
end

-- Returns {member, score, rank, ...} for the positions first to last.
local function slice(first, last)
  local found = redis.call(lowest_first and 'ZRANGE' or 'ZREVRANGE', ranking, int(first), int(last), 'WITHSCORES')
  local entries, rank = {}, 0
  for i = 1, #found / 2 do
    local member, score = found[2 * i - 1], found[2 * i]
    if earliest then
      rank, member = first + i, string.sub(member, STAMP_DIGITS + 1)
    elseif i == 1 then
      rank = better(dense and scores or ranking, score) + 1
    elseif score ~= found[2 * i - 2] then
      rank = dense and rank + 1 or first + i
    end
    entries[3 * i - 2], entries[3 * i - 1], entries[3 * i] = member, score, int(rank)
  end
  return entries
end
