-- Takes the last argument off ARGV: the number of shards by which the caller chose
-- this one, or empty if it did not need one.
-- include: job
local assumed_shards = table.remove(ARGV)

-- wrong_shard returns nil if the shard confirms that number. Otherwise it returns the
-- reply that turns the caller away: -1 less the number that the shard knows, if any.
local function wrong_shard()
  if assumed_shards == '' then return nil end
  local stored = stored_shards()
  if stored == tonumber(assumed_shards) then return nil end
  return -1 - stored
end
