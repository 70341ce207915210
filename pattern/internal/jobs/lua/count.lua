-- Counts a shard's jobs.
--
-- KEYS   see job.lua
-- Reply  {ready, waiting for their time, taken, dead}; one whose lease has ended is ready
-- Retry  safe
-- include: job

local now = int(now_ms())
local due, lapsed = redis.call('ZCOUNT', DUE, '-inf', now), redis.call('ZCOUNT', TAKEN, '-inf', now)
local listed = READY and expect(READY, 'list') or 0
return {listed + due + lapsed, expect(DUE, 'zset') - due, expect(TAKEN, 'zset') - lapsed, expect(DEAD, 'zset')}
