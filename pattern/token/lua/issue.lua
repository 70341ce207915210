-- Replaces a subject's code, unless the last one was issued too recently.
--
-- KEYS   the code; the resend delay
-- ARGV   digest; attempts; life in ms; resend delay in ms; the id of the secret
-- Reply  0, or the ms until a code can be issued
-- Retry  not safe: a second run meets the first one's delay
-- include: types

expect(KEYS[1], 'hash')
expect(KEYS[2], 'string')
local delay = redis.call('PTTL', KEYS[2])
if delay >= 0 then return delay + 1 end

redis.call('HSET', KEYS[1], 'digest', ARGV[1], 'attempts', ARGV[2], 'secret', ARGV[5])
redis.call('PEXPIRE', KEYS[1], ARGV[3])
redis.call('SET', KEYS[2], '', 'PX', ARGV[4])
return 0
