-- What the algorithms share.
--
-- KEYS   for each: the subject's key; that key without the window, which is how it
--        was first stored; the deadlines
-- ARGV   two settings of the algorithm; the longest life of a key in ms; 1 if the server
--        evicts keys with a TTL; then the hits for each, negated if they are not to be recorded
-- Reply  for each: the hits that remain, the ms until these would be admitted or 0, and
--        the ms until all are forgotten
-- include: clock
-- include: parts

local keys, args, SETTINGS = KEYS, ARGV, 4
local parts, now = #args - SETTINGS, now_us()
local width, millis = #keys / parts, math.floor(now / 1000)

-- Where a key with a TTL can be evicted, keys get none, and this sorted set has the Unix
-- ms at which each is to go. The policy can change, so keys of both sorts are always read.
local deadlines, evicts = keys[3], args[4] == '1'

local function expire_in(key, life)
  if not evicts then return redis.call('PEXPIRE', key, int(life)) end
  redis.call('PERSIST', key)
  redis.call('ZADD', deadlines, int(millis + life), key)
end

local function store(key, text, life)
  if not evicts then return redis.call('SET', key, text, 'PXAT', int(millis + life)) end
  redis.call('SET', key, text)
  redis.call('ZADD', deadlines, int(millis + life), key)
end

-- life_of is PTTL, whichever way the key expires.
local function life_of(key)
  local life = redis.call('PTTL', key)
  if life ~= -1 then return life end
  return (redis.call('ZSCORE', deadlines, key) or 0) - millis
end

-- sweep removes more keys than a call can add.
local function sweep()
  local most = parts + 100
  local ended = redis.call('ZRANGEBYSCORE', deadlines, '-inf', int(millis - 1), 'LIMIT', 0, int(most))
  if #ended == 0 then return end
  for _, key in ipairs(ended) do
    -- One with a TTL has been written since. One in a slot that moves may be out of reach.
    if redis.pcall('PTTL', key) == -1 then redis.call('UNLINK', key) end
  end
  redis.call('ZREM', deadlines, unpack(ended))
end

local function copy(from, to)
  local PAGE = 1000
  if from:sub(-8) ~= ':sliding' then return redis.call('SET', to, redis.call('GET', from)) end
  for first = 0, redis.call('LLEN', from) - 1, PAGE do
    redis.call('RPUSH', to, unpack(redis.call('LRANGE', from, int(first), int(first + PAGE - 1))))
  end
end

-- inherit returns the key that has the subject's hits. A key without a window goes to
-- the first limiter whose window is long enough to have written it.
local function inherit(key, plain, record)
  local life, longest = redis.call('PTTL', plain), tonumber(args[3])
  if life == -2 or life > longest or redis.call('EXISTS', key) == 1 then return key end
  if not record then return plain end
  copy(plain, key)
  expire_in(key, life > 0 and life or longest)
  redis.call('UNLINK', plain)
  return key
end

local function decide_each(decide)
  local plain = {}
  for part = 1, parts do plain[part] = keys[width * (part - 1) + 2] end
  -- Mostly none of these keys exists, and one command shows that.
  local found = redis.call('EXISTS', deadlines, unpack(plain))
  local has_deadlines = found > 0 and redis.call('EXISTS', deadlines) or 0
  if has_deadlines == 1 then sweep() end
  local any_plain = found > has_deadlines
  return each_part(parts, 3, function(part)
    local key, hits = keys[width * (part - 1) + 1], tonumber(args[part + SETTINGS])
    if any_plain then key = inherit(key, plain[part], hits > 0) end
    return decide(key, hits > 0 and hits or -hits, hits > 0)
  end)
end
