local SIZE_COMMANDS = {string = 'STRLEN', hash = 'HLEN', list = 'LLEN', set = 'SCARD', zset = 'ZCARD'}

-- expect returns the key's size, and stops the script with WRONGTYPE unless the
-- key is absent or of the given type. Redis does not undo a failed script, so
-- this comes before the first write.
local function expect(key, kind)
  return redis.call(SIZE_COMMANDS[kind], key)
end
