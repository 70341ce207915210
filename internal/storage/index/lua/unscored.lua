-- Counts at one moment the rows that a score index leaves out. It changes nothing;
-- a retry is safe.
--
-- KEYS     the table's set of all rows; the score index
-- Reply    {the rows with no score, all rows}
local rows = redis.call('ZCARD', KEYS[1])
return {rows - redis.call('ZCARD', KEYS[2]), rows}
