-- Gives a job a new due time and all its attempts, or removes it. The run of a worker
-- that holds the job no longer counts.
--
-- KEYS   see job.lua
-- ARGV   channel; id; 1 to touch only a dead letter; Unix ms, or empty to remove; see shards.lua
-- Reply  1, or 0 if there is no such job, or the refusal of shards.lua
-- Retry  not safe: the job may have run in between
-- include: shards
-- include: replace

local id, at, now = ARGV[2], tonumber(ARGV[4]), now_ms()
expect_keys()
local state = redis.call('HGET', STATE, id)
local old = parse(state)
-- A job whose payload is lost can still be removed. A cancelled one has none either.
local exists = redis.call('HEXISTS', DATA, id) == 1 or not at and state and not former_lease(old)
if not exists then return wrong_shard() or 0 end
if ARGV[3] == '1' and not redis.call('ZSCORE', DEAD, id) then return 0 end

local receipt, lease_end = lease_of(id, old, now)
if not at then redis.call('HDEL', DATA, id) end
place(id, at and new_job(at, old.interval, old.extra) or new_job(0, 0), now, ARGV[1], receipt, lease_end)
return 1
