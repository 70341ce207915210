-- The server's clock. Microseconds since 1970 stay below 2^53 until the year
-- 2255, so both readings are exact.

local function now_us()
  local time = redis.call('TIME')
  return time[1] * 1000000 + time[2]
end

local function now_ms()
  return math.floor(now_us() / 1000)
end

-- int formats a whole number in full, where tostring and .. keep 14 digits.
local function int(n)
  return string.format('%d', n)
end
