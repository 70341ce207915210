-- What the express lanes share.

-- unpack fails near 8,000 values.
local PART_SIZE = 4000

-- each_part sends a command for a list of any length, and adds up the replies that
-- are numbers.
local function each_part(send, list, command, key)
  local total = 0
  for from = 1, #list, PART_SIZE do
    local to = math.min(from + PART_SIZE - 1, #list)
    local answer
    if key then
      answer = send(command, key, unpack(list, from, to))
    else
      answer = send(command, unpack(list, from, to))
    end
    total = total + (tonumber(answer) or 0)
  end
  return total
end

-- count_members says how many of a list's elements a sorted set has.
local function count_members(key, list)
  local total = 0
  for from = 1, #list, PART_SIZE do
    local scores = call('ZMSCORE', key, unpack(list, from, math.min(from + PART_SIZE - 1, #list)))
    for i = 1, #scores do
      total = total + (scores[i] and 1 or 0)
    end
  end
  return total
end

-- A follower's batch ends with the seven arguments of op_advance. before_advance returns
-- the place before them, if the batch comes alone and op_advance would accept its holder and position.
local function before_advance()
  local size = #ARGV
  local state = ARGV[REVISIONS + 1] + REVISIONS + 1 == size and call('HMGET', ARGV[size - 5], 'holder', 'position')
  return state and state[1] == ARGV[size - 4] and state[2] == ARGV[size - 3] and size - 7
end

local function finish_advance()
  call('HSET', ARGV[#ARGV - 5], 'position', ARGV[#ARGV - 2], 'stale', ARGV[#ARGV - 1])
end
