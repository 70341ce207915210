-- wake tells the clients that wait for a topic to look again. They also poll, so
-- a user who may not publish loses nothing but time.
local function wake(channel, topic)
  redis.pcall('PUBLISH', channel, topic)
end
