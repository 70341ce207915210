-- Ends a load. Its result is stored only if its claim still stands, so a load that
-- began before an invalidation cannot bring the old data back.
--
-- KEYS   the entry
-- ARGV   the claim; the new entry, or empty for none; its life in ms; channel; the caller's key
-- Reply  1, or 0 if the claim was gone
-- Retry  safe
-- include: wake

local claimed = redis.call('GET', KEYS[1]) == ARGV[1]
if claimed then
  -- The claim goes even if a full server has no room for the entry.
  if ARGV[2] == '' or redis.pcall('SET', KEYS[1], ARGV[2], 'PX', ARGV[3]).err then
    redis.call('DEL', KEYS[1])
  end
end
wake(ARGV[4], ARGV[5])
return claimed and 1 or 0
