-- Tells how soon a shard has work.
--
-- KEYS   see job.lua
-- Reply  {ms until a job is due or a lease ends, not positive if one has; the number of shards or 0}
-- Retry  safe
-- include: job

return {ms_until_work(now_ms()), stored_shards()}
