-- Runs another script as one step of a long job, provided that the server still has
-- the job's earlier steps, and counts it. job.go puts that script in place of STEP.
--
-- KEYS    the ##version hash, and a key that never exists
-- ARGV    the other script's, then: a table's field in ##version, its revision, the
--         ##steps hash, the job's token, how many steps the job knows to be done,
--         and 'true' if this one is to be counted
-- Reply   the other script's; or, with nothing written, the error STALE if the
--         revision has moved, and LOST if the server has fewer steps
-- Retry   as for the other script

local counts = table.remove(ARGV) == 'true'
local expected = tonumber(table.remove(ARGV))
local token = table.remove(ARGV)
local counter = table.remove(ARGV)
local revision = table.remove(ARGV)
local field = table.remove(ARGV)

if (redis.call('HGET', KEYS[1], field) or '') ~= revision then
  return {err = 'STALE revision'}
end
local steps = tonumber(redis.call('HGET', counter, token) or '0')
if steps < expected then
  return {err = 'LOST steps'}
end

local function step()
  STEP
end

local reply = step()
if not counts or type(reply) == 'table' and reply.err then
  return reply
end
-- This changes nothing. A full server allows it, and then the writes that follow.
redis.call('HDEL', counter, '')
redis.call('HSET', counter, token, string.format('%d', steps + 1))
return reply
