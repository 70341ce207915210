-- The server's time in Unix milliseconds, by which leases run out.

local clock = redis.call('TIME')
local time = clock[1] * 1000 + math.floor(clock[2] / 1000)
