-- Ranks a member of a sorted set, giving equal scores the same rank. It changes
-- nothing; a retry is safe.
--
-- KEYS[1]  the sorted set
-- ARGV     the member; 1 if the highest score comes first
-- Reply    1 plus the members with a better score, or nil if the member is absent
local score = redis.call('ZSCORE', KEYS[1], ARGV[1])
if not score then return false end
if ARGV[2] == '1' then return 1 + redis.call('ZCOUNT', KEYS[1], '(' .. score, '+inf') end
return 1 + redis.call('ZCOUNT', KEYS[1], '-inf', '(' .. score)
