-- Raises an id counter, inside a Filler's transaction.
--
-- KEYS    the counter
-- ARGV    the id that it must reach, as digits
-- Reply   1
-- Retry   safe

local last, id = redis.call('GET', KEYS[1]) or '0', ARGV[1]
if #id > #last or #id == #last and id > last then
  redis.call('SET', KEYS[1], id)
end
return 1
