-- renew() restarts the TTL, ARGV[1] in ms or 0 for none, of both keys. They get
-- the same deadline, so that no draw is forgotten while its pool remains.
-- include: expire
local function renew()
  local deadline = deadline_in(ARGV[1])
  if deadline ~= '' then
    local left = math.max(redis.call('PTTL', KEYS[1]), redis.call('PTTL', KEYS[2]))
    deadline = int(math.max(tonumber(deadline), now_ms() + left))
  end
  keep_until(KEYS[1], deadline)
  keep_until(KEYS[2], deadline)
end
