-- Counts the ids of the first chunk that are also in each chunk, and leaves no
-- key behind.
--
-- KEYS     a scratch key, then the chunks
-- Reply    a count for each chunk, or none if the first is absent
-- Retry    safe.
-- include: scratch
if not present[KEYS[2]] then return {} end

drop_scratch()
local counts = {}
for i = 2, #KEYS do
  counts[i - 1] = 0
  if present[KEYS[i]] then
    redis.call('BITOP', 'AND', scratch, KEYS[2], KEYS[i])
    counts[i - 1] = redis.call('BITCOUNT', scratch)
  end
end
drop_scratch()
return counts
