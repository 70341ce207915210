-- renew() restarts the TTL, ARGV[1] in ms or 0 for none, of both keys. They get
-- the same deadline, so that no draw is forgotten while its pool remains.
-- include: clock
local function renew()
  if ARGV[1] == '0' then return end
  local deadline = int(now_ms() + tonumber(ARGV[1]))
  redis.call('PEXPIREAT', KEYS[1], deadline)
  redis.call('PEXPIREAT', KEYS[2], deadline)
end
