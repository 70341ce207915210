-- Reads one job, or a page of dead letters in the order of their ids.
--
-- KEYS   see job.lua
-- ARGV   id; for a page, its size, and then the id is the last one before it; see shards.lua
-- Reply  {id, attempts, due, interval, payload, reason for each job}, or the refusal of shards.lua
-- Retry  safe
-- include: shards

local ids = {ARGV[1]}
if ARGV[2] then
  ids = redis.call('ZRANGEBYLEX', DEAD, ARGV[1] == '' and '-' or '(' .. ARGV[1], '+', 'LIMIT', 0, ARGV[2])
end

local reply = {}
for _, id in ipairs(ids) do
  local payload, job = redis.call('HGET', DATA, id), load_job(id)
  if payload or ARGV[2] then
    local interval = has_cron(job) and job.extra or job.interval
    for _, field in ipairs({id, job.attempts, job.due, interval, payload or '', job.reason}) do
      reply[#reply + 1] = field
    end
  end
end
return #reply == 0 and wrong_shard() or reply
